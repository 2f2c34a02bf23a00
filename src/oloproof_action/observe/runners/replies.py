"""What every kind of system hands back, and the limits on it."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple, Protocol

from pydantic_core import from_json

from oloproof_action.records import Failure
from oloproof_action.suite.limits import MAX_DEPTH, MAX_OUTPUT_BYTES, too_deep
from oloproof_action.values import Json

TOO_LARGE = Failure("output too large", f"the answer is over the limit of {MAX_OUTPUT_BYTES:,} bytes", True)
TOO_DEEP = Failure("output too deep", f"the answer is nested over the limit of {MAX_DEPTH} levels", True)


class Reply(NamedTuple):
    output: Json = None
    failure: Failure | None = None
    latency_ms: float | None = None
    envelope: Json = None  # the whole response, where the output is only a part of it


class Runner(Protocol):
    def run(self, inputs: Iterable[tuple[int, Json]]) -> Iterator[tuple[int, Reply]]:
        """Answer numbered inputs in any order, drawing each only when it can be called at once."""

    def close(self) -> None: ...


def timed_out(seconds: float) -> Reply:
    return Reply(failure=Failure("timeout", f"no answer within {seconds:g} s (timeout_s)"))


class TooDeep(ValueError):
    pass


def parse(content: bytes) -> Json:
    """Strict JSON, or a ValueError."""
    try:
        value = from_json(content, allow_inf_nan=False)
    except ValueError as error:
        raise TooDeep if "recursion limit" in str(error) else error from None
    # Counting brackets spares nearly every answer the walk.
    if content.count(b"[") + content.count(b"{") > MAX_DEPTH and too_deep(value):
        raise TooDeep
    return value
