"""The cases that a change adds, and how the head does on them."""

from collections.abc import Iterator
from enum import StrEnum

from oloproof_action.base.text import count
from oloproof_action.report import cards
from oloproof_action.report.blocks import Block, CaseId, Fold, Paragraph, Table
from oloproof_action.report.case_view import CaseView, State
from oloproof_action.report.holdout import count_stand_ins, named
from oloproof_action.report.shown import ShownResult


class _OnTheHead(StrEnum):
    """How the head does on a case, from the most urgent to the least."""

    FAILS = "fails"
    MISSING = "missing"
    NOT_GRADED = "not graded"
    SCORED = "scored"
    PASSES = "passes"


class AddedCases:
    """The added cases of a run that measured any, by how the head does under the criteria that can block."""

    def __init__(self, result: ShownResult) -> None:
        added = set(result.evidence.suite_changes.added_cases if result.metrics else ())
        self.result = result
        self.views = {id: result.view(id) for id in result.cases if id in added}
        self.by_standing: dict[_OnTheHead, list[str]] = {standing: [] for standing in _OnTheHead}
        for id, view in self.views.items():
            self.by_standing[_standing(view)].append(id)

    def warning(self) -> Iterator[str]:
        """Yield a note, if the head does not pass every added case."""
        added = f"This change adds {count(len(self.views), 'case')}, of which"
        failing = self.by_standing[_OnTheHead.FAILS]
        unknown = self.by_standing[_OnTheHead.MISSING] + self.by_standing[_OnTheHead.NOT_GRADED]
        if failing:
            yield f"{added} {count(len(failing), 'fails', 'fail')}."
        elif unknown:
            yield f"{added} {len(unknown):,} got no verdict."

    def fold(self, most_cards: int) -> Fold:
        rows = []
        for standing, ids in self.by_standing.items():
            for id in named(ids):
                view = self.views[id]
                on_the_head = _scores(view) if standing is _OnTheHead.SCORED else standing
                rows.append([CaseId(id), on_the_head, view.case.source or "none given"])
        body: list[Block] = []
        if rows:
            body.append(Table(["Added case", "On the head", "Source"], rows))
        if holdout := count_stand_ins(self.views):
            body.append(Paragraph(f"Added and not shown: {count(holdout, 'holdout case')}."))
        body += cards.of_cases(self.result, self.by_standing[_OnTheHead.FAILS], most_cards)
        return Fold(f"Added cases ({len(self.views):,})", body)


def _standing(view: CaseView) -> _OnTheHead:
    grades = [grade for grade in view.grades if grade.can_block]
    if any(State.FAILING in grade.outcomes for grade in grades):
        return _OnTheHead.FAILS
    if any(State.MISSING in grade.outcomes for grade in grades):
        return _OnTheHead.MISSING
    if not grades:
        return _OnTheHead.NOT_GRADED
    return _OnTheHead.PASSES if all(grade.criterion.pass_fail for grade in grades) else _OnTheHead.SCORED


def _scores(view: CaseView) -> str:
    grades = [grade for grade in view.grades if grade.can_block]
    return ", ".join(f"{grade.name} {grade.tallies[-1]}" for grade in grades)
