"""Which repeats each look pools, what it spends, and when a rule is frozen."""

from dataclasses import replace

import pytest

from oloproof_action.change.policies import Policies
from oloproof_action.decide.gate import decide
from oloproof_action.infer.inference import infer
from oloproof_action.infer.schedule import looks_taken
from oloproof_action.records import Decision, Evidence, Look, Measurements, Subject
from support.drawn import MARGIN, ONE_SYSTEM, evidence, finding, policy

PASS, UNDECIDED, REVIEW, FAIL = Decision
PLANNED = [Look(repeats, 0.025 / 4) for repeats in (1, 2, 4, 8)]
RERUNS = [Look(16, 0.0025, 1), Look(32, 0.00125, 2)]


@pytest.mark.parametrize(
    ("over", "command", "looks", "repeats", "expected"),
    [
        ("traffic", "compare", (1,), 8, [Look(1, 0.025)]),
        ("traffic", "compare", (1, 4, 7), 7, [Look(1, 0.025), Look(4, 0.0025, 1), Look(7, 0.00125, 2)]),
        ("suite", "compare", (1,), 4, PLANNED[:3]),
        ("suite", "compare", (1,), 16, PLANNED),
        ("suite", "compare", (1, 4), 15, PLANNED),
        ("suite", "compare", (1, 4, 7), 32, [*PLANNED, *RERUNS]),
        ("suite", "compare", (10, 13), 20, [Look(10, 0.025), Look(20, 0.0025, 1)]),
        ("suite", "compare", (8, 9, 10, 11), 64, [Look(8, 0.025), *RERUNS, Look(64, 0.000625, 3)]),
        ("suite", "scores", (3,), 3, [Look(3, 0.025)]),
    ],
)
def test_a_rule_takes_the_looks_that_were_planned_or_asked_for(over, command, looks, repeats, expected):
    given = Evidence(Subject(command), Measurements(looks=looks, further_repeats=repeats - looks[-1]))
    deciding = policy(MARGIN | {"over": over})
    assert looks_taken(deciding.rules[0], given, deciding) == expected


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
    assert (
        finding(evidence(["10 01"] * 8 + ["11 11"] * (size - 8), looks=(1, 2)), MARGIN).decision is decision
    )


def test_an_unchanged_system_is_read_once():
    assert finding(evidence(["11 11"], looks=(1, 2), subject=ONE_SYSTEM), {"min": 0.9}).look.repeats == 1


@pytest.mark.parametrize(
    ("size", "command", "last"),
    [(72, "compare", Look(1, 0.025)), (9, "compare", Look(4, 0.0025, 1)), (9, "run", Look(1, 0.025))],
)
def test_the_last_look_is_the_latest_that_any_rule_needed(size, command, last):
    given = replace(evidence(["1111 1111"] * size, looks=(1, 4)), subject=Subject(command))
    assert (
        decide(infer(given), Policies(policy(MARGIN, MARGIN | {"id": "wide", "margin": 0.9}))).last_look
        == last
    )


@pytest.mark.parametrize("order", [1, -1])
def test_the_last_look_pools_what_any_rule_needed_whatever_their_order(order):
    given = evidence(["11 11"] * 9, looks=(1,))
    given = replace(given, measurements=replace(given.measurements, further_repeats=1))
    rules = [MARGIN | {"id": "suite", "over": "suite"}, MARGIN][::order]
    assert decide(infer(given), Policies(policy(*rules))).last_look == Look(2, 0.025)


@pytest.mark.parametrize("order", [1, -1])
def test_a_rerun_stops_at_the_most_repeats_that_either_claim_took(order):
    given = evidence(["1111 1111"] * 9, looks=(1, 2))
    given = replace(given, measurements=replace(given.measurements, further_repeats=2))
    rules = [MARGIN | {"id": "suite", "over": "suite"}, MARGIN][::order]
    assert decide(infer(given), Policies(policy(*rules, max_repeats=2))).last_look == Look(4, 0.0025, 1)
