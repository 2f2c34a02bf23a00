"""The steps of a repository's own workflows that run evals, with what their jobs set up for them."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from oloproof_action.base.values import Json, as_text, dig
from oloproof_action.errors import ConfigError
from oloproof_action.scaffold import tools
from oloproof_action.scaffold.installers import Install
from oloproof_action.scaffold.project import ROOT, File, Project, is_named_as_evals, resolve, run_in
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


@dataclass(frozen=True)
class CiStep:
    workflow: File
    command: str  # from the config's folder
    env: Mapping[str, str]  # as written, with GitHub's expressions
    installs: Sequence[Install]
    versions: Mapping[str, str]  # by language, as setup-python and setup-node are given them

    @property
    def from_the_repository(self) -> dict[str, str]:
        """Return the variables that are made only of the repository's secrets and variables."""
        found = {}
        for name, value in self.env.items():
            contexts = {expression["context"] for expression in EXPRESSION.finditer(value)}
            if contexts and contexts <= {"secrets", "vars"}:
                found[name] = value
        return found


class _Step(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    run: str = ""
    condition: Json = Field("", alias="if")
    inputs: dict[str, Json] = Field({}, alias="with")
    env: dict[str, Json] = {}
    folder: str | None = Field(None, alias="working-directory")

    @property
    def lines(self) -> list[str]:
        lines = [" ".join(line.split()) for line in self.run.replace("\\\n", " ").splitlines()]
        return [line for line in lines if line and not line.startswith("#")]


class _Job(BaseModel):
    steps: list[_Step] = []
    env: dict[str, Json] = {}
    defaults: Json = None


class _Workflow(BaseModel):
    jobs: dict[str, _Job]
    env: dict[str, Json] = {}
    defaults: Json = None


def steps_that_run_evals(project: Project, config_folder: File) -> list[CiStep]:
    found: dict[str, CiStep] = {}
    for file in project.within(File(".github/workflows")):
        if file.suffix not in (".yml", ".yaml"):
            continue
        try:
            workflow = _Workflow.model_validate(parse_yaml(project.text(file), str(file))[0])
        except (ConfigError, ValidationError):
            continue  # GitHub would not run it either, or it is beyond what we read
        for job in workflow.jobs.values():
            for step in _of_job(file, workflow, job, config_folder):
                found.setdefault(step.command, step)
    return list(found.values())


def _of_job(file: File, workflow: _Workflow, job: _Job, config_folder: File) -> Iterator[CiStep]:
    installs: list[Install] = []
    versions = {}
    for step in job.steps:
        for language in ("python", "node"):
            version = as_text(step.inputs.get(f"{language}-version", ""))
            if version and "${{" not in version:
                versions[language] = version
        folder = _folder_of(step, job, workflow)
        installing = [line for line in step.lines if line.startswith(_INSTALLERS) and "${{" not in line]
        if installing:
            installs.append(Install(folder, installing))
        lines = [line for line in step.lines if line not in installing]
        is_a_report = "always()" in as_text(step.condition) or "failure()" in as_text(step.condition)
        if any(map(_runs_evals, lines)) and not is_a_report:
            env = {name: as_text(value) for name, value in (workflow.env | job.env | step.env).items()}
            command = run_in(folder, _as_run_here("\n".join(lines), env), config_folder)
            yield CiStep(file, command, env, list(installs), dict(versions))


def _folder_of(step: _Step, job: _Job, workflow: _Workflow) -> File:
    key = "run.working-directory"
    for written in (step.folder, dig(job.defaults, key), dig(workflow.defaults, key)):
        if isinstance(written, str):
            return resolve(ROOT, written)
    return ROOT


def _runs_evals(line: str) -> bool:
    if not _CHECKERS.isdisjoint(line.split()) or line.startswith("echo "):
        return False
    if tools.tool_in(line) not in (None, tools.PYTEST, tools.VITEST):  # these two also run unit tests
        return True
    arguments = [word for word in line.split() if not word.startswith(("--ignore", "--exclude"))]
    is_named = any(is_named_as_evals(word) or "evaluate." in word for word in arguments)
    return is_named and any(runner in line for runner in _RUNNERS) and "not " not in line


def _as_run_here(script: str, env: Mapping[str, str]) -> str:
    """Return the script with each expression's default, and without Poetry's own virtualenv."""

    def value(expression: re.Match[str]) -> str:
        if expression["context"] == "env" and expression["name"] in env:
            return f"${{{expression['name']}}}"
        return expression[0] if expression["default"] is None else expression["default"]

    return EXPRESSION.sub(value, script).replace("poetry run ", "")
