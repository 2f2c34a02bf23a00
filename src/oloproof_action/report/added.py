"""The cases that a change adds, and how the head does on them."""

from collections.abc import Iterator
from dataclasses import dataclass

from oloproof_action.base.text import count
from oloproof_action.records import Result
from oloproof_action.report import case_pairs
from oloproof_action.report.blocks import Block, CaseId, Line, Paragraph, Table
from oloproof_action.report.case_pairs import CaseView
from oloproof_action.report.changes import State
from oloproof_action.report.holdout import count_stand_ins, named

# How the head does on a case, from the most urgent to the least.
_FAILS, _MISSING, _NOT_GRADED, _SCORED, _PASSES = _STANDINGS = (
    "fails",
    "missing",
    "not graded",
    "scored",
    "passes",
)


@dataclass(frozen=True)
class AddedCases:
    views: dict[str, CaseView]
    by_standing: dict[str, list[str]]

    @property
    def failing(self) -> list[str]:
        return self.by_standing[_FAILS]

    def warning(self) -> Iterator[Line]:
        """Yield a note, if the head does not pass them all."""
        added = f"This change adds {count(len(self.views), 'case')}"
        unknown = len(self.by_standing[_MISSING]) + len(self.by_standing[_NOT_GRADED])
        if self.failing:
            yield [f"{added}, of which {count(len(self.failing), 'fails', 'fail')}."]
        elif unknown:
            yield [f"{added}, of which {unknown:,} got no verdict."]

    def table(self) -> Iterator[Block]:
        rows: list[list[Line]] = []
        for standing, ids in self.by_standing.items():
            for id in named(ids):
                view = self.views[id]
                on_the_head = _scores(view) if standing == _SCORED else standing
                rows.append([CaseId(id), on_the_head, view.case.source or "none given"])
        if rows:
            yield Table(["Added case", "On the head", "Source"], rows)
        holdout = count_stand_ins(self.views)
        if holdout:
            yield Paragraph(f"Added and not shown: {count(holdout, 'holdout case')}.")


def added_cases(result: Result) -> AddedCases:
    """The added cases of a run that measured any, by how the head does under the criteria that can block."""
    ids = result.evidence.suite_changes.added_cases if result.metrics else ()
    views = case_pairs.views(result, ids)
    by_standing: dict[str, list[str]] = {standing: [] for standing in _STANDINGS}
    for id, view in views.items():
        by_standing[_standing(view)].append(id)
    return AddedCases(views, by_standing)


def _standing(view: CaseView) -> str:
    grades = [grade for grade in view.grades if grade.can_block]
    if any(State.FAILING in grade.outcomes for grade in grades):
        return _FAILS
    if any(State.MISSING in grade.outcomes for grade in grades):
        return _MISSING
    if not grades:
        return _NOT_GRADED
    return _PASSES if all(grade.criterion.pass_fail for grade in grades) else _SCORED


def _scores(view: CaseView) -> str:
    return ", ".join(
        f"{grade.criterion.name} {grade.tallies[-1]}" for grade in view.grades if grade.can_block
    )
