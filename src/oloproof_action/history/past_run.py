"""What the history keeps of one run: its figures and each case's scores, but no input and no answer."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from msgspec import Struct

from oloproof_action.base.values import digest
from oloproof_action.decide.scopes import scoped_rules
from oloproof_action.infer.inference import Samples, infer
from oloproof_action.records import Case, Criterion, Metric, Result
from oloproof_action.records.holdout import is_hidden
from oloproof_action.suite.evaluators import EvaluatorSpec, JudgeSpec, PythonSpec
from oloproof_action.suite.suite import Suite

# Keys of an evaluator that move no verdict.
_NOT_GRADING = {"timeout_s", "headers", "api_key_env", "labels"}


class Commit(Struct, frozen=True):
    id: str
    title: str
    committed_at: float


class Grades(Struct, frozen=True):
    """One metric in one run. Positions are those of the run's cases."""

    grader: str  # changes when the evaluator, its rubric or its code does
    scores: Sequence[float | None]  # each case's mean; None where it is missing or does not apply
    failing: Sequence[int] = ()  # pass/fail only: the positions of the cases that failed a repeat
    flaky: Sequence[int] = ()  # and of those whose repeats disagree


class WatchedRule(Struct, frozen=True):
    """A rule with a margin, and the cases that it counts."""

    id: str
    metric: str
    margin: float
    lower_is_better: bool
    positions: Sequence[int]


class PastRun(Struct, frozen=True):
    commit: Commit
    branch: str | None  # that was pushed to, or checked out
    fingerprint: str
    answered_at: float  # when its newest answer was given; runs that reused the same answers share it
    metrics: Mapping[str, Metric]
    case_ids: Sequence[str]
    case_keys: Sequence[str]  # each changes when the case's input, files or expectation do
    groups: Sequence[int]
    hidden: Sequence[int]  # the positions of holdout cases
    grades: Mapping[str, Grades]
    rules: Sequence[WatchedRule]
    alpha: float


def past_run(result: Result, suite: Suite, commit: Commit, branch: str | None) -> PastRun:
    """Return what is worth keeping of a complete `run`."""
    evidence = result.evidence
    measured = evidence.measurements
    samples = infer(evidence)
    rules = list(_watched_rules(samples, suite))
    # A pairwise judge has nothing to say of one side alone.
    metrics = {name: metric for name, metric in result.metrics.items() if metric.preferences is None}
    graded = {criterion.name for criterion in measured.criteria}
    graded.update(rule.metric for rule in rules)
    answered_at = max((each.created_at for each in measured.executions), default=0)
    return PastRun(
        commit=commit,
        branch=branch,
        fingerprint=evidence.subject.fingerprints["head"],
        answered_at=answered_at or evidence.created_at,
        metrics={name: _figures_only(metric) for name, metric in metrics.items()},
        case_ids=[case.id for case in measured.cases],
        case_keys=[_case_key(case) for case in measured.cases],
        groups=samples.index.groups.tolist(),
        hidden=[position for position, case in enumerate(measured.cases) if is_hidden(case)],
        grades={name: _grades(samples, metrics[name], suite) for name in metrics if name in graded},
        rules=rules,
        alpha=suite.policy.alpha,
    )


def _figures_only(metric: Metric) -> Metric:
    return Metric(
        metric.name, metric.head, unit=metric.unit, range=metric.range, lower_is_better=metric.lower_is_better
    )


def _case_key(case: Case) -> str:
    files = [file.content_id for file in case.files]
    return digest([case.input_key, case.expected, files])[:8]


def _grades(samples: Samples, metric: Metric, suite: Suite) -> Grades:
    measure = samples.measure(metric.name)
    assert measure
    means = samples.table(measure, samples.evidence.measurements.repeats).head.mean
    positions = samples.index.positions
    parts = measure.parts if isinstance(measure, Criterion) else ()
    criteria = (metric.name, *parts)
    graders = [_grader(spec, suite) for spec in suite.config.evaluators if spec.criterion in criteria]
    return Grades(
        grader=digest([measure.range, *graders])[:8],
        scores=[None if np.isnan(mean) else mean for mean in means.tolist()],
        failing=[positions[case_id] for case_id in metric.failing],
        flaky=[positions[case_id] for case_id in metric.flaky] if measure.pass_fail else [],
    )


def _grader(spec: EvaluatorSpec, suite: Suite) -> str:
    settings = spec.identity(type(spec).model_fields.keys() - _NOT_GRADING)
    names = (*spec.data_files(), *spec.code_files())
    paths = {suite.locate(name) for name in names}
    if isinstance(spec, JudgeSpec):  # labels measure a judge, and do not change it
        paths -= {suite.locate(spec.labels_file), suite.locate(spec.validation_file)}
    if isinstance(spec, PythonSpec):
        paths |= {path for path in suite.grading_files if path not in suite.own_files}
    return digest([settings, {path: suite.grading_files.get(path) for path in paths}])


def _watched_rules(samples: Samples, suite: Suite) -> Iterator[WatchedRule]:
    measured = samples.evidence.measurements
    policy = suite.policy.directed(measured.criteria)
    with_margin = [rule for rule in policy.rules if rule.margin is not None]
    for scoped in scoped_rules(with_margin, measured.cases):
        rule = scoped.rule
        measure = samples.measure(rule.metric)
        if measure is None or measure.quantile is not None or measure.pairwise:
            continue
        table = samples.table(measure, measured.repeats)
        positions = samples.counted(table, scoped.scope).tolist()
        names_hidden_slice = rule.per and all(is_hidden(measured.cases[each]) for each in positions)
        if table.span and not names_hidden_slice:
            yield WatchedRule(scoped.id, rule.metric, rule.margin or 0.0, rule.lower_is_better, positions)
