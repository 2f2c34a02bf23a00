"""Which command runs a project's evals: that of its own job, or of a known tool whose marker is there."""

import re
import shlex
from collections import defaultdict

from oloproof_action.errors import ConfigError
from oloproof_action.scaffold import tools
from oloproof_action.scaffold.ci_jobs import CiStep
from oloproof_action.scaffold.dialogue import Dialogue, option, with_choices
from oloproof_action.scaffold.golden import ways_with_a_function
from oloproof_action.scaffold.project import (
    JAVASCRIPT,
    File,
    Project,
    is_named_as_evals,
    lies_in,
    relative,
    words,
)
from oloproof_action.scaffold.tools import KnownTool

Commands = dict[str, str]  # each with the name of its tool, or where else it comes from

_INSPECT_TASK = re.compile(r"^@task\b.*?^def (\w+)", re.MULTILINE | re.DOTALL)
_DESELECTS = re.compile(r"addopts[^#]*?-m[\s\\\"',=]*not\b")


def find_command(project: Project, steps: list[CiStep], tests: list[File], dialogue: Dialogue) -> str:
    """Return the one command that plainly runs the evals, or else ask. The user has named `tests`."""
    evals, scripts, other_tests = _commands(project, tests)
    of_jobs = {}
    tasks = tuple(path.name for path in dialogue.options.tests if not path.exists())
    if tasks:
        evals = {command: tool for command, tool in evals.items() if command.endswith(tasks)}
    for step in steps:
        if not tests and not step.command.startswith("cd ../"):  # which is another service's
            of_jobs[step.command] = str(step.workflow)

    offered = of_jobs | evals | scripts or other_tests
    plain = of_jobs or evals
    if len(offered) == 1 and offered is other_tests:
        dialogue.doubts.append("whether these tests are evals. They are the only ones.")
        plain = offered
    if len(plain) == 1:
        if not of_jobs:
            for command in scripts:
                dialogue.left_out.append(f"`{command}`. If that runs your evals, give it as --command.")
        return next(iter(plain))

    choices = []
    for command, source in offered.items():
        flag = option("--command", command)
        choices.append(f"{flag}  ({source})")
    if choices and dialogue.prompt:
        chosen = dialogue.prompt("Which command runs your evals?", choices)
        return list(offered)[chosen]
    choices = choices or ["--command COMMAND  (whatever runs your evals)"]
    choices += ways_with_a_function(project) or ["--system MODULE:FUNCTION --cases FILE"]
    why = "there are several suites of evals, and a config runs one" if plain else "no tool's evals are here"
    raise ConfigError(with_choices(f"{why}. Nothing was written. Run init again with one of these:", choices))


def _commands(project: Project, chosen: list[File]) -> tuple[Commands, Commands, Commands]:
    """Return the commands of what plainly are evals, of scripts, and of tests that may be unit tests."""
    evals: Commands = {}
    scripts: Commands = {}
    other_tests: Commands = {}
    together = defaultdict(list)  # the tests that one command runs, by their tool and their home
    for file in project.within(*chosen) or _not_yet_gated(project):
        if file.suffix not in (".py", *JAVASCRIPT) and not tools.is_promptfoo_config(file):
            continue
        home = tools.home_of(project, file)
        runner = _test_runner(project, file)
        tool, commands = _suites_in(project, home, file, is_test=runner is not None)
        for command in commands:
            found = scripts if tool is tools.SCRIPT and not chosen else evals
            found[project.run_in(home, command)] = tool.name
        if commands or not runner:
            continue
        if chosen or runner in (tools.DEEPEVAL, tools.EVALITE) or _is_among_evals(file, home):
            together[runner, home].append(file)
        else:
            command = _test_command(project, runner, home, [file])
            other_tests[project.run_in(home, command)] = runner.name
    for (tool, home), tests in together.items():
        command = _test_command(project, tool, home, tests)
        evals[project.run_in(home, command)] = tool.name
    return evals, scripts, other_tests


def _not_yet_gated(project: Project) -> list[File]:
    """Return the files in the config's folder, less those of suites further down and of hidden folders."""
    files = project.within(project.folder)
    gated = {file.parent for file in files if file.name == "oloproof.yaml"} - {project.folder}
    not_gated = []
    for file in files:
        is_hidden = "/." in f"/{relative(file, project.folder)}"
        if not is_hidden and not lies_in(file, gated):
            not_gated.append(file)
    return not_gated


def _suites_in(project: Project, home: File, file: File, is_test: bool) -> tuple[KnownTool, list[str]]:
    """Return the tool and the commands of a file that runs without others."""
    path = shlex.quote(relative(file, home))
    text = project.text(file)
    if tools.is_promptfoo_config(file):
        return tools.PROMPTFOO, [tools.promptfoo_command(relative(file, home))]
    if "inspect_ai" in text and (tasks := _INSPECT_TASK.findall(text)):
        return tools.INSPECT, [f"inspect eval {path}@{task}" for task in tasks]
    if library := tools.library_of(project, file):
        command = f"python -m pytest {path} -m ''" if is_test else f"python {path}"
        return library, [command]
    if is_test or not _is_script_of_evals(file, text):
        return tools.SCRIPT, []
    interpreter = "python" if file.suffix == ".py" else "npx tsx"
    return tools.SCRIPT, [f"{interpreter} {path}"]


def _is_script_of_evals(file: File, text: str) -> bool:
    is_among_evals = is_named_as_evals(file.parent.name)
    if is_named_as_evals(file.stem) or file.stem == "evaluate":
        return is_among_evals or file.stem.startswith("run") or "__main__" in text
    return is_among_evals and file.stem in ("run", "main", "runner", "__main__")


def _is_among_evals(test: File, home: File) -> bool:
    """Return whether a test lies in evals/ or is named like test_bot_eval.py, but not test_run_evals.py."""
    name = [word for word in words(test.stem) if word not in ("test", "spec")]
    is_named = name[-1:] in (["eval"], ["evals"]) and "run" not in name
    return is_named or is_named_as_evals(f"{home.name}/{relative(test.parent, home)}")


def _test_runner(project: Project, file: File) -> KnownTool | None:
    """Return the tool that runs this file as tests."""
    if file.suffix == ".py" and (_pytest_collects(file) or is_named_as_evals(file.stem)):
        text = project.text(file)
        if "def test" not in text:
            return None
        # Tests that assert in any other way leave no record in DeepEval's file, and are pytest's.
        return tools.DEEPEVAL if "deepeval" in text and "assert_test(" in text else tools.PYTEST
    if file.suffix not in JAVASCRIPT or not file.stem.endswith((".test", ".spec", ".eval")):
        return None
    text = project.text(file)
    if "evalite" in text:
        return tools.EVALITE
    manifest = project.nearest(file.parent, "package.json")  # with `globals`, a test imports nothing
    has_vitest = "vitest" in text or (manifest and '"vitest"' in project.text(manifest))
    return tools.VITEST if has_vitest and "@playwright/test" not in text else None


def _pytest_collects(file: File) -> bool:
    return file.match("test_*.py") or file.match("*_test.py")


def _test_command(project: Project, tool: KnownTool, home: File, tests: list[File]) -> str:
    if tool is tools.EVALITE:
        return "npx evalite run"  # it runs nothing but evals
    arguments = []
    for place in dict.fromkeys(_place_of(project, home, test, tests) for test in tests):
        # Vitest runs every file whose path contains the word, so evals would find evals-ui.test.ts.
        ending = "/" if tool is tools.VITEST and place not in tests else ""
        arguments.append(relative(place, home) + ending)
    if tool is tools.VITEST:
        for config in sorted((project.root / home).glob("vitest.*eval*"))[:1]:
            arguments.append(f"--config={config.name}")
        return f"npx vitest run {shlex.join(arguments)}"
    if _leaves_marked_tests_out(project, home):
        arguments += ["-m", ""]
    start = "python -m pytest" if tool is tools.PYTEST else tool.invocation
    return f"{start} {shlex.join(arguments)}"


def _place_of(project: Project, home: File, test: File, tests: list[File]) -> File:
    """Return the test's whole folder if that holds these evals alone, so that later ones run too."""
    if test.suffix == ".py" and not _pytest_collects(test):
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
