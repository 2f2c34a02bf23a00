"""Whose replies each side gets as one push follows another, for systems that are only their requests."""

import pytest
from msgspec.structs import replace

from oloproof_action.records import RequestCounts
from oloproof_action.replay.traces import WHOLE_RUN, Slot
from oloproof_action.store.shelves import answers_shelf
from support.relaying import Push, asking, call, exchange


def test_a_head_pays_only_for_what_its_base_does_not_ask(push):
    first = push("ab", "ac")
    assert first.requests.counts == {"base": RequestCounts(2), "head": RequestCounts(1, 1)}
    assert (first.requests.head_was_replayed, first.requests.has_earlier_replies) == (True, False)


@pytest.mark.parametrize(
    ("head", "paid", "is_taken_over", "is_afresh"),
    [("ac d #1", 0, True, False), ("ace d", 3, False, False), ("ac e", 2, False, True)],
)
def test_a_head_gets_all_of_an_earlier_heads_replies_or_none(push, head, paid, is_taken_over, is_afresh):
    first, second = push("ab", "ac d"), push("ab", head)
    assert (second.paid("base"), second.paid(), second.name == first.name) == (0, paid, is_taken_over)
    assert second.requests.has_earlier_replies is is_taken_over
    assert second.requests.first_repeat.had_to_draw_afresh is is_afresh


def test_a_head_that_one_dry_run_finds_the_same_did_not_draw_afresh_for_another(push):
    paying = push("ab a", "ab c")
    push("ab a", "ab a #1")
    third = push("ab a", "ab c #1")
    assert (third.name, third.requests.first_repeat.had_to_draw_afresh) == (paying.name, False)


def test_a_shard_takes_nothing_over(push):
    push("a", "b")
    assert push("a", "b #1", is_shard=True).paid() == 1


def test_a_head_without_a_key_is_not_remembered(push, resources):
    push("a", "b")
    Push(replace(resources, replays_without_key=True), "a", "c")
    assert [push("a", head).paid() for head in ("b #1", "c #1")] == [0, 1]


def test_a_merged_heads_replies_serve_it_as_main_and_as_the_next_base(push):
    push("a", "b")
    assert (push("b #1", "c").paid("base"), push(None, "b #2").paid()) == (0, 0)


def test_a_base_keeps_the_replies_that_it_had_as_main_though_newer_ones_are_on_record(push):
    merged = push("a", "b #1")
    push(None, "b")
    push("a", "bc")
    [trace] = push("b", "d").sides["base"].traces.values()
    assert list(trace.given.values()) == [merged.name]


def test_a_run_without_a_base_has_no_owner_and_no_head_takes_its_replies_over(push):
    alone = push(None, "b")
    assert (alone.name, alone.requests.head_was_replayed, push(None, "b").requests.head_was_replayed) == (
        "",
        False,
        True,
    )
    assert push("a", "b #1").paid() == 1
    assert push(None, "b #2").name == ""


@pytest.mark.parametrize(
    ("base", "head", "replaying", "name"), [("!a", "a", "head", "a"), ("a", "!a", "base", "")]
)
def test_only_a_side_that_asks_for_replay_gets_it(push, base, head, replaying, name):
    only = push(base, head)
    assert (list(only.sides), only.paid(replaying), only.name) == ([replaying], 1, name)


def test_a_head_that_paid_for_all_of_its_replies_was_not_replayed(push):
    assert not push("a", "b").requests.head_was_replayed


def test_a_head_that_adds_to_an_earlier_heads_replies_was_replayed_throughout(push):
    push("a", "b")
    later = push("a", "b #1")
    call(later.sides["head"], Slot("other", 0), "c")
    assert later.replay.requests({"c2": "other"}).head_was_replayed


@pytest.mark.parametrize("base", ["ab", None])
def test_a_head_that_goes_live_pays_for_every_reply_once(push, base):
    first = push(base, "ac").go_live()
    assert (first.paid(), first.requests.head_is_live, first.requests.head_was_replayed) == (2, True, False)
    second = push(base, "ac").go_live() if base is None else push(base, "ac #1")
    assert (second.paid(), second.requests.head_is_live, second.requests.head_was_replayed) == (0, True, True)
    assert second.name == first.name


def test_a_head_that_has_just_gone_live_is_not_tried_though_a_call_was_made_twice(push):
    live = push("a", "a #1").go_live()
    live.make_calls(live.sides["head"], "head")
    assert not live.replay.requests({"c1": "input"}).head_was_replayed


def test_a_head_that_goes_live_keeps_the_name_of_the_head_that_it_took_over(push):
    first = push("a", "ab")
    push("a", "ab #1").go_live()
    assert push("a", "ab #2").name == first.name


def test_a_head_that_went_live_alone_gets_no_new_roll_beside_a_base(push):
    alone = push(None, "ab").go_live()
    assert (alone.requests.cases["c1"].was_replayed, push("a", "ab").go_live().paid()) == (False, 0)


def test_heads_without_a_base_share_no_live_replies_and_leave_none_to_a_pull_request(push):
    assert [push(None, head).go_live().paid() for head in ("b", "b #1")] == [1, 1]
    assert not push("a", "b #2").requests.head_is_live


def test_starting_again_discards_older_recordings_and_the_answers_that_rest_on_them(push, resources, clock):
    first = push("a", "ab")
    shelf = answers_shelf(first.sides["head"].answers_name)
    resources.store.put(shelf, "input", b"An answer")
    assert list(push("a", "ab") and resources.store.get(shelf)) == ["input"]
    clock.now += 60
    first.replay.start_again(clock.now, head_live=False)
    first.draw()
    assert (first.paid("base"), first.paid(), first.requests.head_is_live) == (1, 1, False)
    assert resources.store.get(shelf) == {}


def test_answers_are_kept_apart_for_each_base_and_each_owner(push):
    first, other_base = push("a", "b"), push("a #1", "b")
    names = [each.sides["head"].answers_name for each in (first, other_base)]
    names.append(first.go_live().sides["head"].answers_name)
    assert len(set(names)) == 3


def test_a_try_pays_again_only_after_a_setback(push, resources):
    replay = push("a", "a #1").replay
    paid = []
    for setbacks in (0, 0, 1):
        tried = replay.open_try(setbacks, (0, 1), resources)
        call(tried, Slot("input", 0), "a")
        paid.append(tried.exchanges.counts["input"].made)
    assert paid == [1, 0, 1]
    assert replay.requests({"c1": "input"}).counts["head"] == RequestCounts(2, 2)


def test_a_try_spends_from_its_own_resources(push, resources):
    own = replace(resources, some_cases_only=True)
    assert push("a", "a #1").replay.open_try(0, (0, 1), own).resources.some_cases_only


def test_a_tools_try_sends_a_stretch_of_its_requests_to_each_model(push, resources):
    def sent(side_replay):
        call_id, _ = side_replay.open_call(Slot(WHOLE_RUN, 0))
        requests = {text: asking(text, model="big" if text.isupper() else "small") for text in "abcdAB"}
        outcomes = {text: exchange(side_replay.exchanges, call_id, each) for text, each in requests.items()}
        side_replay.close_call(call_id)
        return "".join(text for text, outcome in outcomes.items() if outcome == "sent")

    tool = push("#1", "#2", is_tool=True)
    assert [sent(side_replay) for side_replay in tool.sides.values()] == ["abcdAB", ""]
    tries = [tool.replay.open_try(0, stretch, resources) for stretch in ((0.25, 0.5), (0.3, 0.75))]
    assert list(map(sent, tries)) == ["bA", "bcAB"]


def test_a_run_of_the_base_alone_counts_among_the_bases_requests(push):
    compared = push("a", "a #1")
    compared.replay.count_as_base(push(None, "bc").replay)
    assert compared.replay.requests({}).counts["base"] == RequestCounts(3)
