"""A branch's history in words and tables, as the `history` command prints it."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime

from oloproof_action.base.text import count
from oloproof_action.records import CasePast, PastOutcome, Slide, Standing, Trend, TrendPoint
from oloproof_action.report.blocks import (
    Block,
    Bullets,
    CaseId,
    Code,
    Fold,
    Line,
    Paragraph,
    Report,
    SizeLimits,
    Strong,
    Table,
    separated,
)
from oloproof_action.report.holdout import not_shown
from oloproof_action.report.numbers import NOTHING, scale_of
from oloproof_action.report.shown import union

LIMITS = SizeLimits(rows=200, cards=0, characters=500)
_TITLE_CHARACTERS = 40
_SECTIONS = {
    Standing.BEGAN_TO_FAIL: "Cases that began to fail",
    Standing.FLAKY: "Flaky cases",
    Standing.ALWAYS_FAILING: "Cases that have always failed",
}
_MOST_CASES = 5


def timeline(trend: Trend) -> Table:
    """Return the HTML report's row for each run, oldest first. Figures share a column, so that it fits."""
    rows = []
    for point in trend.points:
        began: list[str] = list(map(CaseId, point.began_to_fail))
        if point.holdout_began_to_fail:
            began.append(f"{point.holdout_began_to_fail:,} in the holdout")
        figures = ", ".join(f"{name} {figure(point, name)}" for name in point.metrics)
        run = f"{_day(point)}, {count(point.cases, 'case')}"
        about = "; ".join([run, *changes(point)])
        commit = [Code(point.commit[:7]), f" {point.title}"]
        rows.append([commit, separated(began), figures, about])
    return Table(["Commit", "Began to fail", "Figures", "Run"], rows)


def figure(point: TrendPoint, name: str) -> str:
    metric = point.metrics.get(name)
    return scale_of(metric).side(metric.head) if metric else NOTHING


def changes(point: TrendPoint) -> list[str]:
    """Return each reason why a run's figures do not compare with the figures of the run before."""
    marks = ["the suite changed"] if point.cases_changed else []
    return marks + [f"the rubric or evaluator of {name} changed" for name in point.regraded]


def of_branch(trend: Trend, troubled: Sequence[CasePast], reveal_holdout: bool) -> Report:
    """Return a branch's runs, newest first, and its cases that fail or are flaky."""
    points = trend.points[::-1]
    names = union(point.metrics for point in points)
    rows = []
    for point in points:
        figures = [figure(point, name) for name in names]
        mark = "; ".join(changes(point))
        rows.append(_row(point, [f"{point.cases:,}", *figures], mark))
    screen: list[Block] = [Paragraph(warning) for warning in slide_warnings(trend)]
    screen.append(_table(["Cases", *names], rows))
    shown = [past for past in troubled if reveal_holdout or not past.hidden]
    hidden = _count_cases(troubled) - _count_cases(shown)
    if hidden:
        screen.append(Paragraph(not_shown(hidden)))
    folds = []
    for standing, title in _SECTIONS.items():
        pasts = [past for past in shown if past.standing is standing]
        if pasts:
            cases = Bullets([_standing(past) for past in pasts])
            folds.append(Fold(f"{title} ({_count_cases(pasts):,})", [cases]))
    return Report("History", _runs_of(len(points), trend), screen, folds)


def of_case(trend: Trend, pasts: Sequence[CasePast]) -> Report:
    """Return one case's outcomes by commit, newest first, with a column for each metric."""
    by_run: dict[int, dict[str, PastOutcome]] = defaultdict(dict)
    for past in pasts:
        for outcome in past.outcomes:
            by_run[outcome.run][past.metric] = outcome
    names = [past.metric for past in pasts]
    rows = []
    for run, outcomes in sorted(by_run.items(), reverse=True):
        point = trend.points[run]
        cells = [_verdict(point, name, outcomes.get(name)) for name in names]
        is_edited = any(outcome.edited for outcome in outcomes.values())
        rows.append(_row(point, cells, "the case or its grading changed" if is_edited else ""))
    troubles = [Paragraph(_standing(past)) for past in pasts if past.standing is not Standing.SOUND]
    summary = f"{pasts[0].case_id} in {_runs_of(len(rows), trend)}"
    return Report("History", summary, [*troubles, _table(names, rows)])


def _table(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> Table:
    return Table(["Commit", "Date", *headings, "Message", "Since the run before"], rows)


def _row(point: TrendPoint, cells: Sequence[str], mark: str) -> list[str]:
    return [point.commit[:7], _day(point), *cells, _title(point.title), mark]


def _runs_of(runs: int, trend: Trend) -> str:
    return f"{count(runs, 'run')} of {trend.branch or 'this branch'}"


def _count_cases(pasts: Sequence[CasePast]) -> int:
    return len({past.case_id for past in pasts})


def _standing(past: CasePast) -> str:
    case_id, metric = past.case_id, past.metric
    runs = count(len(past.outcomes), "run")
    if past.standing is Standing.FLAKY:
        failures = sum(outcome.failed for outcome in past.outcomes)
        return f"{case_id} is flaky on {metric}: it failed in {failures:,} of {runs}."
    first, passed = past.first_failure, past.last_pass
    if not (first and passed):
        return f"{case_id} has never passed {metric}, in {runs}."
    commit = f"{first.commit[:7]} ({_title(first.title)})"
    text = f"{case_id} began to fail {metric} at {commit}"
    if first.definition != passed.definition:
        text += ", when the case or its grading changed"
    text += f"; it last passed at {passed.commit[:7]}."
    since = [outcome for outcome in past.outcomes if outcome.run >= first.run]
    versions = {outcome.fingerprint for outcome in since if outcome.failed}
    if len(versions) == 1 and first.definition == passed.definition:
        text += " Only that version has failed it, which may be chance."
    return text


def _verdict(point: TrendPoint, name: str, outcome: PastOutcome | None) -> str:
    if outcome is None or (outcome.score is None and not outcome.failed):
        return NOTHING
    metric = point.metrics[name]
    if metric.unit != "rate":
        return scale_of(metric).value(outcome.score)
    if outcome.flaky:
        return "flaky"
    return "fail" if outcome.failed else "pass"


def _title(title: str) -> str:
    if len(title) <= _TITLE_CHARACTERS:
        return title
    return title[: _TITLE_CHARACTERS - 1] + "…"


def _day(point: TrendPoint) -> str:
    return datetime.fromtimestamp(point.committed_at, UTC).date().isoformat()


def slide_warnings(trend: Trend | None) -> list[Line]:
    """Return a note for each slide, with both figures."""
    return [_slide(slide, trend) for slide in trend.slides] if trend else []


def _slide(slide: Slide, trend: Trend) -> Line:
    metric = trend.points[-1].metrics[slide.metric]
    best = scale_of(metric).value(slide.best)
    latest = scale_of(metric).value(slide.latest)
    margin = scale_of(metric, change=True).size(slide.margin)
    line = [Code(trend.branch) if trend.branch else "This branch", " ", Strong("has slid:"), " "]
    line += [Code(slide.metric), f" was {best} at its best, in ", Code(slide.best_commit[:7])]
    line += [f", and is {latest} in ", Code(slide.latest_commit[:7])]
    line += [f", on the same {count(slide.cases, 'case')}. That is past the margin of ", Code(slide.rule)]
    line.append(f", {margin}, and more than chance explains. This decides nothing here.")
    if names := list(map(CaseId, slide.worse[:_MOST_CASES])):
        more = len(slide.worse) - len(names)
        ending = f" and {more:,} more." if more else "."
        line += [" Worse since then: ", *separated(names), ending]
    return line
