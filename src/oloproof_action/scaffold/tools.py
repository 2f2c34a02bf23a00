"""A command that runs evals: its tool, the files that it names, and how it comes to write its results."""

import re
import shlex
from typing import NamedTuple

from msgspec import Struct

from oloproof_action.scaffold.project import (
    JAVASCRIPT,
    ROOT,
    File,
    Project,
    is_for_tests,
    relative,
    resolve,
    upwards,
)


class KnownTool(NamedTuple):
    name: str
    invocation: str = ""  # the words that start it
    flags: str = ""  # that make it run every case afresh, and write its results
    exports: str = ""  # variables that do the same
    python_package: str = ""
    node_package: str = ""
    env: tuple[tuple[str, str], ...] = ()
    grader_key: str = ""  # that its graders use unless they are told otherwise


_DEEPEVAL_FOLDER = "DEEPEVAL_RESULTS_FOLDER={output}"

PROMPTFOO = KnownTool(
    "promptfoo",
    "promptfoo eval",
    "--no-cache --no-write --no-share --output {output}",
    node_package="promptfoo",
    env=(("PROMPTFOO_CONFIG_DIR", ".promptfoo"),),  # or both sides would open one database
)
INSPECT = KnownTool(
    "Inspect",
    "inspect eval",
    "--no-fail-on-error --display none --log-dir {output}",
    python_package="inspect-ai",
    env=(("INSPECT_EVAL_MODEL", "${INSPECT_EVAL_MODEL:-}"),),
)
DEEPEVAL = KnownTool(
    "DeepEval",
    "deepeval test run",
    "--ignore-errors --maxfail=0",
    _DEEPEVAL_FOLDER,
    python_package="deepeval",
    grader_key="OPENAI_API_KEY",
)
EVALITE = KnownTool("Evalite", "evalite", "--outputPath {output}", node_package="evalite")
VITEST = KnownTool(
    "Vitest", "vitest", "--bail=0 --retry=0 --reporter=junit --outputFile={output}", node_package="vitest"
)
PYTEST = KnownTool("pytest", "pytest", "--junitxml {output} --maxfail=0", python_package="pytest")
# These two are libraries, which a script of the team's calls.
DEEPEVAL_SCRIPT = DEEPEVAL._replace(invocation="", exports=f"{_DEEPEVAL_FOLDER} IGNORE_DEEPEVAL_ERRORS=1")
PYDANTIC_EVALS = KnownTool("pydantic-evals", python_package="pydantic-evals")
SCRIPT = KnownTool("a script")  # none that we know

_SAVER = "save_eval_report.py"  # pydantic-evals writes no file, so this runs a script and saves its report

PATH = re.compile(r"[\w.*/+-]+")  # a word that may name files
_ARGUMENTS = r"""(?:"[^"]*"|'[^']*'|(?! \d>)[^&|;>\n])*"""  # up to the end of one simple command
_CHANGE_OF_FOLDER = re.compile(r"\bcd +['\"]?([\w./-]+)")
_PACKAGE_SCRIPT = re.compile(r"\b(?:npm run|(?:pnpm|yarn)(?: run)?) +([\w:.-]+)")
_PYTHON_OR_PYTEST = re.compile(r"(?<![\w./-])(?:python3?|(pytest)) ")


class Evals(Struct):
    """The team's evals, as one command that starts in the config's folder."""

    command: str
    folder: File  # in which it ends up running
    named: list[File]  # the files and folders of the evals that it names
    tool: KnownTool
    saver: File | None = None  # that the command needs, and `init` must write
    second_try: str = ""  # a command to try if this one, which we made up, fails


def read_command(project: Project, command: str) -> Evals:
    """Return what a command runs. If that is a tool that we know, the command is made to write {output}."""
    folder = project.folder
    for path in _CHANGE_OF_FOLDER.findall(command):
        folder = resolve(folder, path)
    script = _PACKAGE_SCRIPT.search(command)
    scripts = script and project.setting(folder / "package.json", "scripts")
    body = scripts.get(script[1], "") if script and scripts else ""
    named = _named_in(project, folder, f"{command} {body}")
    library = library_of(project, named[0]) if named else None
    tool = tool_in(body or command) or library or SCRIPT
    if tool is PROMPTFOO:
        default_config = folder / "promptfooconfig"
        by_default = [file for file in project.files if file.with_suffix("") == default_config]
        named = list(filter(is_promptfoo_config, named)) or by_default or named
    if tool is SCRIPT or "{output}" in command:
        return Evals(command, folder, named, tool)

    if library is PYDANTIC_EVALS and tool in (library, PYTEST):
        saver = named[0].with_name(_SAVER)  # beside the script, so that imports work as before
        return Evals(_through(relative(saver, folder), command), folder, named, PYDANTIC_EVALS, saver)
    if script and body:
        separator = "" if " -- " in command else "-- "
        command = _followed_by(command, script[0], separator + tool.flags)
        command = command.replace(script[0], f"npm run {script[1]}")  # GitHub's runners have no pnpm
    elif tool.invocation:
        command = _followed_by(command, tool.invocation, tool.flags)
    if tool.exports:
        command = f"export {tool.exports} && {command}"
    return Evals(command, folder, named, tool)


def tool_in(command: str) -> KnownTool | None:
    for tool in (PROMPTFOO, INSPECT, DEEPEVAL, EVALITE, VITEST, PYTEST):
        if _call_of(tool.invocation, command):
            return tool
    return None


def promptfoo_command(config: str) -> str:
    return f"npx promptfoo eval --config {shlex.quote(config)}"


def is_promptfoo_config(file: File) -> bool:
    return "promptfooconfig" in file.stem.split(".") and file.suffix in (
        ".yaml",
        ".yml",
        ".json",
        *JAVASCRIPT,
    )


def library_of(project: Project, script: File) -> KnownTool | None:
    """Return the library with which a Python file runs one evaluation."""
    text = project.text(script) if script.suffix == ".py" else ""
    has_tests = "def test" in text
    calls_evaluate = text.count("evaluate(") > text.count("def evaluate(") or "evals_iterator(" in text
    if "from deepeval" in text and calls_evaluate and not has_tests:
        return DEEPEVAL_SCRIPT
    evaluations = text.count(".evaluate(") + text.count(".evaluate_sync(")
    if evaluations == 0 or (evaluations > 1 and has_tests):
        return None  # several tests give several reports, and are pytest's
    marks = (".evaluate_sync(", "pydantic_evals", "await dataset.evaluate(")
    return PYDANTIC_EVALS if any(mark in text for mark in marks) else None


def home_of(project: Project, path: File) -> File:
    """Return the folder of the project that evals belong to: the nearest with a manifest or the config."""
    is_node = path.suffix in JAVASCRIPT or is_promptfoo_config(path)
    manifest = "package.json" if is_node else "pyproject.toml"
    for folder in upwards(path):
        if project.has(folder / manifest):
            return folder
        # The evals' own folder may have a requirements.txt or the config, while the system lies above it.
        has_manifest = project.has(folder / "requirements.txt") or project.has(folder / "setup.py")
        may_be_home = folder == project.folder or (has_manifest and not is_node)
        if may_be_home and not is_for_tests(folder):
            return folder
    return ROOT


def _named_in(project: Project, folder: File, command: str) -> list[File]:
    """Return the files, and folders of tests, that a command names, also as `python -m` would read them."""
    named = []
    for word in PATH.findall(command):
        as_module = word.replace(".", "/") + ".py"
        for spelling in (word, as_module):
            path = resolve(folder, spelling)
            if not project.has(path):
                continue
            if path in project.files or any(map(is_for_tests, upwards(path))):
                named.append(path)
    return list(dict.fromkeys(named))


def _call_of(invocation: str, command: str) -> re.Match[str] | None:
    """Return the simple command that starts a program, which may carry a version as in promptfoo@latest."""
    program, space, subcommand = map(re.escape, invocation.partition(" "))
    return re.search(rf"(?<![\w.-]){program}(@\S+)?{space}{subcommand}(?![\w./-]){_ARGUMENTS}", command)


def _followed_by(command: str, invocation: str, flags: str) -> str:
    call = _call_of(invocation, command)
    assert call
    before = command[: call.end()].rstrip()
    after = command[call.end() :].lstrip(" ")
    return f"{before} {flags} {after}".rstrip()


def _through(saver: str, command: str) -> str:
    """Return the command with the saver in place of Python, or before pytest."""
    python = f"python {shlex.quote(saver)} {{output}} "
    return _PYTHON_OR_PYTEST.sub(lambda start: f"{python}-m pytest " if start[1] else python, command, 1)
