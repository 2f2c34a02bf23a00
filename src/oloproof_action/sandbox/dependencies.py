"""What decides a side's dependencies, and which installed files are other people's and may be reused."""

import base64
import hashlib
import os
import posixpath
import re
from collections.abc import Collection, Iterator, Mapping
from importlib.metadata import Distribution, distributions
from pathlib import Path

from oloproof_action.base.git import SUBMODULE, Entry
from oloproof_action.suite.paths import named_in

_DECIDES = re.compile(
    r"(.*/)?((requirements|constraints).*\.(txt|in)|pyproject\.toml|setup\.(py|cfg)|Pipfile|uv\.toml"
    r"|\.python-version|package(-lock)?\.json|npm-shrinkwrap\.json|\.npmrc|Makefile)"
    r"|.*\.(lock|whl|tgz|tar\.gz|prisma)"
)
_INSTALLING_STEP = re.compile(r"[^&;\n]*\b(install|sync)\b[^&;\n]*")
_SCRIPT = re.compile(r".*\.(sh|bash|py)|(.*/)?[^./]+")
_LARGEST_SCRIPT = 1_000_000

_NPM = r"npm (ci|install|i|rebuild)( (?!-g\b|--global|--prefix)[\w@-][\w@=^~./-]*)*"
_NPM_STEPS = rf"{_NPM}( && {_NPM})*"
_STARTS_WITH_NPM = re.compile(rf"(?P<npm>{_NPM_STEPS}|\(cd [\w./-]+ && {_NPM_STEPS}\))( && (?P<rest>.+))?")
_RUNS_ON_INSTALL = re.compile(r'"((pre|post)?(install|prepare)|prepublish)"\s*:')


def deciding_files(setup: str, checkout: Path, files: Mapping[str, Entry], folder: str) -> dict[str, Entry]:
    """Returns the manifests and lock files, and the lists and scripts by which `setup` installs."""
    deciding = {path: entry for path, entry in files.items() if _DECIDES.fullmatch(path)}
    deciding |= {path: entry for path, entry in files.items() if entry.mode == SUBMODULE}
    unread = [(setup, folder)]
    seen: set[str] = set()
    while unread:
        text, its_folder = unread.pop()
        installing = "\n".join(step[0] for step in _INSTALLING_STEP.finditer(text))
        listed = named_in(installing, files, its_folder)
        for path in set(named_in(text, files, its_folder)) - seen:
            content = _read_script(checkout / path)
            if path in listed:
                # A list of packages names further lists relative to itself.
                unread.append((re.sub("(?m)^(?=-)", "install ", content), posixpath.dirname(path)))
            elif _SCRIPT.fullmatch(path) and _INSTALLING_STEP.search(content):
                unread.append((content, folder))
            else:
                continue
            seen.add(path)
            deciding[path] = files[path]
    return deciding


def split_npm_install(setup: str, checkout: Path, files: Mapping[str, Entry]) -> tuple[str, str] | None:
    """Returns the npm install that `setup` begins with, and the rest, if none of the side's code is in it."""
    match = _STARTS_WITH_NPM.fullmatch(setup.strip())
    if match is None or "||" in setup:
        return None
    manifests = [checkout / path for path in files if posixpath.basename(path) == "package.json"]
    content = "".join(map(_read_script, manifests))
    if '"file:' in content:
        return None
    runs_scripts = any("--ignore-scripts" not in step for step in match["npm"].split("&&") if "npm " in step)
    builds_addon = any(path.endswith("binding.gyp") for path in files)
    if runs_scripts and (builds_addon or _RUNS_ON_INSTALL.search(content)):
        return None
    return match["npm"], match["rest"] or ""


def node_modules_files(checkout: Path) -> Iterator[str]:
    """Yields the files and links in every node_modules, from the sandbox's home."""
    for folder, subfolders, names in os.walk(checkout):
        inside = Path(folder).relative_to(checkout.parent)
        if "node_modules" in inside.parts:
            links = [name for name in subfolders if Path(folder, name).is_symlink()]
            yield from (f"{inside}/{name}" for name in [*names, *links])


def reusable_python_files(venv: Path, checkout: Path, own_names: Collection[str]) -> list[str]:
    """Returns the bare virtualenv and the untouched packages from a registry, from the sandbox's home."""
    own_names = {_normal_name(name) for name in own_names}
    own_code = {_hash(file) for file in checkout.rglob("*.py") if file.is_file() and file.stat().st_size}
    paths: list[str] = []
    for package in distributions(path=[str(site) for site in venv.glob("lib/*/site-packages")]):
        is_local = package.read_text("direct_url.json") or _normal_name(package.name or "") in own_names
        if not is_local:
            paths += _files_as_installed(package, own_code)
    if not paths:
        return []
    bare = [venv / "pyvenv.cfg", *venv.glob("bin/python*"), *venv.glob("bin/activate*")]
    bare += [link for link in venv.glob("lib64") if link.is_symlink()]
    return [os.path.relpath(path, venv.parent) for path in [*map(str, bare), *paths]]


def _files_as_installed(package: Distribution, own_code: Collection[str]) -> list[str]:
    """Returns a package's files, or none if one was edited after its installation or is the side's own."""
    listed_files = {Path(os.path.normpath(listed.locate())): listed.hash for listed in package.files or ()}
    record = next((file for file in listed_files if file.match("site-packages/*.dist-info/RECORD")), None)
    if record is None:
        return []
    installed_at = record.stat().st_mtime_ns  # an installer writes it last
    for file, recorded in listed_files.items():
        if recorded and (recorded.value in own_code or _was_edited(file, recorded.value, installed_at)):
            return []
    return [str(file) for file in listed_files if file.exists()]  # bytecode may be gone


def _read_script(file: Path) -> str:
    if not file.is_file() or file.stat().st_size > _LARGEST_SCRIPT:
        return ""
    return file.read_text(encoding="utf-8", errors="replace")


def _was_edited(file: Path, recorded_hash: str, installed_at: int) -> bool:
    """The hash alone cannot tell, since some wheels are patched without their RECORD."""
    if not file.is_file():
        return True
    return file.stat().st_ctime_ns > installed_at and _hash(file) != recorded_hash


def _hash(file: Path) -> str:
    """Returns a file's hash as a wheel's RECORD spells it."""
    with file.open("rb") as content:
        digest = hashlib.file_digest(content, "sha256").digest()
    return base64.urlsafe_b64encode(digest).decode().rstrip("=")


def _normal_name(name: str) -> str:
    return re.sub("[-_.]+", "-", name).lower()
