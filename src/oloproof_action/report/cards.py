"""A case as a card: its input, the criteria that moved, and the graded field as a diff."""

from collections.abc import Iterator, Sequence

from oloproof_action.base.values import ABSENT, Json, as_text, dig
from oloproof_action.providers.conversation import read_conversation
from oloproof_action.report import diffs
from oloproof_action.report.blocks import (
    Block,
    Card,
    Cards,
    CaseId,
    Code,
    Diff,
    Field,
    Names,
    Paragraph,
    Strong,
)
from oloproof_action.report.case_view import CaseGrade, CaseView
from oloproof_action.report.holdout import named, not_shown
from oloproof_action.report.shown import ShownResult

_LAST_TURNS = 4


def of_cases(result: ShownResult, ids: Sequence[str], most_cards: int) -> Iterator[Block]:
    """Yield a card for each of the first cases. A format without cards gets the cases' names."""
    shown = named(ids)
    if shown and most_cards:
        views = [result.view(id) for id in shown[:most_cards]]
        yield Cards([card(view) for view in views], len(shown))
    elif shown:
        yield Names.of_cases("", shown)
    if len(shown) < len(ids):
        yield Paragraph(not_shown(len(ids) - len(shown)))


def card(view: CaseView) -> Card:
    case = view.case
    fields = [*_input(case.input), *_expected(view)]
    changed = list(differences(view))
    if not changed and not view.lacks_outputs:
        fields += _answers(view)
    if case.rationale:
        fields.append(("Rationale", case.rationale))
    fields += [_grade(view, grade) for grade in view.notable]
    tags = [f" · {tag}" for tag in view.tags]
    return Card([CaseId(case.id), *tags], fields, changed)


def differences(view: CaseView) -> Iterator[Diff]:
    """Yield a diff of each graded field in which the shown answers differ."""
    answers = [repeat for repeat in view.shown.values() if repeat.answered]
    if len(answers) < 2:
        return
    base, head = answers
    sides = f"{base.label} → {head.label}".lower()
    for field in view.graded_fields:
        before, after = diffs.comparable(base.output(field), head.output(field))
        if before != after:
            yield Diff(f"{field}: {sides}" if field else sides, before, after)


def _input(value: Json) -> Iterator[Field]:
    turns, rest = read_conversation(value) or ([], value)
    if rest or (rest is not None and not turns):
        yield "Input", Code(as_text(rest))
    for number, turn in list(enumerate(turns, 1))[-_LAST_TURNS:]:
        yield f"Turn {number}", [f"{turn.speaker}: ", Code(turn.text)]


def _expected(view: CaseView) -> Iterator[Field]:
    """Yield the part of the expectation that the notable criteria read, if they all read the same part."""
    paths = {grade.criterion.expected_field for grade in view.notable}
    path = paths.pop() if len(paths) == 1 else None
    for label, expected in view.facts.items():
        if label in ("Expected", "Expected before"):
            part = dig(expected, path)
            yield label, Code(as_text(expected if part is ABSENT else part))


def _answers(view: CaseView) -> Iterator[Field]:
    """Yield the shown answers one by one, where there is no diff: one side, an error, or no difference."""
    called = [repeat for repeat in view.shown.values() if repeat.execution]
    for field in view.graded_fields:
        texts = {repeat.label: repeat.text(field) for repeat in called}
        if len(set(texts.values())) < len(texts):
            texts = {"Both sides": texts.popitem()[1]}
        for label, text in texts.items():
            yield label, Code(text)


def _grade(view: CaseView, grade: CaseGrade) -> Field:
    remark = " (lower is better) " if grade.lower_is_better else " "
    line = [Code(grade.name), remark, Strong(grade.verdicts)]
    reason = view.reason(grade) if view.shows_change(grade) else "in other repeats than the one shown"
    if reason:
        line += [" · ", reason]
    return grade.labels[0].replace(":", ",").capitalize(), line
