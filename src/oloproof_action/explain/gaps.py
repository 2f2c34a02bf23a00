"""A rule's missing cases: how many, why, and whether a rerun would try them again."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from oloproof_action.base.text import count
from oloproof_action.decide.findings import RuleFinding
from oloproof_action.explain.advice import IF_IT_WAS_AN_OUTAGE, SCORE_AGAIN, Advice, Context, try_again
from oloproof_action.explain.prices import price
from oloproof_action.records import Criterion, Execution, Failure, Judgment, Side, UsageMetric


class _Gap(NamedTuple):
    side: Side
    failure: Failure
    retries: int = 0  # the calls that a rerun would make for its case


def about_missing(finding: RuleFinding, context: Context, consequence: str) -> Advice:
    """Say why the rule's cases are missing, with what `consequence`, and how to get them back."""
    number = len(finding.missing)
    gaps = _gaps(finding, context)

    def cause(why: str) -> str:
        return f"{count(number, 'case is', 'cases are')} missing ({why}), {consequence}."

    if len(gaps) * 2 < number:  # most have no error
        why = "not applicable on one side only"
        remedy = "Make the criterion apply to both sides."
        if isinstance(finding.measure, UsageMetric):
            why = f"the answers do not report {finding.measure.source}"
            remedy = "Have the system report it."
            if finding.measure.source == "cost_usd":
                why = "the answers report no cost, and no tokens that have a price"
                remedy = "Return `usage` and `model`, and add its prices, the cache's too, to `pricing`."
        return Advice(cause(f"mostly {why}" if gaps else why), remedy)

    kinds = sorted(gap.failure.kind for gap in gaps)
    kind, alike = Counter(kinds).most_common(1)[0]
    why = f"mostly {kind}" if alike < number else kind
    if context.from_files or kind == "absent":
        return Advice(cause(why), SCORE_AGAIN)
    return _recovery(cause(why), gaps, context)


def _recovery(cause: str, gaps: Sequence[_Gap], context: Context) -> Advice:
    stuck = [gap for gap in gaps if gap.failure.permanent]
    retried = len(gaps) - len(stuck)
    cost = price(sum(gap.retries for gap in gaps), context.evidence)
    if not stuck:
        return try_again(cause, f"A rerun tries them again ({cost}).")
    if all(gap.side == "base" for gap in stuck):
        remedy = (
            f"The base's own code fails on {len(stuck):,}, which no rerun recovers: "
            "check the head's answers to those, then have a maintainer review it."
        )
        return Advice(cause, f"{remedy} {IF_IT_WAS_AN_OUTAGE}", rerun_could_help=retried > 0)
    if not retried:
        return Advice(
            cause, f"Fix that error: one that points at the code is not retried. {IF_IT_WAS_AN_OUTAGE}"
        )
    remedy = f"Fix the errors in the code: a rerun tries only {retried:,} of them again ({cost})."
    return try_again(cause, f"{remedy} {IF_IT_WAS_AN_OUTAGE}")


def lost_to_errors(finding: RuleFinding, context: Context) -> bool:
    """Return whether the rule has a missing case that no rerun would try again."""
    if context.from_files:
        return False
    return any(gap.failure.permanent for gap in _gaps(finding, context))


def _gaps(finding: RuleFinding, context: Context) -> list[_Gap]:
    """Return, for each missing case that has an error, the gap most in the way: permanent, on the head."""
    measurements = context.evidence.measurements
    name = finding.rule.metric
    records: Sequence[Execution | Judgment] = measurements.executions
    if isinstance(finding.measure, Criterion):
        records = [judgment for judgment in measurements.judgments if judgment.criterion == name]
    sides = context.evidence.sides if finding.rule.compares else ("head",)
    by_case = defaultdict(list)
    for record in records:
        if record.failure and record.repeat < finding.look.repeats and record.side in sides:
            by_case[record.case_id].append(_Gap(record.side, record.failure))
    return [_gap_of_case(by_case[case_id]) for case_id in finding.missing if case_id in by_case]


def _gap_of_case(gaps: Sequence[_Gap]) -> _Gap:
    worst = max(reversed(gaps), key=lambda gap: (gap.failure.permanent, gap.side == "head"))
    retries = sum(not gap.failure.permanent for gap in gaps)
    return worst._replace(retries=retries)
