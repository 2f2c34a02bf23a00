"""Which repeats each look pools, what it spends, and when a rule is frozen."""

import pytest

from oloproof_action.change.policies import Policies
from oloproof_action.decide.gate import decide
from oloproof_action.infer.inference import infer
from oloproof_action.infer.schedule import schedule
from oloproof_action.records import WHOLE_SUITE, Decision, Look, Subject
from support.drawn import MARGIN, ONE_SYSTEM, evidence, finding, policy

PASS, UNDECIDED, REVIEW, FAIL = Decision
PLANNED = [Look(repeats, 0.025 / 4) for repeats in (2, 4, 8, 16)]
RERUNS = [Look(32, 0.0025, 1), Look(64, 0.00125, 2)]


@pytest.mark.parametrize(
    ("over", "command", "first", "reruns", "expected"),
    [
        ("traffic", "compare", 1, 0, [Look(1, 0.025)]),
        ("traffic", "compare", 1, 2, [Look(1, 0.025), Look(4, 0.0025, 1), Look(7, 0.00125, 2)]),
        ("suite", "compare", 1, 0, PLANNED),
        ("suite", "compare", 1, 2, [*PLANNED, *RERUNS]),
        ("suite", "compare", 20, 1, [Look(20, 0.025), Look(40, 0.0025, 1)]),
        ("suite", "scores", 3, 0, [Look(3, 0.025)]),
    ],
)
def test_a_rule_takes_the_looks_that_were_planned_or_asked_for(over, command, first, reruns, expected):
    given = evidence([f"{'1' * first} {'1' * first}"] * 50, subject=Subject(command))
    deciding = policy(MARGIN | {"over": over})
    assert schedule(deciding.rules[0], WHOLE_SUITE, infer(given), deciding, reruns) == expected


@pytest.mark.parametrize("text", ["1 0", "0 1"])
def test_the_repeats_before_the_first_planned_look_settle_nothing(text):
    decided = finding(evidence([text] * 50), MARGIN | {"over": "suite"})
    assert (decided.decision, decided.look.is_preview) == (UNDECIDED, True)


@pytest.mark.parametrize(
    ("texts", "bar", "decision", "repeats"),
    [
        (["1111 1000"] * 72, MARGIN, PASS, 1),
        (["1000 0111"] * 6, MARGIN, FAIL, 1),
        (["1111 1000"] * 71, MARGIN, FAIL, 4),
        (["1000 1111"] * 71, MARGIN, PASS, 4),
        (["1111 1111"] * 71, MARGIN, UNDECIDED, 4),
        (["1111 1000"] * 71, {"max_regressions": 0}, PASS, 1),
    ],
)
def test_a_rule_is_frozen_at_the_look_that_settles_it(texts, bar, decision, repeats):
    decided = finding(evidence(texts, looks=(1, 4)), bar)
    assert (decided.decision, decided.look.repeats) == (decision, repeats)


@pytest.mark.parametrize(("size", "decision"), [(117, PASS), (116, UNDECIDED)])
def test_a_rerun_needs_more_evidence_than_a_first_look(size, decision):
    given = evidence(["10 01"] * 8 + ["11 11"] * (size - 8), looks=(1, 2))
    assert finding(given, MARGIN, reruns={"repeats": 1}).decision is decision


def test_an_unchanged_system_is_read_once():
    assert finding(evidence(["11 11"], looks=(1, 2), subject=ONE_SYSTEM), {"min": 0.9}).look.repeats == 1


@pytest.mark.parametrize(("size", "alpha"), [(72, 0.025), (9, 0.0025)])
def test_the_figures_pool_every_repeat_at_the_level_of_the_latest_look_that_a_rule_needed(size, alpha):
    given = evidence(["1111 1111"] * size, looks=(1, 4))
    rules = MARGIN, MARGIN | {"id": "wide", "margin": 0.9}
    assert decide(infer(given), Policies(policy(*rules))).last_look == Look(4, alpha, 1)
