"""For `compare --env`: quality, cost and latency in one table, since a setting trades one for another."""

from collections.abc import Iterator, Sequence
from statistics import fmean, median_low

from oloproof_action.records import Execution, Result, pooled
from oloproof_action.report.blocks import Block, Code, Line, Paragraph, Table
from oloproof_action.report.numbers import NOTHING, amount, level, scale_of

_NO_COST = (
    "There is no cost to compare: the answers report no tokens, or `pricing` has no price for the model."
)


def comparison(result: Result) -> Iterator[Block]:
    settings = result.evidence.subject.head_env
    if not settings:
        return
    line = ["The head ran with"]
    for name, value in settings.items():
        line += [" ", Code(f"{name}={value}")]
    yield Paragraph([*line, ", from `--env`, which changed no file."])
    if not any(metric.base for metric in result.metrics.values()):
        return
    pairs = _paired_answers(result)
    cost = list(_row("Cost of an answer", "cost_usd", pairs))
    rows = [
        *_quality(result),
        *cost,
        *_row("Input tokens of an answer", "input_tokens", pairs),
        *_row("Output tokens of an answer", "output_tokens", pairs),
        *_row("Median latency", "latency_ms", pairs),
    ]
    yield Table(["Side by side", "Base", "Head", f"Change ({level(result.confidence)} interval)"], rows)
    if not cost:
        yield Paragraph(_NO_COST)


def _quality(result: Result) -> Iterator[list[Line]]:
    for metric in result.metrics.values():
        if metric.graded:
            scale = scale_of(metric)
            change = scale_of(metric, change=True).interval(metric.difference)
            yield [Code(metric.name), scale.side(metric.base), scale.side(metric.head), change]


def _paired_answers(result: Result) -> list[tuple[Execution, Execution]]:
    """Returns the calls that both sides answered, so that one that fails on long inputs looks no cheaper."""
    measured = result.evidence.measurements
    answers = {
        (each.side, each.case_id, each.repeat): each
        for each in pooled(measured.executions, range(measured.repeats))
        if each.failure is None
    }
    return [
        (answers["base", case_id, repeat], head)
        for (side, case_id, repeat), head in answers.items()
        if side == "head" and ("base", case_id, repeat) in answers
    ]


def _row(label: str, source: str, pairs: Sequence[tuple[Execution, Execution]]) -> Iterator[list[Line]]:
    """Yields the row of one figure, unless neither side reports it."""
    base = _typical([pair[0] for pair in pairs], source)
    head = _typical([pair[1] for pair in pairs], source)
    if base is None and head is None:
        return
    change = f"{head / base:.2f}× (no interval)" if base and head is not None else NOTHING
    yield [label, amount(base, source), amount(head, source), change]


def _typical(answers: Sequence[Execution], source: str) -> float | None:
    amounts: list[float] = [getattr(each, source) for each in answers if getattr(each, source) is not None]
    if not amounts:
        return None
    return median_low(amounts) if source == "latency_ms" else fmean(amounts)
