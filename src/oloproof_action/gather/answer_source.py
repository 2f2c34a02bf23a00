"""The source for a system that we call case by case, and grade with our own evaluators."""

from contextlib import ExitStack, closing
from dataclasses import replace

from oloproof_action.change.expectations import before_edits
from oloproof_action.change.regrading import with_better_gradings
from oloproof_action.evidence import shards
from oloproof_action.gather.edited_evaluators import moved_verdicts
from oloproof_action.gather.preparation import Prepared
from oloproof_action.gather.sources import Sides
from oloproof_action.measure.combine import with_combined
from oloproof_action.measure.measurer import Measurer
from oloproof_action.records import Capabilities, Draw, Evidence, Execution, Judgment, pooled
from oloproof_action.resources import Resources
from oloproof_action.suite.policy import Policy
from oloproof_action.suite.suite import Suite
from oloproof_action.systems.answers import answer_keys
from oloproof_action.systems.observer import Observer


class AnswerSource:
    def __init__(self, prepared: Prepared, resources: Resources) -> None:
        suite, policy, shard = prepared.suite, prepared.policies.deciding, prepared.request.shard
        self._suite = suite
        self._change = prepared.change
        self._moved_verdicts: list[str] = []
        self._policy = policy
        self._resources = resources
        self._before_edits = before_edits(prepared.change)
        self._sides = Sides(prepared, resources)
        self._own_cases = {case.id for case in shards.share(suite.cases, shard)}
        self._inputs: dict[str, str] = {}  # by the id of each case that was drawn
        self._executions: list[Execution] = []
        self._judgments: list[Judgment] = []
        self._cleanup = ExitStack()
        self._cleanup.enter_context(closing(self._sides.replay))
        self._measurer = self._cleanup.enter_context(Measurer(suite, resources, policy))
        self._observers = {}
        for side, system in self._sides.systems.items():
            observer = Observer(
                system,
                suite.config,
                resources,
                shard is None and not resources.trial,
                _scores_failures(suite, policy),
                self._sides.replay.sides.get(side),
            )
            self._observers[side] = self._cleanup.enter_context(closing(observer))

    def collect(self, draw: Draw) -> None:
        own = replace(draw, cases=[case for case in draw.cases if case.id in self._own_cases])
        keys = answer_keys(own.cases)
        self._inputs |= keys
        observed = self._sides.run(draw, lambda side: self._observers[side].observe(own, keys))
        executions = [execution for side in observed.values() for execution in side]
        judgments = self._measurer.measure(executions)
        if self._sides.share_one_system:
            executions = [replace(execution, side="base") for execution in executions] + executions
            judgments = [replace(judgment, side="base") for judgment in judgments] + judgments
        judgments = self._with_earlier_expectations(executions, judgments)
        if draw.is_whole:  # only a look reads a pairwise judge, and some of its answers may be in hand
            answers = [*pooled(self._executions, draw.repeats), *executions]
            judgments += self._measurer.compare(answers, [*pooled(self._judgments, draw.repeats), *judgments])
        if not self._sides.complete(draw):
            return
        if not self._executions:
            self._moved_verdicts = list(moved_verdicts(self._change, executions, judgments, self._resources))
        self._executions += executions
        self._judgments += judgments
        if not self._sides.has_base:  # it may have been given up after an earlier draw
            self._executions = [each for each in self._executions if each.side == "head"]
            self._judgments = [each for each in self._judgments if each.side == "head"]

    def evidence(self) -> Evidence:
        evidence = self._sides.evidence(self._inputs)
        notices = (*evidence.notices, *self._moved_verdicts)
        evidence = replace(evidence, notices=notices)
        measured = replace(
            evidence.measurements,
            executions=tuple(self._executions),
            judgments=tuple(self._judgments),
            draws=self._sides.draws,
        )
        spending = self._resources.budget.spending(self._measurer.spending)
        return replace(
            evidence,
            measurements=with_combined(measured, self._suite.combined),
            spending=spending,
            capabilities=Capabilities(single_cases=True),
        )

    def set_aside(self, before: float) -> None:
        self._sides.set_aside(before)

    def close(self) -> None:
        self._cleanup.close()

    def _with_earlier_expectations(
        self, executions: list[Execution], judgments: list[Judgment]
    ) -> list[Judgment]:
        """Grade the base again where the change edits an expectation, and keep the better grading."""
        edited = [each for each in executions if each.side == "base" and each.case_id in self._before_edits]
        if not edited:
            return judgments
        as_before = self._measurer.expecting(self._before_edits).measure(edited)
        return with_better_gradings(judgments, as_before, self._suite.criteria, self._policy)


def _scores_failures(suite: Suite, policy: Policy) -> bool:
    """Whether a rule reads a criterion that scores a failed call, with `on_execution_error: fail`."""
    ruled = {criterion.name for criterion in policy.ruled((*suite.criteria, *suite.combined))}
    evaluators = [each for each in suite.config.evaluators if each.criterion in ruled]
    return any(each.on_execution_error == "fail" for each in evaluators)
