"""What to ask a source for next. Deciding asks for more evidence here, and nowhere else. Pure."""

from dataclasses import dataclass

from oloproof_action.decide.critical import to_confirm
from oloproof_action.decide.looks import decide_rules, wants_repeats
from oloproof_action.infer.inference import Samples, infer
from oloproof_action.records import Draw, Evidence, Purpose
from oloproof_action.runs.endings import outage_in_reruns, problem_in
from oloproof_action.suite.policy import Policy

CONFIRMING_REPEATS = 3


@dataclass(frozen=True)
class Allowance:
    """What one run may draw."""

    replicates: int = 1  # the repeats of the first look
    reruns: int = 0  # asked for so far, by this run or an earlier one on the same files
    single_cases: bool = True  # whether the source can repeat some cases without the others


def next_draw(evidence: Evidence, policy: Policy, allowance: Allowance) -> Draw | None:
    """Return what is worth paying for next, or None if the evidence is all that the run will get."""
    if not evidence.measurements.looks:
        return Draw(evidence.measurements.cases, range(allowance.replicates))
    if problem_in(evidence):
        return None
    samples = infer(evidence)
    return _confirmation(samples, policy, allowance) or _rerun(samples, policy, allowance)


def _confirmation(samples: Samples, policy: Policy, allowance: Allowance) -> Draw | None:
    """Draw fresh repeats of the critical cases that look broken."""
    if not allowance.single_cases:
        return None
    suspects = to_confirm(samples, policy)
    if not suspects:
        return None
    cases = [case for case in samples.evidence.measurements.cases if case.id in suspects]
    return Draw(cases, range(CONFIRMING_REPEATS), Purpose.CONFIRMATION)


def _rerun(samples: Samples, policy: Policy, allowance: Allowance) -> Draw | None:
    """Draw the next rerun's repeats, if one was asked for and a rule is still open."""
    evidence = samples.evidence
    rerun = len(evidence.measurements.looks)
    if rerun > allowance.reruns:
        return None
    # A shard cannot know whether the whole is settled, so it draws every look that was asked for.
    if not evidence.shard:
        if outage_in_reruns(evidence, rerun - 1):
            return None
        if not any(wants_repeats(finding, evidence) for finding in decide_rules(samples, policy)):
            return None
    first = allowance.replicates + (rerun - 1) * policy.reruns.repeats
    return Draw(evidence.measurements.cases, range(first, first + policy.reruns.repeats), rerun=rerun)
