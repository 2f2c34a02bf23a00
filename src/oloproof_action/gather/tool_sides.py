"""The sides of a `results` system: the runs of the team's own eval tool, paired."""

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING

from msgspec.structs import replace

from oloproof_action.errors import ConfigError
from oloproof_action.gather.preparation import Prepared
from oloproof_action.gather.sides import Sides
from oloproof_action.importers.edited_tests import with_edits_checked
from oloproof_action.importers.files import paired
from oloproof_action.importers.pairing import pair
from oloproof_action.importers.rows import Imported
from oloproof_action.importers.runs import pooled_runs
from oloproof_action.measure.combine import with_combined
from oloproof_action.records import Capabilities, Draw, Evidence, Measurements, Side, pooled
from oloproof_action.replay.traces import WHOLE_RUN
from oloproof_action.resources import Resources
from oloproof_action.suite.checks import check_rules
from oloproof_action.suite.suite import POLICY_FILE
from oloproof_action.systems.tool_observer import ToolObserver

if TYPE_CHECKING:
    from oloproof_action.replay.side import SideReplay


class ToolSides(Sides):
    def __init__(
        self, prepared: Prepared, resources: Resources, side_replays: Mapping[Side, "SideReplay"]
    ) -> None:
        super().__init__(prepared, resources, side_replays)
        self.inputs[WHOLE_RUN] = WHOLE_RUN
        self._runs: dict[Side, list[Imported]] = {side: [] for side in self.systems}
        self._observers = {}
        for side, system in self.systems.items():
            observer = ToolObserver(system, resources, side_replays.get(side), prepared.request.reruns)
            self._observers[side] = observer
            self._running[side].callback(observer.close)

    def collect(self, draw: Draw) -> None:
        """Run the tool until each side of the draw has its repeats, of every case."""
        wanted = math.ceil(draw.repeats.stop / self._repeats_a_run)

        def further_runs(side: Side) -> list[Imported]:
            in_hand = len(self._runs[side])
            return [self._observers[side].observe(run) for run in range(in_hand, wanted)]

        new_runs = self._on_each_side(draw, further_runs)
        if self._accept(replace(draw, repeats=range(wanted))):
            for side, runs in new_runs.items():
                self._runs[side] += runs

    def measured(self, known: Evidence) -> Evidence:
        repeats = self._repeats_a_run
        head = pooled_runs(self._runs["head"], "head", repeats)
        base = None
        if self._has_base:
            of_base = self._runs.get("base", self._runs["head"])
            base = pooled_runs(of_base[: len(self._runs["head"])], "base", repeats)
        evidence = paired(known, base, head, self._prepared.policies)
        draws = [replace(runs, repeats=runs.repeats * repeats) for runs in self._draws]
        measured = self._with_further_base_runs(replace(evidence.measurements, draws=draws), head)
        measured = with_combined(measured, self._prepared.suite.combined)
        self._check_rules(measured)
        evidence = replace(
            evidence, measurements=measured, capabilities=Capabilities(repeats_a_tool_run=repeats)
        )
        return with_edits_checked(evidence, self._prepared.change, base, head)

    @property
    def _repeats_a_run(self) -> int:
        """A tool may itself repeat each case, as Inspect does with epochs."""
        repeats = []
        for side in self.systems:
            repeats += [run.repeats for run in self._runs[side]]
        return max(repeats, default=1)

    def _with_further_base_runs(self, measured: Measurements, head: Imported) -> Measurements:
        """Add the runs that the base alone has had, which show whether the provider's model has changed."""
        runs = self._runs.get("base", ())
        if not self._has_base or len(runs) <= len(self._runs["head"]):
            return measured
        every = pair(pooled_runs(runs, "base", self._repeats_a_run), head).measurements
        further = range(measured.repeats, every.repeats)
        executions = [each for each in pooled(every.executions, further) if each.side == "base"]
        judgments = [each for each in pooled(every.judgments, further) if each.side == "base"]
        return replace(
            measured,
            executions=[*measured.executions, *executions],
            judgments=[*measured.judgments, *judgments],
        )

    def _check_rules(self, measured: Measurements) -> None:
        """Raise a ConfigError for a rule that fits no criterion, which only the tool's file can show."""
        suite = self._prepared.suite
        policy = suite.policy.directed(measured.criteria)
        policy_file = suite.locate(POLICY_FILE)
        check_rules(
            policy, measured.criteria, suite.usage_metrics, lambda _, why: ConfigError(why, policy_file)
        )
