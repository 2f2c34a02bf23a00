import socket
import threading
import time
from contextlib import ExitStack
from functools import partial
from types import SimpleNamespace

import pytest

from oloproof_action.replay import exchanges, forward, side, traces
from oloproof_action.replay.recordings import Recordings
from support.hosts import Hosts
from support.provider import chat
from support.relaying import Push, Relayed, resources_in
from support.replaying import Model


@pytest.fixture
def model():
    with Model() as model:
        yield model


@pytest.fixture
def company(tmp_path):
    """A company's proxy and authority, behind which are a provider and another host."""
    with Hosts(lambda call: chat("Hello"), ["api.openai.com", "shop.test"], tmp_path) as hosts:
        yield hosts


@pytest.fixture
def behind(tmp_path):
    with ExitStack() as stack:
        yield lambda url, replay=("URL",), **environ: Relayed(stack, tmp_path, url, environ, replay)


@pytest.fixture
def resources(tmp_path):
    with ExitStack() as stack:
        yield resources_in(stack, tmp_path)


@pytest.fixture
def recordings(resources):
    return Recordings(resources.store, "config")


@pytest.fixture
def relays(monkeypatch):
    """The relays that were started, which serve nothing."""
    started = []

    class Relay:
        failure, is_closed, settings = None, False, {"HTTPS_PROXY": "the relay"}

        def __init__(self, *arguments):
            started.append(self)

        def variables(self, call):
            return {"HTTPS_PROXY": f"call {call}"}

        def check(self):
            if self.failure:
                raise self.failure

        def close(self):
            self.is_closed = True

    monkeypatch.setattr(side, "Relay", Relay)
    return started


@pytest.fixture
def push(resources):
    return partial(Push, resources)


@pytest.fixture
def clock(monkeypatch):
    """Replay's time, which moves only when a test adds to `now`. It begins at a whole second."""
    clock = SimpleNamespace(now=int(time.time()))
    clock.time = clock.monotonic = lambda: clock.now
    for module in (exchanges, forward, side, traces):
        monkeypatch.setattr(module, "time", clock)
    return clock


@pytest.fixture
def scripted():
    """A provider that hands one connection, with its request read up to `ending`, to a script."""
    with socket.create_server(("127.0.0.1", 0)) as listener:

        def serve(script, ending):
            with listener.accept()[0] as connection:
                received = b""
                while not received.endswith(ending):
                    received += connection.recv(1 << 16)
                script(connection)

        def start(script, ending=b"}"):
            threading.Thread(target=serve, args=(script, ending), daemon=True).start()
            return f"http://127.0.0.1:{listener.getsockname()[1]}/v1"

        yield start
