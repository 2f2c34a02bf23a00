"""The built-in rule `broken-cases`: a slice that collapsed, and whatever `confirmed_breaks` asks for."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from oloproof_action.decide import trust
from oloproof_action.decide.findings import Finding
from oloproof_action.decide.rechecks import Rechecks, Status, WorseCase
from oloproof_action.diagnose.factors import slices_that_broke
from oloproof_action.infer.inference import Samples
from oloproof_action.infer.metrics import summarise
from oloproof_action.records import BROKEN_CASES, WHOLE_SUITE, Criterion, Decision, Look, Reason, Scope
from oloproof_action.suite.policy import Policy

# A slice has collapsed if this many of its cases broke, and this share of those that passed on the base.
_COLLAPSE_CASES = 4
_COLLAPSE_SHARE = 0.5
# A case worked on the base, in spite of a slip there, if this share of its repeats beat the worst score.
_WORKED_SHARE = 0.75


@dataclass(frozen=True)
class Collapse:
    scope: Scope
    criterion: str
    broken: Sequence[str]  # case ids
    passed_on_base: int


@dataclass(frozen=True)
class BrokenCasesFinding(Finding):
    cases: Sequence[str] = ()  # the ids behind the reason
    collapses: Sequence[Collapse] = ()
    calls_short: int = 0  # what finishing every re-check could still take


def decide_broken_cases(
    rechecks: Mapping[Look, Rechecks], samples: Samples, policy: Policy
) -> BrokenCasesFinding | None:
    """Decide on the cases that broke. Under `show` there is no such rule unless a slice collapsed.

    `rechecks` has an entry for the first run and for each rerun, which cannot take back a break.
    """
    if "base" not in samples.evidence.sides:
        return None
    *earlier, last = (_at_look(each, samples, policy, look) for look, each in rechecks.items())
    standing = [each for each in earlier if each and each.decision in (Decision.FAIL, Decision.MANUAL_REVIEW)]
    return max(filter(None, [last, *standing]), key=lambda each: each.decision.severity, default=None)


def _at_look(rechecks: Rechecks, samples: Samples, policy: Policy, look: Look) -> BrokenCasesFinding | None:
    rule_id = _free_id(policy)
    confirmed = rechecks.ids(Status.CONFIRMED)
    if confirmed and policy.confirmed_breaks == "fail":
        return BrokenCasesFinding(rule_id, Decision.FAIL, Reason.CONFIRMED_BREAKS, confirmed)
    if collapses := _collapses(rechecks, samples, policy, look):
        cases = list(dict.fromkeys(case_id for collapse in collapses for case_id in collapse.broken))
        return BrokenCasesFinding(rule_id, Decision.MANUAL_REVIEW, Reason.SLICE_COLLAPSED, cases, collapses)
    if policy.confirmed_breaks == "show":
        return None
    if confirmed:
        return BrokenCasesFinding(rule_id, Decision.MANUAL_REVIEW, Reason.CONFIRMED_BREAKS, confirmed)
    unchecked = [*rechecks.ids(Status.PENDING, Status.UNCHECKED), *_may_have_broken(samples, policy, look)]
    if unchecked:
        cases = list(dict.fromkeys(unchecked))
        return BrokenCasesFinding(
            rule_id,
            Decision.INSUFFICIENT_EVIDENCE,
            Reason.BREAKS_UNCHECKED,
            cases,
            calls_short=rechecks.calls_to_finish,
        )
    return BrokenCasesFinding(rule_id, Decision.PASS, Reason.NO_CONFIRMED_BREAKS)


def _free_id(policy: Policy) -> str:
    """Return the rule's id. A policy may have taken the usual one before this rule existed."""
    if any(rule.id == BROKEN_CASES for rule in policy.rules):
        return f"{BROKEN_CASES} (built in)"
    return BROKEN_CASES


def _may_have_broken(samples: Samples, policy: Policy, look: Look) -> list[str]:
    """Return the cases in which a missing repeat, on either side, could hide a break."""
    ids: list[str] = []
    for criterion in policy.ruled(samples.evidence.measurements.criteria):
        table = samples.table(criterion, look.repeats)
        at = samples.eligible(table, WHOLE_SUITE)
        hidden = table.may_hide_a_break(policy.lower_is_better(criterion.name))
        ids += samples.index.ids(at[hidden[at]])
    return ids


def _collapses(rechecks: Rechecks, samples: Samples, policy: Policy, look: Look) -> list[Collapse]:
    """Find the slices that the diagnosis names, and in which enough cases broke and did not come back."""
    evidence = samples.evidence
    broken = [case for case in rechecks.cases if _stays_broken(case, policy)]
    if len(broken) < _COLLAPSE_CASES:
        return []
    criteria = policy.ruled(evidence.measurements.criteria)
    metrics = [
        summarise(samples, each, WHOLE_SUITE, look, policy.lower_is_better(each.name)) for each in criteria
    ]
    trusted = [
        each for each in criteria if not trust.distrust(each.name, evidence.measurements.criteria, policy)
    ]
    collapses = []
    for scope in slices_that_broke(evidence.subject, evidence.measurements.up_to(look), metrics):
        candidates = (_collapse(scope, criterion, broken, samples, policy, look) for criterion in trusted)
        if collapse := next(filter(None, candidates), None):
            collapses.append(collapse)
    return collapses


def _stays_broken(case: WorseCase, policy: Policy) -> bool:
    """Whether a case fell to the worst score, and no repeat brought it back."""
    if case.criterion.pairwise:  # an answer that lost may still be a good one
        return False
    worst = policy.worst_score(case.criterion)
    if case.status is Status.CAME_BACK:
        return _only_the_base_slipped(case, worst)
    on_head = [judgment.score for judgment in case.looked if judgment.side == "head"]
    return all(score == worst for score in on_head)


def _only_the_base_slipped(case: WorseCase, worst: float | None) -> bool:
    """Whether the head never left the worst score, and tied with a base that mostly works."""
    judgments = [each for each in (*case.looked, *case.rechecked, *case.confirming) if each.score is not None]
    on_base = [each.score != worst for each in judgments if each.side == "base"]
    on_head = [each.score != worst for each in judgments if each.side == "head"]
    return not any(on_head) and sum(on_base) >= _WORKED_SHARE * len(on_base)


def _collapse(
    scope: Scope,
    criterion: Criterion,
    broken: Sequence[WorseCase],
    samples: Samples,
    policy: Policy,
    look: Look,
) -> Collapse | None:
    table = samples.table(criterion, look.repeats)
    at = samples.eligible(table, scope)
    passed = set(samples.index.ids(at[table.base_beats_worst(policy.lower_is_better(criterion.name))[at]]))
    fallen = [case for case in broken if case.criterion == criterion]
    base_slipped = {case.case_id for case in fallen if case.status is Status.CAME_BACK}
    passed |= base_slipped.intersection(samples.index.ids(at))
    ids = [case.case_id for case in fallen if case.case_id in passed]
    if len(ids) >= _COLLAPSE_CASES and len(ids) >= _COLLAPSE_SHARE * len(passed):
        return Collapse(scope, criterion.name, ids, len(passed))
    return None
