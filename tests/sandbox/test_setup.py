"""What `setup` is given, what it may reuse, and how its failures are explained."""

import os
import time

import pytest

from oloproof_action.base.git import Entry
from oloproof_action.errors import CannotRun
from oloproof_action.host import SANDBOX_USER_VARIABLE, Host
from oloproof_action.sandbox import processes
from oloproof_action.sandbox.downloads import DOWNLOADS_VARIABLE
from oloproof_action.sandbox.hints import with_hint
from oloproof_action.sandbox.installation import (
    reusable_python_files,
    split_npm_install,
)
from oloproof_action.sandbox.snapshots import Snapshot
from oloproof_action.sandbox.virtualenv import installer_settings
from oloproof_action.suite.manifests import install_files
from support.answers import FLOOR
from support.systems import located

IN_CONTAINER = {SANDBOX_USER_VARIABLE: str(os.getuid())}


def test_installers_keep_the_users_index_but_not_their_destinations(tmp_path):
    outside = {"PIP_INDEX_URL": "index", "PIP_TARGET": "/x", "UV_PYTHON": "/x", "NPM_CONFIG_PREFIX": "/x"}
    settings = installer_settings(tmp_path, Host(outside))
    assert settings["PIP_INDEX_URL"] == "index" and "/x" not in settings.values()


def test_the_runners_cache_folder_is_used_only_outside_the_container(tmp_path):
    outside = {"UV_CACHE_DIR": "/runner/temp/uv", "UV_NO_CACHE": "1"}
    assert installer_settings(tmp_path, Host(outside)).items() >= outside.items()
    in_container = installer_settings(tmp_path, Host(outside | IN_CONTAINER))
    assert "UV_CACHE_DIR" not in in_container and in_container["UV_NO_CACHE"] == "1"


def test_downloads_go_to_the_workflows_folder_unless_it_is_a_link(tmp_path):
    settings = installer_settings(tmp_path, Host({DOWNLOADS_VARIABLE: str(tmp_path / "downloads")}))
    assert settings["PIP_CACHE_DIR"] == str(tmp_path / "downloads/pip")
    assert (tmp_path / "downloads/.gitignore").read_text() == "*\n"
    (tmp_path / "link").symlink_to(tmp_path / "downloads")
    assert "PIP_CACHE_DIR" not in installer_settings(tmp_path, Host({DOWNLOADS_VARIABLE: f"{tmp_path}/link"}))


@pytest.mark.parametrize(
    ("printed", "cause", "step"),
    [
        ("/bin/sh: 1: npm: not found", "Node's `npm`", "setup-node"),
        ("/usr/bin/env: 'node': No such file or directory", "Node's `node`", "setup-node"),
        ("error: command 'gcc' failed: No such file or directory", "no compiler", "compilers"),
        ("ERROR: Package 'bot' requires a different Python: 3.13.1", "version of Python", "setup-python"),
        ("/bin/sh: 1: python3.10: not found", "version of Python", "setup-python"),
        ("/bin/sh: 1: psql: not found", "`psql` is not installed", "a step that installs it"),
    ],
)
def test_an_error_names_the_tool_that_is_missing(printed, cause, step):
    error = CannotRun("system.setup exited with code 1.", printed)
    in_container, elsewhere = (str(with_hint(error, outside, {})) for outside in (IN_CONTAINER, {}))
    assert cause in in_container and step in in_container
    assert cause in elsewhere and "image" not in elsewhere


def test_a_missing_tool_is_not_blamed_on_paths(project):
    project.config({"prepare": "no-such-program", "paths": ["app.py"]})
    message = project.run(warm=True).problem.message
    assert "`no-such-program` is not installed" in message and "paths" not in message


def test_a_long_step_shows_signs_of_life(project, monkeypatch):
    monkeypatch.setattr(processes, "_FIRST_REPORT_S", 0.05)
    project.cases(1)
    project.policy(FLOOR)
    project.config({"prepare": "echo indexing; sleep 0.5"})
    project.run()
    assert any(
        line.startswith("head: system.prepare") and line.endswith("indexing") for line in project.logged
    )


def checkout_of(folder, texts):
    for path, text in texts.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)
    return dict.fromkeys(texts, Entry("100644", "id"))


def test_an_install_is_decided_by_manifests_and_by_the_files_that_setup_names(project):
    deciding = {"go.sh": "cd app && pip install -r a/x.list", "a/x.list": "-r y.txt", "a/y.txt": "six"}
    deciding |= dict.fromkeys(["uv.lock", "web/pnpm-lock.yaml", ".python-version", "vendor/a.whl"], "")
    for path, text in (deciding | {"app/prompt.txt": "install"}).items():
        project.write(path, text)
    with located(project, None) as (change, _):
        assert install_files("sh go.sh", change.head.tree, "") == deciding.keys()


@pytest.mark.parametrize(
    ("setup", "manifest", "parts"),
    [
        ("npm ci && npm run build", "{}", ("npm ci", "npm run build")),
        ("(cd .. && npm ci)", "{}", ("(cd .. && npm ci)", "")),
        ("npm ci --ignore-scripts", '{"scripts": {"prepare": "tsc"}}', ("npm ci --ignore-scripts", "")),
        ("npm ci", '{"scripts": {"postinstall": "tsc"}}', None),
        ("npm ci", '{"dependencies": {"core": "file:core"}}', None),
        ("npm install -g tool", "{}", None),
        ("npm install ./core", "{}", None),
        ("npm ci && build || true", "{}", None),
    ],
)
def test_an_npm_install_is_reused_only_if_none_of_the_sides_code_is_in_it(tmp_path, setup, manifest, parts):
    assert split_npm_install(setup, tmp_path, checkout_of(tmp_path, {"package.json": manifest})) == parts


def test_a_snapshot_moves_its_scripts_and_expires(tmp_path):
    files = checkout_of(tmp_path / "first", {"venv/bin/tool": f"#!{tmp_path}/first/venv/bin/python"})
    snapshot = Snapshot(tmp_path / "cache/key")
    snapshot.save(tmp_path / "first", files)
    for home in (tmp_path / "second", tmp_path / "third"):
        assert snapshot.restore(home, [])
        assert (home / "venv/bin/tool").read_text() == f"#!{home}/venv/bin/python"
    os.utime(tmp_path / "cache/key", (0, time.time() - 8 * 24 * 3600))
    assert not snapshot.restore(tmp_path / "fourth", [])


def test_a_step_that_fills_the_disk_ends_the_run_even_on_the_base(project):
    project.cases(1)
    project.config({"prepare": "test {side} = head || cat app.py > /dev/full"})
    project.commit()
    project.behave(touched=[1])
    assert "The disk is full" in project.compare().problem.message


def test_a_package_is_reused_as_it_was_shipped_but_not_once_it_is_edited(tmp_path):
    site = tmp_path / "venv/lib/python3/site-packages"
    record = "six.py,sha256=any,0\nsix-1.dist-info/RECORD,,"
    checkout_of(
        site, {"six.py": "", "six-1.dist-info/METADATA": "Name: six", "six-1.dist-info/RECORD": record}
    )

    def is_reused(own_names=()):
        paths = reusable_python_files(tmp_path / "venv", own_names)
        return "venv/lib/python3/site-packages/six.py" in paths

    assert is_reused() and not is_reused(own_names=["Six"])
    os.utime(site / "six-1.dist-info/RECORD", (0, 0))  # so that the module is the newer one
    assert not is_reused()
