"""A pairwise judge's wins, ties and losses, and its reason for each loss."""

from collections.abc import Iterator

from oloproof_action.base.text import count
from oloproof_action.records import Judgment, Metric, Preferences, Result
from oloproof_action.report.blocks import Block, Bullets, CaseId, Code, Fold, Paragraph
from oloproof_action.report.holdout import count_stand_ins, named


def record(preferences: Preferences) -> str:
    """Return " The head has 3 wins, 40 ties and 1 loss."."""
    wins, ties = count(preferences.wins, "win"), count(preferences.ties, "tie")
    return f" The head has {wins}, {ties} and {count(preferences.losses, 'loss', 'losses')}."


def records(result: Result) -> Iterator[Block]:
    """Yield a paragraph for each pairwise judge."""
    for name, metric in result.metrics.items():
        preferences = metric.preferences
        if preferences is None:
            continue
        text = " is a judge's preference for the head, from −1 if every case loses to +1 if every case wins."
        text += record(preferences)
        if metric.base is None:
            text = " compares two sides, so without a base it judged nothing."
        elif preferences.contradictions:
            pairs = f"{preferences.contradictions:,} of {count(preferences.pairs_asked, 'pair')}"
            text += f" The judge's two orders contradicted each other on {pairs}, which makes a tie."
        yield Paragraph([Code(name), text])


def losses(result: Result) -> Fold:
    """Return every loss that may be shown, with the judge's reason for the loss."""
    body: list[Block] = []
    total = 0
    for name, metric in result.metrics.items():
        if not (metric.preferences and metric.regressed):
            continue
        total += len(metric.regressed)
        cases = count(len(metric.regressed), "case")
        if hidden := count_stand_ins(metric.regressed):
            cases += f" ({hidden:,} in the holdout)"
        body.append(Paragraph(["On ", Code(name), f" the base's answer was better in {cases}."]))
        if reasons := loss_reasons(result, metric):
            lines = [[CaseId(id), ": ", why] for id, why in reasons.items()]
            body.append(Bullets(lines))
    return Fold(f"Losses, and why ({total:,})", body)


def loss_reasons(result: Result, metric: Metric) -> dict[str, str]:
    """Return the reason for each lost case's worst repeat, by id, without holdout cases."""
    worst: dict[str, Judgment] = {}
    for judgment in result.evidence.measurements.judgments:
        if judgment.criterion != metric.name or judgment.side != "head":
            continue
        if judgment.score is not None:
            earlier = worst.setdefault(judgment.case_id, judgment)
            if judgment.score < (earlier.score or 0):
                worst[judgment.case_id] = judgment
    return {id: worst[id].reason for id in named(metric.regressed)}
