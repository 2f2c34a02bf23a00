"""No retry or outage hides a fault."""

import subprocess
import sys
import time
from pathlib import Path

import pytest

from oloproof_action.records import Decision, RunState
from support.answers import FLOOR, failures, outputs
from support.project import APP

pytestmark = pytest.mark.heavy

# Each case that behaviour.json lists gets that fault the first time, in whichever run that is.
SERVER = """
import json, os, sys, time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

BEHAVIOUR = json.load(open("behaviour.json"))

class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        n = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["n"]
        with open(os.environ["CALLS"], "a+") as calls:
            calls.seek(0)
            is_first = str(n) not in calls.read().split()
            calls.write(f"{n}\\n")
        fault = next((name for name, cases in BEHAVIOUR.items() if n in cases and is_first), "200")
        if fault == "drop":
            return
        if fault == "502":
            time.sleep(0.3)
        self.send_response(int(fault))
        self.send_header("Retry-After", "0.01")
        self.end_headers()
        self.wfile.write(b'{"label": "yes"}')

ThreadingHTTPServer.request_queue_size = 64
ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
"""


def executions(result):
    return {each.case_id: each for each in result.evidence.measurements.executions if each.side == "head"}


def test_our_servers_own_errors_stay_and_every_retry_of_an_outage_is_counted(project):
    project.policy(FLOOR)
    project.cases(6)
    project.write("server.py", SERVER)
    http = {"url": "http://127.0.0.1:{port}/", "start": "python server.py {port}"}
    project.config({"callable": None, "http": http})
    project.behave(**{"500": [1], "drop": [2], "502": [3], "429": [4]})
    first, second = project.run(), project.run()
    assert failures(first) == failures(second) == {"c1": "HTTP 500", "c2": "connection dropped"}
    assert first.evidence.spending.system_calls == len(project.calls) == 8
    assert [each.failed_attempts for each in executions(second).values()] == [0, 0, 0, 1, 1, 0]
    assert executions(second)["c3"].latency_ms > 300


def test_a_server_that_dies_between_calls_is_not_restarted_in_silence(project):
    project.policy(FLOOR)
    project.cases(2)
    project.write("server.py", SERVER.replace("""yes"}')""", """yes"}')\n        os._exit(3)"""))
    http = {"url": "http://127.0.0.1:{port}/", "start": "exec python server.py {port}"}
    project.config({"callable": None, "http": http}, concurrency={"system": 1})
    assert failures(project.run()) == {"c1": "crash"}


def test_a_process_that_dies_whenever_calls_overlap_never_passes(project):
    project.cases(4)
    project.policy({"id": "none", "metric": "label", "max_failures": 0})
    project.write(
        "app.py",
        """
        import os, threading, time
        busy = threading.Lock()
        def answer(case):
            if case["n"] == 0:
                return {"label": "yes"}
            if not busy.acquire(blocking=False):
                time.sleep(0.1)
                os._exit(1)
            time.sleep(0.25)
            busy.release()
            return {"label": "yes"}
        """,
    )
    first, second = project.run(), project.run()
    assert first.decision is second.decision is Decision.INSUFFICIENT_EVIDENCE
    assert failures(second) == dict.fromkeys(["c1", "c2", "c3"], "crash")
    assert second.evidence.spending.system_calls == 0


# Cases 1 to 3 wait for each other and go down together. After that, only CULPRIT crashes.
CRASHING_ONCE = """
import os, threading, time
together = threading.Barrier(3)
def answer(case):
    crashed = os.environ["CALLS"]
    if case["n"] == 0:
        return {"label": "yes"}
    if not os.path.exists(crashed):
        together.wait()
        time.sleep(0.2)  # for the answer to case 0 to arrive
        open(crashed, "w")
        os._exit(1)
    while os.path.exists(crashed + ".outage"):
        open(crashed + ".alone", "w")
        time.sleep(0.05)
    if case["n"] == CULPRIT:
        os._exit(1)
    return {"label": "yes"}
"""


@pytest.mark.parametrize(("culprit", "crashed"), [(None, ["c1", "c2", "c3"]), (1, ["c1"])])
def test_the_next_run_finishes_a_search_for_a_culprit_that_the_budget_ended(project, culprit, crashed):
    project.policy(FLOOR)
    project.write("app.py", CRASHING_ONCE.replace("CULPRIT", str(culprit)))
    project.cases(4)
    project.config(budget={"calls": 4})
    assert project.run().run_state is RunState.PARTIAL
    project.config()
    assert failures(project.run()) == dict.fromkeys(crashed, "crash")


def test_a_crash_outlives_a_run_that_is_cancelled_before_its_culprit_is_found(project):
    project.policy(FLOOR)
    project.write("app.py", CRASHING_ONCE.replace("CULPRIT", "None"))
    project.cases(4)
    project.outage(True)
    command = [sys.executable, "-m", "oloproof_action", "run"]
    with subprocess.Popen(command, cwd=project.root, env=project.environ) as gate:
        while gate.poll() is None and not Path(f"{project.calls_file}.alone").exists():
            time.sleep(0.02)
        gate.terminate()
    project.outage(False)
    assert failures(project.run()) == dict.fromkeys(["c1", "c2", "c3"], "crash")
    assert failures(project.run(fresh=True)) == {}


def test_an_outage_on_the_base_is_missing_even_where_failures_are_scored(project):
    evaluator = {"type": "exact_match", "criterion": "label", "field": "label", "on_execution_error": "fail"}
    project.config(evaluators=[evaluator])
    project.behave(outage=range(29), crash=[99])
    project.commit()
    project.behave(wrong=range(50, 65))
    project.outage(True)
    result = project.compare()
    assert result.metrics["label"].base.missing == 29
    assert result.decision is not Decision.PASS


PROGRAM = """
import json, resource, sys
n = json.load(sys.stdin)["n"]
class BadLabel(ValueError): pass
if n == 0:
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))  # no file can grow, as on a full disk
    print('{"label": "yes"}')
if n == 1:
    json.loads("{")
if n == 2:
    raise BadLabel("maybe")
if n == 3:
    print('{"label": ' + "1" * 5001 + "}")
if n == 4:
    raise ConnectionError("the provider is down")
"""


@pytest.fixture
def project_with_program(project):
    project.policy(FLOOR)
    project.cases(5)
    project.write("program.py", PROGRAM)
    project.config({"callable": None, "command": "python program.py"})
    return project


def test_a_command_keeps_the_errors_that_a_function_would_and_needs_no_disk(project_with_program):
    first, second = project_with_program.run(), project_with_program.run()
    assert outputs(first)[0] == {"label": "yes"}
    assert failures(first) == {
        "c1": "JSONDecodeError",
        "c2": "BadLabel",
        "c3": "output too large",
        "c4": "ConnectionError",
    }
    assert [each.reused for each in executions(second).values()] == [True, True, True, True, False]
    assert executions(first)["c2"].failure.detail.endswith("BadLabel: maybe")


def test_endless_standard_error_costs_one_case_and_no_disk(project):
    project.policy(FLOOR)
    project.cases(2)
    command = """grep -q '"n": 0' && echo '{"label": "yes"}' || { test -p /dev/stderr && yes >&2; }"""
    project.config({"callable": None, "command": command, "timeout_s": 1})
    assert failures(project.run()) == {"c1": "timeout"}


def test_a_function_that_logs_without_end_fills_no_disk(project):
    project.policy(FLOOR)
    project.cases(1)
    project.write(
        "app.py",
        """
        import os, time
        def answer(case):
            os.write(2, b"noise " * 1_000_000)
            while os.fstat(2).st_size > 900_000:
                os.write(2, b"noise " * 1000)
                time.sleep(0.01)
            os.write(2, b"last words")
            os._exit(0 if os.fstat(2).st_size < 2_000_000 else 1)
        """,
    )
    project.config({"timeout_s": 10})
    problem = project.run().problem
    assert "exited with code 0" in problem.message
    assert "noise" in problem.detail and problem.detail.endswith("last words")


def test_a_right_answer_that_equals_a_secret_number_passes(project):
    project.policy(FLOOR)
    project.environ["PIN"] = "48213"
    project.cases(1, lambda n: {"expected": {"label": 48213}})
    project.config({"secrets": ["PIN"]})
    project.write("app.py", "answer = lambda case: {'label': 48213}")
    result = project.run()
    assert result.metrics["label"].head.estimate == 1 and "48213" not in str(outputs(result))


@pytest.mark.parametrize(
    "fault", ["raise RuntimeError('agent timed out: rate limit')", "raise TimeoutError", "time.sleep(60)"]
)
def test_no_rerun_washes_out_a_fault_that_sounds_like_an_outage_or_a_hang(project, fault):
    project.policy(FLOOR)
    project.cases(2)
    project.config({"timeout_s": 1})
    project.write(
        "app.py",
        f"""
        import os, time
        def answer(case):
            if case["n"] == 1 and os.path.exists(os.environ["CALLS"] + ".outage"):
                {fault}
            return {{"label": "yes"}}
        """,
    )
    project.outage(True)
    first = project.run()
    project.outage(False)
    assert failures(project.run()) == failures(first) != {}


def test_an_outage_that_a_program_declares_costs_only_the_calls_that_it_hit(project):
    project.policy(FLOOR)
    project.cases(3)
    command = """grep -q '"n": 1' && test -e "$CALLS.outage" && exit 75; echo '{"label": "yes"}'"""
    project.config({"callable": None, "command": command})
    project.outage(True)
    assert failures(project.run()) == {"c1": "outage"}
    project.outage(False)
    second = project.run()
    assert (failures(second), second.evidence.spending.system_calls) == ({}, 1)


REPORTS_AN_ERROR = """
def answer(case):
    if case["n"] == 1:
        return {"label": None, "error": "Error code: 429"}
    return {"label": "yes", "error": None}
"""


def test_an_answer_that_reports_an_error_is_missing_unless_its_case_expects_one(project):
    project.policy(FLOOR)
    project.cases(2)
    project.write("app.py", REPORTS_AN_ERROR)
    assert failures(project.run()) == {"c1": "reported error"}
    assert project.run().evidence.spending.system_calls == 0
    project.cases(2, lambda n: {"expected": {"label": "yes", "error": "any"}})
    assert failures(project.run()) == {}
    project.cases(2)
    assert failures(project.run()) == {"c1": "reported error"}


@pytest.mark.parametrize(("error", "is_reported"), [("True", True), ("['429']", True), ("[]", False)])
def test_an_error_may_be_reported_as_a_flag_or_a_list(project, error, is_reported):
    project.policy(FLOOR)
    project.cases(2)
    project.write("app.py", REPORTS_AN_ERROR.replace('"Error code: 429"', error))
    assert bool(failures(project.run())) is is_reported


@pytest.mark.parametrize("output", [None, "text"])
def test_a_reply_that_a_crash_cuts_short_is_that_crash(project, output):
    project.policy(FLOOR)
    project.cases(2)
    cut_short = """yes"}'[: 5 if n else None])\n        n and os._exit(3)"""
    project.write("server.py", SERVER.replace("""yes"}')""", cut_short))
    http = {"url": "http://127.0.0.1:{port}/", "start": "exec python server.py {port}"}
    project.config({"callable": None, "http": http, "output": output}, concurrency={"system": 1})
    assert failures(project.run()) == {"c1": "crash"}


def test_a_stall_that_both_sides_meet_costs_only_the_calls_that_it_hit(project):
    project.cases(3)
    project.config({"timeout_s": 1})
    project.write(
        "app.py", APP.replace('raise ConnectionError("the provider is down")', "raise TimeoutError")
    )
    project.behave(outage=[1])
    project.commit()
    project.behave(outage=[1], touched=[1])
    project.outage(True)
    assert failures(project.compare()) == {"c1": "TimeoutError"}
    project.outage(False)
    assert failures(project.compare()) == {}
