"""What a run tells its reports and its receipt of the requests, for systems that are only their requests."""

import pytest

from oloproof_action.records import Case, Touch
from oloproof_action.replay.replay import Replay
from oloproof_action.replay.traces import ReplayedSystem, Slot
from oloproof_action.store.shelves import replay_shelf
from support.provider import Reply
from support.relaying import asking, call, config_of, exchange, suite_of

PATTERN = r"(?<=is day )\d+"


@pytest.mark.parametrize(
    ("base", "head", "shown"),
    [
        ("ab", "ac", (2, "b", "c")),
        ("ab", "a", (2, "small", "")),
        ("a", "ab", (2, "", "small")),
        ("a b", "a c", (1, "b", "c")),
    ],
)
def test_a_touched_case_has_its_first_request_that_differs(push, base, head, shown):
    case = push(base, head).requests.cases["c1"]
    found = case.difference
    assert (found.number, found.base.split("\n")[0], found.head.split("\n")[0]) == shown
    assert case.touch is Touch.TOUCHED


@pytest.mark.parametrize(("base", "head"), [("a", "c"), ("c", "b")])
def test_a_difference_is_left_out_if_a_sides_request_is_no_longer_kept(push, resources, base, head):
    push("a", "b")
    resources.store.discard(replay_shelf("config", "request"))
    case = push(base, head).requests.cases["c1"]
    assert (case.touch, case.difference) == (Touch.TOUCHED, None)


def test_a_repeat_of_one_side_alone_is_no_difference(push):
    requests = push("a b", "a", is_tool=True).requests
    assert (requests.unattributed_difference, requests.cases) == (None, {})


def test_one_replayed_repeat_is_enough_to_need_a_live_try(push):
    requests = push("a b", "c b").requests
    assert (requests.head_was_replayed, requests.cases["c1"].was_replayed) == (True, True)


def test_a_receipt_has_the_time_of_each_call_that_got_all_of_its_replies(push, clock):
    pushed = push("a", "b")
    head = pushed.sides["head"]
    call(head, Slot("idle", 0))
    call_id, _ = head.open_call(Slot("failed", 0))
    exchange(head.exchanges, call_id, asking("a"))
    exchange(head.exchanges, call_id, asking("b"), Reply({}, 400))
    head.close_call(call_id)
    first_repeat = pushed.replay.requests({key: key for key in ("input", "idle", "failed")}).first_repeat
    assert (first_repeat.reply_times, first_repeat.had_to_draw_afresh) == ([clock.now], False)


def test_a_head_that_sends_what_cannot_be_replayed_had_to_draw_afresh(push):
    pushed = push("a", "b")
    exchange(pushed.sides["head"].exchanges, 0, asking(previous_response_id="r1"))
    assert pushed.replay.requests({"c1": "input"}).first_repeat.had_to_draw_afresh


def test_the_hosts_that_a_side_reached_instead_of_a_model_are_remembered(push):
    first = push("a", "#")
    call(first.sides["head"], Slot("input", 0))
    first.sides["head"].exchanges.note_tunnel("other.test")
    assert first.replay.requests({}).tunnelled == push("a", "#").requests.tunnelled == ["other.test"]


def drift_of(resources, split="dev", sent_as="requests", ignore=()):
    """Return the pattern that is advised when one base names another day in its next run."""
    suite = suite_of(config_of({"replay_ignore": list(ignore)}), [Case("c1", split=split)])
    spec = config_of().system
    for text in ("It is day 1", "It is day 2"):
        systems = {"base": ReplayedSystem(spec, "base", {}), "head": ReplayedSystem(spec, text, {})}
        replay = Replay(systems, suite, resources)
        call(replay.open_sides()["base"], Slot("input", 0), **{sent_as: [text]})
    return replay.requests({"c1": "input"}).drift


@pytest.mark.parametrize("sent_as", ["requests", "pooled"])
@pytest.mark.parametrize(("split", "drift"), [("dev", PATTERN), ("holdout", "")])
def test_a_drift_is_quoted_only_from_requests_that_can_hold_no_holdout_case(resources, split, drift, sent_as):
    assert drift_of(resources, split, sent_as) == drift


def test_a_pattern_that_the_head_has_added_is_not_advised(resources):
    assert drift_of(resources, ignore=[PATTERN]) == ""
