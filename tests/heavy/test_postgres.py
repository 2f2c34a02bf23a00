"""Both sides load their knowledge into a real PostgreSQL, and the head's is half wrong."""

import os
import subprocess
import tempfile
from pathlib import Path

import pytest

from oloproof_action import Decision
from support.recipes import Recipe
from support.tools import TOOLS, require, run

pytestmark = pytest.mark.heavy

PROGRAMS = TOOLS / "postgres/bin"
NOBODY = 65534

SEED = """
    begin;
    select pg_advisory_xact_lock(1);
    drop table if exists knowledge;
    create table knowledge (n integer, label text);
    \\copy knowledge from 'knowledge.csv' csv
    commit;
"""
APP = """
    import os, subprocess

    def answer(case):
        query = f"select label from knowledge where n = {case['n']}"
        found = subprocess.check_output(["psql", os.environ["DATABASE_URL"], "-Atc", query], text=True)
        return {"label": found.strip()}
"""
LOAD = 'psql "$DATABASE_URL" --set ON_ERROR_STOP=1 --file seed.sql'


@pytest.fixture(scope="module")
def socket_folder():
    require((PROGRAMS / "initdb").exists(), "PostgreSQL")
    with tempfile.TemporaryDirectory() as folder:
        account = {"cwd": folder}
        if os.geteuid() == 0:  # as whom PostgreSQL will not run
            os.chown(folder, NOBODY, NOBODY)
            account |= {"user": NOBODY, "group": NOBODY}
        data = Path(folder, "data")
        run(PROGRAMS / "initdb", "--username=postgres", "--auth=trust", "--no-sync", data, **account)
        control = [PROGRAMS / "pg_ctl", f"--pgdata={data}", f"--log={folder}/log", "--wait"]
        run(*control, f"--options=-h '' -k {folder} -F", "start", stdin=subprocess.DEVNULL, **account)
        try:
            for name in ("base", "head"):
                run(PROGRAMS / "createdb", f"--host={folder}", "--username=postgres", f"bot_{name}")
            yield folder
        finally:
            run(*control, "--mode=immediate", "stop", **account)


@pytest.fixture
def project(project, socket_folder):
    project.environ["PATH"] += f":{PROGRAMS}"
    project.environ["DATABASE_URL"] = f"postgresql://postgres@/postgres?host={socket_folder}"
    project.cases(40, lambda n: {"critical": n == 0})  # whose confirmation is a second draw
    project.write("app.py", APP)
    project.write("seed.sql", SEED)
    return project


def compare_with_half_wrong(project):
    project.write("knowledge.csv", "".join(f"{n},yes\n" for n in range(40)))
    project.commit()
    project.write("knowledge.csv", "".join(f"{n},{'no' if n < 20 else 'yes'}\n" for n in range(40)))
    return project.compare()


def assert_only_the_head_is_wrong(result):
    assert (result.decision, len(result.metrics["label"].regressed)) == (Decision.FAIL, 20)
    executions = result.evidence.measurements.executions
    assert {each.output["label"] for each in executions if each.side == "base"} == {"yes"}


def test_sides_that_take_turns_at_one_database_show_the_break(project):
    recipe = Recipe("A database under `services:`")
    assert recipe.step_env.keys() == {"DATABASE_URL"}
    recipe.configure(project)
    assert_only_the_head_is_wrong(compare_with_half_wrong(project))


def test_sides_with_a_database_each_show_the_break(project, socket_folder):
    url = f"postgresql://postgres@/bot_{{side}}?host={socket_folder}"
    project.config({"prepare": LOAD, "env": {"DATABASE_URL": url}})
    assert_only_the_head_is_wrong(compare_with_half_wrong(project))
