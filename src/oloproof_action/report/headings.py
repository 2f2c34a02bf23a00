"""A report's heading: the worst thing that is known, and what it does to the merge.

It is in our own words alone, so a status or a title can carry it unescaped.
"""

from collections.abc import Sequence

from oloproof_action.base.text import count
from oloproof_action.errors import Cause
from oloproof_action.explain.steps import PROVEN_BREAKS, not_passing
from oloproof_action.records import (
    CRITICAL_CASES,
    Action,
    Decision,
    FinishedShard,
    Move,
    Reason,
    Result,
    RunState,
    Trial,
    Verdict,
)
from oloproof_action.report import trial
from oloproof_action.report.metric_tables import certainly_worse
from oloproof_action.report.shown import ShownResult, as_shown

_BROKEN_RUNS = {
    RunState.CONFIG_ERROR: "the configuration needs a fix",
    RunState.RUN_ERROR: "the evals could not run",
    RunState.PARTIAL: "the evals did not finish",
    RunState.CANCELLED: "the run was stopped",
}
_CAUSES = {Cause.MISSING_SECRETS: "a secret is missing", Cause.BUDGET: "the budget ran out"}

# Of a rule that does not pass. A brace stands for the number of its cases.
_REASONS = {
    Reason.UPPER_BOUND_BELOW_MINIMUM: "below the minimum",
    Reason.LOWER_BOUND_ABOVE_MAXIMUM: "above the maximum",
    Reason.INTERVAL_OUTSIDE_MARGINS: "too far from the base",
    Reason.OBSERVED_FAILURES_EXCEED_LIMIT: "{} failed",
    Reason.OBSERVED_REGRESSIONS_EXCEED_LIMIT: "{} scored worse",
    Reason.NO_ELIGIBLE_CASES: "a rule has no cases",
    Reason.INSUFFICIENT_SUPPORT: "too few cases",
    Reason.SYSTEM_UNCHANGED: "the system is unchanged",
    Reason.INHERITED: "as on the pull request",
    Reason.ENTRY_BELOW_NOT_PASSED: "an earlier entry has not passed",
    Reason.NO_BASELINE: "no base to compare with",
    Reason.MODEL_NOT_ASKED: "the model was not asked",
    Reason.METRIC_REMOVED: "a metric was removed",
    Reason.NOTHING_PASSES: "no case passes",
    Reason.NO_DECLARED_RANGE: "a metric has no range",
    Reason.SCORE_OUT_OF_RANGE: "a score is out of range",
    Reason.UNSUPPORTED_DEPENDENCE_STRUCTURE: "a rule does not fit these cases",
    Reason.EVALUATOR_NOT_VALIDATED: "the grading is not validated",
    Reason.JUDGE_CONTRADICTS_ITSELF: "the judge contradicts itself",
    Reason.JUDGES_DIFFER: "the sides had different judges",
    Reason.SCALES_DIFFER: "the sides had different scales",
    Reason.TOOL_STOPPED_EARLY: "part of the suite did not run",
    Reason.TESTS_SKIPPED: "tests were skipped",
    Reason.FAILURE_NOT_IN_RESULTS: "the eval tool failed",
    Reason.POLICY_REQUIRES_REVIEW: "the policy asks for a review",
    Reason.RULE_RELAXED: "this change relaxes a rule",
    Reason.SUITE_CHANGED: "this change edits its own test",
    Reason.EVIDENCE_REPLACED: "answers that blocked were replaced",
    Reason.BREAKS_UNCHECKED: "{} may have broken",
    Reason.SLICE_COLLAPSED: "a whole kind of case broke",
    Reason.CRITICAL_CASE_FAILING: "{} failed",
    Reason.CRITICAL_CASE_NEW: "{} failed",
    Reason.CRITICAL_CASE_UNSTABLE: "{} may have broken",
    Reason.CRITICAL_CASE_UNCHECKED: "{} may have broken",
    Reason.CRITICAL_CASE_MISSING: "{} could not be checked",
    Reason.CRITICAL_CASE_UNJUDGED: "{} could not be checked",
}


def heading(result: ShownResult) -> str:
    """Return what follows the outcome in the heading: "2 cases broke · merge blocked"."""
    return f"{_title(result)} · {_consequence(result)}"


def headline(result: Result) -> str:
    """Return the worst thing that is known, as a sentence for a status or a script."""
    if isinstance(result.ending, Trial):
        return trial.headline(as_shown(result), result.ending)
    if result.inherited:
        return result.rules[0].explanation
    title = _title(as_shown(result))
    return f"{title[0].upper()}{title[1:]}."


def approved(outcome: str) -> str:
    if outcome in tuple(Decision):
        return "merge allowed by approval"
    return "merge allowed by approval, not evaluated"


def has_breaks(rule: Verdict, result: ShownResult) -> bool:
    """Return whether proven breaks are behind a rule that does not pass."""
    if rule.metric is None or rule.decision is Decision.MANUAL_REVIEW:  # which has a cause of its own
        return rule.reason in PROVEN_BREAKS
    return not set(rule.metric.regressed).isdisjoint(result.broken)


def none_broke(result: ShownResult) -> bool:
    """Return whether every case was compared, none broke, and any that scored worse was repeated."""
    if not result.compared or result.missing:
        return False
    if result.broken or result.moved(Move.UNCHECKED):
        return False
    return result.evidence.capabilities.single_cases or not result.worse


def _consequence(result: Result) -> str:
    if isinstance(result.ending, FinishedShard):
        return "no decision yet"
    if result.action is Action.BLOCK:
        return "merge blocked"
    if result.approval:
        return approved(result.outcome)
    return "merge allowed, with a warning" if result.action is Action.WARN else "merge allowed"


def _title(result: ShownResult) -> str:
    if result.problem:
        return _CAUSES.get(result.problem.reason) or _BROKEN_RUNS[result.run_state]
    if isinstance(result.ending, FinishedShard):
        return "one shard is done"
    troubled = not_passing(result)
    if not troubled:
        return _of_pass(result)
    leading = troubled[0]
    if has_breaks(leading, result):
        return _breaks(result)
    if leading.reason in _REASONS:
        return _of_reason(leading, result)
    if leading.decision is Decision.INSUFFICIENT_EVIDENCE:
        return _of_undecided(leading, result)
    return "worse than the base" if leading.decision is Decision.FAIL else "a person must decide"


def _of_reason(rule: Verdict, result: ShownResult) -> str:
    cases = count(len(rule.cases), "critical case" if rule.id == CRITICAL_CASES else "case")
    are_missing = rule.cases and set(rule.cases) <= set(result.missing)
    if are_missing and rule.decision is Decision.INSUFFICIENT_EVIDENCE:
        return f"{cases} could not be measured"
    return _REASONS[rule.reason].format(cases)


def _of_pass(result: ShownResult) -> str:
    if result.inherited:
        return _REASONS[Reason.INHERITED]
    if result.evidence.subject.nothing_changed:
        return "nothing to evaluate"
    if result.evidence.sides_identical:
        return "the system is unchanged"
    if result.broken:
        return f"{_breaks(result)}, which the policy allows"
    if not result.compared:
        return "every rule holds"
    if none_broke(result):
        return "no case broke"
    if result.missing:
        return _unmeasured(result.missing, result)
    return f"{count(len(result.worse), 'case')} scored worse, which may be chance"


def _breaks(result: ShownResult) -> str:
    broken = len(result.broken)
    breaks = [case for case in result.breaks.cases if case.move in (Move.BROKE, Move.CRASHES)]
    critical = sum(case.critical for case in breaks)
    verb = "broke" if result.moved(Move.BROKE) else "crashed"
    if critical == broken:
        return f"{count(broken, 'critical case')} {verb}"
    among_them = f", {critical:,} of them critical" if critical else ""
    return f"{count(broken, 'case')} {verb}{among_them}"


def _of_undecided(rule: Verdict, result: Result) -> str:
    if rule.metric and rule.metric.missing:
        return _unmeasured(rule.metric.missing, result)
    if rule.metric and certainly_worse(rule.metric):
        return "worse, perhaps by too much"
    if rule.cases_needed and not rule.remedy_is_rerun:
        return "too few cases to tell"
    return "too close to call"


def _unmeasured(ids: Sequence[str], result: Result) -> str:
    crashed = {case.case_id for case in result.breaks.cases if case.head.errors}
    what = "ended in an error" if crashed.issuperset(ids) else "could not be measured"
    return f"{count(len(ids), 'case')} {what}"
