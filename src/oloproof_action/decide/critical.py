"""`critical-cases`: a better average never hides a broken critical case."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from oloproof_action.decide import refusals
from oloproof_action.records import (
    CRITICAL_CASES,
    Decision,
    Evidence,
    Judgment,
    Purpose,
    Side,
    Verdict,
)
from oloproof_action.suite.policy import Policy
from oloproof_action.wording import some

_SUMMARIES = {
    "critical_case_regressed": ("broke", "always passed on the base, never on the head"),
    "critical_case_failing": ("failed", "a critical case may never fail here"),
    "critical_case_unstable": ("did worse on the head", "not every time, so it may be chance"),
    "evaluator_not_validated": ("did worse on the head", "by a grading that cannot be relied on yet"),
    "critical_case_missing": ("could not be checked", "an answer or a verdict is missing"),
    "critical_case_unjudged": ("could not be checked", "no pass/fail criterion that a rule names applies"),
}
_RETRY = "A rerun tries them again."
_REMEDIES = {
    "critical_case_unstable": "Read the head's answers: a critical case should not depend on luck.",
    "critical_case_unjudged": "Give each one the expectation that such a criterion needs.",
}


@dataclass(frozen=True)
class _Tally:
    failed: int
    observed: int
    missing: list[Judgment]

    @property
    def how_often(self) -> str:
        if self.observed == 1:
            return "once" if self.failed else "never"
        return f"{self.failed} of {self.observed} times"

    def worse_than(self, other: "_Tally") -> bool:
        return self.failed * other.observed > other.failed * self.observed


class _Note(NamedTuple):
    case_id: str
    decision: Decision
    reason: str
    words: str
    suspect: bool = False  # worse before any confirming repeat
    remedy: str = ""


def suspects(evidence: Evidence, policy: Policy) -> set[str]:
    """The critical cases that do worse on the head, and so get confirming repeats."""
    return {note.case_id for note in _notes(evidence, policy, evidence.measurements.looks) if note.suspect}


def verdict(evidence: Evidence, policy: Policy, last_look: int) -> Verdict | None:
    if not any(case.critical for case in evidence.measurements.cases):
        if not (policy.critical.ids or policy.critical.metadata):
            return None
        return Verdict(
            *(CRITICAL_CASES, "built_in", Decision.INSUFFICIENT_EVIDENCE, "no_eligible_cases"),
            "The policy chooses critical cases, but no case matches.",
            "Correct `critical` in the policy, or add those cases.",
        )
    # A later look can bring a break to light, but it cannot take one back.
    worst: dict[str, _Note] = {}
    for note in _notes(evidence, policy, evidence.measurements.looks[: last_look + 1]):
        if note.decision.severity >= worst.setdefault(note.case_id, note).decision.severity:
            worst[note.case_id] = note
    notes = sorted(worst.values(), key=lambda note: -note.decision.severity)
    vetoes = [note for note in notes if note.decision is not Decision.PASS]
    items = tuple(f"{note.case_id}: {note.words}" for note in notes)
    if not vetoes:
        explanation = (
            "No critical case does worse than on the base."
            if _compares(evidence, policy)
            else "No critical case fails."
        )
        return Verdict(
            CRITICAL_CASES, "built_in", Decision.PASS, "critical_cases_hold", explanation, items=items
        )
    first = vetoes[0]
    alike = [note.case_id for note in vetoes if note.reason == first.reason]
    named = some([f"`{case_id}`" for case_id in alike])
    what, why = _SUMMARIES[first.reason]
    retryable = first.decision is Decision.INSUFFICIENT_EVIDENCE and any(n.remedy == _RETRY for n in vetoes)
    # A rerun alone would not settle it while one case needs more.
    own = (note.remedy for note in vetoes if note.reason == first.reason and note.remedy != _RETRY)
    remedy = _REMEDIES.get(first.reason) or next(own, _RETRY)
    if (
        first.reason == "critical_case_failing"
        and evidence.base_problem
        and policy.critical.when != "failing"
    ):
        why = "the base could not be evaluated, so even a failure that it shares counts"
        remedy = "Make each one pass, or run again if the base was only out of reach."
    return Verdict(
        *(CRITICAL_CASES, "built_in", first.decision, first.reason),
        explanation=f"Critical case{'s' if alike[1:] else ''} {named} {what}: {why}.",
        remedy=remedy,
        rerun_could_help=retryable,
        cases=tuple(note.case_id for note in vetoes),
        items=items,
    )


def _compares(evidence: Evidence, policy: Policy) -> bool:
    return "base" in evidence.sides and policy.critical.when == "regressed"


def _notes(evidence: Evidence, policy: Policy, pooled: Sequence[int]) -> Iterator[_Note]:
    judged: dict[str, dict[str, list[Judgment]]]
    judged = {case.id: defaultdict(list) for case in evidence.measurements.cases if case.critical}
    criteria = {
        criterion.name for criterion in policy.ruled(evidence.measurements.criteria) if criterion.pass_fail
    }
    for judgment in evidence.measurements.judgments if judged else ():
        if judgment.case_id in judged and judgment.criterion in criteria:
            judged[judgment.case_id][judgment.criterion].append(judgment)
    for case_id, by_criterion in judged.items():
        applicable = [js for js in by_criterion.values() if any(j.score is not None or j.failure for j in js)]
        if not applicable:
            words = "no pass/fail criterion that a rule names applies to it"
            yield _Note(case_id, Decision.INSUFFICIENT_EVIDENCE, "critical_case_unjudged", words)
        for judgments in applicable:
            yield from filter(None, (_note(evidence, policy, judgments, repeats) for repeats in pooled))


def _note(evidence: Evidence, policy: Policy, judgments: list[Judgment], repeats: int) -> _Note | None:
    case_id, criterion = judgments[0].case_id, judgments[0].criterion
    compares = _compares(evidence, policy)
    bad_score = 1 if policy.lower_is_better(criterion) else 0

    def tally(side: Side, confirmed: bool) -> _Tally:
        own = [
            j
            for j in judgments
            if j.side == side and (j.repeat < repeats if j.purpose is Purpose.LOOK else confirmed)
        ]
        missing = [j for j in own if j.score is None]
        return _Tally(sum(j.score == bad_score for j in own), len(own) - len(missing), missing)

    base, head = tally("base", False), tally("head", False)
    suspect = compares and head.worse_than(base)
    if suspect:
        base, head = tally("base", True), tally("head", True)
    words = f"fails {criterion} {head.how_often} on the head" + (f", {base.how_often} on the base" * compares)
    # A head that always passes cannot be worse, whatever became of the base.
    missing = head.missing + (base.missing if head.failed and compares else [])
    if head.failed and not compares:
        decision, reason = Decision.FAIL, "critical_case_failing"
    elif missing:
        failure = missing[0].failure
        why = failure.kind if failure else "not applicable"
        words = f"{criterion} is missing on the {missing[0].side} ({why})"
        remedy = _recovery(evidence, missing)
        return _Note(case_id, Decision.INSUFFICIENT_EVIDENCE, "critical_case_missing", words, suspect, remedy)
    elif not head.failed:
        return None
    elif not head.worse_than(base):
        return _Note(case_id, Decision.PASS, "", words, suspect)
    elif base.failed == 0 and head.failed == head.observed:
        decision, reason = Decision.FAIL, "critical_case_regressed"
    else:
        decision, reason = Decision.MANUAL_REVIEW, "critical_case_unstable"
    refusal = refusals.of_criterion(criterion, evidence.measurements.criteria, policy)
    if refusal and refusals.overrides(refusal, decision):
        decision, reason = Decision.MANUAL_REVIEW, "evaluator_not_validated"
    return _Note(case_id, decision, reason, words, suspect)


def _recovery(evidence: Evidence, missing: list[Judgment]) -> str:
    if evidence.subject.command == "scores":
        return "Score them on both sides and compare again."
    stuck = [judgment for judgment in missing if not judgment.failure or judgment.failure.permanent]
    if not stuck:
        return _RETRY
    if stuck[0].side == "base":
        return "The base has no verdict to compare with, so make the head pass them."
    if stuck[0].failure:
        return "Fix the error that keeps the answer from coming."
    return "Have the head give an answer that the criterion applies to."
