"""Every block names a way forward, even where no approval is on offer."""

import pytest
from msgspec.structs import replace

from oloproof_action import pipeline
from oloproof_action.change.policies import Policies
from oloproof_action.errors import Cause
from oloproof_action.explain.steps import next_step
from oloproof_action.gather.stops import stopped
from oloproof_action.records import (
    BUILT_IN,
    Criterion,
    Decision,
    Evidence,
    Inherited,
    Problem,
    Reason,
    Refusal,
    Requests,
    Result,
    RunState,
    SuiteChanges,
    UsageMetric,
    Verdict,
)
from oloproof_action.report import markdown
from support.comments import PARSERS, Page
from support.drawn import MARGIN, ONE_SYSTEM, concluded, costing, evidence, policy
from support.scripted import CRASH, Scripted

NO_APPROVAL = {"approvals": {"lift": []}}
SOUND = ["1 1"] * 80
WIDE = {"margin": 0.9}
LOWER = {"direction": "max"}
BETTER = {"kind": "superiority"}
SAME = {"kind": "equivalence", "margin": 0.05}
JUDGE = Criterion("label", judge=True)

NEVER_BLOCK = {
    Reason.LOWER_BOUND_MEETS_MINIMUM,
    Reason.UPPER_BOUND_MEETS_MAXIMUM,
    Reason.INTERVAL_WITHIN_MARGINS,
    Reason.OBSERVED_FAILURES_WITHIN_LIMIT,
    Reason.OBSERVED_REGRESSIONS_WITHIN_LIMIT,
    Reason.NOTHING_CHANGED,
    Reason.NO_CONFIRMED_BREAKS,
    Reason.CRITICAL_CASES_HOLD,
}


def under(given, bar=WIDE, **keys):
    return concluded(given, {"id": "rule", "metric": "label"} | bar, **NO_APPROVAL, **keys)


def critical(text, changes=None, **keys):
    given = evidence([text, *SOUND], lambda n: {"critical": n == 0}, suite_changes=changes or SuiteChanges())
    return under(given, **keys)


def crashing(critical):
    def score(side, n, repeat):
        return CRASH if (side, n) == ("head", 0) else 1.0

    source = Scripted(20, score, lambda n: {"critical": critical and n == 0})
    breaks = "show" if critical else "review"
    return source.decide(MARGIN | WIDE, confirmed_breaks=breaks, **NO_APPROVAL)


def refused(reason):
    return under(evidence(SOUND, criterion=Criterion("label", refusal=Refusal(reason, "Why.", "Mend it."))))


def judged_by_position():
    given = evidence(SOUND, criterion=Criterion("label", pass_fail=False, pairwise=True))
    judgments = [replace(each, orders_contradict=True) for each in given.measurements.judgments]
    return under(replace(given, measurements=replace(given.measurements, judgments=judgments)))


def in_two_slices(n):
    return {"metadata": {"category": n < 8}}


def relaxed():
    policies = Policies(head=policy(MARGIN | WIDE), base=policy(**NO_APPROVAL))
    return pipeline.conclude(evidence(["1 0"] * 6), policies)


def inherited(reason=Reason.INHERITED):
    rule = Verdict("rule", BUILT_IN, Decision.MANUAL_REVIEW, reason, "Inherited.")
    return Result(Evidence(), Inherited(Decision.MANUAL_REVIEW, [rule]))


BLOCKS = {
    "upper_bound_below_minimum": lambda: under(evidence(["1 0"] * 6), {"min": 0.9}),
    "lower_bound_above_maximum": lambda: under(evidence(["0 1"] * 6), {"max": 0.1}),
    "interval_overlaps_threshold": lambda: under(evidence(["1 1"] * 6), {"min": 0.9}),
    "lower_bound_above_margin": lambda: under(evidence(["0 1"] * 6), MARGIN | LOWER),
    "upper_bound_below_margin": lambda: under(evidence(["1 0"] * 6), MARGIN),
    "interval_overlaps_margin": lambda: under(evidence(["1 1"] * 6), MARGIN),
    "difference_above_zero": lambda: under(evidence(["0 1"] * 6), BETTER | LOWER),
    "difference_below_zero": lambda: under(evidence(["1 0"] * 6), BETTER),
    "interval_overlaps_zero": lambda: under(evidence(["1 1"] * 6), BETTER),
    "interval_outside_margins": lambda: under(evidence(["0 1"] * 6), SAME),
    "interval_overlaps_margins": lambda: under(evidence(["1 1"] * 6), SAME),
    "observed_failures_exceed_limit": lambda: under(evidence(["1 0"]), {"max_failures": 0}),
    "observed_regressions_exceed_limit": lambda: under(evidence(["1 0"]), {"max_regressions": 0}),
    "missing_could_change_outcome": lambda: under(evidence(["1 1", "1 ?"]), {"max_failures": 0}),
    "no_eligible_cases": lambda: under(evidence(["- -"])),
    "no_observations": lambda: under(evidence(["1 ?", "? 1"])),
    "missingness_exceeds_policy": lambda: under(
        evidence([*SOUND, "1 !"]), WIDE | {"max_missing_fraction": 0}
    ),
    "insufficient_support": lambda: under(evidence(SOUND), WIDE | {"min_support": 99}),
    "system_unchanged": lambda: under(evidence(SOUND, subject=ONE_SYSTEM), BETTER),
    "inherited": inherited,
    "entry_below_not_passed": lambda: inherited(Reason.ENTRY_BELOW_NOT_PASSED),
    "no_baseline": lambda: under(evidence(["! 1"])),
    "metric_removed": lambda: under(evidence(SOUND), WIDE | {"metric": "gone"}),
    "nothing_passes": lambda: under(evidence(["0 0"])),
    "no_declared_range": lambda: under(costing([(1, 1)]), {"metric": "cost_usd", "max": 2}),
    "score_out_of_range": lambda: under(evidence(["2 2"])),
    "unsupported_dependence_structure": lambda: under(
        costing([(1, 1)] * 2, UsageMetric("p50", "cost_usd", 0.5), case=lambda n: {"group_id": "one"}),
        {"metric": "p50", "max": 2},
    ),
    "evaluator_not_validated": lambda: under(evidence(SOUND, criterion=JUDGE)),
    "evaluator_not_validated of a critical case": lambda: under(
        evidence(["1 0", *SOUND], lambda n: {"critical": n == 0}, JUDGE)
    ),
    "judge_contradicts_itself": judged_by_position,
    "judges_differ": lambda: refused(Reason.JUDGES_DIFFER),
    "scales_differ": lambda: refused(Reason.SCALES_DIFFER),
    "tool_stopped_early": lambda: refused(Reason.TOOL_STOPPED_EARLY),
    "tests_skipped": lambda: refused(Reason.TESTS_SKIPPED),
    "failure_not_in_results": lambda: refused(Reason.FAILURE_NOT_IN_RESULTS),
    "cases_crash": lambda: crashing(critical=False),
    "critical_case_crashes": lambda: crashing(critical=True),
    "critical_case_unchecked": lambda: under(
        evidence(["1 0", *SOUND], lambda n: {"critical": n == 0}, single_cases=True, cut_short=True)
    ),
    "policy_requires_review": lambda: under(evidence(SOUND), WIDE | {"requires_manual_review": True}),
    "rule_relaxed": relaxed,
    "suite_changed": lambda: under(evidence(SOUND, suite_changes=SuiteChanges(["case c0 removed"]))),
    "evidence_replaced": lambda: under(evidence(SOUND, replaced=True)),
    "model_not_asked": lambda: under(evidence(SOUND, requests=Requests(asked_no_model=["head"]))),
    "confirmed_breaks": lambda: under(
        evidence(["11111111 00000000", *SOUND], single_cases=True), confirmed_breaks="review"
    ),
    "breaks_unchecked": lambda: under(evidence(["1 0", *SOUND], single_cases=True), confirmed_breaks="fail"),
    "slice_collapsed": lambda: under(evidence(["1 0"] * 8 + SOUND, in_two_slices)),
    "critical_case_regressed": lambda: critical("11111111 00000000"),
    "critical_case_failing": lambda: critical("0 0", critical={"when": "failing"}),
    "critical_case_unstable": lambda: critical("11111111 00001111"),
    "critical_case_new": lambda: critical("0 0", changes=SuiteChanges(added_cases=["c0"])),
    "critical_case_missing": lambda: critical("1 ?"),
    "critical_case_unjudged": lambda: critical("- -"),
    "no_eligible_cases that are critical": lambda: under(evidence(SOUND), critical={"ids": ["none"]}),
}


def test_each_reason_that_can_block_has_an_example():
    assert {Reason(name.split()[0]) for name in BLOCKS} == set(Reason) - NEVER_BLOCK


@pytest.mark.parametrize("name", BLOCKS)
def test_every_block_names_a_way_forward(name):
    result = BLOCKS[name]()
    assert {rule.reason for rule in result.blocking} == {name.split()[0]}
    for rule in result.blocking:
        alone = replace(result, ending=replace(result.ending, rules=[rule]))
        for on_github in (True, False):
            steps = " ".join(next_step(alone, on_github))
            assert steps and "/oloproof approve" not in steps and "can approve" not in steps


@pytest.mark.parametrize("name", BLOCKS)
def test_every_block_has_a_heading_of_its_own_cause_and_a_short_first_screen(name):
    result = BLOCKS[name]()
    screen = markdown.render(result, on_github=True).partition("<details>")[0]
    assert "a person must decide" not in screen and "**Next:**" in screen
    most_words = 120 if result.decision is Decision.INSUFFICIENT_EVIDENCE else 160
    assert len(Page(PARSERS["cmark-gfm"](screen)).text.split()) <= most_words


@pytest.mark.parametrize(
    ("state", "cause", "words"),
    [
        (RunState.CONFIG_ERROR, Cause.CRASH, "Make that fix"),
        (RunState.RUN_ERROR, Cause.MISSING_SECRETS, "Set the secret"),
        (RunState.RUN_ERROR, Cause.CRASH, "To try once more"),
        (RunState.RUN_ERROR, Cause.NOTHING_OBSERVED, "If the cause was temporary"),
        (RunState.PARTIAL, Cause.BUDGET, "To finish the run"),
    ],
)
def test_a_broken_run_names_a_way_forward(state, cause, words):
    [step] = next_step(stopped(Problem(state, cause, "It stopped.")), on_github=False)
    assert step.startswith(words)
