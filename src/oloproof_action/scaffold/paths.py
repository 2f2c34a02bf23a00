"""Which files are the system's, and which grade it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatch

from oloproof_action.base.values import as_text
from oloproof_action.errors import ConfigError
from oloproof_action.scaffold import tools
from oloproof_action.scaffold.golden import rows_of
from oloproof_action.scaffold.project import (
    CODE,
    ROOT,
    File,
    Project,
    is_for_tests,
    is_named_as_evals,
    resolve,
    upwards,
    words,
)
from oloproof_action.scaffold.tools import Evals
from oloproof_action.scaffold.variables import providers_in
from oloproof_action.suite.formats.yaml_values import parse_yaml
from oloproof_action.suite.manifests import is_manifest

_NEVER_THE_SYSTEM = (".github/workflows/**", "**/tests/**/test_*.py", "**/*.test.[jt]s", "**/*.test.[jt]sx")
_DOCUMENTS = {"docs": "docs/**", **{name: f"{name}*" for name in ("README", "CHANGELOG", "CONTRIBUTING")}}
_GRADERS = ("scor", "grad", "metric", "judg", "assert", "rubric", "evaluat")  # how their names begin
_NAME = re.compile(r"[\w.*/-]+")


@dataclass(frozen=True)
class SuiteFiles:
    paths: list[File]  # the files and folders that grade
    of_the_system: list[File]  # those within them that do not, since they are the prompts or the providers
    own_copy: list[File]  # those that may do both


def not_the_system(project: Project, folder: File) -> list[str]:
    """Return the patterns, from the root, that `system.paths` leaves out. What the code names stays in."""
    others = _other_services(project, folder)
    ours = [file for file in project.files if set(others).isdisjoint(file.parents)]
    code = project.texts(file for file in ours if file.parts[0] not in (".github", "docs", ".gitignore"))
    patterns = [*_NEVER_THE_SYSTEM, *(f"{other}/**" for other in others if other.name not in code)]
    if ".md" in code.replace("README.md", ""):  # it may read any document, as with glob("*.md")
        return patterns
    return patterns + [pattern for name, pattern in _DOCUMENTS.items() if name not in code]


def _other_services(project: Project, folder: File) -> list[File]:
    """Return the projects beside one such as services/search. An installer needs all of a workspace's."""
    every_manifest = [file for file in project.files if is_manifest(str(file))]
    manifests = project.texts(file for file in every_manifest if file.parent in folder.parents)
    if folder.parent == ROOT or is_for_tests(folder) or "workspace" in manifests:
        return []
    if project.nearest(folder, "pnpm-workspace.yaml"):
        return []
    beside = {file.parent for file in every_manifest}
    return sorted(other for other in beside if other.parent == folder.parent and other != folder)


def suite_files(project: Project, config_folder: File, evals: Evals, chosen: Sequence[File]) -> SuiteFiles:
    """Return the evals' folder, with the cases and graders outside it that its files name."""
    named = [*chosen, *evals.named] or _unnamed(project, evals)
    if not named:
        raise ConfigError("init cannot tell which files hold the evals. Name them with --tests PATH.")
    paths = list(dict.fromkeys(_evals_folder(path, config_folder) for path in named))
    text = project.texts(project.within(*paths))
    of_the_system: list[File] = []
    own_copy = []
    if evals.tool is tools.PROMPTFOO:
        own_copy = [file for file in named if tools.is_promptfoo_config(file)]
        for config in own_copy[:1]:
            system, grading = _promptfoo_files(project, config)
            of_the_system = [file for file in system if file not in grading]
            own_copy += [file for file in system if file in grading]
            paths += grading
    paths += [file for file in _used_for_grading(project, named, text) if file not in of_the_system]
    paths = [path for path in dict.fromkeys(paths) if set(paths).isdisjoint(path.parents)]
    within = project.within(*paths)
    if evals.tool is tools.INSPECT:  # a task names its solver and its model
        own_copy += [file for file in named if file.suffix == ".py"]
    if evals.tool is not tools.PROMPTFOO:
        own_copy += [file for file in within if _may_hold_the_system(project, file)]
    of_the_system = [file for file in of_the_system if file in within]
    return SuiteFiles(paths, of_the_system, list(dict.fromkeys(own_copy)))


def _unnamed(project: Project, evals: Evals) -> list[File]:
    """Return the evals of a command that names no file, such as `make eval`."""
    files = project.within(evals.folder)
    if evals.tool is tools.EVALITE:
        return [file for file in files if file.stem.endswith((".eval", "evalite.config"))]
    folders = {folder for file in files for folder in file.parents if is_named_as_evals(folder.name)}
    return sorted(folders)


def _evals_folder(path: File, config_folder: File) -> File:
    """Return the outermost folder of evals that holds a path, or else the path."""
    for folder in reversed(upwards(path)):
        if folder not in config_folder.parents and is_named_as_evals(folder.name):
            return folder
    return path


def _used_for_grading(project: Project, named: Sequence[File], text: str) -> list[File]:
    """Return the golden files, graders and helpers of tests whose names occur in the evals' text.

    Left out, such a file would count as the system's, and editing it could pose as a fix.
    """
    mentioned = set()
    for name in _NAME.findall(text):
        mentioned |= {File(name).name, *name.replace("/", ".").split(".")}
    above = {folder for path in named for folder in path.parents}
    used = []
    for file in project.files:
        is_beside_the_tests = any(map(is_for_tests, above.intersection(file.parents)))
        if file.name in ("conftest.py", "pytest.ini") or (file.name == "__init__.py" and is_beside_the_tests):
            is_used = file.parent in above
        elif file.suffix in CODE:
            is_used = file.stem in mentioned and (is_beside_the_tests or _is_named_as_grader(file))
        elif is_beside_the_tests:
            is_used = file.name in mentioned or (file.parent not in above and file.parent.name in mentioned)
        else:
            is_used = (
                file.name in mentioned and _is_nearest(project, file, named) and rows_of(project, file) != []
            )
        if is_used:
            used.append(file)
    return used


def _is_nearest(project: Project, file: File, named: Sequence[File]) -> bool:
    """Return whether no file of the same name lies closer to the evals, as in another service."""
    for folder in named[0].parents:
        if namesakes := [other for other in project.within(folder) if other.name == file.name]:
            return file in namesakes
    return True


def _promptfoo_files(project: Project, config: File) -> tuple[list[File], list[File]]:
    """Return the files that a config names as prompts or providers, and those that it names for grading."""
    if config.suffix not in (".yaml", ".yml", ".json"):
        return [], []
    document, _ = parse_yaml(project.text(config), str(config))
    system: list[File] = []
    grading: list[File] = []
    for key, value in document.items() if isinstance(document, dict) else ():
        for name in _NAME.findall(as_text(value).replace("file://", " ")):
            if "/" not in name and "." not in name:
                continue  # a word, and no path
            pattern = str(resolve(config.parent, name))
            files = [file for file in project.files if fnmatch(str(file), pattern)]
            if key in ("prompts", "providers", "targets"):
                system += files
            elif key != "description":
                grading += files
    return system, grading


def _is_named_as_grader(file: File) -> bool:
    return any(word.startswith(_GRADERS) for word in words(file.stem))


def _may_hold_the_system(project: Project, file: File) -> bool:
    """Return whether a file of the evals seems to hold a prompt or a model. An edit needs a review anyway."""
    if _is_named_as_grader(file) or file.suffix in (".jsonl", ".csv", ".tsv"):
        return False
    if file.suffix not in CODE:
        return "prompt" in str(file).lower()
    text = project.text(file)
    return "PROMPT =" in text or bool(providers_in(text))
