"""Sets up a gate: a suite that runs at once, its policy and the workflow."""

import os
import posixpath
import re
import shlex
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from oloproof_action.errors import ConfigError
from oloproof_action.git import Repository
from oloproof_action.host import Host
from oloproof_action.importers.rows import OVERALL
from oloproof_action.infer.groups import group_labels
from oloproof_action.scaffold import files
from oloproof_action.scaffold.survey import Survey
from oloproof_action.scaffold.writer import Writer
from oloproof_action.suite import targets
from oloproof_action.suite.cases import read_cases
from oloproof_action.suite.formats.documents import read_config
from oloproof_action.suite.suite import POLICY_FILE, Layout, open_repository
from oloproof_action.wording import some

CONFIG = "oloproof.yaml"
WORKFLOW = ".github/workflows/oloproof.yml"


@dataclass(frozen=True)
class Advice:
    decidable: str  # what the new policy can decide; empty if the user had one
    steps: list[str]  # what is left for the user to do


def set_up(config: Path, target: str | None, template: str, host: Host, say: Callable[[str], None]) -> Advice:
    if target is not None and not targets.is_target(target):
        raise ConfigError(f"write --system {targets.HOW}.")
    if config.suffix not in (".yaml", ".yml") and not config.is_file():
        config /= CONFIG  # a folder, which need not exist yet
    writer = Writer(say)
    with open_repository(config, host) as (repository, path):
        root = repository.root
        config = root / path
        branch = _main_branch(repository)
        has_base = repository.is_git and repository.find("HEAD")
        if writer.keeps(config):
            advice = _add_policy(writer, repository, path)
        else:
            folder = posixpath.dirname(path)
            inside = repository.working_tree().files(["."], folder)
            names = [posixpath.relpath(name, folder or ".") for name in inside]
            advice = _write_suite(writer, config, target, Survey(config.parent, names, host.environ))
    written = read_config(config.read_bytes(), path).value
    keys = [name for evaluator in written.evaluators for name in evaluator.secret_names()]
    secrets = list(dict.fromkeys([*written.system.secret_names, *keys]))
    needs_node = re.search(r"\b(node|npm|npx)\b", f"{written.system.setup} {written.system.results}")
    writer.create(root / WORKFLOW, files.workflow(template, path, branch, secrets, bool(needs_node)))
    writer.ignore(root / ".gitignore", files.STORE)

    steps = list(advice.steps)
    if secrets:
        steps.append(f"Export {', '.join(secrets)} here, and add the same to the repository's secrets.")
    if not repository.is_git:
        steps.append("Run `git init` here, and commit.")
    elif not has_base:
        steps.append("Make a first commit.")
    compare = ["oloproof-action", "compare", "--base", branch]
    if os.path.relpath(config) != CONFIG:
        compare += ["--config", os.path.relpath(config)]
    steps += [
        f"Try it: {shlex.join(compare)}",
        f"In {WORKFLOW}, replace OWNER with the account that hosts this action. Commit and merge.",
        "On GitHub, in Settings > Rules, require the status check `oloproof` for merging.",
    ]
    return Advice(advice.decidable, steps)


def _write_suite(writer: Writer, config: Path, target: str | None, survey: Survey) -> Advice:
    existing = None if target else survey.existing()
    if existing:
        writer.say(f"Found a suite for {existing.tool}, which will run on both sides.")
        metric, count = OVERALL, existing.cases
        check = (
            f"Check the command in {config.name}. Its suite_paths ({some(existing.suite_paths, 8)}) must "
            "have every file that grades and none of the system's: both sides get the head's copy of them."
        )
        step = f"{check} {existing.note}".strip()
    else:
        dataset = config.with_name(files.DATASET)
        writer.create(dataset, files.cases(not target, survey.input_keys(target) if target else ()))
        count = _count_groups({os.path.relpath(dataset): dataset.read_bytes()})
        metric = "answers" if target else "correct"
        change = "choose how answers are checked" if target else "name your own system"
        step = (
            f"Put your own cases in {dataset.name}, and {change} in {config.name}. "
            "Do that before you merge these files: after that, removing a case needs a review."
        )
    writer.create(config, files.config(survey, target, existing))
    if writer.create(config.with_name(POLICY_FILE), files.policy(metric, count, floor=not existing)):
        return Advice(files.reach(count), [step])
    return Advice("", [step])


def _add_policy(writer: Writer, repository: Repository, path: str) -> Advice:
    """Gives a config that was there already a policy, if it has none."""
    config = repository.root / path
    policy = config.with_name(POLICY_FILE)
    if os.path.lexists(policy):
        return Advice("", [])
    layout = Layout(repository.working_tree(), path, read_config(config.read_bytes(), path).value)
    count = _count_groups(layout.datasets)
    criteria = [evaluator.declared() for evaluator in layout.config.evaluators]
    criteria.sort(key=lambda criterion: not criterion.pass_fail)
    metric = criteria[0].name if criteria else OVERALL
    writer.create(policy, files.policy(metric, count, floor=False))
    return Advice(files.reach(count), [])


def _count_groups(datasets: Mapping[str, bytes]) -> int:
    """How many independent cases there are, as the intervals will count them."""
    cases, _ = read_cases(datasets)
    return len(set(group_labels(cases)))


def _main_branch(repository: Repository) -> str:
    if not repository.is_git:
        return "main"
    remote = repository.git("for-each-ref", "--format=%(symref:lstrip=3)", "refs/remotes/origin/HEAD")
    if remote:
        return remote
    for name in ("main", "master"):
        if repository.find(name):
            return name
    return repository.git("branch", "--show-current") or "main"
