"""The warning that a branch has slid, with both figures."""

from collections.abc import Iterator

from oloproof_action.base.text import count
from oloproof_action.records import Slide, Trend
from oloproof_action.report.blocks import Block, CaseId, Code, Line, Paragraph, Strong
from oloproof_action.report.numbers import scale_of

_MOST_SLIDES = 3
_MOST_CASES = 5


def slide_warnings(trend: Trend | None, most: int | None = _MOST_SLIDES) -> Iterator[Block]:
    """Yields a paragraph for each slide, with both figures."""
    if trend is None or not trend.slides:
        return
    for slide in trend.slides[:most]:
        yield Paragraph([*_slide(slide, trend), " This decides nothing here.", *_worse_cases(slide)])
    if most is not None and len(trend.slides) > most:
        yield Paragraph([f"It has slid on {count(len(trend.slides) - most, 'more rule')} too."])


def _worse_cases(slide: Slide) -> Line:
    if not slide.worse:
        return []
    first, *others = slide.worse[:_MOST_CASES]
    line = [" Worse since then: ", CaseId(first)]
    for case_id in others:
        line += [", ", CaseId(case_id)]
    if len(slide.worse) > _MOST_CASES:
        line.append(f" and {len(slide.worse) - _MOST_CASES:,} more")
    return [*line, "."]


def _slide(slide: Slide, trend: Trend) -> Line:
    metric = trend.points[-1].metrics[slide.metric]
    scale = scale_of(metric)
    margin = scale_of(metric, change=True).value(slide.margin).removeprefix("+")
    branch = Code(trend.branch) if trend.branch else "This branch"
    return [
        *(branch, " ", Strong("has slid:"), " ", Code(slide.metric)),
        *(f" was {scale.value(slide.best)} at its best, in ", Code(slide.best_commit[:7])),
        *(f", and is {scale.value(slide.latest)} in ", Code(slide.latest_commit[:7])),
        *(f", on the same {count(slide.cases, 'case')}. That is past the margin of ", Code(slide.rule)),
        f", {margin}, and more than chance explains.",
    ]
