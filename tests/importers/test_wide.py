"""Wide tables and JSON lines, evalite's export, and files pasted with their code fence."""

import json

import pytest

from oloproof_action.errors import ConfigError
from oloproof_action.importers import formats
from oloproof_action.importers.pairing import pair
from oloproof_action.importers.wide import WideColumns
from oloproof_action.records import Decision
from support.imports import EXPORTS, imported, load, verdicts
from support.project import NO_REGRESSION
from support.wrapped import result_of


def export(name):
    return (EXPORTS / name).read_text(encoding="utf-8")


def wide(text, ids, scores, side="head"):
    return imported(text, side, columns=WideColumns(ids, scores))


def test_ragas_whose_head_breaks_the_second_case_and_times_out_on_the_last():
    scores = ["exact_match", "non_llm_string_similarity"]
    base, head = (
        wide(export(f"ragas.{side}.csv"), ["user_input"], scores, side) for side in ("base", "head")
    )
    measured = pair(base, head).measurements
    assert list(verdicts(measured, "base", scores[1]).values()) == [[1]] * 4
    assert list(verdicts(measured, "head", scores[1]).values()) == [[1], [0], [1], ["unscored"]]
    assert [criterion.name for criterion in measured.criteria] == scores
    case = measured.cases[1]
    assert (case.input, case.expected, head.executions[1].output) == (case.id, "shipping", "other")


def test_lm_evaluation_harness_has_a_criterion_for_each_filter():
    file = wide(export("lm-eval.jsonl"), ["doc_id"], ["exact_match"])
    for criterion in ("exact_match[strict]", "exact_match[flexible]"):
        assert verdicts(file, criterion=criterion) == {"0": [0], "1": [1], "2": [0]}
    assert (file.cases[0].expected, file.executions[0].output) == ("refund", ["lol"])


def test_nested_scores_several_ids_repeats_and_errors():
    rows = [
        {"task": "a", "n": 1, "repeat": 1, "scores": {"right": True}, "error": None},
        {"task": "a", "n": 1, "repeat": 2, "scores": {"right": 0}, "error": "Timeout: slow"},
        {"task": "b", "n": 1, "repeat": 1, "scores": {"right": 0}, "error": False, "critical": "yes"},
        {"task": "b", "n": 1.0, "repeat": 2, "scores": {}},
    ]
    file = wide("\n".join(map(json.dumps, rows)), ["task", "n"], ["scores.right"])
    assert verdicts(file, criterion="scores.right") == {"a / 1": [1, "Timeout"], "b / 1": [0, "unscored"]}
    assert [case.critical for case in file.cases] == [False, True]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("name,accuracyy\na,1\n", "head:1: there is no column 'accuracy'. Did you mean 'accuracyy'"),
        ("name,accuracy\na,1\na,0\n", "head:3: two rows have the id 'a'"),
        ("name,accuracy\n,1\n", "head:2: this row has no name"),
        ("name,accuracy\na,85%\n", "head:2: accuracy is '85%'"),
        ("name,accuracy\n", "holds no results"),
        ("<testsuites/>", "only in CSV"),
    ],
    ids=range(6),
)
def test_a_fault_in_a_wide_table_names_its_line_and_fix(text, message):
    with pytest.raises(ConfigError, match=message):
        wide(text, ["name"], ["accuracy"])


@pytest.mark.parametrize(("name", "column"), [("ragas.base.csv", "user_input"), ("lm-eval.jsonl", "doc_id")])
def test_a_wide_file_is_told_to_name_its_columns(name, column):
    with pytest.raises(ConfigError, match=f"This file has {column}, .*--id COLUMN --score COLUMN"):
        imported(export(name))


def test_a_results_system_names_its_columns(project):
    project.write("run.csv", "Name,Accuracy\n" + "".join(f"c{n},1\n" for n in range(40)))
    results = {"command": "cp run.csv {output}", "id": "Name", "score": ["Accuracy"]}
    project.config(
        {"callable": None, "results": results}, dataset=None, evaluators=None, suite_paths=["app.py"]
    )
    project.policy(NO_REGRESSION | {"metric": "Accuracy"})
    project.commit()
    project.write("run.csv", "Name,Accuracy\n" + "".join(f"c{n},0\n" for n in range(40)))
    assert project.compare().decision is Decision.FAIL


def test_evalite_whose_head_breaks_the_second_case_and_throws_in_a_task_and_in_a_scorer():
    base, head = imported(load("evalite"), "base"), imported(load("evalite", "head"))
    measured = pair(base, head).measurements
    assert list(verdicts(measured, "base", "Exact Match").values()) == [[1]] * 4
    assert list(verdicts(measured, "head", "Exact Match").values()) == [[1], [0], ["Error"], ["Error"]]
    assert list(verdicts(measured, "base").values()) == [[0.5]] * 4
    assert (measured.cases[1].expected, head.executions[1].output) == ("shipping", "other")


def test_evalite_1_names_the_same_cases():
    head = imported(export("evalite-1.0.0-beta.16.head.json"))
    measured = pair(imported(load("evalite"), "base"), head).measurements
    assert list(verdicts(measured, "head", "Exact Match").values()) == [[1], [0], ["Error"], [1]]


def test_the_command_line_takes_several_score_columns(project):
    files = [EXPORTS / f"ragas.{side}.csv" for side in ("base", "head")]
    scores = ["exact_match", "non_llm_string_similarity"]
    _, result = result_of(project, "scores", *files, "--id", "user_input", "--score", *scores)
    assert list(result["metrics"]) == scores


def test_an_unknown_evalite_status_is_refused():
    with pytest.raises(ConfigError, match=r"results\.0\.status"):
        imported(export("evalite.base.json").replace('"success","colOrder"', '"done","colOrder"'))


def test_an_evalite_eval_whose_data_did_not_load_has_stopped():
    file = load("evalite")
    file["evals"].append({"name": "Tone", "status": "fail", "results": [{"status": "fail", "input": None}]})
    assert imported(file).stopped.message == "the data of Tone did not load"


@pytest.mark.parametrize(
    "content", ["case_id,score\na,1\n", '{"case_id": "a", "score": 1}\n'], ids=["csv", "jsonl"]
)
@pytest.mark.parametrize(
    "around", ["```\n{}```", "Here you are:\r\n\r\n```text\r\n{}```\r\nAnything else?\r\n"]
)
def test_a_code_fence_is_no_case(content, around):
    assert verdicts(imported(around.format(content)), criterion="score") == {"a": [1]}


def test_columns_joined_by_a_comma_are_told_how_to_name_several():
    with pytest.raises(ConfigError, match="give --id or --score once for each"):
        wide("name,a,b\nx,1,1\n", ["name"], ["a,b"])


def read_rows(rows, side, columns):
    return formats.read(json.dumps(rows).encode(), side, side, columns=columns)


def test_an_optional_score_is_missing_only_where_the_other_side_has_it():
    columns = WideColumns(["id"], ["ok", "cited"], optional=["cited"])
    rows = [{"id": "a", "ok": 1, "cited": 1}, {"id": "b", "ok": 1, "cited": None}, {"id": "c", "ok": 1}]
    without = [{"id": "a", "ok": 1}, {"id": "b", "ok": 1}, {"id": "c", "error": "KeyError: 1"}]
    measured = pair(read_rows(rows, "base", columns), read_rows(without, "head", columns)).measurements
    cited = [each for each in measured.judgments if each.criterion == "cited" and each.applies]
    assert [(each.side, each.case_id, each.score) for each in cited] == [
        ("base", "a", 1),
        ("head", "a", None),
    ]


def test_an_error_is_kept_where_every_score_is_optional():
    columns = WideColumns(["id"], ["cited"], optional=["cited"])
    run = read_rows([{"id": "a", "cited": 1}, {"id": "b", "error": "KeyError: 1"}], "head", columns)
    assert run.judgments[1].failure.kind == "KeyError"


def test_any_word_but_those_that_pass_fails():
    words = ["Correct ", "incorrect", "yes", "partly correct", "N/A"]
    rows = [{"id": n, "verdict": word} for n, word in enumerate(words)]
    run = read_rows(rows, "head", WideColumns(["id"], ["verdict"], passing={"verdict": ["correct"]}))
    assert [each.score for each in run.judgments] == [1, 0, 0, 0, None]
