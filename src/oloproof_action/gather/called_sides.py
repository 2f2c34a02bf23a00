"""The sides of a system that we call case by case, and grade with our own evaluators."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from msgspec.structs import replace

from oloproof_action.change.expectations import before_edits
from oloproof_action.change.regrading import with_better_gradings
from oloproof_action.evidence import shards
from oloproof_action.gather.edited_evaluators import EarlierGraders, moved_verdicts
from oloproof_action.gather.preparation import Prepared
from oloproof_action.gather.sides import Sides
from oloproof_action.measure.combine import with_combined
from oloproof_action.measure.measurer import Measurer
from oloproof_action.records import (
    Capabilities,
    Draw,
    Evidence,
    Execution,
    Judgment,
    Side,
    SuiteChanges,
    pooled,
)
from oloproof_action.resources import Resources
from oloproof_action.suite.policy import Policy
from oloproof_action.suite.suite import Suite
from oloproof_action.systems.answers import answer_keys
from oloproof_action.systems.observer import Observer

if TYPE_CHECKING:
    from oloproof_action.replay.side import SideReplay


class CalledSides(Sides):
    def __init__(
        self,
        prepared: Prepared,
        resources: Resources,
        side_replays: Mapping[Side, "SideReplay"],
        measurer: Measurer,
    ) -> None:
        super().__init__(prepared, resources, side_replays)
        suite = prepared.suite
        shard = prepared.request.shard
        self._measurer = measurer
        self._earlier_graders = EarlierGraders(
            prepared.change, prepared.policies.deciding, measurer, resources, self._cleanup
        )
        self._before_edits = before_edits(prepared.change)
        self._own_cases = {case.id for case in shards.share(suite.cases, shard)}
        self._moved_verdicts: list[str] = []
        self._executions: list[Execution] = []
        self._judgments: list[Judgment] = []
        self._observers = {}
        whole_suite = shard is None and not resources.some_cases_only
        failures_scored = _scores_failures(suite, prepared.policies.deciding)
        for side, system in self.systems.items():
            observer = Observer(
                system, suite.config, resources, whole_suite, failures_scored, side_replays.get(side)
            )
            self._observers[side] = observer
            self._running[side].callback(observer.close)

    def collect(self, draw: Draw) -> None:
        executions = self._observe(draw)
        judgments = self._measurer.measure(executions)
        self._earlier_graders.check(executions, judgments)
        if self._prepared.subject.system_unchanged:  # it was called once, and its answers stand for both
            executions = [replace(execution, side="base") for execution in executions] + executions
            judgments = [replace(judgment, side="base") for judgment in judgments] + judgments
        judgments = self._with_earlier_expectations(executions, judgments)
        if draw.is_whole:  # only a look reads a pairwise judge
            judgments += self._duels(draw, executions, judgments)
        if not self._accept(draw):
            return
        if not self._executions:
            self._moved_verdicts += moved_verdicts(
                self._prepared.change, executions, judgments, self._resources
            )
        self._executions += executions
        self._judgments += judgments
        if not self._has_base:  # it may have been given up after an earlier draw
            self._executions = [each for each in self._executions if each.side == "head"]
            self._judgments = [each for each in self._judgments if each.side == "head"]

    def measured(self, known: Evidence) -> Evidence:
        measured = replace(
            known.measurements,
            executions=tuple(self._executions),
            judgments=tuple(self._judgments),
            draws=self._draws,
        )
        return replace(
            known,
            measurements=with_combined(measured, self._prepared.suite.combined),
            capabilities=Capabilities(single_cases=True, new_processes=not self.systems["head"].is_remote),
            suite_changes=known.suite_changes | SuiteChanges(sorted(self._earlier_graders.weakenings)),
            notices=(*known.notices, *self._moved_verdicts),
        )

    def _observe(self, draw: Draw) -> list[Execution]:
        """Return both sides' executions of the draw, for this shard's cases."""
        cases = [case for case in draw.cases if case.id in self._own_cases]
        own = replace(draw, cases=cases)
        keys = answer_keys(cases)
        self.inputs |= keys
        observed = self._on_each_side(draw, lambda side: self._observers[side].observe(own, keys))
        base = observed.get("base", [])
        if "head" not in observed:
            return base
        return base + self._observers["head"].with_stalls_excused(observed["head"], base)

    def _duels(self, draw: Draw, executions: list[Execution], judgments: list[Judgment]) -> list[Judgment]:
        """Return the pairwise judgments of a whole draw, some of whose answers an earlier draw gave."""
        answers = [*pooled(self._executions, draw.repeats), *executions]
        graded = [*pooled(self._judgments, draw.repeats), *judgments]
        return self._measurer.compare(answers, graded)

    def _with_earlier_expectations(
        self, executions: list[Execution], judgments: list[Judgment]
    ) -> list[Judgment]:
        """Grade the base again where the change edits an expectation, and keep the better grading."""
        of_base = [execution for execution in executions if execution.side == "base"]
        edited = [execution for execution in of_base if execution.case_id in self._before_edits]
        if not edited:
            return judgments
        as_before = self._measurer.expecting(self._before_edits).measure(edited)
        prepared = self._prepared
        return with_better_gradings(judgments, as_before, prepared.suite.criteria, prepared.policies.deciding)


def _scores_failures(suite: Suite, policy: Policy) -> bool:
    """Return whether a rule reads a criterion that scores a failed call, with `on_execution_error: fail`."""
    criteria = (*suite.criteria, *suite.combined)
    ruled = {criterion.name for criterion in policy.ruled(criteria)}
    evaluators = [each for each in suite.config.evaluators if each.criterion in ruled]
    return any(each.on_execution_error == "fail" for each in evaluators)
