"""Who is blamed when a process goes down with several calls in flight."""

from oloproof_action.records import Failure
from oloproof_action.systems.runners.culprits import CulpritSearch
from oloproof_action.systems.runners.runner import Call, CallResult

CRASH = Failure("crash", "the process exited with code 1")


class Overlapping:
    """Calls 0 to 2 go down with one process, and the rest with another."""

    def __init__(self, crashing_alone):
        self.crashing_alone = crashing_alone

    def run(self, calls, width):
        for call in calls:
            if width > 1:
                yield call, CallResult(failure=CRASH, latency_ms=5, lost_process=call.number // 3)
            elif call.number in self.crashing_alone:
                yield call, CallResult(failure=CRASH)
            else:
                yield call, CallResult("answer", latency_ms=10)


def results(crashing_alone, retries=6):
    allowed = iter([True] * retries)
    calls = [Call(number, None) for number in range(6)]
    search = CulpritSearch(Overlapping(crashing_alone), may_retry=lambda: next(allowed, False))
    return {call.number: result for call, result in search.run(calls, 3)}


def test_a_call_that_crashes_alone_clears_only_those_that_went_down_with_it():
    finished = results(crashing_alone={1})
    assert [number for number, result in finished.items() if result.failure] == [1, 3, 4, 5]
    assert finished[0] == CallResult("answer", latency_ms=15)


def test_a_crash_that_no_call_causes_alone_clears_none_and_names_the_setting():
    messages = [result.failure.message for result in results(crashing_alone=()).values()]
    assert len(messages) == 6 and all("concurrency.system" in message for message in messages)


def test_a_budget_that_ends_the_search_clears_none():
    assert results(crashing_alone={2}, retries=2) == {}


def test_calls_stay_in_doubt_only_until_their_own_group_is_settled():
    assert results(crashing_alone={0}, retries=1).keys() == {0}
