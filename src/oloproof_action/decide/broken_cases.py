"""The built-in rule `broken-cases`: a slice that collapsed, and whatever `confirmed_breaks` asks for."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from oloproof_action.decide.collapses import Collapse, find_collapses
from oloproof_action.decide.findings import Finding
from oloproof_action.decide.rechecks import Rechecks, Status
from oloproof_action.infer.inference import Samples
from oloproof_action.records import BROKEN_CASES, WHOLE_SUITE, Decision, Look, Reason
from oloproof_action.suite.policy import Policy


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
    confirmed = rechecks.ids(Status.CONFIRMED)
    if confirmed and policy.confirmed_breaks == "fail":
        return BrokenCasesFinding(BROKEN_CASES, Decision.FAIL, Reason.CONFIRMED_BREAKS, confirmed)
    if collapses := find_collapses(rechecks, samples, policy, look):
        cases = list(dict.fromkeys(case_id for collapse in collapses for case_id in collapse.broken))
        return BrokenCasesFinding(
            BROKEN_CASES, Decision.MANUAL_REVIEW, Reason.SLICE_COLLAPSED, cases, collapses
        )
    if policy.confirmed_breaks == "show":
        return None
    if confirmed:
        return BrokenCasesFinding(BROKEN_CASES, Decision.MANUAL_REVIEW, Reason.CONFIRMED_BREAKS, confirmed)
    unchecked = [*rechecks.ids(Status.PENDING, Status.UNCHECKED), *_may_have_broken(samples, policy, look)]
    if unchecked:
        cases = list(dict.fromkeys(unchecked))
        return BrokenCasesFinding(
            BROKEN_CASES,
            Decision.INSUFFICIENT_EVIDENCE,
            Reason.BREAKS_UNCHECKED,
            cases,
            calls_short=rechecks.calls_to_finish,
        )
    return BrokenCasesFinding(BROKEN_CASES, Decision.PASS, Reason.NO_CONFIRMED_BREAKS)


def _may_have_broken(samples: Samples, policy: Policy, look: Look) -> list[str]:
    """Return the cases in which a missing repeat, on either side, could hide a break."""
    ids: list[str] = []
    for criterion in policy.ruled(samples.evidence.measurements.criteria):
        table = samples.table(criterion, look.repeats)
        at = samples.eligible(table, WHOLE_SUITE)
        hidden = table.may_hide_a_break(policy.lower_is_better(criterion.name))
        ids += samples.index.ids(at[hidden[at]])
    return ids
