"""The files that decide what `setup` installs, and the packages that they declare."""

import json
import posixpath
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress

from oloproof_action.base.git import SUBMODULE, Entry, Tree
from oloproof_action.base.values import Json, dig

PYTHON_MANIFESTS = ("pyproject.toml", "setup.cfg", "setup.py")
NODE_MANIFESTS = ("package.json",)

_MANIFEST = re.compile(
    r"(.*[-_.])?requirements.*\.(txt|in)|constraints.*\.(txt|in)"
    r"|pyproject\.toml|setup\.(py|cfg)|Pipfile|uv\.toml|\.python-version"
    r"|environment\.ya?ml|package(-lock)?\.json|npm-shrinkwrap\.json|pnpm-lock\.yaml|\.npmrc"
    r"|Gemfile|go\.mod|Cargo\.toml|.*\.lockb?"
)
_DEPENDENCY_KEYS = {
    "pyproject.toml": (
        *("project.dependencies", "project.optional-dependencies", "project.requires-python"),
        "dependency-groups",
        *("tool.uv", "tool.pdm", "tool.pixi", "tool.poetry.dependencies", "tool.poetry.group"),
    ),
    "package.json": (
        *("dependencies", "devDependencies", "optionalDependencies", "peerDependencies"),
        *("overrides", "resolutions", "pnpm"),
    ),
}
_READ_BY_INSTALLERS = (".whl", ".tgz", ".tar.gz", ".prisma")  # which no command need name
_SCRIPTS_AND_LISTS = (".txt", ".in", ".sh", ".bash", ".mk", "Makefile")
_WORD = re.compile(r"[\w./+@-]+")
_SETUP_NAME = re.compile(r"""\bname\s*=\s*["']?([\w.-]+)""")


def is_manifest(path: str) -> bool:
    """Return whether a file says which packages to install, in any language."""
    return _MANIFEST.fullmatch(posixpath.basename(path)) is not None


def lists_packages(path: str) -> bool:
    """Return whether a file is a manifest, or one of a folder of requirements."""
    return is_manifest(path) or is_manifest(_flattened(path))


def serves(manifest: str, files: Iterable[str]) -> bool:
    """Return whether a manifest is beside or above one of the files."""
    folder = posixpath.dirname(_flattened(manifest))
    return any(not folder or f"{file}/".startswith(f"{folder}/") for file in files)


def read_by_setup(setup: str | list[str], tree: Tree, folder: str, files: Iterable[str]) -> dict[str, Entry]:
    """Return the files that `setup` names, and the manifests that serve those or the system's files."""
    named = _named_by(setup, tree, folder)
    served = [*files, *named]
    read = {}
    for path, entry in tree.files().items():
        if path in named or (lists_packages(path) and serves(path, served)):
            read[path] = entry
    return read


def dependencies_in(tree: Tree, manifest: str) -> Json:
    """Return the part of a manifest that decides an install, without other tools' settings or a version."""
    content = tree.read(manifest) or b""
    name = posixpath.basename(manifest)
    if name in _DEPENDENCY_KEYS:
        with suppress(ValueError):
            document = _parsed(name, content)
            return [dig(document, key) for key in _DEPENDENCY_KEYS[name]]
    text = content.decode("utf-8-sig", errors="replace")
    if name == "setup.cfg":
        sections = f"\n{text}".split("\n[")
        text = "\n".join(section for section in sections if section.startswith("options"))
    lines = [line.strip() for line in text.splitlines()]
    if name == "setup.py" and "setuptools" not in text and "distutils" not in text:
        return []  # an ordinary module of that name
    if name.endswith(".txt") and any(map(_is_prose, lines)):
        return []  # such as a prompt about requirements
    return [line for line in lines if line and not line.startswith("#")]


def _is_prose(line: str) -> bool:
    """Return whether a line begins with two plain words, as no requirement can."""
    words = line.split()[:2]
    return len(words) == 2 and all(map(str.isalpha, words))


def install_files(setup: str | list[str], tree: Tree, folder: str) -> set[str]:
    """Return the files that decide which of other people's packages `setup` installs."""
    named = _named_by(setup, tree, folder)
    deciding = set()
    for path, entry in tree.files().items():
        is_script_or_list = path in named and (named[path] or posixpath.splitext(path)[1] in ("", ".py"))
        is_package = path.endswith(_READ_BY_INSTALLERS) or entry.mode == SUBMODULE
        if is_manifest(path) or is_script_or_list or is_package:
            deciding.add(path)
    return deciding


def setup_files(setup: str | list[str], tree: Tree, folder: str) -> dict[str, str]:
    """Return every manifest, and every file and folder's file that `setup` names, with its content's id."""
    named = set(_named_by(setup, tree, folder))
    named.discard(folder)  # `pip install .` would make every change a change of the environment
    content_ids = {}
    for path, entry in tree.files().items():
        if is_manifest(path) or _is_under(path, named):
            content_ids[path] = entry.object_id
    return content_ids


def own_packages(trees: Sequence[Tree], manifests: Sequence[str]) -> dict[str, str]:
    """Return each package's name with its folder. Where the trees disagree, the first one counts."""
    packages: dict[str, str] = {}
    for tree in trees:
        files = tree.files([f":(glob)**/{name}" for name in manifests])
        for path, content in tree.read_all(files).items():
            folder, manifest = posixpath.split(path)
            name = _declared_name(manifest, content)
            if isinstance(name, str) and "node_modules" not in folder:
                packages.setdefault(name, folder)
    return packages


def _flattened(path: str) -> str:
    """Return requirements/prod.txt as requirements-prod.txt: such a folder serves the one that it is in."""
    folder, name = posixpath.split(path)
    if posixpath.basename(folder) == "requirements":
        return f"{folder}-{name}"
    return path


def _parsed(manifest: str, content: bytes) -> Json:
    """Return a package.json or a pyproject.toml. Raises ValueError for a template or a broken file."""
    text = content.decode("utf-8-sig", errors="replace")
    if manifest == "package.json":
        return json.loads(text or "{}")
    import tomllib  # slow to load, and many repositories have no such file

    return tomllib.loads(text)


def _declared_name(manifest: str, content: bytes) -> Json:
    if manifest not in _DEPENDENCY_KEYS:
        match = _SETUP_NAME.search(content.decode(errors="replace"))
        return match and match[1]
    try:
        document = _parsed(manifest, content)
    except ValueError:
        return None
    if manifest == "package.json":
        return dig(document, "name")
    return dig(document, "project.name" if "project" in document else "tool.poetry.name")


def _named_by(setup: str | list[str], tree: Tree, folder: str) -> dict[str, bool]:
    """Return each word of `setup` as a path, with whether it is a script or a list, whose words count too."""
    files = tree.files()
    command = setup if isinstance(setup, str) else " ".join(setup)
    named: dict[str, bool] = {}
    unread = [(command, folder)]
    while unread:
        text, own_folder = unread.pop()
        words = ["Makefile" if word == "make" else word for word in _WORD.findall(text)]
        for before, word in zip(["", *words], words, strict=False):
            from_config = posixpath.normpath(posixpath.join(folder, word))
            from_own_folder = posixpath.normpath(posixpath.join(own_folder, word))
            names_others = before in ("-r", "-c") or word.endswith(_SCRIPTS_AND_LISTS)
            for path in {from_config, from_own_folder} - named.keys():
                named[path] = names_others
                if names_others and path in files:
                    content = tree.read(path) or b""
                    unread.append((content.decode(errors="replace"), posixpath.dirname(path)))
    return named


def _is_under(path: str, named: set[str]) -> bool:
    while path and path not in named:
        path = posixpath.dirname(path)
    return bool(path)
