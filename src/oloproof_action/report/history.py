"""A branch's history in words and tables, as the `history` command prints it."""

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

LIMITS = SizeLimits(rows=200, cards=0, characters=500)
_TITLE_CHARACTERS = 40
_SECTIONS = {
    Standing.BEGAN_TO_FAIL: "Cases that began to fail",
    Standing.FLAKY: "Flaky cases",
    Standing.ALWAYS_FAILING: "Cases that have always failed",
}
_MOST_CASES = 5


def table(trend: Trend) -> Table:
    """Returns a row for each run, newest first."""
    names = list(dict.fromkeys(name for point in reversed(trend.points) for name in point.metrics))
    rows = []
    for point in reversed(trend.points):
        figures = [figure(point, name) for name in names]
        about: list[Line] = [Code(point.commit[:7]), day(point.committed_at), f"{point.cases:,}"]
        rows.append([*about, *figures, _title(point.title), changes(point)])
    return Table(["Commit", "Date", "Cases", *names, "Message", "Since the run before"], rows)


def figure(point: TrendPoint, name: str) -> str:
    metric = point.metrics.get(name)
    return scale_of(metric).side(metric.head) if metric else NOTHING


def changes(point: TrendPoint) -> str:
    """Returns why a run's figures are not comparable with those of the run before, or nothing."""
    marks = ["the suite changed"] if point.cases_changed else []
    marks += [f"the rubric or evaluator of {name} changed" for name in point.regraded]
    return "; ".join(marks)


def of_branch(trend: Trend, troubled: Sequence[CasePast], reveal_holdout: bool) -> Report:
    shown = [past for past in troubled if reveal_holdout or not past.hidden]
    screen: list[Block] = [*map(Paragraph, slide_warnings(trend)), table(trend)]
    hidden = len({past.case_id for past in troubled}) - len({past.case_id for past in shown})
    if hidden:
        screen.append(Paragraph(not_shown(hidden)))
    sections = []
    for standing, title in _SECTIONS.items():
        pasts = [past for past in shown if past.standing is standing]
        if pasts:
            lines = [[Code(past.case_id), " ", *_standing(past)] for past in pasts]
            sections.append(Fold(f"{title} ({len({past.case_id for past in pasts}):,})", [Bullets(lines)]))
    about = f"{count(len(trend.points), 'run')} of {trend.branch or 'this branch'}"
    return Report("History", about, screen, sections)


def of_case(trend: Trend, pasts: Sequence[CasePast]) -> Report:
    """Returns one case's outcomes by commit, with a column for each metric."""
    case_id = pasts[0].case_id
    troubles = [
        [Code(case_id), " ", *_standing(past)] for past in pasts if past.standing is not Standing.SOUND
    ]
    screen: list[Block] = [Paragraph(line) for line in troubles]
    by_run = [{outcome.run: outcome for outcome in past.outcomes} for past in pasts]
    rows: list[list[Line]] = []
    for run, point in enumerate(trend.points):
        if any(run in outcomes for outcomes in by_run):
            cells = [_verdict(point, past, own.get(run)) for past, own in zip(pasts, by_run, strict=True)]
            edited = any(outcomes[run].edited for outcomes in by_run if run in outcomes)
            mark = "the case or its grading changed" if edited else ""
            rows.append([Code(point.commit[:7]), day(point.committed_at), *cells, _title(point.title), mark])
    header = ["Commit", "Date", *(past.metric for past in pasts), "Message", "Since the run before"]
    screen.append(Table(header, rows[::-1]))
    about = f"{case_id} in {count(len(rows), 'run')} of {trend.branch or 'this branch'}"
    return Report("History", about, screen, [])


def _standing(past: CasePast) -> Line:
    failures = sum(outcome.failed for outcome in past.outcomes)
    runs = count(len(past.outcomes), "run")
    if past.standing is Standing.FLAKY:
        return "is flaky on ", Code(past.metric), f": it failed in {failures:,} of {runs}."
    if past.first_failure is None or past.last_pass is None:
        return "has never passed ", Code(past.metric), f", in {runs}."
    first, passed = past.first_failure, past.last_pass
    line = ["began to fail ", Code(past.metric), " at ", Code(first.commit[:7]), f" ({_title(first.title)})"]
    if first.definition != passed.definition:
        line.append(", when the case or its grading changed")
    return [*line, "; it last passed at ", Code(passed.commit[:7]), "."]


def _verdict(point: TrendPoint, past: CasePast, outcome: PastOutcome | None) -> str:
    if outcome is None or (outcome.score is None and not outcome.failed):
        return NOTHING
    metric = point.metrics[past.metric]
    if metric.unit != "rate":
        return scale_of(metric).value(outcome.score)
    if outcome.flaky:
        return "flaky"
    return "fail" if outcome.failed else "pass"


def _title(title: str) -> str:
    if len(title) <= _TITLE_CHARACTERS:
        return title
    return title[: _TITLE_CHARACTERS - 1] + "…"


def day(moment: float) -> str:
    return datetime.fromtimestamp(moment, UTC).date().isoformat()


def slide_warnings(trend: Trend | None) -> list[Line]:
    """Return a note for each slide, with both figures."""
    if trend is None:
        return []
    return [
        [*_slide(slide, trend), " This decides nothing here.", *_worse_cases(slide)] for slide in trend.slides
    ]


def _worse_cases(slide: Slide) -> Line:
    if not slide.worse:
        return []
    names = separated([CaseId(case_id) for case_id in slide.worse[:_MOST_CASES]])
    more = f" and {len(slide.worse) - _MOST_CASES:,} more" if len(slide.worse) > _MOST_CASES else ""
    return " Worse since then: ", *names, f"{more}."


def _slide(slide: Slide, trend: Trend) -> Line:
    metric = trend.points[-1].metrics[slide.metric]
    scale = scale_of(metric)
    margin = scale_of(metric, change=True).size(slide.margin)
    branch = Code(trend.branch) if trend.branch else "This branch"
    return [
        *(branch, " ", Strong("has slid:"), " ", Code(slide.metric)),
        *(f" was {scale.value(slide.best)} at its best, in ", Code(slide.best_commit[:7])),
        *(f", and is {scale.value(slide.latest)} in ", Code(slide.latest_commit[:7])),
        *(f", on the same {count(slide.cases, 'case')}. That is past the margin of ", Code(slide.rule)),
        f", {margin}, and more than chance explains.",
    ]
