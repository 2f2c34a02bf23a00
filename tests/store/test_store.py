"""Nothing is paid for twice, and nothing stale is reused."""

import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from oloproof_action import outputs as reports
from oloproof_action.records import Decision
from oloproof_action.sandbox.sandbox import Sandbox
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
    project.write("app.py", "import itertools\ncount = itertools.count()\nanswer = lambda case: next(count)")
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
    sql(project, "UPDATE replies SET created_at = created_at - 6 * 86400")
    assert calls(project) == 0
    project.config(expire_days=5)
    assert (calls(project), calls(project)) == (10, 0)
    sql(project, "UPDATE replies SET expires_at = 1")
    project.behave(touched=[1])
    calls(project)
    assert sql(project, "SELECT count(*) FROM replies") == [(10,)]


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


def test_a_format_1_store_still_opens_whole(tmp_path):
    with closing(sqlite3.connect(tmp_path / "store.sqlite")) as db:
        db.executescript((Path(__file__).parents[1] / "released" / "early_store.sql").read_text())
    with closing(Store(tmp_path, expire_days=36_500)) as store:
        replies = store.replies("fingerprint", 0)
        assert replies["answered"][1:] == (True, 1, [{"label": "yes"}, None, 412.5, 10, 2, 0.001])
        assert not replies["failed"].final
        assert (store.notes("looks", ["systems"]), store.notices) == ({"systems": 2}, [])


def test_stored_answers_and_verdicts_need_no_setup(project, monkeypatch):
    set_up = []
    monkeypatch.setattr(Sandbox, "_set_up", lambda sandbox, command, sources: set_up.append(command))
    project.write("check.py", "same = lambda input, output, expected: output == expected")
    evaluator = {"type": "python", "criterion": "label", "callable": "check:same"}
    project.config({"setup": "install"}, evaluators=[evaluator])
    assert project.run().decision is project.run().decision is Decision.PASS
    assert set_up == ["install", "install"]  # for the system and for the evaluator, in the first run only
