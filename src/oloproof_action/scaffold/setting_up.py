"""Sets up a gate: a suite that runs at once, its policy and the workflow."""

import os
import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from oloproof_action.base.files import read_file
from oloproof_action.base.git import Repository
from oloproof_action.errors import ConfigError
from oloproof_action.host import Host
from oloproof_action.importers.rows import OVERALL
from oloproof_action.infer.groups import group_labels
from oloproof_action.providers.known import PROVIDER_VARIABLES
from oloproof_action.scaffold.action import find_action
from oloproof_action.scaffold.files.config import config_text
from oloproof_action.scaffold.files.policy import NewPolicy, policy_text, what_it_decides
from oloproof_action.scaffold.files.starter_cases import DATASET, cases_text
from oloproof_action.scaffold.files.workflow import DEFAULT_CONFIG, PLACEHOLDER_ACTION, Jobs
from oloproof_action.scaffold.findings import findings
from oloproof_action.scaffold.project import File, Project
from oloproof_action.scaffold.survey import Survey, survey, toolchain_of
from oloproof_action.scaffold.toolchain import Toolchain
from oloproof_action.scaffold.tools import Chosen
from oloproof_action.scaffold.workflows import Placed, add_to_workflow
from oloproof_action.scaffold.writer import Writer
from oloproof_action.suite.cases import read_cases
from oloproof_action.suite.config import Config
from oloproof_action.suite.formats.documents import read_config
from oloproof_action.suite.suite import POLICY_FILE, Layout, open_repository
from oloproof_action.suite.variables import required_in

_STORE = ".oloproof-action/"


@dataclass(frozen=True)
class Options:
    config: Path
    system: str | None = None
    tests: Sequence[Path] = ()
    action: str | None = None


@dataclass(frozen=True)
class Advice:
    findings: dict[str, list[str]]
    what_it_decides: str  # empty if the user had a policy
    steps: list[str]  # what is left for the user to do


@dataclass(frozen=True)
class _Suite:
    """A suite whose config is on disk, whether we wrote it or the user did."""

    config: Config
    toolchain: Toolchain
    steps: list[str]
    survey: Survey | None = None  # only of one that we wrote


def set_up(options: Options, template: str, host: Host, say: Callable[[str], None]) -> Advice:
    """Writes what is missing, and says so. `template` is the basic workflow."""
    if options.system is not None and options.tests:
        raise ConfigError("give --system or --tests, not both.")
    action = find_action(options.action) or PLACEHOLDER_ACTION
    config_file = options.config
    if config_file.suffix not in (".yaml", ".yml") and not config_file.is_file():
        config_file /= DEFAULT_CONFIG  # a folder, which need not exist yet

    writer = Writer(say)
    with open_repository(config_file, host) as (repository, path):
        project = Project(repository.root, repository.working_tree().files(), host.environ)
        if writer.keeps(project.root / path):
            suite = _users_suite(project, path, options)
        else:
            suite = _write_suite(writer, project, path, options)
        decides = _write_policy(writer, repository, path, suite)
        branch = _main_branch(repository)
        jobs = _jobs(path, suite, action)
        placed = add_to_workflow(writer, project.root, template, branch, jobs)
        writer.ignore(project.root / ".gitignore", _STORE)
        steps = suite.steps + _steps_here(repository, branch, suite.config, jobs) + _steps_on_github(placed)
    return Advice(findings(suite.survey) if suite.survey else {}, decides, steps)


def _users_suite(project: Project, path: str, options: Options) -> _Suite:
    config = read_config(read_file(project.root / path, path), path).value
    steps = []
    if options.system or options.tests:
        steps.append(f"To use --system or --tests, delete {path} or choose another --config.")
    return _Suite(config, toolchain_of(project, File(path).parent, config.system), steps)


def _write_suite(writer: Writer, project: Project, path: str, options: Options) -> _Suite:
    chosen = [_chosen(project, tests) for tests in options.tests]
    surveyed = survey(project, File(path).parent, options.system, chosen)
    text = config_text(surveyed)
    config = read_config(text.encode(), path).value
    writer.create(project.root / path, text)
    step = _write_named_files(writer, project.root / path, surveyed)
    return _Suite(config, surveyed.toolchain, [step], surveyed)


def _chosen(project: Project, tests: Path) -> Chosen:
    task = ""
    if not tests.exists():
        name, _, task = tests.name.partition("@")
        tests = tests.parent / name
    if not tests.exists() or not tests.resolve().is_relative_to(project.root):
        raise ConfigError(f"--tests names {tests}, which is no file or folder of this repository.")
    return Chosen(File(tests.resolve().relative_to(project.root)), task)


def _write_named_files(writer: Writer, config_file: Path, surveyed: Survey) -> str:
    """Writes the files that a new config names. Returns what the user should do about them."""
    if surveyed.evals:
        for file, text in surveyed.evals.new_files().items():
            writer.create(surveyed.project.root / file, text)
        return (
            f"Check the command in {config_file.name}. Its suite_paths must have every file that grades. "
            "Both sides get the head's copy of those, unless own_copy names them."
        )
    if surveyed.function:
        cases = cases_text(labelled=False, input_keys=surveyed.function.input_keys)
        change = "choose how answers are checked"
    else:
        cases = cases_text(labelled=True, input_keys=[])
        change = "name your own system"
    writer.create(config_file.with_name(DATASET), cases)
    return (
        f"Put your own cases in {DATASET}, and {change} in {config_file.name}. "
        "Do that before you merge these files: after that, removing a case needs a review."
    )


def _write_policy(writer: Writer, repository: Repository, path: str, suite: _Suite) -> str:
    """Writes a policy if there is none. Returns what that can decide."""
    file = (repository.root / path).with_name(POLICY_FILE)
    if writer.keeps(file):
        return ""
    policy = _policy_for(suite, Layout(repository.working_tree(), path, suite.config))
    writer.create(file, policy_text(policy))
    return what_it_decides(policy)


def _policy_for(suite: _Suite, layout: Layout) -> NewPolicy:
    config = suite.config
    if config.system.results:
        evals = suite.survey.evals if suite.survey else None
        count = evals.count() if evals else None
        return NewPolicy(OVERALL, count, config.replicates, of_another_tool=True)
    cases, _ = read_cases(layout.datasets, config.columns)
    count = len(set(group_labels(cases)))
    criteria = [evaluator.declared() for evaluator in config.evaluators]
    criterion = min(criteria, key=lambda criterion: not criterion.pass_fail)
    return NewPolicy(criterion.name, count, config.replicates, has_floor=suite.survey is not None)


def _jobs(path: str, suite: _Suite, action: str) -> Jobs:
    config = suite.config
    secrets = list(config.system.secret_names)
    for evaluator in config.evaluators:
        secrets += evaluator.secret_names()
    secrets = list(dict.fromkeys(secrets))
    variables = sorted(config.system.fingerprinted_variables - set(secrets))
    required = set(required_in("\n".join(config.system.env.values()))) & set(variables)
    addresses = [name for provider in PROVIDER_VARIABLES for name in provider.addresses if name in required]
    return Jobs(path, action, suite.toolchain, secrets, variables, addresses)


def _steps_here(repository: Repository, branch: str, config: Config, jobs: Jobs) -> list[str]:
    steps = []
    if needed := [*config.system.required_secrets, *jobs.addresses]:
        steps.append(f"Export {', '.join(needed)} here. From a .env file: set -a; . ./.env; set +a")
    if not repository.is_git:
        steps.append("Run `git init` here, and commit.")
    elif not repository.find("HEAD"):
        steps.append("Make a first commit.")
    compare = ["oloproof-action", "compare", "--base", branch]
    config_file = os.path.relpath(repository.root / jobs.config)
    if config_file != DEFAULT_CONFIG:
        compare += ["--config", config_file]
    return [*steps, f"Try it: {shlex.join(compare)}"]


def _steps_on_github(placed: Placed) -> list[str]:
    jobs = placed.jobs
    steps = []
    if jobs.secrets:
        steps.append(f"On GitHub, add the secrets that you use to the repository: {', '.join(jobs.secrets)}.")
    if jobs.variables:
        steps.append(f"On GitHub, add the variables that you set here: {', '.join(jobs.variables)}.")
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
