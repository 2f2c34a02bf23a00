"""Sets up a gate: its config, its policy and the workflow. Nothing is written until all is known."""

import os
import shlex
from collections.abc import Mapping
from dataclasses import replace

from oloproof_action.base.files import read_file
from oloproof_action.base.git import Repository
from oloproof_action.base.text import some
from oloproof_action.errors import ConfigError
from oloproof_action.host import Host
from oloproof_action.importers.rows import OVERALL
from oloproof_action.infer.groups import group_labels
from oloproof_action.providers.known import PROVIDER_VARIABLES
from oloproof_action.scaffold.action import find_action
from oloproof_action.scaffold.dialogue import Dialogue
from oloproof_action.scaffold.drafts import toolchain_for
from oloproof_action.scaffold.files.config import config_text
from oloproof_action.scaffold.files.release import Gated, policy_text
from oloproof_action.scaffold.files.workflow import DEFAULT_CONFIG, PLACEHOLDER_ACTION, Jobs
from oloproof_action.scaffold.from_command import HOW_TO_EXPORT, with_a_command
from oloproof_action.scaffold.from_function import with_a_function
from oloproof_action.scaffold.project import Project
from oloproof_action.scaffold.request import Destination, Options
from oloproof_action.scaffold.toolchain import Toolchain
from oloproof_action.scaffold.workflows import Placed, add_to_workflow
from oloproof_action.scaffold.writer import Writer
from oloproof_action.suite.cases import read_cases
from oloproof_action.suite.config import Config
from oloproof_action.suite.formats.documents import read_config
from oloproof_action.suite.model import listed
from oloproof_action.suite.suite import POLICY_FILE, Layout, open_repository
from oloproof_action.suite.variables import required_in

_STORE = ".oloproof-action/"


def set_up(options: Options, template: str, host: Host, dialogue: Dialogue) -> list[str]:
    """Write what is missing, and return the steps that are left. `template` is the basic workflow."""
    _check(options)
    action = find_action(options.action) or PLACEHOLDER_ACTION
    config_file = options.config
    if config_file.suffix not in (".yaml", ".yml") and not config_file.is_file():
        config_file /= DEFAULT_CONFIG  # a folder, which need not exist yet

    writer = Writer(dialogue.say)
    with open_repository(config_file, host) as (repository, path):
        root, tree = repository.root, repository.working_tree()
        place = Destination(Project(root, tree.files(), host.environ), tree, path)
        policy_file = (root / path).with_name(POLICY_FILE)
        expressions: Mapping[str, str] = {}
        if writer.keeps(root / path):
            config, toolchain, gated = _of_the_users_config(place, options, dialogue)
        else:
            way_in = with_a_function if options.system else with_a_command
            draft, gated = way_in(place, options, host, dialogue)
            config, toolchain, expressions = place.layout(draft).config, draft.toolchain, draft.expressions
            writer.create(root / path, config_text(draft.settings))
            for file, text in draft.new_files.items():
                writer.create(root / file, text)
        if not writer.keeps(policy_file):
            writer.create(policy_file, policy_text(gated, config.replicates))
            dialogue.took.append(
                f"a rule against a regression in {some([score.name for score in gated], 20)}"
            )
        branch = _main_branch(repository)
        jobs = replace(_jobs(path, config, toolchain, action), expressions=expressions)
        placed = add_to_workflow(writer, root, template, branch, jobs)
        writer.ignore(root / ".gitignore", _STORE)
        return _steps_here(repository, config, placed.jobs, host) + _steps_on_github(placed)


def _check(options: Options) -> None:
    if options.system is not None and (options.tests or options.command is not None):
        raise ConfigError("give --system for a function, or --command or --tests for evals, not both.")
    if options.system is None and (options.cases or options.columns):
        raise ConfigError("--cases needs the function that answers them: add --system MODULE:FUNCTION.")
    if options.system == "" or (options.command is not None and not options.command.strip()):
        raise ConfigError("--system or --command is empty. Give it a value, or leave it out.")


def _of_the_users_config(
    place: Destination, options: Options, dialogue: Dialogue
) -> tuple[Config, Toolchain, list[Gated]]:
    config = read_config(read_file(place.project.root / place.path, place.path), place.path).value
    if options.system or options.tests or options.command:
        dialogue.left_out.append(
            f"your options. To use them, delete {place.path} or choose another --config."
        )
    toolchain = toolchain_for(place.project, place.folder, config.system.commands)
    if results := config.system.results:
        return config, toolchain, [Gated(name) for name in listed(results.score) or [OVERALL]]
    cases, _ = read_cases(Layout(place.tree, place.path, config).datasets, config.columns)
    independent = len(set(group_labels(cases)))
    criteria = [evaluator.declared() for evaluator in config.evaluators]
    return (
        config,
        toolchain,
        [Gated(each.name, independent, each.range or (0, 1)) for each in criteria if not each.pairwise],
    )


def _jobs(path: str, config: Config, toolchain: Toolchain, action: str) -> Jobs:
    secrets = list(config.system.secret_names)
    for evaluator in config.evaluators:
        secrets += evaluator.secret_names()
    secrets = list(dict.fromkeys(secrets))
    variables = sorted(config.system.fingerprinted_variables - set(secrets))
    required = set(required_in("\n".join(config.system.env.values()))) & set(variables)
    addresses = [name for provider in PROVIDER_VARIABLES for name in provider.addresses if name in required]
    return Jobs(path, action, toolchain, secrets, variables, addresses)


def _steps_here(repository: Repository, config: Config, jobs: Jobs, host: Host) -> list[str]:
    steps = []
    needed = [name for name in (*config.system.required_secrets, *jobs.addresses) if name not in host.environ]
    if needed:
        steps.append(f"Export {', '.join(needed)} here. {HOW_TO_EXPORT}")
    if not repository.is_git:
        steps.append("Run `git init` here, and commit.")
    elif not repository.find("HEAD"):
        steps.append("Make a first commit.")
    rehearse = ["oloproof-action", "rehearse"]
    config_file = os.path.relpath(repository.root / jobs.config)
    if config_file != DEFAULT_CONFIG:
        rehearse += ["--config", config_file]
    return [*steps, f"See that the gate can fail, and what it will cost: {shlex.join(rehearse)}"]


def _steps_on_github(placed: Placed) -> list[str]:
    jobs = placed.jobs
    steps = []
    if secrets := [name for name in jobs.secrets if name not in jobs.expressions]:
        steps.append(f"On GitHub, add the secrets that you use to the repository: {', '.join(secrets)}.")
    if variables := [name for name in jobs.variables if name not in jobs.expressions]:
        steps.append(f"On GitHub, add the variables that you set here: {', '.join(variables)}.")
    if not placed.is_known:
        return [*steps, f"Check that {placed.workflow} runs {jobs.config}: init could not tell."]
    if jobs.action == PLACEHOLDER_ACTION:
        steps.append(f"In {placed.workflow}, replace OWNER with the account that hosts this action.")
    return [
        *steps,
        "Commit and merge.",
        f"On GitHub, in Settings > Rules, require the status check `{jobs.name}` for merging.",
    ]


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
