"""Whom the relay serves, what it opens, and how it reaches a host."""

import json
import os
import socket
import ssl
import struct
import threading
from contextlib import suppress
from pathlib import Path

import httpx
import pytest
from pydantic import ValidationError

from oloproof_action.errors import ConfigError
from oloproof_action.host import Host
from oloproof_action.replay import certificates
from oloproof_action.replay.addresses import OpenedPlaces, Place
from oloproof_action.suite.system import SystemSpec
from support.hosts import certified
from support.provider import Provider, chat
from support.relaying import QUESTION, basic, connect, let_it_catch_up
from support.replaying import set_up

OPENAI = "https://api.openai.com/v1"


def trusting(side, file):
    """A client that trusts one file's authorities alone."""
    return httpx.Client(proxy=side.proxy, verify=ssl.create_default_context(cafile=file), trust_env=False)


@pytest.mark.parametrize(
    ("url", "is_opened"),
    [
        (OPENAI, True),
        ("https://shop.openai.azure.com", True),
        ("https://bedrock-runtime.eu-west-1.amazonaws.com", True),
        ("https://us-central1-aiplatform.googleapis.com", True),
        ("http://localhost:4000/v1", True),
        ("https://listed.test", True),
        ("https://named.test:443", True),
        ("http://localhost:6333", False),
        ("https://api.openai.com.shop.test", False),
        ("https://oauth2.googleapis.com", False),
        ("https://s3.amazonaws.com", False),
    ],
)
def test_only_providers_and_the_places_that_are_named_are_opened(url, is_opened):
    spec = SystemSpec(
        callable="a:b", env={"URL": "https://named.test/v1"}, replay=["URL", "https://listed.test"]
    )
    opened = OpenedPlaces(spec, spec.env | {"OPENAI_API_BASE": "http://localhost:4000/v1"})
    assert (Place.of(url) in opened) is is_opened


@pytest.mark.parametrize("entry", ["UNSET", "gateway.test", "https://", "https://gateway.test:port"])
def test_an_entry_that_names_no_host_is_a_config_error(entry):
    with pytest.raises(ValidationError, match="names no host"):
        SystemSpec(callable="a:b", replay=[entry])


def test_a_variable_that_names_no_host_is_a_config_error(behind):
    with pytest.raises(ConfigError, match="URL, whose value names no host"):
        behind("small-model")


@pytest.mark.parametrize("login", ["", "1:guess@"])
def test_only_the_runs_children_are_served(behind, company, login):
    side = behind(OPENAI, **company.environ)
    with httpx.Client(proxy=f"http://{login}{side.proxy.partition('@')[2]}", trust_env=False) as stranger:
        refusal = stranger.post("http://shop.test/chat/completions", json=QUESTION)
        assert (refusal.status_code, refusal.headers["proxy-authenticate"]) == (407, "Basic")
        with pytest.raises(httpx.ProxyError, match="407"):
            stranger.post(side.url, json=QUESTION)
    assert (company.calls, company.tunnels) == ([], [])


def test_a_request_reaches_its_provider_as_written_through_the_systems_proxy(behind, company):
    proxy = company.environ["HTTPS_PROXY"].replace("//", "//team:a%20word@")
    side = behind(OPENAI, replay=True, **company.environ | {"HTTPS_PROXY": proxy})
    sent = side.ask(headers={"Authorization": "Bearer key", "Accept-Encoding": "br"}).request
    side.ask()
    assert (company.calls[0].path, company.calls[0].headers) == ("/v1/chat/completions", dict(sent.headers))
    assert set(company.tunnels) == {("api.openai.com:443", basic("team:a word"))}
    assert (len(side.recorded), side.tunnelled) == (2, set())


def test_plain_http_reaches_the_systems_proxy_with_its_whole_url_and_the_proxys_login(behind, company):
    proxy = company.environ["HTTP_PROXY"].replace("//", "//team@")
    behind("http://shop.test/v1", HTTP_PROXY=proxy).ask()
    [call] = company.calls
    assert call.path == "http://shop.test/v1/chat/completions"
    assert call.headers["proxy-authorization"] == basic("team:")


def test_an_https_proxy_gets_its_login_only_over_tls(behind, tmp_path):
    tls, authority = certified(["127.0.0.1"], tmp_path)
    proxy = Provider(lambda call: chat("Hello"))
    proxy.socket = tls.wrap_socket(proxy.socket, server_side=True)
    with proxy:
        address = f"https://team:word@127.0.0.1:{proxy.server_port}"
        behind("http://shop.test/v1", HTTP_PROXY=address, SSL_CERT_FILE=authority).ask()
    assert proxy.calls[0].headers["proxy-authorization"] == basic("team:word")


def test_nothing_is_tunnelled_through_a_proxy_that_has_refused(behind, scripted):
    def script(connection):
        connection.sendall(b"HTTP/1.1 403 Forbidden\r\n\r\nNot a host's words")

    side = behind(OPENAI, HTTP_PROXY=scripted(script, ending=b"\r\n\r\n"))
    with connect(side, "CONNECT shop.test:80 HTTP/1.1") as connection, suppress(ConnectionResetError):
        connection.recv(100)
        connection.sendall(b"{}")
        assert connection.recv(100) == b""


def test_the_relays_password_goes_no_further(behind, model):
    behind(model.url).ask()
    assert "proxy-authorization" not in model.calls[0].headers


@pytest.mark.parametrize("scheme", ["https", "http"])
def test_another_host_keeps_its_own_certificate_and_is_noted(behind, company, scheme):
    side = behind(OPENAI, **company.environ)
    with trusting(side, company.environ["SSL_CERT_FILE"]) as client:
        assert client.post(f"{scheme}://shop.test/chat/completions", json=QUESTION).status_code == 200
    assert (side.recorded, side.tunnelled) == ([], {"shop.test"})


def test_a_client_that_does_not_believe_the_relay_gets_a_tunnel_when_it_tries_again(behind, company):
    side = behind(OPENAI, **company.environ)
    with trusting(side, company.environ["SSL_CERT_FILE"]) as client:
        with pytest.raises(httpx.ConnectError):
            client.post(side.url, json=QUESTION)
        let_it_catch_up(side)
        assert client.post(side.url, json=QUESTION).status_code == 200
    assert (side.recorded, side.tunnelled) == ([], {"api.openai.com"})
    assert "passed unseen" in str(side.exchanges.notices)
    assert side.log.unfinished_handshakes == 1


def test_a_client_with_its_own_authorities_gets_a_tunnel_though_another_has_believed_the_relay(
    behind, company
):
    side = behind(OPENAI, **company.environ)
    side.ask()
    with trusting(side, company.environ["SSL_CERT_FILE"]) as client:
        with pytest.raises(httpx.ConnectError):
            client.post(side.url, json=QUESTION)
        let_it_catch_up(side)
        assert client.post(side.url, json=QUESTION).status_code == 200
    assert side.tunnelled == {"api.openai.com"}


@pytest.mark.parametrize("was_believed", [True, False])
def test_a_hang_up_in_the_handshake_is_a_refusal_only_if_the_relay_was_never_believed(
    behind, company, was_believed
):
    side = behind(OPENAI, **company.environ)
    if was_believed:
        side.ask()
    hello = ssl.MemoryBIO()
    with pytest.raises(ssl.SSLWantReadError):
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).wrap_bio(
            ssl.MemoryBIO(), hello, False, "a.test"
        ).do_handshake()
    with connect(side, "CONNECT api.openai.com:443 HTTP/1.1") as connection:
        connection.recv(100)
        connection.sendall(hello.read())
        connection.recv(1)
    for _ in range(2):
        let_it_catch_up(side)
    is_refusal = not was_believed
    assert (side.log.unfinished_handshakes, "passed unseen" in str(side.exchanges.notices)) == (
        is_refusal,
    ) * 2


def test_plain_http_in_a_tunnel_to_a_provider_is_recorded_and_may_wait_for_leave_to_send(behind, model):
    side, body = behind(model.url), json.dumps(QUESTION).encode()
    head = f"POST /v1/chat/completions HTTP/1.1\r\nHost: any\r\nContent-Length: {len(body)}"
    accepted = []
    model.verify_request = lambda *connection: accepted.append(connection) or True
    with connect(side, f"CONNECT {Place.of(model.url)} HTTP/1.1") as connection:
        connection.recv(100)
        connection.sendall(f"{head}\r\nExpect: 100-continue\r\nConnection: close\r\n\r\n".encode())
        assert connection.recv(100).startswith(b"HTTP/1.1 100")
        connection.sendall(body)
        while connection.recv(1000):
            pass
    assert (len(side.recorded), len(accepted), side.tunnelled) == (1, 1, set())


def test_a_host_may_answer_in_a_tunnel_once_its_client_has_finished(behind, scripted):
    place = Place.of(scripted(lambda connection: connection.sendall(connection.recv(1) or b"Hello")))
    with connect(behind(OPENAI), f"CONNECT {place} HTTP/1.1") as connection:
        connection.recv(100)
        connection.sendall(b"{}")
        connection.shutdown(socket.SHUT_WR)
        assert connection.recv(100) == b"Hello"


def test_grpc_to_a_provider_is_tunnelled(behind, company):
    side = behind(OPENAI, **company.environ)
    grpc = ssl.create_default_context(cafile=company.environ["SSL_CERT_FILE"])
    grpc.set_alpn_protocols(["h2"])
    with connect(side, "CONNECT api.openai.com:443 HTTP/1.1") as connection:
        connection.recv(100)
        grpc.wrap_socket(connection, server_hostname="api.openai.com").close()
    assert side.tunnelled == {"api.openai.com"}


def test_plain_http_in_a_tunnel_is_not_for_the_systems_https_proxy(behind, company, scripted):
    place = Place.of(scripted(lambda connection: connection.sendall(b"Hello")))
    side = behind(OPENAI, HTTPS_PROXY=company.environ["HTTPS_PROXY"])
    with connect(side, f"CONNECT {place} HTTP/1.1") as connection:
        connection.recv(100)
        connection.sendall(b"{}")
        assert (connection.recv(100), company.tunnels) == (b"Hello", [])


def test_a_websocket_to_a_provider_passes_both_ways(behind, scripted):
    def script(connection):
        connection.sendall(
            b"HTTP/1.1 101 Switching\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n\r\n\x81Hi"
        )
        connection.sendall(connection.recv(100).upper())

    side = behind(scripted(script, ending=b"\r\n\r\n"))
    head = f"GET {side.url} HTTP/1.1\r\nUpgrade: websocket\r\nConnection: Upgrade"
    with connect(side, head) as connection, connection.makefile("rb") as replies:
        connection.sendall(b"\x81yes")
        assert replies.read().endswith(b"\r\n\r\n\x81Hi\x81YES")
    assert side.tunnelled == {"127.0.0.1"}


@pytest.mark.parametrize("shut_off", [{"is_dry_run": True}, {"placeholders": {"KEY": "none"}}])
def test_nothing_reaches_a_provider_in_a_dry_run_or_without_a_key(behind, company, shut_off):
    side = behind(OPENAI, **company.environ)
    vars(side.exchanges).update(shut_off)
    for path in ("/chat/completions", "/audio/speech", "/traces/ingest"):
        assert side.client.post(OPENAI + path, json=QUESTION).is_client_error
    with trusting(side, company.environ["SSL_CERT_FILE"]) as client:
        for _ in range(2):  # the second would get a tunnel
            with pytest.raises(httpx.ConnectError):
                client.post(side.url, json=QUESTION)
            let_it_catch_up(side)
        assert (company.calls, company.tunnels) == ([], [])
        assert client.post("https://shop.test/orders", json={}).is_success


@pytest.mark.parametrize(("path", "is_asked"), [("/audio/speech", True), ("/traces/ingest", False)])
def test_only_a_request_that_asks_a_model_is_counted_and_charged(behind, model, path, is_asked):
    side = behind(model.url)
    side.log.uncharged_calls = 1
    assert side.client.post(model.url + path, json=QUESTION).is_success
    assert (side.log.asked, side.exchanges.counts["input"].made) == (is_asked, is_asked)
    assert side.log.uncharged_calls == (not is_asked)


def test_the_system_is_given_its_own_authorities_and_ours_and_nothing_else(behind, company, tmp_path):
    own = (tmp_path / "hosts.pem").read_text()
    (tmp_path / "hosts.pem").write_text(f"A line that only root may read.\n{own}")
    settings = behind(OPENAI, **company.environ).relay.settings
    bundle = Path(settings["SSL_CERT_FILE"])
    authorities = ssl.create_default_context(cafile=bundle).get_ca_certs()
    others = [each for each in authorities if "oloproof-action" not in str(each["subject"])]
    assert (len(others), own in bundle.read_text(), "only root" in bundle.read_text()) == (1, True, False)
    assert Path(settings["REQUESTS_CA_BUNDLE"]).read_text().count("BEGIN") > 50
    assert not any("PRIVATE" in file.read_text() for file in bundle.parent.rglob("*.*"))


def test_the_sandboxs_user_can_read_the_authorities_and_alone_write_the_log(behind, company, monkeypatch):
    owners = {}
    monkeypatch.setattr(Host, "sandbox_user", 1234)
    monkeypatch.setattr(os, "chown", lambda path, user, group: owners.update({path.name: user}))
    usual = os.umask(0o077)
    try:
        settings = behind(OPENAI, **company.environ).relay.settings
    finally:
        os.umask(usual)
    bundle = Path(settings["SSL_CERT_FILE"])
    paths = (bundle.parent, bundle, bundle.with_name("SSL_CERT_DIR"), bundle.with_name("connections"))
    assert [path.stat().st_mode & 0o777 for path in paths] == [0o711, 0o644, 0o755, 0o600]
    assert owners == {"connections": 1234}


def left_waiting(behind, scripted):
    """Return a relay, a connection whose request the provider has, and the event that it is left."""
    arrived, left = threading.Event(), threading.Event()
    side = behind(scripted(lambda connection: arrived.set() or connection.recv(1) or left.set()))
    connection = connect(side, f"POST {side.url} HTTP/1.1\r\nContent-Length: 2")
    connection.sendall(b"{}")
    assert arrived.wait(5)
    return side, connection, left


def test_a_relay_that_closes_leaves_the_provider(behind, scripted):
    side, connection, left = left_waiting(behind, scripted)
    with connection:
        side.relay.close()
        assert left.wait(5)


def test_a_client_that_resets_its_connection_is_no_outage_of_the_provider(behind, scripted):
    side, connection, left = left_waiting(behind, scripted)
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    connection.close()
    assert left.wait(5)
    let_it_catch_up(side)
    assert (side.log.provider_failed, side.log.lost_to_outage) == (False, set())


def test_a_request_that_comes_before_the_last_ones_reply_is_not_lost(behind, model):
    def answer(call):
        if len(model.calls) == 1:
            connection.sendall(f"{head}\r\nHost: any\r\n{login}\r\nConnection: close\r\n\r\n{{}}".encode())
            let_it_catch_up(side)
        return chat("Hello")

    model.answer, side = answer, behind(model.url)
    head = f"POST http://{Place.of(model.url)} HTTP/1.1\r\nContent-Length: 2"  # with no path, as urllib may
    login = f"Proxy-Authorization: {basic(httpx.URL(side.proxy).userinfo.decode())}"
    with connect(side, head) as connection, connection.makefile("rb") as replies:
        connection.sendall(b"{}")
        assert replies.read().count(b"Hello") == 2
    assert [call.path for call in model.calls] == ["/", "/"]


@pytest.mark.parametrize(
    ("url", "no_proxy", "kept"),
    [
        (OPENAI, "", "localhost,127.0.0.1"),
        (OPENAI, "*", "localhost,127.0.0.1"),
        (OPENAI, "db.test, .openai.com,shop.openai.azure.com,.amazonaws.com", "db.test,localhost,127.0.0.1"),
        ("http://127.0.0.1:4000", "127.0.0.0/8,db.test", "db.test,localhost"),
    ],
)
def test_no_proxy_keeps_all_but_what_would_hide_a_provider(behind, url, no_proxy, kept):
    assert behind(url, NO_PROXY=no_proxy).relay.settings["no_proxy"] == kept


@pytest.mark.parametrize(
    ("no_proxy", "is_direct"), [("10.0.0.0/8, 127.0.0.0/8", True), ("10.0.0.0/8", False)]
)
def test_the_relay_follows_the_systems_no_proxy(behind, model, no_proxy, is_direct):
    with Provider(lambda call: chat("Hello")) as proxy:
        behind(model.url, HTTP_PROXY=proxy.url.removesuffix("/v1"), NO_PROXY=no_proxy).ask()
    assert (model.count(), len(proxy.calls)) == (is_direct, not is_direct)


@pytest.mark.parametrize("proxy", ["ftp://127.0.0.1:1", "http://team:pass/word@127.0.0.1:1"])
@pytest.mark.parametrize("is_needed", [True, False])
def test_a_proxy_that_we_cannot_use_matters_only_if_it_is_needed(behind, model, proxy, is_needed):
    side = behind(model.url, HTTP_PROXY=proxy, NO_PROXY="" if is_needed else "127.0.0.1")
    with suppress(httpx.RemoteProtocolError):
        side.ask()
    notices = str(side.exchanges.notices)
    assert (len(side.recorded), "cannot use the proxy" in notices) == (not is_needed, is_needed)
    assert "pass" not in notices


def test_a_connection_that_the_provider_closed_meanwhile_is_made_anew(behind, model):
    class Closing(model.RequestHandlerClass):
        def handle(self):
            self.handle_one_request()
            self.connection.shutdown(socket.SHUT_RDWR)
            closed.release()

    closed = threading.Semaphore(0)
    model.RequestHandlerClass = Closing
    side = behind(model.url)
    for _ in range(2):
        assert side.ask().status_code == 200
        assert closed.acquire(timeout=5)
        let_it_catch_up(side)


def test_an_old_server_may_end_its_reply_by_closing(behind, scripted):
    reply = b"HTTP/1.0 200 OK\r\n\r\n" + json.dumps(chat("Hello").body).encode()
    side = behind(scripted(lambda connection: connection.sendall(reply)))
    assert (side.ask().json(), len(side.recorded)) == (chat("Hello").body, 1)


def test_a_server_that_cannot_start_keeps_no_request_waiting(behind, model, monkeypatch):
    def out_of_files(self, roots):
        raise OSError("too many open files")

    monkeypatch.setattr(certificates.Certificates, "trusting", out_of_files)
    side = behind(model.url)
    with pytest.raises((httpx.NetworkError, httpx.RemoteProtocolError)):  # a reset or a close, by timing
        side.ask()
    with pytest.raises(OSError, match="too many open files"):
        side.relay.check()


def test_a_pattern_that_swallows_a_message_ends_the_run_as_a_config_error(project, model):
    set_up(project, model, cases=2, system={"replay_ignore": ["Question.*"]})
    project.commit()
    problem = project.run().problem
    assert (problem.reason, model.count()) == ("bad_config", 0)
    assert "swallows a whole message" in problem.message


SHARES_A_CONNECTION = """
import http.client, json, os, threading, urllib.parse, base64
proxy = urllib.parse.urlsplit(os.environ["HTTPS_PROXY"])
login = base64.b64encode(f"{proxy.username}:{proxy.password}".encode()).decode()
connection, turn = http.client.HTTPSConnection(proxy.hostname, proxy.port), threading.Lock()
connection.set_tunnel("api.openai.com", headers={"Proxy-Authorization": f"Basic {login}"})

def answer(case):
    with turn:
        for _ in range(case["n"] + 1):
            connection.request("POST", "/v1/chat/completions", json.dumps({"model": "small"}))
            connection.getresponse().read()
    return {"label": "yes"}
"""


def test_calls_that_share_a_connection_each_get_their_own_requests(project, model, company):
    set_up(project, model, cases=4)
    project.environ |= company.environ
    project.write("app.py", SHARES_A_CONNECTION)
    project.commit()
    executions = project.run().evidence.measurements.executions
    assert {(each.case_id, each.input_tokens) for each in executions} == {
        (f"c{n}", 100 * (n + 1)) for n in range(4)
    }
    assert len({call.port for call in company.calls}) == 1
