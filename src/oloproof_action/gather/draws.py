"""What to ask a source for next. Deciding asks for more evidence here, and nowhere else. Pure.

A case that scores worse is *in doubt*, and is repeated on both sides until its test settles.
Under replay the head gets the base's replies wherever it sends the base's requests, so only an altered
request or the code after the model can make it worse. Before a block, the base is asked afresh, in case the
provider's model has changed. Before a PASS on recordings, a few cases are tried live.
"""

from collections.abc import Collection, Sequence
from typing import Protocol

from msgspec import Struct

from oloproof_action.change.policies import Policies
from oloproof_action.decide.case_tests import CRITICAL_REPEATS, CaseTest, examine_cases
from oloproof_action.decide.critical import short_of_repeats
from oloproof_action.decide.drift import examine_drift
from oloproof_action.decide.gate import Findings, decide
from oloproof_action.decide.looks import looks_to_come, rules_in_force, wants_repeats
from oloproof_action.decide.release import release
from oloproof_action.decide.scopes import scoped_rules
from oloproof_action.gather import live_try
from oloproof_action.gather.endings import problem_in
from oloproof_action.gather.live_try import TryLive
from oloproof_action.infer.inference import Samples
from oloproof_action.infer.schedule import could_pass, doublings, rerun_look, schedule
from oloproof_action.records import BOTH_SIDES, SUITE_CHANGES, Action, Draw, Evidence, LeftOpen, Reason, Side

_REPEATS_OF_A_MISS = 8  # on the base, which cost far less than the whole head on new replies


class Allowance(Struct, frozen=True):
    """What one run may draw."""

    replicates: int = 1  # the repeats of the first draw
    reruns: int = 0  # asked for so far, by this run or an earlier one on the same files
    for_later: bool = False  # a push to main, which stores what pull requests will need of their base


class StartAgain(Struct, frozen=True):
    """A step of the loop: drop the evidence so far, since stored answers or recordings have misled."""

    stored_before: float = 0.0  # when the provider's model had changed: all that is older is discarded
    head_live: bool = False  # the live try went wrong, so the head gets new replies alone


Step = Draw | TryLive | StartAgain


class Source(Protocol):
    def collect(self, step: Step) -> None:
        """Carry out a step, from the store where the store has the answers."""

    def evidence(self) -> Evidence:
        """Return all that has been collected so far."""


def next_draw(samples: Samples, policies: Policies, allowance: Allowance) -> Step | None:
    """Return the next step, which is a draw, a live try or a new start. Return None to end the loop."""
    evidence = samples.evidence
    policies = policies.directed(evidence.measurements.criteria)
    if not evidence.measurements.draws:
        return first_draw(evidence, allowance.replicates)
    needs = _Needs(samples, policies, allowance)
    if evidence.requests and evidence.requests.live_tries:
        return needs.after_a_try()
    if problem_in(evidence):
        return needs.new_base()
    # A shard cannot know whether the whole suite is settled, or what blocks.
    findings = None if evidence.shard else decide(samples, policies)
    return needs.more_repeats(findings) or needs.new_base() or needs.first_try(findings)


def first_draw(evidence: Evidence, replicates: int) -> Draw:
    return Draw(evidence.measurements.cases, range(replicates))


class _Needs:
    """The reasons to go on after the first draw. A method returns None where its reason does not apply."""

    def __init__(self, samples: Samples, policies: Policies, allowance: Allowance) -> None:
        self._samples = samples
        self._evidence = samples.evidence
        self._measured = samples.evidence.measurements
        self._policy = policies.deciding
        self._allowance = allowance

    def more_repeats(self, findings: Findings | None) -> Draw | None:
        """Return more repeats, of the suite or of single cases."""
        if self._evidence.cut_short:
            return None
        if findings is None:  # a shard
            tests = examine_cases(self._samples, self._policy)
            return self.every_look() or self.single_cases(tests) or self.base_afresh()
        if findings.stop is LeftOpen.ALREADY_FAILED:
            return self.for_later() or self.base_afresh(findings)
        # A rerun comes after all that the run before it drew, so that what that run found stands.
        return (
            self.first_look(findings)
            or self.single_cases(findings.tests)
            or self.next_look(findings)
            or self.look_at_falls(findings)
            or self.for_later()
            or self.rerun(findings)
            or self.base_afresh(findings)
        )

    def new_base(self) -> StartAgain | None:
        """Return a new start, if the provider's model has changed since the base's answers were stored."""
        if self._evidence.base_renewed:
            return None
        drift = examine_drift(self._evidence, self._policy)
        return StartAgain(stored_before=drift.stored_before) if drift.has_moved else None

    def first_try(self, findings: Findings | None) -> TryLive | None:
        """Return a try on new replies, if the head may pass on recorded replies."""
        evidence = self._evidence
        if not (evidence.requests and evidence.requests.head_was_replayed):
            return None
        if self._allowance.for_later or evidence.subject.system_unchanged:
            return None
        if findings and self._holds_back(findings):
            return None
        return live_try.new_try(evidence, self._policy)

    def after_a_try(self) -> Step | None:
        """Return another try, or a new start of the head on new replies if its misses are no chance."""
        evidence = self._evidence
        tries = live_try.tries_that_count(evidence, self._policy)
        if not tries:
            return live_try.new_try(evidence, self._policy)
        if not live_try.went_wrong(tries):
            return live_try.further_try(evidence, self._policy)
        check = self._of_cases(live_try.cases_that_may_be_flaky(evidence), _REPEATS_OF_A_MISS, ("base",))
        if check.calls("base") and not evidence.cut_short:
            return check
        return StartAgain(head_live=True)

    def first_look(self, findings: Findings) -> Draw | None:
        """Return the first look over the suite. No case is in doubt before it has those repeats."""
        over_suite = [finding for finding in findings.measured if finding.rule.over == "suite"]
        if all(finding.look.is_preview for finding in over_suite):
            return self._look(findings, self._measured.reruns)
        return None

    def next_look(self, findings: Findings) -> Draw | None:
        """Return the next look of an open rule, unless that look could not matter."""
        return None if findings.stop else self._look(findings, self._measured.reruns)

    def rerun(self, findings: Findings) -> Draw | None:
        """Return the first look of the next rerun, if one was asked for and a rule is still open."""
        if self._measured.reruns >= self._allowance.reruns:
            return None
        return self._look(findings, self._measured.reruns + 1)

    def single_cases(self, tests: Sequence[CaseTest]) -> Draw | None:
        """Return the critical cases' repeats on the head, and then more of the cases in doubt."""
        evidence = self._evidence
        if evidence.requests and evidence.requests.cached_repeats and self._measured.first_repeats > 1:
            return None  # the rules decline, and a cache would answer these repeats too
        is_compared = "base" in evidence.sides and not evidence.sides_identical
        if short := short_of_repeats(evidence, self._policy, every_one=is_compared):
            # A head that replays is given its base's replies, and one system's answers stand for both sides.
            needs_base = evidence.requests is not None or evidence.subject.system_unchanged
            return self._of_cases(short, CRITICAL_REPEATS, BOTH_SIDES if needs_base else ("head",))
        due = [test for test in tests if test.is_due]
        if not due:
            return None
        repeats = min(test.wanted for test in due)
        case_ids = {test.case.id for test in due if test.wanted == repeats}
        return self._of_cases(case_ids, repeats, BOTH_SIDES)

    def look_at_falls(self, findings: Findings) -> Draw | None:
        """Return the next planned repeats, if nothing else can tell whether a blocking case has broken."""
        if self._evidence.capabilities.single_cases or not self._policy.has_rule_over("suite"):
            return None
        if findings.stop is LeftOpen.CASES_BROKE:
            return None
        for test in findings.tests:
            would_block = test.is_critical or self._policy.on_breaks != "show"
            if would_block and test.wanted and test.scores.fell_every_time:
                return self._next_of(doublings(self._measured.first_repeats, self._policy))
        return None

    def base_afresh(self, findings: Findings | None = None) -> Draw | None:
        """Return new repeats of the base where it scored better, before its stored answers block."""
        if findings and not findings.block_on_the_base:
            return None
        wanted = examine_drift(self._evidence, self._policy).wanted
        if not wanted:
            return None
        repeats = min(repeats for _, repeats in wanted)
        case_ids = {case_id for case_id, of_case in wanted if of_case == repeats}
        return self._of_cases(case_ids, repeats, ("base",))

    def for_later(self) -> Draw | None:
        """Return what a small edit will need of its base: the second look, and the critical cases."""
        if not self._allowance.for_later:
            return None
        over_suite = [rule for rule in self._policy.rules if rule.over == "suite"]
        margins = [rule for rule in over_suite if rule.margin is not None]
        sizes = []
        for scoped in scoped_rules(margins, self._measured.cases):
            looks = schedule(scoped.rule, scoped.scope, self._samples, self._policy, reruns=0)
            measure = self._samples.measure(scoped.rule.metric)
            if measure is None:
                continue
            groups = self._samples.groups(measure, scoped.scope)
            if could_pass(scoped.rule, measure.range, groups, looks[0]):
                sizes += [look.repeats for look in looks[:2]]
        if draw := self._next_of(sizes):
            return draw
        short = short_of_repeats(self._evidence, self._policy, every_one=True)
        return self._of_cases(short, CRITICAL_REPEATS, BOTH_SIDES) if short else None

    def every_look(self) -> Draw | None:
        """Return the next repeats that any rule could need."""
        rules = rules_in_force(self._evidence, self._policy)
        is_over_suite = [rule.over == "suite" for rule in rules]
        if any(is_over_suite):
            sizes = doublings(self._measured.first_repeats, self._policy)
            if draw := self._next_of(sizes):
                return draw
        rerun = self._measured.reruns + 1
        if rerun > self._allowance.reruns or not rules:
            return None
        looks = [rerun_look(rule, rerun, self._evidence, self._policy) for rule in rules]
        repeats = max(look.repeats for look in looks)
        return self._of_suite(repeats, rerun, optional=all(is_over_suite))

    def _holds_back(self, findings: Findings) -> bool:
        """Return whether a finding blocks the head's answers, or would if the head had not relaxed a rule."""
        for finding in (*findings.rules, *findings.built_in):
            blocks = release(finding, self._policy, self._evidence) is Action.BLOCK
            if (blocks and finding.id != SUITE_CHANGES) or finding.reason is Reason.RULE_RELAXED:
                return True
        return False

    def _look(self, findings: Findings, rerun: int) -> Draw | None:
        """Return the draw for the earliest look that an open rule may still take, up to this rerun."""
        sizes = []
        optional = True
        for finding in findings.measured:
            if not wants_repeats(finding, self._evidence):
                continue
            for look in looks_to_come(finding, self._samples, self._policy, rerun):
                sizes.append(look.repeats)
                # A rule over traffic has no earlier look of this rerun to be decided on.
                optional &= finding.rule.over == "suite"
        return self._of_suite(min(sizes), rerun, optional) if sizes else None

    def _next_of(self, sizes: Sequence[int]) -> Draw | None:
        later = [repeats for repeats in sizes if repeats > self._measured.repeats]
        return self._of_suite(min(later), self._measured.reruns, optional=True) if later else None

    def _of_suite(self, repeats: int, rerun: int, optional: bool) -> Draw:
        measured = self._measured
        numbers = range(measured.repeats, max(repeats, measured.repeats))
        return Draw(measured.cases, numbers, rerun=rerun, optional=optional, in_hand=measured.cases_ahead())

    def _of_cases(self, case_ids: Collection[str], repeats: int, sides: Sequence[Side]) -> Draw:
        measured = self._measured
        return Draw(
            [case for case in measured.cases if case.id in case_ids],
            range(measured.repeats, repeats),
            sides,
            is_whole=False,
            rerun=measured.reruns,
            optional=True,
            in_hand=measured.cases_ahead(),
        )
