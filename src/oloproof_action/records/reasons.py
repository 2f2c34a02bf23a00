"""The four decisions, and the reason codes that say why a rule got one."""

from enum import StrEnum, auto


class Decision(StrEnum):
    """Listed from the mildest to the most severe."""

    PASS = "PASS"
    INSUFFICIENT_EVIDENCE = "INSUFFICIENT_EVIDENCE"
    MANUAL_REVIEW = "MANUAL_REVIEW"
    FAIL = "FAIL"

    @property
    def severity(self) -> int:
        return list(Decision).index(self)


class Reason(StrEnum):
    """Each value is its name in lower case. docs/reference.md lists them by rule and decision."""

    # Where an interval lies
    LOWER_BOUND_MEETS_MINIMUM = auto()
    UPPER_BOUND_BELOW_MINIMUM = auto()
    UPPER_BOUND_MEETS_MAXIMUM = auto()
    LOWER_BOUND_ABOVE_MAXIMUM = auto()
    INTERVAL_OVERLAPS_THRESHOLD = auto()
    LOWER_BOUND_ABOVE_MARGIN = auto()
    UPPER_BOUND_BELOW_MARGIN = auto()
    INTERVAL_OVERLAPS_MARGIN = auto()
    DIFFERENCE_ABOVE_ZERO = auto()
    DIFFERENCE_BELOW_ZERO = auto()
    INTERVAL_OVERLAPS_ZERO = auto()
    INTERVAL_WITHIN_MARGINS = auto()
    INTERVAL_OUTSIDE_MARGINS = auto()
    INTERVAL_OVERLAPS_MARGINS = auto()

    # What a count came to
    OBSERVED_FAILURES_WITHIN_LIMIT = auto()
    OBSERVED_FAILURES_EXCEED_LIMIT = auto()
    OBSERVED_REGRESSIONS_WITHIN_LIMIT = auto()
    OBSERVED_REGRESSIONS_EXCEED_LIMIT = auto()
    MISSING_COULD_CHANGE_OUTCOME = auto()

    # Too little was observed
    NO_ELIGIBLE_CASES = auto()
    NO_OBSERVATIONS = auto()
    MISSINGNESS_EXCEEDS_POLICY = auto()
    INSUFFICIENT_SUPPORT = auto()

    # There was nothing to measure
    SYSTEM_UNCHANGED = auto()
    NOTHING_CHANGED = auto()
    INHERITED = auto()
    ENTRY_BELOW_NOT_PASSED = auto()

    # The method declines
    NO_BASELINE = auto()
    METRIC_REMOVED = auto()
    NOTHING_PASSES = auto()
    MODEL_NOT_ASKED = auto()
    NO_DECLARED_RANGE = auto()
    SCORE_OUT_OF_RANGE = auto()
    UNSUPPORTED_DEPENDENCE_STRUCTURE = auto()
    EVALUATOR_NOT_VALIDATED = auto()
    JUDGE_CONTRADICTS_ITSELF = auto()
    JUDGES_DIFFER = auto()
    SCALES_DIFFER = auto()
    TOOL_STOPPED_EARLY = auto()
    TESTS_SKIPPED = auto()
    FAILURE_NOT_IN_RESULTS = auto()

    # The policy wants a person
    POLICY_REQUIRES_REVIEW = auto()
    RULE_RELAXED = auto()
    SUITE_CHANGED = auto()
    EVIDENCE_REPLACED = auto()

    # Cases that broke
    NO_CONFIRMED_BREAKS = auto()
    CONFIRMED_BREAKS = auto()
    CASES_CRASH = auto()
    BREAKS_UNCHECKED = auto()
    SLICE_COLLAPSED = auto()

    # Critical cases
    CRITICAL_CASES_HOLD = auto()
    CRITICAL_CASE_REGRESSED = auto()
    CRITICAL_CASE_FAILING = auto()
    CRITICAL_CASE_UNSTABLE = auto()
    CRITICAL_CASE_CRASHES = auto()
    CRITICAL_CASE_UNCHECKED = auto()
    CRITICAL_CASE_NEW = auto()
    CRITICAL_CASE_MISSING = auto()
    CRITICAL_CASE_UNJUDGED = auto()
