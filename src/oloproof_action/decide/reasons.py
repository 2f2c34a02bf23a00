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


def reason_for(rule: Rule, decision: Decision) -> Reason:
    codes = _codes(rule)
    if decision is Decision.PASS:
        return codes.passed
    if decision is Decision.FAIL:
        return codes.failed
    return codes.undecided


def _codes(rule: Rule) -> _Codes:
    match rule.form:
        case "interval_threshold" | "max_ratio":
            return _CEILING if rule.min is None else _FLOOR
        case "non_inferiority":
            return _facing(_MARGIN, rule)
        case "superiority":
            return _facing(_GAIN, rule)
        case "equivalence":
            return _EQUIVALENCE
        case "observed_count":
            return _FAILURES
        case "max_regressions":
            return _REGRESSIONS


def _facing(codes: _Codes, rule: Rule) -> _Codes:
    """Swap the codes of PASS and FAIL where lower is better, since they name where the interval lies."""
    if rule.lower_is_better:
        return _Codes(codes.failed, codes.passed, codes.undecided)
    return codes
