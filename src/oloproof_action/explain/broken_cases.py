"""What `broken-cases` decided, in words."""

from dataclasses import replace

from oloproof_action.base.text import count
from oloproof_action.decide.broken_cases import BrokenCasesFinding
from oloproof_action.decide.collapses import Collapse
from oloproof_action.explain.advice import Advice, Context, try_again
from oloproof_action.explain.prices import price
from oloproof_action.records import Item, Reason

_LOOK_AT_THEM = "Look at those cases: fix the change, or update them if the new answers are the right ones."


def about_broken_cases(finding: BrokenCasesFinding, context: Context) -> Advice:
    cases = count(len(finding.cases), "case")
    match finding.reason:
        case Reason.SLICE_COLLAPSED:
            details = [Item(_collapse(collapse)) for collapse in finding.collapses]
            cause = f"A whole kind of case stopped working: {details[0]}."
            return Advice(cause, _LOOK_AT_THEM, cases=finding.cases, details=details)
        case Reason.CONFIRMED_BREAKS:
            setting = f"`confirmed_breaks: {context.policy.confirmed_breaks}`"
            cause = f"The policy has {setting}, so a case that breaks every time blocks."
            return Advice(cause, _LOOK_AT_THEM, cases=finding.cases)
        case Reason.BREAKS_UNCHECKED:
            cause = f"{cases} could not be re-checked, and the policy asks to see every break."
            return replace(_how_to_check(cause, finding, context), cases=finding.cases)
        case _:
            return Advice("No case broke every time.")


def _collapse(collapse: Collapse) -> str:
    where = str(collapse.scope.text).removeprefix("metadata.")
    passed = f"the {collapse.passed_on_base:,} that passed `{collapse.criterion}`"
    return f"where {where}, {len(collapse.broken):,} of {passed} now fail"


def _how_to_check(cause: str, finding: BrokenCasesFinding, context: Context) -> Advice:
    if not finding.calls_short:
        cost = price(len(finding.cases), context.evidence)
        remedy = f"Mend what keeps them from being answered or graded. A rerun tries again (from {cost})."
        return try_again(cause, remedy)
    cost = price(finding.calls_short, context.evidence)
    if context.evidence.cut_short:
        remedy = f"The run was cut short. A rerun draws any repeats still due, then re-checks (up to {cost})."
        return try_again(cause, remedy)
    return Advice(cause, f"Look at those cases, or raise `confirm_calls` to finish (up to {cost}).")
