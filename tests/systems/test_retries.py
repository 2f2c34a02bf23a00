"""Which failures a later run tries again, and which errors point at the code."""

import pytest

from oloproof_action.errors import CannotRun
from oloproof_action.records import Case, Failure
from oloproof_action.records.code_errors import last_error, points_at_code
from oloproof_action.records.outage_signs import shows_outage
from oloproof_action.sandbox.boot.oloproof_errors import ANCESTORS_MARK
from oloproof_action.systems import outages
from oloproof_action.systems.retries import RetryRule
from oloproof_action.systems.runners.commands import failure_of_exit
from oloproof_action.systems.runners.tools import early_stop
from support.drawn import concluded, evidence, verdict

RULES = {
    "base": RetryRule("base", failures_scored=True),
    "head": RetryRule("head"),
    "foreign server": RetryRule("head", foreign_server=True),
    "scored head": RetryRule("head", failures_scored=True),
}


@pytest.mark.parametrize(
    ("failure", "kept_by"),
    [
        (Failure("KeyError", permanent=True), ["base", "head", "foreign server", "scored head"]),
        (Failure("crash"), ["head", "foreign server", "scored head"]),
        (Failure("HTTP 500"), ["head", "scored head"]),
        (Failure("HTTP 501"), ["head", "scored head"]),
        (Failure("connection dropped"), ["head", "scored head"]),
        (Failure("HTTP 500", "rate limit"), ["head", "scored head"]),
        (Failure("HTTP 422"), ["head", "scored head"]),
        (Failure("no output"), ["head", "scored head"]),
        (Failure("RuntimeError"), ["head", "scored head"]),
        (Failure("exit 3", "bad state"), ["head", "scored head"]),
        (Failure("connection"), ["scored head"]),
        (Failure("stream unavailable"), ["scored head"]),
        (Failure("HTTP 401"), ["scored head"]),
        (Failure("HTTP 429"), ["scored head"]),
        (Failure("HTTP 502"), ["scored head"]),
        (Failure("HTTP 503"), ["scored head"]),
        (Failure("HTTP 504"), ["scored head"]),
        (Failure("timeout"), ["scored head"]),
        (Failure("ConnectionError"), ["scored head"]),
    ],
    ids=lambda value: getattr(value, "kind", ""),
)
def test_a_failure_is_kept_where_a_retry_could_favour_the_head(failure, kept_by):
    assert [name for name, rule in RULES.items() if rule.keeps(failure)] == kept_by


@pytest.mark.parametrize(
    ("name", "ancestors", "expected"),
    [
        ("KeyError", [], True),
        ("json.decoder.JSONDecodeError", [], True),
        ("pydantic_core._pydantic_core.ValidationError", [], True),
        ("BadLabel", ["ValueError", "Exception"], True),
        ("ModuleNotFoundError", [], True),
        ("RuntimeError", [], False),
        ("openai.RateLimitError", [], False),
        ("JSONDecodeError", ["OSError", "ValueError"], False),
        ("requests.exceptions.JSONDecodeError", [], False),
    ],
)
def test_an_error_points_at_the_code_by_its_name_or_its_ancestors(name, ancestors, expected):
    assert points_at_code(name, ancestors=ancestors) is expected


def python_traceback(last_line):
    return f'Traceback (most recent call last):\n  File "app.py", line 1, in <module>\n    f()\n{last_line}'


def node_stack(first_line):
    return f"/app.js:1\nf()\n^\n\n{first_line}\n    at main (/app.js:1:1)\n\nNode.js v22.1.0"


@pytest.mark.parametrize(
    ("code", "printed", "kind", "permanent"),
    [
        (1, python_traceback("json.decoder.JSONDecodeError: bad"), "json.decoder.JSONDecodeError", True),
        (1, python_traceback("AssertionError"), "AssertionError", True),
        (1, python_traceback("ConnectionError: down"), "ConnectionError", False),
        (1, python_traceback("KeyError: 1\n\nand then\n") + python_traceback("OSError: x"), "OSError", False),
        (1, python_traceback(f"BadLabel: x\n{ANCESTORS_MARK}BadLabel ValueError"), "BadLabel", True),
        (1, node_stack("TypeError: Cannot read properties of undefined"), "TypeError", True),
        (1, node_stack("TypeError: fetch failed"), "TypeError", False),
        (1, node_stack("RateLimitError: 429"), "RateLimitError", False),
        (7, "the provider is down", "exit 7", False),
        (1, "", "crash", False),
        (-11, "", "crash", False),
        (139, "Segmentation fault", "crash", False),
        (2, "panic: runtime error: index out of range", "crash", False),
    ],
)
def test_a_command_fails_as_a_function_would(code, printed, kind, permanent):
    failure = failure_of_exit(code, printed)
    assert (failure.kind, failure.permanent) == (kind, permanent)


def wrapping(cause):
    return f"{python_traceback(cause)}\n\nDuring handling...\n\n{python_traceback('RuntimeError: no answer')}"


@pytest.mark.parametrize(
    ("failure", "is_outage"),
    [
        (Failure("RuntimeError", "dictionary changed size during iteration"), False),
        (Failure("Exception", "order 500 has no owner"), False),
        (Failure("RuntimeError", "could not parse the reply, try again"), False),
        (Failure("RuntimeError", "order 503 has no items"), False),
        (Failure("RuntimeError", "product is unavailable"), False),
        (Failure("RuntimeError", "the price is down"), False),
        (Failure("RuntimeError", "agent terminated"), False),
        (Failure("RuntimeError", "unreachable"), False),
        (Failure("RuntimeError", "bad order: 503"), False),
        (Failure("RuntimeError", "Order(id=503) is missing at app.py:429"), False),
        (Failure("RuntimeError", "503 rows are left in a prompt with 502 tokens"), False),
        (Failure("RuntimeError", "model output was cut down"), False),
        (Failure("ToolProtocolError"), False),
        (Failure("ProductUnavailableError"), False),
        (Failure("RecursionError", "maximum recursion depth exceeded"), False),
        (Failure("FileNotFoundError", "No such file or directory: 'prompt.txt'"), False),
        (Failure("BadRequestError", "Error code: 400 - the prompt is too long"), False),
        (Failure("Error", "unexpected state", detail=node_stack("Error: unexpected state")), False),
        (
            Failure("RuntimeError", detail="INFO: rate limit is 60\n    post(url, timeout)\nRuntimeError"),
            False,
        ),
        (Failure("RuntimeError", "no answer", detail=wrapping("StopIteration")), False),
        (Failure("RuntimeError", "no answer", detail=wrapping("httpx.ReadTimeout")), True),
        (Failure("Error", "no answer", detail="  [cause]: Error: connect ECONNREFUSED"), True),
        (Failure("ExceptionGroup", detail="    | ConnectionResetError: [Errno 104]"), True),
        (Failure("RuntimeError", "provider returned 503"), True),
        (Failure("RuntimeError", "429 from the model"), True),
        (Failure("RuntimeError", "request failed with 502"), True),
        (Failure("RuntimeError", "the model is currently unavailable"), True),
        (Failure("RpcError", "StatusCode.UNAVAILABLE"), True),
        (Failure("exit 1", "rpc error: code = Unavailable"), True),
        (Failure("openai.APIError", "The server had an error while processing your request"), True),
        (Failure("Error", "This model is currently experiencing high demand"), True),
        (Failure("Error", "Resource exhausted. Please try again later."), True),
        (Failure("EventStreamError", "An error occurred (serviceUnavailableException)"), True),
        (Failure("LLMUnavailableError"), True),
        (Failure("RuntimeError", "OpenAI is down"), True),
        (Failure("RuntimeError", "LLM request failed 503"), True),
        (Failure("RuntimeError", '{"status_code": "503"}'), True),
        (Failure("RuntimeError", "503"), True),
        (Failure("OSError", "[Errno 101] Network is unreachable"), True),
        (Failure("httpx.RemoteProtocolError"), True),
        (Failure("ServiceUnavailableError"), True),
        (Failure("TypeError", "terminated"), True),
        (Failure("RateLimitError"), True),
        (Failure("APIConnectionError"), True),
        (Failure("APIStatusError", "Error code: 500"), True),
        (Failure("BadRequestError", "You have reached your specified API usage limits"), True),
        (Failure("ClientError", "An error occurred (ThrottlingException) when calling Converse"), True),
        (Failure("TypeError", "fetch failed"), True),
        (Failure("exit 7", "curl: (7) Failed to connect to localhost"), True),
        (Failure("OSError", "[Errno 28] No space left on device"), True),
    ],
)
def test_an_outage_shows_in_a_name_a_message_or_a_cause(failure, is_outage):
    assert shows_outage(failure) is is_outage


def test_output_without_an_exception_names_none():
    assert last_error("Loading...\nDone: 3 of 4") is None


@pytest.mark.parametrize("cycle", [2, 3, 4, 5, 10])
def test_the_probe_never_sees_only_one_category_of_a_cycle(cycle):
    for count in range(21, 2000):
        probe = outages.choose_probe(count)
        assert len(set(probe)) == 20 and len({number % cycle for number in probe}) > 1


def test_only_a_whole_probe_that_fails_alike_ends_the_run():
    alike = [(Case("c"), Failure("KeyError"))] * 19
    outages.stop_if_probe_failed_alike(alike)
    outages.stop_if_probe_failed_alike([*alike, (Case("c"), Failure("timeout"))])
    with pytest.raises(CannotRun, match="no answer in 20 calls"):
        outages.stop_if_probe_failed_alike([*alike, alike[0]])


def test_the_remedy_for_an_error_that_is_kept_names_fresh_and_no_rerun():
    result = verdict(concluded(evidence(["1 !"] * 30 + ["1 1"] * 70)))
    assert "`--fresh`" in result.remedy and not result.rerun_could_help


def test_a_file_of_tests_that_jest_could_not_load_stops_its_run():
    assert early_stop("FAIL faq.test.js\n  ● Test suite failed to run\n\nTests: 3 passed").permanent
    assert early_stop("FAIL faq.test.js\n  ● faq refunds\n\nTests: 1 failed") is None
