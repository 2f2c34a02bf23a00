"""What became of the critical cases, in words."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain

from oloproof_action.base.text import some
from oloproof_action.decide.critical import CriticalCase, CriticalFinding, Tally
from oloproof_action.decide.rechecks import Status
from oloproof_action.explain.advice import IF_IT_WAS_AN_OUTAGE, Advice, Context, try_again
from oloproof_action.explain.prices import price
from oloproof_action.records import Decision, Item, Judgment, Reason

# For each reason: what happened to the cases, why that counts, and the remedy where there is just one.
_WORDS = {
    Reason.CRITICAL_CASE_REGRESSED: ("broke", "always passed on the base, never on the head", ""),
    Reason.CRITICAL_CASE_FAILING: ("failed", "a critical case may never fail here", ""),
    Reason.CRITICAL_CASE_UNSTABLE: (
        "did worse on the head",
        "not every time, so it may be chance",
        "Read the head's answers: a critical case should not depend on luck.",
    ),
    Reason.CRITICAL_CASE_NEW: (
        "failed",
        "this change makes that critical, and once merged its failure would never block",
        "Make the head pass it, or have a maintainer accept a critical case that is known to fail.",
    ),
    Reason.EVALUATOR_NOT_VALIDATED: (
        "did worse on the head",
        "by a grading that cannot be relied on yet",
        "",
    ),
    Reason.CRITICAL_CASE_MISSING: ("could not be checked", "an answer or a verdict is missing", ""),
    Reason.CRITICAL_CASE_UNJUDGED: (
        "could not be checked",
        "no pass/fail criterion that a rule names applies",
        "Give each one the expectation that such a criterion needs.",
    ),
}


def about_critical_cases(finding: CriticalFinding, context: Context) -> Advice:
    if finding.reason is Reason.NO_ELIGIBLE_CASES:
        return Advice(
            "The policy chooses critical cases, but no case matches.",
            "Correct `critical` in the policy, or add those cases.",
        )
    details = [Item(f": {_what_happened(case, finding.compared)}", case.case_id) for case in finding.cases]
    if finding.decision is Decision.PASS:
        if finding.compared:
            return Advice("No critical case does worse than on the base.", details=details)
        return Advice("No critical case fails.", details=details)
    vetoes = tuple(case.case_id for case in finding.cases if case.decision is not Decision.PASS)
    return replace(_about_veto(finding, context), cases=vetoes, details=details)


def _about_veto(finding: CriticalFinding, context: Context) -> Advice:
    what, why, remedy = _WORDS[finding.reason]
    lacks_baseline = context.evidence.base_problem and context.policy.critical.when != "failing"
    if finding.reason is Reason.CRITICAL_CASE_FAILING and lacks_baseline:
        why = "the base could not be evaluated, so even a failure that it shares counts"
        remedy = "Make each one pass, or run again if the base was only out of reach."
    if finding.reason is Reason.CRITICAL_CASE_REGRESSED and _varied_before_confirming(finding):
        why = "in fresh repeats it always passed on the base, never on the head"
    if finding.reason is Reason.CRITICAL_CASE_REGRESSED and not _all_confirmed(finding, context):
        what = "scored worse"
    alike = [f"`{case.case_id}`" for case in finding.cases if case.reason is finding.reason]
    noun = "Critical case" if len(alike) == 1 else "Critical cases"
    cause = f"{noun} {some(alike)} {what}: {why}."
    if finding.decision is not Decision.INSUFFICIENT_EVIDENCE:
        return Advice(cause, remedy)

    missing = [case for case in finding.cases if case.reason is Reason.CRITICAL_CASE_MISSING]
    obstacles = [_beyond_a_rerun(case.missing, context) for case in missing]
    # A rerun alone would not settle the rule while one case needs more.
    remedy = remedy or next((obstacle for obstacle in obstacles if obstacle), "")
    if not remedy:
        gaps = chain.from_iterable(case.missing for case in missing)
        answers = {(gap.side, gap.case_id, gap.purpose, gap.repeat) for gap in gaps}
        return try_again(cause, f"A rerun tries them again ({price(len(answers), context.evidence)}).")
    return Advice(cause, remedy, rerun_could_help=None in obstacles)


def _all_confirmed(finding: CriticalFinding, context: Context) -> bool:
    vetoes = {case.case_id for case in finding.cases if case.reason is Reason.CRITICAL_CASE_REGRESSED}
    return vetoes.issubset(context.rechecks.ids(Status.CONFIRMED))


def _varied_before_confirming(finding: CriticalFinding) -> bool:
    broken = [case for case in finding.cases if case.reason is Reason.CRITICAL_CASE_REGRESSED]
    return any(case.base.failed or case.head.failed < case.head.observed for case in broken)


def _beyond_a_rerun(missing: Sequence[Judgment], context: Context) -> str | None:
    """Return the remedy for a missing case that a rerun would not recover."""
    if context.from_files:
        return "Score them on both sides and compare again."
    stuck = [judgment for judgment in missing if not judgment.failure or judgment.failure.permanent]
    if not stuck:
        return None
    if stuck[0].side == "base":
        return "The base has no verdict to compare with, so make the head pass them."
    if stuck[0].failure:
        return f"Fix the error that keeps the answer from coming. {IF_IT_WAS_AN_OUTAGE}"
    return "Have the head give an answer that the criterion applies to."


def _what_happened(case: CriticalCase, compared: bool) -> str:
    if case.reason is Reason.CRITICAL_CASE_UNJUDGED:
        return "no pass/fail criterion that a rule names applies to it"
    if case.reason is Reason.CRITICAL_CASE_MISSING:
        first = case.missing[0]
        why = first.failure.kind if first.failure else "not applicable"
        return f"{case.criterion} is missing on the {first.side} ({why})"
    on_the_head = f"fails {case.criterion} {_how_often(case.head)} on the head"
    if not compared:
        return on_the_head
    return f"{on_the_head}, {_how_often(case.base)} on the base"


def _how_often(tally: Tally) -> str:
    if tally.observed != 1:
        return f"{tally.failed} of {tally.observed} times"
    return "once" if tally.failed else "never"
