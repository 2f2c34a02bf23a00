"""What the store gives back of a run's recordings, and what a rehearsal makes of them."""

import json
from contextlib import ExitStack

import pytest

from oloproof_action.providers.redaction import redactor
from oloproof_action.providers.usage import Usage
from oloproof_action.replay.matching import read_request
from oloproof_action.replay.recordings import Recording, Recordings, zstd
from oloproof_action.replay.replay import free_history
from oloproof_action.replay.swapping import swap_replies, usage_of_runs
from oloproof_action.replay.traces import Trace
from oloproof_action.store.shelves import replay_shelf
from support.relaying import config_of, resources_in


def keep_as_released(resources, content):
    header = json.dumps(["application/json", 1, 4, [100, None, None, None, None], []]).encode()
    resources.store.put(
        replay_shelf("config", "reply", "key"), "own", zstd.compress(header + b"\n" + content)
    )


def test_the_latest_head_of_an_owner_comes_last_and_once(recordings):
    for fingerprint in ("a", "b", "a"):
        recordings.keep_head("own", fingerprint)
    assert recordings.heads() == {"own": ["b", "a"]}


@pytest.mark.parametrize(
    ("indent", "times"), [(None, [1]), (0, [1, 1.5, 2, 2.5, 3, 3.5, 4])], ids=["one line", "several"]
)
def test_a_released_versions_reply_is_paced_evenly_and_counted_again(resources, recordings, indent, times):
    body = {"text": "Hello", "usage": {"prompt_tokens": 100, "cached_tokens": 60}}
    content = json.dumps(body, indent=indent).encode()
    keep_as_released(resources, content)
    recording = recordings.replies("key")["own"]
    assert recording.timed_chunks() == list(zip(times, content.splitlines(keepends=True), strict=True))
    assert recording.usage.cache_read_tokens == 60


def test_a_released_versions_reply_that_we_no_longer_read_keeps_its_counts(resources, recordings):
    keep_as_released(resources, b"no JSON")
    assert recordings.replies("key")["own"].usage.input_tokens == 100


def given(recordings, bodies, **usage):
    """Keep one run of a system that sent these bodies. Each reply is its request's name."""
    spec, keys = config_of().system, {}
    for name, body in bodies.items():
        request = read_request("http://llm.test/responses", [], json.dumps(body).encode(), spec, redactor({}))
        keys[name] = f"{request.key}.slot.0"
        recordings.keep_request(request)
        recordings.keep_reply(
            keys[name], Recording("own", 0, name.encode(), "", [(0, 1)], 0, Usage(**usage), [])
        )
    owners = dict.fromkeys(keys.values(), "own") | {"failed.slot.0": None}
    recordings.keep_trace(free_history("system"), "slot", Trace(owners), 0)
    return keys


@pytest.mark.parametrize(("answered", "model"), [("big", "big"), (None, "small")])
def test_a_runs_usage_names_each_replys_model_or_else_its_requests(resources, recordings, answered, model):
    given(recordings, {"a": {"model": "small"}}, input_tokens=7, model=answered)
    [[usage]] = usage_of_runs(resources.store, "config", "system")
    assert (usage.input_tokens, usage.model) == (7, model)


def test_a_rehearsal_swaps_replies_only_within_one_step_of_the_system(resources, recordings, tmp_path):
    steps = {
        "answer": lambda n: {"messages": ["Answer.", f"Case {n}"]},
        "grade": lambda n: {"messages": ["Grade.", f"Case {n}"]},
        "cold": lambda n: {"messages": ["Grade.", f"Case {n}"], "temperature": 0},
        "personal": lambda n: {"system": f"You serve {n}.", "input": "Hi"},
        "plain": lambda n: {"input": f"Case {n}"},
        "listed": lambda n: {"input": [f"Case {n}"]},
        "longer": lambda n: {"input": "x" * n, "model": "big"},
    }
    keys = given(recordings, {f"{name} {n}": body(n) for name, body in steps.items() for n in (1, 2)})
    with ExitStack() as stack:
        scratch = resources_in(stack, tmp_path / "scratch").store
        swap_replies(resources.store, scratch, "config", "system")
        copy = Recordings(scratch, "config")
        swapped = {name: copy.replies(key)["own"].content.decode() for name, key in keys.items()}
    assert swapped == {f"{name} {n}": f"{name} {3 - n}" for name in steps for n in (1, 2)}
