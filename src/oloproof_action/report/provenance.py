"""Where the evidence came from, what it cost, and what was tried before."""

from collections.abc import Iterator

from oloproof_action.records import Result
from oloproof_action.report.blocks import Block, Bullets, Code, Line, Paragraph, Table
from oloproof_action.report.numbers import age, amount
from oloproof_action.report.usage import Usage, usage
from oloproof_action.wording import count

_FIGURES = {
    "Median latency": ("median_latency_ms", "latency_ms"),
    "Input tokens": ("input_tokens", ""),
    "Output tokens": ("output_tokens", ""),
    "Cost": ("cost_usd", "cost_usd"),
}


def spending(result: Result) -> Iterator[Block]:
    sides, spent = usage(result), result.evidence.spending
    rows: list[list[Line]] = []
    for label, (name, unit) in _FIGURES.items():
        values = [getattr(side, name) for side in sides.values()]
        if any(value is not None for value in values):
            rows.append([[label], *([amount(value, unit)] for value in values)])
    if rows:
        yield Table(["All answers", *(side.capitalize() for side in sides)], rows)
    if spent.judge_calls or spent.judge_reused:
        tokens = f"{spent.judge_input_tokens:,} input and {spent.judge_output_tokens:,} output tokens"
        cost = "" if spent.judge_usd is None else f", which cost {amount(spent.judge_usd, 'cost_usd')}"
        saved = f", saving {amount(spent.judge_usd_saved, 'cost_usd')}" if spent.judge_usd_saved else ""
        yield Paragraph([f"Judges used {tokens}{cost}. Verdicts reused: {spent.judge_reused:,}{saved}."])


def evidence(result: Result) -> Iterator[Block]:
    subject, spent = result.evidence.subject, result.evidence.spending
    sides = usage(result)
    lines: list[Line] = []
    for side in ("base", "head"):
        facts = {"commit": subject.commits.get(side), "fingerprint": subject.fingerprints.get(side)}
        named = [
            part for k, v in facts.items() if v for part in (f", {k} ", Code(v[: 7 if k == "commit" else 12]))
        ]
        if named:
            edits = ", with uncommitted changes" if side == "head" and subject.uncommitted else ""
            lines.append(
                [side.capitalize(), *named, f"{edits}.", _reuse(sides[side]) if side in sides else ""]
            )
    if lines and subject.command != "scores":
        judges = f" and {spent.judge_calls:,} to judges" if spent.judge_calls else ""
        lines.append([f"This run made {count(spent.system_calls, 'call')} to the system{judges}."])
    for criterion in result.evidence.measurements.criteria:
        if criterion.judge:
            checked = criterion.validation
            record = (
                f"agreed with {checked.agreed:,} of {checked.labels:,} labels"
                if checked
                else "is not validated"
            )
            lines.append(["The judge of ", Code(criterion.name), f" {record}."])
    if lines:
        yield Bullets(lines)


def _reuse(side: Usage) -> str:
    text = ""
    if side.oldest_reused_s is not None:
        oldest = age(side.oldest_reused_s)
        text += f" Reused {side.reused:,} of {count(side.answers, 'answer')}, the oldest {oldest} old."
    if side.failed_attempts:
        text += f" Retried after {count(side.failed_attempts, 'failed attempt')}."
    return text


def attempts(result: Result) -> list[Block]:
    rows: list[list[Line]] = []
    for attempt in reversed(result.attempts):
        rerun = "fresh rerun" if attempt.fresh else "rerun"
        why = [f"{rerun} asked for by ", Code(attempt.asked_by)] if attempt.asked_by else ["the workflow"]
        rows.append([[Code(attempt.commit[:7])], [attempt.outcome], why])
    note = (
        "Newest first. Every new commit is another chance to pass by luck, so weigh a PASS after many tries."
    )
    return [Paragraph([note]), Table(["Commit", "Outcome", "Started by"], rows)]
