"""The reason code for each kind of rule and each place where its interval, or its count, can lie."""

from typing import NamedTuple

from oloproof_action.records import Decision, Reason
from oloproof_action.suite.policy import Rule


class _Codes(NamedTuple):
    passed: Reason
    failed: Reason
    undecided: Reason


_FLOOR = _Codes(
    Reason.LOWER_BOUND_MEETS_MINIMUM, Reason.UPPER_BOUND_BELOW_MINIMUM, Reason.INTERVAL_OVERLAPS_THRESHOLD
)
_CEILING = _Codes(
    Reason.UPPER_BOUND_MEETS_MAXIMUM, Reason.LOWER_BOUND_ABOVE_MAXIMUM, Reason.INTERVAL_OVERLAPS_THRESHOLD
)
_MARGIN = _Codes(
    Reason.LOWER_BOUND_ABOVE_MARGIN, Reason.UPPER_BOUND_BELOW_MARGIN, Reason.INTERVAL_OVERLAPS_MARGIN
)
_GAIN = _Codes(Reason.DIFFERENCE_ABOVE_ZERO, Reason.DIFFERENCE_BELOW_ZERO, Reason.INTERVAL_OVERLAPS_ZERO)
_EQUIVALENCE = _Codes(
    Reason.INTERVAL_WITHIN_MARGINS, Reason.INTERVAL_OUTSIDE_MARGINS, Reason.INTERVAL_OVERLAPS_MARGINS
)
_FAILURES = _Codes(
    Reason.OBSERVED_FAILURES_WITHIN_LIMIT,
    Reason.OBSERVED_FAILURES_EXCEED_LIMIT,
    Reason.MISSING_COULD_CHANGE_OUTCOME,
)
_REGRESSIONS = _Codes(
    Reason.OBSERVED_REGRESSIONS_WITHIN_LIMIT,
    Reason.OBSERVED_REGRESSIONS_EXCEED_LIMIT,
    Reason.MISSING_COULD_CHANGE_OUTCOME,
)


_BY_FORM = {
    "interval_threshold": _CEILING,
    "max_ratio": _CEILING,
    "non_inferiority": _MARGIN,
    "superiority": _GAIN,
    "equivalence": _EQUIVALENCE,
    "observed_count": _FAILURES,
    "max_regressions": _REGRESSIONS,
}


def reason_for(rule: Rule, decision: Decision) -> Reason:
    codes = _BY_FORM[rule.form] if rule.min is None else _FLOOR
    if decision is Decision.INSUFFICIENT_EVIDENCE:
        return codes.undecided
    passed, failed = codes.passed, codes.failed
    if codes in (_MARGIN, _GAIN) and rule.lower_is_better:  # these codes name where the interval lies
        passed, failed = failed, passed
    return passed if decision is Decision.PASS else failed
