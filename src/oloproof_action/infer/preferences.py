"""A pairwise judge's wins, ties and losses, and how often its two orders contradict each other."""

from msgspec.structs import replace

from oloproof_action.records import Judgment, Measurements, Metric, Preferences, Summary, pooled


def asked_about(measured: Measurements, criterion: str, repeats: int) -> list[Judgment]:
    """Return the head's judgment of each pair on which the judge gave a verdict in both orders."""
    judgments = pooled(measured.judgments, range(repeats))
    return [each for each in judgments if each.criterion == criterion and each.orders_contradict is not None]


def contradictions(asked: list[Judgment]) -> int:
    return sum(bool(judgment.orders_contradict) for judgment in asked)


def as_preference(metric: Metric, cases: int, asked: list[Judgment]) -> Metric:
    """Return the metric of so many cases without its sides' shares, which are no level of quality."""
    wins, losses = len(metric.fixed), len(metric.regressed)
    ties = cases - wins - losses - len(metric.missing) if metric.base else 0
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
