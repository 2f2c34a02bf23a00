"""A trial's report: each of its cases, and no decision."""

from oloproof_action.base.text import count
from oloproof_action.records import Trial
from oloproof_action.report import cards, provenance
from oloproof_action.report.blocks import (
    Block,
    Bullets,
    Cards,
    CaseId,
    Fold,
    Paragraph,
    Report,
    Strong,
    Table,
)
from oloproof_action.report.case_view import GAINS, CaseView
from oloproof_action.report.numbers import NOTHING
from oloproof_action.report.shown import ShownResult

_MEANING = (
    " A trial makes no decision. For one, leave out --only and --failed: the full run reuses these answers."
)


def headline(result: ShownResult, trial: Trial) -> str:
    tried = len(result.cases)
    if not tried:
        return "There is no failed case to try, so nothing was run."
    counts = {"failed": result.failing, "could not be measured": result.missing}
    if result.compared:
        counts["did worse than on the base"] = result.worse
        counts["did better than on the base"] = result.moved(*GAINS)
    parts = []
    for words, ids in counts.items():
        if ids:
            parts.append(f"{len(ids):,} {words}")
    pass_fail = all(metric.unit == "rate" for metric in result.deciding)
    any_observed = any(metric.head.observed for metric in result.deciding)
    if not parts and pass_fail and any_observed:
        parts = ["none failed"]
    opening = f"Tried {tried:,} of {count(trial.suite_cases, 'case')}"
    return f"{opening}: {', '.join(parts)}." if parts else f"{opening}."


def outline(result: ShownResult, trial: Trial, most_cards: int) -> Report:
    views = [result.view(id) for id in result.cases]
    views.sort(key=lambda view: not view.notable)
    screen: list[Block] = [Paragraph([Strong(headline(result, trial)), _MEANING])]
    folds = []
    if views:
        names = [criterion.name for criterion in result.evidence.measurements.criteria]
        rows = [_row(view, names) for view in views]
        screen.append(Table(["Case", *names], rows))
        if shown := list(map(cards.card, views[:most_cards])):
            total = len(views)
            folds.append(Fold(f"Cases ({total:,})", [Cards(shown, total)]))
        folds.append(Fold("Evidence", list(provenance.origin_and_cost(result))))
    notices = list(result.notices)
    if problem := result.evidence.base_stop:
        notices.insert(0, f"The base could not be run. {problem.message}")
    if notices:
        screen.append(Bullets([[Strong("Note:"), " ", notice] for notice in notices]))
    return Report(result.outcome, "no decision", screen, folds)


def _row(view: CaseView, criteria: list[str]) -> list[str]:
    verdicts = {grade.name: grade.verdicts for grade in view.grades}
    cells = [verdicts.get(name, NOTHING) for name in criteria]
    return [CaseId(view.case.id), *cells]
