"""A head gets an earlier head's draws all or not at all."""

import random

import pytest

from oloproof_action.records import FirstRepeat, HeadDraws, Requests
from oloproof_action.replay.choice import HeadChoice
from oloproof_action.replay.recordings import Trace


def traces(requests, owners):
    """One request for each case: a letter of `requests`, whose reply the same place of `owners` paid for."""
    return {str(n): Trace({f"{request}{n}": owners[n]}) for n, request in enumerate(requests)}


def owners_given(requests, earlier, own=None, order=None):
    """Who paid for each reply of the head H, whose base B sent only `a`. Earlier heads come latest first."""
    base = traces("a" * len(requests), "B" * len(requests))
    recorded = [
        entry for side in (base, *earlier.values()) for each in side.values() for entry in each.given.items()
    ]
    choice = HeadChoice("H", own or {}, earlier)
    choice.begin_draw(base.keys(), base)
    given, wanted = {}, order or range(len(requests))
    while wanted:
        borrowed = {}
        for n in wanted:
            draw = f"{requests[n]}{n}"
            chosen = choice.choose(str(n), draw, {owner for each, owner in recorded if each == draw})
            choice.note_end_of_call(str(n), [draw])
            given[n] = chosen.owner or "H"
            if chosen.is_borrowed:
                borrowed[n] = {draw: chosen.owner}
        wanted = [n for n in borrowed if not choice.may_keep(str(n), borrowed[n])]
    return "".join(given[n] for n in sorted(given))


ONE = {"1": traces("bba", "11B")}
TWO = {"2": traces("bca", "22B"), **ONE}


@pytest.mark.parametrize(
    ("requests", "earlier", "owners"),
    [
        ("aaa", ONE, "BBB"),
        ("bba", ONE, "11B"),
        ("bca", ONE, "HHB"),
        ("bbc", ONE, "HHH"),
        ("baa", ONE, "HBB"),  # taking the edit back where it was unlucky
        ("bbaa", ONE, "11BB"),  # an added case that the change does not touch
        ("bbab", ONE, "HHBH"),
        ("bca", TWO, "22B"),
        ("bba", TWO, "11B"),
        ("bc", {"2": traces("cc", "22"), "1": traces("bb", "11")}, "HH"),  # the best of two heads
        ("bb", {"1": traces("bb", ["1", None])}, "1H"),  # a request that an outage left unanswered
        ("b", {"1": {"0": Trace({"b0": "1", "second step": "1"})}}, "H"),
        ("b", {"run": {"0": Trace({"b0": "1"}, picked_freely=True)}}, "H"),
    ],
)
def test_whose_draws_a_head_gets(requests, earlier, owners):
    assert owners_given(requests, earlier) == owners


def test_a_head_that_once_drew_afresh_borrows_nothing_when_it_goes_on():
    assert owners_given("bba", ONE, own=traces("b", "H"), order=[1, 2]) == "HB"
    assert owners_given("bba", ONE, own=traces("b", "1"), order=[1, 2]) == "1B"


def test_in_any_order_a_head_gets_exactly_one_earlier_heads_draws_or_none():
    rng = random.Random(13)
    for _ in range(500):
        heads = {name: "".join(rng.choices("ab", k=3)) for name in "321"}
        earlier = {
            name: traces(sent, sent.replace("a", "B").replace("b", name)) for name, sent in heads.items()
        }
        requests = "".join(rng.choices("ab", k=3))
        lender = next((name for name, sent in heads.items() if sent == requests), "H")
        owners = owners_given(requests, earlier, order=rng.sample(range(3), 3))
        assert owners == requests.replace("a", "B").replace("b", lender)


@pytest.mark.parametrize(("lenders", "merged"), [("11", HeadDraws.EARLIER_HEAD), ("12", HeadDraws.MIXED)])
def test_shards_may_not_take_the_best_of_two_earlier_heads(lenders, merged):
    shards = [
        Requests(head_draws=HeadDraws.EARLIER_HEAD, first_repeat=FirstRepeat("requests", [], paid_by=lender))
        for lender in lenders
    ]
    assert Requests.of_shards(shards).head_draws is merged
