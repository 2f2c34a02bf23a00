"""Finds which call brought a shared process down, so that a bad call costs only its own case.

Each call that was in flight is made again, alone. If one of them brings the process down by itself, the
others are cleared. If none does, the fault lies in serving them together, and none is cleared.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from oloproof_action.systems.runners.runner import CRASH, TIMEOUT, Call, CallResult, SystemRunner

_NO_CULPRIT = (
    "but no call in flight does that alone. If the system cannot serve calls at the same time, "
    "set concurrency.system to 1 and run with --fresh"
)


@dataclass(frozen=True)
class CulpritSearch:
    runner: SystemRunner
    may_retry: Callable[[], bool]
    # Told which calls are in doubt, so that a later run can finish a search which this one cannot.
    on_suspect: Callable[[Call, CallResult], None]
    on_settled: Callable[[Sequence[Call]], None]

    def run(self, calls: Iterable[Call], width: int) -> Iterator[tuple[Call, CallResult]]:
        """Make the calls, and yield each with its result. One that is left in doubt is left out."""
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
            alone = {call.number: result for call, result in self.runner.run(allowed, 1)}
            has_culprit = any(_brought_down(result) for result in alone.values())
            if has_culprit or len(alone) == len(group):
                yield from _results(group, alone, has_culprit)
                self.on_settled([call for call, _ in group])


def _results(
    group: list[tuple[Call, CallResult]], alone: Mapping[int, CallResult], has_culprit: bool
) -> Iterator[tuple[Call, CallResult]]:
    for call, lost in group:
        if call.number not in alone:
            continue
        second = alone[call.number]
        retries = lost.retries + 1 + second.retries
        if has_culprit:
            yield call, second._replace(retries=retries, latency_ms=lost.latency_ms + second.latency_ms)
        else:
            assert lost.failure
            failure = replace(lost.failure, message=f"{lost.failure.message}, {_NO_CULPRIT}")
            # The answer is not graded, but it was paid for.
            paid_for = second.envelope or second.output
            yield call, CallResult(failure=failure, envelope=paid_for, retries=lost.retries)


def _brought_down(result: CallResult) -> bool:
    return result.failure is not None and result.failure.kind in (CRASH, TIMEOUT)
