"""A failure's origin comes from its structure, and never from its words."""

import socket
import subprocess
import urllib.error
import urllib.request

import httpx
import pytest

from oloproof_action.failures.origins import (
    Raised,
    origin_of_exception,
    origin_of_released,
    origin_of_reported,
)
from oloproof_action.records import Origin
from oloproof_action.sandbox.boot.oloproof_errors import STRUCTURE_MARK, structure
from oloproof_action.systems.runners.commands import failure_of_exit
from oloproof_action.systems.runners.runner import origin_of_structure
from support.tools import need

SYSTEM, PROVIDER, UNKNOWN = Origin.SYSTEM, Origin.PROVIDER, Origin.UNKNOWN


MODEL = httpx.Request("POST", "https://gateway.example/v1/chat/completions?version=1")
SEARCH = httpx.Request("POST", "https://search.example/query")


def error(name, base=Exception, module="library", **attributes):
    """An exception of a class that a library defines."""
    return type(name, (base,), {"__module__": module, **attributes})()


def raised_from(outer, cause):
    outer.__cause__ = cause
    return outer


def raised_while_handling(outer, context):
    outer.__context__ = context
    return outer


def status_error(status, request=MODEL):
    return httpx.HTTPStatusError("", request=request, response=httpx.Response(status))


def sdk_timeout(cause):
    return raised_from(error("APITimeoutError", type(error("APIConnectionError", module="openai"))), cause)


class RateLimitError(Exception):
    """The system's own."""


class AppError(Exception):
    """The system's own, with the status that its server would answer."""

    def __init__(self, status):
        self.status_code = status


@pytest.fixture(autouse=True)
def checkout(monkeypatch, request):
    monkeypatch.setenv("OLOPROOF_CHECKOUT", str(request.path.parent))


@pytest.mark.parametrize(
    ("exception", "origin"),
    [
        (KeyError("quota"), SYSTEM),
        (error("BadLabel", ValueError), SYSTEM),
        (RuntimeError("no handler for intent 'quota'"), UNKNOWN),
        (RuntimeError("Error code: 429 - too many requests"), UNKNOWN),
        (PermissionError("unauthorized: guest may not read orders"), UNKNOWN),
        (TimeoutError("agent timed out after 8 steps"), UNKNOWN),
        (BrokenPipeError(), UNKNOWN),
        (error("ConnectorError"), UNKNOWN),
        (RateLimitError(), UNKNOWN),
        (error("RateLimitError", module="openai._exceptions"), PROVIDER),
        (error("AuthenticationError", module="anthropic", status_code=401), PROVIDER),
        (error("AuthenticationError", module="redis.exceptions"), UNKNOWN),
        (error("ConnectionError", module="redis.exceptions"), UNKNOWN),
        (error("ConnectionError", module="openai_helpers"), UNKNOWN),
        (ConnectionError(), PROVIDER),
        (ConnectionResetError(), UNKNOWN),
        (httpx.ConnectError("", request=MODEL), PROVIDER),
        (httpx.ConnectError("", request=SEARCH), UNKNOWN),
        (status_error(500), PROVIDER),
        (status_error(500, SEARCH), UNKNOWN),
        (status_error(401, SEARCH), UNKNOWN),
        (status_error(503), PROVIDER),
        (status_error(400), UNKNOWN),
        (urllib.error.HTTPError("", 429, "", {}, None), PROVIDER),
        (error("ClientError", response={"ResponseMetadata": {"HTTPStatusCode": 429}}), PROVIDER),
        (error("APIStatusError", module="anthropic", body={"error": {"type": "overloaded_error"}}), PROVIDER),
        (error("HTTPException", status_code=500), UNKNOWN),
        (error("InternalServerError", type(error("HTTPException")), code=500), UNKNOWN),  # Flask's abort
        (AppError(500), UNKNOWN),
        (AppError(401), UNKNOWN),
        (AppError(429), PROVIDER),
        (raised_from(AppError(500), status_error(500)), PROVIDER),
        (error("Timeout", status_code=408), UNKNOWN),
        (sdk_timeout(httpx.ReadTimeout("")), UNKNOWN),
        (sdk_timeout(httpx.ConnectTimeout("", request=MODEL)), PROVIDER),
        (raised_from(ValueError(), status_error(429)), PROVIDER),
        (raised_while_handling(RuntimeError(), status_error(429)), PROVIDER),
        (raised_while_handling(KeyError(), status_error(429)), SYSTEM),
        (ExceptionGroup("", [ConnectionError(), status_error(502)]), PROVIDER),
        (ExceptionGroup("", [ConnectionError(), KeyError()]), UNKNOWN),
        (error("Odd", status_code=property(lambda self: 1 / 0)), UNKNOWN),
    ],
    ids=repr,
)
def test_an_exception_is_the_providers_only_by_its_classes_its_status_or_its_cause(exception, origin):
    assert origin_of_structure(structure(exception)) is origin


@pytest.mark.parametrize(("path", "origin"), [("v1/messages", PROVIDER), ("orders", UNKNOWN)])
def test_a_refused_connection_is_the_providers_only_at_a_models_address(path, origin):
    with socket.socket() as not_listening, pytest.raises(urllib.error.URLError) as refused:
        not_listening.bind(("127.0.0.1", 0))
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        opener.open(f"http://127.0.0.1:{not_listening.getsockname()[1]}/{path}")
    assert origin_of_structure(structure(refused.value)) is origin


def test_a_librarys_plain_connection_error_declares_nothing():
    with pytest.raises(ConnectionError) as raised:
        exec("raise ConnectionError", {"__name__": "socket"})
    assert origin_of_structure(structure(raised.value)) is UNKNOWN


def test_an_exception_that_is_its_own_cause_is_read():
    exception = RuntimeError()
    assert origin_of_structure(structure(raised_from(exception, exception))) is UNKNOWN


def traceback(last_line):
    return f'Traceback (most recent call last):\n  File "app.py", line 1, in <module>\n    f()\n{last_line}'


@pytest.mark.parametrize(
    ("code", "printed", "kind", "origin"),
    [
        (1, traceback("json.decoder.JSONDecodeError: bad"), "json.decoder.JSONDecodeError", SYSTEM),
        (1, traceback("requests.JSONDecodeError: bad"), "requests.JSONDecodeError", UNKNOWN),
        (1, traceback("openai.RateLimitError: slow down"), "openai.RateLimitError", PROVIDER),
        (1, traceback("KeyError: 1\n\nand then\n") + traceback("OSError: x"), "OSError", UNKNOWN),
        (1, traceback(f"Bad: x\n{STRUCTURE_MARK}Bad {{'classes': ['ValueError']}}"), "Bad", SYSTEM),
        (1, traceback("redis.ConnectionError: no"), "redis.ConnectionError", UNKNOWN),
        (1, "Error: x\n    at f (/app/a.js:1:1) {\n  status: 500\n}", "Error", UNKNOWN),
        (1, "Error: x\n    at f (/app/node_modules/openai/e.js:1:1) {\n  status: 500\n}", "Error", PROVIDER),
        (
            1,
            "Error: x\n    at f (/app/node_modules/pg/e.js:1:1) {\n  code: 'ECONNRESET'\n}",
            "Error",
            UNKNOWN,
        ),
        (7, "the provider is down", "exit 7", UNKNOWN),
        (75, "", "outage", PROVIDER),
        (1, "", "crash", UNKNOWN),
        (139, traceback("ConnectionError: down"), "crash", UNKNOWN),
    ],
)
def test_a_command_fails_as_a_function_would_or_declares_an_outage(code, printed, kind, origin):
    failure = failure_of_exit(code, printed)
    assert (failure.kind, failure.origin) == (kind, origin)


@pytest.mark.heavy
@pytest.mark.parametrize(
    ("script", "origin"),
    [
        ("undefined.label", SYSTEM),
        ("throw new Error('429 rate limit: connect ECONNREFUSED')", UNKNOWN),
        ("throw Object.assign(new Error('slow down'), {status: 429})", PROVIDER),
        ("throw Object.assign(new Error('mine'), {status: 500})", UNKNOWN),
        ("throw Object.assign(new Error('too long'), {status: 400})", UNKNOWN),
        (
            "fetch('http://127.0.0.1:PORT').catch(error => { console.error(error); process.exit(1) })",
            UNKNOWN,
        ),
    ],
)
def test_a_node_error_is_read_by_its_class_and_properties(script, origin):
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        script = script.replace("PORT", str(not_listening.getsockname()[1]))
        done = subprocess.run([need("node"), "-e", script], capture_output=True, text=True)
    assert failure_of_exit(done.returncode, done.stderr).origin is origin


@pytest.mark.parametrize(
    ("reported", "origin"),
    [
        ("RateLimitError: 429", UNKNOWN),
        ({"message": "overloaded"}, UNKNOWN),
        ({"status": 500}, UNKNOWN),
        ({"status": 503}, PROVIDER),
        ({"type": "error", "error": {"type": "overloaded_error"}}, PROVIDER),
    ],
)
def test_a_reported_error_is_the_providers_only_by_a_status_or_a_code(reported, origin):
    assert origin_of_reported(reported) is origin


@pytest.mark.parametrize(
    ("kind", "permanent", "origin"),
    [
        ("KeyError", True, SYSTEM),
        ("RuntimeError", False, UNKNOWN),
        ("timeout", False, UNKNOWN),
        ("connection", False, PROVIDER),
        ("HTTP 500", False, UNKNOWN),
        ("HTTP 503", False, PROVIDER),
        ("RateLimitError", False, PROVIDER),
    ],
)
def test_a_released_failure_gets_its_origin_from_its_kind(kind, permanent, origin):
    assert origin_of_released(kind, permanent) is origin


@pytest.mark.parametrize(
    ("error", "origin"),
    [
        ({"type": "overloaded_error"}, Origin.PROVIDER),
        ({"type": "refund_denied", "code": {}}, Origin.UNKNOWN),
    ],
)
def test_only_a_providers_own_code_makes_a_reported_error_an_outage(error, origin):
    assert origin_of_reported(error) is origin


@pytest.mark.parametrize(
    ("classes", "origin"),
    [(["ConnectTimeout", "Timeout"], Origin.PROVIDER), (["ReadTimeout", "Timeout"], Origin.UNKNOWN)],
)
def test_a_timeout_is_an_outage_only_if_no_connection_was_made(classes, origin):
    assert origin_of_exception(Raised(classes, modules=["openai"])) is origin
