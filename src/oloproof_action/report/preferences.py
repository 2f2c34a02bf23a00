"""A pairwise judge's wins, ties and losses, and its reason for each loss."""

from collections.abc import Iterator, Sequence

from oloproof_action.base.text import count
from oloproof_action.records import TIED, Judgment, Metric, Preferences, Result
from oloproof_action.report.blocks import Block, Bullets, CaseId, Code, Fold, Line, Paragraph
from oloproof_action.report.holdout import count_stand_ins, named


def record(preferences: Preferences) -> str:
    """Such as "3 wins, 40 ties and 1 loss"."""
    wins, ties = count(preferences.wins, "win"), count(preferences.ties, "tie")
    return f"{wins}, {ties} and {count(preferences.losses, 'loss', 'losses')}"


def records(result: Result) -> Iterator[Block]:
    """Yield a paragraph for each pairwise judge."""
    for metric in result.metrics.values():
        preferences = metric.preferences
        if preferences is None:
            continue
        if metric.base is None:
            yield Paragraph([Code(metric.name), " compares two sides, so without a base it judged nothing."])
            continue
        text = " is a judge's preference for the head, from −1 if every case loses to +1 if every case wins."
        text += f" The head has {record(preferences)}."
        if preferences.contradictions:
            pairs = f"{preferences.contradictions:,} of {count(preferences.pairs_asked, 'pair')}"
            text += f" The judge's two orders contradicted each other on {pairs}, which makes a tie."
        yield Paragraph([Code(metric.name), text])


def losses(result: Result) -> Iterator[Fold]:
    """One section with every loss that may be shown, and the judge's reason for it."""
    lost = [metric for metric in result.metrics.values() if metric.preferences and metric.regressed]
    body: list[Block] = []
    for metric in lost:
        lines: list[Line] = [[CaseId(id), ": ", why] for id, why in loss_reasons(result, metric).items()]
        cases = count(len(metric.regressed), "case")
        hidden = count_stand_ins(metric.regressed)
        if hidden:
            cases += f" ({hidden:,} in the holdout)"
        body.append(Paragraph(["On ", Code(metric.name), f" the base's answer was better in {cases}."]))
        if lines:
            body.append(Bullets(lines))
    if body:
        yield Fold(f"Losses, and why ({sum(len(metric.regressed) for metric in lost):,})", body)


def loss_reasons(result: Result, metric: Metric) -> dict[str, str]:
    """The reason for each lost case's worst repeat, by id, without holdout cases."""
    worst: dict[str, Judgment] = {}
    for judgment in result.evidence.measurements.judgments:
        if judgment.criterion == metric.name and judgment.side == "head" and judgment.score is not None:
            earlier = worst.setdefault(judgment.case_id, judgment)
            if judgment.score < (earlier.score or 0):
                worst[judgment.case_id] = judgment
    return {id: worst[id].reason for id in named(metric.regressed)}


def tally(judgments: Sequence[Judgment]) -> str:
    """One side's observed repeats in a few words, such as `lost` or `won 1, tied 3`."""
    outcomes = [_outcome(judgment.score) for judgment in judgments if judgment.score is not None]
    if not outcomes:
        return "not judged"
    if len(outcomes) == 1:
        return outcomes[0]
    return ", ".join(f"{word} {outcomes.count(word)}" for word in ("won", "tied", "lost") if word in outcomes)


def _outcome(share: float) -> str:
    if share == TIED:
        return "tied"
    return "won" if share > TIED else "lost"
