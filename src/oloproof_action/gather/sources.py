"""A source of evidence: our own runner with our evaluators, or the team's eval tool."""

from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Protocol, TypeVar

from oloproof_action.errors import CannotRun, Cause
from oloproof_action.explain.caveats import advice_to_replay
from oloproof_action.gather.preparation import Prepared
from oloproof_action.records import Draw, Drawn, Evidence, Problem, RunState, Side
from oloproof_action.replay.comparison import Replay
from oloproof_action.resources import Resources
from oloproof_action.store.shelves import answers_shelf, replay_shelf

Work = TypeVar("Work")


class Source(Protocol):
    def collect(self, draw: Draw) -> None:
        """Observe and measure a draw, from the store where it has the answers."""

    def evidence(self) -> Evidence:
        """Return all that has been collected so far."""


class CallingSource(Source, Protocol):
    """A source that calls the systems, and stores their answers."""

    def set_aside(self, before: float) -> None:
        """Discard the answers that were stored before this time. Only a new source draws them again."""

    def close(self) -> None: ...


class Sides:
    """The sides that a source really runs, how far they got, and what became of the base."""

    def __init__(self, prepared: Prepared, resources: Resources) -> None:
        self._before_calls = prepared.before_calls
        self._resources = resources
        self._config = prepared.suite.path
        self._base_stop = prepared.before_calls.base_stop
        self._cut_short = False
        self.draws: tuple[Drawn, ...] = ()
        self.systems = dict(prepared.systems)
        self.share_one_system = prepared.subject.system_unchanged
        if self.share_one_system:  # it is called once, and its answers stand for both
            self.systems.pop("base", None)
        self._advice = list(advice_to_replay(prepared.subject, prepared.suite))
        replayed = {side: system.for_replay() for side, system in self.systems.items()}
        self.replay = Replay(replayed, prepared.suite, resources, prepared.head_replies)
        for side, name in self.replay.answers_names.items():
            self.systems[side] = replace(self.systems[side], fingerprint=name)

    @property
    def has_base(self) -> bool:
        return self.share_one_system or "base" in self.systems

    def run(self, draw: Draw, work: Callable[[Side], Work]) -> dict[Side, Work]:
        """Do a draw's work on its sides. A side that cannot finish an optional draw is left out."""
        done = self._on_each_side(draw, lambda side: self._unless_optional(draw, side, work))
        return {side: each for side, each in done.items() if each is not None}

    def complete(self, draw: Draw) -> bool:
        """Log a draw that has been observed and measured, unless it was cut short and may be left out."""
        if draw.optional and (self._cut_short or self._resources.budget.exhausted):
            self._cut_short = True
            return False
        self.draws += (draw.logged(),)
        return True

    def set_aside(self, before: float) -> None:
        """Discard both sides' answers from before this time, so that both are compared on one model."""
        store = self._resources.store
        for system in self.systems.values():
            store.discard_older(answers_shelf(system.fingerprint), before)
        if self.replay.sides:
            store.discard_older(replay_shelf(self._config), before)

    def evidence(self, inputs: Mapping[str, str]) -> Evidence:
        """Return what was known before the calls, with how the sides have fared since on these `inputs`."""
        return replace(
            self._before_calls,
            stop=None if self._cut_short else self._resources.budget.problem(),
            cut_short=self._cut_short,
            base_stop=self._base_stop,
            requests=self.replay.requests(inputs),
            notices=(
                *self._before_calls.notices,
                *self._advice,
                *self.replay.notices,
                *self._resources.budget.notices,
                *self._resources.store.notices,
            ),
        )

    def _unless_optional(self, draw: Draw, side: Side, work: Callable[[Side], Work]) -> Work | None:
        try:
            return work(side)
        except CannotRun as error:
            # A case that is left in doubt does not pass, so even a side that cannot run may skip its repeats.
            if not (draw.optional and (error.reason is Cause.BUDGET or not draw.is_whole)):
                raise
            self._cut_short = True
            return None

    def _on_each_side(self, draw: Draw, work: Callable[[Side], Work]) -> dict[Side, Work]:
        """Do the work on the draw's sides. A head that cannot run ends the run; a base is given up.

        They work at once, but a head that replays waits to see what its base is given.
        """
        at_once = 1 if len(self.replay.sides) == 2 else 2
        with ThreadPoolExecutor(at_once) as threads:
            started = {side: threads.submit(work, side) for side in draw.sides if side in self.systems}
            try:
                if "head" in started:
                    started["head"].result()
                if "base" in started and self._gives_up_base(started["base"].exception()):
                    del started["base"]
                return {side: each.result() for side, each in started.items()}
            except BaseException:
                self._resources.stopping.set()
                raise

    def _gives_up_base(self, error: BaseException | None) -> bool:
        if not isinstance(error, CannotRun) or error.reason is Cause.BUDGET:
            return False
        self._base_stop = Problem(RunState.RUN_ERROR, Cause.NO_BASELINE, str(error), error.detail)
        del self.systems["base"]
        return True
