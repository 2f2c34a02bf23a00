import ctypes
import os
from pathlib import Path

import pytest

from support.fake_github import FakeGitHub
from support.tools import need, require, run

CLONE_NEWNET = 0x40000000


@pytest.fixture(scope="session")
def root():
    require(os.geteuid() == 0, "root")


@pytest.fixture
def offline(root):
    """The test, and all that it starts, gets a network of its own with nothing but loopback."""
    yield from _own_network()


@pytest.fixture(scope="module")
def offline_module(root):
    """The same for what a module's tests share."""
    yield from _own_network()


def _own_network():
    ip, libc = need("ip"), ctypes.CDLL(None)  # os.unshare needs Python 3.12
    with Path("/proc/thread-self/ns/net").open() as outside:
        assert libc.unshare(CLONE_NEWNET) == 0
        try:
            run(ip, "link", "set", "lo", "up")
            yield
        finally:
            assert libc.setns(outside.fileno(), CLONE_NEWNET) == 0


@pytest.fixture
def hub(offline):
    with FakeGitHub() as hub:
        yield hub
