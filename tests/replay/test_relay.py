"""The relay between a real client and a loopback provider, with no child process."""

import base64
import gzip
import json
import random
import socket
import ssl
import subprocess
import threading
import weakref
from contextlib import ExitStack, closing, suppress
from types import SimpleNamespace

import httpx
import pytest

from oloproof_action.host import Host
from oloproof_action.providers.budget import Budget
from oloproof_action.providers.redaction import redactor, restorer
from oloproof_action.replay import exchanges, recordings, relay, server
from oloproof_action.replay.matching import read_request
from oloproof_action.replay.network import Network
from oloproof_action.replay.recordings import Recordings
from oloproof_action.replay.scopes import Scope
from oloproof_action.store.store import Store
from oloproof_action.suite.config import BudgetSpec
from oloproof_action.suite.system import SystemSpec
from support.provider import Provider, Reply, chat

SECRETS = {"KEY": "sk-a-real-key"}
QUESTION = {"model": "small", "messages": []}
STREAM_START = b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n"
FIRST, LAST = b'data: {"choices": [{"delta": {}}]}\n\n', b"data: [DONE]\n\n"


class Relayed:
    """One slot of one side, behind a relay."""

    def __init__(self, stack, folder, url, environ):
        store = stack.enter_context(closing(Store(folder / "store", 7)))
        resources = SimpleNamespace(
            host=Host({}), budget=Budget(BudgetSpec()), redact=redactor(SECRETS), restore=restorer(SECRETS)
        )
        system = SimpleNamespace(spec=SystemSpec(callable="a:b"), fingerprint="system", files={}, folder="")
        self.recordings = Recordings(store, "config")
        self.exchanges = exchanges.Exchanges(system, resources, self.recordings, [], paced=False)
        (folder / "connections").touch()
        addresses = {"URL": url, "UNUSED": "http://localhost:1"}  # as a provider's default is
        self.relay = relay.Relay(self.exchanges, addresses, Network(environ, folder), folder / "connections")
        stack.callback(self.relay.close)
        self.client = stack.enter_context(httpx.Client(trust_env=False, verify=False))
        self.url = self.relay.routes.addresses(1)["URL"] + "/chat/completions"
        self.begin_call()

    def begin_call(self):
        self.scope = self.exchanges.open_calls[1] = Scope("slot")

    def ask(self, body=QUESTION, **options):
        return self.client.post(self.url, json=body, **options)

    @property
    def recorded(self):
        return [each for draw in self.scope.exchanges for each in self.recordings.replies(draw).values()]


@pytest.fixture
def behind(tmp_path):
    with ExitStack() as stack:
        yield lambda url, **environ: Relayed(stack, tmp_path, url, environ)


@pytest.fixture
def scripted():
    """A provider that hands one connection, with its request read, to a script."""
    with socket.create_server(("127.0.0.1", 0)) as listener:

        def serve(script):
            with listener.accept()[0] as connection:
                received = b""
                while not received.endswith(b"}"):
                    received += connection.recv(1 << 16)
                script(connection)

        def start(script):
            threading.Thread(target=serve, args=(script,), daemon=True).start()
            return f"http://127.0.0.1:{listener.getsockname()[1]}/v1"

        yield start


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
    for module in (server, exchanges):
        monkeypatch.setattr(module, "MAX_RECORDED_BYTES", 1000)
    with Provider(lambda call: chat(answer)) as provider:
        side = behind(provider.url)
        assert side.ask({"input": question}).json() == chat(answer).body
    assert (provider.calls[0].body, side.recorded) == ({"input": question}, [])
    assert "passed through unrecorded" in side.exchanges.notices[0]


def test_a_secret_in_a_compressed_reply_is_not_stored_and_still_replayed(behind):
    body = chat(f"Your key is {SECRETS['KEY']}").body
    packed = Reply(gzip.compress(json.dumps(body).encode()), headers={"content-encoding": "gzip"})
    with Provider(lambda call: packed) as provider:
        side = behind(provider.url)
        assert side.ask().json() == body
    side.begin_call()
    assert side.ask().json() == body
    assert SECRETS["KEY"].encode() not in side.recorded[0].content


def test_a_path_without_the_runs_token_is_not_served(behind, model):
    side = behind(model.url)
    url = httpx.URL(side.url)
    for path in ("/v1/chat/completions", "/0" + url.path[1:], url.path.replace("_0_", "_2_")):
        assert side.client.post(url.copy_with(path=path), json=QUESTION).status_code == 404
    assert model.calls == []


def test_a_login_in_the_providers_address_reaches_the_provider(behind, model):
    behind(model.url.replace("//", "//team:a%20word@")).ask()
    [call] = model.calls
    assert call.headers["authorization"] == "Basic " + base64.b64encode(b"team:a word").decode()


def test_a_server_that_cannot_start_keeps_no_request_waiting(behind, model, monkeypatch):
    def out_of_files(*arguments):
        raise OSError("too many open files")

    monkeypatch.setattr(server, "Server", out_of_files)
    side = behind(model.url)
    with pytest.raises(OSError, match="too many open files"):
        side.relay.wait_until_serving()
    with pytest.raises(httpx.ConnectError):
        side.ask()


def test_the_systems_proxy_is_used_for_the_provider_and_not_for_the_relay(behind, model):
    side = behind("http://llm.test/v1", HTTP_PROXY=model.url.removesuffix("/v1"))
    side.ask(headers={"Authorization": "Bearer key"})
    [call] = model.calls
    assert (call.path, call.headers["authorization"]) == ("http://llm.test/v1/chat/completions", "Bearer key")
    assert side.relay.routes.settings({"NO_PROXY": "db.test"})["no_proxy"] == "db.test,127.0.0.1"


@pytest.mark.parametrize("proxy", ["ftp://127.0.0.1:1", "http://team:pass/word@127.0.0.1:1"])
@pytest.mark.parametrize("is_needed", [True, False])
def test_a_proxy_that_we_cannot_use_matters_only_if_it_is_needed(behind, model, proxy, is_needed):
    side = behind(model.url, HTTP_PROXY=proxy, NO_PROXY="" if is_needed else "127.0.0.1")
    with suppress(httpx.RemoteProtocolError):
        side.ask()
    notices = str(side.exchanges.notices)
    assert (len(side.recorded), "cannot use the proxy" in notices) == (not is_needed, is_needed)
    assert "pass" not in notices


@pytest.mark.parametrize(
    ("no_proxy", "is_direct"), [("10.0.0.0/8, 127.0.0.0/8", True), ("10.0.0.0/8", False)]
)
def test_a_range_of_addresses_bypasses_the_proxy(behind, model, no_proxy, is_direct):
    with Provider(lambda call: chat("Hello")) as proxy:
        behind(model.url, HTTP_PROXY=proxy.url.removesuffix("/v1"), NO_PROXY=no_proxy).ask()
    assert (model.count(), len(proxy.calls)) == (is_direct, not is_direct)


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


def test_a_burst_of_connections_is_queued_while_the_server_starts(behind, model):
    side = behind(model.url)
    side.relay.wait_until_serving()
    side.relay._listener.listen(1)  # as asyncio does
    with ExitStack() as stack:
        stack.enter_context(side.exchanges.lock)  # the server stalls at the first request
        for _ in range(20):
            connection = socket.create_connection(("127.0.0.1", httpx.URL(side.url).port), timeout=0.9)
            stack.enter_context(connection).sendall(b"GET %s HTTP/1.0\r\n\r\n" % httpx.URL(side.url).raw_path)
    assert side.ask().status_code == 200


@pytest.mark.parametrize("is_trusted", [True, False])
def test_a_private_authority_is_trusted_only_if_the_system_was_told_of_it(behind, tmp_path, is_trusted):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    made = [
        "-newkey",
        "ec",
        "-pkeyopt",
        "ec_paramgen_curve:P-256",
        "-nodes",
        "-keyout",
        key,
        "-out",
        certificate,
    ]
    names = ["-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run(["openssl", "req", "-x509", *made, *names], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    provider = Provider(lambda call: chat("Hello"))
    provider.socket = context.wrap_socket(provider.socket, server_side=True)
    with provider:
        environ = {"NODE_EXTRA_CA_CERTS": certificate.name} if is_trusted else {}
        side = behind(provider.url.replace("http", "https"), **environ)
        with suppress(httpx.RemoteProtocolError):
            side.ask()
    assert len(side.recorded) == is_trusted
    assert any("CERTIFICATE_VERIFY_FAILED" in notice for notice in side.exchanges.notices) is not is_trusted


def test_prompts_that_share_their_text_take_little_room_and_read_back_whole(tmp_path):
    shared = random.Random(1).randbytes(4000).hex(" ", 3)
    bodies = [json.dumps({"input": f"{shared[:5000]} {n} {shared[5000:]}"}).encode() for n in range(200)]
    requests = [read_request("http://llm.test/responses", [], body, None, redactor({})) for body in bodies]
    with closing(Store(tmp_path, 7)) as store:
        recordings = Recordings(store, "config")
        for request in requests:
            recordings.keep_request(request, 0)
        assert Recordings(store, "config").request(requests[-1].key) == json.loads(requests[-1].shown)
    assert (tmp_path / "store.sqlite").stat().st_size < sum(map(len, bodies)) / 15


def test_an_address_for_each_case_keeps_no_compressor_for_each(tmp_path, monkeypatch):
    alive = weakref.WeakSet()

    class Counted:
        FLUSH_FRAME = recordings.zstd.ZstdCompressor.FLUSH_FRAME

        def __init__(self, make=recordings.zstd.ZstdCompressor, **options):
            self.compress = make(**options).compress
            alive.add(self)

    monkeypatch.setattr(recordings.zstd, "ZstdCompressor", Counted)
    with closing(Store(tmp_path, 7)) as store:
        kept = Recordings(store, "config")
        for tenant in range(100):
            request = read_request(
                f"http://llm.test/{tenant}/responses", [], b'{"input": "Hi"}', None, redactor({})
            )
            kept.keep_request(request, 0)
        assert 0 < len(alive) < 20
