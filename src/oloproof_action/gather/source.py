"""The source that calls the systems. It carries out each step that `next_draw` asks for."""

import threading
from collections.abc import Mapping
from contextlib import ExitStack, closing
from functools import partial
from typing import TYPE_CHECKING

from msgspec.structs import replace

from oloproof_action.change.added_rows import changes_by_rows, grown_files
from oloproof_action.errors import CannotRun, Cause, ConfigError
from oloproof_action.explain.caveats import advice_to_replay
from oloproof_action.gather import live_try
from oloproof_action.gather.called_sides import CalledSides
from oloproof_action.gather.draws import StartAgain, Step
from oloproof_action.gather.live_try import TryLive
from oloproof_action.gather.preparation import Prepared, Request, prepare
from oloproof_action.gather.sides import Sides
from oloproof_action.measure.measurer import Measurer
from oloproof_action.providers.budget import Budget
from oloproof_action.records import Draw, Evidence, LiveTry, Measurements, Problem, Side, SuiteChanges
from oloproof_action.resources import Resources
from oloproof_action.store.shelves import answers_shelf, replay_shelf
from oloproof_action.suite.config import BudgetSpec

if TYPE_CHECKING:
    from oloproof_action.replay.replay import Replay
    from oloproof_action.replay.side import SideReplay


class SystemSource:
    """One run's systems and evaluators. The sides may be opened several times, but all is counted once."""

    def __init__(self, prepared: Prepared, resources: Resources) -> None:
        self._prepared = prepared
        self._resources = resources
        if prepared.request.fresh:
            self._discard_stored()
        self._replay = _replay_of(prepared, resources)
        self._advice = list(advice_to_replay(prepared.subject, prepared.suite))
        self._cleanup = ExitStack()
        measurer = Measurer(prepared.suite, resources, prepared.policies.deciding)
        self._measurer = self._cleanup.enter_context(measurer)
        self._sides: Sides | None = None  # until the first draw
        self._live_tries: list[LiveTry] = []
        self._base_renewed = False
        self._new_rows: SuiteChanges | None = None  # until a draw has shown a tool's cases

    def settle_replies(self) -> str:
        """Settle by a dry run whether the head gets an earlier head's replies, and return their owner.

        All heads that send the same requests have one owner, and so share their reruns.
        """
        if self._replay is None:
            return ""
        from oloproof_action.gather.dry_calls import run_dry

        # A shard sees only its own cases, so it cannot tell that no request has changed.
        dry_calls = None if self._prepared.request.shard else partial(run_dry, self._prepared)
        unpaid = replace(self._resources, budget=Budget(BudgetSpec()), stopping=threading.Event())
        return self._replay.settle(dry_calls, unpaid)

    def collect(self, step: Step) -> None:
        match step:
            case Draw():
                self._draw(step)
            case TryLive():
                self._live_tries.append(self._try_live(step))
            case StartAgain():
                self._start_again(step)

    def evidence(self) -> Evidence:
        budget = self._resources.budget
        sides = self._sides
        known = replace(
            self._prepared.before_calls,
            spending=budget.spending(self._measurer.spending),
            base_renewed=self._base_renewed,
        )
        if sides is None:
            return known
        if self._new_rows:
            known = replace(known, suite_changes=known.suite_changes | self._new_rows)
        notices = [*known.notices, *self._advice]
        if self._replay:
            requests = replace(self._replay.requests(sides.inputs), live_tries=tuple(self._live_tries))
            known = replace(known, requests=requests)
            notices += [*self._replay.notices, *live_try.notices_of_try(requests)]
        notices += [*budget.notices, *self._resources.store.notices]
        known = replace(
            known,
            notices=tuple(notices),
            stop=self._why_stopped(sides),
            cut_short=sides.cut_short,
            base_stop=sides.base_stop,
        )
        return sides.measured(known)

    def close(self) -> None:
        self._cleanup.close()

    def _why_stopped(self, sides: Sides) -> Problem | None:
        """Return what keeps the run from a decision. It may do without an optional draw, but not a try."""
        over_budget = self._resources.budget.problem()
        if untried := live_try.unfinished(self._live_tries):
            return over_budget or untried
        return None if sides.cut_short else over_budget

    def _draw(self, draw: Draw) -> None:
        if self._sides is None:
            side_replays = self._replay.open_sides() if self._replay else {}
            self._sides = self._open_sides(self._prepared, self._resources, side_replays)
            self._cleanup.callback(self._sides.close)
        self._sides.collect(draw)
        if self._new_rows is None:
            self._new_rows = self._changes_by_rows()

    def _changes_by_rows(self) -> SuiteChanges:
        """Return the cases that new rows in a tool's files became, as only the base's own suite can show."""
        change = self._prepared.change
        grown = grown_files(change)
        if not (grown and change.base and change.base.layout):
            return SuiteChanges()
        # This is the run that a push to main makes, so the store usually has it.
        request = Request(self._prepared.request.config, head=change.base.tree.commit, warm=True)
        resources = replace(self._resources, stopping=threading.Event())  # its failure must not stop this run
        try:
            with prepare(request, resources.host) as main, closing(SystemSource(main, resources)) as source:
                source.settle_replies()
                source.collect(Draw((), range(1)))
                before = source.evidence().measurements.graded_cases
                if self._replay and source._replay:
                    self._replay.count_as_base(source._replay)
        except (CannotRun, ConfigError):
            before = []
        return changes_by_rows(grown, before, self.evidence().measurements.graded_cases)

    def _try_live(self, step: TryLive) -> LiveTry:
        assert self._sides and self._replay
        if self._resources.replays_without_key:
            return LiveTry()
        replayed = self.evidence()
        self._sides.stop_head()  # two copies of the head must not run at once
        # A try that cannot run must not stop the run. Its failures are always stored.
        resources = replace(self._resources, stopping=threading.Event(), some_cases_only=True)
        side_replay = self._replay.open_try(live_try.setbacks(self._live_tries), step.stretch, resources)
        try:
            live = self._measure_head(step, resources, side_replay)
            policy = self._prepared.policies.directed(replayed.measurements.criteria).deciding
            tried = live_try.judge_try(step, live, replayed, policy)
        except CannotRun as error:
            if error.reason is Cause.BUDGET or replayed.capabilities.single_cases:
                raise
            tried = LiveTry(missed=[case.id for case in step.cases])  # one case may end a tool's whole run
        # The system may have shown an outage as an error of its own, or as a wrong answer.
        if side_replay.met_outage:
            unanswered = [*tried.missed, *tried.unanswered]
            tried = LiveTry(tried.held, unanswered=unanswered, cause=tried.cause)
        if replayed.capabilities.single_cases and not side_replay.has_asked:
            tried = live_try.without_a_request(tried, replayed)
        if tried.unanswered and not tried.missed:  # the next try pays only for the replies that it lacks
            resources.store.discard(answers_shelf(side_replay.answers_name))
        return tried

    def _measure_head(self, step: TryLive, resources: Resources, side_replay: "SideReplay") -> Measurements:
        """Start the head alone under a try's replay, and return one graded answer to each case of the try."""
        head_alone = replace(self._prepared, systems={"head": self._prepared.systems["head"]})
        with closing(self._open_sides(head_alone, resources, {"head": side_replay})) as sides:
            sides.collect(Draw(step.cases, range(1), is_whole=False))
            return sides.measured(head_alone.before_calls).measurements

    def _start_again(self, step: StartAgain) -> None:
        assert self._sides
        self._sides.close()
        for system in self._sides.systems.values():
            self._resources.store.discard_older(answers_shelf(system.fingerprint), step.stored_before)
        if self._replay:
            self._replay.start_again(step.stored_before, step.head_live)
        self._base_renewed |= bool(step.stored_before)
        self._sides = None
        self._live_tries = []

    def _open_sides(
        self, prepared: Prepared, resources: Resources, side_replays: Mapping[Side, "SideReplay"]
    ) -> Sides:
        if not prepared.suite.config.system.results:
            return CalledSides(prepared, resources, side_replays, self._measurer)
        from oloproof_action.gather.tool_sides import ToolSides  # which loads the importers

        return ToolSides(prepared, resources, side_replays)

    def _discard_stored(self) -> None:
        """Discard both sides' answers and all recordings. The receipts stay, so that this is noticed."""
        for fingerprint in self._prepared.subject.fingerprints.values():
            self._resources.store.discard(answers_shelf(fingerprint))
        self._resources.store.discard(replay_shelf(self._prepared.suite.path))


def _replay_of(prepared: Prepared, resources: Resources) -> "Replay | None":
    systems = prepared.systems_to_call
    if not any(system.spec.replay for system in systems.values()):
        return None
    from oloproof_action.replay.replay import Replay  # which is slow to import

    replayed = {side: system.for_replay() for side, system in systems.items()}
    return Replay(replayed, prepared.suite, resources)
