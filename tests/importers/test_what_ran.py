"""A test's first try is its score, and what a tool left out does not pass. Real tools wrote these files."""

import re

import pytest

from oloproof_action import pipeline
from oloproof_action.importers.pairing import pair
from oloproof_action.records import Decision, Reason
from oloproof_action.records.execution import Origin
from support.imports import EXPORTS, imported, verdicts


def export(name):
    return (EXPORTS / name).read_text(encoding="utf-8")


def by_name(measurements, side="head"):
    return {case.rpartition("::")[2]: found for case, [found] in verdicts(measurements, side).items()}


def go(base, head):
    return pair(imported(export(f"go/{base}.xml"), "base"), imported(export(f"go/{head}.xml")))


def test_surefires_first_try_counts_unless_it_met_an_outage():
    assert by_name(imported(export("retries/surefire-3.5.2.xml"))) == {
        "right": 1,
        "wrong": 0,
        "wrongTwiceThenRight": 0,
        "crashThenRight": "IllegalStateException",
        "outageThenRight": "ConnectException",  # which may be a database's
    }
    of_a_model = export("retries/surefire-3.5.2.xml")
    of_a_model = of_a_model.replace("java.net.ConnectException", "com.openai.errors.RateLimitException")
    assert by_name(imported(of_a_model))["outageThenRight"] == 1


def test_a_retry_that_is_written_as_a_test_of_its_own_is_no_second_case():
    tried = '<testcase classname="bot.A" name="a">{}</testcase>'
    failure = '<failure type="org.opentest4j.AssertionFailedError" message="no"/>'
    file = f'<testsuite name="bot.A">{tried.format(failure)}{tried.format("")}</testsuite>'
    assert by_name(imported(file)) == {"a": 0}


def test_inspects_first_try_counts_unless_it_met_an_outage():
    found = by_name(imported(export("retries/inspect-0.3.299.json")))
    assert found == {"right": 1, "crash then right": "KeyError", "outage then right": 1}


def test_inspects_grader_is_not_booked_to_the_system():
    """The grader took 5,000 tokens and a second and a half."""
    answer = imported(export("retries/inspect-0.3.299.json")).executions[0]
    assert (answer.input_tokens, answer.output_tokens, answer.cost_usd) == (100, 2, 0.0001)
    assert 0 < answer.latency_ms < 1000


def test_deepevals_latency_tokens_and_cost_are_kept():
    answer = imported(export("deepeval_under_pytest/run.json")).executions[0]
    assert (answer.latency_ms, answer.input_tokens, answer.output_tokens, answer.cost_usd) == (
        1500,
        777,
        33,
        0.02,
    )


@pytest.mark.parametrize(("head", "reason"), [("wrong", 'want "refund"'), ("retried", "wrong at first")])
def test_a_go_subtest_fails_alone_and_in_gos_words(head, reason):
    measured = go("right", head).measurements
    right = {"TestAnswers/sizes": 1, "TestAnswers/returns": 1, "TestGreeting": 1}
    assert by_name(measured) == right | {"TestAnswers/refund": 0}
    [failed] = [each for each in measured.judgments if each.score == 0]
    assert failed.reason.startswith("bot_test.go") and failed.reason.endswith(reason)


@pytest.mark.parametrize(
    ("base", "head", "scores"), [("right", "parent", (1, 0)), ("parent", "right", (0, 1))]
)
def test_a_go_parent_that_fails_by_itself_is_a_case_on_both_sides(base, head, scores):
    paired = go(base, head)
    assert tuple(by_name(paired.measurements, side)["TestAnswers"] for side in ("base", "head")) == scores
    assert (paired.dropped, paired.added) == ([], [])


@pytest.mark.parametrize(("ending", "kind"), [("timeout", "timeout"), ("panic", "panic"), ("exit", "crash")])
def test_a_go_process_that_dies_leaves_the_rest_unknown(ending, kind):
    on_the_head = go("right", ending)
    found = by_name(on_the_head.measurements)
    assert found["TestAnswers/refund"] == kind
    assert isinstance(found["TestGreeting"], str) and not on_the_head.dropped
    [criterion] = go(ending, ending).measurements.criteria
    assert criterion.refusal.reason is Reason.TOOL_STOPPED_EARLY


@pytest.mark.parametrize("file", ["go/unbuilt.xml", "importorskip.xml"])
def test_tests_that_build_or_import_on_neither_side_do_not_pass(file):
    [criterion] = pair(imported(export(file), "base"), imported(export(file))).measurements.criteria
    assert criterion.refusal.reason is Reason.TOOL_STOPPED_EARLY


def test_pytests_report_adds_what_deepevals_file_leaves_out():
    report = export("deepeval_under_pytest/pytest.xml").encode()
    file = imported(export("deepeval_under_pytest/run.json"), pytest_report=report)
    assert by_name(pair(None, file).measurements) == {
        "test_right": 1,
        "test_wrong": 0,
        "test_asserts_afterwards[with sources]": 1,
        "test_asserts_afterwards[without]": 0,
        "test_raises_before": "KeyError",
        "named right": 1,
        "named wrong": 0,
        "named afterwards": 1,
        "test_named_asserts_afterwards": 0,
    }


def test_pytests_retries_cannot_hide_a_regression(tmp_path):
    [tries] = re.findall(
        r'(?:<testcase [^>]*name="test_rerun_passes"[^>]*/>\s*)+', export("errors/pytest-9.2.0.xml")
    )
    once = tries[: tries.index(">") + 1]
    for side, retried in (("base", 0), ("head", 40)):
        tests = [(tries if n < retried else once).replace("rerun_passes", f"n{n}") for n in range(100)]
        (tmp_path / side).write_text(f'<testsuite name="pytest">{"".join(tests)}</testsuite>')
    assert pipeline.scores(tmp_path / "base", tmp_path / "head", None, 0.05, None).decision is Decision.FAIL


@pytest.mark.parametrize(
    ("outcome", "origin"),
    [
        ('<failure message="openai.RateLimitError: slow down"/>', Origin.PROVIDER),
        ('<error type="java.net.ConnectException" message="refused"/>', Origin.UNKNOWN),
        (
            "<failure>TypeError: fetch failed\n    at a (a.js:1)\n  code: 'ENOTFOUND'\n</failure>",
            Origin.UNKNOWN,
        ),
        (
            "<failure>Error: x\n    at (node_modules/ai/a.js:1)\n  code: 'ECONNREFUSED'\n</failure>",
            Origin.PROVIDER,
        ),
        ('<failure message="RuntimeError: rate limit, quota exceeded, 503"/>', Origin.UNKNOWN),
        ("<failure message=\"KeyError: 'quota'\"/>", Origin.SYSTEM),
    ],
)
def test_an_errors_origin_comes_from_its_structure_and_never_its_words(outcome, origin):
    [judgment] = imported(f'<testsuite><testcase name="a">{outcome}</testcase></testsuite>').judgments
    assert judgment.failure.origin is origin
