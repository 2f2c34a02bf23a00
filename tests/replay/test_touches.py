"""Whether a change touched a case, for traces that are written out."""

import pytest

from oloproof_action.records import Touch
from oloproof_action.replay.touches import touch_of
from oloproof_action.replay.traces import Trace


def traces(**slots):
    """For each slot, a text such as "a:base b:": its requests, each with the owner of its reply, if any."""
    given = {name: [each.split(":") for each in text.split()] for name, text in slots.items()}
    return {name: Trace({key: owner or None for key, owner in pairs}) for name, pairs in given.items()}


@pytest.mark.parametrize(
    ("head", "touch"),
    [
        (traces(first="a:base", second="a:base", pool="p:base", later_pool="p:base"), Touch.UNTOUCHED),
        (traces(first="a:base", pool="p:base", third="a:head"), Touch.UNTOUCHED),
        (traces(first="a:base", second="b:head", pool="p:base"), Touch.TOUCHED),
        (traces(first="a:head", pool="p:base"), Touch.UNKNOWN),
        (traces(first="a:base", pool="q:head"), Touch.UNKNOWN),
        (traces(pool="p:base"), Touch.UNKNOWN),
    ],
)
def test_a_case_is_untouched_only_if_both_sides_got_the_same_replies_in_their_repeats(head, touch):
    base = traces(first="a:base", second="a:base", pool="p:base", later_pool="p:base")
    assert touch_of(base, head, ["first", "second", "third"], ["pool", "later_pool"]) is touch


def test_a_request_that_was_not_recorded_leaves_a_case_unknown():
    assert touch_of(traces(first="a:"), traces(first="a:"), ["first"], []) is Touch.UNKNOWN
