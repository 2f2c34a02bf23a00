"""An error of a provider, a grader or a test's loading is missing, and no file is misread."""

import json

import pytest

from oloproof_action import pipeline
from oloproof_action.errors import ConfigError
from oloproof_action.importers.edited_tests import show_same_tests
from oloproof_action.importers.pairing import pair
from oloproof_action.providers.redaction import redactor
from oloproof_action.records import Decision, Reason, RunState
from support.imports import EXPORTS, imported, load, verdicts

ERRORS = EXPORTS / "errors"
JS_WRONG = ["answers correctly #2", "wrong", "wrong with an error in the answer", "wrong by node assert"]
JS_WRONG += ["wrong by snapshot", "wrong by resolves", "wrong by not throwing"]
JS_RIGHT = ["answers correctly", "answers correctly #3", "passes"]
PYTEST_WRONG = ["wrong_then_teardown", "rerun_fails", "fail", "xpass", "xfail_provider", "sub"]


def export(name):
    return (ERRORS / name).read_text(encoding="utf-8")


def decided(tmp_path, base, head, policy=None):
    files = {"base": base, "head": head, "policy": policy}
    for name, content in files.items():
        (tmp_path / name).write_text(content if isinstance(content, str) else json.dumps(content))
    return pipeline.scores(tmp_path / "base", tmp_path / "head", policy and tmp_path / "policy", 0.05, None)


@pytest.mark.parametrize(
    ("file", "right", "wrong", "missing"),
    [
        ("promptfoo-0.100.0.json", ["right"], ["half", "wrong"], 8),
        ("promptfoo-0.126.0.json", ["right"], ["half", "wrong"], 8),
        ("inspect-0.3.40.json", ["right"], ["wrong"], 1),
        ("inspect-0.3.298.json", ["right"], ["wrong"], 1),
        ("deepeval-2.0.json", ["right"], ["wrong"], 1),
        ("deepeval-4.3.1.json", ["right"], ["wrong", "misclassified"], 2),
        ("pydantic-evals-0.2.0.json", ["right"], ["wrong"], 0),
        ("pytest-9.2.0.xml", [], [*PYTEST_WRONG, "rerun_passes"], 4),
        ("jest-30.5.2.xml", [*JS_RIGHT, "todo"], [*JS_WRONG, "wrong by a custom matcher"], 9),
        ("vitest-3.2.7.xml", JS_RIGHT, JS_WRONG, 10),
        ("mocha-12.0.3.xml", [], ["wrong"], 1),
        ("node-20.xml", [], ["wrong"], 2),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_only_wrong_answers_fail_in_real_files(file, right, wrong, missing):
    found = {}
    for case, [verdict] in verdicts(imported(export(file))).items():
        name = case.rpartition("::")[2].removeprefix("faq ").removeprefix("> ").removeprefix("test_")
        found[name] = verdict
    assert {name for name in found if found[name] == 1} == set(right)
    assert {name for name in found if found[name] == 0} == set(wrong)
    assert sum(isinstance(verdict, str) for verdict in found.values()) == missing


@pytest.mark.parametrize("file", sorted(ERRORS.glob("*.json")), ids=lambda file: file.name)
def test_every_version_keeps_its_outputs(file):
    outputs = {each.case_id: each.output for each in imported(export(file.name)).executions}
    assert outputs["right"].startswith("shipping")


@pytest.mark.parametrize(("version", "kind"), [("0.100.0", "grader error"), ("0.126.0", "error")])
def test_a_promptfoo_metric_is_the_mean_of_its_assertions_that_could_be_graded(version, kind):
    file = imported(export(f"promptfoo-{version}.json"))
    words, judged = (verdicts(file, criterion=name) for name in ("words", "judged"))
    assert (words["right"], words["half"], judged["wrong"]) == ([1], [0.5], [0])
    assert judged["grader-error"] == judged["error-in-a-set"] == [kind]


@pytest.mark.parametrize(
    ("checks", "success", "threshold", "verdict"),
    [
        ([(False, "API error: 503"), (False, "Expected output to contain")], False, None, 0),
        ([(False, "API error: 503"), (False, "Expected output to contain")], False, 0.5, "grader error"),
        ([(False, "API error: 503"), (True, "Fine")], True, 0.5, 1),
        ([(True, "API error: 503")], True, None, "grader error"),
        ([(False, "Python code execution failed: AssertionError: too long")], False, None, 0),
        ([(False, "API error messages are shown to the user")], False, None, 0),
    ],
    ids=["also wrong", "threshold", "passes anyway", "inverted", "assert", "about errors"],
)
def test_a_promptfoo_verdict_is_missing_only_if_it_rests_on_the_broken_grader(
    checks, success, threshold, verdict
):
    parts = [{"pass": passed, "reason": reason} for passed, reason in checks]
    test = {"description": "a", "threshold": threshold}
    result = {"testCase": test, "success": success, "gradingResult": {"componentResults": parts}}
    assert verdicts(imported([result])) == {"a": [verdict]}


@pytest.mark.parametrize("providers", [["a"], ["a", "b"]])
def test_promptfoos_numbered_rows_pair_by_input_after_one_is_inserted(providers):
    def run(*questions):
        return [
            {
                "testCase": {"description": f"Row #{number}", "vars": {"q": question}},
                "provider": {"id": provider},
                "success": question != "hard",
            }
            for number, question in enumerate(questions, 1)
            for provider in providers
        ]

    paired = pair(imported(run("easy", "hard", "easy"), "base"), imported(run("new", "easy", "hard", "easy")))
    base, head = verdicts(paired.measurements, "base"), verdicts(paired.measurements)
    assert [case[:6] for case in head if base[case] != head[case]] == ["Row #1"] * len(providers)
    assert paired.dropped == []


@pytest.mark.parametrize(
    ("change", "verdict"),
    [
        ({"limit": {"type": "time", "limit": 5}}, "timeout"),
        ({"limit": {"type": "message", "limit": 5}}, 1),
        ({"output": {"error": "The provider flagged the input"}}, "error"),
        ({"scores": {"match": {"value": "I", "reason": "grader_failed"}}}, "unscored"),
        ({"scores": {"match": {"value": "I", "reason": "refusal"}}}, 0),
    ],
)
def test_an_inspect_sample_that_was_scored_without_an_answer_or_a_grade_is_missing(change, verdict):
    log = load("inspect")
    log["samples"][0] |= change
    assert verdicts(imported(log))["acct-01"] == [verdict]


def test_inspects_cached_tokens_count():
    assert imported(export("inspect-0.3.298.json")).executions[0].input_tokens == 2 * (3 + 100)


def test_a_crashed_evaluator_leaves_a_score_of_another_name_missing():
    report = load("pydantic-evals")
    report["cases"][0] |= {
        "assertions": {},
        "evaluator_failures": [{"name": "J", "error_message": "Timeout"}],
    }
    assert verdicts(imported(report), criterion="EqualsExpected")["refund-01"] == ["Timeout"]


def suite(*tests, name="faq"):
    return f'<testsuites><testsuite name="{name}">{"".join(tests)}</testsuite></testsuites>'


def junit_tests(count, broken=0, name=None):
    wrong = "<failure>Error: expect(received).toBe(expected)</failure>"
    return [
        f'<testcase classname="faq" name="{name or n}">{wrong * (n < broken)}</testcase>'
        for n in range(count)
    ]


def test_tests_that_share_a_name_each_count(tmp_path):
    others = junit_tests(80)
    base, head = (suite(*junit_tests(40, broken, "answers"), *others) for broken in (1, 40))
    result = decided(tmp_path, base, head)
    assert (result.decision, len(result.metrics["pass"].regressed)) == (Decision.FAIL, 39)


def test_pytests_reruns_merge_under_another_suite_name():
    entries = '<testcase classname="t" name="test_a[1]"/>' * 2
    wrong = '<testcase classname="t" name="test_a[1]"><failure message="assert 0"/></testcase>'
    assert verdicts(imported(suite(entries, wrong, name="ours"))) == {"t::test_a[1]": [0]}


DID_NOT_LOAD = (
    '<testcase classname="a.test.ts" name="a.test.ts">'
    '<failure message="Cannot find package" type="Error"/></testcase>'
)
NO_REGRESSIONS = {"rules": [{"id": "none", "metric": "pass", "max_regressions": 0}]}


def test_tests_that_load_on_neither_side_are_a_run_error(tmp_path):
    file = suite(DID_NOT_LOAD, name="a.test.ts")
    assert decided(tmp_path, file, file, NO_REGRESSIONS).run_state is RunState.RUN_ERROR


def test_one_file_that_loads_on_neither_side_hides_an_unknown_number_of_tests(tmp_path):
    file = suite(DID_NOT_LOAD, *junit_tests(300), name="a.test.ts")
    [rule] = decided(tmp_path, file, file).rules
    assert (rule.decision, rule.reason) == (Decision.MANUAL_REVIEW, Reason.TOOL_STOPPED_EARLY)


def test_a_group_whose_set_up_failed_under_vitest_did_not_load():
    skipped = '<testcase classname="f" name="faq &gt; a"><skipped/></testcase>'
    failed = '<testcase classname="f" name="faq"><failure message="no key" type="Error"/></testcase>'
    assert imported(suite(skipped, failed)).stopped.message == "faq did not load: no key"


@pytest.mark.parametrize("broken", ["base", "head"])
def test_a_file_that_loads_on_one_side_only_removes_no_case(broken):
    files = dict.fromkeys(("base", "head"), suite(*junit_tests(3)))
    files[broken] = suite(DID_NOT_LOAD, *junit_tests(1), name="a.test.ts")
    paired = pair(imported(files["base"], "base"), imported(files["head"]))
    assert (paired.dropped, verdicts(paired.measurements, broken)["faq::2"]) == ([], ["load error"])


def toxicity(score, passes=True):
    metric = {"name": "Toxicity", "threshold": 0.5, "score": score, "success": passes}
    return {"testCases": [{"name": f"c{n}", "input": n, "metricsData": [metric]} for n in range(80)]}


def test_a_rise_in_a_score_that_passes_below_its_threshold_fails(tmp_path):
    assert decided(tmp_path, toxicity(0), toxicity(0.45)).decision is Decision.FAIL
    assert decided(tmp_path, toxicity(0.45), toxicity(0)).decision is Decision.PASS


def test_a_written_rule_gets_the_direction_that_deepevals_thresholds_show(tmp_path):
    policy = {"rules": [{"id": "a", "metric": "toxicity", "margin": 0.05}]}
    assert decided(tmp_path, toxicity(0), toxicity(0.45), policy).decision is Decision.FAIL


def test_more_toxicity_is_shown_as_worse_without_a_rule_on_it(tmp_path):
    result = decided(tmp_path, toxicity(0), toxicity(0.45), NO_REGRESSIONS)
    assert len(result.metrics["toxicity"].regressed) == 80


def test_deepeval_versions_that_score_toxicity_in_opposite_ways_are_not_compared():
    paired = pair(imported(export("deepeval-2.0.json"), "base"), imported(export("deepeval-4.3.1.json")))
    assert paired.measurements.criteria[1].refusal.reason is Reason.SCALES_DIFFER


def test_a_deepeval_test_that_failed_with_every_metric_passing_fails():
    run = toxicity(0)
    run["testCases"][0]["success"] = False
    assert verdicts(imported(run))["c0"] == [0]


SECRET = "sk-proj-4f9a8b7c6d5e4f3a2b1c0d9e8f7a6b5c4d3e2"
LONG = "x" * 1970 + SECRET


@pytest.mark.parametrize(
    "file",
    [
        suite(f'<testcase name="a"><error message="{LONG}"/></testcase>'),
        suite(f'<testcase name="a"><failure message="{LONG}"/></testcase>'),
        [{"vars": {"q": "a"}, "success": False, "error": LONG}],
        [{"vars": {"q": f"Is my key {SECRET}?"}, "success": True}],
        {"testCases": [{"name": "a", "metricsData": [{"name": "m", "error": LONG}]}]},
        f"case_id,score,error\na,,{LONG}",
    ],
    ids=range(6),
)
def test_a_secret_is_redacted_before_a_message_or_a_name_is_cut(file):
    redact = redactor({"KEY": SECRET})
    text = redact(repr(imported(file, redact=redact)))
    assert "[redacted:KEY]" in text
    assert SECRET[:10] not in text


def test_an_error_about_a_cell_holds_no_part_of_a_word():
    with pytest.raises(ConfigError, match="score is 'Error: the provider refused the key…'"):
        imported(f"case_id,score\na,Error: the provider refused the key {SECRET}")


@pytest.mark.parametrize(
    ("file", "old", "new", "same"),
    [
        ("promptfoo-0.126.0.json", "Which team handles", "Who handles", True),
        ("promptfoo-0.126.0.json", '"id":"bot"', '"id":"another-model"', True),
        ("promptfoo-0.126.0.json", "Names the team", "Says anything", False),
        ("promptfoo-0.126.0.json", "file://grader.js", "file://lenient.js", False),
        ("promptfoo-0.126.0.json", '"topic":"half"', '"topic":"easy"', False),
        ("inspect-0.3.298.json", '"completion":"refund"', '"completion":"shipping"', True),
        ("inspect-0.3.298.json", '"target":"shipping"', '"target":"s"', False),
        ("inspect-0.3.298.json", "model_graded_qa", "includes", False),
        ("pytest-9.2.0.xml", "boom", "bang", False),
    ],
)
def test_results_show_whether_the_cases_and_graders_stayed_the_same(file, old, new, same):
    assert old in export(file)
    assert show_same_tests(imported(export(file), "base"), imported(export(file).replace(old, new))) is same


def test_another_model_is_another_grader_where_inspects_scorer_names_none():
    log = load("inspect")
    log["eval"]["scorers"] = [{"name": "model_graded_qa"}]
    base = imported(log, "base")
    log["eval"]["model"] = "openai/another"
    assert not show_same_tests(base, imported(log))
