"""What written-out traces show of caches, and of sides that asked no model."""

from collections import Counter
from types import SimpleNamespace

import pytest

from oloproof_action.replay.comparison import Comparison
from oloproof_action.replay.traces import POOL, Slot, Trace
from oloproof_action.suite.system import SystemSpec

SPEC = SystemSpec(callable="app:answer", replay=True)


def side(repeats, spec):
    """By input, a text such as "ab a -": each repeat's requests, where `-` stands for none."""
    traces = {}
    for key, text in repeats.items():
        for repeat, requests in enumerate(text.split()):
            given = {f"{request}.{repeat}": "base" for request in requests.strip("-")}
            traces[Slot(key, repeat).name] = Trace(given)
    exchanges = SimpleNamespace(counts=Counter(), tunnelled=set(), saw_unreplayable=False)
    has_asked = any(trace.asked for trace in traces.values())
    return SimpleNamespace(
        traces=traces, has_asked=has_asked, spec=spec, exchanges=exchanges, answers_name="answers"
    )


def compared(base, head, spec=SPEC):
    sides = {"base": side(base, spec), "head": side(head, spec)}
    suite = SimpleNamespace(config=SimpleNamespace(system=SPEC), cases=[])
    store = SimpleNamespace(notes=lambda kind, names: {})
    resources = SimpleNamespace(host=SimpleNamespace(environ={}), store=store)
    recordings = SimpleNamespace(request=lambda key: None)  # no request's text is kept
    comparison = Comparison(sides, {}, "head", suite, resources, recordings)
    return comparison.requests({"c1": "one", "c2": "two"}, differs_unseen=False)


@pytest.mark.parametrize(
    ("head", "is_cached"),
    [
        ({"one": "a a", "two": "b b"}, False),
        ({"one": "a a", "two": "b -"}, True),
        ({"one": "a", "two": "b"}, False),  # only the base has had a second repeat
        ({"one": "- -", "two": "- -", POOL: "ab -"}, True),
        ({"one": "- -", "two": "-", POOL: "ab -"}, False),  # the case that was repeated may need no model
    ],
)
def test_one_repeat_without_its_request_shows_a_cache(head, is_cached):
    requests = compared({"one": "a a", "two": "b b"}, head)
    assert requests.cached_repeats == (["head"] if is_cached else [])


@pytest.mark.parametrize(
    ("base", "head", "unasked", "any_seen"),
    [("a", "a", [], True), ("a", "-", ["head"], True), ("-", "a", [], True), ("-", "-", [], False)],
)
def test_a_head_must_ask_if_the_base_asks_for_even_one_case(base, head, unasked, any_seen):
    requests = compared({"one": base, "two": "-"}, {"one": head, "two": "-"})
    assert (requests.asked_no_model, requests.any_seen) == (unasked, any_seen)
    assert not requests.nothing_matches


@pytest.mark.parametrize(
    ("system", "must_ask"),
    [
        ({"secrets": ["OPENAI_API_KEY"]}, True),
        ({"secrets": ["OURS"], "replay": ["https://gateway.test"]}, True),
        ({"secrets": ["OURS"]}, False),
        ({"replay": ["https://gateway.test"]}, False),
    ],
)
def test_a_side_that_was_called_must_ask_if_it_has_a_providers_key_or_a_gateways(system, must_ask):
    requests = compared({}, {"one": "-"}, SPEC.model_copy(update=system))
    assert requests.asked_no_model == (["head"] if must_ask else [])


def test_a_cache_shows_in_a_repeat_that_only_the_base_has_had():
    assert compared({"one": "a -"}, {"one": "a"}).cached_repeats == ["base"]
