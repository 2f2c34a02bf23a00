"""What every kind of system is given and hands back, and the limits on an answer."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Protocol

from msgspec import Struct
from pydantic_core import from_json

from oloproof_action.base.limits import MAX_DEPTH, MAX_OUTPUT_BYTES, is_finite, too_deep
from oloproof_action.base.values import Json, from_plain
from oloproof_action.failures.origins import Raised, origin_of_exception
from oloproof_action.records import Failure, Origin

# Kinds of failure that several runners have.
CRASH = "crash"
TIMEOUT = "timeout"
DROPPED = "connection dropped"


def unusable(kind: str, message: str) -> Failure:
    """Return the failure of a call whose answer cannot be graded."""
    return Failure(kind, message, origin=Origin.SYSTEM)


TOO_LARGE = unusable("output too large", f"the answer is over the limit of {MAX_OUTPUT_BYTES:,} bytes")
_TOO_DEEP = unusable("output too deep", f"the answer is nested over the limit of {MAX_DEPTH} levels")
_NUMBER_TOO_LONG = unusable("output too large", "the answer holds a number of thousands of digits")


class Call(Struct, frozen=True):
    number: int  # tells the caller which of its calls a result belongs to
    input: Json
    repeat: int = 0
    # Under replay: how the relay knows this try, and the addresses that say so.
    relay_id: int = 0
    variables: Mapping[str, str] | None = None


class CallResult(Struct, frozen=True):
    output: Json = None
    failure: Failure | None = None
    latency_ms: float = 0.0  # of all its tries
    envelope: Json = None  # the whole response, where the output is only a part of it
    retries: int = 0  # tries that failed before the last one
    lost_process: int | None = None  # the id of a process that went down while it served other calls too


class SystemRunner(Protocol):
    def run(self, calls: Iterable[Call], width: int) -> Iterator[tuple[Call, CallResult]]:
        """Make the calls, `width` at a time, and yield them as they finish.

        A call is drawn only when it can be made at once, since drawing it charges the budget.
        """

    def close(self) -> None: ...


class OverLimit(Exception):
    """An answer is JSON, but more than we read."""

    def __init__(self, failure: Failure) -> None:
        self.failure = failure


def timed_out(seconds: float) -> Failure:
    return Failure(TIMEOUT, f"no answer within {seconds:g} s (timeout_s)")


def origin_of_structure(structure: Json) -> Origin:
    """Return the origin of an exception that `boot/oloproof_errors.py` has described."""
    return origin_of_exception(from_plain(structure, Raised))


def as_printed(content: bytes) -> str:
    return content.decode(errors="replace").rstrip("\r\n")


def parse_json(content: bytes) -> Json:
    """Return the value of strict JSON. Raises ValueError for anything else, and OverLimit."""
    try:
        value = from_json(content, allow_inf_nan=False)
    except ValueError as error:
        if "recursion limit" in str(error):
            raise OverLimit(_TOO_DEEP) from None
        if "number out of range" in str(error):
            raise OverLimit(_NUMBER_TOO_LONG) from None
        raise
    if not is_finite(value):
        raise ValueError("a number is too large for JSON")
    # Counting brackets spares nearly every answer the walk.
    brackets = content.count(b"[") + content.count(b"{")
    if brackets > MAX_DEPTH and too_deep(value):
        raise OverLimit(_TOO_DEEP)
    return value
