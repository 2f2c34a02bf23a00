"""What a source file refers to: the modules that it imports, and the files that it names."""

import re
from collections.abc import Callable, Iterable

from oloproof_action.scaffold.project import JAVASCRIPT, ROOT, File, Project, resolve
from oloproof_action.suite.targets import imported_by

_PYTHON_IMPORT = re.compile(
    r"^[ \t]*(?:from +(\w[\w.]*) +import +([\w ,]*)|import +([\w., ]+))", re.MULTILINE
)
_JAVASCRIPT_IMPORT = re.compile(r"""\b(?:from|import|require)[ (]+["']([^"'\n]+)["']""")
_QUOTED_PATH = re.compile(r"""(?<=["'`])(?:file://)?([\w./*-]+)(?=["'`])""")
_WEB_ADDRESS = re.compile(r"""https?://[^\s"'`]*""")
_PATH_WITH_SLASH = re.compile(r"(?<![\w.*-])[\w.*-]*/[\w./*-]*")
_UNQUOTED_VALUE = re.compile(r"(?:[:=,\[]|^ *-) *([\w.*-]+) *(?=$|[#,\]])", re.MULTILINE)
_WORD = re.compile(r"[\w./*-]+")
_SUFFIXES = re.compile(r"\*\.\{([\w,]+)\}")  # *.{md,mdx}
_CODE = (".py", *JAVASCRIPT)
_SETTINGS = re.compile(r".*\.(toml|ya?ml|json|ini|cfg|conf|txt|j2|jinja2?|hbs|mustache|prompt)")
_COMMANDS = re.compile(r".*\.sh|\.env.*|Makefile|Dockerfile.*|Procfile|package\.json")  # which hold no prose
_LOCK_FILE = re.compile(r".*-lock\.(json|yaml)")
_LARGEST_SETTINGS_BYTES = 1_000_000  # a larger file is data


def imported_names(project: Project, file: File) -> set[str]:
    """The modules that a file imports, as it spells them. `from a import b` gives a and a.b."""
    text = project.text(file)
    if file.suffix in JAVASCRIPT:
        return set(_JAVASCRIPT_IMPORT.findall(text))
    names = set()
    if file.suffix == ".py":
        for package, members, modules in _PYTHON_IMPORT.findall(text):
            names.update(_listed(modules))
            names.update(_listed(package))
            names.update(f"{package}.{member}" for member in _listed(members))
    return names


def imports(project: Project, file: File, package: str) -> bool:
    """Whether a file imports this package, or a part of it."""
    parts = (f"{package}.", f"{package}/")
    return any(name == package or name.startswith(parts) for name in imported_names(project, file))


def imported_files(project: Project, file: File) -> list[File]:
    """The project's own modules that a file imports."""
    places: list[File] = []
    if file.suffix == ".py":
        for folder in file.parents:
            paths = imported_by(str(file), project.text(file), str(folder))
            places += [resolve(ROOT, path) for path in paths]
    for name in imported_names(project, file):
        if name.startswith("."):
            places += _javascript_places(resolve(file.parent, name))
    return sorted({place for place in places if project.has(place)})


def quoted_paths(project: Project, file: File) -> list[str]:
    """The strings in a file that could be a path, or one part of one."""
    return list(dict.fromkeys(_QUOTED_PATH.findall(project.text(file))))


def path_names(project: Project, file: File) -> set[str]:
    """The names of the files and folders that code or settings may lead to.

    When in doubt a name counts: a file too many costs a run, and one too few hides a change.
    """
    is_code = file.suffix in _CODE
    is_commands = _COMMANDS.fullmatch(file.name)
    is_settings = _SETTINGS.fullmatch(file.name) and project.size(file) <= _LARGEST_SETTINGS_BYTES
    if not (is_code or is_commands or is_settings) or _LOCK_FILE.fullmatch(file.name):
        return set()
    text = _WEB_ADDRESS.sub("", project.text(file))
    paths = _QUOTED_PATH.findall(text) + _PATH_WITH_SLASH.findall(text)
    paths += [f"*.{suffix}" for listed in _SUFFIXES.findall(text) for suffix in listed.split(",")]
    if is_commands:
        paths += _WORD.findall(text)
    elif is_settings:
        paths += _UNQUOTED_VALUE.findall(text)
    return {name for path in paths for name in path.split("/")}


def follow(start: Iterable[File], step: Callable[[File], Iterable[File]]) -> list[File]:
    """These paths, and all that `step` leads to from them, directly or through others."""
    reached = list(dict.fromkeys(start))
    seen = set(reached)
    for path in reached:  # it grows as we go
        for further in step(path):
            if further not in seen:
                seen.add(further)
                reached.append(further)
    return reached


def _listed(text: str) -> list[str]:
    """The names in `a, b as c`."""
    return [part.split()[0] for part in text.split(",") if part.strip()]


def _javascript_places(path: File) -> list[File]:
    places = [path]
    for suffix in JAVASCRIPT:
        places += [File(f"{path}{suffix}"), path / f"index{suffix}"]
        if path.suffix in JAVASCRIPT:  # TypeScript imports bot.ts as ./bot.js
            places.append(path.with_suffix(suffix))
    return places
