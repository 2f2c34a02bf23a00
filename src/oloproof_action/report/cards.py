"""A case as a card: its input, the criteria that moved, and the graded field as a diff."""

from collections.abc import Iterator

from oloproof_action.base.values import ABSENT, Json, as_text, dig
from oloproof_action.providers.conversation import read_conversation
from oloproof_action.report import diffs
from oloproof_action.report.blocks import Card, CaseId, Code, Diff, Line, Strong
from oloproof_action.report.case_pairs import CaseGrade, CaseView

_LAST_TURNS = 4

Field = tuple[str, Line]


def card(view: CaseView) -> Card:
    case = view.case
    fields = [*_input(case.input), *_expected(view)]
    changed = list(differences(view))
    if not changed:
        fields += _answers(view)
    if case.rationale:
        fields.append(("Rationale", [case.rationale]))
    fields += [_grade(view, grade) for grade in view.notable]
    return Card([CaseId(case.id), *(f" · {tag}" for tag in view.tags)], fields, changed)


def _input(value: Json) -> Iterator[Field]:
    if value is None:
        return
    conversation = read_conversation(value)
    if conversation is None:
        yield "Input", [Code(as_text(value))]
        return
    if conversation.rest:
        yield "Input", [Code(as_text(conversation.rest))]
    numbered = list(enumerate(conversation.turns, 1))
    for number, turn in numbered[-_LAST_TURNS:]:
        yield f"Turn {number}", [f"{turn.speaker}: ", Code(turn.text)]


def _expected(view: CaseView) -> Iterator[Field]:
    """The part of the expectation that the notable criteria read, if they all read the same."""
    paths = {grade.criterion.expected_field for grade in view.notable}
    path = paths.pop() if len(paths) == 1 else None
    for label, expected in {
        "Expected": view.case.expected,
        "Expected before": view.earlier_expectation,
    }.items():
        if expected is None or expected is ABSENT:
            continue
        part = dig(expected, path)
        yield label, [Code(as_text(expected if part is ABSENT else part))]


def _grade(view: CaseView, grade: CaseGrade) -> Field:
    remark = " (lower is better) " if grade.lower_is_better else " "
    reason = view.reason(grade) if view.shows_change(grade) else "in other repeats than the one shown"
    why = [" · ", reason] if reason else []
    return grade.labels[0].replace(":", ",").capitalize(), [
        Code(grade.criterion.name),
        remark,
        Strong(grade.verdicts),
        *why,
    ]


def differences(view: CaseView) -> Iterator[Diff]:
    """A diff of each graded field in which the shown answers differ."""
    base, head = view.shown.get("base"), view.shown.get("head")
    if not (base and head and base.answered and head.answered):
        return
    sides = f"{base.label} → {head.label}".lower()
    for field in view.graded_fields:
        before, after = diffs.comparable(base.output(field), head.output(field))
        if before != after:
            yield Diff(f"{field}: {sides}" if field else sides, before, after)


def _answers(view: CaseView) -> Iterator[Field]:
    """The shown answers one by one, where there is no diff: one side, an error, or no difference."""
    for field in view.graded_fields:
        texts = {repeat.label: repeat.text(field) for repeat in view.shown.values() if repeat.execution}
        if len(texts) == 2 and len(set(texts.values())) == 1:
            texts = {"Both sides": texts.popitem()[1]}
        for label, text in texts.items():
            yield label, [Code(text or "")]
