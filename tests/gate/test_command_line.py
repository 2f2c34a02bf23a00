import json
import os
import pty
import signal
import subprocess
import sys
import time
from functools import partial

import pytest

import oloproof_action
from oloproof_action import Decision
from support.project import NO_REGRESSION

FLOOR = {"id": "floor", "metric": "label", "min": 0.5}


def test_compare_writes_its_reports_and_leaves_the_repository_alone(project):
    project.commit()
    project.behave(wrong=range(3))
    project.git("add", "behaviour.json")
    project.write("new.txt", "unignored")

    def state():
        files = {path: path.read_bytes() for path in (project.root / ".git").rglob("*") if path.is_file()}
        return files, project.git("--no-optional-locks", "status", "--porcelain")

    before, out = state(), project.root.parent
    done = project.cli("compare", "--base", "main", "--json", out / "r.json", "--markdown", out / "r.md")
    assert (done.returncode, state()) == (3, before)
    result = json.loads((out / "r.json").read_text())
    assert (result["decision"], result["calls"]) == (
        "INSUFFICIENT_EVIDENCE",
        {"system": 200 + 3 * 2 * 7, "judge": 0, "model": None, "replayed": 0},
    )
    assert "INSUFFICIENT_EVIDENCE" in (out / "r.md").read_text() and "INSUFFICIENT_EVIDENCE" in done.stdout
    assert '"no"' in project.cli("show", "c1").stdout


@pytest.mark.heavy
def test_bad_input_exits_2_with_its_line_and_no_traceback(project):
    project.policy(FLOOR)
    project.write("cases.jsonl", '{"id": "a", "input": 1}\n{"id": "b", "input": }\n')
    done = project.cli("run")
    assert done.returncode == 2
    assert "cases.jsonl:2" in done.stderr and "Traceback" not in done.stderr


@pytest.mark.heavy
def test_an_ascii_locale_does_not_change_the_exit_code(project):
    project.policy(FLOOR)
    project.environ |= {"PYTHONIOENCODING": "ascii"}
    assert project.cli("run").returncode == 0


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "oloproof_action", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"github", "httpx", "numpy", "pydantic", "rich", "sqlite3", "yaml"}


def test_run_needs_no_repository_and_the_api_is_the_same_gate(project, monkeypatch):
    project.policy(NO_REGRESSION, FLOOR)
    project.commit()
    project.behave(wrong=range(30))
    monkeypatch.chdir(project.root)
    assert oloproof_action.compare("main").decision is Decision.FAIL
    (project.root / ".git").rename(project.root.parent / "elsewhere")
    assert oloproof_action.run().decision is Decision.PASS
    assert "not in a git repository" in oloproof_action.compare("main").problem.message


@pytest.mark.heavy
def test_a_terminal_gets_a_progress_bar(project):
    project.policy(FLOOR)
    screen, terminal = pty.openpty()
    command, environ = [sys.executable, "-m", "oloproof_action", "run"], project.environ | {"TERM": "xterm"}
    subprocess.run(
        command, cwd=project.root, env=environ, stdout=subprocess.DEVNULL, stderr=terminal, check=True
    )
    assert b"100/100" in os.read(screen, 1 << 20)
    os.close(screen)
    os.close(terminal)


STALLS = """
import os, time
def answer(case):
    with open(os.environ["CALLS"], "a") as calls:
        calls.write(f"{case['n']}\\n")
    if case["n"] == 7 and os.path.exists(os.environ["CALLS"] + ".outage"):
        time.sleep(0.5)
        open(os.environ["CALLS"] + ".pid", "w").write(str(os.getpid()))
        time.sleep(600)
    return {"label": "yes"}
"""


def interrupted(project, signal_number):
    """Signal a run once everything but one stalled case has been answered."""
    project.policy(FLOOR)
    project.write("app.py", STALLS)
    project.outage(True)
    command = [sys.executable, "-m", "oloproof_action", "run", "--json", "result.json"]
    marker = project.calls_file.with_name(f"{project.calls_file.name}.pid")
    as_in_a_terminal = partial(signal.signal, signal.SIGHUP, signal.SIG_DFL)  # the tests may run under nohup
    options = {"cwd": project.root, "env": project.environ, "preexec_fn": as_in_a_terminal}
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, **options) as run:
        while run.poll() is None and not (marker.exists() and len(project.calls) == 100):
            time.sleep(0.05)
        time.sleep(0.5)
        run.send_signal(signal_number)
    project.outage(False)
    return run.returncode


@pytest.mark.heavy
def test_a_cancelled_run_has_no_decision_and_keeps_its_answers(project):
    assert interrupted(project, signal.SIGTERM) == 5
    result = json.loads((project.root / "result.json").read_text())
    assert (result["run_state"], result["decision"], result["action"]) == ("CANCELLED", None, "BLOCK")
    assert project.run().evidence.spending.system_calls == 1


@pytest.mark.heavy
def test_a_hang_up_cancels_the_run_and_leaves_no_temporary_folder(project, tmp_path):
    temporary = tmp_path / "temporary"
    temporary.mkdir()
    project.environ["TMPDIR"] = str(temporary)
    assert interrupted(project, signal.SIGHUP) == 5
    assert list(temporary.iterdir()) == []


@pytest.mark.heavy
def test_a_killed_run_resumes_without_repeating_stored_calls(project):
    assert interrupted(project, signal.SIGKILL) == -signal.SIGKILL
    assert project.run().evidence.spending.system_calls == 1


@pytest.mark.heavy
def test_a_changed_file_whose_name_is_not_utf8_is_listed(project, tmp_path):
    project.commit()
    project.write("caf\udce9.txt", "menu")
    done = project.cli("compare", "--base", "main", "--evidence", tmp_path / "evidence")
    assert done.returncode == project.cli("verify", tmp_path / "evidence").returncode == 0
    assert "caf?.txt" in (tmp_path / "evidence" / "manifest.json").read_text()
