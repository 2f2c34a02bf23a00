"""Telling a provider's changed model from a change that broke cases."""

import random

import pytest
from msgspec.structs import replace

from oloproof_action.decide.drift import examine_drift
from oloproof_action.records import Criterion, Decision, Draw, Execution, RequestCounts, Requests, Subject
from support.drawn import LABEL, MARGIN, ONE_SYSTEM, answered, dated, evidence, policy, with_criterion
from support.scripted import Scripted, breaking

FLOOR = {"id": "rule", "metric": "label", "min": 0.99}
NO_REGRESSIONS = {"id": "rule", "metric": "label", "max_regressions": 0}
DAY = 86_400


def with_stored_base(source, stored):
    plain = source.evidence
    source.evidence = lambda: dated(plain(), stored)
    return source


@pytest.mark.parametrize("chance", [0.2, 0.5])
def test_a_base_that_was_only_lucky_has_not_moved(chance):
    for seed in range(10):
        luck = random.Random(seed)
        source = with_stored_base(
            Scripted(100, lambda *_, luck=luck: float(luck.random() < chance)), stored=1
        )
        result = source.decide({"id": "rule", "metric": "label", "max_regressions": 0}, confirm_calls=0)
        assert result.blocking and ("base",) in [draw.sides for draw in source.draws]
        assert not examine_drift(result.evidence, policy()).has_moved


def test_criteria_that_fail_together_are_one_coincidence():
    """One flaky case passed twice, and has failed since. That is no likelier a change under three names."""
    source = Scripted(10, lambda side, n, repeat: float(n > 0 or (side == "base" and repeat < 2)))
    source.collect(Draw(source.evidence().measurements.cases, range(6)))
    given = source.evidence()
    for name in ("tone", "safe"):
        given = with_criterion(given, ["110000 000000", *["111111 111111"] * 9], Criterion(name))
    rules = [MARGIN | {"id": name, "metric": name} for name in ("label", "tone", "safe")]
    assert not examine_drift(dated(given, stored=2), policy(*rules)).has_moved


def test_nothing_is_asked_where_nothing_blocks():
    source = with_stored_base(Scripted(200, lambda side, n, repeat: float(side == "base" or n > 0)), stored=1)
    assert (source.decide(MARGIN, confirm_calls=0).decision, source.calls) == (Decision.PASS, 400)


def drift_of(texts, stored, rules=(), **fields):
    return examine_drift(dated(answered(texts, **fields), stored), policy(*rules))


FELL = "1111111100000000 0"  # the base passed while it was stored, and now fails as the head does


@pytest.mark.parametrize(
    ("texts", "has_moved"),
    [
        ([FELL], True),
        ([FELL] + ["1 1"] * 100, True),
        ([FELL] + ["0 0"] * 11, True),
        ([FELL] + ["0 0"] * 12, False),  # among so many that the head fails, one such fall may be luck
        ([FELL] * 2 + ["0 0"] * 100, True),
        ([FELL, "1111111111111111 0"], True),
        (["1111111111111111 0"] * 5, False),
        (["1111111100000000 1"], False),
    ],
)
def test_the_model_has_moved_if_the_base_falls_beyond_the_luck_of_all_failing_cases(texts, has_moved):
    assert drift_of(texts, stored=8).has_moved is has_moved


@pytest.mark.parametrize(
    "fields",
    [
        {"subject": ONE_SYSTEM},
        {"subject": Subject("run")},
        {"criterion": replace(LABEL, pass_fail=False, pairwise=True)},
    ],
)
def test_only_a_base_that_is_graded_apart_can_show_that_the_model_moved(fields):
    drift = drift_of([FELL], stored=8, **fields)
    assert (drift.has_moved, drift.wanted) == (False, ())


@pytest.mark.parametrize(
    ("base", "single_cases", "repeats"),
    [
        ("1", True, 3),
        ("10", True, 3),
        ("111", True, None),
        ("110", True, None),
        ("1??", True, None),
        ("100", True, 5),
        ("11000", True, 9),
        ("1" + "0" * 12, True, 17),
        ("1" + "0" * 16, True, None),
        ("100", False, 5),
        ("10000", False, None),
        ("0", True, None),
    ],
)
def test_the_base_is_asked_again_while_it_does_about_as_the_head_does(base, single_cases, repeats):
    drift = drift_of([f"{base} 0"], stored=1, single_cases=single_cases)
    assert dict(drift.wanted).get("c0") == repeats


def test_the_bases_lead_is_measured_from_the_heads_score():
    stars = Criterion("label", (1, 5), pass_fail=False)
    assert dict(drift_of(["533 2", "544 2", "532 2"], stored=1, criterion=stars).wanted) == {"c0": 5, "c2": 5}


@pytest.mark.parametrize(
    ("base_at", "head_at", "requests_made", "is_asked"),
    [
        (1 * DAY, 3 * DAY, None, True),
        (3 * DAY - 60, 3 * DAY, None, True),
        (3 * DAY, 3 * DAY, None, False),
        (1 * DAY, 2 * DAY, None, True),
        (2 * DAY - 60, 2 * DAY, None, False),  # an earlier run paid for both sides together
        (2 * DAY - 60, 2 * DAY, 0, False),
        (2 * DAY - 60, 2 * DAY, 5, True),  # a replayed answer is as old as its reply
        (0, 3 * DAY, None, False),
    ],
)
def test_only_a_base_from_before_the_heads_run_is_asked_again(base_at, head_at, requests_made, is_asked):
    requests = None if requests_made is None else Requests({"head": RequestCounts(made=requests_made)})
    given = evidence(["1 0", "1 1"], created_at=3 * DAY, requests=requests)
    executions = [
        Execution("base", "c0", 0, created_at=base_at),
        Execution("head", "c0", 0, created_at=head_at),
        Execution("base", "c1", 0, created_at=3 * DAY),
        Execution("head", "c1", 0, created_at=1),
    ]
    given = replace(given, measurements=replace(given.measurements, executions=executions))
    assert bool(examine_drift(given, policy()).wanted) is is_asked


@pytest.mark.parametrize(
    ("rule", "keys", "is_critical", "is_asked"),
    [
        (NO_REGRESSIONS, {}, False, True),
        (MARGIN, {"confirmed_breaks": "fail"}, False, True),
        (MARGIN, {}, True, True),
        (MARGIN, {"critical": {"when": "failing"}}, True, False),
        (FLOOR, {}, False, False),
        (MARGIN | {"requires_manual_review": True}, {}, False, False),
    ],
)
def test_the_base_is_asked_again_only_before_a_block_that_rests_on_it(rule, keys, is_critical, is_asked):
    source = Scripted(200, breaking(0), lambda n: {"critical": is_critical and n == 0})
    assert with_stored_base(source, stored=16).decide(rule, **keys).blocking
    assert (("base",) in [draw.sides for draw in source.draws]) is is_asked


def test_the_criteria_share_the_chance_of_a_false_alarm():
    texts = [FELL] + ["0 0"] * 11
    given = with_criterion(dated(answered(texts), stored=8), ["1 1"] * 12, Criterion("tone"))
    assert examine_drift(given, policy()).has_moved
    assert not examine_drift(given, policy(MARGIN, MARGIN | {"id": "tone", "metric": "tone"})).has_moved
