"""`init --command`: a team's own script is run once, and what it wrote becomes the gate."""

import json
import os
from pathlib import Path

import pytest
import yaml

from oloproof_action.errors import ConfigError
from oloproof_action.scaffold.dialogue import Options
from oloproof_action.scaffold.first_run import FirstRun
from oloproof_action.scaffold.project import File
from oloproof_action.scaffold.results import find_results, pattern_of
from oloproof_action.scaffold.workflows import WORKFLOW
from oloproof_action.suite.suite import working_suite
from support.imports import EXPORTS

pytestmark = pytest.mark.heavy

COMMAND = "python evals/run_evals.py"
BOT = "def answer(question): return question.upper()\n"
GOLDEN = json.dumps([{"id": f"g{n}", "question": f"q{n}", "expected": f"Q{n}"} for n in range(80)])
OPENING = """
import csv, json, pathlib, time, uuid
from bot import answer
rows = []
for case in json.load(open("evals/golden.json")):
    rows.append({"id": case["id"], "passed": answer(case["question"]) == case["expected"], "latency": 0.2})
pathlib.Path("evals/results").mkdir(exist_ok=True)
def save(name, value): pathlib.Path("evals/results", name).write_text(json.dumps(value))
"""
BESIDE_A_SUMMARY = """
report = {"summary": {"passed": 80}, "results": rows, "failures": [row for row in rows if not row["passed"]]}
save(f"run-{time.strftime('%Y-%m-%dT%H-%M-%S')}-{uuid.uuid4().hex[:8]}.json", report)
"""


def team(ending):
    return {"bot.py": BOT, "evals/golden.json": GOLDEN, "evals/run_evals.py": OPENING + ending}


def written(project):
    with working_suite(project.root / "oloproof.yaml", project.host) as suite:
        return suite


def with_columns(columns):
    return team(f"save('all.json', [row | {columns} for row in rows])")


def test_a_script_becomes_a_gate_that_passes_a_comment_and_fails_a_regression(started, capsys):
    project = started(team(BESIDE_A_SUMMARY), command=COMMAND)
    assert "80 cases from evals/results/run-*.json, under `results`, named by id" in capsys.readouterr().out
    assert not (project.root / "evals/results").exists()
    project.commit()

    project.write("bot.py", f"# A comment\n{BOT}")
    project.write("evals/results/run-2027-01-02.json", "{}")  # a report that somebody commits grades nothing
    assert project.compare().decision == "PASS"
    project.write("bot.py", BOT.replace("upper", "lower"))
    assert project.compare().decision == "FAIL"


@pytest.mark.parametrize(
    ("ending", "file"),
    [
        ("save('latest.json', rows); save(f'{time.time_ns()}.json', rows)", "evals/results/latest.json"),
        (
            "save('a.json', rows[:9]); save('b.json', rows[9:])",
            ["evals/results/b.json", "evals/results/a.json"],
        ),
        ("for row in rows: save(f'{uuid.uuid4()}.json', row)", "evals/results/*.json"),
        (
            "save('trace.json', [{'step': 1}]); out = csv.DictWriter(open('out.csv', 'w'), rows[0])\n"
            "out.writeheader(); out.writerows(rows)",
            "out.csv",
        ),
    ],
    ids=["a copy", "two parts", "a file for each case", "a table among other files"],
)
def test_the_results_are_found_among_the_files_that_it_wrote(started, capsys, ending, file):
    results = written(started(team(ending), command=COMMAND)).config.system.results
    assert (results.file, results.id, results.score) == (file, "id", ["passed"])
    assert "80 cases" in capsys.readouterr().out


def test_every_score_gets_a_rule_on_its_own_scale(started):
    columns = "{'scores': {'tone': 0.9, 'rating': 4}, 'toxic': False, 'tokens': 9, 'expected_escalate': True}"
    suite = written(started(with_columns(columns), command=COMMAND, lower_is_better=["toxic"]))
    rules = {rule.metric: (rule.margin, rule.lower_is_better) for rule in suite.policy.rules}
    higher = (0.05, False)
    assert rules == {
        "passed": higher,
        "scores.tone": higher,
        "scores.rating": (0.25, False),
        "toxic": (0.05, True),
    }
    assert suite.config.system.results.range == {"scores.rating": (0, 5)}


@pytest.mark.parametrize(
    ("files", "options", "words"),
    [
        (team("print(len(rows))"), {}, ["wrote no file", "results.jsonl", "--cases evals/golden.json"]),
        (team("save('sum.json', {'passed': 80})"), {}, ["wrote only evals/results/sum.json"]),
        (team("save('a.json', rows[:2]); import judge_sdk"), {}, ["before it had run every", "judge_sdk"]),
        (team("time.sleep(60)"), {"timeout": 1}, ["ran out of time", "--timeout"]),
        (with_columns("{'passed': False, 'error': 'KeyError: LLM_URL'}"), {}, ["fails already", "LLM_URL"]),
        (
            with_columns("{'hallucinated': False, 'steps': 3}"),
            {},
            ["better hallucinated", "--no-score steps"],
        ),
        (with_columns("{'case_id': row['id'] + 'x'}"), {}, ["--id id", "--id case_id"]),
        (
            team("save('a.json', {'old': [row | {'passed': False} for row in rows], 'new': rows})"),
            {},
            ["--results evals/results/a.json:old", "--results evals/results/a.json:new"],
        ),
        (team("") | {"evals/results/old.json": '[{"id": 1, "passed": true}]'}, {}, ["wrote no file"]),
        (with_columns({}), {"score": ["pased"]}, ["no column 'pased'"]),
    ],
    ids=["prints", "sums up", "crashes", "hangs", "errs", "scores", "ids", "lists", "committed", "slip"],
)
def test_a_run_that_is_of_no_use_or_leaves_doubt_writes_nothing(started, files, options, words):
    with pytest.raises(ConfigError) as refusal:
        started(files, command=COMMAND, **options)
    assert [word for word in words if word not in str(refusal.value)] == []
    assert started.project.git("status", "--porcelain", "--ignored") == ""


def test_a_secret_that_the_run_prints_is_not_repeated(started):
    key = "k3y-9f8e7d6c5b4a"
    with pytest.raises(ConfigError, match="exited with code 1") as refusal:
        started(
            team("import os; exit(os.environ['LLM_API_KEY'])"), command=COMMAND, environ={"LLM_API_KEY": key}
        )
    assert key not in str(refusal.value) and "KeyError" not in str(refusal.value)


def test_dated_results_beside_the_golden_file_leave_it_guarded(started):
    project = started(team("json.dump(rows, open(f'evals/{time.time_ns()}.json', 'w'))"), command=COMMAND)
    with working_suite(project.root / "oloproof.yaml", project.host) as suite:
        assert "evals/golden.json" in suite.grading_files


@pytest.mark.parametrize(
    ("code", "options"),
    [
        ("import openai\ndef test_it(): ...", {}),
        ("import os\nKEY = os.environ['LLM_API_KEY']\ndef test_it(): ...", {}),
        pytest.param("def test_it(): ...", {"setup": "false"}, marks=pytest.mark.heavy),
        ("def test_it(): raise type('APIConnectionError', (Exception,), {'__module__': 'openai'})()", {}),
    ],
    ids=["a required key", "an optional key", "no install", "no provider"],
)
def test_a_known_tool_that_this_machine_cannot_run_gets_its_own_verdict(started, capsys, code, options):
    suite = written(started({"evals/test_bot.py": code}, **options))
    assert [rule.metric for rule in suite.policy.rules] == ["pass"]
    assert "only the tool's own verdict has a rule" in " ".join(capsys.readouterr().out.split())


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("import absent\ndef test_it(): ...", "absent"),
        ("def test_it(): assert False", "fails already"),
        ("import os\ndef test_it(): os._exit(0)", "wrote no file"),
        ("import os, time\nos.getenv('LLM_API_KEY')\ndef test_it(): time.sleep(60)", "ran out of time"),
    ],
    ids=["crashes", "fails", "writes nothing", "hangs, even without a key"],
)
def test_a_known_tool_whose_evals_are_at_fault_leaves_no_file(started, code, words):
    with pytest.raises(ConfigError, match=f"(?s)nothing was written.*{words}") as refusal:
        started({"evals/test_bot.py": code}, timeout=1 if "sleep" in code else None)
    assert "results.jsonl" not in str(refusal.value)  # lines for a script would not help a tool
    assert started.project.git("status", "--porcelain", "--ignored") == ""


def test_a_config_of_a_tool_without_a_policy_is_told_of_unseen_scores(started, capsys):
    started({"oloproof.yaml": "system: {results: {command: 'x {output}'}}\nsuite_paths: [evals]"})
    assert "only the tool's own verdict has a rule" in " ".join(capsys.readouterr().out.split())


def test_a_script_that_reads_githubs_token_is_given_the_edit(started):
    files = team(BESIDE_A_SUMMARY) | {"bot.py": f"import os\nKEY = os.environ['GITHUB_TOKEN']\n{BOT}"}
    with pytest.raises(ConfigError, match=r"replace GITHUB_TOKEN with MODELS_API_KEY in bot\.py"):
        started(files, command=COMMAND, environ={"GITHUB_TOKEN": "k3y-9f8e7d6c5b4a"})


@pytest.mark.parametrize(
    ("path", "pattern"),
    [
        ("out/report-20270102-120000Z-ab12cd.json", "out/report-*.json"),
        ("runs/2027-01-02T10:30:00.123456/results.json", "runs/*/results.json"),
        ("2027-01-02_results.json", "*_results.json"),
        ("gpt4-v2.json", "gpt4-v2.json"),
        ("exam2024/[a].json", "exam2024/[[]a].json"),
    ],
)
def test_only_a_stamp_becomes_a_wildcard(project_of, path, pattern):
    assert pattern_of(project_of({"exam2024/a.py": ""}), File(path)) == pattern


def test_a_score_is_not_lost_for_its_name_or_for_how_it_is_written(started):
    columns = "{'expected_tool_called': True, 'f1': '0.85', 'recall': 'N/A' if row['id'] == 'g3' else 1}"
    suite = written(started(with_columns(columns), command=COMMAND))
    assert [rule.metric for rule in suite.policy.rules] == ["passed", "expected_tool_called", "f1", "recall"]


@pytest.mark.parametrize("column", [{"contains_expected": True}, {"quality": 85}])
def test_a_column_that_may_be_a_score_is_asked_about(started, column):
    with pytest.raises(ConfigError, match=f"--score {next(iter(column))}"):
        started(with_columns(column), command=COMMAND)


def test_the_workflow_takes_the_very_secrets_and_variables_of_the_teams_job(started):
    env = {
        "OPENAI_API_KEY": "${{ secrets.GATEWAY_KEY }}",
        "OPENAI_BASE_URL": "https://${{ vars.GATEWAY_HOST }}/v1",
        "MODEL": "${{ inputs.model || 'small' }}",
    }
    job = json.dumps({"jobs": {"evals": {"steps": [{"run": COMMAND, "env": env}]}}})
    files = team(BESIDE_A_SUMMARY) | {".github/workflows/evals.yml": job}
    project = started(files, environ={"OPENAI_API_KEY": "k3y-9f8e7d6c5b4a"})
    workflow = yaml.safe_load((project.root / WORKFLOW).read_text())
    assert workflow["jobs"]["evaluate"]["steps"][-1]["env"] == env | {"MODEL": "${{ vars.MODEL }}"}


@pytest.mark.parametrize("elsewhere", ["{}", "{'cited': None}"], ids=["absent", "null"])
def test_a_score_that_only_some_cases_have_gets_a_rule(started, elsewhere):
    columns = f"({{'cited': CITES}} if row['id'] < 'g3' else {elsewhere})"
    files = team(f"from bot import CITES\nsave('all.json', [row | {columns} for row in rows])")
    project = started(files | {"bot.py": f"{BOT}CITES = True"}, command=COMMAND)
    project.commit()
    project.write("bot.py", f"{BOT}CITES = True # A comment")
    assert project.compare().decision == "PASS"
    project.write("bot.py", f"{BOT}CITES = False")
    assert project.compare().decision == "FAIL"


def test_a_score_that_no_case_passes_yet_is_named_and_blocks_no_harmless_change(started, capsys):
    project = started(with_columns("{'cited': False}"), command=COMMAND)
    assert "the rules for cited, which no case passes" in capsys.readouterr().out
    assert '# - {id: "no-regression/cited"' in (project.root / "release.yaml").read_text()
    project.commit()
    project.write("bot.py", f"# A comment\n{BOT}")
    assert project.compare().decision == "PASS"


def test_a_verdict_in_words_fails_on_a_word_that_init_never_saw(started):
    files = team(
        "save('all.json', [{'id': r['id'], 'grade': ['nonsense', 'correct'][r['passed']]} for r in rows])"
    )
    project = started(files, command=COMMAND)
    project.commit()
    project.write("bot.py", BOT.replace("upper", "lower"))
    assert project.compare().decision == "FAIL"


@pytest.fixture
def scores_in(project_of, dialogue):
    """The scores that `init` takes from a file with a column of these values."""

    def find(name, values, **options):
        dialogue.options = Options(Path(), **options)
        rows = [{"id": n, "passed": True, name: value} for n, value in enumerate(values)]
        results = find_results(project_of({}), FirstRun(0, "", [json.dumps(rows).encode()], {}), dialogue)
        dialogue.check_answered()
        return [each.score for each in results.run.judgments if each.criterion == name]

    return find


@pytest.mark.parametrize(
    ("name", "values", "options"),
    [
        ("result", ["PASS", "FAIL", "PASS"], {}),
        ("status", ["PASS", "ERROR", "pass"], {}),
        ("tone", ["Correct", "incorrect", "correct"], {}),
        ("verdict", ["✅ PASS", "❌ FAIL", "✅ PASS"], {}),
        ("check", ["✓", "✗", "✓"], {}),
        ("grade", ["A", "C", "B"], {"score": ["grade=A", "grade=B"]}),
    ],
)
def test_a_verdict_in_words_is_a_score(scores_in, name, values, options):
    assert scores_in(name, values, **options) == [1, 0, 1]


@pytest.mark.parametrize(
    ("name", "values"),
    [("grade", ["a", "c"]), ("tone", ["ok", "excellent"]), ("hallucinated", ["no", "partial", "yes"])],
)
def test_words_that_leave_doubt_are_asked_about(scores_in, name, values):
    with pytest.raises(ConfigError, match=f"--score {name}={values[0]}"):
        scores_in(name, values)


@pytest.mark.parametrize(
    ("name", "values"), [("reason", ["ok", "ok"]), ("checks", [[{"ok": True}], []]), ("words", [900, 20])]
)
def test_a_column_without_a_rule_is_named(scores_in, dialogue, name, values):
    assert scores_in(name, values) == []
    assert name in dialogue.left_out[0]


def test_a_table_with_decimal_commas_has_its_scores(project_of, dialogue):
    run = FirstRun(0, "", ["\ufeffid;passed;f1\r\n007;TRUE;0,85\r\n7;FALSE;0,5\r\n".encode()], {})
    assert find_results(project_of({}), run, dialogue).columns.scores == ["passed", "f1"]


def test_rows_that_share_an_id_are_told_apart_by_their_model(project_of, dialogue):
    rows = [{"id": 1, "model": model, "passed": True} for model in ("small", "large")]
    run = FirstRun(0, "", [json.dumps(rows).encode()], {})
    assert find_results(project_of({}), run, dialogue).columns.ids == ["id", "model"]


def test_each_of_evalites_scorers_is_a_score(project_of, dialogue):
    """The worst of the two is Brevity's 0.5, which would hide a drop of the other to that."""
    run = FirstRun(0, "", [(EXPORTS / "evalite.first-run.json").read_bytes()], {})
    found = find_results(project_of({}), run, dialogue).scores
    assert [(score.name, score.cases) for score in found] == [("pass", 3), ("Same", 3), ("Brevity", 3)]


def test_promptfoo_is_run_beside_its_config_if_its_paths_start_there(started, tmp_path, capsys):
    npx = tmp_path / "bin/npx"
    npx.parent.mkdir()
    export = EXPORTS / "promptfoo.base.json"
    npx.write_text(f'#!/bin/sh\nfor last; do :; done\ntest -f judge.js && cp "{export}" "$last"\n')
    npx.chmod(0o755)
    files = {"evals/promptfooconfig.yaml": "prompts: [hi]", "evals/judge.js": ""}
    project = started(files, environ={"PATH": f"{npx.parent}:{os.environ['PATH']}"})
    command = written(project).config.system.results.command
    assert command.startswith("cd evals && npx promptfoo eval --config promptfooconfig.yaml --no-cache")
    assert capsys.readouterr().out.count("- the command") == 1
