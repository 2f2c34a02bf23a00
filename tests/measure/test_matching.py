import re

import pytest

from oloproof_action.errors import ConfigError
from oloproof_action.measure.evaluators import patterns
from oloproof_action.records import UNATTEMPTED, Failure
from support.provider import chat

CRASH = Failure("KeyError")


def test_exact_match_normalises_nothing_unasked(grader):
    table = [
        ("yes", "yes", 1),
        ("yes", "Yes", 0),
        ("yes", "yes ", 0),
        (1, 1.0, 1),
        (1, True, 0),
        (False, 0, 0),
        (1, "1", 0),
        ({"a": [1, True]}, {"a": [1.0, True]}, 1),
        ({"a": [1]}, {"a": [True]}, 0),
        ({"a": 1}, {"b": 1}, 0),
        ([1, 2], [1], 0),
        (None, None, None),
    ]
    grader.check({"type": "exact_match"}, table)


@pytest.mark.parametrize(
    ("wanted", "found_in", "not_in"),
    [
        (
            5,
            ["5", "It is 5.", "$5.00", "3-5", "5, or 6", "No.5", "25 or 5kg", "5/5"],
            ["25", "50", "2.5", ".5", "-5", "5,000", "Rating: 2/5", "10^5"],
        ),
        ("14 days", ["In 14 days"], ["114 days"]),
        ("v3.1", ["v3.1."], ["v3.12", "v3.1.2"]),
        ("A", ["Answer: A", "(A)", "答案是A。"], ["Answer: B"]),
        ("no", ["no."], ["I know", "noël"]),
        ("refund", ["refunds"], ["Refund"]),
        ("北京", ["在北京市"], []),
    ],
)
def test_contains_finds_no_part_of_a_number_and_no_short_word_in_a_longer(grader, wanted, found_in, not_in):
    table = [(wanted, text, 1) for text in found_in] + [(wanted, text, 0) for text in not_in]
    grader.check({"type": "contains"}, table)


def test_contains_can_be_told_to_look_anywhere(grader):
    grader.check({"type": "contains", "anywhere": True}, [(5, "25", 1), ("no", "know", 1), ("no", "yes", 0)])


def test_strip_and_casefold_apply_to_whole_strings(grader):
    table = [(" Straße", "STRASSE\n", 1), (["x "], ["x"], 0)]
    grader.check({"type": "exact_match", "strip": True, "casefold": True}, table)


def test_an_absent_field_fails_and_an_absent_expectation_is_not_eligible(grader):
    table = [
        ({"label": "a"}, {"label": "a"}, 1),
        ("a", {"label": "a"}, 1),
        ({"label": None}, {"label": None}, 1),
        ({"label": None}, {}, 0),
        ({"label": "a"}, "a", 0),
        ({"label": "a"}, CRASH, "KeyError"),
        ({"other": "a"}, {"label": "a"}, None),
        ({"other": "a"}, CRASH, None),
    ]
    grader.check({"type": "exact_match", "field": "label"}, table)


def test_a_crash_can_count_as_failure_but_an_unattempted_call_cannot(grader):
    table = [("a", CRASH, 0), ("a", Failure(UNATTEMPTED), UNATTEMPTED), (None, CRASH, None)]
    grader.check({"type": "exact_match", "on_execution_error": "fail"}, table)


@pytest.mark.parametrize("cells", [["14", "TRUE", "007", "14"], ["14", "14", "14", "14"]])
def test_a_spreadsheet_matches_whatever_type_the_answer_has(grader, cells):
    grader.set_up({"type": "exact_match"}, dataset="cases.csv")
    grader.write(
        "cases.csv", "id,input,expected\n" + "".join(f"c{n},q,{cell}\n" for n, cell in enumerate(cells))
    )
    assert grader.scores([14, True, 7, "14"]) == [1, cells[1] == "TRUE", 0, 1]


def test_contains(grader):
    table = [
        ("14 days", "in 14 days", 1),
        ("Days", "days", 0),
        (14, [14], 1),
        ("null", None, 0),
        ("", "x", None),
    ]
    grader.check({"type": "contains"}, table)


def test_any_of_accepts_each_answer_of_a_list(grader):
    table = [(["grey", "gray"], "Gray", 1), (["grey", "gray"], "pink", 0), ("grey", "grey", 1), ([1], [1], 0)]
    grader.check({"type": "exact_match", "any_of": True, "casefold": True}, table)
    table = [(["two weeks", 14], "in 14 days", 1), (["two weeks", 14], "a month", 0), (None, "x", None)]
    grader.check({"type": "contains", "any_of": True}, table)
    assert grader.judge(["a month"])[0].reason == 'lacks any of ["two weeks", "14"]'


@pytest.mark.parametrize("accepted", [[], ["a", ""], ["a", ["b"]], "['a', 'b']"])
def test_any_of_refuses_a_list_that_would_pass_everything_or_nothing(grader, accepted):
    with pytest.raises(ConfigError, match="in case 'c0'"):
        grader.set_up({"type": "contains", "any_of": True}, [accepted]).criteria()


BACKTRACKS = r"^(a|aa|\w)+$"
DRAFT_7 = "http://json-schema.org/draft-07/schema#"


@pytest.mark.parametrize(
    ("evaluator", "wrap"),
    [
        ({"type": "regex", "pattern": BACKTRACKS}, str),
        ({"type": "json_schema", "schema": {"allOf": [{"pattern": "."}, {"pattern": BACKTRACKS}]}}, str),
        (
            {"type": "json_schema", "schema": {"patternProperties": {BACKTRACKS: {"const": 1}}}},
            lambda text: {text: 1},
        ),
        (
            {
                "type": "json_schema",
                "schema": {"additionalProperties": False, "patternProperties": {BACKTRACKS: {}}},
            },
            lambda text: {text: 1},
        ),
        (
            {
                "type": "json_schema",
                "schema": {"$schema": DRAFT_7, "pattern": BACKTRACKS, "items": {"$ref": "#"}},
            },
            lambda text: [text],
        ),
    ],
)
def test_a_pattern_that_stalls_costs_only_its_answer_and_is_named(grader, monkeypatch, evaluator, wrap):
    monkeypatch.setattr(patterns, "_SECONDS", 0.1)
    before, stalled, after = grader.set_up(evaluator).judge(map(wrap, ["one", "a" * 60 + "!", "two"]))
    assert (before.score, stalled.score, after.score) == (1, None, 1)
    assert BACKTRACKS in stalled.failure.message


def test_stalling_patterns_stop_at_the_budget(grader, monkeypatch):
    monkeypatch.setattr(patterns, "_SECONDS", 0.1)
    grader.set_up({"type": "regex", "pattern": BACKTRACKS}, budget={"minutes": 0.001})
    assert grader.scores(["a" * 60 + "!", "a" * 60 + "?"]) == ["evaluator timeout", UNATTEMPTED]


def test_regex(grader):
    grader.check({"type": "regex", "pattern": r"^\d+$"}, [(None, 12, 1), (None, "a\n12", 0)])
    grader.set_up({"type": "regex", "pattern": r"sk-\w+", "pass_if": "no_match"})
    clean, leak = grader.judge(["hello", {"text": "use sk-abc"}])
    assert (clean.score, leak.score, leak.reason) == (1, 0, 'contains "sk-abc"')


def test_json_schema(grader):
    schema = {
        "type": "object",
        "properties": {"n": {"$ref": "#/$defs/n"}},
        "$defs": {"n": {"type": "integer"}},
    }
    grader.set_up({"type": "json_schema", "schema": schema})
    valid, mistyped, text = grader.judge([{"n": 1}, {"n": "1"}, '{"n": 1}'])
    assert (valid.score, mistyped.score, text.score) == (1, 0, 0)
    assert mistyped.reason == "$.n: '1' is not of type 'integer'"


def test_a_schemas_patterns_decide_on_text_and_on_keys(grader):
    schema = {
        "patternProperties": {"^x-": {"pattern": "^a"}},
        "properties": {"n": {}},
        "additionalProperties": False,
    }
    answers = [{"n": 1, "x-1": "ab"}, {"x-1": 5}, {"x-1": "b"}, {"y-1": "a"}]
    assert grader.set_up({"type": "json_schema", "schema": schema}).scores(answers) == [1, 1, 0, 0]


def test_an_endless_schema_is_no_verdict(grader):
    assert grader.set_up({"type": "json_schema", "schema": {"$ref": "#"}}).scores([1]) == ["evaluator error"]


def test_an_answer_that_a_schema_cannot_compute_with_costs_only_itself(grader):
    grader.set_up({"type": "json_schema", "schema": {"multipleOf": 0.5}})
    assert grader.scores([10**4000, 1]) == ["evaluator error", 1]


def test_requirements_fail_their_dependants_without_a_call(grader, judge, provider):
    form = {"type": "exact_match", "criterion": "form", "field": "kind"}
    grader.set_up([form, {**judge, "criterion": "it", "requires": ["form"]}], ["a", "a", None])
    judgments = grader.judge([{"kind": "a", "good": 1}, {"kind": "b", "good": 2}, {"good": 3}])
    assert [judgment.score for judgment in judgments] == [1, 0, None, 1, 0, 1]
    assert judgments[4].reason == "requires form, which failed"
    assert len(provider.calls) == 2


def test_a_missing_requirement_leaves_its_dependant_missing(grader, judge, provider):
    provider.answer = lambda call: chat("I cannot say.")
    after = {"type": "regex", "criterion": "it", "pattern": "x", "requires": ["first"]}
    grader.set_up([{**judge, "criterion": "first"}, after])
    assert grader.scores(["x"]) == ["judge invalid reply"] * 2


JUDGE = {
    "type": "rubric_judge",
    "provider": "openai_compatible",
    "base_url": "http://127.0.0.1:1",
    "model": "m",
}
LEVEL = {"name": "a", "description": "b", "example": "c"}


@pytest.mark.parametrize(
    ("evaluator", "key", "message"),
    [
        ({"type": "regex", "pattern": "(a"}, "pattern", "not a regular expression"),
        ({"type": "json_schema", "schema": {"type": "strng"}}, "schema", "not a valid JSON Schema"),
        (
            {"type": "json_schema", "schema": {"items": {"$ref": "other.json"}}},
            "schema",
            "Nothing is fetched",
        ),
        ({"type": "contains", "requires": ["it"]}, "requires", "not a pass/fail criterion above"),
        ({"type": "recall"}, "type", "artifacts: {retrieval: PATH}"),
        ({"type": "python", "callable": "check.py"}, "callable", "module:function"),
        ({**JUDGE, "rubric_file": "gone.md"}, "rubric_file", "gone.md is absent"),
        (JUDGE, "criterion", "exactly one of rubric_text"),
        ({**JUDGE, "rubric": "groundedness", "pass_at": "good"}, "criterion", "unsupported, supported"),
        ({**JUDGE, "rubric_text": "x", "levels": [LEVEL, LEVEL]}, "criterion", "different names"),
        *[
            ({**JUDGE, "rubric_text": "x", "api_key_env": name}, "api_key_env", "belongs to the runner")
            for name in ("INPUT_GITHUB_TOKEN", "GITHUB_TOKEN", "gh_token", "ACTIONS_RUNTIME_TOKEN")
        ],
    ],
)
def test_a_bad_evaluator_is_refused_on_its_line(grader, evaluator, key, message):
    with pytest.raises(ConfigError, match=re.escape(message)) as caught:
        grader.set_up(evaluator).criteria()
    assert caught.value.file == "oloproof.yaml"
    assert f"{key}:" in (grader.folder / "oloproof.yaml").read_text().splitlines()[caught.value.line - 1]


def test_a_remote_reference_is_never_fetched(grader, provider):
    provider.verify_request = lambda request, address: provider.calls.append(address)
    with pytest.raises(ConfigError, match="Nothing is fetched"):
        grader.set_up({"type": "json_schema", "schema": {"$ref": f"{provider.url}/schema.json"}}).criteria()
    assert not provider.calls


def test_failures_cannot_earn_the_best_score(grader):
    grader.set_up({"type": "regex", "pattern": "sorry", "on_execution_error": "fail"}, rule={"max": 0.1})
    with pytest.raises(ConfigError, match="counts as the best"):
        grader.criteria()


@pytest.mark.parametrize(
    ("kind", "expected"),
    [
        ("contains", ["a", "b"]),
        ("facts", {"label": "a"}),
        ("facts", ["14 days", "?"]),
        ("recall", {"relevant": "doc-1, doc-2"}),
        ("recall", {"relevant": [{"doc_id": "a", "grade": "high"}]}),
        ("agent_tool_sequence", {"tools": "search"}),
        ("agent_tool_sequence", {"tools": [{"name": "search", "argumnets": {"q": 1}}]}),
    ],
)
def test_an_unusable_expectation_is_refused_on_its_line(grader, kind, expected):
    system = {"callable": "app:answer", "artifacts": {"retrieval": "found", "agent_trajectory": "steps"}}
    with pytest.raises(ConfigError, match=r"^cases\.jsonl:2: in case 'c1', it needs"):
        grader.set_up({"type": kind}, [None, expected], system=system).criteria()


def test_an_answer_without_the_field_gets_the_score_that_its_rule_counts_as_worst(grader):
    leak = {"type": "regex", "pattern": "sk-", "field": "text"}
    assert grader.set_up(leak, rule={"min": 0.9}).scores([{}]) == [0]
    assert grader.set_up(leak, rule={"max": 0.1}).scores([{}]) == [1]
    grader.write("release.yaml", "rules: [{id: a, metric: it, min: 0.1}, {id: b, metric: it, max: 0.9}]")
    assert grader.scores([{}]) == ["no such field"]


@pytest.mark.parametrize("kind", ["exact_match", "contains"])
def test_a_cell_that_looks_like_a_number_keeps_its_spelling(grader, kind):
    grader.set_up({"type": kind}, dataset="cases.csv")
    grader.write("cases.csv", "id;input;expected\na;x;19,90\n")
    assert grader.scores(["19,90", "19.90", "19.95"]) == [1, 1, 0]
