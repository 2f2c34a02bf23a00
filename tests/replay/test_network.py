"""Which proxy a system's settings name for a place, and when those settings make another request."""

import pytest

from oloproof_action.base.git import Entry
from oloproof_action.replay.addresses import Place
from oloproof_action.replay.network import Network, declared_network
from oloproof_action.suite.system import SystemSpec

PROXY = "http://proxy.test:3128"


@pytest.mark.parametrize(
    ("environ", "proxy"),
    [
        ({"https_proxy": PROXY, "HTTPS_PROXY": "http://other.test"}, PROXY),
        ({"ALL_PROXY": PROXY, "HTTP_PROXY": "http://other.test"}, PROXY),
        ({"HTTPS_PROXY": "proxy.test:3128"}, PROXY),
        ({"HTTPS_PROXY": PROXY, "NO_PROXY": "10.0.0.1/8"}, None),
        ({"HTTP_PROXY": PROXY}, None),
    ],
)
def test_the_proxy_is_read_as_clients_read_it(environ, proxy):
    assert Network(environ).proxy("https", Place("10.1.2.3", 443)) == proxy


def test_an_ipv6_address_keeps_its_brackets():
    assert Place.of("http://[::1]:4000/v1").origin("http") == "http://[::1]:4000"


def declared(env, edited=""):
    paths = ("app/certs/ours.pem", "app/certs.md")
    files = {path: Entry("100644", "new" if path == edited else "old") for path in paths}
    return declared_network(SystemSpec(callable="a:b", env={"SSL_CERT_DIR": "./certs"} | env), files, "app")


@pytest.mark.parametrize(
    ("env", "edited", "counts"),
    [
        ({"https_proxy": PROXY}, "", True),
        ({}, "app/certs/ours.pem", True),
        ({}, "app/certs.md", False),
        ({"LOG_LEVEL": "debug"}, "", False),
    ],
)
def test_only_proxies_certificates_and_their_files_are_part_of_a_request(env, edited, counts):
    assert (declared(env, edited) != declared({})) is counts
