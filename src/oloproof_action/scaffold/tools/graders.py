"""Which files of another tool's suite grade, and which of those hold the system too."""

import posixpath
import re
from collections.abc import Iterator, Sequence

from oloproof_action.scaffold.project import JAVASCRIPT, TESTS_FOLDER, File, Project, resolve
from oloproof_action.scaffold.providers import providers_in
from oloproof_action.scaffold.references import follow, imported_files, quoted_paths

_ROWS = (".jsonl", ".csv", ".tsv")  # test cases, even if their file is called prompts
_DATA = (*_ROWS, ".json", ".yaml", ".yml")
_CODE = (".py", *JAVASCRIPT)
_FILE_URL = re.compile(r"file://([\w./-]+\.\w+)")
_SYSTEM_NAME = re.compile(r"prompt(?!foo)|config|setting|provider|package\.json", re.IGNORECASE)
_GRADER_NAME = re.compile(
    r"(?<![a-z])(scor|grad|metric|judg|assert|check|eval(uat)?|rubric)(e|er|or|ing|ion)?s?(?![a-z])",
    re.IGNORECASE,
)
_GRADER_CODE = re.compile(r"^@(scorer|metric)\b|^from (pydantic_evals|deepeval\.metrics)\b", re.MULTILINE)
_SYSTEM_CODE = re.compile(r"^@(solver|agent|tool)\b|^(export )?(const )?(?i:\w*prompt) *[:=]", re.MULTILINE)


def with_graders(project: Project, paths: Sequence[File]) -> list[File]:
    """These paths, and the data and grading code that they use.

    Left out, such a file would count as the system's, and editing it could pose as a fix.
    """
    covered = project.within(*paths)
    used = follow(covered, lambda file: _graders_used_by(project, file))
    return [*paths, *used[len(covered) :]]


def holding_the_system(project: Project, tests: Sequence[File], suite_paths: Sequence[File]) -> list[File]:
    """The files in `suite_paths` that call a model or hold a prompt, other than a judge's."""
    holding = []
    for file in project.within(*suite_paths):
        if file not in tests and _GRADER_NAME.search(file.name):
            continue
        if file.suffix not in _CODE:
            if re.search("prompt(?!foo)", str(file), re.IGNORECASE) and file.suffix not in _ROWS:
                holding.append(file)
        elif _SYSTEM_CODE.search(project.text(file)) or providers_in(project, file):
            holding.append(file)
    return holding


def _graders_used_by(project: Project, file: File) -> Iterator[File]:
    if file.suffix in _DATA:
        for written in _FILE_URL.findall(project.text(file)):
            yield from _data_named(project, file, written)
    if file.suffix not in _CODE:
        return
    for written in quoted_paths(project, file):
        yield from _beside_the_tests(project, file, written)
        if written.endswith(_DATA):
            yield from _data_named(project, file, written)
    for module in imported_files(project, file):
        is_named_as_grader = _GRADER_NAME.search(module.name) or _is_among_tests(module)
        if module.suffix in _DATA:
            yield from _data_named(project, file, str(module))
        elif is_named_as_grader or _GRADER_CODE.search(project.text(module)):
            yield module


def _data_named(project: Project, source: File, written: str) -> list[File]:
    """The nearest files that a path may mean, whichever folder it starts in, less prompts and settings."""
    ending = posixpath.normpath(written).lstrip("./")
    if _SYSTEM_NAME.search(ending) and not ending.endswith(_ROWS):
        return []
    named = [file for file in project.files if f"/{file}".endswith(f"/{ending}")]
    for folder in source.parents:
        if near := [file for file in named if folder in file.parents]:
            return near
    return []


def _beside_the_tests(project: Project, test: File, written: str) -> Iterator[File]:
    """What a path means in a folder of tests, where any file, or a whole folder, may be their data."""
    path = written.partition("*")[0]
    if not path.strip("./"):
        return
    for folder in test.parents:
        place = resolve(folder, path)
        if _is_among_tests(place) and (project.has(place) or place in project.folders):
            yield place


def _is_among_tests(file: File) -> bool:
    return any(TESTS_FOLDER.fullmatch(name) for name in file.parent.parts)
