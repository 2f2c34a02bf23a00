"""State outside the checkout: {side}, `prepare`, `exclusive`, and the warning without them."""

from dataclasses import replace
from itertools import groupby

import pytest

from oloproof_action import Decision
from oloproof_action.suite.system import SystemSpec
from oloproof_action.systems.shared_state import shared_state_warnings
from support.answers import outputs
from support.project import NO_REGRESSION, Project
from support.systems import located

# Every kind of system answers with what was last loaded into STATE, and logs whose turn it is.
APP = """
import json, os, sys

def answer(case):
    with open(os.environ["LOG"], "a") as log:
        log.write(os.environ["SIDE"] + "-calls\\n")
    with open(os.environ["STATE"]) as state:
        return {"label": state.read()}

if sys.argv[1:2] == ["results"]:
    rows = [f"c{n},label,{int(answer(n)['label'] == 'yes')}\\n" for n in range(4)]
    open(sys.argv[2], "w").writelines(["case_id,criterion,score\\n", *rows])
elif sys.argv[1:2] == ["serve"]:
    import http.server, socket
    second_port = socket.socket(socket.AF_UNIX)
    second_port.bind("\\0" + os.environ["LOG"][-90:])  # which only one process can hold
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["content-length"]))
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps(answer(None)).encode())
    http.server.HTTPServer(("127.0.0.1", int(sys.argv[2])), Handler).serve_forever()
"""
KINDS = {
    "callable": {},
    "command": {
        "callable": None,
        "command": 'echo $SIDE-calls >> $LOG; echo {\\"label\\": \\"$(cat $STATE)\\"}',
    },
    "http": {
        "callable": None,
        "http": {"start": "python app.py serve {port}", "url": "http://127.0.0.1:{port}"},
    },
    "results": {
        "callable": None,
        "results": {"command": "python app.py results {output}", "format": "scores"},
    },
}
LOAD = 'cp knowledge.txt "$STATE" && echo {side}-loads >> "$LOG"'


def break_the_knowledge(project, state, system, **keys):
    project.write("app.py", APP)
    project.cases(4, lambda n: {"critical": n == 0})
    env = {"STATE": str(state), "LOG": str(project.calls_file), "SIDE": "{side}"}
    project.config({"env": env, **system}, **keys)
    project.write("knowledge.txt", "yes")
    project.commit()
    project.write("knowledge.txt", "no")


def turns(project):
    return [event for event, _ in groupby(project.calls_file.read_text().split())]


def assert_each_side_loads_before_its_calls(project, at_least):
    events = turns(project)
    assert len(events) >= 2 * at_least
    assert [event.replace("loads", "calls") for event in events[::2]] == events[1::2]


@pytest.mark.heavy
@pytest.mark.parametrize("kind", KINDS)
def test_exclusive_sides_take_turns_at_every_draw(project, tmp_path, kind):
    keys = {}
    if kind == "results":  # which draws again for a repeat, where the others confirm the critical case
        keys = {"dataset": None, "evaluators": None, "suite_paths": ["cases.jsonl"], "replicates": 2}
    break_the_knowledge(
        project, tmp_path / "state", {"prepare": LOAD, "exclusive": True, **KINDS[kind]}, **keys
    )
    project.policy(NO_REGRESSION, {"id": "none-break", "metric": "label", "max_regressions": 0})
    result = project.compare()
    assert (result.decision, len(result.metrics["label"].regressed)) == (Decision.FAIL, 4)
    assert_each_side_loads_before_its_calls(project, at_least=4)


@pytest.mark.heavy
def test_without_prepare_it_is_setup_that_loads_each_turn(project, tmp_path):
    break_the_knowledge(project, tmp_path / "state", {"setup": LOAD, "exclusive": True})
    assert project.compare().decision is Decision.FAIL
    assert_each_side_loads_before_its_calls(project, at_least=4)


def test_each_side_is_prepared_once_under_its_own_name_and_is_stored_under_neither(project, tmp_path):
    break_the_knowledge(project, tmp_path / "state-{side}", {"prepare": LOAD})
    result = project.compare()
    assert {output["label"] for output in outputs(result, "base")} == {"yes"}
    assert {output["label"] for output in outputs(result)} == {"no"}
    assert sorted(event for event in turns(project) if "loads" in event) == ["base-loads", "head-loads"]
    project.commit()
    with located(project) as (_, systems):
        assert systems["base"].fingerprint == result.evidence.subject.fingerprints["head"]


def test_a_prepare_that_fails_is_no_verdict(project):
    project.config({"prepare": "echo no database; exit 3"})
    problem = project.run(warm=True).problem
    assert "system.prepare" in problem.message and "code 3" in problem.message
    assert (problem.detail, project.calls) == ("no database", [])


def test_answers_from_before_the_sides_took_turns_are_not_reused(project):
    project.commit()
    with located(project) as (_, before):
        project.config({"exclusive": True})
    with located(project) as (_, after):
        assert after["base"].spec.exclusive and after["base"].fingerprint != before["base"].fingerprint


@pytest.fixture(scope="module")
def warnings_for(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("state") / "project")
    project.write("build.py", "folder = os.path.expanduser('~/.cache/bot')")
    project.write("sidecar.py", "HTTPServer(('127.0.0.1', 9123), Handler)")
    project.write("ingest.py", "connect(os.environ['DATABASE_URL'])\nprint(f'loaded {side}')")
    project.commit()
    with located(project) as (_, systems):

        def warnings(keys):
            keys = dict(keys)
            kind = {"command": "answer"}
            if "start" in keys:
                kind = {"http": {"start": keys.pop("start"), "url": "http://127.0.0.1:{port}"}}
            head = replace(systems["head"], spec=SystemSpec(**kind, **keys))
            return list(shared_state_warnings({"base": systems["base"], "head": head}, project.host))

        yield warnings


@pytest.mark.parametrize(
    ("keys", "shared"),
    [
        ({"setup": 'psql "$DATABASE_URL" -qf seed.sql', "secrets": ["DATABASE_URL"]}, "database"),
        ({"setup": "pip install . && python ingest.py"}, "database"),
        ({"prepare": ["make", "index"], "env": {"VECTORS": "redis://cache:6379"}}, "database"),
        ({"start": "alembic upgrade head && serve {port}", "secrets": ["PGHOST"]}, "database"),
        ({"start": "retriever & serve {port}"}, "port"),
        ({"start": "serve --port {port} --admin-port 9001"}, "port"),
        ({"start": "python sidecar.py {port}"}, "port"),
        ({"start": "serve {port}", "env": {"WORKER_PORT": "9001"}}, "port"),
        ({"setup": "mkdir -p ~/.cache/bot && cp kb.csv ~/.cache/bot"}, "folder"),
        ({"setup": "python build.py"}, "folder"),
        ({"prepare": 'cp kb.csv "$INDEX"', "env": {"INDEX": "/tmp/index"}}, "folder"),
    ],
)
def test_state_in_one_place_is_warned_of_until_the_sides_are_kept_apart(warnings_for, keys, shared):
    [warning] = warnings_for(keys)
    assert shared in warning.partition(",")[0]
    assert warnings_for(keys | {"exclusive": True}) == []
    for unrelated in ("LOG", "LOG_PREFIX", "FEEDBACK"):
        assert warnings_for(keys | {"env": {**keys.get("env", {}), unrelated: "run-{side}"}}) == [warning]


@pytest.mark.parametrize(
    "keys",
    [
        {"prepare": "createdb bot_{side} && python ingest.py bot_{side}"},
        {"prepare": "python ingest.py", "env": {"DATABASE_URL": "postgres://db/bot_{side}"}},
        {"prepare": "make index", "env": {"VECTORS": "redis://cache:6379", "KEY_PREFIX": "{side}"}},
        {"prepare": 'cp kb.csv "/tmp/$NAME"', "env": {"NAME": "bot_{side}"}},
        {"start": "retriever --socket /tmp/{side} & serve {port}"},
    ],
)
def test_state_that_is_named_after_its_side_is_not_warned_of(warnings_for, keys):
    assert warnings_for(keys) == []


@pytest.mark.parametrize(
    "keys",
    [
        {"secrets": ["DATABASE_URL"]},
        {"setup": "pip install redis psycopg && npm ci", "secrets": ["DATABASE_URL"]},
        {"setup": "(cd ../.. && uv sync --frozen)", "secrets": ["DATABASE_URL"]},
        {"prepare": "make index", "env": {"DATABASE_URL": "sqlite:///kb.db"}},
        {"prepare": "make index", "env": {"LOG": "/tmp/log"}},
        {"start": "build && serve --port {port} --max-tokens 4096 2>&1", "env": {"DB_PORT": "5432"}},
        {"start": "serve {port}", "env": {"OLLAMA_HOST": "http://localhost:11434", "PGPORT": "5432"}},
    ],
)
def test_state_that_is_only_read_or_is_in_the_checkout_is_not_warned_of(warnings_for, keys):
    assert warnings_for(keys) == []
