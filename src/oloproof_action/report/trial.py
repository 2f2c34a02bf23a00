"""A trial's report: each of its cases, and no decision."""

from collections.abc import Iterator

from oloproof_action.base.text import count
from oloproof_action.records import Result, Trial
from oloproof_action.report import cards, case_pairs, provenance
from oloproof_action.report.blocks import (
    Block,
    Bullets,
    Cards,
    CaseId,
    Fold,
    Line,
    Paragraph,
    Report,
    Strong,
    Table,
)
from oloproof_action.report.changes import GAINS, case_changes
from oloproof_action.report.numbers import NOTHING

_MEANING = (
    " A trial makes no decision. For one, leave out --only and --failed: the full run reuses these answers."
)


def headline(result: Result, trial: Trial) -> str:
    tried = len(result.evidence.measurements.cases)
    if not tried:
        return "There is no failed case to try, so nothing was run."
    changes = case_changes(result)
    counts = {"failed": changes.failing, "could not be measured": changes.missing}
    if changes.compared:
        counts |= {
            "did worse than on the base": changes.worse,
            "did better than on the base": changes.ids(*GAINS),
        }
    parts = [f"{len(ids):,} {words}" for words, ids in counts.items() if ids]
    pass_fail = all(metric.unit == "rate" for metric in changes.deciding)
    if not parts and pass_fail and any(metric.head.observed for metric in changes.deciding):
        parts = ["none failed"]
    opening = f"Tried {tried:,} of {count(trial.suite_cases, 'case')}"
    return f"{opening}: {', '.join(parts)}." if parts else f"{opening}."


def outline(result: Result, trial: Trial, most_cards: int) -> Report:
    ids = [case.id for case in result.evidence.measurements.cases]
    views = sorted(case_pairs.views(result, ids).values(), key=lambda view: not view.notable)
    screen: list[Block] = [Paragraph([Strong(headline(result, trial)), _MEANING])]
    sections = []
    if views:
        screen.append(_verdicts(result, views))
    if views and most_cards:
        shown = [cards.card(view) for view in views[:most_cards]]
        sections.append(Fold(f"Cases ({len(views):,})", [Cards(shown, len(views))]))
    if views:
        sections.append(Fold("Evidence", provenance.origin_and_cost(result)))
    notes = [[Strong("Note:"), " ", notice] for notice in _notices(result)]
    if notes:
        screen.append(Bullets(notes))
    return Report(result.outcome, "no decision", screen, sections)


def _verdicts(result: Result, views: list[case_pairs.CaseView]) -> Table:
    names = [criterion.name for criterion in result.evidence.measurements.criteria]
    rows: list[list[Line]] = []
    for view in views:
        verdicts = {grade.criterion.name: grade.verdicts for grade in view.grades}
        rows.append([CaseId(view.case.id), *(verdicts.get(name, NOTHING) for name in names)])
    return Table(["Case", *names], rows)


def _notices(result: Result) -> Iterator[str]:
    problem = result.evidence.base_stop
    if problem:
        yield f"The base could not be run. {problem.message}"
    yield from result.notices
