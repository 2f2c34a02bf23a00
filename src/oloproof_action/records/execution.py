"""What link 1 is asked for, and what it hands on: one call to the system."""

from collections.abc import Mapping, Sequence
from enum import StrEnum
from typing import Literal

from msgspec import Struct

from oloproof_action.base.values import Json
from oloproof_action.records.case import Case
from oloproof_action.records.holdout import is_hidden

Side = Literal["base", "head"]
BOTH_SIDES: tuple[Side, ...] = ("base", "head")

# A budget or an absent shard kept the call from being made. Any such call makes the run PARTIAL.
UNATTEMPTED = "unattempted"


class Drawn(Struct, frozen=True):
    """An entry in the log of a run's draws: after it, these cases had so many repeats on these sides."""

    repeats: int
    case_ids: Sequence[str] | None = None  # None: the whole suite
    sides: Sequence[Side] = BOTH_SIDES
    rerun: int = 0


class Draw(Struct, frozen=True):
    """A request for more evidence: these repeats of these cases, on these sides."""

    cases: Sequence[Case]
    repeats: range
    sides: Sequence[Side] = BOTH_SIDES
    is_whole: bool = True  # of the whole suite on every side, so that a look can read it
    rerun: int = 0  # the rerun that allows it; 0 where a first run does
    optional: bool = False  # if the budget ends first, the run is decided without it
    in_hand: Mapping[tuple[Side, str], int] = {}  # of the cases that are ahead

    def calls(self, side: Side) -> list[tuple[Case, int]]:
        """Return each case and repeat that a side has yet to answer."""
        calls = []
        for case in self.cases:
            answered = self.in_hand.get((side, case.id), 0)
            start = max(self.repeats.start, answered)
            calls += [(case, repeat) for repeat in range(start, self.repeats.stop)]
        return calls

    def logged(self) -> Drawn:
        case_ids = None if self.is_whole else tuple(case.id for case in self.cases)
        return Drawn(self.repeats.stop, case_ids, self.sides, self.rerun)


class Origin(StrEnum):
    """Whose fault a failure is, as its structure showed where it happened."""

    SYSTEM = "system"  # the code's: it would come back with the same files
    PROVIDER = "provider"  # an outage of a service that the system calls. Only this is excused.
    UNKNOWN = "unknown"  # nothing shows an outage, as with a hang or a RuntimeError


class Failure(Struct, frozen=True):
    """Why there is no output, or no verdict."""

    kind: str  # a short class of error: `KeyError`, `timeout`, `HTTP 500`, `crash`, `truncated`
    message: str = ""
    permanent: bool = False  # the next run will not retry it under the same fingerprint
    detail: str = ""  # a traceback or a command's last output
    origin: Origin = Origin.UNKNOWN

    @property
    def is_own(self) -> bool:
        """Whether the side answers for it: the call was made, and met no outage."""
        return self.origin is not Origin.PROVIDER and self.kind != UNATTEMPTED

    @property
    def summary(self) -> str:
        return f"{self.kind}: {self.message}".rstrip(":. ")

    @staticmethod
    def example(failed: Sequence[tuple[Case, "Failure"]]) -> "Failure":
        """Return a failure that may be shown. Of a holdout case's, only the kind may."""
        visible = (failure for case, failure in failed if not is_hidden(case))
        return next(visible, Failure(failed[0][1].kind))


class Execution(Struct, frozen=True, omit_defaults=True):
    """One call: its answer, or why there is none."""

    side: Side
    case_id: str
    repeat: int
    output: Json = None
    failure: Failure | None = None
    latency_ms: float | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost_usd: float | None = None
    created_at: float = 0.0  # when the call was made, in seconds since 1970
    reused: bool = False  # came from the store
    failed_attempts: int = 0  # tries before the latest, in this run or earlier ones
    malformed: bool = False  # the output is text, where `system.output` promised JSON


def paired(executions: Sequence[Execution]) -> list[tuple[Execution, Execution]]:
    """Return the base's and the head's call for each repeat of a case that both sides have."""
    of_base = {}
    for base in executions:
        if base.side == "base":
            of_base[base.case_id, base.repeat] = base
    pairs = []
    for head in executions:
        key = head.case_id, head.repeat
        if head.side == "head" and key in of_base:
            pairs.append((of_base[key], head))
    return pairs
