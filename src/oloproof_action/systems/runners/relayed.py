"""A system's runner, with each of its calls made known to the relay."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import TYPE_CHECKING

from msgspec.structs import replace

from oloproof_action.replay.traces import Slot
from oloproof_action.systems.runners.runner import Call, CallResult, SystemRunner

if TYPE_CHECKING:
    from oloproof_action.replay.side import Relayed, SideReplay


class RelayedRunner:
    """Makes the calls of one repeat at a time, so that a request whose case is unknown has a known repeat."""

    def __init__(
        self,
        runner: SystemRunner,
        replay: "SideReplay",
        slots: Sequence[Slot],
        relayed: "dict[int, Relayed | None]",
    ) -> None:
        """What the relay saw of each call is put in `relayed`. A call's number is its place in `slots`."""
        self._relayed = relayed
        self._runner = runner
        self._replay = replay
        self._slots = slots

    def run(self, calls: Iterable[Call], width: int) -> Iterator[tuple[Call, CallResult]]:
        for _, of_one_repeat in groupby(calls, key=lambda call: self._slots[call.number].repeat):
            for call, result in self._runner.run(map(self._opened, of_one_repeat), width):
                self._relayed[call.number] = self._replay.close_call(call.relay_id)
                yield call, result

    def close(self) -> None:
        self._runner.close()

    def _opened(self, call: Call) -> Call:
        relay_id, variables = self._replay.open_call(self._slots[call.number])
        return replace(call, relay_id=relay_id, variables=variables)
