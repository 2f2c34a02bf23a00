import json
import os
from pathlib import Path

import pytest
import yaml

from oloproof_action.cli.bundled import example
from oloproof_action.cli.init import init
from oloproof_action.errors import ConfigError
from oloproof_action.scaffold.files.policy import NewPolicy, policy_text
from oloproof_action.scaffold.workflows import WORKFLOW
from oloproof_action.suite.formats.documents import read_policy
from oloproof_action.suite.suite import working_suite
from support.project import rule
from support.wrapped import bare


@pytest.fixture
def started(tmp_path, monkeypatch):
    def start(files, **options):
        project = bare(tmp_path / "project", {"README.md": "Hello", **files})
        monkeypatch.chdir(project.root)
        monkeypatch.setattr(os, "environ", project.environ)
        init(**options)
        return project

    return start


def written(project, config="oloproof.yaml"):
    with working_suite(project.root / config, project.host) as suite:
        return suite


@pytest.mark.heavy
def test_the_starter_passes_at_once_and_catches_a_regression(started, capsys):
    project = started({})
    assert "With 20 cases" in capsys.readouterr().out
    assert (project.root / WORKFLOW).read_text() == example("workflows/basic.yml").read_text()
    assert project.compare().decision == project.run().decision == "PASS"
    policy = project.root / "release.yaml"
    policy.write_text(policy.read_text() + "confirm_calls: 0\n")  # to spare a process for each re-check
    project.commit()
    project.write("docs/guide.md", "New")
    project.write("README.md", "Changed")
    assert project.compare().evidence.subject.nothing_changed
    config = project.root / "oloproof.yaml"
    config.write_text(config.read_text().replace(".lower()", ".upper()"))
    assert rule(project.compare()).decision == "FAIL"


@pytest.mark.heavy
@pytest.mark.parametrize(
    "code",
    [
        "def answer(text): return text.upper()",
        "def answer(message, user, history=None): return message + user",
        "async def answer(case): return {'text': case['message'] + case.get('history')}",
    ],
)
def test_the_starter_cases_fit_the_users_function(started, code):
    assert started({"src/app.py": code}, system="app:answer").compare().decision == "PASS"


@pytest.mark.parametrize(("target", "words"), [("app.py", "module:function"), ("ap:answer", "no ap.py")])
def test_a_wrong_system_writes_nothing(started, tmp_path, target, words):
    with pytest.raises(ConfigError, match=words):
        started({"app.py": ""}, system=target)
    assert sorted(file.name for file in (tmp_path / "project").iterdir()) == [".git", "README.md", "app.py"]


def test_setup_secrets_and_a_config_in_a_folder(started):
    files = {
        "bot/app.py": "import os, openai\nKEY = os.environ['SEARCH_API_KEY']\ndef answer(text): ...",
        "bot/requirements.txt": "openai",
    }
    project = started(files, system="app:answer", config=Path("bot"))
    system = written(project, "bot/oloproof.yaml").config.system
    assert system.setup == "pip install -r requirements.txt"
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
    init(config=Path("evals"))
    assert "Make a first commit." in capsys.readouterr().out
    assert len(written(project, "evals/oloproof.yaml").cases) == 20


def test_nothing_is_overwritten(started):
    mine = {"release.yaml": "mine", WORKFLOW: "mine", "cases.jsonl": '{"id": 1, "input": 1}'}
    project = started({**mine, ".gitignore": "build"})
    project.commit()
    init()
    assert project.git("status", "--porcelain") == ""
    assert {path: (project.root / path).read_text() for path in mine} == mine
    assert (project.root / ".gitignore").read_text() == "build\n.oloproof-action/\n"


def test_pytest_counts_its_own_cases(started):
    test = "import pytest\n@pytest.mark.parametrize('n', range(80))\ndef test_case(n): ...\n"
    (only,) = written(started({"evals/test_bot.py": test})).policy.rules
    assert (only.metric, only.over) == ("pass", "traffic")


def test_a_question_writes_nothing_and_its_answer_guards_the_right_tests(started, tmp_path):
    tests = {f"tests/test_{name}.py": "def test_it(): ..." for name in ("evaluators", "quality")}
    with pytest.raises(ConfigError, match=r"--tests tests/test_quality\.py"):
        started(tests)
    assert not (tmp_path / "project/oloproof.yaml").exists()
    init(tests=[Path("tests/test_quality.py")])
    assert 'suite_paths: ["tests/test_quality.py"]' in (tmp_path / "project/oloproof.yaml").read_text()


def test_editing_a_unit_test_beside_the_evals_costs_nothing(started):
    project = started({"tests/test_evals.py": "def test_a(): ...", "tests/test_tax.py": "def test_b(): ..."})
    project.commit()
    project.write("tests/test_tax.py", "def test_c(): ...")
    result = project.compare()
    assert (result.decision, result.evidence.subject.nothing_changed) == ("PASS", True)


def test_a_service_is_not_run_for_a_change_to_another(started):
    apps = {f"services/{name}/app.py": "def answer(text): return text" for name in ("search", "support")}
    project = started(apps, system="app:answer", config=Path("services/search"))
    project.commit()
    project.write("services/support/app.py", "")
    assert project.compare(config="services/search/oloproof.yaml").evidence.subject.nothing_changed


@pytest.mark.parametrize(
    ("cases", "over", "max_repeats"),
    [
        (72, "traffic", 8),
        (71, "suite", 8),
        (13, "suite", 8),
        (12, "suite", 16),
        (1, "suite", 128),
        (None, "suite", 8),
    ],
)
def test_the_margin_is_5_points_over_the_widest_claim_that_the_suite_can_pass(cases, over, max_repeats):
    policy = read_policy(policy_text(NewPolicy("pass", cases)).encode(), "release.yaml").value
    (only,) = policy.rules
    assert (only.margin, only.over, policy.max_repeats) == (0.05, over, max_repeats)


def test_a_place_that_cannot_be_written_is_named(started):
    with pytest.raises(ConfigError, match=r"cannot write .*oloproof\.yml"):
        started({".github": "a file, not a folder"})


def test_a_config_without_a_policy_gets_one(started):
    config = "dataset: q.jsonl\nsystem: {callable: 'app:f'}\nevaluators: [{type: exact_match, criterion: it}]"
    cases = "".join(f'{{"id": "q{n}", "input": {n}, "expected": 1}}\n' for n in range(40))
    (only,) = written(started({"oloproof.yaml": config, "q.jsonl": cases})).policy.rules
    assert (only.metric, only.over) == ("it", "suite")


def test_cases_that_share_an_input_across_groups_count_once(started, capsys):
    rows = [{"id": f"q{n}", "input": n // 2, "expected": "other", "group_id": f"g{n}"} for n in range(40)]
    started({"cases.jsonl": "\n".join(map(json.dumps, rows))})
    assert "With 20 cases" in capsys.readouterr().out


def test_a_few_cases_get_a_floor_that_they_can_pass(started):
    assert (
        started({"cases.jsonl": '{"id": "a", "input": "refund", "expected": "refund"}'}).run().exit_code == 0
    )
