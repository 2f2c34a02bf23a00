import os
import socket
import subprocess
import sys
import time

import pytest

from oloproof_action.records import Decision, RunState
from support.answers import FLOOR, failures, outputs

pytestmark = pytest.mark.heavy

PROGRAM = """
read case
case "$case" in
  *'"n": 0'*) echo '{"label": "yes"}' ;;
  *'"n": 1'*) echo 'plain text' ;;
  *'"n": 2'*) echo 'quota' >&2; exit 7 ;;
  *'"n": 3'*) sleep 600 ;;
  *'"n": 4'*) kill -SEGV $$ ;;
  *'"n": 5'*) yes ;;
  *'"n": 6'*) python -c '{}["key"]' ;;
esac
"""

SERVER = """
import json, os, sys, time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

BEHAVIOUR, tried = json.load(open("behaviour.json")), set()

class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        n = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["n"]
        with open(os.environ["CALLS"], "a") as calls:
            calls.write(f"{n}\\n")
        if n in BEHAVIOUR.get("crash", ()):
            os._exit(1)
        status = next((int(code) for code in ("404", "500") if n in BEHAVIOUR.get(code, ())), 200)
        if n in BEHAVIOUR.get("429", ()) and n not in tried:
            status = 429
        if len(tried) < sum(BEHAVIOUR.get("loading", ())):
            status, n = 503, -1 - len(tried)
        if n in BEHAVIOUR.get("hang", ()):
            time.sleep(600)
        tried.add(n)
        label = "no" if n in BEHAVIOUR.get("wrong", ()) else "yes"
        result = {"label": label, "pid": os.getpid(), "key": self.headers["Authorization"]}
        self.send_response(status)
        self.send_header("Retry-After", "86400" if status == 500 else "0.01")
        body = json.dumps({"result": result, "usage": {"input_tokens": 3}}).encode()
        self.send_header("Content-Length", len(body))  # or a reply that a crash cuts off would look whole
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass

ThreadingHTTPServer.request_queue_size = 64
server = ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Handler)
if "hang" in BEHAVIOUR:
    server.process_request = server.process_request_thread  # one call at a time
print("listening", flush=True)
server.serve_forever()
"""
HTTP = {"url": "http://127.0.0.1:{port}/", "start": "python server.py {port}", "output_path": "result"}


@pytest.fixture
def project(project):
    project.policy(FLOOR)
    project.cases(30)
    project.write("server.py", SERVER)
    project.config({"callable": None, "http": HTTP})
    return project


def is_gone(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout
    return state.strip()[:1] in ("", "Z")


def test_a_command_answers_in_json_or_text_and_each_fault_is_one_case(project):
    project.cases(7)
    project.write("answer.sh", PROGRAM)
    project.config({"callable": None, "command": ["sh", "answer.sh"], "timeout_s": 2})
    result = project.run()
    assert outputs(result)[:2] == [{"label": "yes"}, "plain text"]
    assert failures(result) == {
        "c2": "exit 7",
        "c3": "timeout",
        "c4": "crash",
        "c5": "output too large",
        "c6": "KeyError",
    }
    assert result.evidence.measurements.executions[6].failure.permanent


def test_each_side_gets_its_own_server_which_is_stopped_afterwards(project):
    project.environ["API_KEY"] = "sk-secret"
    project.config({"callable": None, "http": HTTP | {"headers": {"Authorization": "Bearer ${API_KEY}"}}})
    project.commit()
    project.behave(wrong=[1], crash=[2], **{"429": [3], "404": [4], "500": [5]})
    result = project.compare()
    assert result.metrics["label"].regressed == ("c1",)
    assert failures(result) == {"c2": "crash", "c4": "HTTP 404", "c5": "HTTP 500"}
    answer = outputs(result, "base")[0]
    assert (answer["key"], result.evidence.measurements.executions[0].input_tokens) == (
        "Bearer [redacted:API_KEY]",
        3,
    )
    assert is_gone(answer["pid"])


def test_a_hang_that_freezes_the_server_costs_only_its_own_case(project):
    project.cases(3)
    project.config({"callable": None, "http": HTTP, "timeout_s": 0.5})
    project.behave(hang=[0])
    assert failures(project.run()) == {"c0": "timeout"}


def test_a_server_may_answer_503_while_it_loads(project):
    project.cases(1)
    project.behave(loading=[25])  # more refusals than one call's retries outlast
    assert failures(project.run()) == {}


def test_a_killed_gate_leaves_no_program_running(project):
    project.cases(1)
    project.config({"callable": None, "command": 'sleep 0.1; echo $$ > "$CALLS"; exec sleep 60'})
    command = [sys.executable, "-m", "oloproof_action", "run"]
    with subprocess.Popen(command, cwd=project.root, env=project.environ) as gate:
        while not project.calls and gate.poll() is None:
            time.sleep(0.02)
        gate.kill()
    assert any(is_gone(project.calls[0]) or time.sleep(0.05) for _ in range(200))


def test_errors_on_every_case_are_no_verdict(project):
    project.commit()
    project.behave(**{"500": range(30)})
    result = project.compare()
    assert (result.run_state, result.decision) == (RunState.RUN_ERROR, None)
    assert "HTTP 500" in result.problem.message


def test_a_server_that_does_not_start_says_why(project):
    project.write("server.py", "raise SystemExit('no database')")
    problem = project.run().problem
    assert "exited with code 1" in problem.message and problem.detail == "no database"


def test_a_server_that_is_already_up_serves_run_alone_and_is_reused_only_under_a_version(project):
    with socket.create_server(("127.0.0.1", 0)) as reserved:
        port = reserved.getsockname()[1]
    command, environ = (
        [sys.executable, "server.py", str(port)],
        os.environ | {"CALLS": str(project.calls_file)},
    )
    with subprocess.Popen(command, cwd=project.root, env=environ, stdout=subprocess.PIPE) as server:
        try:
            server.stdout.readline()
            for version, calls in ((None, [30, 30]), ("v1", [30, 0])):
                http = {"url": f"http://127.0.0.1:{port}/", "output_path": "result", "version": version}
                project.config({"callable": None, "http": http})
                results = [project.run(), project.run()]
                assert [result.evidence.spending.system_calls for result in results] == calls
                assert results[1].decision is Decision.PASS
            # One repeat of these thirty cases shows a floor of 0.85, and only several would show more.
            for floor, decision in ((0.85, Decision.PASS), (0.95, Decision.INSUFFICIENT_EVIDENCE)):
                project.policy({"id": "floor", "metric": "label", "min": floor, "over": "suite"})
                result = project.run()
                assert (result.decision, "count as one" in result.notices[-1]) == (decision, True)
            assert "http.start" in result.rules[0].remedy
        finally:
            server.kill()
    project.commit()
    assert "needs system.http.start" in project.compare().problem.message
