"""The loop's next step, for evidence that is written out."""

import pytest

from oloproof_action.gather.draws import Allowance, StartAgain
from oloproof_action.gather.live_try import TryLive
from oloproof_action.records import Requests, Subject, SuiteChanges
from support.drawn import MARGIN, ONE_SYSTEM, answered, dated, evidence, next_step

SUITE = MARGIN | {"over": "suite"}
FLOOR = {"id": "floor", "metric": "label", "min": 0.5}
STEADY = ["1 1"] * 100
REPLAYED = Requests(head_was_replayed=True)
SHARD = (1, 2)


def drawn(draw):
    return [case.id for case in draw.cases], draw.repeats.stop, draw.sides


def with_stored_base(texts, **fields):
    """Return evidence in which the base's first repeat is from an earlier run."""
    return dated(answered(texts, single_cases=True, **fields), stored=1)


@pytest.mark.parametrize(
    ("texts", "fields", "keys"),
    [
        (STEADY, {}, {}),
        (STEADY, {"shard": SHARD}, {}),
        (STEADY, {"suite_changes": SuiteChanges(["drops a case"])}, {}),  # an approval would let it merge
        (["1 0"] * 100, {}, {"block_on": []}),
    ],
)
def test_a_head_that_may_merge_on_recordings_is_tried_live(texts, fields, keys):
    assert isinstance(next_step(evidence(texts, requests=REPLAYED, **fields), **keys), TryLive)


@pytest.mark.parametrize(
    ("texts", "fields", "allowance"),
    [
        (["1 0"] * 100, {}, Allowance()),
        (STEADY, {"subject": ONE_SYSTEM}, Allowance()),
        (STEADY, {}, Allowance(for_later=True)),
    ],
)
def test_no_try_is_paid_for_where_it_could_change_nothing(texts, fields, allowance):
    assert next_step(evidence(texts, requests=REPLAYED, **fields), allowance=allowance) is None


@pytest.mark.parametrize("fields", [{}, {"shard": SHARD}])
def test_a_stored_base_is_asked_again_before_it_blocks(fields):
    draw = next_step(with_stored_base(["1 0"] * 20, **fields), confirm_calls=0)
    assert draw.sides == ("base",) and draw.optional


@pytest.mark.parametrize(("renewed", "starts_again"), [(False, True), (True, False)])
def test_a_base_whose_model_has_changed_is_started_again_but_only_once(renewed, starts_again):
    given = with_stored_base(["10000000 0"] * 20, base_renewed=renewed)
    assert isinstance(next_step(given, confirm_calls=0), StartAgain) is starts_again


def test_nothing_more_is_drawn_once_a_draw_was_cut_short():
    texts = ["1 0", *STEADY]
    assert next_step(evidence(texts, single_cases=True))
    assert next_step(evidence(texts, single_cases=True, cut_short=True)) is None


def test_cases_in_doubt_are_drawn_in_the_order_of_their_repeats():
    draw = next_step(evidence(["11 00", "1 0", *STEADY], single_cases=True))
    assert (drawn(draw), draw.optional) == ((["c1"], 2, ("base", "head")), True)


@pytest.mark.parametrize(
    ("fields", "sides"),
    [
        ({}, ("head",)),
        ({"requests": Requests()}, ("base", "head")),
        ({"subject": ONE_SYSTEM}, ("base", "head")),
    ],
)
def test_a_critical_cases_repeats_need_the_base_only_where_it_shares_them(fields, sides):
    fields = fields | {"single_cases": True, "suite_changes": SuiteChanges(added_cases=["c0"])}
    given = evidence(["0 0", *STEADY], lambda n: {"critical": n == 0}, **fields)
    assert drawn(next_step(given)) == (["c0"], 8, sides)


@pytest.mark.parametrize(("cached", "is_drawn"), [([], True), (["head"], False)])
def test_repeats_that_a_cache_would_answer_are_not_drawn(cached, is_drawn):
    requests = Requests(cached_repeats=cached)
    given = evidence(["11 00", *["11 11"] * 100], single_cases=True, requests=requests)
    assert bool(next_step(given)) is is_drawn


def test_a_tool_is_run_again_for_a_fall_only_under_a_rule_over_the_suite():
    given = evidence(["1 0", *STEADY * 3])
    draw = next_step(given, SUITE, confirmed_breaks="review")
    assert (draw.is_whole, draw.optional) == (True, True)
    assert next_step(given, MARGIN, confirmed_breaks="review") is None
    calling = evidence(["1 0", *STEADY * 3], single_cases=True)
    assert next_step(calling, SUITE, confirmed_breaks="review", confirm_calls=0) is None


@pytest.mark.parametrize("rule", [MARGIN, FLOOR | {"over": "suite"}])
def test_a_push_to_main_stores_further_looks_only_for_a_margin_over_the_suite(rule):
    given = evidence(STEADY, subject=Subject("run"))
    assert next_step(given, rule, allowance=Allowance(for_later=True)) is None


def test_a_shard_draws_every_look_if_any_rule_is_over_the_suite():
    assert next_step(evidence(STEADY, shard=SHARD), SUITE, FLOOR).repeats == range(1, 2)


def test_a_shards_rerun_serves_the_rule_that_needs_most_and_is_not_optional_for_traffic():
    given = evidence(["1111 1111"] * 100, shard=SHARD)
    rerun = Allowance(reruns=1)
    alone = [next_step(given, rule, allowance=rerun, max_repeats=4) for rule in (SUITE, FLOOR)]
    both = next_step(given, SUITE, FLOOR, allowance=rerun, max_repeats=4)
    assert [draw.optional for draw in (*alone, both)] == [True, False, False]
    assert both.repeats.stop == max(draw.repeats.stop for draw in alone)
