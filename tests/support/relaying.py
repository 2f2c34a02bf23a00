"""A real client behind a relay with no child process, and requests that need no socket at all."""

import base64
import json
import socket
import ssl
import threading
from contextlib import closing
from types import SimpleNamespace

import httpx

from oloproof_action.host import Host
from oloproof_action.providers.budget import Budget
from oloproof_action.providers.redaction import redactor, restorer
from oloproof_action.replay.exchanges import Denial, Exchanges, Replayed
from oloproof_action.replay.matching import Incoming
from oloproof_action.replay.owners import Choice
from oloproof_action.replay.recordings import Recordings
from oloproof_action.replay.relay import Relay
from oloproof_action.replay.replay import Replay
from oloproof_action.replay.traces import WHOLE_RUN, ReplayedSystem, RequestLog, Slot
from oloproof_action.resources import Resources
from oloproof_action.sandbox.boot.oloproof_calls import UNKNOWN
from oloproof_action.store.store import Store
from oloproof_action.suite.config import BudgetSpec, Config
from oloproof_action.suite.system import SystemSpec
from support.provider import chat

SECRETS = {"KEY": "sk-a-real-key"}
QUESTION = {"model": "small", "messages": []}
TOOL = {"callable": None, "results": {"command": "tool {output}"}}
HELLO = chat("Hello")


def resources_in(stack, folder):
    store = stack.enter_context(closing(Store(folder / "store", 7)))
    redact, restore = redactor(SECRETS), restorer(SECRETS)
    budget, stopping = Budget(BudgetSpec()), threading.Event()
    return Resources(Host({}), folder / "scratch", store, budget, redact, restore, restore, False, stopping)


def config_of(system=None, **settings):
    system = {"callable": "a:b", "replay": True} | (system or {})
    if "results" in system:
        return Config(system=system, suite_paths=["tests"], **settings)
    evaluators = [{"type": "exact_match", "criterion": "right"}]
    return Config(system=system, dataset="cases.jsonl", evaluators=evaluators, **settings)


def suite_of(config, cases=()):
    return SimpleNamespace(config=config, path="config", cases=cases)


def asking(text="Hi", path="/chat/completions", **more):
    body = {"model": "small", "input": text} | more
    return Incoming("POST", f"http://llm.test/v1{path}", [], json.dumps(body).encode())


def exchange(exchanges, call, request, reply=HELLO):
    """Play the relay's part for one request. Return "sent", a recording's owner, or a denial's status."""
    choice = exchanges.receive(call, request)
    if isinstance(choice, Denial):
        return choice.status
    if isinstance(choice, Replayed):
        return choice.recording.owner
    content = reply.body if isinstance(reply.body, bytes) else json.dumps(reply.body).encode()
    exchanges.note_sent(choice)
    exchanges.note_status(choice, reply.status, list(reply.headers.items()))
    exchanges.note_content(choice, content)
    exchanges.record(choice)
    exchanges.end(choice)
    return "sent"


def call(side_replay, slot, requests="", pooled=""):
    """Make one call, which sends a request for each letter. Those in `pooled` do not name the call."""
    call_id, _ = side_replay.open_call(slot)
    for sender, letters in ((call_id, requests), (UNKNOWN, pooled)):
        for letter in letters:
            exchange(side_replay.exchanges, sender, asking(letter))
    return side_replay.close_call(call_id)


class Push:
    """One run. A system is a text such as "ab c #1": each repeat's requests, and a comment that alters none.

    One that begins with `!` does not replay.
    """

    def __init__(self, resources, base, head, is_shard=False, is_tool=False):
        config = config_of(TOOL if is_tool else {})
        self.input_key = WHOLE_RUN if is_tool else "input"
        self.texts = {side: text for side, text in (("base", base), ("head", head)) if text}
        systems = {}
        for side, text in self.texts.items():
            spec = config.system.model_copy(update={"replay": not text.startswith("!")})
            systems[side] = ReplayedSystem(spec, text, {})
        self.replay = Replay(systems, suite_of(config), resources)
        self.name = self.replay.settle(None if is_shard else self.run_dry, resources)
        self.draw()

    def run_dry(self, dry_run, resources):
        self.make_calls(dry_run, "head")

    def draw(self):
        self.sides = self.replay.open_sides()
        for side, side_replay in self.sides.items():
            self.make_calls(side_replay, side)
        self.requests = self.replay.requests({"c1": self.input_key})
        return self

    def make_calls(self, side_replay, side):
        for repeat, requests in enumerate(self.texts[side].partition("#")[0].split()):
            call(side_replay, Slot(self.input_key, repeat), requests)

    def go_live(self):
        self.replay.start_again(0, head_live=True)
        return self.draw()

    def paid(self, side="head"):
        """How many requests the side sent to the provider in its latest draw."""
        return self.sides[side].exchanges.counts[self.input_key].made


class Relayed:
    """One slot of one side, whose system asks the provider at `url`."""

    def __init__(self, stack, folder, url, environ, replay=("URL",)):
        resources = resources_in(stack, folder)
        spec = SystemSpec(callable="a:b", env={"URL": url}, replay=replay if replay is True else list(replay))
        self.recordings = Recordings(resources.store, "config")
        self.exchanges = Exchanges(spec, {}, resources, self.recordings, [], Choice("system"))
        self.relay = Relay(self.exchanges, spec, spec.env | environ, folder, resources)
        stack.callback(self.relay.close)
        self.proxy = self.relay.variables(1)["HTTPS_PROXY"]
        trusted = url.startswith("https") and ssl.create_default_context(
            cafile=self.relay.settings["SSL_CERT_FILE"]
        )
        self.client = stack.enter_context(httpx.Client(proxy=self.proxy, verify=trusted, trust_env=False))
        self.url = f"{url}/chat/completions"
        self.begin_call()

    def begin_call(self):
        self.log = self.exchanges.open_calls[1] = RequestLog(Slot("input", 0))

    def ask(self, body=QUESTION, **options):
        return self.client.post(self.url, json=body, **options)

    @property
    def recorded(self):
        return [each for key in self.log.given for each in self.recordings.replies(key).values()]

    @property
    def tunnelled(self):
        return set(self.exchanges.tunnelled)


def basic(login):
    return "Basic " + base64.b64encode(login.encode()).decode()


def connect(side, head):
    proxy = httpx.URL(side.proxy)
    connection = socket.create_connection((proxy.host, proxy.port), timeout=5)
    login = basic(proxy.userinfo.decode())
    connection.sendall(f"{head}\r\nHost: any\r\nProxy-Authorization: {login}\r\n\r\n".encode())
    return connection


def let_it_catch_up(side):
    """Once the relay has answered a new connection, it has heard of what happened on the others."""
    with connect(side, "GET / HTTP/1.1") as connection:
        connection.recv(1)
