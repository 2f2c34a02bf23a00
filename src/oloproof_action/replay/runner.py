"""A system's runner, with each of its calls made known to the relay."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby, takewhile
from typing import TypeVar

from oloproof_action.replay.relayed import Relayed
from oloproof_action.replay.side import SideReplay, Slot
from oloproof_action.systems.runners.runner import Call, CallResult, SystemRunner

Ran = TypeVar("Ran")


class RelayedRunner:
    """Makes the calls of one repeat at a time, so that a request whose case is unknown has a known repeat."""

    def __init__(self, runner: SystemRunner, replay: SideReplay) -> None:
        self._runner = runner
        self._replay = replay

    def run(self, calls: Iterable[Call], width: int) -> Iterator[tuple[Call, CallResult]]:
        for _, of_one_repeat in groupby(calls, key=lambda call: self._replay.repeat_of(call.number)):
            for call, result in self._runner.run(map(self._opened, of_one_repeat), width):
                self._replay.close_call(call.relay_id)
                yield call, result

    def close(self) -> None:
        self._runner.close()

    def _opened(self, call: Call) -> Call:
        relay_id = self._replay.open_call(call.number)
        return call._replace(relay_id=relay_id, variables=self._replay.addresses(relay_id))


def relayed_runs(
    replay: SideReplay, slots: Sequence[Slot], run: Callable[[], Ran]
) -> Iterator[tuple[Slot, Ran, Relayed]]:
    """Run a tool once for each slot, and yield each run that may be kept, as far as the budget allows."""
    replay.begin_calls(slots)
    latest: dict[int, Ran] = {}
    numbers = list(range(len(slots)))
    while numbers:
        for number in takewhile(replay.may_call, numbers):
            relay_id = replay.open_call(number)
            try:
                latest[number] = run()
            finally:
                replay.close_call(relay_id)
            relayed = replay.admit(number)
            if relayed:
                yield slots[number], latest[number], relayed
        numbers = replay.calls_to_make_again()
    for number, relayed in replay.end_calls().items():
        yield slots[number], latest[number], relayed
