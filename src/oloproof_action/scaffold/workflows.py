"""Gets a suite into the repository's workflow, which is made from examples/workflows/basic.yml."""

import json
import re
from importlib import metadata
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from oloproof_action.base.values import Json, dig
from oloproof_action.errors import ConfigError
from oloproof_action.scaffold.project import File
from oloproof_action.scaffold.toolchain import Toolchain
from oloproof_action.scaffold.writer import Writer, quoted
from oloproof_action.suite.formats.yaml_values import parse_yaml

WORKFLOW = ".github/workflows/oloproof.yml"
DEFAULT_CONFIG = "oloproof.yaml"
PLACEHOLDER_ACTION = "OWNER/oloproof-action@v1"

_DEFAULT_NAME = "oloproof"
_MOST_LINES = 30  # a screen
_GATE_STEP = "      - uses: OWNER/oloproof-action/gate@v1\n"
_COMMAND_STEP = f"      - uses: {PLACEHOLDER_ACTION}\n"
_ACTION = re.compile(r"([A-Za-z0-9][\w-]*/[\w.-]+)(?<!\.git)(@\w[\w./-]*)?", re.ASCII)


class Jobs(NamedTuple):
    """What the two jobs of one suite need."""

    config: str  # from the repository's root
    action: str  # OWNER/REPO@REF
    name: str = _DEFAULT_NAME  # of the status check
    toolchain: Toolchain = Toolchain()
    env: dict[str, str] = {}


def find_action(given: str | None) -> str:
    """Return the action as OWNER/REPO@REF: the one given, or the repository that we were installed from."""
    if given is None:
        return installed_from(metadata.distribution("oloproof-action").read_text("direct_url.json"))
    if name := _ACTION.fullmatch(given):
        return name[1] + (name[2] or "@v1")
    raise ConfigError("write --action as OWNER/REPO, such as acme/oloproof-action, or OWNER/REPO@REF.")


def installed_from(direct_url: str | None) -> str:
    """Read the record that installers leave of a package that came from a URL (PEP 610)."""
    origin = json.loads(direct_url or "{}")
    url = urlsplit(origin.get("url", ""))
    repository = url.path.strip("/").removesuffix(".git")
    if dig(origin, "vcs_info.vcs") == "git" and url.hostname and _ACTION.fullmatch(repository):
        return f"{repository}@v1"
    return PLACEHOLDER_ACTION


def add_to_workflow(writer: Writer, root: Path, template: str, jobs: Jobs) -> tuple[str, Jobs | None]:
    """Return the workflow that runs a suite, and its jobs there. Those are None if we cannot tell them."""
    file = root / WORKFLOW
    triggers = template.partition("jobs:\n")[0] + "jobs:\n"
    if not file.is_file():
        writer.create(file, triggers + jobs_text(template, jobs))
        return WORKFLOW, jobs

    before = file.read_text("utf-8-sig", "replace")
    running = _suites_in(before)
    if not running or "${{" in "".join(running) or jobs.config in running:
        writer.keeps(file)
        return WORKFLOW, running.get(jobs.config)

    others = list(running.values())
    taken = [other.name for other in others]
    jobs = jobs._replace(name=_new_name(jobs.config, taken))
    if jobs.action == PLACEHOLDER_ACTION:
        jobs = jobs._replace(action=others[0].action)
    added = jobs_text(template, jobs)
    once_appended = _jobs_in(f"{before}\n{added}")
    intended = _jobs_in(before) | _jobs_in(f"jobs:\n{added}")
    if once_appended == intended:
        writer.extend(file, added, f"the jobs of {jobs.name}")
        return WORKFLOW, jobs
    # It was rearranged, so that lines at its end would not be jobs.
    own_workflow = f".github/workflows/{jobs.name}.yml"
    writer.create(root / own_workflow, triggers + added)
    return own_workflow, jobs


def _suites_in(workflow: str) -> dict[str, Jobs]:
    """Return the suites that a workflow runs, by config. Each has a job that answers comments."""
    suites = {}
    for job_name, job in _jobs_in(workflow).items():
        match job:
            case {"steps": [{"uses": str(action)} as step]} if job_name.startswith("command"):
                inputs = step["with"] if isinstance(step.get("with"), dict) else {}
                config = str(File(str(inputs.get("config", DEFAULT_CONFIG))))
                action = action.replace("/.github/actions/runner@", "@")
                suites[config] = Jobs(config, action, str(inputs.get("name", _DEFAULT_NAME)))
    return suites


def _jobs_in(workflow: str) -> dict[str, Json]:
    try:
        jobs = dig(parse_yaml(workflow, WORKFLOW)[0], "jobs")
    except ConfigError:
        return {}
    return jobs if isinstance(jobs, dict) else {}


def _new_name(config: str, taken: list[str]) -> str:
    """Return a name such as oloproof-support, from as much of the config's path as it takes to be new."""
    words = re.findall(r"[A-Za-z0-9_]+", str(File(config).with_suffix("")))
    words = [word for word in words if word != _DEFAULT_NAME] or ["root"]
    names = []
    for start in reversed(range(len(words))):
        names.append("-".join([_DEFAULT_NAME, *words[start:]]))
    shortest = names[0]
    names += [f"{shortest}-{number}" for number in range(2, len(taken) + 2)]
    return next(name for name in names if name not in taken)


def jobs_text(template: str, jobs: Jobs) -> str:
    """Return the job that evaluates and the one that answers comments, as they stand under `jobs`."""
    triggers, _, text = template.partition("jobs:\n")
    evaluating, _, after_gate = text.partition(_GATE_STEP)
    env_example, _, answering = after_gate.partition("  command:\n")
    inputs = []
    if jobs.name != _DEFAULT_NAME:
        inputs.append(f"name: {jobs.name}")
    if jobs.config != DEFAULT_CONFIG:
        inputs.append(f"config: {quoted(jobs.config)}")

    # A second suite gets its own concurrency group, or the suites would cancel each other.
    suffix = jobs.name.removeprefix(_DEFAULT_NAME)
    evaluating = evaluating.replace("  evaluate:\n", f"  evaluate{suffix}:\n")
    evaluating = evaluating.replace('group: "oloproof-', f'group: "{jobs.name}-')
    evaluating += _evaluating_steps(jobs.action.replace("@", "/gate@", 1), inputs, jobs.toolchain)
    answering = answering.replace(_COMMAND_STEP, _step(jobs.action, inputs))
    answering = f"  command{suffix}:\n{answering}"

    pairs = [f"{name}: {quoted(value)}" for name, value in jobs.env.items()]
    env = "\n          ".join(["        env:", *pairs]) + "\n"
    if f"{triggers}jobs:\n{evaluating}{env}{answering}".count("\n") > _MOST_LINES:
        env = f"        env: {{{', '.join(pairs)}}}\n"
    return evaluating + (env if pairs else env_example) + answering


def _evaluating_steps(gate: str, inputs: list[str], toolchain: Toolchain) -> str:
    if toolchain.fits_the_image:
        return _step(gate, inputs)
    steps = ""
    for language, version in (("python", toolchain.python), ("node", toolchain.node)):
        if version:
            given = f"{language}-version: {quoted(version)}"
            steps += f"      - {{uses: actions/setup-{language}@v7, with: {{{given}}}}}\n"
    if toolchain.uv:
        steps += "      - run: pip install uv\n"
    return steps + _step(gate, [*inputs, "container: false"])


def _step(action: str, inputs: list[str]) -> str:
    step = f"      - uses: {action}\n"
    if inputs:
        step += f"        with: {{{', '.join(inputs)}}}\n"
    return step
