"""A command that runs evals: its tool, the files that it names, and how it comes to write its results."""

import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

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


@dataclass(frozen=True)
class KnownTool:
    name: str
    invocation: str = ""  # the words that start it
    flags: str = ""  # that make it run every case afresh, and write its results
    exports: str = ""  # variables that do the same
    python_package: str = ""
    node_package: str = ""
    env: Mapping[str, str] = field(default_factory=dict)


_DEEPEVAL_FOLDER = "DEEPEVAL_RESULTS_FOLDER={output}"

PROMPTFOO = KnownTool(
    "promptfoo",
    "promptfoo eval",
    "--no-cache --no-write --no-share --output {output}",
    node_package="promptfoo",
    env={"PROMPTFOO_CONFIG_DIR": ".promptfoo"},  # or both sides would open one database
)
INSPECT = KnownTool(
    "Inspect",
    "inspect eval",
    "--no-fail-on-error --display none --log-dir {output}",
    python_package="inspect-ai",
    env={"INSPECT_EVAL_MODEL": "${INSPECT_EVAL_MODEL:-}"},
)
DEEPEVAL = KnownTool(
    "DeepEval", "deepeval test run", "--ignore-errors --maxfail=0", _DEEPEVAL_FOLDER, "deepeval"
)
EVALITE = KnownTool("Evalite", "evalite", "--outputPath {output}", node_package="evalite")
VITEST = KnownTool(
    "Vitest", "vitest", "--bail=0 --reporter=junit --outputFile={output}", node_package="vitest"
)
PYTEST = KnownTool("pytest", "pytest", "--junitxml {output} --maxfail=0", python_package="pytest")
# These two are libraries, which a script of the team's calls.
DEEPEVAL_SCRIPT = KnownTool(
    "DeepEval", exports=f"{_DEEPEVAL_FOLDER} IGNORE_DEEPEVAL_ERRORS=1", python_package="deepeval"
)
PYDANTIC_EVALS = KnownTool("pydantic-evals", python_package="pydantic-evals")

PROGRAMS = (PROMPTFOO, INSPECT, DEEPEVAL, EVALITE, VITEST, PYTEST)

SAVER = "save_eval_report.py"  # pydantic-evals writes no file, so this runs a script and saves its report

_ARGUMENTS = r"""(?:"[^"]*"|'[^']*'|(?! \d>)[^&|;>\n])*"""  # up to the end of one simple command
_WORD = re.compile(r"[\w./+-]+")
_CHANGE_OF_FOLDER = re.compile(r"\bcd +['\"]?([\w./-]+)")
_PACKAGE_SCRIPT = re.compile(r"\b(?:npm run|(?:pnpm|yarn)(?: run)?) +([\w:.-]+)")
_PROMPTFOO_CONFIG = re.compile(r"(.*\.)?promptfooconfig(\..*)?\.(ya?ml|json|[cm]?[jt]s)")


@dataclass(frozen=True)
class Evals:
    """The team's evals, as one command that starts in the config's folder."""

    command: str
    folder: File  # in which it ends up running
    named: Sequence[File]  # the files and folders of the evals that it names
    tool: KnownTool | None = None
    saver: File | None = None  # that the command needs, and `init` must write


def read_command(project: Project, config_folder: File, command: str) -> Evals:
    """Return what a command runs. If that is a tool that we know, the command is made to write {output}."""
    folder = config_folder
    for path in _CHANGE_OF_FOLDER.findall(command):
        folder = resolve(folder, path)
    script = _PACKAGE_SCRIPT.search(command)
    body = ""
    if script:
        body = (project.setting(folder / "package.json", "scripts") or {}).get(script[1], "")
    named = _named_in(project, folder, f"{command} {body}")
    tool = tool_in(body or command) or _library_in(project, named)
    if tool is PROMPTFOO:
        named = (
            list(filter(is_promptfoo_config, named)) or _default_promptfoo_config(project, folder) or named
        )
    evals = Evals(command, folder, named, tool)
    if tool is None or "{output}" in command:
        return evals
    if tool is PYTEST and _library_in(project, named) is PYDANTIC_EVALS:
        return _with_saver(replace(evals, tool=PYDANTIC_EVALS))
    if tool is PYDANTIC_EVALS:
        return _with_saver(evals)
    if script and body:
        command = _followed_by(command, script[0], f"{'' if ' -- ' in command else '-- '}{tool.flags}")
        command = command.replace(script[0], f"npm run {script[1]}")  # GitHub's runners have no pnpm
    elif tool.invocation:
        command = _followed_by(command, tool.invocation, tool.flags)
    if tool.exports:
        command = f"export {tool.exports} && {command}"
    return replace(evals, command=command)


def tool_in(command: str) -> KnownTool | None:
    for tool in PROGRAMS:
        if _call_of(tool.invocation, command):
            return tool
    return None


def is_promptfoo_config(file: File) -> bool:
    return _PROMPTFOO_CONFIG.fullmatch(file.name) is not None


def library_of(project: Project, script: File) -> KnownTool | None:
    """Return the library with which a Python file runs one evaluation."""
    if script.suffix != ".py":
        return None
    text = project.text(script)
    calls_evaluate = text.count("evaluate(") > text.count("def evaluate(") or "evals_iterator(" in text
    if "from deepeval" in text and calls_evaluate and "def test" not in text:
        return DEEPEVAL_SCRIPT
    evaluations = text.count(".evaluate(") + text.count(".evaluate_sync(")
    if evaluations == 0 or (evaluations > 1 and "def test" in text):
        return None  # several tests give several reports, and are pytest's
    marks = (".evaluate_sync(", "pydantic_evals", "await dataset.evaluate(")
    return PYDANTIC_EVALS if any(mark in text for mark in marks) else None


def home_of(project: Project, config_folder: File, path: File) -> File:
    """Return the folder of the project that evals belong to: the nearest with a manifest or the config."""
    is_node = path.suffix in JAVASCRIPT or is_promptfoo_config(path)
    for folder in upwards(path):
        if project.has(folder / ("package.json" if is_node else "pyproject.toml")):
            return folder
        # The evals' own folder may have a requirements.txt or the config, while the system lies above it.
        has_manifest = project.has(folder / "requirements.txt") or project.has(folder / "setup.py")
        if (folder == config_folder or (has_manifest and not is_node)) and not is_for_tests(folder):
            return folder
    return ROOT


def _named_in(project: Project, folder: File, command: str) -> list[File]:
    """Return the files and folders that the words of a command name, also as `python -m` would read them."""
    named = []
    for word in _WORD.findall(command):
        for spelling in (word, f"{word.replace('.', '/')}.py"):
            path = resolve(folder, spelling)
            is_folder_of_tests = path in project.folders and any(map(is_for_tests, upwards(path)))
            if project.has(path) or is_folder_of_tests:
                named.append(path)
    return list(dict.fromkeys(named))


def _library_in(project: Project, named: Sequence[File]) -> KnownTool | None:
    return library_of(project, named[0]) if named else None


def _default_promptfoo_config(project: Project, folder: File) -> list[File]:
    return [
        file for file in project.within(folder) if file.parent == folder and file.stem == "promptfooconfig"
    ]


def _call_of(invocation: str, command: str) -> re.Match[str] | None:
    """Return the simple command that starts a program, which may carry a version as in promptfoo@latest."""
    program, space, subcommand = map(re.escape, invocation.partition(" "))
    return re.search(rf"(?<![\w.-]){program}(@\S+)?{space}{subcommand}(?![\w./-]){_ARGUMENTS}", command)


def _followed_by(command: str, invocation: str, flags: str) -> str:
    call = _call_of(invocation, command)
    assert call
    rest = command[call.end() :].lstrip(" ")
    return f"{command[: call.end()].rstrip()} {flags} {rest}".rstrip()


def _with_saver(evals: Evals) -> Evals:
    """Return the evals run through the saver. It lies beside the script, so that imports work as before."""
    saver = evals.named[0].with_name(SAVER)
    python = f"python {shlex.quote(relative(saver, evals.folder))} {{output}}"
    command = re.sub(r"(?<![\w./-])(python3?(?= )|(?=pytest ))", lambda _: python, evals.command, count=1)
    return replace(evals, command=command.replace("{output}pytest", "{output} -m pytest"), saver=saver)
