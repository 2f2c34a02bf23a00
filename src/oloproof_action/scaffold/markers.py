"""The commands that a project's files point to: each known tool's by its marker, and any scripts."""

import re
import shlex
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from oloproof_action.scaffold import tools
from oloproof_action.scaffold.project import (
    JAVASCRIPT,
    File,
    Project,
    is_named_as_evals,
    relative,
    run_in,
    words,
)
from oloproof_action.scaffold.tools import KnownTool, home_of

_INSPECT_TASK = re.compile(r"^@task\b.*?^def (\w+)", re.MULTILINE | re.DOTALL)
_DESELECTS = re.compile(r"addopts[^#]*?-m[\s\\\"',=]*not\b")
_STARTS = {
    tools.PYTEST.name: "python -m pytest",
    tools.DEEPEVAL.name: "deepeval test run",
    tools.VITEST.name: "npx vitest run",
    tools.EVALITE.name: "npx evalite run",
}


@dataclass(frozen=True)
class Candidate:
    command: str  # from the config's folder
    source: str  # the tool's name, or where else the command comes from
    is_plain: bool = True  # False for tests that may be unit tests, and for a script


def candidates(project: Project, folder: File, files: Sequence[File], are_chosen: bool) -> list[Candidate]:
    """Return a command for each suite among these files. `are_chosen` says that the user named them."""
    found = []
    tests: dict[tuple[str, File], list[File]] = defaultdict(list)  # by tool and home, since they run together
    for file in filter(_may_hold_evals, files):
        home = home_of(project, folder, file)
        runner = _test_runner(project, file)
        alone = list(_commands_of(project, home, file, is_test=runner is not None))
        for command, source, is_plain in alone:
            found.append(Candidate(run_in(home, command, folder), source, is_plain or are_chosen))
        if runner and not alone:
            if are_chosen or runner in (tools.DEEPEVAL, tools.EVALITE) or _is_among_evals(file, home):
                tests[runner.name, home].append(file)
            else:
                command = _test_command(project, runner.name, home, [file])
                found.append(Candidate(run_in(home, command, folder), runner.name, is_plain=False))
    for (name, home), together in tests.items():
        found.append(Candidate(run_in(home, _test_command(project, name, home, together), folder), name))
    return sorted(found, key=lambda candidate: (not candidate.is_plain, candidate.source != "a script"))


def _may_hold_evals(file: File) -> bool:
    return file.suffix in (".py", *JAVASCRIPT) or tools.is_promptfoo_config(file)


def _is_among_evals(file: File, home: File) -> bool:
    """Return whether a test lies in evals/ or is named like test_bot_eval.py, but not test_run_evals.py."""
    folders = [home.name, *file.relative_to(home).parent.parts]
    name = [word for word in words(file.stem) if word not in ("test", "spec")]
    return any(map(is_named_as_evals, folders)) or (name[-1:] in (["eval"], ["evals"]) and "run" not in name)


def _commands_of(project: Project, home: File, file: File, is_test: bool) -> Iterator[tuple[str, str, bool]]:
    """Yield the commands of a file that is a suite by itself, each as the fields of a Candidate."""
    path = shlex.quote(relative(file, home))
    text = project.text(file)
    if tools.is_promptfoo_config(file):
        yield f"npx promptfoo eval --config {path}", tools.PROMPTFOO.name, True
    elif "inspect_ai" in text and _INSPECT_TASK.search(text):
        for task in _INSPECT_TASK.findall(text):
            yield f"inspect eval {path}@{task}", tools.INSPECT.name, True
    elif library := tools.library_of(project, file):
        yield f"python -m pytest {path} -m ''" if is_test else f"python {path}", library.name, True
    elif not is_test and _is_script_of_evals(file, text):
        program = "python" if file.suffix == ".py" else "npx tsx"
        yield f"{program} {path}", "a script", False


def _is_script_of_evals(file: File, text: str) -> bool:
    if is_named_as_evals(file.stem) or file.stem == "evaluate":
        return file.stem.startswith("run") or "__main__" in text or is_named_as_evals(file.parent.name)
    return is_named_as_evals(file.parent.name) and file.stem in ("run", "main", "runner", "__main__")


def _test_runner(project: Project, file: File) -> KnownTool | None:
    """Return the tool that runs this file as tests."""
    if file.suffix == ".py":
        has_the_name = _is_collected_by_name(file) or is_named_as_evals(file.stem)
        text = project.text(file) if has_the_name else ""
        if "def test" not in text:
            return None
        # Tests that assert in any other way leave no record in DeepEval's file, and are pytest's.
        return tools.DEEPEVAL if "deepeval" in text and "assert_test(" in text else tools.PYTEST
    if not file.stem.endswith((".test", ".spec", ".eval")):
        return None
    text = project.text(file)
    if "evalite" in text:
        return tools.EVALITE
    manifest = project.nearest(file.parent, "package.json")  # with `globals`, a test imports nothing
    has_vitest = "vitest" in text or (manifest is not None and '"vitest"' in project.text(manifest))
    return tools.VITEST if has_vitest and "@playwright/test" not in text else None


def _is_collected_by_name(file: File) -> bool:
    return file.match("test_*.py") or file.match("*_test.py")


def _test_command(project: Project, tool: str, home: File, tests: Sequence[File]) -> str:
    if tool == tools.EVALITE.name:
        return _STARTS[tool]  # it runs nothing but evals
    arguments = []
    for place in dict.fromkeys(_place_of(project, home, test, tests) for test in tests):
        # Vitest runs every file whose path contains the word, so evals would find evals-ui.test.ts.
        is_vitest_folder = tool == tools.VITEST.name and not project.has(place)
        arguments.append(relative(place, home) + ("/" if is_vitest_folder else ""))
    if tool == tools.VITEST.name:
        configs = [
            file for file in project.within(home) if file.parent == home and file.match("vitest.*eval*")
        ]
        arguments += [f"--config={config.name}" for config in configs[:1]]
    elif _leaves_marked_tests_out(project, home):
        arguments += ["-m", ""]
    return f"{_STARTS[tool]} {shlex.join(arguments)}"


def _place_of(project: Project, home: File, test: File, tests: Sequence[File]) -> File:
    """Return the test's whole folder if that holds these evals alone, so that later ones run too."""
    if test.suffix == ".py" and not _is_collected_by_name(test):
        return test
    for folder in reversed(test.parents):
        if home in folder.parents and is_named_as_evals(folder.name):
            others = [file for file in project.within(folder) if file not in tests]
            if not any(_test_runner(project, file) for file in others):
                return folder
    return test


def _leaves_marked_tests_out(project: Project, home: File) -> bool:
    """Return whether pytest's settings deselect a marker, as teams do to keep evals out of every run."""
    for name in ("pyproject.toml", "pytest.ini", "setup.cfg", "tox.ini"):
        settings = project.nearest(home, name)
        if settings and _DESELECTS.search(project.text(settings)):
            return True
    return False
