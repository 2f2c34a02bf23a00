"""What to ask a source for next. Deciding asks for more evidence here, and nowhere else. Pure."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

from oloproof_action.base.values import digest
from oloproof_action.decide.critical import to_confirm
from oloproof_action.decide.findings import RuleFinding
from oloproof_action.decide.looks import decide_rules, rules_in_force, stopping_looks, wants_repeats
from oloproof_action.decide.rechecks import examine_worse_cases, to_recheck
from oloproof_action.gather.endings import outage_after_first_look, problem_in
from oloproof_action.infer.inference import Samples
from oloproof_action.infer.schedule import planned_looks, suite_rerun
from oloproof_action.plan.looks import repeats_worth_storing
from oloproof_action.records import Case, Draw, Evidence, Purpose
from oloproof_action.suite.policy import Policy, Rule

CONFIRMING_REPEATS = 3


@dataclass(frozen=True)
class Allowance:
    """What one run may draw."""

    replicates: int = 1  # the repeats of the first look
    reruns: int = 0  # asked for so far, by this run or an earlier one on the same files
    single_cases: bool = True  # whether the source can repeat some cases without the others
    for_later: bool = False  # a push to main, which stores what pull requests will need of their base


def next_draw(samples: Samples, policy: Policy, allowance: Allowance) -> Draw | None:
    """Return what is worth paying for next, or None if the evidence is all that the run will get."""
    evidence = samples.evidence
    if not evidence.measurements.looks:
        return first_draw(evidence, allowance.replicates)
    if problem_in(evidence) or evidence.cut_short:
        return None
    needs = _Needs(samples, policy, allowance)
    if needs.lost_a_side():
        return None
    # Re-checks come before a rerun, as they did in the run before it, so that what they found stands.
    return needs.confirmation() or needs.planned_look() or needs.recheck() or needs.rerun()


def first_draw(evidence: Evidence, replicates: int) -> Draw:
    return Draw(evidence.measurements.cases, range(replicates), look=replicates)


class _Needs:
    """The four reasons to draw again after the first look. Each returns its draw, if it applies now."""

    def __init__(self, samples: Samples, policy: Policy, allowance: Allowance) -> None:
        self._evidence = samples.evidence
        self._measured = samples.evidence.measurements
        self._policy = policy
        self._allowance = allowance
        self._samples = samples
        # Draws count calls, and one call to a tool may give several repeats, as Inspect's epochs do.
        self._repeats_a_call = max(self._measured.looks[0] // allowance.replicates, 1)

    def lost_a_side(self) -> bool:
        """Whether a later look got no answer from a side, which ends the run."""
        if self._evidence.shard or self._measured.repeats == self._measured.looks[0]:
            return False
        return outage_after_first_look(self._evidence, self._findings, self._policy) is not None

    def confirmation(self) -> Draw | None:
        """Fresh repeats of the critical cases that fail on the head."""
        if not self._allowance.single_cases:
            return None
        if suspects := to_confirm(self._samples, self._policy):
            return Draw(self._cases(suspects), range(CONFIRMING_REPEATS), Purpose.CONFIRMATION)
        return None

    def planned_look(self) -> Draw | None:
        """The next planned look, while a rule over the suite is open."""
        planned = planned_looks(self._measured.looks[0], self._policy)
        later = [look.repeats for look in planned if look.repeats > self._measured.repeats]
        if not (later and self._policy.has_rule_over("suite")):
            return None
        is_needed = any(rule.over == "suite" for rule in self._open_rules)
        if self._allowance.for_later:
            is_needed |= later[0] <= repeats_worth_storing(self._samples, self._policy)
        if not is_needed:
            return None
        return Draw(self._measured.cases, self._calls_up_to(later[0]), optional=True)

    def rerun(self) -> Draw | None:
        """The next rerun's repeats, if one was asked for and a rule is still open."""
        rerun = len(self._measured.looks)
        if rerun > self._allowance.reruns or not self._open_rules:
            return None
        claims = {rule.over for rule in self._open_rules}
        traffic_calls = self._allowance.replicates + rerun * self._policy.reruns.repeats
        repeats = 0
        if "traffic" in claims:
            repeats = traffic_calls * self._repeats_a_call
        if "suite" in claims:
            repeats = max(repeats, suite_rerun(self._measured.looks[0], rerun, self._policy).repeats)
        calls = self._calls_up_to(repeats)
        look = min(traffic_calls, calls.stop)
        return Draw(self._measured.cases, calls, look=look, rerun=rerun, optional=claims == {"suite"})

    def recheck(self) -> Draw | None:
        """One more round for the cases that scored worse and have not come back."""
        if not self._evidence.can_recheck:
            return None
        repeats = stopping_looks(self._findings, self._evidence, self._policy)[-1].repeats
        rechecks = examine_worse_cases(self._samples, self._policy, repeats)
        spent = [each.purpose for each in self._measured.executions].count(Purpose.RECHECK)
        ids, number = to_recheck(rechecks, self._policy.confirm_calls - spent)
        if not ids:
            return None
        pair = self._pair_of_rechecks()
        return Draw(self._cases(ids), range(number, number + 1), Purpose.RECHECK, optional=True, pair=pair)

    @cached_property
    def _findings(self) -> list[RuleFinding]:
        return decide_rules(self._samples, self._policy)

    @cached_property
    def _open_rules(self) -> Sequence[Rule]:
        if self._evidence.shard:  # it cannot know whether the whole is settled, so it draws every look
            return rules_in_force(self._evidence, self._policy)
        return [finding.rule for finding in self._findings if wants_repeats(finding, self._evidence)]

    def _pair_of_rechecks(self) -> str:
        """Return whose re-checks these are. A head that replays another's draws shares its re-checks."""
        fingerprints, requests = self._evidence.subject.fingerprints, self._evidence.requests
        if requests and requests.first_repeat:
            return digest({**fingerprints, "head": requests.first_repeat.owner})
        return digest(fingerprints)

    def _calls_up_to(self, repeats: int) -> range:
        made = self._measured.repeats // self._repeats_a_call
        return range(made, max(made, math.ceil(repeats / self._repeats_a_call)))

    def _cases(self, ids: Collection[str]) -> list[Case]:
        return [case for case in self._measured.cases if case.id in ids]
