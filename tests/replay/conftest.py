import socket
import threading
from contextlib import ExitStack

import pytest

from support.hosts import Hosts
from support.provider import chat
from support.relaying import Relayed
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
