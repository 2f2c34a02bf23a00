"""What a reviewer reads in ten seconds: may it merge, what happened, and what to do."""

from collections.abc import Iterator, Sequence

from msgspec import Struct

from oloproof_action.base.text import count, some
from oloproof_action.explain.steps import MOOT, PROVEN_BREAKS, by_urgency, next_step, not_passing
from oloproof_action.records import SUITE_CHANGES, Approval, Decided, Decision, FinishedShard, Move, Verdict
from oloproof_action.report import diffs, headings, replay, rules
from oloproof_action.report.blocks import (
    Block,
    Bullets,
    CaseId,
    Code,
    Diff,
    Line,
    Names,
    Paragraph,
    Provisional,
    Strong,
    Table,
    parts,
    verbatim,
)
from oloproof_action.report.case_view import CaseView
from oloproof_action.report.holdout import named
from oloproof_action.report.shown import ShownResult

LAST_LINES = 4  # of a traceback; a fold has the whole of it

_MOST_WORDS: dict[str, int] = {Decision.PASS: 60, Decision.INSUFFICIENT_EVIDENCE: 120}
_MOST_WORDS_OF_ANY = 160
_REASON_CHARACTERS = 60


class _Room(Struct, frozen=True):
    """How much of each thing a first screen shows. The folds hold all of it."""

    cases: int
    rules: int
    notes: int
    edit: bool = True
    characters: int = 10_000  # of each part of a rule's cause


# Tried in turn until the words fit. The heading, the next step and the start of the leading cause stay.
_ROOMS = (
    _Room(cases=5, rules=3, notes=3),
    _Room(cases=5, rules=2, notes=2),
    _Room(cases=3, rules=2, notes=1),
    _Room(cases=3, rules=1, notes=1),
    _Room(cases=2, rules=1, notes=1),
    _Room(cases=2, rules=0, notes=1),
    _Room(cases=1, rules=0, notes=1, edit=False),
    _Room(cases=1, rules=0, notes=0, edit=False),
    *(_Room(cases=0, rules=0, notes=0, edit=False, characters=most) for most in (10_000, 240, 60)),
)


def first_screen(result: ShownResult, notes: Sequence[Line], on_github: bool) -> tuple[list[Block], int]:
    """Return the blocks under the heading, within the decision's limit of words, and how many notes fit."""
    heading = f"symbol {result.outcome} · {headings.heading(result)}"
    most_words = _MOST_WORDS.get(result.outcome, _MOST_WORDS_OF_ANY) - len(heading.split())
    steps = [f" {sentence}" for sentence in next_step(result, on_github)]
    for room in _ROOMS:
        screen = list(_what_happened(result, room))
        for note in notes[: room.notes]:
            screen.append(Paragraph([Strong("Note:"), " ", *parts(note)]))
        if len(notes) > room.notes:
            screen.append(Paragraph(Strong("Read the notes below.")))
        if steps:
            screen.append(Provisional([Strong("Next:"), *steps]))
        if sum(map(_words, screen)) <= most_words:
            break
    if result.approval:
        screen.insert(0, approval(result.approval))
    return screen, room.notes


def approval(given: Approval) -> Provisional:
    who = ", its author," if given.own_pull_request else ""
    commit = Code(given.commit[:7])
    return Provisional(
        [Strong("Approved"), " by ", Code(given.by), f"{who} for commit ", commit, " only: ", given.reason]
    )


def _what_happened(result: ShownResult, room: _Room) -> Iterator[Block]:
    subject = result.evidence.subject
    if problem := result.problem:
        cause, _, more = problem.message.partition("\n")
        last_lines = problem.detail.rstrip().split("\n")[-LAST_LINES:]
        if not last_lines[0].strip(" ^~"):  # it only underlines a line that is left out
            del last_lines[0]
        yield Paragraph(cause)
        yield from verbatim(more, "\n".join(last_lines))
        yield Paragraph("Nothing was decided, so this is no verdict on the change.")
    elif isinstance(result.ending, FinishedShard):
        yield Paragraph(result.ending.message)
    elif not isinstance(result.ending, Decided):
        yield Paragraph(result.rules[0].explanation)
    elif subject.nothing_changed:
        yield Paragraph("Nothing that the suite measures has changed, so nothing was run.")
        if subject.other_changed_files and room.cases:
            yield Paragraph(f"Changed, but outside `system.paths`: {_files(subject.other_changed_files)}.")
    else:
        yield from _decision(result, room)


def _decision(result: ShownResult, room: _Room) -> Iterator[Block]:
    if result.decision is Decision.INSUFFICIENT_EVIDENCE and headings.none_broke(result):
        yield Paragraph("No case broke.")
    troubled = not_passing(result)
    cases = _cases(result, room)
    causes = _causes(result, room)
    cases_lead = not troubled or troubled[0].cases or headings.has_breaks(troubled[0], result)
    if cases_lead:
        yield from (*cases, *causes)
    else:
        yield from (*causes, *cases)
    if result.breaks.drifted:
        yield Paragraph("The provider's model changed, so the base was run again.")


def _cases(result: ShownResult, room: _Room) -> Iterator[Block]:
    """Yield a table of the cases in trouble, and the edit behind them."""
    ids = result.in_trouble
    if not ids or not room.cases:
        return
    sides = ["Base", "Head"] if result.compared else ["Head"]
    shown = named(ids)[: room.cases]
    rows = [_row(result.view(id), len(sides)) for id in shown]
    if rows:
        yield Table(["Case", *sides, "What went wrong"], rows)
    if rest := Names.of_cases("", ids).remainder(room.cases):
        yield Paragraph(f"Not shown here: {' and '.join(rest)}.")
    fails_as_worse = result.worse and result.decision is Decision.FAIL
    if room.edit and (result.broken or fails_as_worse):
        files = result.evidence.subject.changed_files
        if traced := replay.likeliest_cause(result):
            yield from traced
        elif files:
            yield Paragraph(f"This change edits {_files(files)}.")


def _row(view: CaseView, sides: int) -> list[Line]:
    name = [CaseId(view.case.id), " (critical)" if view.case.critical else ""]
    if not view.notable:
        return [name, *[""] * sides, "no criterion applies"]
    grade = view.notable[0]
    tallies = ["", *grade.tallies][-sides:]
    if Move.CRASHES in grade.outcomes:
        tallies[-1] = "crashed"
    wrong = diffs.opening(" ".join(view.what_went_wrong(grade).split()), _REASON_CHARACTERS)
    if len(view.grades) > 1 or not wrong:
        return [name, *tallies, [Code(grade.name), " ", wrong]]
    return [name, *tallies, [wrong]]


def _files(paths: Sequence[str]) -> str:
    return some([f"`{path}`" for path in paths])


def _causes(result: ShownResult, room: _Room) -> Iterator[Block]:
    """Yield words for the rules that do not pass; or, if the cases say it all, one rule's figure."""
    troubled = not_passing(result)
    unsaid = [rule for rule in troubled if rule.reason not in PROVEN_BREAKS and rule.left_open not in MOOT]
    most = room.rules
    # A proven break comes before an open rule.
    breaks_lead = result.decision is Decision.INSUFFICIENT_EVIDENCE and result.moved(Move.BROKE)
    if unsaid and unsaid[0] is troubled[0] and not breaks_lead:
        most = max(most, 1)
    for rule in unsaid[:most]:
        yield from _cause(rule, room)
    if most and len(unsaid) > most:
        yield Paragraph(f"{count(len(unsaid) - most, 'more rule does', 'more rules do')} not pass.")
    if most and not unsaid:
        yield from _average(result)


def _cause(rule: Verdict, room: _Room) -> Iterator[Block]:
    if rule.id == SUITE_CHANGES:
        yield Paragraph("This change edits the tests that judge it, which could weaken them:")
    else:
        yield Paragraph(_cut(rules.in_words(rule), room))
    if rule.details and not rule.cases:
        shown = rule.details[: room.cases or 1]
        items = [_cut(rules.item(detail), room) for detail in shown]
        more = len(rule.details) - len(items)
        if more:
            items.append(f"and {more:,} more")
        yield Bullets(items)


def _cut(line: Line, room: _Room) -> Line:
    return [type(part)(diffs.opening(part, room.characters)) for part in parts(line)]


def _average(result: ShownResult) -> Iterator[Block]:
    """Yield the figure of the rule that tells most: best a rule with an interval, on a graded metric."""
    measured = [(rule, rule.metric) for rule in by_urgency(result) if rule.metric]
    if not measured:
        return
    rule, metric = min(measured, key=lambda pair: (not pair[0].interval, not pair[1].graded))
    if result.decision is Decision.PASS:
        others = " Every other rule passes too." if len(measured) > 1 else ""
        yield Paragraph([*rules.in_words(rule), others])
        return
    # Under a broken case, an average that rose or that leaves cases out would only mislead.
    if metric.missing or len(metric.regressed) <= len(metric.fixed):
        return
    if figure := rules.figure_in_words(rule):
        yield Paragraph(figure)


def _words(block: Block) -> int:
    """Count a block's words as a reader sees them."""
    lines: Sequence[Line] = ()
    match block:
        case Paragraph(line):
            lines = [line]
        case Bullets(items):
            lines = items
        case Table(header, rows):
            lines = [*header, *(cell for row in rows for cell in row)]
        case Diff():
            lines = [" ".join(line) for line in diffs.lines_of(block)]
    text = " ".join("".join(line) for line in lines)
    return len(text.replace("\n", " ↵ ").split())
