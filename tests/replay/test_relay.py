"""The relay between a real client and a loopback provider, with no child process."""

import gzip
import json
import random
import threading
import time
from contextlib import closing

import brotli
import httpx
import pytest

from oloproof_action.providers.redaction import redactor
from oloproof_action.replay import exchanges, forward, peers, recordings
from oloproof_action.replay.matching import read_request
from oloproof_action.replay.recordings import Recordings
from oloproof_action.store.store import Store
from oloproof_action.suite.system import SystemSpec
from support.provider import Provider, Reply, chat
from support.relaying import QUESTION, SECRETS, let_it_catch_up

SPEC = SystemSpec(callable="a:b")
STREAM_START = b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n"
FIRST, LAST = b'data: {"choices": [{"delta": {}}]}\n\n', b"data: [DONE]\n\n"


def chunk(content):
    return b"%x\r\n%s\r\n" % (len(content), content)


def test_each_sending_of_a_request_is_a_draw_and_a_later_call_gets_them_in_order(behind, model):
    side = behind(model.url)
    first = [side.ask().text, side.ask().text]
    side.begin_call()
    assert [side.ask().text, side.ask().text] == first
    assert (first[0] != first[1], model.count()) == (True, 2)


@pytest.mark.parametrize("failure", [Reply({}, 429, {"retry-after": "3"}), Reply({"error": "busy"})])
def test_a_failure_reaches_the_system_as_it_is_and_its_retry_takes_its_draw(behind, failure):
    replies = iter([failure, chat("Hello")])
    with Provider(lambda call: next(replies)) as provider:
        side = behind(provider.url)
        failed = side.ask()
        assert (failed.status_code, failed.json(), side.recorded) == (failure.status, failure.body, [])
        assert failed.headers.get("retry-after") == failure.headers.get("retry-after")
        answered = side.ask()
        side.begin_call()
        assert (side.ask().text, len(provider.calls)) == (answered.text, 2)


def test_a_stream_passes_as_it_comes_and_is_kept_before_its_client_hangs_up(behind, scripted):
    seen_first = threading.Event()

    def script(connection):
        connection.sendall(STREAM_START + chunk(FIRST))
        if seen_first.wait(5):
            connection.sendall(chunk(LAST[:9]) + chunk(LAST[9:]))
            connection.recv(1)

    side = behind(scripted(script))
    with side.client.stream("POST", side.url, json=QUESTION) as reply:
        for line in reply.iter_lines():
            seen_first.set()
            if "[DONE]" in line:
                break
    side.begin_call()
    replayed = side.ask()
    assert (replayed.content, replayed.headers["content-type"]) == (FIRST + LAST, "text/event-stream")


def test_a_stream_replays_in_its_chunks_and_no_sooner_than_they_came(behind, scripted):
    pieces = [FIRST[:12], FIRST[12:], LAST]

    def script(connection):
        connection.sendall(STREAM_START + chunk(pieces[0]))
        time.sleep(0.1)
        connection.sendall(chunk(pieces[1]) + chunk(pieces[2]) + chunk(b""))

    side = behind(scripted(script))
    side.ask()
    side.begin_call()
    started = time.monotonic()
    with side.client.stream("POST", side.url, json=QUESTION) as reply:
        assert list(reply.iter_raw()) == pieces
    assert time.monotonic() - started >= 0.1


def slowed(side):
    """Make the side's one recording take an hour, and begin the call that gets it."""
    [key], [recording] = side.log.given, side.recorded
    side.recordings.keep_reply(key, recording._replace(chunks=[(3600, len(recording.content))]))
    side.begin_call()


def test_an_unpaced_reply_comes_at_once_and_with_its_length(behind, model):
    side = behind(model.url)
    first = side.ask()
    slowed(side)
    side.exchanges.unpaced = {side.log.name}
    replayed = side.ask()
    assert (replayed.content, replayed.headers["content-length"]) == (first.content, str(len(first.content)))


def test_a_client_that_leaves_a_slow_recording_is_known_to_have_given_up(behind, model):
    side = behind(model.url)
    side.ask()
    slowed(side)
    with pytest.raises(httpx.ReadTimeout):
        side.ask(timeout=httpx.Timeout(5, read=0.05))
    for _ in range(2):
        let_it_catch_up(side)
    assert side.log.trace().gave_up


@pytest.mark.parametrize("sent", [b"", STREAM_START + chunk(FIRST)])
def test_a_connection_that_the_provider_cuts_is_cut_for_the_system(behind, scripted, sent):
    side = behind(scripted(lambda connection: connection.sendall(sent)))
    with pytest.raises(httpx.RemoteProtocolError):
        side.ask()
    assert side.recorded == []
    assert ("before their last event" in str(side.exchanges.notices)) == bool(sent)


def test_a_provider_that_hangs_is_left_when_the_system_gives_up(behind, scripted):
    left = threading.Event()
    side = behind(scripted(lambda connection: connection.recv(1) or left.set()))
    with pytest.raises(httpx.ReadTimeout):
        side.ask(timeout=0.3)
    assert left.wait(5) and side.recorded == []


@pytest.mark.parametrize(
    ("question", "answer"), [("x" * 300_000, "Hi"), ("Hi", "x" * 300_000)], ids=["in", "out"]
)
def test_what_is_over_the_limit_passes_whole_and_unrecorded(behind, monkeypatch, question, answer):
    for module in (peers, exchanges, forward):
        monkeypatch.setattr(module, "MAX_RECORDED_BYTES", 1000)
    with Provider(lambda call: chat(answer)) as provider:
        side = behind(provider.url)
        assert side.ask({"input": question}).json() == chat(answer).body
    assert (provider.calls[0].body, side.recorded) == ({"input": question}, [])
    assert "passed through unrecorded" in side.exchanges.notices[0]


@pytest.mark.parametrize(
    ("encoding", "compress"),
    [("gzip", gzip.compress), ("br", brotli.compress), ("zstd", recordings.zstd.compress)],
)
def test_a_compressed_reply_passes_as_it_is_and_replays_without_its_secret_stored(behind, encoding, compress):
    body = chat(f"Your key is {SECRETS['KEY']}").body
    packed = Reply(compress(json.dumps(body).encode()), headers={"content-encoding": encoding})
    with Provider(lambda call: packed) as provider:
        side = behind(provider.url)
        with side.client.stream("POST", side.url, json=QUESTION) as reply:
            assert b"".join(reply.iter_raw()) == packed.body
    side.begin_call()
    assert side.ask().json() == body
    assert SECRETS["KEY"].encode() not in side.recorded[0].content


def test_a_replayed_reply_has_the_providers_headers_but_no_credential(behind):
    headers = {"x-ratelimit-remaining-tokens": "99", "set-cookie": "session=1", "x-echo": SECRETS["KEY"]}
    with Provider(lambda call: Reply(chat("Hello").body, headers=headers)) as provider:
        side = behind(provider.url)
        side.ask()
    side.begin_call()
    side.client.cookies.clear()
    replayed = side.ask().headers
    assert (replayed["x-ratelimit-remaining-tokens"], replayed.get("set-cookie")) == ("99", None)
    assert SECRETS["KEY"] not in str(side.recorded)


def test_a_reply_is_counted_by_bedrocks_headers(behind):
    headers = {"X-Amzn-Bedrock-Input-Token-Count": "7", "X-Amzn-Bedrock-Output-Token-Count": "2"}
    with Provider(lambda call: Reply({"generation": "Hello"}, headers=headers)) as provider:
        side = behind(provider.url)
        side.client.post(f"{provider.url}/model/meta.llama3/invoke", json={"prompt": "Hi"})
    assert side.log.usage()[:4] == (7, 2, None, "meta.llama3")


@pytest.mark.parametrize("is_absolute", [True, False])
def test_a_redirect_within_the_provider_stays_behind_the_relay(behind, is_absolute):
    def answer(call):
        if call.path.startswith("/v2"):
            return chat("Hello")
        origin = provider.url.removesuffix("/v1") * is_absolute
        return Reply({}, 307, {"location": f"{origin}/v2/chat/completions"})

    with Provider(answer) as provider:
        side = behind(provider.url)
        assert side.ask(follow_redirects=True).json() == chat("Hello").body
    assert len(side.recorded) == 1


def test_prompts_that_share_their_text_take_little_room_and_read_back_whole(tmp_path):
    shared = random.Random(1).randbytes(4000).hex(" ", 3)
    bodies = [json.dumps({"input": f"{shared[:5000]} {n} {shared[5000:]}"}).encode() for n in range(200)]
    requests = [read_request("http://llm.test/responses", [], body, SPEC, redactor({})) for body in bodies]
    with closing(Store(tmp_path, 7)) as store:
        recordings = Recordings(store, "config")
        for request in requests:
            recordings.keep_request(request)
        assert Recordings(store, "config").request(requests[-1].key) == json.loads(requests[-1].shown)
    assert (tmp_path / "store.sqlite").stat().st_size < sum(map(len, bodies)) / 15
