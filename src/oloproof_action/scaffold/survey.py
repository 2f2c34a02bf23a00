"""Reads a project, and returns all that a new config needs. It writes nothing."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from oloproof_action.scaffold import installers, tools
from oloproof_action.scaffold.function import Function, find_function
from oloproof_action.scaffold.installers.install import Install
from oloproof_action.scaffold.paths import Paths, find_paths
from oloproof_action.scaffold.project import JAVASCRIPT, ROOT, TESTS_FOLDER, File, Project, upwards
from oloproof_action.scaffold.references import follow, imported_files
from oloproof_action.scaffold.toolchain import Toolchain, node_version, python_version
from oloproof_action.scaffold.tools.evals import Evals
from oloproof_action.scaffold.variables import Variables, find_variables
from oloproof_action.suite.system import SystemSpec

_RUNS_NODE = re.compile(r"\b(node|npm|npx|pnpm|yarn|tsx)\b")
_READ_BY_BUILDS = ("README*", "LICENSE*")
_RUNS_UV = re.compile(r"\buvx?\b")


@dataclass(frozen=True)
class Survey:
    """A project's system is a function or another tool's evals. With neither, it gets a stand-in."""

    project: Project
    folder: File  # of the config
    paths: Paths
    function: Function | None = None
    evals: Evals | None = None
    was_chosen: bool = False  # by the user, with --tests
    other_suites: Sequence[Evals] = ()  # unit tests too
    installs: Sequence[Install] = ()
    other_manifests: Sequence[File] = ()  # of installers that we do not know
    toolchain: Toolchain = field(default_factory=Toolchain)
    variables: Variables = field(default_factory=Variables)

    @property
    def documents_left_out(self) -> list[str]:
        """The patterns of documents that neither the system nor the build of its package needs."""
        if any(install.builds for install in self.installs):
            return [pattern for pattern in self.paths.documents if pattern not in _READ_BY_BUILDS]
        return self.paths.documents


def survey(project: Project, folder: File, target: str | None, chosen: Sequence[tools.Chosen]) -> Survey:
    suites = tools.find_suites(project, folder, _not_yet_gated(project, folder))
    if target is not None:
        return _of_function(project, folder, find_function(project, folder, target), suites)
    if chosen:
        evals = tools.the_chosen(project, folder, chosen)
        return replace(_of_evals(project, folder, evals, suites), was_chosen=True)
    if plain := tools.the_evals(suites):
        return _of_evals(project, folder, plain, suites)
    return Survey(project, folder, find_paths(project, ROOT, []))


def toolchain_of(project: Project, folder: File, system: SystemSpec) -> Toolchain:
    """What a config that the user wrote needs."""
    commands = str(system.commands)
    node = node_version(project, folder) if _RUNS_NODE.search(commands) else None
    return Toolchain(python_version(project, folder), node, uv=bool(_RUNS_UV.search(commands)))


def _of_function(project: Project, folder: File, function: Function, suites: Sequence[Evals]) -> Survey:
    home = folder
    while TESTS_FOLDER.fullmatch(home.name) or home not in function.file.parents:
        home = home.parent
    used = _with_imports(project, [function.file])
    paths = find_paths(project, home, used)
    install = installers.for_python(project, folder, [])
    installs = [install] if install else []
    return Survey(
        project,
        folder,
        paths,
        function=function,
        other_suites=suites,
        installs=installs,
        other_manifests=_other_manifests(project, home),
        toolchain=Toolchain(python_version(project, home), uv=any(each.needs_uv for each in installs)),
        variables=find_variables(project, home, used, _code(project, paths)),
    )


def _of_evals(project: Project, folder: File, evals: Evals, suites: Sequence[Evals]) -> Survey:
    home = evals.home
    python = node = None
    maybe_installs = []
    if (packages := evals.python_packages()) is not None:
        python = python_version(project, home)
        maybe_installs.append(installers.for_python(project, home, packages))
    if (packages := evals.node_packages()) is not None:
        node = node_version(project, home)
        maybe_installs.append(installers.for_node(project, home, packages))
    installs = [install for install in maybe_installs if install]

    used = _with_imports(project, [*evals.files, *evals.system_files()])
    grading = project.within(*evals.suite_paths())
    paths = find_paths(project, home, [file for file in used if file not in grading], grading)
    return Survey(
        project,
        folder,
        paths,
        evals=evals,
        other_suites=tools.without(suites, evals),
        installs=installs,
        other_manifests=_other_manifests(project, home),
        toolchain=Toolchain(python, node, uv=any(each.needs_uv for each in installs)),
        variables=find_variables(project, home, used, _code(project, paths)),
    )


def _not_yet_gated(project: Project, folder: File) -> list[File]:
    """The files in the config's folder, less those of suites further down and of hidden folders."""
    files = project.within(folder)
    gated = {file.parent for file in files if file.name == "oloproof.yaml"} - {folder}
    hidden = {above for above in project.folders if above.name.startswith(".")} - set(upwards(folder))
    left_out = gated | hidden
    return [file for file in files if left_out.isdisjoint(file.parents)]


def _with_imports(project: Project, files: Sequence[File]) -> list[File]:
    return follow(files, lambda file: imported_files(project, file))


def _code(project: Project, paths: Paths) -> list[File]:
    return [file for file in project.within(*paths.taken) if file.suffix in (".py", *JAVASCRIPT)]


def _other_manifests(project: Project, home: File) -> list[File]:
    manifests = [project.nearest(home, name) for name in installers.OTHER_MANIFESTS]
    return [manifest for manifest in manifests if manifest]
