"""No path leads both sides to the user's working tree."""

import json
import shutil
import subprocess
import sys
from contextlib import ExitStack, closing
from pathlib import Path
from urllib.parse import quote

import pytest

from oloproof_action.errors import CannotRun
from oloproof_action.resources import open_resources
from oloproof_action.sandbox.guard import Guard, keeping_import_hooks
from oloproof_action.sandbox.working_trees import WorkingTrees
from oloproof_action.systems.turns import Turns
from oloproof_action.systems.warnings import system_warnings
from support.project import Project
from support.systems import located
from support.tools import TOOLS, require


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """Each side has a file that the other lacks, and the disk has some that neither has."""
    project = Project(tmp_path_factory.mktemp("guard") / "my repo")
    project.write(".gitignore", "models/\n.venv/")
    for path in (
        "prompts/both.txt",
        "only-base.txt",
        "models/weights.bin",
        ".venv/pyvenv.cfg",
        ".venv/bin/x",
    ):
        project.write(path, "")
    project.commit()
    (project.root / "only-base.txt").rename(project.root / "only-head.txt")
    project.root.with_name("alias").symlink_to(project.root)
    project.root.with_name("shortcut").symlink_to(project.root / "prompts")
    project.root.with_name("my repo-2").mkdir()
    return project


@pytest.fixture(scope="module")
def bases_guard(repository, tmp_path_factory):
    with located(repository) as (_, systems):
        trees = WorkingTrees([systems["base"].tree, systems["head"].tree])
        checkout = tmp_path_factory.mktemp("sandbox") / "checkout"
        yield Guard(trees, checkout, checkout / "evals")


@pytest.mark.parametrize(
    "template",
    [
        "@",
        "@/",
        "--data=/@/prompts",
        "@/only-head.txt",
        "@/only-base.txt",
        "@/built/later.db",
        "file://@/prompts/both.txt?raw=1",
        "file://localhost@/prompts",
        "sqlite:///@/only-head.txt",
        "--prompt=@/prompts/both.txt --verbose",
        "-I@/prompts",
        "/usr/lib:@/prompts:@",
        "@/prompts/*.txt,@/app.py",
        '{"prompt": "@/prompts/both.txt"}',
    ],
)
def test_a_path_anywhere_in_a_value_is_refused(repository, bases_guard, template):
    for root in (repository.root, repository.root.with_name("alias")):
        with pytest.raises(CannotRun, match="X leads into your working tree"):
            bases_guard.check(template.replace("@", str(root)), "X")


def test_the_refusal_gives_the_relative_path_even_through_a_link(repository, bases_guard):
    with pytest.raises(CannotRun, match=r"folder: \.\./prompts/both\.txt$"):
        bases_guard.check(f"{repository.root.parent}/shortcut/both.txt", "X")


def test_a_search_path_is_turned_to_the_checkout(repository, bases_guard):
    turned = bases_guard.own_search_paths({"PYTHONPATH": f"/usr/lib:{repository.root}/prompts"})
    first, second = turned["PYTHONPATH"].split(":")
    assert first == "/usr/lib" and second.endswith("/checkout/prompts")


@pytest.mark.parametrize(
    "template", ["@-2", "@/.venv/bin", "@/models/weights.bin", "https://example.invalid@", "a/b /", "1/2"]
)
def test_other_values_are_left_alone(repository, bases_guard, template):
    value = template.replace("@", str(repository.root))
    assert bases_guard.check(value, "X") is None


@pytest.mark.parametrize(
    "encode", [quote, lambda path: quote(path, safe=""), lambda p: p.replace("/", "\\/")]
)
def test_an_encoded_path_is_refused(repository, bases_guard, encode):
    with pytest.raises(CannotRun, match="PROMPT leads into your working tree"):
        bases_guard.check(encode(f"{repository.root}/app.py"), "PROMPT")


@pytest.mark.parametrize(
    ("command", "is_kept"),
    [
        ("NODE_OPTIONS=--no-warnings node a.js", True),
        ("cd app && CI=1 NODE_OPTIONS='--a --b' node a.js", True),
        ("docker run -e NODE_OPTIONS=--no-warnings image", False),
    ],
)
def test_a_command_that_sets_node_options_for_itself_keeps_the_hook(command, is_kept):
    assert ("OLOPROOF_NODE_HOOK" in keeping_import_hooks(command)) == is_kept


def printed_by_each_side(project, command):
    """Runs a command in the base's sandbox and in the head's."""
    with ExitStack() as stack:
        change, systems = stack.enter_context(located(project))
        resources = stack.enter_context(open_resources(change.head, project.host, None))
        sides = [stack.enter_context(closing(Turns(systems[side], resources))) for side in ("base", "head")]
        return [turns.sandbox().run(command, 60)[1] for turns in sides]


@pytest.mark.parametrize("way", ["FILE", "SECRET", "A command", "The link link"])
def test_a_variable_a_secret_a_command_or_a_link_into_the_working_tree_is_refused(project, way):
    file = project.root / "app.py"
    project.environ["SECRET"] = f"path={file}"
    keys = {"FILE": {"env": {"FILE": str(file)}}, "SECRET": {"secrets": ["SECRET"]}}
    project.config(keys.get(way))
    if "link" in way:
        (project.root / "link").symlink_to(file)
    project.commit()
    with pytest.raises(CannotRun, match=f"{way} leads into your working tree"):
        printed_by_each_side(project, f"cat {file}")


def test_an_ignored_file_is_shared_with_a_warning_but_refused_if_the_side_builds_its_own(project):
    project.write(".gitignore", "index.txt")
    index = project.write("index.txt", "stale")
    project.config({"env": {"INDEX": str(index)}})
    project.commit()
    project.behave(touched=[1])
    with located(project) as (change, systems):
        [warning] = system_warnings(change.head.config, systems, project.host)
    assert "Both sides are given the one index.txt" in warning
    project.config({"env": {"INDEX": str(index)}, "prepare": "echo built > index.txt"})
    with pytest.raises(CannotRun, match="INDEX leads into your working tree"):
        printed_by_each_side(project, "true")


def change_from_old_to_new(project, path, template):
    project.write(path, template % "old")
    project.commit()
    return project.write(path, template % "new")


def test_a_program_that_is_linked_onto_path_is_each_sides_own(project, tmp_path):
    program = change_from_old_to_new(project, "bin/tool", "#!/bin/sh\necho %s")
    program.chmod(0o755)
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/tool").symlink_to(program)
    project.environ["PATH"] += f":{tmp_path}/bin"
    assert printed_by_each_side(project, ["tool"]) == ["old", "new"]


def test_a_python_script_of_the_working_tree_is_refused(project):
    project.commit()
    project.write("run.sh", f"python {project.root}/app.py")
    assert "app.py was run from your working tree" in printed_by_each_side(project, "sh run.sh")[1]


READS_PACKAGE = (
    "import sys, importlib.resources; sys.path.append(%r); from acme import words; "
    "print(words.WORD, (importlib.resources.files('acme') / 'prompt.txt').read_text())"
)


def install_copy(site, package, record, origin=None):
    shutil.copytree(package, site / package.name)
    (site / record).mkdir()
    (site / record / "RECORD").write_text(
        "".join(f"{package.name}/{file.name},,\n" for file in package.iterdir())
    )
    if origin:
        (site / record / "direct_url.json").write_text(json.dumps(origin))


@pytest.mark.parametrize("how", ["editable", "folder", "wheel", "index"])
def test_a_package_without_init_is_each_sides_own_if_editable_and_otherwise_refused(project, tmp_path, how):
    project.write("libs/pyproject.toml", "[project]\nname = 'Acme.Words'")
    project.write("libs/src/acme/prompt.txt", "before")
    package = change_from_old_to_new(project, "libs/src/acme/words.py", "WORD = '%s'").parent
    project.write("libs/src/acme/prompt.txt", "after")
    origins = {
        "folder": {"url": (project.root / "libs").as_uri(), "dir_info": {}},
        "wheel": {"url": "file:///elsewhere/acme_words-1-py3-none-any.whl", "archive_info": {}},
    }
    site = package.parent
    if how != "editable":
        site = tmp_path / "site-packages"
        install_copy(site, package, "acme_words-1.dist-info", origins.get(how))
    # Split in two, so that only the import hook can see the path.
    code = (READS_PACKAGE % str(site)).replace("append('/", "append('/' '")
    printed = printed_by_each_side(project, [sys.executable, "-c", code])
    if how == "editable":
        assert printed == ["old before", "new after"]
    else:
        assert all("acme is an installed copy of your own code" in each for each in printed)


def test_a_package_that_only_shares_the_projects_name_is_left_alone(project):
    project.write("evals/pyproject.toml", "[project]\nname = 'pluggy'")
    project.commit()
    assert printed_by_each_side(project, "python -c 'import pluggy; print(1)'") == ["1", "1"]


@pytest.fixture(params=[pytest.param(where, marks=pytest.mark.heavy) for where in (None, TOOLS / "node/bin")])
def node_project(request, project, tmp_path):
    """A package with a program, under the machine's Node and a recent one, whose hooks differ."""
    node = shutil.which("node", path=request.param)
    require(node, "node")
    project.environ["PATH"] = f"{tmp_path}/global/bin:{Path(node).parent}:{project.environ['PATH']}"
    project.environ |= {"npm_config_update_notifier": "false", "npm_config_offline": "true"}
    project.write(".gitignore", "node_modules/\npackage-lock.json")
    project.write("package.json", '{"private": true, "workspaces": ["core"]}')
    project.write(
        "core/package.json", '{"name": "@acme/core", "version": "1.0.0", "bin": {"say": "say.mjs"}}'
    )
    project.write("core/say.mjs", "#!/usr/bin/env node\nimport word from './index.js'; console.log(word)")
    change_from_old_to_new(project, "core/index.js", "module.exports = '%s'")
    return project


def npm(project, *arguments):
    command = ["npm", *arguments, "--no-audit", "--no-fund"]
    subprocess.run(command, cwd=project.root, env=project.environ, check=True, capture_output=True)


def test_a_global_npm_link_is_each_sides_own_and_a_copy_is_refused(node_project, tmp_path):
    install = ("install", "--global", f"--prefix={tmp_path}/global", "./core")
    npm(node_project, *install, "--install-links=false")
    assert printed_by_each_side(node_project, "say") == ["old", "new"]
    shutil.rmtree(tmp_path / "global")
    npm(node_project, *install, "--install-links")
    assert "installed copy of your own code" in printed_by_each_side(node_project, "say")[0]


def test_a_global_npm_install_in_setup_is_each_sides_own(node_project, tmp_path):
    node_project.environ["npm_config_prefix"] = str(tmp_path / "global")
    node_project.config({"setup": "npm install --global --no-audit ./core"})
    change_from_old_to_new(node_project, "core/index.js", "module.exports = '%s'")
    assert printed_by_each_side(node_project, "say") == ["old", "new"]
    assert not (tmp_path / "global").exists()


def test_an_npm_workspace_is_each_sides_own_or_refused(node_project):
    npm(node_project, "install")
    env = {"NODE_PATH": f"{node_project.root}/node_modules"}
    node_project.config({"env": env})
    change_from_old_to_new(node_project, "core/index.js", "module.exports = '%s'")
    command = "NODE_OPTIONS=--no-warnings node -p 'require(\"@acme/core\")'"
    assert printed_by_each_side(node_project, command) == ["old", "new"]
    node_project.config({"env": env, "paths": ["app.py"]})
    assert "core/index.js is not in this side's checkout" in printed_by_each_side(node_project, command)[1]
