"""The text of the workflow, made from examples/workflows/basic.yml."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from oloproof_action.scaffold.files.config import quoted
from oloproof_action.scaffold.toolchain import Toolchain

DEFAULT_NAME = "oloproof"
DEFAULT_CONFIG = "oloproof.yaml"
PLACEHOLDER_ACTION = "OWNER/oloproof-action@v1"

_ACTION_STEP = f"      - uses: {PLACEHOLDER_ACTION}\n"
_ENV_EXAMPLE = re.compile(r"^ +# env:.*\n", re.MULTILINE)
_COMMAND_JOB = "  command:\n"


@dataclass(frozen=True)
class Jobs:
    """What the two jobs of one suite need."""

    config: str  # from the repository's root
    action: str  # OWNER/REPO@REF
    toolchain: Toolchain
    secrets: Sequence[str]
    variables: Sequence[str]
    addresses: Sequence[str]  # those of the variables that say where a key goes, and have no default
    name: str = DEFAULT_NAME  # of the status check


def workflow_text(template: str, branch: str, jobs: Jobs) -> str:
    triggers, _, _ = template.partition("jobs:\n")
    if branch != "main":
        triggers = triggers.replace("branches: [main]", f"branches: [{quoted(branch)}]")
    return f"{triggers}jobs:\n{jobs_text(template, jobs)}"


def jobs_text(template: str, jobs: Jobs) -> str:
    """The job that evaluates and the one that answers comments, as they stand under `jobs`."""
    _, _, text = template.partition("jobs:\n")
    evaluating, _, answering = _ENV_EXAMPLE.sub("", text).partition(_COMMAND_JOB)
    answering = _COMMAND_JOB + answering
    if jobs.name != DEFAULT_NAME:
        suffix = jobs.name.removeprefix(DEFAULT_NAME)
        evaluating = evaluating.replace("  evaluate:\n", f"  evaluate{suffix}:\n")
        answering = answering.replace(_COMMAND_JOB, f"  command{suffix}:\n")
        # Its own concurrency group and cache keys, or the suites would cancel and overwrite each other.
        evaluating = evaluating.replace('group: "oloproof-', f'group: "{jobs.name}-')
        evaluating = re.sub(r"(?<=[ /])oloproof/", f"{jobs.name}/", evaluating)
    env = _env(jobs) or "".join(_ENV_EXAMPLE.findall(text))
    evaluating = evaluating.replace(_ACTION_STEP, _evaluating_steps(jobs) + env)
    return evaluating + answering.replace(_ACTION_STEP, _step(jobs.action, jobs))


def _evaluating_steps(jobs: Jobs) -> str:
    toolchain = jobs.toolchain
    if toolchain.fits_the_image:
        return _step(jobs.action, jobs)
    steps = ""
    for language, version in (("python", toolchain.python), ("node", toolchain.node)):
        if version:
            steps += f"      - uses: actions/setup-{language}@v7\n"
            steps += f"        with: {{{language}-version: {quoted(version.number)}}}\n"
    if toolchain.uv:
        steps += "      - run: pip install uv\n"
    return steps + _step(jobs.action.replace("@", "/.github/actions/runner@", 1), jobs)


def _step(action: str, jobs: Jobs) -> str:
    inputs = ""
    if jobs.name != DEFAULT_NAME:
        inputs += f"          name: {jobs.name}\n"
    if jobs.config != DEFAULT_CONFIG:
        inputs += f"          config: {quoted(jobs.config)}\n"
    if inputs:
        return f"      - uses: {action}\n        with:\n{inputs}"
    return f"      - uses: {action}\n"


def _env(jobs: Jobs) -> str:
    values = {name: f"secrets.{name}" for name in jobs.secrets}
    values |= {name: f"vars.{name}" for name in jobs.variables}
    for name in jobs.addresses:
        # An unset variable arrives empty, which some SDKs take for their provider's own address.
        values[name] += f" || 'https://{name}-is-not-set.invalid'"
    if not values:
        return ""
    lines = [f"          {name}: ${{{{ {value} }}}}\n" for name, value in values.items()]
    return "".join(["        env:\n", *lines])
