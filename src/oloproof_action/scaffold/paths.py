"""Which files are the system's, and which grade it."""

from fnmatch import fnmatch
from typing import NamedTuple

from oloproof_action.base.values import as_text
from oloproof_action.errors import ConfigError
from oloproof_action.scaffold import tools
from oloproof_action.scaffold.golden import golden_files, has_rows
from oloproof_action.scaffold.project import (
    CODE,
    ROOT,
    File,
    Project,
    is_for_tests,
    is_named_as_evals,
    lies_in,
    resolve,
    upwards,
    words,
)
from oloproof_action.scaffold.tools import PATH, Evals
from oloproof_action.scaffold.variables import providers_in
from oloproof_action.suite.formats.yaml_values import parse_yaml
from oloproof_action.suite.manifests import is_manifest

_NEVER_THE_SYSTEM = (".github/workflows/**", "**/tests/**/test_*.py", "**/*.test.[jt]s", "**/*.test.[jt]sx")
_DOCUMENTS = ("docs/**", "README*", "CHANGELOG*", "CONTRIBUTING*")
_GRADERS = ("scor", "grad", "metric", "judg", "assert", "rubric", "evaluat")  # how their names begin


class SuiteFiles(NamedTuple):
    paths: list[File]  # the files and folders that grade
    of_the_system: list[File]  # those within them that do not, since they are the prompts or the providers
    own_copy: list[File]  # those that may do both


def not_the_system(project: Project) -> list[str]:
    """Return the patterns, from the root, that `system.paths` leaves out. What the code names stays in."""
    others = _other_services(project)
    unread = [*others, File(".github"), File("docs"), File(".gitignore")]
    code = project.texts(file for file in project.files if not lies_in(file, unread))
    patterns = list(_NEVER_THE_SYSTEM)
    for other in others:
        if other.name not in code:
            patterns.append(f"{other}/**")
    if ".md" in code.replace("README.md", ""):  # it may read any document, as with glob("*.md")
        return patterns
    return patterns + [pattern for pattern in _DOCUMENTS if pattern.rstrip("/*") not in code]


def _other_services(project: Project) -> list[File]:
    """Return the projects beside one such as services/search. An installer needs all of a workspace's."""
    folder = project.folder
    manifests = [file for file in project.files if is_manifest(str(file))]
    above = project.texts(file for file in manifests if file.parent in folder.parents)
    is_workspace = "workspace" in above or project.nearest(folder, "pnpm-workspace.yaml")
    if folder.parent == ROOT or is_for_tests(folder) or is_workspace:
        return []
    services = {file.parent for file in manifests if file.parent.parent == folder.parent}
    return sorted(services - {folder})


def suite_files(project: Project, evals: Evals, chosen: list[File]) -> SuiteFiles:
    """Return the evals' folder, with the cases and graders outside it that its files name."""
    named = chosen + evals.named or _unnamed(project, evals)
    if not named:
        raise ConfigError("init cannot tell which files hold the evals. Name them with --tests PATH.")
    paths = [_evals_folder(project, path) for path in named]
    text = project.texts(project.within(*paths))
    used = _used_for_grading(project, named, text)
    own_copy = []
    if evals.tool is tools.PROMPTFOO:
        own_copy = list(filter(tools.is_promptfoo_config, named))
    system, grading = _promptfoo_files(project, own_copy[0]) if own_copy else ([], [])
    paths += grading + [file for file in used if file not in system]
    if evals.saver:
        paths.append(evals.saver)
    paths = [path for path in dict.fromkeys(paths) if set(paths).isdisjoint(path.parents)]

    within = project.within(*paths)
    own_copy += [file for file in system if file in grading]
    if evals.tool is tools.INSPECT:  # a task names its solver and its model
        own_copy += [file for file in named if file.suffix == ".py"]
    if evals.tool is not tools.PROMPTFOO:
        own_copy += [file for file in within if _may_hold_the_system(project, file)]
    of_the_system = [file for file in within if file in system and file not in grading]
    return SuiteFiles(paths, of_the_system, list(dict.fromkeys(own_copy)))


def less_what_is_written(project: Project, suite_paths: list[str], written: dict[File, str]) -> list[str]:
    """Return `suite_paths` less the files that a run wrote, each of which comes with its pattern."""
    grading = [resolve(project.folder, path) for path in suite_paths if not path.startswith(":")]
    others = [file for file in project.within(*grading) if file not in written]
    text = project.texts(others)
    golden = golden_files(project)
    needed = [file for file in others if file.name in text or file in golden]
    excluded = {}
    for file, pattern in written.items():
        if not lies_in(file, grading):
            continue
        # A pattern such as evals/*.json is not excluded if that would hide edits to evals/golden.json.
        hides_edits = any(fnmatch(str(other), pattern) for other in needed)
        if not hides_edits:
            excluded[pattern] = File(pattern)
    kept = [path for path in suite_paths if path not in project.from_config(written)]
    return kept + [f":(exclude,glob){path}" for path in project.from_config(excluded.values())]


def _unnamed(project: Project, evals: Evals) -> list[File]:
    """Return the evals of a command that names no file, such as `make eval`."""
    files = project.within(evals.folder)
    if evals.tool is tools.EVALITE:
        return [file for file in files if file.stem.endswith((".eval", "evalite.config"))]
    folders = {folder for file in files for folder in file.parents}
    return sorted(folder for folder in folders if is_named_as_evals(folder.name))


def _evals_folder(project: Project, path: File) -> File:
    """Return the outermost folder of evals that holds a path, or else the path."""
    for folder in reversed(upwards(path)):
        if folder not in project.folder.parents and is_named_as_evals(folder.name):
            return folder
    return path


def _used_for_grading(project: Project, named: list[File], text: str) -> list[File]:
    """Return the golden files, graders and helpers of tests whose names occur in the evals' text.

    Left out, such a file would count as the system's, and editing it could pose as a fix.
    """
    mentioned = set()
    for name in PATH.findall(text):
        mentioned |= {File(name).name, *name.replace("/", ".").split(".")}
    above = {folder for path in named for folder in path.parents}
    of_tests = list(filter(is_for_tests, above))
    used = []
    for file in project.files:
        is_beside_the_tests = lies_in(file, of_tests)
        if file.name in ("conftest.py", "pytest.ini") or (file.name == "__init__.py" and is_beside_the_tests):
            is_used = file.parent in above
        elif file.suffix in CODE:
            is_used = file.stem in mentioned and (is_beside_the_tests or _is_named_as_grader(file))
        elif is_beside_the_tests:
            is_in_a_named_folder = file.parent not in above and file.parent.name in mentioned
            is_used = file.name in mentioned or is_in_a_named_folder
        else:
            is_used = (
                file.name in mentioned and _is_nearest(project, file, named[0]) and has_rows(project, file)
            )
        if is_used:
            used.append(file)
    return used


def _is_nearest(project: Project, file: File, evals: File) -> bool:
    """Return whether no file of the same name lies closer to the evals, as in another service."""
    for folder in evals.parents:
        namesakes = [other for other in project.within(folder) if other.name == file.name]
        if namesakes:
            return file in namesakes
    return True


def _promptfoo_files(project: Project, config: File) -> tuple[list[File], list[File]]:
    """Return the files that a config names as prompts or providers, and those that it names for grading."""
    system: list[File] = []
    grading: list[File] = []
    if config.suffix in CODE:
        return system, grading
    document, _ = parse_yaml(project.text(config), str(config))
    for key, value in document.items() if isinstance(document, dict) else ():
        found = system if key in ("prompts", "providers", "targets") else grading
        for name in PATH.findall(as_text(value).replace("file://", " ")):
            if key != "description" and ("/" in name or "." in name):  # a path, and not just a word
                pattern = str(resolve(config.parent, name))
                found += [file for file in project.files if fnmatch(str(file), pattern)]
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
