"""The files that decide what `setup` installs."""

import posixpath
import re

from oloproof_action.base.git import Tree

_MANIFEST = re.compile(
    r"(requirements|constraints).*\.(txt|in)|pyproject\.toml|setup\.(py|cfg)|Pipfile|.*\.lock"
    r"|package(-lock)?\.json|pnpm-lock\.yaml|environment\.ya?ml|Gemfile|go\.mod|Cargo\.toml"
)
_NAMES_OTHERS = re.compile(r".*\.(txt|in|sh|mk)|Makefile")  # lists of requirements, and scripts
_WORD = re.compile(r"[\w./+@-]+")


def is_manifest(path: str) -> bool:
    return _MANIFEST.fullmatch(posixpath.basename(path)) is not None


def setup_files(setup: str | list[str], tree: Tree, folder: str) -> dict[str, str]:
    """Every manifest, and whatever `setup` names, directly or through a script, with its content's id."""
    files = tree.files()
    command = setup if isinstance(setup, str) else " ".join(setup)
    named: set[str] = set()
    texts = [(re.sub(r"\bmake\b", "Makefile", command), folder)]
    while texts:
        text, own_folder = texts.pop()
        for path in _paths_in(text, {folder, own_folder}) - named:
            named.add(path)
            if path in files and _NAMES_OTHERS.fullmatch(posixpath.basename(path)):
                content = tree.read(path) or b""
                texts.append((content.decode(errors="replace"), posixpath.dirname(path)))
    named.discard(folder)  # `pip install .` would make every change a change of the environment
    return {
        path: entry.object_id for path, entry in files.items() if is_manifest(path) or _is_under(path, named)
    }


def _paths_in(text: str, folders: set[str]) -> set[str]:
    """Each word of the text, as a path from each of these folders."""
    words = _WORD.findall(text)
    return {posixpath.normpath(posixpath.join(folder, word)) for folder in folders for word in words}


def _is_under(path: str, named: set[str]) -> bool:
    while path and path not in named:
        path = posixpath.dirname(path)
    return bool(path)
