"""Finds which call brought a shared process down, so that a bad call costs only its own case.

Each call that was in flight is made again, alone. If one of them brings the process down by itself, the
others are cleared. If none does, the fault lies in serving them together, and none is cleared.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from oloproof_action.systems.runners.runner import CRASH, TIMEOUT, Call, CallResult, SystemRunner

_NO_CULPRIT = (
    "but no call in flight does that alone. If the system cannot serve calls at the same time, "
    "set concurrency.system to 1 and run with --fresh"
)


class CulpritSearch(Struct, frozen=True):
    runner: SystemRunner
    may_retry: Callable[[], bool] = lambda: True
    # Told of each suspect, so that a later run can finish a search which this one cannot.
    on_suspect: Callable[[Call, CallResult], None] = lambda call, lost: None
    needs_culprit: bool = True  # otherwise a crash that no call repeats is forgiven, as a grader's is

    def run(self, calls: Iterable[Call], width: int) -> Iterator[tuple[Call, CallResult]]:
        """Make the calls, and yield each with its result. A suspect that is not settled is left out."""
        suspects = []
        for call, result in self.runner.run(calls, width):
            if result.lost_process is None:
                yield call, result
            else:
                self.on_suspect(call, result)
                suspects.append((call, result))
        yield from self.settle(suspects)

    def settle(self, suspects: Sequence[tuple[Call, CallResult]]) -> Iterator[tuple[Call, CallResult]]:
        """Make each of these calls alone, and yield those whose result is then known."""
        by_process = defaultdict(list)
        for call, lost in suspects:
            by_process[lost.lost_process].append((call, lost))
        for group in by_process.values():
            allowed = (call for call, _ in group if self.may_retry())
            one_by_one = self.runner.run(allowed, 1)
            alone = {call.number: result for call, result in one_by_one}
            are_cleared = not self.needs_culprit or any(map(_brought_down, alone.values()))
            if not are_cleared and len(alone) < len(group):
                continue
            for call, lost in group:
                if call.number in alone:
                    yield call, _settled(lost, alone[call.number], are_cleared)


def _settled(lost: CallResult, alone: CallResult, is_cleared: bool) -> CallResult:
    """Return the result of a call that went down with others, and was then made alone."""
    if is_cleared:
        return replace(alone, latency_ms=lost.latency_ms + alone.latency_ms)
    assert lost.failure
    failure = replace(lost.failure, message=f"{lost.failure.message}, {_NO_CULPRIT}")
    paid_for = alone.envelope or alone.output  # though it is not graded
    return CallResult(failure=failure, envelope=paid_for)


def _brought_down(result: CallResult) -> bool:
    return result.failure is not None and result.failure.kind in (CRASH, TIMEOUT)
