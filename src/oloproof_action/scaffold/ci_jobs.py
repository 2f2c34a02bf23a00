"""The steps of a repository's own workflows that run evals, with what their jobs set up for them."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from pydantic import AliasPath, BaseModel, Field, ValidationError

from oloproof_action.base.values import Json, as_text
from oloproof_action.errors import ConfigError
from oloproof_action.scaffold import installers, tools
from oloproof_action.scaffold.project import ROOT, File, Project, is_named_as_evals, resolve
from oloproof_action.suite.formats.yaml_values import parse_yaml

# ${{ vars.MODEL || 'small' }} has the context vars, the name MODEL and the default small.
EXPRESSION = re.compile(
    r"\$\{\{ *(?P<context>\w+)\.?(?P<name>\w*)(?:[^}]*\|\| *'(?P<default>[^']*)')?[^}]*\}\}"
)

_INSTALLERS = (
    *("pip install", "pip3 install", "python -m pip install", "python3 -m pip install"),
    *("uv sync", "uv pip install", "npm ci", "npm install", "npm i "),
)
_RUNNERS = ("python", "pytest", "node ", "npx ", "npm run", "pnpm ", "yarn ", "uv run", "tsx ", "make ")
_CHECKERS = {"install", "ruff", "mypy", "black", "flake8", "pyright", "eslint", "tsc", "compileall"}


class CiStep(NamedTuple):
    workflow: File
    command: str  # from the config's folder
    env: dict[str, str]  # as written, with GitHub's expressions
    installs: list[str]  # as steps of `setup`
    versions: dict[str, Json]  # by language, as setup-python and setup-node are given them


NO_STEP = CiStep(ROOT, "", {}, [], {})


class _Step(BaseModel, coerce_numbers_to_str=True):
    run: str = ""
    condition: Json = Field("", alias="if")
    inputs: dict[str, Json] = Field({}, alias="with")
    env: dict[str, Json] = {}
    folder: str = Field("", alias="working-directory")


class _Job(BaseModel):
    steps: list[_Step] = []
    env: dict[str, Json] = {}
    folder: str = Field("", validation_alias=AliasPath("defaults", "run", "working-directory"))


class _Workflow(_Job):
    jobs: dict[str, _Job]


def steps_that_run_evals(project: Project) -> Iterator[CiStep]:
    for file in project.within(File(".github/workflows")):
        if file.suffix not in (".yml", ".yaml"):
            continue
        try:
            document, _ = parse_yaml(project.text(file), str(file))
            workflow = _Workflow.model_validate(document)
        except (ConfigError, ValidationError):
            continue  # GitHub would not run it either, or it is beyond what we read
        for job in workflow.jobs.values():
            yield from _of_job(project, file, workflow, job)


def from_the_repository(env: dict[str, str]) -> dict[str, str]:
    """Return those of a step's variables that are made only of the repository's secrets and variables."""
    found = {}
    for name, value in env.items():
        contexts = {expression["context"] for expression in EXPRESSION.finditer(value)}
        if contexts and contexts <= {"secrets", "vars"}:
            found[name] = value
    return found


def _of_job(project: Project, file: File, workflow: _Workflow, job: _Job) -> Iterator[CiStep]:
    installs = []
    versions = {}
    for step in job.steps:
        for language in ("python", "node"):
            version = as_text(step.inputs.get(f"{language}-version", ""))
            if version and "${{" not in version:
                versions[language] = version
        folder = resolve(ROOT, step.folder or job.folder or workflow.folder)
        installing, running = _lines_of(step.run)
        installs += installers.in_folder(project, folder, installing)
        condition = as_text(step.condition)
        is_a_report = "always()" in condition or "failure()" in condition
        if any(map(_runs_evals, running)) and not is_a_report:
            in_scope = workflow.env | job.env | step.env
            env = {name: as_text(value) for name, value in in_scope.items()}
            script = _as_run_here("\n".join(running), env)
            command = project.run_in(folder, script)
            yield CiStep(file, command, env, list(installs), dict(versions))


def _lines_of(script: str) -> tuple[list[str], list[str]]:
    """Return the lines of a script that install, and its other lines."""
    installing, others = [], []
    for written in script.replace("\\\n", " ").splitlines():
        line = " ".join(written.split())
        if line.startswith(_INSTALLERS) and "${{" not in line:
            installing.append(line)
        elif line and not line.startswith("#"):
            others.append(line)
    return installing, others


def _runs_evals(line: str) -> bool:
    if not _CHECKERS.isdisjoint(line.split()) or line.startswith("echo "):
        return False
    if tools.tool_in(line) not in (None, tools.PYTEST, tools.VITEST):  # these two also run unit tests
        return True
    included = " ".join(word for word in line.split() if not word.startswith(("--ignore", "--exclude")))
    is_named = is_named_as_evals(included) or "evaluate." in included
    return is_named and any(runner in line for runner in _RUNNERS) and "not " not in line


def _as_run_here(script: str, env: dict[str, str]) -> str:
    """Return the script with each expression's default, and without Poetry's own virtualenv."""

    def value(expression: re.Match[str]) -> str:
        if expression["context"] == "env" and expression["name"] in env:
            return f"${{{expression['name']}}}"
        return expression[0] if expression["default"] is None else expression["default"]

    return EXPRESSION.sub(value, script).replace("poetry run ", "")
