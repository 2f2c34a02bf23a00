"""Finds which call brought a shared process down, so that a bad call costs only its own case.

Each call that was in flight is made again, alone. If one of them brings the process down by itself, the
others are cleared. If none does, the fault lies in serving them together, and none is cleared.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace

from oloproof_action.observe.runners.runner import CRASH, TIMEOUT, Call, CallResult, SystemRunner

_NO_CULPRIT = (
    "but no call in flight does that alone. If the system cannot serve calls at the same time, "
    "set concurrency.system to 1 and run with --fresh"
)


def run_and_find_culprits(
    runner: SystemRunner, calls: Iterable[Call], width: int, may_retry: Callable[[], bool]
) -> Iterator[tuple[Call, CallResult]]:
    """Make the calls, and yield each with its result. One that the budget leaves in doubt is left out."""
    suspects: defaultdict[int, list[tuple[Call, CallResult]]] = defaultdict(list)
    for call, result in runner.run(calls, width):
        if result.lost_process is None:
            yield call, result
        else:
            suspects[result.lost_process].append((call, result))
    for group in suspects.values():
        allowed = (call for call, _ in group if may_retry())
        alone = {call.number: result for call, result in runner.run(allowed, 1)}
        yield from _settle(group, alone)


def _settle(
    group: list[tuple[Call, CallResult]], alone: Mapping[int, CallResult]
) -> Iterator[tuple[Call, CallResult]]:
    has_culprit = any(_brought_down(result) for result in alone.values())
    if not has_culprit and len(alone) < len(group):
        return
    for call, lost in group:
        if call.number not in alone:
            continue
        second = alone[call.number]
        retries = lost.retries + 1 + second.retries
        if has_culprit:
            yield call, replace(second, retries=retries, latency_ms=lost.latency_ms + second.latency_ms)
        else:
            assert lost.failure
            failure = replace(lost.failure, message=f"{lost.failure.message}, {_NO_CULPRIT}")
            # The answer is not graded, but it was paid for.
            paid_for = second.envelope or second.output
            yield call, CallResult(failure=failure, envelope=paid_for, retries=lost.retries)


def _brought_down(result: CallResult) -> bool:
    return result.failure is not None and result.failure.kind in (CRASH, TIMEOUT)
