"""What replay saw: the requests made and saved, the cases that the change touched, and where."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from oloproof_action.base.text import count
from oloproof_action.records import Move, RequestDifference, Requests, Touch
from oloproof_action.report.blocks import Block, Code, Diff, Names, Paragraph, Table
from oloproof_action.report.holdout import named
from oloproof_action.report.numbers import amount
from oloproof_action.report.shown import ShownResult

TITLE = "Requests to the model"
_AFTER_THE_MODEL = "sent the same requests as on the base and got the same replies"


class _SharedEdit(NamedTuple):
    """Cases in whose first differing request the same words changed."""

    cases: Sequence[str]
    example: str  # the first of the cases that may be shown
    difference: RequestDifference  # of the example


def likeliest_cause(result: ShownResult) -> list[Block]:
    """Return the edit that most of the broken cases had in a request, or say that they had none."""
    requests = _seen(result)
    suspects = result.broken or result.worse
    # A crash cuts a case's requests short, which would read as an edit to them.
    answering = [id for id in suspects if result.moves[id] is not Move.CRASHES]
    for cases, example, difference in _shared_edits(requests, answering):
        opening = f"{_some_suspects(len(cases), result)} had this edit in a request to the model, at "
        glimpse = replace(_diff(difference, example), is_glimpse=True)
        return [Paragraph([opening, Code(difference.place), ":"]), glimpse]
    if untouched := _untouched(requests, answering):
        some = _some_suspects(len(untouched), result)
        return [Paragraph(f"{some} {_AFTER_THE_MODEL}, so the change lies after the model.")]
    return []


def of_run(result: ShownResult, most_diffs: int) -> Iterator[Block]:
    requests = _seen(result)
    if not requests.any_seen:
        return
    yield Paragraph(f"{_summary(requests)}.")
    yield _counts(requests)
    if requests.has_earlier_replies:
        yield Paragraph("An earlier commit sent the same requests, so the head has its replies.")
    suspects = result.broken or result.worse
    verb = "Broke" if result.broken else "Scored worse"
    edits = _shared_edits(requests, suspects)[:most_diffs]
    differences = [case.difference for case in requests.cases.values() if case.difference]
    everywhere = Counter(difference.edit for difference in differences)
    for cases, example, difference in edits:
        spared = everywhere[difference.edit] - len(cases)
        others = count(spared, "other case") if spared else "no other case"
        yield Names.of_cases(f"{verb} with this edit, which {others} had:", cases)
        yield _diff(difference, example)
    if untouched := _untouched(requests, suspects):
        yield Names.of_cases(f"{verb}, though they {_AFTER_THE_MODEL}:", untouched)
    if not edits:
        yield from _first_difference(requests)


def of_case(result: ShownResult, case_id: str) -> Iterator[Block]:
    """Yield what became of one case's requests, for `show`."""
    case = _seen(result).cases.get(case_id)
    if case and case.difference:
        yield _diff(case.difference)
    elif case and case.touch is Touch.UNTOUCHED:
        yield Paragraph(f"The head {_AFTER_THE_MODEL}.")


def _seen(result: ShownResult) -> Requests:
    """Return the run's requests, or an empty record if none went through the relay."""
    requests = result.evidence.requests
    return requests if requests and requests.any_seen else Requests()


def _shared_edits(requests: Requests, suspects: Sequence[str]) -> list[_SharedEdit]:
    """Return the edits that the suspects had, the commonest first. An edit needs a case that may be shown."""
    by_edit: dict[str, dict[str, RequestDifference]] = defaultdict(dict)
    for id in suspects:
        if id in requests.cases and (difference := requests.cases[id].difference):
            by_edit[difference.edit][id] = difference
    edits = []
    for differences in sorted(by_edit.values(), key=len, reverse=True):
        for example in named(differences)[:1]:
            edits.append(_SharedEdit(list(differences), example, differences[example]))
    return edits


def _untouched(requests: Requests, suspects: Sequence[str]) -> list[str]:
    """Return the suspects whose two sides were given the same replies."""
    untouched = set(requests.cases_that_are(Touch.UNTOUCHED))
    return [id for id in suspects if id in untouched]


def _some_suspects(number: int, result: ShownResult) -> str:
    one, several = "broken case", "broken cases"
    if not result.broken:
        one, several = "case that scored worse", "cases that scored worse"
    total = len(result.broken or result.worse)
    if total == 1:
        return f"The {one}"
    if number < total:
        return f"{number:,} of the {total:,} {several}"
    return f"Both {several}" if total == 2 else f"All {total:,} {several}"


def _summary(requests: Requests) -> str:
    total = requests.total
    text = f"{count(total.made, 'request')} made and {total.replayed:,} replayed"
    if total.usd_saved:
        text += f", saving {amount(total.usd_saved, 'cost_usd')}"
    touches = Counter(case.touch for case in requests.cases.values())
    unknown = touches[Touch.UNKNOWN]
    cases = touches.total()
    if unknown < cases:
        text += f". The change touched the requests of {touches[Touch.TOUCHED]:,} of {count(cases, 'case')}"
    if 0 < unknown < cases:
        text += f"; for {unknown:,} that is not known"
    return text


def _counts(requests: Requests) -> Table:
    sides = requests.counts.values()
    rows = [
        ["Made", *(f"{side.made:,}" for side in sides)],
        ["Replayed", *(f"{side.replayed:,}" for side in sides)],
    ]
    if requests.total.usd_saved is not None:
        savings = [amount(side.usd_saved or 0, "cost_usd") for side in sides]
        rows.append(["Saved", *savings])
    return Table(["In this run", *map(str.capitalize, requests.counts)], rows)


def _first_difference(requests: Requests) -> list[Block]:
    """Return where two requests first differ, for a run in which no broken case shows that."""
    for id in named(requests.cases):
        if difference := requests.cases[id].difference:
            return [Paragraph("Where the requests first differ:"), _diff(difference, id)]
    if difference := requests.unattributed_difference:
        opening = "Where the requests first differ, in a case that the relay cannot name:"
        return [Paragraph(opening), _diff(difference)]
    return []


def _diff(difference: RequestDifference, case_id: str = "") -> Diff:
    caption = f"request {difference.number}, {difference.place}: base → head"
    return Diff(f"{case_id}, {caption}" if case_id else caption, difference.base, difference.head)
