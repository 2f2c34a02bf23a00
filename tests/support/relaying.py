"""A real client behind a relay, with no child process."""

import ssl
from contextlib import closing
from types import SimpleNamespace

import httpx

from oloproof_action.host import Host
from oloproof_action.providers.budget import Budget
from oloproof_action.providers.redaction import redactor, restorer
from oloproof_action.replay.exchanges import Exchanges
from oloproof_action.replay.recordings import Recordings
from oloproof_action.replay.relay import Relay
from oloproof_action.replay.scopes import Scope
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
        system = SimpleNamespace(spec=spec, fingerprint="system", files={}, folder="")
        self.recordings = Recordings(store, "config")
        self.exchanges = Exchanges(system, resources, self.recordings, [], paced=True)
        self.relay = Relay(self.exchanges, spec, spec.env | environ, folder, resources)
        stack.callback(self.relay.close)
        self.proxy = self.relay.variables(1)["HTTPS_PROXY"]
        trusted = ssl.create_default_context(cafile=self.relay.settings["NODE_EXTRA_CA_CERTS"])
        self.client = stack.enter_context(httpx.Client(proxy=self.proxy, verify=trusted, trust_env=False))
        self.url = f"{url}/chat/completions"
        self.begin_call()

    def begin_call(self):
        self.scope = self.exchanges.open_calls[1] = Scope("slot")

    def ask(self, body=QUESTION, **options):
        return self.client.post(self.url, json=body, **options)

    @property
    def recorded(self):
        return [each for draw in self.scope.exchanges for each in self.recordings.replies(draw).values()]

    @property
    def tunnelled(self):
        return set(self.exchanges.tunnelled)
