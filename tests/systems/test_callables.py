import json
import sys

import pytest

from oloproof_action.records import Decision, RunState
from support.answers import FLOOR, failures, outputs
from support.tools import TOOLS, require


@pytest.fixture
def project(project):
    project.policy(FLOOR)
    project.cases(30)
    return project


@pytest.mark.heavy
@pytest.mark.parametrize(
    ("kind", "fault", "expected"),
    [
        ("def", "time.sleep(600)", "timeout"),
        ("def", "re.match('(a+)+$', 'a' * 99 + 'b')", "timeout"),  # holds the interpreter
        ("async def", "await asyncio.sleep(600)", "timeout"),
        ("async def", "time.sleep(600)", "timeout"),  # blocks the event loop
        ("def", "ctypes.string_at(0)", "crash"),
        ("def", "os._exit(0)", "crash"),
        ("async def", "sys.exit(1)", "SystemExit"),
        ("def", "return {'label': float('nan')}", "not JSON"),
        ("def", "return 'x' * 11_000_000", "output too large"),
        ("def", "return json.loads('[' * 300 + ']' * 300)", "output too deep"),
    ],
)
def test_a_bad_call_costs_only_its_own_case(project, kind, fault, expected):
    imports = "import asyncio, ctypes, json, os, re, sys, time"
    project.write(
        "app.py",
        f"{imports}\n{kind} answer(case):\n  if case['n'] == 3: {fault}\n  return {{'label': 'yes'}}",
    )
    project.config({"timeout_s": 1.5 if expected == "timeout" else 60})
    assert failures(project.run()) == {"c3": expected}


def test_what_the_system_prints_or_reads_cannot_corrupt_the_protocol(project):
    project.write(
        "app.py",
        """
        import os, sys
        print("[0,0,null,null]")
        def answer(case):
            os.write(1, b'[1,0,"forged",null]\\n\\xff' * 5000)
            return {"label": "yes", "read": sys.stdin.read(), "text": "ação\\n\\u2028"}
        """,
    )
    assert outputs(project.run()) == [{"label": "yes", "read": "", "text": "ação\n\u2028"}] * 30


def test_calls_and_sides_run_at_the_same_time(project):
    project.cases(4)
    project.config({"timeout_s": 20}, concurrency={"system": 4})
    project.write(
        "app.py",
        """
        import os, time
        def answer(case):
            with open(os.environ["CALLS"], "a") as calls:
                calls.write("1")
            while os.path.getsize(os.environ["CALLS"]) < 8:
                time.sleep(0.01)
            return {"label": "yes"}
        """,
    )
    project.commit()
    project.behave(touched=[1])
    assert failures(project.compare()) == {}


@pytest.mark.heavy
def test_the_child_gets_only_what_was_declared(project):
    project.environ |= {"INPUT_GITHUB_TOKEN": "token", "OTHER": "x", "KEY": "sk-very/secret", "SIZE": "small"}
    project.config({"env": {"MODEL": "${SIZE}-v2"}, "secrets": ["KEY"]})
    project.write(
        "app.py",
        """
        import os
        def answer(case):
            if case["n"] == 1:
                raise OSError(f"bad key {os.environ['KEY']!r}")
            return {"case": case, "files": sorted(os.listdir()), "env": dict(os.environ), "pid": os.getpid()}
        """,
    )
    evidence = project.root.parent / "evidence"
    done = project.cli("run", "--evidence", evidence)
    seen = json.loads((evidence / "executions.jsonl").read_text().splitlines()[0])["output"]
    assert set(seen["case"]) == {"n", "seed"}
    assert set(seen["files"]) - {"__pycache__"} == {"app.py", "behaviour.json"}
    assert (seen["env"]["MODEL"], seen["env"]["KEY"]) == ("small-v2", "[redacted:KEY]")
    assert not {"INPUT_GITHUB_TOKEN", "OTHER", "SIZE"} & seen["env"].keys()
    written = [
        file for folder in (evidence, project.root / ".oloproof-action") for file in folder.rglob("*.*")
    ]
    assert not any(b"sk-very" in file.read_bytes() for file in written)
    assert "sk-very" not in done.stdout + done.stderr


def test_both_sides_get_one_seed_for_each_input_and_repeat(project):
    project.config(replicates=2)
    project.write("app.py", "answer = lambda case: case['seed']")
    project.commit()
    project.behave(touched=[1])
    result = project.compare()
    assert outputs(result, "base") == outputs(result) and len(set(outputs(result))) == 60


def test_a_broken_system_stops_after_twenty_spread_calls_with_a_hint_and_keeps_no_errors(project):
    project.cases(1000)
    project.environ["PROVIDER_KEY"] = "outside"
    project.write(
        "app.py",
        (project.root / "app.py")
        .read_text()
        .replace("    if n in", "    os.environ['PROVIDER_KEY']\n    if n in", 1),
    )
    problem = project.run().problem
    assert problem.state is RunState.RUN_ERROR
    assert sorted(n // 50 for n in project.calls) == list(range(20))
    assert "if it needs PROVIDER_KEY, add it to system.secrets" in problem.message
    assert 'File "app.py"' in problem.detail
    assert project.run().evidence.spending.system_calls == 20


def test_failures_at_the_start_of_the_dataset_do_not_stop_a_run(project):
    project.cases(100)
    project.behave(crash=range(40))
    assert len(failures(project.run())) == 40


@pytest.mark.parametrize(
    ("system", "words"),
    [
        ({"callable": "absent:answer"}, "system.setup"),
        ({"callable": "app:absent"}, "has no attribute 'absent'"),
        ({"callable": "json:dumps"}, "outside this side's checkout"),
        ({"secrets": ["UNSET_KEY"]}, "needs the secret UNSET_KEY"),
        ({"env": {"MODEL": "${UNSET}"}}, "${UNSET}, which is not set"),
    ],
)
def test_a_system_that_cannot_start_is_a_run_error(project, system, words):
    project.config(system)
    result = project.run()
    assert (result.run_state, result.decision, result.exit_code) == (RunState.RUN_ERROR, None, 5)
    assert words in result.problem.message


def test_an_async_function_gets_the_thread_and_the_loop_that_its_module_was_imported_on(project):
    project.write(
        "app.py",
        """
        import asyncio, sqlite3
        asyncio.set_event_loop(loop := asyncio.new_event_loop())
        db = sqlite3.connect(":memory:")
        async def answer(case):
            return [asyncio.get_running_loop() is loop, *db.execute("SELECT 1").fetchone()]
        """,
    )
    assert outputs(project.run()) == [[True, 1]] * 30


def test_an_error_that_our_threads_caused_names_its_cure(project):
    project.write(
        "app.py",
        "import signal, time\nanswer = lambda case: time.sleep(0.01) or case['n'] and signal.signal(14, 0)",
    )
    failed = [e.failure for e in project.run().evidence.measurements.executions if e.failure]
    assert "set concurrency.system to 1" in failed[0].message
    project.config(concurrency={"system": 1})
    assert failures(project.run(fresh=True)) == {}


@pytest.mark.parametrize("target", ["app", "src.app"])
def test_a_file_named_like_a_standard_module_hides_it_only_where_python_would(project, target):
    project.write("queue.py", "WORD = 'mine'")
    project.write("app.py", "from queue import WORD\nanswer = lambda case: WORD")
    project.write("src/string.py", "from string import capwords\nWORD = capwords('mine').lower()")
    project.write("src/app.py", "from src.string import WORD\nanswer = lambda case: WORD")
    project.config({"callable": f"{target}:answer"})
    assert outputs(project.run()) == ["mine"] * 30


EDITABLE_FINDER = """
import importlib.util, sys
class Finder:
    def find_spec(self, name, path=None, target=None):
        return importlib.util.spec_from_file_location(name, %r) if name == "helper" else None
sys.meta_path.append(Finder())
"""


@pytest.mark.parametrize("how", ["path", "finder"])
def test_an_editable_install_never_stands_in_for_the_checkout(project, how):
    helper = project.write("lib/helper.py", "LABEL = 'yes'")
    install = (
        EDITABLE_FINDER % str(helper)
        if how == "finder"
        else f"import sys; sys.path.append({str(helper.parent)!r})"
    )
    project.write("app.py", f"{install}\nimport helper\nanswer = lambda case: {{'label': helper.LABEL}}")
    project.commit()
    helper.write_text("LABEL = 'no'")
    assert len(project.compare().metrics["label"].regressed) == 30
    project.config({"paths": ["app.py"]})
    assert "lib/helper.py is not in this side's checkout" in project.compare().problem.message


@pytest.mark.heavy
def test_setup_gives_each_side_its_own_packages_and_is_skipped_when_cached(project):
    site = f"$VIRTUAL_ENV/lib/python{sys.version_info.major}.{sys.version_info.minor}/site-packages"
    project.config({"setup": f'cp requirements.txt "{site}/dependency.py" && echo {{side}} >> "$CALLS"'})
    project.write("app.py", "import dependency\nanswer = lambda case: {'label': dependency.LABEL}")
    project.write("requirements.txt", "LABEL = 'yes'")
    project.commit()
    project.write("requirements.txt", "LABEL = 'no'")
    result = project.compare()
    assert (len(result.metrics["label"].regressed), result.notices) == (30, ())
    assert project.compare().decision is Decision.FAIL
    assert sorted(project.calls_file.read_text().split()) == ["base", "head"]


def test_a_changed_manifest_without_setup_asks_for_a_review(project):
    project.commit()
    project.write("requirements.txt", "openai==9")
    result = project.compare()
    assert result.decision is Decision.MANUAL_REVIEW and "system.setup" in str(result.blocking[0].details[0])


@pytest.mark.parametrize(
    ("budget", "calls"), [({"calls": 12}, 12), ({"dollars": 0.5}, 5), ({"minutes": 1e-9}, 0)]
)
def test_a_budget_ends_the_run_as_partial_and_the_next_goes_on(project, budget, calls):
    project.write("app.py", "answer = lambda case: {'label': 'yes', 'usage': {'cost_usd': 0.1}}")
    project.config(budget=budget, concurrency={"system": 1})
    result = project.run()
    assert (result.run_state, result.decision, result.exit_code) == (RunState.PARTIAL, None, 5)
    assert result.evidence.spending.system_calls == calls
    project.config()
    assert project.run().evidence.spending.system_calls == 30 - calls


@pytest.mark.heavy
@pytest.mark.parametrize("setup", [None, "python -m pip --version"])
def test_a_system_runs_in_python_3_9_without_our_packages(project, setup):
    programs = TOOLS / "python3.9" / "bin"
    require(programs.is_dir(), "Python 3.9")
    project.environ["PATH"] = f"{programs}:{project.environ['PATH']}"
    project.config({"setup": setup})
    project.write("app.py", "import sys\nasync def answer(case): return [1 / case['n'], sys.version[:4]][1]")
    result = project.run()
    assert (failures(result), set(outputs(result)[1:])) == ({"c0": "ZeroDivisionError"}, {"3.9."})


def test_an_absurd_count_of_tokens_is_ignored(project):
    project.write("app.py", "def answer(case):\n    return {'label': 'yes', 'input_tokens': 10**400}\n")
    project.policy({"id": "floor", "metric": "label", "min": 0.5})
    result = project.run()
    assert result.decision == "PASS"
    assert {execution.input_tokens for execution in result.evidence.measurements.executions} == {None}


def test_an_input_with_no_place_for_a_seed_is_noted(project):
    project.write("app.py", "def answer(case):\n    return {'label': 'yes'}\n")
    project.cases(3, lambda n: {"input": f"question {n}"})
    project.policy({"id": "none", "metric": "label", "max_failures": 0})
    [notice] = project.run().notices
    assert "got no seed" in notice


def test_inputs_that_differ_in_the_order_of_their_keys_get_their_own_answers(project):
    project.cases(2, lambda n: {"input": [{"a": 1, "b": 2}, {"b": 2, "a": 1}][n]})
    project.write("app.py", "answer = lambda case: next(iter(case))")
    for _ in range(2):  # called, then reused
        assert [e.output for e in project.run().evidence.measurements.executions] == ["a", "b"]


@pytest.mark.parametrize(
    ("key", "answer", "evaluator", "score"),
    [
        ("sk-very-secret", "Use sk-very-secret", {"type": "regex", "pattern": "^(?!.*sk-)"}, 0),
        ("sk-very-secret", "x" * 70 + "sk-very-secret", {"type": "exact_match"}, 0),
        ("test", "the latest", {"type": "exact_match"}, 1),
    ],
)
def test_an_answer_is_graded_with_the_secret_that_it_held(project, key, answer, evaluator, score):
    project.environ["KEY"] = key
    project.cases(1, lambda n: {"expected": "the latest"})
    project.config({"secrets": ["KEY"]}, evaluators=[{"criterion": "label", **evaluator}])
    project.write("app.py", f"answer = lambda case: {answer!r}")
    for calls in (1, 0):
        evidence = project.run().evidence
        (execution,), (judgment,) = evidence.measurements.executions, evidence.measurements.judgments
        assert (judgment.score, evidence.spending.system_calls) == (score, calls)
        assert execution.output == answer.replace(key, "[redacted:KEY]") and "sk-v" not in judgment.reason


def test_numpy_values_are_answers(project):
    project.write("app.py", "import numpy\nanswer = lambda case: [numpy.True_, numpy.arange(2)]")
    assert project.run().evidence.measurements.executions[0].output == [True, [0, 1]]


def test_a_renamed_secret_is_put_back_on_both_sides(project):
    project.environ |= {"OLD": "test", "NEW": "test"}
    project.cases(1, lambda n: {"expected": {"label": "latest"}})
    project.write("app.py", "answer = lambda case: {'label': 'latest'}")
    project.config({"secrets": ["OLD"]})
    project.commit()
    project.run()
    project.config({"secrets": ["NEW"]})
    project.behave(touched=[1])
    measured = project.compare().evidence.measurements
    assert [judgment.score for judgment in measured.judgments] == [1, 1]
    assert [e.output["label"] for e in measured.executions] == ["la[redacted:OLD]", "la[redacted:NEW]"]
