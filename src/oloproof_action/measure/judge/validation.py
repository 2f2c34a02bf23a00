"""`judge validate`: how far a judge agrees with people's labels."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from statistics import fmean

from msgspec import Struct

from oloproof_action.base.text import nearest
from oloproof_action.base.values import Json
from oloproof_action.errors import CannotRun, ConfigError
from oloproof_action.measure.catalog import build_evaluators
from oloproof_action.measure.evaluator import Grade
from oloproof_action.measure.judge.judge import Judge
from oloproof_action.records import TIED
from oloproof_action.resources import Resources
from oloproof_action.suite.labels import LabelRow, labels_digest, labels_table, read_labels, rubric_name
from oloproof_action.suite.rubrics import PairRubric, Rubric
from oloproof_action.suite.suite import Suite
from oloproof_action.suite.validation import Catches, ValidationFile


class JudgedRow(Struct, frozen=True):
    """One labelled row beside the judge's grade of it. A score of None is "not applicable"."""

    row: LabelRow
    scores: list[float | None]  # each person's
    grade: Grade

    @property
    def agrees(self) -> bool:
        """Return whether the judge matches everyone. A missing verdict, or a split of labels, does not."""
        if self.grade.failure:
            return False
        return all(score == self.grade.score for score in self.scores)


class JudgedLabels(Struct, frozen=True):
    """A judge's grades of all the labelled rows."""

    rubric: Rubric
    rows: Sequence[JudgedRow]
    unlabelled: int

    @property
    def is_pairwise(self) -> bool:
        return isinstance(self.rubric, PairRubric)

    @property
    def noun(self) -> str:
        """Return what its rows hold."""
        return "pair" if self.is_pairwise else "output"

    @property
    def differences(self) -> list[float]:
        """Return judge − people as a share of the range, wherever both gave a score."""
        lowest, highest = self.rubric.range
        differences = []
        for judged in self.rows:
            theirs = [score for score in judged.scores if score is not None]
            if theirs and judged.grade.score is not None:
                difference = judged.grade.score - fmean(theirs)
                differences.append(difference / (highest - lowest))
        return differences

    @property
    def is_blind(self) -> bool:
        """Return whether the judge gave one verdict throughout, where people told the outputs apart."""
        verdicts = {judged.grade.score for judged in self.rows if not judged.grade.failure}
        labels = {score for judged in self.rows for score in judged.scores}
        return len(verdicts) == 1 and len(labels) > 1


def find_judge(suite: Suite, criterion: str | None) -> Judge[Json]:
    """Return the judge of this criterion or, if none is named, the suite's only judge."""
    judges = {}
    for evaluator in build_evaluators(suite):
        if isinstance(evaluator, Judge):
            judges[evaluator.spec.criterion] = evaluator
    if not judges:
        raise ConfigError(
            "this suite has no rubric_judge or pairwise_judge, so there is nothing to validate.", suite.path
        )
    if criterion is None and len(judges) == 1:
        return next(iter(judges.values()))
    if criterion not in judges:
        choices = f"Choose a judge with --criterion: {', '.join(judges)}."
        raise ConfigError(choices + nearest(criterion or "", judges), suite.path)
    return judges[criterion]


def try_judge(judge: Judge[Json], resources: Resources) -> JudgedLabels:
    """Have the judge grade every labelled row."""
    rows = read_labels(labels_table(judge.suite, judge.spec), judge.spec, judge.rubric)
    labelled = [row for row in rows if row.labels]
    if not labelled:
        raise _nothing_labelled(judge, was_exported=bool(rows))
    with ExitStack() as stack:
        judge.open(resources, stack)
        grades = judge.grade_material([row.material for row in labelled])
    problem = resources.budget.problem()
    if problem:  # which says nothing about the judge
        raise CannotRun(f"{problem.message} The verdicts so far are stored, and the record is unchanged.")
    failures = [grade.failure for grade in grades if grade.failure]
    if len(failures) == len(grades):
        raise CannotRun(f"The judge gave no verdict at all ({failures[0].kind}): {failures[0].message}")
    judged = []
    for row, grade in zip(labelled, grades, strict=True):
        scores = [judge.rubric.scores[label] for label in row.labels]
        judged.append(JudgedRow(row, scores, grade))
    return JudgedLabels(judge.rubric, judged, unlabelled=len(rows) - len(labelled))


def record_of(judge: Judge[Json], trial: JudgedLabels) -> ValidationFile:
    """Return the record to commit."""
    if trial.is_pairwise:  # it sees both orders, so it can be kinder to neither answer
        bias = 0.0
        low = high = _preferences_shared(trial)
    else:
        bias = round(fmean(trial.differences or [0]), 6)
        low = _catches(trial, trial.rubric.is_low)
        high = _catches(trial, trial.rubric.is_high)
    return ValidationFile(
        model=judge.spec.model,
        rubric_version=judge.rubric.version,
        judge_digest=judge.fingerprint,
        labels_digest=labels_digest([judged.row for judged in trial.rows]),
        labels=len(trial.rows),
        agreed=sum(judged.agrees for judged in trial.rows),
        bias=bias,
        blind=trial.is_blind,
        low=low,
        high=high,
    )


def _catches(trial: JudgedLabels, is_failure: Callable[[float | None], bool]) -> Catches:
    """Return how many rows someone labelled as a failure, and how many of those the judge failed too."""
    failures = [judged for judged in trial.rows if any(map(is_failure, judged.scores))]
    caught = [judged for judged in failures if is_failure(judged.grade.score)]
    return Catches(labelled=len(failures), caught=len(caught))


def _preferences_shared(trial: JudgedLabels) -> Catches:
    """Count the pairs in which someone found a worse answer, and those in which the judge found the same."""
    labelled = caught = 0
    for judged in trial.rows:
        scores = set(judged.scores)
        if scores == {TIED}:
            continue
        labelled += 1
        if scores - {TIED} == {judged.grade.score}:
            caught += 1
    return Catches(labelled=labelled, caught=caught)


def _nothing_labelled(judge: Judge[Json], was_exported: bool) -> ConfigError:
    spec, rubric = judge.spec, judge.rubric
    fix = f"Fill in the label column with {rubric.choices}."
    if not was_exported:
        fix = f"Run `oloproof-action judge export --criterion {spec.criterion}`. {fix}"
    message = f"no row of the rubric '{rubric_name(spec, rubric)}' is labelled. {fix}"
    return ConfigError(message, judge.suite.locate(spec.labels_file))
