"""What became of the critical cases, in words."""

from collections.abc import Sequence

from msgspec.structs import replace

from oloproof_action.base.text import count, some
from oloproof_action.decide.critical import CriticalCase, CriticalFinding
from oloproof_action.explain.advice import IF_IT_WAS_AN_OUTAGE, SCORE_AGAIN, Advice, Context, try_again
from oloproof_action.explain.broken_cases import about_unchecked
from oloproof_action.explain.prices import price
from oloproof_action.records import Decision, Item, Judgment, Reason, Tally

# For each reason: what happened to the cases, why that counts, and the remedy where there is just one.
_WORDS = {
    Reason.CRITICAL_CASE_REGRESSED: (
        "broke",
        "the head fails more often than the base, by far more than chance would explain",
        "",
    ),
    Reason.CRITICAL_CASE_FAILING: ("failed", "a critical case may never fail here", ""),
    Reason.CRITICAL_CASE_UNSTABLE: (
        "did worse on the head",
        "that is suspect, though the repeats do not prove a break",
        "Read the head's answers: a critical case should not depend on luck.",
    ),
    Reason.CRITICAL_CASE_CRASHES: (
        "crashed",
        "the head's own errors keep it from answering",
        f"Fix the error. {IF_IT_WAS_AN_OUTAGE}",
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
        "no pass/fail criterion that counts for critical cases applies",
        "Give each one the expectation that such a criterion needs.",
    ),
}


def about_critical_cases(finding: CriticalFinding, context: Context) -> Advice:
    if finding.reason is Reason.NO_ELIGIBLE_CASES:
        return Advice(
            "The policy chooses critical cases, but no case matches.",
            "Correct `critical` in the policy, or add those cases.",
        )
    details = []
    for case in finding.cases:
        happened = _what_happened(case, finding, context)
        details.append(Item(f": {happened}", case.case_id))
    if finding.decision is Decision.PASS:
        return Advice(
            "No critical case broke." if finding.compared else "No critical case fails.", details=details
        )
    vetoes = tuple(case.case_id for case in finding.cases if case.decision is not Decision.PASS)
    return replace(_about_veto(finding, context), cases=vetoes, details=details)


def _about_veto(finding: CriticalFinding, context: Context) -> Advice:
    alike = [case.case_id for case in finding.cases if case.reason is finding.reason]
    noun = "Critical case" if len(alike) == 1 else "Critical cases"
    names = some([f"`{case_id}`" for case_id in alike])
    subject = f"{noun} {names}"
    if finding.reason is Reason.CRITICAL_CASE_UNCHECKED:
        return about_unchecked(subject, finding, alike, context)

    what, why, remedy = _WORDS[finding.reason]
    if finding.reason is Reason.CRITICAL_CASE_FAILING and context.policy.critical.when != "failing":
        why = "a critical case may not fail more often than it passes"
        if context.evidence.base_problem:
            why = "the base could not be evaluated, so even a failure that it shares counts"
            remedy = "Make each one pass, or run again if the base was only out of reach."
    cause = f"{subject} {what}: {why}."
    if finding.decision is not Decision.INSUFFICIENT_EVIDENCE:
        return Advice(cause, remedy)

    missing = [case for case in finding.cases if case.reason is Reason.CRITICAL_CASE_MISSING]
    gaps = [_gaps(case, context) for case in missing]
    obstacles = [_beyond_a_rerun(of_case, context) for of_case in gaps]
    # A rerun alone would not settle the rule while one case needs more.
    remedy = remedy or next(filter(None, obstacles), "")
    if not remedy:
        answers = sum(map(len, gaps))
        return try_again(cause, f"A rerun tries them again ({price(answers, context.evidence)}).")
    return Advice(cause, remedy, rerun_could_help=None in obstacles)


def _gaps(case: CriticalCase, context: Context) -> list[Judgment]:
    """Return the judgments of a case that have no score, the head's first."""
    gaps = []
    for each in context.evidence.measurements.judgments:
        if each.score is None and each.case_id == case.case_id and each.criterion == case.criterion:
            gaps.append(each)
    return sorted(gaps, key=lambda gap: gap.side == "base")


def _beyond_a_rerun(missing: Sequence[Judgment], context: Context) -> str | None:
    """Return the remedy for a missing case that a rerun would not recover."""
    if context.from_files:
        return SCORE_AGAIN
    stuck = [judgment for judgment in missing if not judgment.failure or judgment.failure.permanent]
    if not stuck:
        return None
    if stuck[0].side == "base":
        return "The base has no verdict to compare with, so make the head pass them."
    if stuck[0].failure:
        return f"Fix the error that keeps the answer from coming. {IF_IT_WAS_AN_OUTAGE}"
    return "Have the head give an answer that the criterion applies to."


def _what_happened(case: CriticalCase, finding: CriticalFinding, context: Context) -> str:
    if case.reason is Reason.CRITICAL_CASE_UNJUDGED:
        return "no pass/fail criterion that counts for critical cases applies to it"
    if case.reason is Reason.CRITICAL_CASE_MISSING:
        first = _gaps(case, context)[0]
        why = first.failure.kind if first.failure else "not applicable"
        return f"{case.criterion} is missing on the {first.side} ({why})"
    if case.head.errors and not case.head.failed:
        return f"crashes {case.head.errors} of {count(case.head.repeats, 'time')} on the head"
    on_the_head = f"fails {case.criterion} {_how_often(case.head)} on the head"
    if not finding.compared:
        return on_the_head
    return f"{on_the_head}, {_how_often(case.base)} on the base"


def _how_often(tally: Tally) -> str:
    if tally.scored != 1:
        return f"{tally.failed} of {tally.scored} times"
    return "once" if tally.failed else "never"
