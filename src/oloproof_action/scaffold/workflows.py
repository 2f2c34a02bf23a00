"""Gets a suite into the repository's workflow, which may already run other suites."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

from pydantic import BaseModel, Field

from oloproof_action.base.values import Json
from oloproof_action.errors import ConfigError
from oloproof_action.scaffold.files.workflow import (
    DEFAULT_CONFIG,
    DEFAULT_NAME,
    PLACEHOLDER_ACTION,
    Jobs,
    jobs_text,
    workflow_text,
)
from oloproof_action.scaffold.project import File
from oloproof_action.scaffold.writer import Writer
from oloproof_action.suite.formats.yaml_values import parse_yaml

WORKFLOW = ".github/workflows/oloproof.yml"


@dataclass(frozen=True)
class Placed:
    """Where a suite's jobs are."""

    workflow: str
    jobs: Jobs
    is_known: bool = True  # False if the workflow was there already, and we cannot tell what it runs


def add_to_workflow(writer: Writer, root: Path, template: str, branch: str, jobs: Jobs) -> Placed:
    file = root / WORKFLOW
    if not file.is_file():
        writer.create(file, workflow_text(template, branch, jobs))
        return Placed(WORKFLOW, jobs)

    before = file.read_text("utf-8-sig", "replace")
    running = _suites_in(before)
    if not running or any("${{" in other.config for other in running):
        writer.keeps(file)
        return Placed(WORKFLOW, jobs, is_known=False)
    for other in running:
        if other.config == jobs.config:
            writer.keeps(file)
            return Placed(WORKFLOW, replace(jobs, name=other.name, action=other.action))

    jobs = replace(jobs, name=_new_name(jobs.config, [other.name for other in running]))
    if jobs.action == PLACEHOLDER_ACTION:
        jobs = replace(jobs, action=running[0].action)
    added = jobs_text(template, jobs)
    if _jobs_in(f"{before}\n{added}") == _jobs_in(before) | _jobs_in(f"jobs:\n{added}"):
        writer.extend(file, added, f"the jobs of {jobs.name}")
        return Placed(WORKFLOW, jobs)
    # It was rearranged, so that lines at its end would not be jobs.
    own_workflow = f".github/workflows/{jobs.name}.yml"
    writer.create(root / own_workflow, workflow_text(template, branch, jobs))
    return Placed(own_workflow, jobs)


class _Step(BaseModel):
    uses: str
    inputs: dict[str, object] = Field({}, alias="with")


class _Job(BaseModel):
    steps: list[_Step]


@dataclass(frozen=True)
class _Running:
    config: str
    name: str
    action: str


def _suites_in(workflow: str) -> list[_Running]:
    """The suites that a workflow runs. Each has a job that answers comments, whose one step is the action."""
    suites = []
    for job_name, job in _jobs_in(workflow).items():
        try:
            (step,) = _Job.model_validate(job).steps
        except ValueError:
            continue
        if job_name.startswith("command"):
            config = File(str(step.inputs.get("config", DEFAULT_CONFIG)))
            name = step.inputs.get("name", DEFAULT_NAME)
            action = step.uses.replace("/.github/actions/runner@", "@")
            suites.append(_Running(str(config), str(name), action))
    return suites


def _jobs_in(workflow: str) -> dict[str, Json]:
    try:
        document, _ = parse_yaml(workflow, WORKFLOW)
    except ConfigError:
        return {}
    match document:
        case {"jobs": dict(jobs)}:
            return jobs
    return {}


def _new_name(config: str, taken: list[str]) -> str:
    """A name such as oloproof-support, from as much of the config's path as it takes to be new."""
    words = re.findall(r"[A-Za-z0-9_]+", str(File(config).with_suffix("")))
    words = [word for word in words if word != DEFAULT_NAME] or ["root"]
    names = ["-".join([DEFAULT_NAME, *words[start:]]) for start in reversed(range(len(words)))]
    names += [f"{names[0]}-{number}" for number in range(2, len(taken) + 2)]
    return next(name for name in names if name not in taken)
