"""Measuring a judge: a blind sample for people to label, and the judge's agreement with their labels."""

import random
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import asdict, dataclass
from statistics import fmean

from oloproof_action.errors import CannotRun, ConfigError
from oloproof_action.measure.catalog import build_evaluators
from oloproof_action.measure.evaluator import Answer
from oloproof_action.measure.grades import Grade
from oloproof_action.measure.judge.rubric_judge import RubricJudge
from oloproof_action.observe.resources import Resources
from oloproof_action.records import Measurements, Validation
from oloproof_action.suite.formats.documents import nearest
from oloproof_action.suite.formats.tables import write_table
from oloproof_action.suite.labels import (
    COLUMNS,
    Labelled,
    ValidationFile,
    labels_digest,
    labels_table,
    read_labels,
    rubric_name,
)
from oloproof_action.suite.suite import Suite
from oloproof_action.values import ABSENT, dig


def find_judge(suite: Suite, criterion: str | None) -> RubricJudge:
    """The judge of this criterion or, if none is named, the suite's only judge."""
    judges = {each.spec.criterion: each for each in build_evaluators(suite) if isinstance(each, RubricJudge)}
    if not judges:
        raise ConfigError("this suite has no rubric_judge, so there is nothing to validate.", suite.path)
    if criterion is None and len(judges) == 1:
        return next(iter(judges.values()))
    if criterion not in judges:
        choices = f"Choose a judge with --criterion: {', '.join(judges)}."
        raise ConfigError(choices + nearest(criterion or "", judges), suite.path)
    return judges[criterion]


def export(judge: RubricJudge, measured: Measurements, size: int, seed: int | None) -> tuple[str, int]:
    """The labels file with up to `size` new rows after those that it has, and the number added."""
    spec, table = judge.spec, labels_table(judge.suite, judge.spec)
    # The suite's present word on what is held out counts as well as the comparison's.
    held_out = {case.id for case in (*measured.cases, *judge.suite.cases) if case.split == "holdout"}
    cases = {case.id: case for case in measured.cases if case.id not in held_out}
    never_judged = {
        (judgment.side, judgment.case_id, judgment.repeat)
        for judgment in measured.judgments
        if judgment.criterion in spec.requires and judgment.score == 0
    }
    pool = {
        judge.question(Answer(cases[run.case_id], None, value))
        for run in measured.executions
        if run.case_id in cases
        and not run.failure
        and (run.side, run.case_id, run.repeat) not in never_judged
        and (value := dig(run.output, spec.field)) is not ABSENT
    }
    pool -= {item.material for item in read_labels(table, spec, judge.rubric)} if table else set()
    drawn = random.Random(seed).sample(sorted(pool), min(size, len(pool)))
    rows = [row for _, row in table.rows] if table else []
    rows += [{"rubric": rubric_name(spec, judge.rubric), **material._asdict()} for material in drawn]
    header = list(dict.fromkeys([*(table.header if table else ()), *COLUMNS]))
    return write_table(header, ([row.get(name) for name in header] for row in rows)), len(drawn)


@dataclass(frozen=True)
class Compared:
    """One labelled output. A score of None is "not applicable"."""

    item: Labelled
    scores: list[float | None]  # each person's
    grade: Grade

    @property
    def agrees(self) -> bool:
        """With everyone who labelled it: a missing verdict or a split between people is a disagreement."""
        return not self.grade.failure and all(score == self.grade.score for score in self.scores)


@dataclass(frozen=True)
class Trial:
    rows: Sequence[Compared]
    top: float  # the highest score
    unlabelled: int

    @property
    def differences(self) -> list[float]:
        """RubricJudge − people as a share of the range, wherever both gave a score."""
        pairs = ((row.grade.score, [score for score in row.scores if score is not None]) for row in self.rows)
        return [(own - fmean(theirs)) / self.top for own, theirs in pairs if own is not None and theirs]

    @property
    def validation(self) -> Validation:
        agreed = sum(row.agrees for row in self.rows)
        verdicts = {row.grade.score for row in self.rows if not row.grade.failure}
        blind = len(verdicts) == 1 < len({score for row in self.rows for score in row.scores})
        return Validation(len(self.rows), agreed, round(fmean(self.differences or [0]), 6), blind)


def try_judge(judge: RubricJudge, resources: Resources) -> tuple[Trial, ValidationFile]:
    spec, rubric = judge.spec, judge.rubric
    table = labels_table(judge.suite, spec)
    items = read_labels(table, spec, rubric) if table else []
    labelled = [item for item in items if item.labels]
    if not labelled:
        export_them = f"Run `oloproof-action judge export --criterion {spec.criterion}`, and fill"
        fix = f"{'Fill' if items else export_them} in the label column with {rubric.choices}."
        message = f"no row of the rubric '{rubric_name(spec, rubric)}' is labelled. {fix}"
        raise ConfigError(message, judge.suite.locate(spec.labels_file))
    with ExitStack() as stack:
        judge.open(resources, stack)
        grades = judge.look_up_or_ask([item.material for item in labelled])
    if problem := resources.budget.problem():  # which says nothing about the judge
        raise CannotRun(f"{problem.message} The verdicts so far are stored, and the record is unchanged.")
    failures = [grade.failure for grade in grades if grade.failure]
    if len(failures) == len(grades):
        raise CannotRun(f"The judge gave no verdict at all ({failures[0].kind}): {failures[0].message}")
    rows = [
        Compared(item, [rubric.scores[label] for label in item.labels], grade)
        for item, grade in zip(labelled, grades, strict=True)
    ]
    trial = Trial(rows, max(score or 0 for score in rubric.scores.values()), len(items) - len(labelled))
    record = ValidationFile(
        model=spec.model,
        rubric_version=rubric.version,
        judge_digest=judge.fingerprint,
        labels_digest=labels_digest(labelled),
        **asdict(trial.validation),
    )
    return trial, record
