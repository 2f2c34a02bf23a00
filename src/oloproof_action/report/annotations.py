"""Notes on the dataset's lines, one for each case that needs a look."""

from dataclasses import dataclass

from oloproof_action.base.text import printable, safe_to_log
from oloproof_action.records import Move, Result
from oloproof_action.report import cards, case_pairs, diffs
from oloproof_action.report.blocks import SizeLimits, clip
from oloproof_action.report.changes import CaseChanges, case_changes, union
from oloproof_action.report.first_screen import cases_in_trouble
from oloproof_action.report.holdout import conceal

MOST = 9  # a step keeps 10 annotations of a level, and the outcome takes one
_MOST_FIELDS = 12
_TITLES: dict[Move | None, str] = {
    Move.BROKE: "broke",
    Move.CRASHES: "crashes",
    Move.UNCHECKED: "may have broken",
    Move.WORSE: "scored worse",
}
_LIMITS = SizeLimits(rows=6, cards=1, characters=300)


@dataclass(frozen=True)
class Annotation:
    file: str
    line: int
    title: str
    message: str


def annotations(result: Result) -> list[Annotation]:
    """Returns notes for the troubled cases, critical ones first.

    The text is plain: whoever puts it in a workflow command must encode it.
    """
    result = conceal(result)
    changes = case_changes(result)
    critical = {case.id for case in result.evidence.measurements.cases if case.critical}
    located = {case.id for case in result.evidence.measurements.cases if case.file and case.line}
    happened = _what_happened(result, changes)
    ids = [id for id in happened if id in located]
    ids = sorted(ids, key=lambda id: id not in critical)[:MOST]
    views = case_pairs.views(result, ids)
    notes = []
    for id in ids:
        case = views[id].case
        title = f"{'Critical case' if id in critical else 'Case'} {clip(id, 100)} {happened[id]}"
        notes.append(Annotation(case.file or "", case.line or 1, _one_line(title), _message(views[id])))
    return notes


def _what_happened(result: Result, changes: CaseChanges) -> dict[str, str]:
    """Return the end of each note's title, by case. Chance gets no note unless it counts against a rule."""
    if not changes.compared:
        return dict.fromkeys(changes.failing, "failed")
    titles = {}
    for case_id in union([cases_in_trouble(result, changes), changes.ids(Move.UNCHECKED)]):
        titles[case_id] = _TITLES.get(changes.moves.get(case_id), "counts against a rule")
    return titles


def _message(view: case_pairs.CaseView) -> str:
    card = cards.card(view)
    lines = [f"{label}: {clip(''.join(value), _LIMITS.characters)}" for label, value in card.fields]
    lines = lines[:_MOST_FIELDS]
    for diff in card.diffs[:1]:
        lines.append(f"@@ {diff.caption} @@")
        lines += [f"{line.sign} {line.text}" for line in diffs.excerpt(diff, _LIMITS)]
    return "\n".join(map(_one_line, lines))


def _one_line(text: str) -> str:
    return safe_to_log(" ".join(printable(text).split()))
