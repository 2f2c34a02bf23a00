"""Keeps a system's Python out of the user's working trees. Standard library only, for Python 3.9+.

A package that was installed from a working tree, editable or not, would give both sides the same code,
and every change would pass. Each such import is turned to the side's own checkout, or refused.
"""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from typing import Any

    from .oloproof_errors import print_structure_of_uncaught
else:
    from oloproof_errors import print_structure_of_uncaught

# One a line, and the innermost first.
WORKING_TREES = [tree + os.sep for tree in os.environ.get("OLOPROOF_WORKING_TREES", "").splitlines()]
CHECKOUT = os.environ.get("OLOPROOF_CHECKOUT", "") + os.sep
SANDBOX = os.path.dirname(CHECKOUT[:-1]) + os.sep

# Where a project keeps its packages, in the order in which they are tried.
SOURCE_FOLDERS = ("src", "", "lib", "python")
PIP_COMMANDS = ("pip._internal.commands.install", "pip._internal.commands.uninstall")


def in_checkout(path: str) -> str:
    """Returns the checkout's twin of a path in a working tree, and any other path as it is."""
    real = os.path.realpath(path) + os.sep
    tree = next((tree for tree in WORKING_TREES if real.startswith(tree)), None)
    if tree is None:
        return path
    # A virtualenv may well live inside the working tree, and so may the temporary folder.
    for folder in (sys.prefix, sys.base_prefix, SANDBOX):
        folder = os.path.realpath(folder) + os.sep
        if real.startswith(folder) and not tree.startswith(folder):
            return path
    inside = real[len(tree) :]
    if site_of(inside) or "node_modules" in inside.split(os.sep):
        return path
    return (CHECKOUT + inside)[:-1]


def site_of(path: str) -> str | None:
    """Returns the folder of installed packages that holds a path."""
    for name in ("site-packages", "dist-packages"):
        before, found, _ = path.rpartition(os.sep + name + os.sep)
        if found:
            return before + found
    return None


def read(path: str) -> str:
    """Returns a file's text, which is empty if there is no such file."""
    try:
        with open(path, encoding="utf-8", errors="surrogateescape") as file:
            return file.read()
    except OSError:
        return ""


def normal_name(distribution: str) -> str:
    return distribution.lower().replace("-", "_").replace(".", "_")


def own_packages() -> dict[str, str]:
    """Returns the repository's own packages, each with its folder."""
    rows = read(os.path.join(SANDBOX, "boot", "python-packages.tsv")).splitlines()
    cells = [row.partition("\t") for row in rows]
    return {normal_name(name): folder for name, _, folder in cells}


def source_in(project: str, installed: str) -> str | None:
    """Returns the file or folder of a project from which an installed one came."""
    for folder in SOURCE_FOLDERS:
        source = os.path.join(project, folder, installed)
        if os.path.exists(source):
            return source
    return None


def installed_files(record: str) -> list[str]:
    return [line.partition(",")[0] for line in read(f"{record}/RECORD").splitlines()]


def project_of(record: str, own: dict[str, str]) -> str | None:
    """Returns the checkout's folder for a `.dist-info`, if its package was built from the repository."""
    origin = read(f"{record}/direct_url.json")
    if '"editable":true' in origin.replace(" ", ""):
        return None  # its imports lead into the working tree itself
    if '"dir_info"' in origin:
        from urllib.parse import unquote

        source = unquote(origin.partition('"file://')[2].partition('"')[0])
        if in_checkout(source) != source:
            return in_checkout(source)
    folder = own.get(normal_name(os.path.basename(record).partition("-")[0]))
    if folder is None:
        return None
    if origin:  # a wheel, an archive or a clone
        return CHECKOUT + folder
    # A name alone proves nothing: a folder of evals is often named after the tool that runs them.
    modules = [file for file in installed_files(record) if file.endswith(".py")]
    for tree in WORKING_TREES:
        if any(source_in(tree + folder, module) for module in modules):
            return CHECKOUT + folder
    return None


def copies_in(site: str) -> dict[str, str]:
    """Returns the files in a site that are copies of the repository's, each with the checkout's project."""
    own = {} if site.startswith(SANDBOX) else own_packages()  # what `setup` built is the side's own
    copies = {}
    for name in os.listdir(site):
        project = project_of(site + name, own) if name.endswith(".dist-info") else None
        if project:
            copies.update(dict.fromkeys(installed_files(site + name), project))
    return copies


def absent(twin: str) -> str:
    return (
        f"{twin[len(CHECKOUT) :]} is not in this side's checkout: commit it and add it to "
        "system.paths, or install its package in system.setup"
    )


class NamespacePath(list):  # type: ignore[type-arg]
    """The folders of a package without `__init__.py`. `importlib.resources` knows one by this name."""

    def __repr__(self) -> str:
        return f"NamespacePath({list(self)})"


class CheckoutFinder:
    def __init__(self) -> None:
        self.copies: dict[str, dict[str, str]] = {}

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name in PIP_COMMANDS and "OLOPROOF_USERS_PATH" in os.environ:
            refuse_install_into_users_python()
        others = (finder for finder in sys.meta_path if finder is not self and hasattr(finder, "find_spec"))
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in others)), None)
        if spec is None:
            return None
        if spec.has_location and spec.origin:
            return self.turn_module(spec, spec.origin)
        if spec.submodule_search_locations:
            self.turn_namespace(spec, list(spec.submodule_search_locations))
        return spec

    def turn_module(self, spec: ModuleSpec, file: str) -> ModuleSpec | None:
        twin = self.twin(file)
        if twin == file:
            return spec
        if not os.path.isfile(twin):
            raise ImportError(absent(twin))
        from importlib.util import spec_from_file_location

        return spec_from_file_location(spec.name, twin)

    def turn_namespace(self, spec: ModuleSpec, folders: list[str]) -> None:
        """Its folders are where its data files are looked for, and modules that only this side has."""
        twins = [twin for folder in folders for twin in self.namespace_twins(folder)]
        if twins != folders:
            spec.submodule_search_locations = NamespacePath(dict.fromkeys(twins))

    def twin(self, file: str) -> str:
        site = site_of(file)
        if site is None:
            return in_checkout(file)
        installed = file[len(site) :]
        project = self.copies_in(site).get(installed)
        if project is None:
            return file
        return source_in(project, installed) or os.path.join(project, installed)

    def namespace_twins(self, folder: str) -> list[str]:
        site = site_of(folder)
        if site is None:
            return [in_checkout(folder)]
        installed = folder[len(site) :]
        copies = {file for file in self.copies_in(site) if file.startswith(installed + os.sep)}
        if not copies:
            return [folder]
        twins = [self.twin(site + file)[: len(installed) - len(file)] for file in sorted(copies)]
        twins = [twin for twin in dict.fromkeys(twins) if os.path.isdir(twin)] or twins[:1]
        # Other people's packages may share the namespace.
        ours = {file[len(installed) + 1 :].split(os.sep)[0] for file in copies}
        if set(os.listdir(folder)) - ours - {"__pycache__"}:
            twins.append(folder)
        return twins

    def copies_in(self, site: str) -> dict[str, str]:
        if site not in self.copies:
            self.copies[site] = {}  # reading them may import
            if os.path.isdir(site):
                self.copies[site] = copies_in(site)
        return self.copies[site]


def refuse_install_into_users_python() -> None:
    """Ends a pip that `setup` or `prepare` started in the user's own Python, by its path or its version."""
    if sys.prefix.startswith(SANDBOX):
        return
    is_on_path = os.path.dirname(sys.executable) in os.environ["OLOPROOF_USERS_PATH"].split(os.pathsep)
    is_in_working_tree = os.path.realpath(sys.prefix).startswith(tuple(WORKING_TREES))
    if is_on_path or is_in_working_tree or sys.prefix == sys.base_prefix:
        sys.exit(f"This would install into your own {sys.prefix}. Use plain `pip`, in system.setup.")


def refuse_script_in_working_tree(script: str) -> None:
    """Ends a Python that was started on a working tree's file, which no import hook can turn."""
    if os.path.isfile(script) and in_checkout(script) != script:
        inside = in_checkout(script)[len(CHECKOUT) :]
        os.write(2, os.fsencode(f"{inside} was run from your working tree: name it by a relative path\n"))
        os._exit(1)


if os.environ.get("OLOPROOF_CHECKOUT"):
    refuse_script_in_working_tree(sys.argv[0])
    sys.path[:] = [in_checkout(entry) if entry else entry for entry in sys.path]
    sys.meta_path.insert(0, CheckoutFinder())
if os.environ.get("OLOPROOF_PRINT_STRUCTURE"):
    print_structure_of_uncaught()
