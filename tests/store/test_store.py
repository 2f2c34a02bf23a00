"""Nothing is paid for twice, and nothing stale is reused."""

import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from oloproof_action import outputs as reports
from oloproof_action.records import Decision
from oloproof_action.sandbox.sandbox import Sandbox
from oloproof_action.store.shelves import answers_shelf
from oloproof_action.store.store import Store
from support.answers import FLOOR, outputs


@pytest.fixture
def project(project):
    project.policy(FLOOR)
    project.cases(10)
    project.store = project.root / ".oloproof-action" / "store.sqlite"
    return project


def calls(project):
    return project.run().evidence.spending.system_calls


def sql(project, statement):
    with closing(sqlite3.connect(project.store)) as db, db:
        return db.execute(statement).fetchall()


@pytest.mark.heavy
def test_each_thing_that_can_change_an_answer_misses_and_nothing_else_does(project):
    system = {
        "paths": ["*.py", "*.json", "prompts"],
        "secrets": ["KEY"],
        "env": {"CALLS": str(project.calls_file), "M": "${M}"},
    }
    project.environ |= {"KEY": "first", "M": "small"}
    project.write("prompts/a.txt", "a")
    project.config(system)
    assert (calls(project), calls(project)) == (10, 0)
    changes = [
        (lambda: project.write("prompts/a.txt", "b"), 10),
        (lambda: project.write("imported.py", ""), 10),
        (lambda: project.environ.update(M="large"), 10),
        (lambda: project.cases(10, lambda n: {"input": {"n": n, "variable": 1}} if n < 2 else {}), 2),
        (lambda: project.cases(10, lambda n: {"expected": {"label": "no"}}), 0),
        (lambda: project.environ.update(KEY="rotated"), 0),
        (lambda: project.write("README.md", "Words."), 0),
        (lambda: project.commit(), 0),
        (lambda: project.config(system, concurrency={"system": 2}), 0),
        (lambda: project.config(system | {"version": "2"}), 10),
    ]
    assert [(change(), calls(project))[1] for change, _ in changes] == [expected for _, expected in changes]


def test_repeats_are_distinct_calls_and_all_are_reused(project):
    project.config(replicates=3)
    project.write("app.py", "import uuid\nanswer = lambda case: uuid.uuid4().hex")
    first, second = project.run(), project.run()
    assert len(set(outputs(first))) == 30 and outputs(second) == outputs(first)
    assert (second.evidence.spending.system_calls, second.metrics["label"].head.observed) == (0, 10)


def test_stored_answers_are_priced_at_todays_prices(project):
    project.write("app.py", "answer = lambda case: {'model': 'm', 'input_tokens': 10**6, 'output_tokens': 0}")
    calls(project)
    project.config(pricing=[{"model": "m", "input_per_mtok": 5, "output_per_mtok": 1}])
    assert {(e.reused, e.cost_usd) for e in project.run().evidence.measurements.executions} == {(True, 5)}


def test_our_own_reports_never_enter_a_fingerprint(project):
    root = project.root
    reports.write(project.run(), root / "out.json", root / "out.md", root / "out", root / "evidence")
    assert calls(project) == 0
    project.commit()
    assert calls(project) == 0


def test_a_store_among_other_files_never_enters_a_fingerprint(project):
    folder = project.write("cache/other.txt", "").parent
    assert [project.run(store=folder).evidence.spending.system_calls for _ in range(2)] == [10, 0]


def test_answers_expire_and_are_pruned(project):
    calls(project)
    sql(project, "UPDATE entries SET created_at = created_at - 6 * 86400")
    assert calls(project) == 0
    project.config(expire_days=5)
    assert (calls(project), calls(project)) == (10, 0)
    sql(project, "UPDATE entries SET expires_at = 1")
    project.behave(touched=[1])
    calls(project)
    assert sql(project, "SELECT count(*) FROM entries WHERE shelf LIKE 'answers/%'") == [(10,)]


@pytest.mark.parametrize("fault", ["garbage", "torn", "newer"])
def test_an_unusable_store_is_set_aside_with_a_warning(project, fault):
    calls(project)
    if fault == "newer":
        sql(project, "PRAGMA user_version = 99")
    else:
        project.store.write_bytes(
            b"not a database" * 99 if fault == "garbage" else project.store.read_bytes()[:9000]
        )
    before = project.store.read_bytes()
    result = project.run()
    assert (result.decision, result.evidence.spending.system_calls) == (Decision.PASS, 10)
    assert "set aside" in result.notices[0]
    assert [file.read_bytes() for file in project.store.parent.glob("store.set-aside-*")] == [before]


@pytest.mark.heavy
def test_two_runs_can_share_a_store(project):
    project.cases(300)
    with ThreadPoolExecutor() as threads:
        done = list(threads.map(lambda _: project.cli("run"), range(2)))
    assert [(run.returncode, run.stderr) for run in done] == [(0, "")] * 2
    assert calls(project) == 0


@pytest.mark.parametrize(
    ("final", "age_days", "stands"), [(True, 0, b"first"), (False, 0, b"second"), (True, 8, b"second")]
)
def test_of_two_answers_the_first_stands_if_it_is_final_and_in_date(tmp_path, final, age_days, stands):
    shelf = answers_shelf("system", 0)
    with closing(Store(tmp_path, expire_days=30)) as store:
        store.put(shelf, "input", b"first", time.time() - age_days * 86_400, final)
    with closing(Store(tmp_path, expire_days=7)) as store:
        store.put(shelf, "input", b"second", final=True)
        assert store.get(shelf)["input"].content == stands


def test_a_shelf_is_discarded_with_those_below_it_and_no_other(tmp_path):
    shelves = [answers_shelf("a", 1), answers_shelf("a", 10), answers_shelf("ab", 1)]
    with closing(Store(tmp_path, expire_days=7)) as store:
        for discarded, left in [(answers_shelf("a", 1), [0, 1, 1]), (answers_shelf("a"), [0, 0, 1])]:
            for shelf in shelves:
                store.put(shelf, "input", b"answer")
            store.discard(discarded)
            assert [len(store.get(shelf)) for shelf in shelves] == left


def test_stored_answers_and_verdicts_need_no_setup(project, monkeypatch):
    set_up = []
    monkeypatch.setattr(Sandbox, "_set_up", lambda sandbox, command, sources: set_up.append(command))
    project.write("check.py", "same = lambda input, output, expected: output == expected")
    evaluator = {"type": "python", "criterion": "label", "callable": "check:same"}
    project.config({"setup": "install"}, evaluators=[evaluator])
    assert project.run().decision is project.run().decision is Decision.PASS
    assert set_up == ["install", "install"]  # for the system and for the evaluator, in the first run only
