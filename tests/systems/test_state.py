"""State outside the checkout: {side}, `prepare` and `exclusive`."""

from contextlib import closing
from itertools import groupby

import pytest

from oloproof_action import Decision
from oloproof_action.resources import open_resources
from oloproof_action.sandbox import outside_state
from oloproof_action.suite.system import SystemSpec
from oloproof_action.systems.turns import Turns
from support.answers import outputs
from support.project import NO_REGRESSION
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
    if kind == "results":  # which draws again for a repeat, where the others repeat the critical case
        keys = {"dataset": None, "evaluators": None, "suite_paths": ["cases.jsonl"], "replicates": 2}
    break_the_knowledge(
        project, tmp_path / "state", {"prepare": LOAD, "exclusive": True, **KINDS[kind]}, **keys
    )
    if kind == "results":
        project.policy(NO_REGRESSION, {"id": "none-break", "metric": "label", "max_regressions": 0})
    result = project.compare()
    assert (result.decision, len(result.metrics["label"].regressed)) == (Decision.FAIL, 4)
    # Both of a tool's runs are one draw, within which the sides may come in any order.
    assert_each_side_loads_before_its_calls(project, at_least=2 if kind == "results" else 4)


@pytest.mark.heavy
def test_without_prepare_it_is_setup_that_loads_each_turn(project, tmp_path):
    load = 'cp knowledge.txt "$STATE" && echo $SIDE-loads >> "$LOG"'.replace("$SIDE", "$(printenv SIDE)")
    break_the_knowledge(project, tmp_path / "state", {"setup": load})
    assert project.compare().decision is Decision.FAIL
    assert_each_side_loads_before_its_calls(project, at_least=4)


@pytest.mark.heavy
def test_a_server_that_loads_as_it_starts_does_so_at_each_turn(project, tmp_path):
    start = 'cp knowledge.txt "$STATE"; echo $(printenv SIDE)-loads >> "$LOG"; python app.py serve {port}'
    http = {"start": start, "url": "http://127.0.0.1:{port}"}
    break_the_knowledge(project, tmp_path / "state", {"callable": None, "http": http})
    project.cases(4)
    project.policy({"id": "none-break", "metric": "label", "max_regressions": 0}, confirmed_breaks="show")
    result = project.compare()
    assert (result.decision, len(result.metrics["label"].regressed)) == (Decision.FAIL, 4)
    assert {output["label"] for output in outputs(result, "base")} == {"yes"}


@pytest.mark.heavy
@pytest.mark.parametrize(
    ("own_step", "env", "events"),
    [
        ("true", {}, "install own own"),
        ("touch built", {}, "install own"),
        ("touch built", {"DATABASE": "postgresql://localhost/evals"}, "install own own"),
        ("mkdir built && touch built/x", {"DATABASE": "redis://localhost"}, "install own install own"),
    ],
)
def test_a_later_turn_repeats_only_what_setup_may_have_loaded(project, tmp_path, own_step, env, events):
    installer = tmp_path / "bin/yarn"
    installer.parent.mkdir()
    installer.write_text(f"#!/bin/sh\necho install >> {project.calls_file}")
    installer.chmod(0o755)
    project.environ["PATH"] = f"{installer.parent}:{project.environ['PATH']}"
    project.config({"setup": f"yarn install && {own_step} && echo own >> {project.calls_file}", "env": env})
    with (
        located(project, None) as (change, systems),
        open_resources(change.head, project.host, None) as resources,
        closing(Turns(systems["head"], resources)) as head,
    ):
        for _ in range(2):
            resources.outside_state.loaded_by = "the base"
            with head.turn():
                head.sandbox()
    assert project.calls_file.read_text().split() == events.split()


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
        assert after["base"].takes_turns and after["base"].fingerprint != before["base"].fingerprint


@pytest.mark.parametrize(
    ("keys", "takes_turns"),
    [
        ({}, False),
        ({"prepare": "load"}, True),
        ({"prepare": "load ${side}"}, True),
        ({"prepare": "load", "exclusive": False}, False),
        ({"prepare": ["load", "db_{side}"]}, False),
        ({"prepare": "load $DATABASE", "env": {"DATABASE": "db_{side}"}}, False),
        ({"prepare": "load", "env": {"DATABASE": "postgresql://localhost/db_{side}"}}, False),
        ({"prepare": "load", "env": {"RUN_NAME": "evals-{side}"}}, True),
        ({"prepare": "load", "setup": "echo {side}"}, True),
        ({"prepare": "load --log {side}.log", "secrets": ["DATABASE_URL"]}, True),
        ({"prepare": "load {side}", "env": {"OPENAI_BASE_URL": "http://localhost/v1"}}, False),
        ({"setup": "pip install -r requirements.txt && (cd web && npx --yes pnpm@9 install)"}, False),
        ({"setup": "pip install -r requirements.txt && python seed.py"}, True),
        ({"setup": "pip install -r requirements.txt; python seed.py"}, True),
        ({"setup": "npm ci\nnpm run seed"}, True),
        ({"setup": "npm ci && npm run seed -- {side}"}, False),
        ({"command": None, "http": {"start": "serve {port}", "url": "http://localhost:{port}"}}, True),
        ({"secrets": ["DATABASE_URL"]}, True),
        ({"env": {"GATEWAY": "https://gateway.example"}}, False),
        ({"prepare": "load {side}", "exclusive": True}, True),
    ],
)
def test_sides_that_could_load_one_place_take_turns_unless_told_not_to(keys, takes_turns):
    spec = SystemSpec(**{"command": "answer", **keys})
    assert outside_state.takes_turns(spec, {"DATABASE_URL": "sqlite:////data/db"}) is takes_turns


def one_database(project, tmp_path, **keys):
    """The base's data is the slower to load, so it would be the last to be written."""
    load = 'grep -q yes knowledge.txt && sleep 0.2; cp knowledge.txt "$STATE"; echo loads >> "$LOG"'
    env = {"STATE": str(tmp_path / "state"), "LOG": str(project.calls_file), "SIDE": "any"}
    break_the_knowledge(project, None, {"prepare": load, "env": env}, **keys)
    project.write("app.py", f"import time; time.sleep(0.3)\n{APP}")


def test_a_head_that_loads_wrong_data_into_the_one_database_fails_with_no_setting(project, tmp_path):
    one_database(project, tmp_path)
    project.cases(4)
    project.policy({"id": "none-break", "metric": "label", "max_regressions": 0}, confirmed_breaks="show")
    result = project.compare()
    assert {output["label"] for output in outputs(result)} == {"no"}
    assert result.decision is Decision.FAIL


def test_a_side_that_has_the_state_to_itself_loads_it_once(project, tmp_path):
    one_database(project, tmp_path)
    with (
        located(project) as (change, systems),
        open_resources(change.head, project.host, None) as resources,
        closing(Turns(systems["head"], resources)) as head,
    ):
        for _ in range(2):
            with head.turn():
                head.sandbox()
    assert project.calls_file.read_text().split() == ["loads"]
