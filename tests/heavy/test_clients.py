"""Clients that take no proxy from the environment, or that bring their own authorities."""

import subprocess
import sys
from contextlib import ExitStack

import certifi
import pytest

from oloproof_action.sandbox import boot
from support.hosts import Hosts
from support.relaying import Relayed
from support.replaying import APP, Model, set_up
from support.tools import TOOLS, require

pytestmark = pytest.mark.heavy

OPENAI = "https://api.openai.com/v1"
URL = f"{OPENAI}/chat/completions"


@pytest.fixture
def model(offline):
    with Model() as model:
        yield model


@pytest.fixture
def company(model, tmp_path):
    with Hosts(model.draw, ["api.openai.com"], tmp_path) as hosts:
        yield hosts


@pytest.fixture
def side(company, tmp_path, monkeypatch):
    """A relay behind the company's proxy, to a provider whose authority is one of the usual ones."""
    environ = dict(company.environ)
    authority = environ.pop("SSL_CERT_FILE")
    monkeypatch.setattr(certifi, "where", lambda: authority)
    with ExitStack() as stack:
        yield Relayed(stack, tmp_path, OPENAI, environ)


AIOHTTP = """
import aiohttp, asyncio, certifi, ssl
async def ask(url):
    async with aiohttp.ClientSession(%s) as session, session.post(url, json={}) as reply:
        await reply.read()
for url in URLS:
    asyncio.run(ask(url))
"""
HTTPX = """
import %s as httpx
for url in URLS:
    httpx.Client(%s).post(url, json={})
"""
PAST_THE_PROXY = {
    "aiohttp": AIOHTTP % "",
    "aiohttp with certifi": AIOHTTP
    % "connector=aiohttp.TCPConnector(ssl=ssl.create_default_context(cafile=certifi.where()))",
    "httpx with a transport": HTTPX % ("httpx", "transport=httpx.HTTPTransport(retries=1)"),
    "httpx without the environment": HTTPX % ("httpx", "trust_env=False"),
    "httpx2 without the environment": HTTPX % ("httpx2", "trust_env=False"),
}


@pytest.mark.parametrize("client", PAST_THE_PROXY)
def test_a_python_client_that_takes_no_proxy_is_led_to_a_provider_and_nowhere_else(
    side, company, model, client
):
    environ = side.relay.settings | side.relay.variables(1) | {"PYTHONPATH": boot.__path__[0]}
    script = f"URLS = {[URL, model.url]}" + PAST_THE_PROXY[client]
    subprocess.run([sys.executable, "-c", script], env=environ, check=True)
    assert (len(side.recorded), len(company.calls), model.count()) == (1, 1, 1)


PINNED = """
import ssl
context = ssl.create_default_context(cafile=%r)
urllib.request.install_opener(urllib.request.build_opener(urllib.request.HTTPSHandler(context=context)))
"""
PINNED_IN_NODE = """
const options = { method: "POST", ca: require("fs").readFileSync(%r), agent: false };
const { json } = require("stream/consumers");
const print = async (reply) => console.log((await json(reply)).choices[0].message.content);
require("https").request(%r, options, print).end("{}");
"""


@pytest.mark.parametrize("kind", ["callable", "http", "node"])
def test_a_client_with_its_own_copy_of_an_authority_loses_no_answer(project, model, company, kind):
    authority = company.environ["SSL_CERT_FILE"]
    system = {"env": {"OPENAI_BASE_URL": OPENAI}}
    if kind == "node":
        kind, system["command"] = "command", "node app.cjs"
        require((TOOLS / "node").exists(), "node")
        project.environ["PATH"] = f"{TOOLS / 'node' / 'bin'}:{project.environ['PATH']}"
    set_up(project, model, kind, cases=4, system=system)
    project.environ |= company.environ | {"NODE_EXTRA_CA_CERTS": authority}
    project.write("app.py", APP + PINNED % authority)
    project.write("app.cjs", PINNED_IN_NODE % (authority, URL))
    project.commit()
    result = project.run()
    assert result.problem is None
    assert [each.failure for each in result.evidence.measurements.executions] == [None] * 4


CHECKS_ELSEWHERE = """
unchecked = answer

def answer(case):
    try:
        urllib.request.urlopen(%r, b"{}")
    except OSError:
        return {"label": "no"}
    return unchecked(case)
"""


def test_a_tool_whose_second_client_has_its_own_authority_loses_no_answer(project, model, company):
    authority = company.environ["SSL_CERT_FILE"]
    set_up(project, model, "results", cases=2)
    project.environ |= company.environ | {"NO_PROXY": "127.0.0.1"}
    project.write("app.py", APP + PINNED % authority + CHECKS_ELSEWHERE % URL)
    project.commit()
    executions = project.run().evidence.measurements.executions
    assert ([each.output["label"] for each in executions], model.count()) == (["yes", "yes"], 2)
