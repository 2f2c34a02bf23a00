"""What replay saw: the requests made and saved, the cases that the change touched, and where."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from oloproof_action.base.text import count
from oloproof_action.diagnose.touched import SharedEdit, diagnose_requests
from oloproof_action.records import Move, RequestDifference, Requests, Result, Touch
from oloproof_action.report.blocks import Block, Code, Diff, Fold, Line, Names, Paragraph, Table
from oloproof_action.report.changes import CaseChanges
from oloproof_action.report.holdout import named
from oloproof_action.report.numbers import amount

_TITLE = "Requests to the model"
_AFTER_THE_MODEL = "sent the same requests as on the base and got the same replies"


def likeliest_cause(result: Result, changes: CaseChanges) -> Iterator[Block]:
    """Yield the edit that most of the broken cases had in a request, or say that they had none."""
    requests = result.evidence.requests
    if requests is None or not requests.any_seen:
        return
    # A crash cuts a case's requests short, which would read as an edit to them.
    crashing = set(result.breaks.ids(Move.CRASHES))
    answering = [case_id for case_id in _suspects(changes) if case_id not in crashing]
    diagnosis = diagnose_requests(requests, answering)
    shown = [edit for edit in diagnosis.edits if named(edit.cases)]
    if shown:
        some = _some_suspects(len(shown[0].cases), changes)
        place = _difference(requests, shown[0])[1].place
        yield Paragraph([f"{some} had this edit in a request to the model, at ", Code(place), ":"])
        yield replace(_diff_of(requests, shown[0]), is_glimpse=True)
    elif diagnosis.after_the_model:
        some = _some_suspects(len(diagnosis.after_the_model), changes)
        yield Paragraph(f"{some} {_AFTER_THE_MODEL}, so the change lies after the model.")


def section(result: Result, changes: CaseChanges, most_diffs: int) -> Iterator[Fold]:
    requests = result.evidence.requests
    if requests is None or not requests.any_seen:
        return
    body: list[Block] = [Paragraph(_summary(requests)), _counts(requests)]
    if requests.has_earlier_replies:
        body.append(Paragraph("An earlier commit sent the same requests, so the head has its replies."))
    diagnosis = diagnose_requests(requests, _suspects(changes))
    verb = "Broke" if changes.broken else "Scored worse"
    shown = [edit for edit in diagnosis.edits if named(edit.cases)][:most_diffs]
    for edit in shown:
        others = count(edit.unbroken, "other case") if edit.unbroken else "no other case"
        body += [
            Names.of_cases(f"{verb} with this edit, which {others} had:", edit.cases),
            _diff_of(requests, edit),
        ]
    if diagnosis.after_the_model:
        body.append(Names.of_cases(f"{verb}, though they {_AFTER_THE_MODEL}:", diagnosis.after_the_model))
    if not shown:
        body += _example(requests)
    yield Fold(_TITLE, body)


def of_case(result: Result, case_id: str) -> Iterator[Fold]:
    """One case's requests, for `show`."""
    requests = result.evidence.requests
    if requests is None or not requests.any_seen or case_id not in requests.cases:
        return
    case = requests.cases[case_id]
    if case.difference:
        yield Fold(_TITLE, [_diff(case.difference, "")])
    elif case.touch is Touch.UNTOUCHED:
        yield Fold(_TITLE, [Paragraph(f"The head {_AFTER_THE_MODEL}.")])


def _summary(requests: Requests) -> str:
    total = requests.total
    text = f"{count(total.made, 'request')} made and {total.replayed:,} replayed"
    if total.usd_saved:
        text += f", saving {amount(total.usd_saved, 'cost_usd')}"
    touched = len(requests.cases_that_are(Touch.TOUCHED))
    unknown = len(requests.cases_that_are(Touch.UNKNOWN))
    if unknown == len(requests.cases):
        return f"{text}."
    text += f". The change touched the requests of {touched:,} of {count(len(requests.cases), 'case')}"
    if unknown:
        text += f"; for {unknown:,} that is not known"
    return f"{text}."


def _counts(requests: Requests) -> Table:
    sides = requests.counts.values()
    rows: list[list[Line]] = [
        ["Made", *(f"{side.made:,}" for side in sides)],
        ["Replayed", *(f"{side.replayed:,}" for side in sides)],
    ]
    if requests.total.usd_saved is not None:
        rows.append(["Saved", *(amount(side.usd_saved or 0, "cost_usd") for side in sides)])
    return Table(["In this run", *(side.capitalize() for side in requests.counts)], rows)


def _suspects(changes: CaseChanges) -> Sequence[str]:
    """The cases to trace: those that broke, or else those that may have."""
    return changes.broken or changes.worse


def _some_suspects(number: int, changes: CaseChanges) -> str:
    one, several = "broken case", "broken cases"
    if not changes.broken:
        one, several = "case that scored worse", "cases that scored worse"
    total = len(_suspects(changes))
    if total == 1:
        return f"The {one}"
    if number < total:
        return f"{number:,} of the {total:,} {several}"
    return f"Both {several}" if total == 2 else f"All {total:,} {several}"


def _example(requests: Requests) -> Sequence[Block]:
    """Where two requests first differ, when no broken case shows it."""
    for case_id in named(requests.cases):
        difference = requests.cases[case_id].difference
        if difference:
            return [Paragraph("Where the requests first differ:"), _diff(difference, f"{case_id}, ")]
    if requests.unattributed_difference:
        opening = "Where the requests first differ, in a case that the relay cannot name:"
        return [Paragraph(opening), _diff(requests.unattributed_difference, "")]
    return []


def _difference(requests: Requests, edit: SharedEdit) -> tuple[str, RequestDifference]:
    """Return the first case with an edit that may be shown, and where its requests differ."""
    case_id = named(edit.cases)[0]
    difference = requests.cases[case_id].difference
    assert difference
    return case_id, difference


def _diff_of(requests: Requests, edit: SharedEdit) -> Diff:
    case_id, difference = _difference(requests, edit)
    return _diff(difference, f"{case_id}, ")


def _diff(difference: RequestDifference, prefix: str) -> Diff:
    caption = f"{prefix}request {difference.number}, {difference.place}: base → head"
    return Diff(caption, difference.base, difference.head)
