"""The text of the workflow, made from examples/workflows/basic.yml."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from oloproof_action.scaffold.files.config import quoted
from oloproof_action.scaffold.toolchain import Toolchain

DEFAULT_NAME = "oloproof"
DEFAULT_CONFIG = "oloproof.yaml"
PLACEHOLDER_ACTION = "OWNER/oloproof-action@v1"

_MOST_LINES = 30  # a screen
_GATE_STEP = "      - uses: OWNER/oloproof-action/gate@v1\n"
_COMMAND_STEP = f"      - uses: {PLACEHOLDER_ACTION}\n"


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
    # As the team's own job sets them. A secret of the variable's own name may be meant for another address.
    expressions: Mapping[str, str] = field(default_factory=dict)


def workflow_text(template: str, branch: str, jobs: Jobs) -> str:
    triggers, _, _ = template.partition("jobs:\n")
    if branch != "main":
        triggers = triggers.replace("branches: [main]", f"branches: [{quoted(branch)}]")
    return f"{triggers}jobs:\n{jobs_text(template, jobs)}"


def jobs_text(template: str, jobs: Jobs) -> str:
    """Return the job that evaluates and the one that answers comments, as they stand under `jobs`."""
    triggers, _, text = template.partition("jobs:\n")
    evaluating, _, after_gate = text.partition(_GATE_STEP)
    env_example, _, answering = after_gate.partition("  command:\n")

    # A second suite gets its own concurrency group, or the suites would cancel each other.
    suffix = jobs.name.removeprefix(DEFAULT_NAME)
    evaluating = evaluating.replace("  evaluate:\n", f"  evaluate{suffix}:\n")
    evaluating = evaluating.replace('group: "oloproof-', f'group: "{jobs.name}-')
    evaluating += _evaluating_steps(jobs)
    answering = f"  command{suffix}:\n" + answering.replace(_COMMAND_STEP, _step(jobs.action, _inputs(jobs)))
    lines_left = _MOST_LINES - f"{triggers}jobs:\n{evaluating}{answering}".count("\n")
    return evaluating + (_env(jobs, lines_left) or env_example) + answering


def _evaluating_steps(jobs: Jobs) -> str:
    gate = jobs.action.replace("@", "/gate@", 1)
    toolchain = jobs.toolchain
    if toolchain.fits_the_image:
        return _step(gate, _inputs(jobs))
    steps = ""
    for language, version in (("python", toolchain.python), ("node", toolchain.node)):
        if version:
            inputs = f"{language}-version: {json.dumps(version.number)}"
            steps += f"      - {{uses: actions/setup-{language}@v7, with: {{{inputs}}}}}\n"
    if toolchain.uv:
        steps += "      - run: pip install uv\n"
    return steps + _step(gate, [*_inputs(jobs), "container: false"])


def _inputs(jobs: Jobs) -> list[str]:
    inputs = []
    if jobs.name != DEFAULT_NAME:
        inputs.append(f"name: {jobs.name}")
    if jobs.config != DEFAULT_CONFIG:
        inputs.append(f"config: {json.dumps(jobs.config, ensure_ascii=False)}")
    return inputs


def _step(action: str, inputs: list[str]) -> str:
    step = f"      - uses: {action}\n"
    if inputs:
        step += f"        with: {{{', '.join(inputs)}}}\n"
    return step


def _env(jobs: Jobs, lines_left: int) -> str:
    """Return the step's variables, each on a line of its own if there is room."""
    values = {name: f"secrets.{name}" for name in jobs.secrets}
    values |= {name: f"vars.{name}" for name in jobs.variables}
    for name in jobs.addresses:
        # An unset variable arrives empty, which some SDKs take for their provider's own address.
        values[name] += f" || 'https://{name}-is-not-set.invalid'"
    if not values:
        return ""
    if len(values) >= lines_left:
        pairs = []
        for name, value in values.items():
            expression = jobs.expressions.get(name, f"${{{{ {value} }}}}")
            pairs.append(f"{name}: {json.dumps(expression, ensure_ascii=False)}")
        return f"        env: {{{', '.join(pairs)}}}\n"
    text = "        env:\n"
    for name, value in values.items():
        written = quoted(jobs.expressions[name]) if name in jobs.expressions else f"${{{{ {value} }}}}"
        text += f"          {name}: {written}\n"
    return text
