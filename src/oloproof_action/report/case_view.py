"""One case on both sides: what went in, what came out in each repeat, and how it was judged."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from enum import StrEnum
from functools import cached_property

from msgspec import Struct

from oloproof_action.base.text import brief
from oloproof_action.base.values import ABSENT, Json, as_text, dig
from oloproof_action.records import TIED, Case, Criterion, Execution, Failure, Judgment, Move, Side
from oloproof_action.records.execution import BOTH_SIDES
from oloproof_action.report.numbers import age, amount


class State(StrEnum):
    """What is worth knowing of a case whether or not it moved. Each value names a list of a Metric."""

    MISSING = "missing"
    FAILING = "failing"
    FLAKY = "flaky"


CaseOutcome = Move | State

GAINS = (Move.BETTER, Move.FIXED)
_BY_URGENCY = (
    Move.BROKE,
    Move.CRASHES,
    Move.UNCHECKED,
    Move.WORSE,
    State.MISSING,
    *GAINS,
    State.FAILING,
    State.FLAKY,
)
_ADVISORY_LABELS = {
    Move.BROKE: "advisory: worse",
    Move.WORSE: "advisory: worse",
    State.MISSING: "advisory: missing",
    Move.BETTER: "advisory: better",
    State.FAILING: "advisory: failing",
}


class Repeat(Struct):
    """One answer with its judgments. Imported scores may come without the answer."""

    side: Side
    label: str  # such as `Head, repeat 3`
    execution: Execution | None
    judgments: Mapping[str, Judgment]  # by criterion

    @property
    def failure(self) -> Failure | None:
        return self.execution.failure if self.execution else None

    @property
    def answered(self) -> bool:
        return self.output() is not ABSENT

    def output(self, field: str | None = None) -> Json:
        """Return the answer, or a field of the answer, or ABSENT."""
        if self.execution is None or self.execution.failure:
            return ABSENT
        return dig(self.execution.output, field)

    def text(self, field: str | None = None) -> str:
        """Return the answer on one line, or the error that came in its place."""
        if self.failure:
            return f"(no answer) {self.failure.kind}: {self.failure.message}".removesuffix(": ")
        return as_text(self.output(field)) if self.execution else ""

    def reason(self, judgment: Judgment) -> str:
        """Return what the evaluator said, or why it could not. `text` tells an error of the system."""
        if self.failure:
            return ""
        return judgment.failure.message if judgment.failure else judgment.reason

    def usage(self, now: float) -> list[str]:
        """Return what the answer took, as far as that is known."""
        execution = self.execution
        if execution is None:
            return []
        parts = []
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


class CaseGrade(Struct):
    """How a case did under one criterion, over all of its repeats."""

    criterion: Criterion
    judgments: Sequence[Judgment]
    outcomes: Sequence[CaseOutcome]
    can_block: bool
    lower_is_better: bool

    @property
    def name(self) -> str:
        return self.criterion.name

    @property
    def tallies(self) -> list[str]:
        """The base's repeats in a few words, if there is a base, and then the head's."""
        tallies = []
        for side in BOTH_SIDES:
            judgments = [judgment for judgment in self.judgments if judgment.side == side]
            if judgments:
                tallies.append(self.tally(*judgments))
        return tallies

    @property
    def verdicts(self) -> str:
        return " → ".join(self.tallies)

    @property
    def labels(self) -> Sequence[str]:
        """The outcomes in words. "Broke" and "fixed" are said only of a criterion that can block."""
        if self.can_block:
            return self.outcomes
        return [_ADVISORY_LABELS.get(outcome, outcome) for outcome in self.outcomes]

    @property
    def moved(self) -> bool:
        return any(isinstance(outcome, Move) for outcome in self.outcomes)

    def urgency(self) -> tuple[bool, int]:
        """Return a key that sorts what can block before what cannot, and then by the worst outcome."""
        return not self.can_block, min(map(_BY_URGENCY.index, self.outcomes))

    def tally(self, *judgments: Judgment) -> str:
        """Return some judgments of one side in a few words, such as `pass` or `passed 1 of 4`."""
        failures = [judgment.failure for judgment in judgments if judgment.failure]
        if len(failures) == len(judgments):
            return f"missing ({failures[0].kind})"
        scores = [judgment.score for judgment in judgments if judgment.score is not None]
        if self.criterion.pairwise:
            words = _wins(scores)
        else:
            words = _scores(scores, self.criterion.pass_fail)
        return f"{words}, {len(failures)} missing" if failures else words

    def shown_by(self, repeat: Repeat) -> float:
        """Return how well a repeat shows this grade: for a break, the base's best and the head's worst."""
        judgment = repeat.judgments.get(self.name)
        if judgment is None or judgment.score is None:
            is_the_point = State.MISSING in self.outcomes or Move.CRASHES in self.outcomes
            return math.inf if is_the_point else -math.inf
        goodness = -judgment.score if self.lower_is_better else judgment.score
        better_side = "base" if set(GAINS).isdisjoint(self.outcomes) else "head"
        return goodness if repeat.side == better_side else -goodness


def _scores(scores: Sequence[float], pass_fail: bool) -> str:
    if not scores:
        return "not applicable"
    if not pass_fail:
        return f"{sum(scores) / len(scores):.4g}"
    if len(scores) > 1:
        return f"passed {sum(scores):g} of {len(scores)}"
    return "pass" if scores[0] else "fail"


def _wins(shares: Sequence[float]) -> str:
    """Return a side's shares of a pairwise judge's wins in words, such as `lost` or `won 1, tied 3`."""
    if not shares:
        return "not judged"
    if len(shares) == 1:
        return _win_or_loss(shares[0])
    outcomes = Counter(map(_win_or_loss, sorted(shares, reverse=True)))
    return ", ".join(f"{word} {times}" for word, times in outcomes.items())


def _win_or_loss(share: float) -> str:
    if share == TIED:
        return "tied"
    return "won" if share > TIED else "lost"


class CaseView(Struct, dict=True):
    case: Case
    repeats: Sequence[Repeat]  # the base's, then the head's
    grades: Sequence[CaseGrade]  # of the criteria that apply to the case
    earlier_expectation: Json  # the base's, if the change edits it; otherwise ABSENT

    @property
    def tags(self) -> list[str]:
        tags = ["critical"] if self.case.critical else []
        if self.case.split == "dev":
            tags.append("dev, not counted")
        if self.case.split == "holdout":
            tags.append("holdout")
        return tags

    @property
    def facts(self) -> dict[str, Json]:
        """What the dataset says of the case, by label."""
        case = self.case
        facts = {
            "Input": case.input,
            "Expected": case.expected,
            "Expected before": self.earlier_expectation,
            "Source": case.source,
            "Policy": case.policy_version,
            "Rationale": case.rationale,
        }
        return {label: value for label, value in facts.items() if value not in (None, ABSENT)}

    @cached_property
    def notable(self) -> list[CaseGrade]:
        """The grades that moved, most urgent first; or, if none did, the grades that fail or are missing."""
        grades = sorted((grade for grade in self.grades if grade.outcomes), key=CaseGrade.urgency)
        moved = [grade for grade in grades if grade.moved]
        # A critical case's failure is of note even where only an advisory criterion moved.
        if moved and (moved[0].can_block or not self.case.critical):
            grades = moved
        names = {grade.name for grade in grades}
        # A criterion that only combines others repeats what they say.
        return [grade for grade in grades if names.isdisjoint(grade.criterion.parts)]

    @cached_property
    def shown(self) -> dict[Side, Repeat]:
        """The one repeat of each side that shows best what happened."""
        shown: dict[Side, Repeat] = {}
        for repeat in self.repeats:
            best = shown.get(repeat.side)
            if best is None or self._fit(repeat) > self._fit(best):
                shown[repeat.side] = repeat
        return shown

    def _fit(self, repeat: Repeat) -> list[float]:
        return [grade.shown_by(repeat) for grade in self.notable]

    @cached_property
    def graded_fields(self) -> list[str | None]:
        """The fields that the notable criteria read. None is the whole answer, and takes in the others."""
        fields = [grade.criterion.field for grade in self.notable if self.shows_change(grade)]
        answers = [repeat for repeat in self.shown.values() if repeat.answered]
        for field in fields:
            if field is None or any(answer.output(field) is ABSENT for answer in answers):
                return [None]
        return list(dict.fromkeys(fields)) or [None]

    def shows_change(self, grade: CaseGrade) -> bool:
        """Return whether the shown repeats differ as the grade does. One pair may not show every grade."""
        if not grade.moved:
            return True
        return sum(map(grade.shown_by, self.shown.values())) > 0

    def reason(self, grade: CaseGrade) -> str:
        """Return what the evaluator said of the shown answer, if the grade is about that answer."""
        reason = ""
        for repeat in reversed(self.shown.values()):
            judgment = repeat.judgments.get(grade.name)
            if judgment and judgment.failure:
                return repeat.reason(judgment)
            if judgment and repeat.side == "head" and self.shows_change(grade):
                reason = repeat.reason(judgment)
        return reason

    def what_went_wrong(self, grade: CaseGrade) -> str:
        """Return the head's error, or the evaluator's reason, or else the head's answer."""
        head = self.shown.get("head")
        if head and head.failure:
            return head.failure.summary
        if reason := self.reason(grade):
            return reason
        if not (head and head.answered):
            return ""
        if self.lacks_outputs:
            return "no output was recorded"
        return f"got {brief(head.output(self.graded_fields[0]))}"

    @property
    def lacks_outputs(self) -> bool:
        """Whether there are only scores, as from a script that does not write its answers."""
        return all(repeat.output() is None for repeat in self.repeats)

    def judged(self, repeat: Repeat) -> list[tuple[CaseGrade, Judgment]]:
        """Return each judgment of a repeat, with the grade that it is a part of."""
        judged = []
        for grade in self.grades:
            if grade.name in repeat.judgments:
                judged.append((grade, repeat.judgments[grade.name]))
        return judged

    def slices(self, keys: Sequence[str]) -> list[str]:
        """Return the name of the case's slice under each key that it has."""
        names = []
        for key in dict.fromkeys(keys):
            value = self.case.slice_value(key)
            if value is not None:
                names.append(slice_name(key, value))
        return names


def repeats_of(executions: Sequence[Execution], judgments: Sequence[Judgment]) -> list[Repeat]:
    """Return one case's repeats, from its executions and its judgments."""
    answers = {(each.side, each.repeat): each for each in executions}
    judged: dict[tuple[Side, int], dict[str, Judgment]] = defaultdict(dict)
    for judgment in judgments:
        judged[judgment.side, judgment.repeat][judgment.criterion] = judgment
    keys = sorted(answers.keys() | judged.keys())
    is_repeated = len(keys) > len({side for side, _ in keys})
    repeats = []
    for key in keys:
        side, number = key
        label = side.capitalize()
        if is_repeated:
            label += f", repeat {number + 1}"
        repeats.append(Repeat(side, label, answers.get(key), judged[key]))
    return repeats


def slice_name(key: str, value: str) -> str:
    return f"{key.removeprefix('metadata.')}={value}"
