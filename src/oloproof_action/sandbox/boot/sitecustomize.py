"""Keeps a system's Python out of the user's working trees. Standard library only, for Python 3.9+.

A package that was installed from a working tree, editable or not, would give both sides the same code,
and every change would pass. An editable one is turned to the side's own checkout, and a copy is refused.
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

# Where a project keeps its packages.
SOURCE_FOLDERS = ("src", "", "lib", "python")
PIP_COMMANDS = ("pip._internal.commands.install", "pip._internal.commands.uninstall")


def in_checkout(path: str, real: str = "") -> str:
    """Return the checkout's twin of a path in a working tree, and any other path as it is."""
    real = (real or os.path.realpath(path)) + os.sep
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
    """Return the folder of installed packages that holds a path."""
    for name in ("site-packages", "dist-packages"):
        before, found, _ = path.rpartition(os.sep + name + os.sep)
        if found:
            return before + found
    return None


def read(path: str) -> str:
    """Return a file's text, which is empty if there is no such file."""
    try:
        with open(path, encoding="utf-8", errors="surrogateescape") as file:
            return file.read()
    except OSError:
        return ""


def normal_name(distribution: str) -> str:
    return distribution.lower().replace("-", "_").replace(".", "_")


def own_packages() -> dict[str, str]:
    """Return the repository's own packages, each with its folder."""
    rows = read(os.path.join(SANDBOX, "boot", "python-packages.tsv")).splitlines()
    cells = [row.partition("\t") for row in rows]
    return {normal_name(name): folder for name, _, folder in cells}


def has_source(project: str, installed: str) -> bool:
    """Return whether a project has the file from which an installed one came."""
    return any(os.path.exists(os.path.join(project, folder, installed)) for folder in SOURCE_FOLDERS)


def installed_files(record: str) -> list[str]:
    return [line.partition(",")[0] for line in read(f"{record}/RECORD").splitlines()]


def is_built_from_repository(record: str, own: dict[str, str]) -> bool:
    """Return whether the package of a `.dist-info` is a copy of the repository's code."""
    origin = read(f"{record}/direct_url.json")
    if '"editable":true' in origin.replace(" ", ""):
        return False  # its imports lead into the working tree itself
    if '"dir_info"' in origin:
        from urllib.parse import unquote

        source = unquote(origin.partition('"file://')[2].partition('"')[0])
        if in_checkout(source) != source:
            return True
    distribution = os.path.basename(record).partition("-")[0]
    folder = own.get(normal_name(distribution))
    if folder is None:
        return False
    if origin:  # a wheel, an archive or a clone
        return True
    # A name alone proves nothing: a folder of evals is often named after the tool that runs them.
    modules = [file for file in installed_files(record) if file.endswith(".py")]
    return any(has_source(tree + folder, module) for tree in WORKING_TREES for module in modules)


def copies_in(site: str) -> set[str]:
    """Return the files in a site that are copies of the repository's, and their folders."""
    own = {} if site.startswith(SANDBOX) else own_packages()  # what `setup` built is the side's own
    copies = set()
    for name in os.listdir(site):
        if name.endswith(".dist-info") and is_built_from_repository(site + name, own):
            for file in installed_files(site + name):
                copies.update([file, os.path.dirname(file)])
    return copies


def copy_refused(name: str) -> Exception:
    # Not an ImportError, which the system may catch and then run without the module on both sides.
    return RuntimeError(
        f"{name} is an installed copy of your own code, which both sides would run: "
        "install it in system.setup, or with `pip install -e`"
    )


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
        self.copies: dict[str, set[str]] = {}
        self.real_folders: dict[str, str] = {}

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name in PIP_COMMANDS and "OLOPROOF_USERS_PATH" in os.environ:
            refuse_install_into_users_python()
        spec = self.found_by_others(name, path, target)
        if spec is None:
            return None
        if spec.has_location and spec.origin:
            return self.turn_module(spec, spec.origin)
        if spec.submodule_search_locations:
            self.turn_namespace(spec, list(spec.submodule_search_locations))
        return spec

    def found_by_others(self, name: str, path: Any, target: Any) -> ModuleSpec | None:
        for finder in sys.meta_path:
            if finder is self or not hasattr(finder, "find_spec"):
                continue
            spec = finder.find_spec(name, path, target)
            if spec:
                return spec
        return None

    def turn_module(self, spec: ModuleSpec, file: str) -> ModuleSpec | None:
        if self.is_copy(file):
            raise copy_refused(spec.name)
        twin = in_checkout(file, self.real_path(file))
        if twin == file:
            return spec
        if not os.path.isfile(twin):
            raise ImportError(absent(twin))
        from importlib.util import spec_from_file_location

        return spec_from_file_location(spec.name, twin)

    def real_path(self, file: str) -> str:
        """Return where a module's file really is. Each folder is resolved once, since every import asks."""
        if os.path.islink(file) or not os.path.isabs(file):
            return os.path.realpath(file)
        folder, name = os.path.split(file)
        if folder not in self.real_folders:
            self.real_folders[folder] = os.path.realpath(folder)
        return os.path.join(self.real_folders[folder], name)

    def turn_namespace(self, spec: ModuleSpec, folders: list[str]) -> None:
        """Its folders are where its data files are looked for, and modules that only this side has."""
        if all(map(self.is_copy, folders)):
            raise copy_refused(spec.name)
        twins = [in_checkout(folder) for folder in folders]
        if twins != folders:
            spec.submodule_search_locations = NamespacePath(dict.fromkeys(twins))

    def is_copy(self, path: str) -> bool:
        site = site_of(path)
        if site is None:
            return False
        if site not in self.copies:
            self.copies[site] = set()  # reading them may import
            if os.path.isdir(site):
                self.copies[site] = copies_in(site)
        return path[len(site) :] in self.copies[site]


def refuse_install_into_users_python() -> None:
    """End a pip that `setup` or `prepare` started in the user's own Python, by its path or its version."""
    if sys.prefix.startswith(SANDBOX):
        return
    users_path = os.environ["OLOPROOF_USERS_PATH"].split(os.pathsep)
    is_on_path = os.path.dirname(sys.executable) in users_path
    is_in_working_tree = os.path.realpath(sys.prefix).startswith(tuple(WORKING_TREES))
    if is_on_path or is_in_working_tree or sys.prefix == sys.base_prefix:
        sys.exit(f"This would install into your own {sys.prefix}. Use plain `pip`, in system.setup.")


def refuse_script_in_working_tree(script: str) -> None:
    """End a Python that was started on a working tree's file, which no import hook can turn."""
    if os.path.isfile(script) and in_checkout(script) != script:
        inside = in_checkout(script)[len(CHECKOUT) :]
        os.write(2, os.fsencode(f"{inside} was run from your working tree: name it by a relative path\n"))
        os._exit(1)


def log_reads(log_path: str) -> None:
    """Write down each file that is opened and each folder that is listed, but for an import's search."""
    log = os.open(log_path, os.O_WRONLY | os.O_APPEND | os.O_CREAT)
    logged = set()

    def hear(event: str, arguments: tuple[Any, ...]) -> None:
        if event not in ("open", "sqlite3.connect", "os.listdir", "os.scandir"):
            return
        try:
            path = os.path.abspath(os.fsdecode(arguments[0] or "."))
            is_search = event == "os.listdir" and "importlib" in sys._getframe(1).f_code.co_filename
            if path not in logged and not is_search:
                logged.add(path)
                real = os.path.realpath(path)
                os.write(log, os.fsencode(f"{real}\0{path}\0"))
        except (TypeError, ValueError, OSError):  # such as a descriptor in the place of a path
            return

    sys.addaudithook(hear)


if os.environ.get("OLOPROOF_OPENED"):
    __import__("oloproof_clients").lead_clients()
if os.environ.get("OLOPROOF_CHECKOUT"):
    refuse_script_in_working_tree(sys.argv[0])
    sys.path[:] = [in_checkout(entry) if entry else entry for entry in sys.path]
    sys.meta_path.insert(0, CheckoutFinder())
if os.environ.get("OLOPROOF_PRINT_STRUCTURE"):
    print_structure_of_uncaught()
if os.environ.get("OLOPROOF_FIRST_TRY"):  # only a tool's run has this
    sys.path.append(os.path.join(os.path.dirname(__file__), "pytest_plugin"))
if os.environ.get("OLOPROOF_READS"):  # only a grader has this
    log_reads(os.environ["OLOPROOF_READS"])
