"""A real client behind a relay, with no child process."""

import ssl
from contextlib import closing
from types import SimpleNamespace

import httpx

from oloproof_action.host import Host
from oloproof_action.providers.budget import Budget
from oloproof_action.providers.redaction import redactor, restorer
from oloproof_action.replay.exchanges import Exchanges
from oloproof_action.replay.owners import Choice
from oloproof_action.replay.recordings import Recordings
from oloproof_action.replay.relay import Relay
from oloproof_action.replay.traces import RequestLog, Slot
from oloproof_action.store.store import Store
from oloproof_action.suite.config import BudgetSpec
from oloproof_action.suite.system import SystemSpec

SECRETS = {"KEY": "sk-a-real-key"}
QUESTION = {"model": "small", "messages": []}


class Relayed:
    """One slot of one side, whose system asks the provider at `url`."""

    def __init__(self, stack, folder, url, environ, replay=("URL",)):
        store = stack.enter_context(closing(Store(folder / "store", 7)))
        resources = SimpleNamespace(
            host=Host({}),
            scratch=folder / "scratch",
            budget=Budget(BudgetSpec()),
            redact=redactor(SECRETS),
            restore=restorer(SECRETS),
        )
        spec = SystemSpec(callable="a:b", env={"URL": url}, replay=replay if replay is True else list(replay))
        self.recordings = Recordings(store, "config")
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
