"""Each tool's real export, and the traps of its format."""

import copy
import json
import random
from collections import Counter

import pytest

from oloproof_action.errors import ConfigError
from oloproof_action.importers.formats import read
from oloproof_action.importers.pairing import pair
from support.imports import EXPORTS, imported, load, verdicts

FILES = {
    "promptfoo.{}.json": ["pass", "correct", "format"],
    "promptfoo.{}.jsonl": ["pass", "correct", "format"],
    "inspect.{}.json": ["pass", "match"],
    "inspect.{}.eval": ["pass", "match"],
    "pydantic-evals.{}.json": ["pass", "EqualsExpected"],
    "deepeval.{}.json": ["pass", "exact_match", "exact_match_passed"],
    "pytest.{}.xml": ["pass"],
}


@pytest.mark.parametrize(("file", "criteria"), FILES.items())
def test_the_true_answer(file, criteria):
    paired = pair(*(read((EXPORTS / file.format(side)).read_bytes(), "f", side) for side in ("base", "head")))
    measured, repeats = paired.measurements, 3 if file.endswith("eval") else 1
    base, head = (
        {case.rpartition("[")[2].rstrip("]"): scores for case, scores in verdicts(measured, side).items()}
        for side in ("base", "head")
    )
    assert {case for case in base if base[case] != [1] * repeats} == {"refund-02", "refund-03", "amb-02"}
    assert {case for case in head if head[case] == [0] * repeats} == {"ship-02", "auth-01", "amb-02"}
    assert {case for case in head if isinstance(head[case][0], str)} == {"acct-02"}
    assert head["amb-01"] == [1, 0, 1][:repeats]
    assert [(each.name, each.pass_fail) for each in measured.criteria] == [(name, True) for name in criteria]
    assert len(measured.judgments) == 2 * 12 * repeats * len(criteria)
    assert (measured.repeats, paired.dropped, paired.added, paired.notices) == (repeats, [], [], [])
    if "pytest" not in file:
        case = next(case for case in measured.cases if case.id == "ship-02")
        assert "São Paulo" in str(case.input)
        assert (case.expected, case.metadata["category"]) == ("shipping", "shipping")
        outputs = {each.side: each.output for each in measured.executions if each.case_id == "ship-02"}
        assert outputs == {"base": "shipping", "head": "other"}


def columns(*providers):
    """promptfoo's base export, with every test answered by each provider."""
    results = load("promptfoo")["results"]["results"]
    return [
        result | {"provider": {"id": name}, "promptIdx": index, "success": passes}
        for result in results
        for index, (name, passes) in enumerate(providers)
    ]


def test_promptfoo_providers_stay_apart_in_any_order_and_add_no_evidence():
    base, head = columns(("a", True), ("b", False)), columns(("b", True), ("a", False))
    measured = pair(imported(base, "base"), imported(head)).measurements
    assert Counter(map(tuple, verdicts(measured, "base", "pass[a]").values())) == {(1,): 12, (None,): 12}
    assert Counter(map(tuple, verdicts(measured, "head", "pass[a]").values())) == {(0,): 12, (None,): 12}
    assert len({case.group_id for case in measured.cases}) == 12


def test_promptfoo_pairs_across_a_new_model_and_an_edited_prompt():
    def run(provider, text):
        return [
            result | {"provider": {"id": provider}, "promptIdx": index, "prompt": {"label": label}}
            for result in load("promptfoo")["results"]["results"]
            for index, label in enumerate([f"prompts/a.txt: {text}", text + " {{question}}"])
        ]

    paired = pair(imported(run("old", "Be brief."), "base"), imported(run("new", "Be kind.")))
    assert (paired.dropped, paired.added) == ([], [])
    assert {case.metadata["variant"] for case in paired.measurements.cases} == {"prompts/a.txt", "prompt 2"}


@pytest.mark.parametrize("description", [None, "shared"])
def test_promptfoo_tests_without_a_name_of_their_own_are_known_by_their_variables(description):
    results = load("promptfoo")["results"]["results"]
    for result in results:
        result["testCase"]["description"] = description
    twice = [result | {"testIdx": index} for index, result in enumerate(reversed(results * 2))]
    assert verdicts(imported(twice)) == {case: once * 2 for case, once in verdicts(imported(results)).items()}
    assert len(imported(twice).cases) == 12


def test_a_promptfoo_grader_that_broke_did_not_fail_the_case():
    result = load("promptfoo")["results"]["results"][0] | {"success": False, "failureReason": 1}
    result["gradingResult"]["componentResults"][0] |= {"pass": False, "metadata": {"graderError": True}}
    assert verdicts(imported([result])) == {"refund-01": ["error"]}
    assert verdicts(imported([result]), criterion="format") == {"refund-01": [1]}


def test_inspect_samples_that_a_stopped_run_never_reached_are_missing():
    log = load("inspect") | {"status": "error"}
    del log["samples"][1:]
    assert Counter(map(tuple, verdicts(imported(log)).values())) == {(1,): 1, ("not run",): 11}


@pytest.mark.parametrize(
    ("value", "score"),
    [("P", 0.5), ("N", 0), (True, 1), ("0.25", 0.25), (float("nan"), "unscored"), ({"a": 1, "b": "I"}, 0)],
)
def test_inspect_values(value, score):
    log = load("inspect")
    log["samples"][0]["scores"]["match"]["value"] = value
    assert verdicts(imported(log))["acct-01"] == [score]


def test_numbered_cases_that_moved_are_paired_by_their_input():
    def report(*cases):
        named = [case | {"name": f"Case {number}"} for number, case in enumerate(cases, 1)]
        return {"cases": named, "failures": []}

    passing, failing, *others = load("pydantic-evals")["cases"][:4]
    paired = pair(imported(report(failing, passing, others[0]), "base"), imported(report(passing, others[0])))
    assert verdicts(paired.measurements, "base") == {"Case 1": [1], "Case 2": [0], "Case 1 (base)": [0]}
    assert paired.dropped == ["Case 1 (base)"]


def test_pydantic_evals_repeats_and_a_crashed_evaluator():
    report = load("pydantic-evals", "head")
    case, crash = report["cases"][0], [{"name": "Judge", "error_message": "TimeoutError: slow"}]
    names = [{"name": f"a [{number}/3]", "source_case_name": "a"} for number in (1, 2, 3)]
    report["cases"] = [case | names[0], case | names[2] | {"evaluator_failures": crash}]
    report["failures"][0] |= names[1]
    assert verdicts(imported(report)) == {"a": [1, "RuntimeError", "TimeoutError"]}


@pytest.mark.parametrize(
    ("inside", "verdict"),
    [
        ('<failure message="assert 1 == 2"/>', 0),
        ('<failure message="Failed: DID NOT RAISE">t.py:3: Failed</failure>', 0),
        ('<failure type="org.opentest4j.AssertionFailedError" message="expected 1"/>', 0),
        ("<failure>Error: expect(received).toBe(expected)</failure>", 0),
        ('<failure message="httpx.ReadTimeout: slow"/>', "ReadTimeout"),
        ('<failure message="Overloaded: later">app.py:3: Overloaded</failure>', "Overloaded"),
        ('<failure message="Failed: Timeout &gt;5s"/>', "timeout"),
        ('<error message="failed on setup">E   KeyError: 1</error>', "KeyError"),
        ('<skipped type="pytest.xfail"/>', 0),
        ('<skipped type="pytest.skip"/>', "absent"),
    ],
)
def test_junit_outcomes_of_a_test_that_passed_on_the_base(inside, verdict):
    suite = '<testsuite><testcase name="a">{}</testcase><testcase name="b"><skipped/></testcase></testsuite>'
    paired = pair(imported(suite.format(""), "base"), imported(suite.format(inside)))
    assert verdicts(paired.measurements) == {"a": [verdict], "b": [None]}


def test_junit_properties_describe_the_case():
    noted = "".join(f'<property name="{key}" value="true"/>' for key in ("critical", "output", "topic"))
    file = imported(f'<testsuite><testcase name="a"><properties>{noted}</properties></testcase></testsuite>')
    assert (file.cases[0].critical, file.cases[0].metadata["topic"]) == (True, "true")
    assert file.executions[0].output == "true"


def test_half_a_character_in_an_answer_does_not_cost_the_file():
    run = load("deepeval")
    run["testCases"][0]["actualOutput"] = "\\ud83d 😀 \ud83d"
    assert imported(run).executions[0].output == "\\ud83d 😀 \ufffd"


ENTITIES = "".join(f'<!ENTITY e{n} "{f"&e{n - 1};" * 10}">' for n in range(1, 12))


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (b" \n", "empty"),
        ((EXPORTS / "inspect.base.eval").read_bytes()[:5000], "damaged"),
        ((EXPORTS / "inspect.base.json").read_bytes()[:5000], "not valid JSON"),
        ((EXPORTS / "pytest.base.xml").read_bytes()[:500], "not valid XML"),
        (f'<!DOCTYPE a [<!ENTITY e0 "ha">{ENTITIES}]><a>&e11;</a>'.encode(), "not valid XML"),
        (b"<testsuites/>", "holds no results"),
        (b'{"testCases": [{}]}', "not laid out as a deepeval file"),
        (b"[" * 100_000, "levels deep"),
        (b'{"rows": []}', "no column 'case_id'"),
    ],
    ids=range(9),
)
def test_a_broken_file_is_named(data, words):
    with pytest.raises(ConfigError, match=f"^results.*{words}"):
        read(data, "results", "head")


def test_a_declared_format_chooses_the_importer():
    unmarked = json.dumps({"results": load("promptfoo")["results"]}).encode()
    assert len(read(unmarked, "f", "head", "promptfoo").cases) == 12
    lookalike = b'{"case_id": "a", "score": 1, "vars": {}, "success": true}'
    assert read(lookalike, "f", "head", "promptfoo").criteria[0].name == "pass"
    assert read(lookalike, "f", "head", "scores").criteria[0].name == "score"


def test_a_declared_format_that_does_not_fit_is_named():
    with pytest.raises(ConfigError, match="a deepeval file, not a promptfoo one"):
        read((EXPORTS / "deepeval.base.json").read_bytes(), "f", "head", "promptfoo")
    with pytest.raises(ConfigError, match="a junit file, not a promptfoo one"):
        read(b"<testsuites/>", "f", "head", "promptfoo")
    with pytest.raises(ConfigError, match="Did you mean 'promptfoo'"):
        read(b"<testsuites/>", "f", "head", "prompfoo")


@pytest.mark.parametrize("tool", ["promptfoo", "inspect", "pydantic-evals", "deepeval"])
def test_a_mangled_export_never_crashes(tool):
    rng, original, outcomes = random.Random(1), load(tool, "head"), Counter()
    base = imported(original, "base")
    for _ in range(60):
        value = copy.deepcopy(original)
        for _ in range(8):
            place, key = value, rng.choice(list(value))
            while place[key] and isinstance(place[key], dict | list) and rng.random() < 0.9:
                place = place[key]
                key = rng.choice(list(place) if isinstance(place, dict) else range(len(place)))
            place[key] = rng.choice([None, [], {}, "x", -1, [1], {"a": None}])
        try:
            pair(base, imported(value))
            outcomes["read"] += 1
        except ConfigError:
            outcomes["refused"] += 1
    assert outcomes["read"] and outcomes["refused"]


def test_two_deepeval_metrics_with_one_name_both_count():
    metrics = [{"name": "Pattern Match", "score": score, "success": bool(score)} for score in (0, 1)]
    file = imported({"testCases": [{"name": "a", "input": "x", "metricsData": metrics}]})
    found = [verdicts(file, criterion=name)["a"] for name in ("pass", "pattern_match", "pattern_match_2")]
    assert found == [[0], [0], [1]]
