"""A pairwise judge's wins, ties and losses, and how often its two orders contradict each other."""

from msgspec.structs import replace

from oloproof_action.records import Judgment, Measurements, Metric, Preferences, Summary, pooled


def asked_about(measured: Measurements, criterion: str, repeats: int) -> list[Judgment]:
    """Return the head's judgment of each pair on which the judge gave a verdict in both orders."""
    asked = []
    for judgment in pooled(measured.judgments, range(repeats)):
        if judgment.criterion == criterion and judgment.orders_contradict is not None:
            asked.append(judgment)
    return asked


def contradictions(asked: list[Judgment]) -> int:
    return sum(bool(judgment.orders_contradict) for judgment in asked)


def as_preference(metric: Metric, cases: int, asked: list[Judgment]) -> Metric:
    """Return the metric of so many cases without its sides' shares, which are no level of quality."""
    wins = len(metric.fixed)
    losses = len(metric.regressed)
    judged = cases - len(metric.missing)
    ties = judged - wins - losses if metric.base else 0
    return replace(
        metric,
        head=_counts_only(metric.head),
        base=metric.base and _counts_only(metric.base),
        range=(-1.0, 1.0),
        dispersion={},
        preferences=Preferences(wins, ties, losses, len(asked), contradictions(asked)),
    )


def _counts_only(summary: Summary) -> Summary:
    return replace(summary, estimate=None, lower=None, upper=None)
