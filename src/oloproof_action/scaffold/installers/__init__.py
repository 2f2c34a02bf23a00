"""How a project's dependencies are installed: one module for each installer."""

from collections.abc import Sequence

from oloproof_action.scaffold.installers import npm, pip, pnpm, poetry, uv
from oloproof_action.scaffold.installers.install import Install
from oloproof_action.scaffold.project import File, Project, upwards

PYTHON_MANIFESTS = ("pyproject.toml", "requirements.txt", "setup.py")
NODE_MANIFESTS = ("package.json",)

# Files of installers that `init` has no module for.
OTHER_MANIFESTS = ("Pipfile", "environment.yml", "environment.yaml", "pdm.lock", "yarn.lock", "bun.lock")


def for_python(project: Project, home: File, packages: Sequence[str]) -> Install | None:
    """Installs the nearest project's dependencies, and then `packages`."""
    for folder in upwards(home):
        for recognise in (uv.recognise, poetry.recognise, pip.recognise):
            if install := recognise(project, folder, packages):
                return install
    return pip.only(packages, home)


def for_node(project: Project, home: File, packages: Sequence[str]) -> Install | None:
    """Installs the nearest package's dependencies, and those of `packages` that are not among them."""
    return pnpm.recognise(project, home, packages) or npm.recognise(project, home, packages)
