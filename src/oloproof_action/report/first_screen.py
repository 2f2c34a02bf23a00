"""What a reviewer reads in ten seconds: may it merge, what happened, and what to do."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from oloproof_action.base.text import count, some
from oloproof_action.explain.steps import PROVEN_BREAKS, by_urgency, next_step, not_passing
from oloproof_action.records import (
    SUITE_CHANGES,
    Approval,
    Caveat,
    Decided,
    Decision,
    FinishedShard,
    LeftOpen,
    Move,
    Problem,
    Result,
    Verdict,
)
from oloproof_action.report import (
    case_pairs,
    diffs,
    headings,
    history,
    metric_tables,
    replay,
    rules,
    side_by_side,
)
from oloproof_action.report.added import added_cases
from oloproof_action.report.blocks import (
    Block,
    Bullets,
    CaseId,
    Code,
    Diff,
    Line,
    Names,
    Note,
    Paragraph,
    Strong,
    Table,
    parts,
    verbatim,
)
from oloproof_action.report.case_pairs import CaseView
from oloproof_action.report.changes import CaseChanges, union
from oloproof_action.report.holdout import count_stand_ins, named

LAST_LINES = 4  # of a traceback; a fold has the whole of it

_MOST_WORDS: dict[str, int] = {Decision.PASS: 60, Decision.INSUFFICIENT_EVIDENCE: 120}
_MOST_WORDS_OF_ANY = 160
_REASON_CHARACTERS = 60
_MOOT = (LeftOpen.ALREADY_FAILED, LeftOpen.CASES_BROKE)  # settling such a rule would change nothing


@dataclass(frozen=True)
class _Room:
    """How many of each thing a first screen shows. The folds hold them all."""

    cases: int
    rules: int
    notes: int
    edit: bool = True


# Tried in turn until the words fit. The heading, the leading rule's cause and the next step always stay.
_ROOMS = (
    _Room(cases=5, rules=3, notes=3),
    _Room(cases=5, rules=2, notes=2),
    _Room(cases=3, rules=2, notes=1),
    _Room(cases=3, rules=1, notes=1),
    _Room(cases=2, rules=1, notes=1),
    _Room(cases=2, rules=0, notes=1),
    _Room(cases=1, rules=0, notes=1, edit=False),
    _Room(cases=1, rules=0, notes=0, edit=False),
    _Room(cases=0, rules=0, notes=0, edit=False),
)


def first_screen(result: Result, changes: CaseChanges, on_github: bool) -> list[Block]:
    """Return the blocks under the heading, within the decision's limit of words."""
    steps = next_step(result, on_github)
    step = [Paragraph([Strong("Next:"), *(f" {sentence}" for sentence in steps)])] if steps else []
    notes = urgent_notes(result, changes)
    most_words = _MOST_WORDS.get(result.outcome, _MOST_WORDS_OF_ANY)
    heading = f"symbol {result.outcome} · {headings.heading(result, changes)}"
    for room in _ROOMS:
        screen = [*_what_happened(result, changes, room), *_notes(notes, room), *step]
        if len(heading.split()) + sum(map(_words, screen)) <= most_words:
            break
    if result.approval:
        screen.insert(0, Paragraph(approval(result.approval)))
    return [*screen, *side_by_side.comparison(result)]


def approval(given: Approval) -> Line:
    who = ", its author," if given.own_pull_request else ""
    commit = Code(given.commit[:7])
    return Strong("Approved"), " by ", Code(given.by), f"{who} for commit ", commit, " only: ", given.reason


def urgent_notes(result: Result, changes: CaseChanges) -> list[Line]:
    """Return the notes that change what the reader should do, though none of them decides anything."""
    notes: list[Line] = [notice for notice in result.notices if isinstance(notice, Caveat)]
    notes += metric_tables.advisory_drops(changes)
    notes += added_cases(result).warning()
    notes += history.slide_warnings(result.trend)
    return notes


def cases_in_trouble(result: Result, changes: CaseChanges) -> list[str]:
    """Return the cases that broke or that count against a rule, critical ones first."""
    lists: list[Sequence[str]] = [changes.broken]
    for rule in not_passing(result):
        if rule.left_open not in _MOOT:
            lists.append(rule.cases)
        is_failed_average = rule.decision is Decision.FAIL and rule.interval and not changes.broken
        if is_failed_average and rule.metric and rule.metric.graded:  # no case is proven, so show the worse
            lists.append(rule.metric.regressed or rule.metric.failing)
    critical = {case.id for case in result.evidence.measurements.cases if case.critical}
    surest_first = {case_id: place for place, case_id in enumerate(changes.worse)}
    ids = sorted(union(lists), key=lambda case_id: surest_first.get(case_id, len(surest_first)))
    return sorted(ids, key=lambda case_id: case_id not in critical)


def _notes(notes: Sequence[Line], room: _Room) -> Iterator[Block]:
    for note in notes[: room.notes]:
        yield Note([Strong("Note:"), " ", *parts(note)])
    if len(notes) > room.notes:
        yield Paragraph(Strong("Read the notes below."))


def _what_happened(result: Result, changes: CaseChanges, room: _Room) -> Iterator[Block]:
    subject = result.evidence.subject
    if result.problem:
        yield from _problem(result.problem)
    elif isinstance(result.ending, FinishedShard):
        yield Paragraph(result.ending.message)
    elif not isinstance(result.ending, Decided):
        yield Paragraph(result.rules[0].explanation)
    elif subject.nothing_changed:
        yield Paragraph("Nothing that the suite measures has changed, so nothing was run.")
        if subject.other_changed_files and room.cases:
            yield Paragraph(f"Changed, but outside `system.paths`: {_files(subject.other_changed_files)}.")
    else:
        yield from _decision(result, changes, room)


def _problem(problem: Problem) -> Iterator[Block]:
    cause, _, more = problem.message.partition("\n")
    yield Paragraph(cause)
    yield from verbatim(more)
    yield from verbatim("\n".join(problem.detail.rstrip().split("\n")[-LAST_LINES:]))
    yield Paragraph("Nothing was decided, so this is no verdict on the change.")


def _decision(result: Result, changes: CaseChanges, room: _Room) -> Iterator[Block]:
    troubled = not_passing(result)
    cases = list(_cases(result, changes, room))
    causes = list(_causes(result, room))
    if result.decision is Decision.INSUFFICIENT_EVIDENCE and headings.none_broke(result, changes):
        yield Paragraph("No case broke.")
    if troubled and not headings.is_about_cases(troubled[0], changes):
        yield from (*causes, *cases)
    else:
        yield from (*cases, *causes)
    if result.breaks.drifted:
        yield Paragraph("The provider's model changed, so the base was run again.")


def _cases(result: Result, changes: CaseChanges, room: _Room) -> Iterator[Block]:
    """Yield a table of the cases in trouble, and the edit behind them."""
    ids = cases_in_trouble(result, changes)
    if not ids or not room.cases:
        return
    shown = named(ids)[: room.cases]
    views = case_pairs.views(result, shown)
    if shown:
        sides = ["Base", "Head"] if changes.compared else ["Head"]
        yield Table(["Case", *sides, "What went wrong"], [_row(views[id], len(sides)) for id in shown])
    rest = Names([], named(ids), count_stand_ins(ids)).remainder(room.cases)
    if rest:
        yield Paragraph(f"Not shown here: {' and '.join(rest)}.")
    if room.edit and (changes.broken or (changes.worse and result.decision is Decision.FAIL)):
        yield from _edit(result, changes)


def _row(view: CaseView, sides: int) -> list[Line]:
    name = [CaseId(view.case.id), " (critical)" if view.case.critical else ""]
    if not view.notable:
        return [name, *[[]] * sides, "no criterion applies"]
    grade = view.notable[0]
    tallies = ["", *grade.tallies][-sides:]
    if Move.CRASHES in grade.outcomes:
        tallies[-1] = "crashed"
    wrong = diffs.opening(" ".join(view.what_went_wrong(grade).split()), _REASON_CHARACTERS)
    criterion = [Code(grade.criterion.name), " "] if len(view.grades) > 1 or not wrong else []
    return [name, *(tally for tally in tallies), [*criterion, wrong]]


def _edit(result: Result, changes: CaseChanges) -> Iterator[Block]:
    """Yield the edit that replay traced the cases to, or else the files that the change edits."""
    traced = list(replay.likeliest_cause(result, changes))
    files = result.evidence.subject.changed_files
    if traced:
        yield from traced
    elif files:
        yield Paragraph(f"This change edits {_files(files)}.")


def _files(paths: Sequence[str]) -> str:
    return some([f"`{path}`" for path in paths])


def _causes(result: Result, room: _Room) -> Iterator[Block]:
    """Yield words for the rules that do not pass; or, if the cases say it all, one rule's figure."""
    troubled = not_passing(result)
    unsaid = [rule for rule in troubled if rule.reason not in PROVEN_BREAKS and rule.left_open not in _MOOT]
    most = room.rules
    # A proven break comes before an open rule.
    breaks_lead = result.decision is Decision.INSUFFICIENT_EVIDENCE and result.breaks.ids(Move.BROKE)
    if unsaid and unsaid[0] is troubled[0] and not breaks_lead:
        most = max(most, 1)
    for rule in unsaid[:most]:
        yield from _cause(rule, room)
    if most and len(unsaid) > most:
        yield Paragraph(f"{count(len(unsaid) - most, 'more rule does', 'more rules do')} not pass.")
    if most and not unsaid:
        yield from _average(result)


def _average(result: Result) -> Iterator[Block]:
    measured = [rule for rule in by_urgency(result) if rule.metric]
    if not measured:
        return
    rule = min(measured, key=lambda rule: (rule.interval is None, not (rule.metric and rule.metric.graded)))
    if result.decision is not Decision.PASS:
        # Under a broken case, an average that rose or that leaves cases out would only mislead.
        metric = rule.metric
        fell = metric and not metric.missing and len(metric.regressed) > len(metric.fixed)
        if fell and (figure := rules.figure_in_words(rule)):
            yield Paragraph(figure)
    elif len(measured) > 1:
        yield Paragraph([*rules.in_words(rule), " Every other rule passes too."])
    else:
        yield Paragraph(rules.in_words(rule))


def _cause(rule: Verdict, room: _Room) -> Iterator[Block]:
    details = rule.details[: max(room.cases, 1)]
    if rule.id == SUITE_CHANGES:
        yield Paragraph("This change edits the tests that judge it, which could weaken them:")
    else:
        yield Paragraph(rules.in_words(rule))
    if details and not rule.cases:
        more = [f"and {len(rule.details) - len(details):,} more"] if len(details) < len(rule.details) else []
        yield Bullets([*map(rules.item, details), *more])


def _words(block: Block) -> int:
    """Count a block's words as a reader sees them."""
    lines: Sequence[Line] = ()
    match block:
        case Paragraph(line):
            lines = [line]
        case Bullets(items):
            lines = items
        case Table(header, rows):
            lines = [" ".join(header), *(cell for row in rows for cell in row)]
        case Diff():
            lines = [[line.sign, " ", line.text] for line in diffs.lines_of(block)]
    return sum(len("".join(line).replace("\n", " ↵ ").split()) for line in lines)
