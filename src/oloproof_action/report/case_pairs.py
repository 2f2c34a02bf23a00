"""One case on both sides: what went in, what came out in each repeat, and how it was judged."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from oloproof_action.base.text import brief
from oloproof_action.base.values import ABSENT, Json, as_text, dig
from oloproof_action.records import Case, Criterion, Execution, Judgment, Move, Result, Side
from oloproof_action.report import preferences
from oloproof_action.report.changes import BY_URGENCY, GAINS, CaseOutcome, State, case_changes, case_outcomes
from oloproof_action.report.numbers import age, amount

SIDES: tuple[Side, ...] = ("base", "head")

_ADVISORY_LABELS: dict[CaseOutcome, str] = {
    Move.BROKE: "advisory: worse",
    Move.WORSE: "advisory: worse",
    State.MISSING: "advisory: missing",
    Move.BETTER: "advisory: better",
    State.FAILING: "advisory: failing",
}

_RepeatKey = tuple[Side, int]


@dataclass(frozen=True)
class Repeat:
    """One answer with the judgments that are its own. Imported scores may come without the answer."""

    side: Side
    label: str  # such as `Head, repeat 3`
    execution: Execution | None
    judgments: Mapping[str, Judgment]  # by criterion

    @property
    def answered(self) -> bool:
        return self.execution is not None and self.execution.failure is None

    def output(self, field: str | None = None) -> Json:
        """The answer, or a field of it, or ABSENT."""
        if self.execution is None or self.execution.failure:
            return ABSENT
        return dig(self.execution.output, field)

    def text(self, field: str | None = None) -> str | None:
        """The answer on one line, or the error that came in its place."""
        if self.execution is None:
            return None
        failure = self.execution.failure
        if failure:
            return f"(no answer) {failure.kind}: {failure.message}".removesuffix(": ")
        return as_text(self.output(field))

    def score(self, criterion: Criterion) -> float | None:
        judgment = self.judgments.get(criterion.name)
        return judgment.score if judgment else None

    def reason(self, criterion: Criterion) -> str:
        """What the evaluator said, or why it could not. An error of the system is told by `text`."""
        judgment = self.judgments.get(criterion.name)
        if judgment is None or (self.execution and self.execution.failure):
            return ""
        return judgment.failure.message if judgment.failure else judgment.reason

    def usage(self, now: float) -> list[str]:
        """What the answer took, as far as that is known."""
        execution, parts = self.execution, []
        if execution is None:
            return []
        if execution.latency_ms is not None:
            parts.append(amount(execution.latency_ms, "latency_ms"))
        tokens = (execution.input_tokens or 0) + (execution.output_tokens or 0)
        if tokens:
            parts.append(f"{tokens:,} tokens")
        if execution.cost_usd is not None:
            parts.append(amount(execution.cost_usd, "cost_usd"))
        if execution.reused:
            parts.append(f"reused, {age(now - execution.created_at)} old")
        return parts


@dataclass(frozen=True)
class CaseGrade:
    """How a case did under one criterion, over all of its repeats."""

    criterion: Criterion
    tallies: Sequence[str]  # of the base, if there is one, and of the head
    outcomes: Sequence[CaseOutcome]
    can_block: bool
    lower_is_better: bool

    @property
    def verdicts(self) -> str:
        return " → ".join(self.tallies)

    @property
    def labels(self) -> list[str]:
        """The outcomes in words. "Broke" and "fixed" are said only of what can block."""
        if self.can_block:
            return list(self.outcomes)
        return [_ADVISORY_LABELS.get(outcome, outcome) for outcome in self.outcomes]

    @property
    def moved(self) -> bool:
        return any(isinstance(outcome, Move) for outcome in self.outcomes)

    @property
    def urgency(self) -> tuple[bool, int]:
        """Sorts what can block before what cannot, and then by the worst outcome."""
        ranks = [BY_URGENCY.index(outcome) for outcome in self.outcomes]
        return not self.can_block, min(ranks, default=len(BY_URGENCY))


@dataclass(frozen=True)
class CaseView:
    case: Case
    repeats: Sequence[Repeat]  # the base's, then the head's
    grades: Sequence[CaseGrade]  # of the criteria that apply to the case
    earlier_expectation: Json = ABSENT  # the base's, if the change edits it

    @property
    def tags(self) -> list[str]:
        tags = ["critical"] if self.case.critical else []
        if self.case.split == "dev":
            tags.append("dev, not counted")
        if self.case.split == "holdout":
            tags.append("holdout")
        return tags

    @cached_property
    def notable(self) -> list[CaseGrade]:
        """The grades that moved, most urgent first; or, if none did, those that fail or are missing."""
        grades = sorted((grade for grade in self.grades if grade.outcomes), key=lambda grade: grade.urgency)
        moved = [grade for grade in grades if grade.moved]
        # A critical case's failure is of note even where only an advisory criterion moved.
        if moved and (moved[0].can_block or not self.case.critical):
            grades = moved
        names = {grade.criterion.name for grade in grades}
        # A criterion that only combines others repeats what they say.
        return [grade for grade in grades if names.isdisjoint(grade.criterion.parts)]

    @cached_property
    def shown(self) -> dict[Side, Repeat]:
        """The one repeat of each side that shows best what happened."""
        shown = {}
        for side in SIDES:
            repeats = [repeat for repeat in self.repeats if repeat.side == side]
            if repeats:
                shown[side] = max(repeats, key=lambda repeat: [_shows(repeat, g) for g in self.notable])
        return shown

    def shows_change(self, grade: CaseGrade) -> bool:
        """Whether the shown repeats differ as the grade does. One pair may not show every criterion."""
        if not grade.moved:
            return True
        return sum(_shows(repeat, grade) for repeat in self.shown.values()) > 0

    def reason(self, grade: CaseGrade) -> str:
        """What the evaluator said of the shown answer, if that is one that the grade is about."""
        for repeat in reversed(self.shown.values()):
            judgment = repeat.judgments.get(grade.criterion.name)
            if judgment and judgment.failure:
                return repeat.reason(grade.criterion)
        if "head" not in self.shown or not self.shows_change(grade):
            return ""
        return self.shown["head"].reason(grade.criterion)

    def what_went_wrong(self, grade: CaseGrade) -> str:
        """Return the head's error, or the evaluator's reason, or else the head's answer."""
        head = self.shown.get("head")
        if head and head.execution and head.execution.failure:
            return head.execution.failure.summary
        if reason := self.reason(grade):
            return reason
        return f"got {brief(head.output(self.graded_fields[0]))}" if head and head.answered else ""

    @cached_property
    def graded_fields(self) -> list[str | None]:
        """The fields that the notable criteria read. None is the whole answer, and takes in the others."""
        fields = [grade.criterion.field for grade in self.notable if self.shows_change(grade)]
        answers = [repeat for repeat in self.shown.values() if repeat.answered]
        for field in fields:
            if field is None or any(answer.output(field) is ABSENT for answer in answers):
                return [None]
        return list(dict.fromkeys(fields)) or [None]


def _shows(repeat: Repeat, grade: CaseGrade) -> float:
    """How well a repeat shows a grade: for a break, the base's best score and the head's worst."""
    score = repeat.score(grade.criterion)
    if score is None:
        is_the_point = State.MISSING in grade.outcomes or Move.CRASHES in grade.outcomes
        return math.inf if is_the_point else -math.inf
    goodness = -score if grade.lower_is_better else score
    better_side = "head" if any(gain in grade.outcomes for gain in GAINS) else "base"
    return goodness if repeat.side == better_side else -goodness


def views(result: Result, ids: Iterable[str]) -> dict[str, CaseView]:
    """Returns the wanted cases by id, in one pass over the measurements."""
    wanted = set(ids)
    if not wanted:
        return {}
    measurements = result.evidence.measurements
    executions: dict[str, dict[_RepeatKey, Execution]] = defaultdict(dict)
    judgments: dict[str, list[Judgment]] = defaultdict(list)
    for execution in measurements.executions:
        if execution.case_id in wanted:
            executions[execution.case_id][execution.side, execution.repeat] = execution
    for judgment in measurements.judgments:
        if judgment.case_id in wanted:
            judgments[judgment.case_id].append(judgment)

    outcomes = case_outcomes(result)
    deciding = {metric.name for metric in case_changes(result).deciding}
    lower_is_better = {name for name, metric in result.metrics.items() if metric.lower_is_better}

    def view(case: Case) -> CaseView:
        grades = []
        for criterion in measurements.criteria:
            name = criterion.name
            own = [judgment for judgment in judgments[case.id] if judgment.criterion == name]
            if any(judgment.applies for judgment in own):
                happened = outcomes.get((case.id, name), [])
                tallies = _tallies(criterion, own)
                grades.append(
                    CaseGrade(criterion, tallies, happened, name in deciding, name in lower_is_better)
                )
        earlier = result.evidence.suite_changes.earlier_expectations.get(case.id, ABSENT)
        return CaseView(case, _repeats(executions[case.id], judgments[case.id]), grades, earlier)

    return {case.id: view(case) for case in measurements.cases if case.id in wanted}


def _repeats(executions: Mapping[_RepeatKey, Execution], judgments: Sequence[Judgment]) -> list[Repeat]:
    judged: dict[_RepeatKey, dict[str, Judgment]] = {key: {} for key in executions}
    for judgment in judgments:
        key = judgment.side, judgment.repeat
        judged.setdefault(key, {})[judgment.criterion] = judgment
    is_repeated = len(judged) > len({side for side, _ in judged})
    repeats = []
    for key in sorted(judged):
        side, number = key
        label = side.capitalize()
        if is_repeated:
            label += f", repeat {number + 1}"
        repeats.append(Repeat(side, label, executions.get(key), judged[key]))
    return repeats


def _tallies(criterion: Criterion, judgments: Sequence[Judgment]) -> list[str]:
    by_side = ([judgment for judgment in judgments if judgment.side == side] for side in SIDES)
    return [tally(criterion, judged) for judged in by_side if judged]


def tally(criterion: Criterion, judgments: Sequence[Judgment]) -> str:
    """One side's repeats in a few words, such as `pass` or `passed 1 of 4`."""
    failures = [judgment.failure for judgment in judgments if judgment.failure]
    if len(failures) == len(judgments):
        return f"missing ({failures[0].kind})"
    if failures:
        scored = [judgment for judgment in judgments if not judgment.failure]
        return f"{tally(criterion, scored)}, {len(failures)} missing"
    if criterion.pairwise:
        return preferences.tally(judgments)
    scores = [judgment.score for judgment in judgments if judgment.score is not None]
    if not scores:
        return "not applicable"
    if not criterion.pass_fail:
        return f"{sum(scores) / len(scores):.4g}"
    if len(scores) > 1:
        return f"passed {sum(scores):g} of {len(scores)}"
    return "pass" if scores[0] else "fail"


def facts(view: CaseView) -> dict[str, Json]:
    """What the dataset says of a case, by label."""
    case = view.case
    facts = {
        "Input": case.input,
        "Expected": case.expected,
        "Expected before": view.earlier_expectation,
        "Source": case.source,
        "Policy": case.policy_version,
        "Rationale": case.rationale,
    }
    return {label: value for label, value in facts.items() if value is not None and value is not ABSENT}


def slice_name(key: str, value: str) -> str:
    return f"{key.removeprefix('metadata.')}={value}"


def slices(case: Case, result: Result) -> list[str]:
    values = {key: case.slice_value(key) for key in result.evidence.subject.slices}
    return [slice_name(key, value) for key, value in values.items() if value is not None]
