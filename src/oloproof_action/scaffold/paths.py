"""Chooses `system.paths`: a service and what it uses of a monorepo, without unit tests and documents."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatch

from oloproof_action.scaffold.project import JAVASCRIPT, ROOT, File, Project, upwards
from oloproof_action.scaffold.references import follow, imported_names, path_names

_MANIFESTS = ("pyproject.toml", "package.json")
_PACKAGE_NAME = re.compile(r"""\bname"? *[:=] *["']([^"']+)""")
# What installers and Python read in the folders above a service.
_SHARED_SETTINGS = re.compile(
    r"pyproject\.toml|package\.json|.*[.-]lock(\.json|\.yaml)?|pnpm-workspace\.yaml|uv\.toml|poetry\.toml"
    r"|\.(python|node)-version|\.nvmrc|\.npmrc|.*(requirements|constraints).*|setup\.(py|cfg)|tox\.ini"
    r"|tsconfig.*\.json|vite(st)?\..*|__init__\.py"
)
_UNIT_TEST_FOLDERS = ("test", "tests", "__tests__")
_UNIT_TEST_FILES = ("test_*.py", "*_test.py", "*.test.*", "*.spec.*")
DOCS = "docs"  # at the repository's root
_DOCUMENTS = (DOCS, "CHANGELOG*", "CONTRIBUTING*", "README*", "LICENSE*")


@dataclass(frozen=True)
class Paths:
    taken: list[File]
    others: list[File]  # the rest of a monorepo
    unit_tests: list[str]  # patterns, for any folder
    documents: list[str]  # patterns of those that no code or setting names
    workspace_manifests: list[str]  # names, since a workspace's installer wants to see every member's


def find_paths(project: Project, home: File, used: Sequence[File], grading: Sequence[File] = ()) -> Paths:
    """`used` is what the system is known to consist of, and `grading` is what `suite_paths` holds."""
    taken = [ROOT]
    others: list[File] = []
    if home != ROOT:
        parts = _parts_around(project, home)
        settings = [part for part in parts if _SHARED_SETTINGS.fullmatch(part.name)]
        needed = [part for part in parts if any(part in upwards(file) for file in used)]
        names = {part: _names_of(project, part) for part in parts}

        def named_by(part: File) -> list[File]:
            words = _words_in(project, part)
            return [other for other in parts if names[other] & words]

        taken = list(dict.fromkeys([*follow([home, *needed], named_by), *settings]))
        others = [part for part in parts if part not in taken and not part.name.startswith(".")]
    rest = sorted(set(project.within(*taken)) - set(grading))
    unit_tests = _unit_tests(project, rest, used, grading)
    documents = _unread_documents(project, [*rest, *grading], used)
    if home != ROOT:
        documents = [pattern for pattern in documents if pattern != DOCS]  # it is a part like any other
    return Paths(taken, others, unit_tests, documents, _workspace_manifests(project, home))


def _unread_documents(project: Project, files: Sequence[File], used: Sequence[File]) -> list[str]:
    """The patterns of documents that no code or setting names. A system may answer from the others."""
    names = {name for file in used for name in file.parts}
    for file in files:
        if file.name in _MANIFESTS:  # it names a README for the package's sake
            names |= path_names(project, file) & {DOCS}
        elif file.parts[0] not in (DOCS, ".github"):
            names |= path_names(project, file)
    for file in project.files:
        if file.suffix and not names.isdisjoint([file.suffix, f"*{file.suffix}"]):  # as in glob("*.md")
            names.update(file.parts)
    return [pattern for pattern in _DOCUMENTS if not any(fnmatch(name, pattern) for name in names)]


def _workspace_manifests(project: Project, home: File) -> list[str]:
    """The names of the members' manifests, if `home` is in a workspace."""
    names = set()
    for root in home.parents:
        if project.setting(root / "pyproject.toml", "tool.uv.workspace"):
            names.add("pyproject.toml")
        if project.setting(root / "package.json", "workspaces") or project.has(root / "pnpm-workspace.yaml"):
            names.add("package.json")
    return sorted(names)


def _parts_around(project: Project, home: File) -> list[File]:
    """Splits the rest of the repository into its packages, and the files and folders beside them."""
    packages = {file.parent for file in project.files if file.name in _MANIFESTS}
    containers = {above for package in (home, *packages) for above in package.parents}
    containers -= packages - set(home.parents)
    parts = []
    for file in project.files:
        outermost = [path for path in upwards(file) if path not in containers and path != ROOT][-1]
        if outermost != home:
            parts.append(outermost)
    return list(dict.fromkeys(parts))


def _names_of(project: Project, part: File) -> set[str]:
    """The words by which other code would refer to a part of the repository."""
    names = [part.name]
    if part.suffix in (".py", *JAVASCRIPT):
        names.append(part.stem)
    for manifest in _MANIFESTS:  # not parsed, since another team's may be a template
        names += _PACKAGE_NAME.findall(project.text(part / manifest))[:1]
    return set(map(_normal, names))


def _words_in(project: Project, part: File) -> set[str]:
    """The names of what a part imports, depends on or reaches by a path."""
    words = set()
    for file in project.within(part):
        for module in imported_names(project, file):
            words.update(module.split("/" if file.suffix in JAVASCRIPT else "."))
        if file.name in _MANIFESTS or file.match("*requirements*.txt"):
            words.update(re.findall(r"[\w@][\w/-]*", project.text(file)))
        words |= path_names(project, file)
    return set(map(_normal, words))


def _normal(name: str) -> str:
    return name.lower().replace("-", "_")


def _unit_tests(
    project: Project, files: Sequence[File], used: Sequence[File], grading: Sequence[File]
) -> list[str]:
    """The patterns that match some of these files, and none that is used."""
    named = {name for file in used for name in path_names(project, file)}
    patterns = []
    for folder in _UNIT_TEST_FOLDERS:
        # Beside the evals, it is safer to keep a file that they may read.
        is_used = folder in named or any(folder in file.parts for file in (*used, *grading))
        if not is_used and any(folder in file.parent.parts for file in files):
            patterns.append(f"{folder}/**")
            files = [file for file in files if folder not in file.parent.parts]
    for pattern in _UNIT_TEST_FILES:
        is_used = any(fnmatch(file.name, pattern) for file in used)
        if not is_used and any(fnmatch(file.name, pattern) for file in (*files, *grading)):
            patterns.append(pattern)
    return patterns
