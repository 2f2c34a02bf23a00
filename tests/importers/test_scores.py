"""The generic scores file, and how two files are paired."""

import random

import pytest

from oloproof_action.errors import ConfigError
from oloproof_action.importers.files import from_files
from oloproof_action.importers.formats import read
from oloproof_action.importers.pairing import pair
from support.wrapped import result_of

CLEAN = "case_id,score,critical,category\n007,0.5,true,São Paulo\nb,1,false,x\nc,,false,x\n"


def paired(base, head, score_range=None):
    sides = (("base", base), ("head", head))
    return pair(*(read(text.encode(), f"{side}.csv", side, None, score_range) for side, text in sides))


def scores(result, side):
    return {
        (each.case_id, each.repeat, each.criterion): "missing" if each.failure else each.score
        for each in result.measurements.judgments
        if each.side == side
    }


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        "Run of Monday;;;\n;;;\n" + CLEAN.replace(",", ";").replace("0.5", "0,5"),
        CLEAN.replace("case_id,score,critical,category", " Case ID , SCORE ,Critical,Category"),
        CLEAN.replace(",", "\t").replace("true", "YES").replace("\t1\t", "\tpass\t"),
        CLEAN.replace("c,,", "c,NaN,") + ",,,\n\n",
        ",case_id,score,critical,category\n0,007,.5,1,São Paulo\n1,b,1.0,0,x\n2,c,,,x\n",
        '{"case_id": "007", "score": 0.5, "critical": true, "category": "São Paulo"}\n'
        '{"case_id": "b", "score": true, "category": "x"}\n{"case_id": "c", "score": null, "category": "x"}',
        "# Monday\n[draft]\n" + CLEAN,
    ],
    ids=range(8),
)
def test_files_as_they_are_really_saved(text):
    result = paired(text, text)
    assert result == paired(CLEAN, CLEAN)
    assert list(scores(result, "head").values()) == [0.5, 1, "missing"]
    first = result.measurements.cases[0]
    assert (first.id, first.critical, first.metadata) == ("007", True, {"category": "São Paulo"})


def test_the_oloproof_packages_variant():
    text = "case_id,criterion,passed,score,score_min,score_max,judge\na,right,PASS,,,,\na,tone,,4,1,5,{}\n"
    criteria = paired(text.format("x"), text.format("x"), (0, 10)).measurements.criteria
    assert [(c.name, c.range, c.pass_fail, c.refusal) for c in criteria] == [
        ("right", (0, 1), True, None),
        ("tone", (1, 5), False, None),
    ]
    right, tone = paired(text.format("x"), text.format("y")).measurements.criteria
    assert (right.refusal, tone.refusal.reason) == (None, "judges_differ")
    _, tone = paired(text.format("x"), text.format("x").replace("1,5", "1,10")).measurements.criteria
    assert tone.refusal.reason == "scales_differ"


def test_a_score_outside_the_range_cannot_decide():
    files = "case_id,score\na,8\n", "case_id,score\na,1\n"
    assert "--range" in paired(*files).measurements.criteria[0].refusal.remedy
    (criterion,) = paired(*files, (0, 10)).measurements.criteria
    assert (criterion.range, criterion.pass_fail, criterion.refusal) == ((0, 10), False, None)


def test_a_case_in_one_file_is_missing_in_the_other_and_listed():
    result = paired("case_id,score,critical\na,1,yes\nb,0,\n", "case_id,score\nc,1\na,1\n")
    assert (result.dropped, result.added) == (["b"], ["c"])
    assert scores(result, "base")["c", 0, "score"] == scores(result, "head")["b", 0, "score"] == "missing"
    assert [case.id for case in result.measurements.cases if case.critical] == ["a"]
    assert "'b'" in result.notices[0] and "'c'" in result.notices[1]


def test_a_criterion_that_neither_side_gives_a_case_does_not_apply():
    text = "case_id,criterion,score\na,x,1\na,y,1\nb,x,1\n"
    assert scores(paired(text, text), "head")["b", 0, "y"] is None


def test_whatever_row_the_head_leaves_out_is_missing():
    rng = random.Random(1)
    keys = [(case, repeat, name) for case in "abcd" for repeat in range(3) for name in "xy"]
    values = {key: rng.randrange(2) for key in keys}

    def file(kept):
        return "case_id,repeat,criterion,score\n" + "".join(
            f"{c},{r + 1},{n},{values[c, r, n]}\n" for c, r, n in kept
        )

    for _ in range(100):
        kept = rng.sample(keys, rng.randint(1, len(keys)))
        head = scores(paired(file(keys), file(kept)), "head")
        assert head.keys() == values.keys()
        for case, name in ((case, name) for case in "abcd" for name in "xy"):
            given = [values[key] if key in kept else "missing" for key in keys if key[::2] == (case, name)]
            assert sorted(str(head[case, repeat, name]).removesuffix(".0") for repeat in range(3)) == sorted(
                map(str, given)
            )


def test_a_misspelt_critical_column_is_refused():
    text = "case_id,score,critcal\na,0,1\n"
    with pytest.raises(ConfigError, match="misspelt 'critical'"):
        paired(text, text)


def test_inputs_and_outputs_are_kept_and_an_edit_is_noticed():
    text = "case_id,score,input,expected,output,is_critical\na,0,{},yes,no,1\n"
    result = paired(text.format("Hi"), text.format("Hello"))
    assert (result.measurements.cases[0].input, result.measurements.executions[0].output) == ("Hello", "no")
    assert "Did you mean 'critical'?" in result.notices[0]
    assert "'a' differs" in result.notices[-1]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("case_id,score\nz,1\n", "head.csv: no case id is also in base.csv"),
        ("case_id,score\n", "head.csv: .* no results"),
        ("case_id,scores\na,1\n", "head.csv:1: there is no column 'score'. Did you mean 'scores'"),
        ("case_id,score\na,1\na,0\n", "head.csv:3: 'a' has two results"),
        ("case_id,score\na,good\n", "head.csv:2: score is 'good'"),
        ("case_id,score\na,0,5\n", "head.csv:2: this row has more cells"),
        ("case_id,score\n,1\n", "head.csv:2: this row has no case_id"),
        ("case_id,score,passed\na,1,yes\n", "head.csv:2: .* both score and passed"),
        ("case_id,score,score_max\na,1,5\n", "head.csv:2: give both"),
        ("case_id,score,repeat,group_id\na,1,0,x\na,1,1,y\n", "head.csv:3: 'a' is in two groups"),
        ("case_id,score,repeat\n" + "".join(f"a,1,{n}\n" for n in range(1001)), "1,001 repeats are over"),
        ('# Monday\n{"case_id": "a", "score": 1}\n', "head.csv:1: JSON has no comments"),
        ('\n// Monday\n// again\n[\n  {"case_id": "a", "score": 1}\n]', "head.csv:2: JSON has no comments"),
        ('{"case_id": "a", "score": 1}\n  # Monday\n', "head.csv:2: JSON has no comments"),
    ],
    ids=range(14),
)
def test_a_fault_names_its_line_and_fix(text, message):
    with pytest.raises(ConfigError, match=message):
        paired("case_id,score\na,1\n", text)


def test_a_changed_expectation_cannot_pose_as_a_fix(tmp_path):
    files = {"base": "a,0,refund\nb,1,14\nc,1,x", "head": "a,1,other\nb,1,14\nc,1,"}
    for side, rows in files.items():
        (tmp_path / side).write_text(f"case_id,score,expected\n{rows}")
    evidence, _ = from_files(tmp_path / "base", tmp_path / "head", None, 0.05, None)
    assert list(evidence.suite_changes.earlier_expectations) == ["a"]


@pytest.mark.heavy
def test_two_files_have_no_maintainer_to_ask(project):
    for side in ("base", "head"):
        project.write(f"{side}.csv", "case_id,score\n" + "".join(f"c{n},1\n" for n in range(50)))
    _, result = result_of(project, "scores", "base.csv", "head.csv")
    [rule] = result["rules"]  # 1 - 0.025 ** (1 / 50) is 0.0711
    assert "Accept the bar that the data does support, `margin: 0.072`." in rule["explanation"]
    assert "`over: suite`" in rule["explanation"]


def test_a_rerun_of_a_tool_cannot_hide_an_error_in_the_code(project):
    tool = """
    import os, sys
    print("case_id,score,error", "a,1,", sep="\\n")
    is_down = os.path.exists(sys.argv[1])
    print(*("b,,KeyError: 1", "c,,APIConnectionError") if is_down else ("b,1,", "c,1,"), sep="\\n")
    """
    project.write("tool.py", tool)
    results = {"command": f"python tool.py {project.calls_file}.outage > {{output}}"}
    project.config(
        {"callable": None, "results": results}, dataset=None, evaluators=None, suite_paths=["tool.py"]
    )
    project.policy({"id": "all", "metric": "score", "max_failures": 0})
    project.outage(True)
    assert project.run().metrics["score"].head.missing == 2
    project.outage(False)
    assert project.run(reruns=1).metrics["score"].head.missing == 1


@pytest.mark.heavy
def test_a_report_never_overwrites_an_input(project):
    files = [project.write(name, CLEAN) for name in ("base.csv", "head.csv")]
    done = project.cli("scores", *files, "--json", "head.csv")
    assert (done.returncode, files[1].read_text()) == (2, CLEAN) and "is an input" in done.stderr


@pytest.mark.parametrize(
    "text", ["id,score\na,1\n", "ID;Score\na;1\n", '{"id": "a", "score": 1}', "id,case_id,score\n7,a,1\n"]
)
def test_the_column_id_names_the_cases_unless_there_is_a_case_id(text):
    assert [case.id for case in read(text.encode(), "file", "head").cases] == ["a"]


@pytest.mark.parametrize(
    ("written", "score"),
    [("1.0000000000000002", 1), ("1.0000001192092896", 1), ("-1e-16", 0), ("1.001", 1.001)],
)
def test_only_a_rounding_error_is_brought_into_the_range(written, score):
    [judgment] = read(f"case_id,score\na,{written}\n".encode(), "file", "head").judgments
    assert judgment.score == score
