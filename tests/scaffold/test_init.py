import json
from pathlib import Path

import pytest
import yaml

from oloproof_action import pipeline
from oloproof_action.change.policies import Policies
from oloproof_action.cli.init import Options, init
from oloproof_action.errors import ConfigError
from oloproof_action.gather.draws import Allowance
from oloproof_action.gather.simulated import SimulatedSource
from oloproof_action.records import Case, Criterion, Decision, Evidence, Measurements
from oloproof_action.scaffold.policy import Score, policy_text
from oloproof_action.scaffold.workflows import WORKFLOW
from oloproof_action.suite.formats.documents import read_policy
from oloproof_action.suite.suite import working_suite

CASES = {"cases.jsonl": '{"input": "a", "expected": "a"}'}
FUNCTION = {"system": "app:answer", "cases": Path("cases.jsonl")}


def written(project, config="oloproof.yaml"):
    with working_suite(project.root / config, project.host) as suite:
        return suite


def test_a_function_without_right_answers_gets_a_gate_that_passes_no_change_until_it_has_some(started):
    started({"app.py": "def answer(text): return text"}, system="app:answer")
    project = started.project
    project.commit()
    project.write("app.py", "def answer(text): return text.strip()")
    assert project.compare().decision is Decision.INSUFFICIENT_EVIDENCE
    assert project.cli("run").returncode == 3

    rows = [json.dumps({"input": f"q{n}", "expected": f"q{n}"}) for n in range(80)]
    project.write("cases.jsonl", "\n".join(rows))
    project.commit()
    project.write("app.py", "def answer(text): return text.lower()")
    assert project.compare().decision is Decision.PASS


def test_a_function_takes_the_cases_that_lie_where_the_starter_case_would(started):
    started({"app.py": "def answer(text): return text", **CASES}, system="app:answer")
    assert [case.expected for case in written(started.project).cases] == ["a"]


@pytest.mark.parametrize(("target", "words"), [("app.py", "module:function"), ("ap:answer", "no ap.py")])
def test_a_wrong_system_writes_nothing(started, tmp_path, target, words):
    with pytest.raises(ConfigError, match=words):
        started({"app.py": ""}, system=target)
    assert sorted(file.name for file in (tmp_path / "project").iterdir()) == [".git", "README.md", "app.py"]


def test_secrets_and_a_config_in_a_folder(started):
    files = {
        "bot/app.py": "import os, openai\nKEY = os.environ['SEARCH_API_KEY']\ndef answer(text): ...",
    }
    project = started(
        files | CASES,
        config=Path("bot"),
        environ=dict.fromkeys(["OPENAI_API_KEY", "SEARCH_API_KEY"], "set"),
        **FUNCTION,
    )
    system = written(project, "bot/oloproof.yaml").config.system
    assert system.secrets == ["OPENAI_API_KEY", "SEARCH_API_KEY"]
    jobs = yaml.safe_load((project.root / WORKFLOW).read_text())["jobs"]
    ours = [
        step for job in jobs.values() for step in job["steps"] if "/oloproof-action" in step.get("uses", "")
    ]
    assert [step["with"] for step in ours] == [{"config": "bot/oloproof.yaml"}] * 2
    assert ours[0]["env"] == {
        "OPENAI_API_KEY": "${{ secrets.OPENAI_API_KEY }}",
        "SEARCH_API_KEY": "${{ secrets.SEARCH_API_KEY }}",
        "OPENAI_BASE_URL": "${{ vars.OPENAI_BASE_URL }}",
    }
    assert "env" not in ours[1]


def test_a_new_folder_in_a_repository_without_commits(project, monkeypatch, capsys):
    monkeypatch.chdir(project.root)
    project.write("app.py", "")
    project.cases(20, lambda n: {"expected": "a"})
    init(Options(Path("evals"), **FUNCTION))
    assert "Make a first commit." in capsys.readouterr().out
    assert len(written(project, "evals/oloproof.yaml").cases) == 20


def test_nothing_is_overwritten(started):
    mine = {"release.yaml": "mine", WORKFLOW: "mine", **CASES}
    project = started({**mine, ".gitignore": "build", "app.py": ""}, **FUNCTION)
    project.commit()
    init(Options(Path("oloproof.yaml")))
    assert project.git("status", "--porcelain") == ""
    assert {path: (project.root / path).read_text() for path in mine} == mine
    assert (project.root / ".gitignore").read_text() == "build\n.oloproof-action/\n"


def test_a_question_writes_nothing_and_its_answer_guards_the_right_tests(started, tmp_path):
    tests = {f"tests/test_{name}.py": "def test_it(): ..." for name in ("evaluators", "quality")}
    with pytest.raises(ConfigError, match=r"pytest tests/test_quality\.py"):
        started(tests)
    assert not (tmp_path / "project/oloproof.yaml").exists()
    init(Options(Path(), setup="", tests=[Path("tests/test_quality.py")]))
    assert 'suite_paths: ["tests/test_quality.py"]' in (tmp_path / "project/oloproof.yaml").read_text()


def test_editing_a_unit_test_beside_the_evals_costs_nothing(started):
    project = started({"tests/test_evals.py": "def test_a(): ...", "tests/test_tax.py": "def test_b(): ..."})
    project.commit()
    project.write("tests/test_tax.py", "def test_c(): ...")
    result = project.compare()
    assert (result.decision, result.evidence.subject.nothing_changed) == ("PASS", True)


def test_a_service_is_not_run_for_a_change_to_another(started):
    apps = {f"services/{name}/app.py": "def answer(text): return text" for name in ("search", "support")}
    project = started(
        apps | CASES | {"services/support/requirements.txt": ""}, **FUNCTION, config=Path("services/search")
    )
    project.commit()
    project.write("services/support/app.py", "")
    assert project.compare(config="services/search/oloproof.yaml").evidence.subject.nothing_changed


def test_a_place_that_cannot_be_written_is_named(started):
    with pytest.raises(ConfigError, match=r"cannot write .*oloproof\.yml"):
        started({".github": "a file, not a folder", "app.py": "", **CASES}, **FUNCTION)


def test_a_config_without_a_policy_gets_one(started):
    config = "dataset: q.jsonl\nsystem: {callable: 'app:f'}\nevaluators: [{type: exact_match, criterion: it}]"
    cases = "".join(f'{{"id": "q{n}", "input": {n}, "expected": 1}}\n' for n in range(40))
    (only,) = written(started({"oloproof.yaml": config, "q.jsonl": cases})).policy.rules
    assert (only.metric, only.over) == ("it", "suite")


@pytest.mark.parametrize(
    ("cases", "margin", "breaks"),
    [
        (1, 0.72, "review"),
        (8, 0.15, "review"),
        (25, 0.05, "review"),
        (200, 0.05, "show"),
        (0, 0.05, "review"),
    ],
)
def test_the_margin_is_5_points_or_about_one_case_and_a_break_needs_a_review(cases, margin, breaks):
    policy = read_policy(policy_text([Score("pass", cases=cases)], 1).encode(), "release.yaml").value
    (only,) = policy.rules
    assert (only.margin, only.over, policy.confirmed_breaks) == (margin, "suite", breaks)


def test_cases_that_share_an_input_count_once(started):
    cases = "".join(f'{{"id": "q{n}", "input": {n // 2}, "expected": 1}}\n' for n in range(20))
    project = started({"cases.jsonl": cases, "app.py": ""}, **FUNCTION)
    assert written(project).policy.rules[0].margin == 0.12


@pytest.mark.parametrize("size", [1, 2, 8, 20])
def test_a_small_suite_passes_after_four_repeats(size):
    policy = read_policy(policy_text([Score("it", cases=size)], 1).encode(), "release.yaml").value
    cases = [Case(str(n)) for n in range(size)]
    source = SimulatedSource(Evidence(measurements=Measurements(cases, [Criterion("it")])), lambda *_: 1.0)
    evidence = pipeline.gather(source, Policies(policy), Allowance())
    assert (pipeline.conclude(evidence, Policies(policy)).decision, source.calls) == ("PASS", 2 * 4 * size)
