"""A request is found under the key that 1dc86d0 gave it. The keys are as that version printed them."""

import json

import pytest

from oloproof_action.replay.matching import Incoming
from oloproof_action.replay.recordings import Recordings
from oloproof_action.replay.released_keys import ReleasedKeys
from oloproof_action.suite.system import SystemSpec
from support.relaying import QUESTION, asking, exchange

SPEC = SystemSpec(callable="a:b", secrets=["KEY", "PW"])
ENVIRON = {"KEY": "sk-a-real-key", "PW": "a-password"}
BEARER, BASIC = ("Authorization", "Bearer sk-a-real-key"), ("Authorization", "Basic YW5hOg==")
WITH_A_LOGIN = "ce16861e6227089db5a750738b6fe827"
WITHOUT_A_KEY = "5440c02b3eb048d914dfb7e215ce535e"


def find(key, written_as, headers, body=QUESTION, network=None):
    url = "https://llm.test/v1/chat/completions"
    incoming = Incoming("POST", url, headers, json.dumps(body).encode(), written_as)
    return ReleasedKeys({key}, SPEC, ENVIRON, network or {}).find(incoming)


@pytest.mark.parametrize(
    ("key", "request_"),
    [
        ("e458da49fdfaaa1febce6ef5dae67d16", ("", [BEARER], QUESTION | {"user": "ana"})),
        ("34ec839c1bf477dabbbe382c48c68b2f", ("llm.test:443", [BEARER])),
        ("9cc4aeb6a0f36df074ce8f7d6505ddf9", ("", [BEARER, ("x-portkey-provider", "openai")])),
        (WITH_A_LOGIN, ("ana:a-password@llm.test", [BASIC])),
        (WITHOUT_A_KEY, ("ana:written@llm.test", [BASIC])),
    ],
    ids=["a label", "the usual port", "a header with key in its name", "a login and a key", "a login"],
)
def test_a_request_is_found(key, request_):
    assert find(key, *request_) == key


@pytest.mark.parametrize(
    "request_",
    [("bo:a-password@llm.test", [BASIC]), ("llm.test", [BEARER]), ("ana:a-password@llm.test", [BEARER])],
)
def test_a_request_with_another_login_or_none_is_not(request_):
    assert find(WITH_A_LOGIN, *request_) is None


def test_a_request_through_another_proxy_is_not():
    assert find(WITHOUT_A_KEY, "ana:written@llm.test", [BASIC], network={"HTTPS_PROXY": "a hash"}) is None


def test_the_relay_looks_for_a_reply_under_its_released_key(behind, monkeypatch):
    monkeypatch.setattr(Recordings, "released_keys", lambda self: {WITHOUT_A_KEY})
    side = behind("https://ana:written@llm.test/v1")
    side.exchanges.is_dry_run = True
    del side.client.headers["accept"]
    side.client.post(side.url, content=json.dumps(QUESTION))
    assert side.log.trace().requests == {WITHOUT_A_KEY}


def test_a_request_that_no_released_version_recorded_has_todays_key_or_none(behind, monkeypatch):
    monkeypatch.setattr(Recordings, "released_keys", lambda self: {WITHOUT_A_KEY})
    side = behind("http://llm.test/v1")
    for request in (asking("a"), asking("b"), asking()._replace(content=b"no JSON")):
        exchange(side.exchanges, 1, request)
    assert sorted(map(len, side.log.trace().requests)) == [0, 32, 32]
