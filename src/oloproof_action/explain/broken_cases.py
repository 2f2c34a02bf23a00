"""What `broken-cases` decided, in words."""

from collections.abc import Sequence

from oloproof_action.base.text import count
from oloproof_action.decide.broken_cases import BrokenCasesFinding
from oloproof_action.decide.collapses import Collapse
from oloproof_action.decide.findings import Finding
from oloproof_action.explain.advice import (
    FIX_OR_UPDATE,
    IF_IT_WAS_AN_OUTAGE,
    SCORE_AGAIN,
    Advice,
    Context,
    try_again,
)
from oloproof_action.explain.prices import price
from oloproof_action.records import Item, Reason


def about_broken_cases(finding: BrokenCasesFinding, context: Context) -> Advice:
    cases = count(len(finding.cases), "case")
    match finding.reason:
        case Reason.SLICE_COLLAPSED:
            details = [Item(_collapse(collapse)) for collapse in finding.collapses]
            cause = f"A whole kind of case stopped working: {details[0]}."
            return Advice(cause, FIX_OR_UPDATE, details=details)
        case Reason.CONFIRMED_BREAKS:
            setting = f"`confirmed_breaks: {context.policy.on_breaks}`"
            return Advice(f"{cases} broke, which blocks under {setting}.", FIX_OR_UPDATE)
        case Reason.CASES_CRASH:
            cause = f"The head's own errors keep it from answering {cases} that the base gets right."
            return Advice(cause, "Fix the error.", other_ways=[IF_IT_WAS_AN_OUTAGE])
        case Reason.BREAKS_UNCHECKED:
            return about_unchecked(cases, finding, finding.cases, context)
        case _:
            return Advice("No case broke.")


def about_unchecked(subject: str, finding: Finding, case_ids: Sequence[str], context: Context) -> Advice:
    """Say why these cases, which `subject` names, are still in doubt, and how to settle that."""
    doubt = f"{subject} may have broken"
    if finding.left_open:
        return Advice(f"{doubt}. That was left open, because another rule fails.")
    due = {}
    for test in context.tests:
        if test.is_due and test.case.id in case_ids:
            due[test.case.id] = test
    if due or context.evidence.cut_short:
        calls = sum(test.calls_to_tell for test in due.values()) or len(case_ids)
        remedy = f"The next run goes on from here (at least {price(calls, context.evidence)})."
        return try_again(f"{doubt}, and the run ended before more repeats could tell.", remedy)
    cause = f"{doubt}, and the answers or verdicts that would tell are missing."
    if context.from_files:
        return Advice(cause, SCORE_AGAIN)
    cost = price(len(case_ids), context.evidence)
    return try_again(cause, f"If that was an outage, a rerun tries them again (at least {cost}).")


def _collapse(collapse: Collapse) -> str:
    where = str(collapse.scope.text).removeprefix("metadata.")
    passed = f"the {collapse.passed_on_base:,} that passed `{collapse.criterion}`"
    return f"where {where}, {len(collapse.broken):,} of {passed} now fail"
