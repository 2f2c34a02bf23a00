"""The sides that a source really runs, how far they got, and what became of the base."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from typing import TYPE_CHECKING, TypeVar

from msgspec.structs import replace

from oloproof_action.errors import CannotRun, Cause
from oloproof_action.gather.preparation import Prepared
from oloproof_action.records import Draw, Drawn, Evidence, Problem, RunState, Side
from oloproof_action.resources import Resources

if TYPE_CHECKING:
    from oloproof_action.replay.side import SideReplay

Work = TypeVar("Work")


class Sides(ABC):
    def __init__(
        self, prepared: Prepared, resources: Resources, side_replays: Mapping[Side, "SideReplay"]
    ) -> None:
        self.systems = prepared.systems_to_call
        self.inputs: dict[str, str] = {}  # the keys of the calls so far, by case id
        self.base_stop = prepared.before_calls.base_stop
        self.cut_short = False
        self._prepared = prepared
        self._resources = resources
        self._draws: tuple[Drawn, ...] = ()
        # The sides work at once, but a head that replays waits to see what its base is given.
        self._at_once = 1 if len(side_replays) == 2 else 2
        self._cleanup = ExitStack()
        self._running = {side: self._cleanup.enter_context(ExitStack()) for side in self.systems}
        for side, side_replay in side_replays.items():
            self.systems[side] = replace(self.systems[side], fingerprint=side_replay.answers_name)
            self._running[side].callback(side_replay.close)

    @abstractmethod
    def collect(self, draw: Draw) -> None:
        """Observe and measure a draw, from the store where the store has the answers."""

    @abstractmethod
    def measured(self, known: Evidence) -> Evidence:
        """Return the evidence with all that has been collected so far, even after `close`."""

    def stop_head(self) -> None:
        """End the head for good. The base can still be asked."""
        self._running["head"].close()

    def close(self) -> None:
        self._cleanup.close()

    @property
    def _has_base(self) -> bool:
        return self._prepared.subject.system_unchanged or "base" in self.systems

    def _on_each_side(self, draw: Draw, work: Callable[[Side], Work]) -> dict[Side, Work]:
        """Do the work on the draw's sides. A head that cannot run ends the run, and a base is given up."""
        sides = [side for side in draw.sides if side in self.systems]
        done = {}
        with ThreadPoolExecutor(self._at_once) as threads:
            started = {side: threads.submit(work, side) for side in sides}
            try:
                for side in reversed(started):  # the head first, whose failure leaves nothing to wait for
                    try:
                        done[side] = started[side].result()
                    except CannotRun as error:
                        self._go_on_without(side, draw, error)
            except BaseException:
                self._resources.stopping.set()
                raise
        return dict(reversed(done.items()))

    def _go_on_without(self, side: Side, draw: Draw, error: CannotRun) -> None:
        """Note that a side could not finish a draw. Raise the error if the run cannot do without."""
        is_over_budget = error.reason is Cause.BUDGET
        # A case that is left in doubt does not pass, so even a side that cannot run may skip its repeats.
        if draw.optional and (is_over_budget or not draw.is_whole):
            self.cut_short = True
        elif side == "base" and not is_over_budget:
            self.base_stop = Problem(RunState.RUN_ERROR, Cause.NO_BASELINE, str(error), error.detail)
            del self.systems["base"]
        else:
            raise error

    def _accept(self, draw: Draw) -> bool:
        """Add a finished draw to the log of draws, and return True. A draw that was cut short is left out."""
        if draw.optional and (self.cut_short or self._resources.budget.exhausted):
            self.cut_short = True
            return False
        self._draws += (draw.logged(),)
        return True
