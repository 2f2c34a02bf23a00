"""Sets up a gate: its config, its policy and the workflow. Nothing is written until all is known."""

import math
import os
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from oloproof_action.base.files import read_file
from oloproof_action.base.git import Repository, Tree
from oloproof_action.base.text import brief, count, some
from oloproof_action.errors import CannotRun, Cause, ConfigError
from oloproof_action.host import Host
from oloproof_action.importers.rows import OVERALL
from oloproof_action.infer.groups import group_labels
from oloproof_action.providers.known import PROVIDER_VARIABLES
from oloproof_action.records import Case
from oloproof_action.scaffold import checks, commands, golden
from oloproof_action.scaffold.action import find_action
from oloproof_action.scaffold.checks import Evaluator
from oloproof_action.scaffold.ci_jobs import steps_that_run_evals
from oloproof_action.scaffold.dialogue import Dialogue
from oloproof_action.scaffold.drafts import Draft, Drafter, toolchain_for
from oloproof_action.scaffold.files.config import config_text
from oloproof_action.scaffold.files.release import Gated, policy_text
from oloproof_action.scaffold.files.starter_cases import DATASET, cases_text
from oloproof_action.scaffold.files.workflow import DEFAULT_CONFIG, PLACEHOLDER_ACTION, Jobs
from oloproof_action.scaffold.first_run import first_answers, run_once
from oloproof_action.scaffold.function import find_function
from oloproof_action.scaffold.project import File, Project, relative
from oloproof_action.scaffold.results import Results, find_results
from oloproof_action.scaffold.scores import Named
from oloproof_action.scaffold.toolchain import Toolchain
from oloproof_action.scaffold.tools import PYDANTIC_EVALS, read_command
from oloproof_action.scaffold.workflows import Placed, add_to_workflow
from oloproof_action.scaffold.writer import Writer
from oloproof_action.suite.cases import read_cases
from oloproof_action.suite.config import Config
from oloproof_action.suite.formats.documents import read_config
from oloproof_action.suite.model import listed
from oloproof_action.suite.suite import POLICY_FILE, Layout, open_repository
from oloproof_action.suite.variables import required_in

_STORE = ".oloproof-action/"
_HOW_TO_EXPORT = "From a .env file: set -a; . ./.env; set +a"
_SAMPLE = 8  # cases, which show the form of a function's answers


@dataclass(frozen=True)
class Options:
    """The options of `init`, under their names there."""

    config: Path
    command: str | None = None
    tests: Sequence[Path] = ()
    results: str | None = None
    named: Named = field(default_factory=Named)
    timeout: float | None = None
    system: str | None = None
    cases: Path | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
    setup: str | None = None
    action: str | None = None


@dataclass(frozen=True)
class _Place:
    """Where the gate goes."""

    project: Project
    tree: Tree
    path: str  # of the config, from the repository's root

    @property
    def folder(self) -> File:
        return File(self.path).parent

    def layout(self, draft: Draft) -> Layout:
        return Layout(
            self.tree, self.path, read_config(config_text(draft.settings).encode(), self.path).value
        )

    def file(self, path: Path, flag: str) -> File:
        if not path.exists():
            path = path.with_name(path.name.partition("@")[0])  # Inspect's task.py@name
        if not path.exists() or not path.resolve().is_relative_to(self.project.root):
            raise ConfigError(f"{flag} names {path}, which is no file or folder of this repository.")
        file = File(path.resolve().relative_to(self.project.root))
        if not self.project.within(file):
            raise ConfigError(f"{flag} names {path}, which git ignores, so no pull request would have it.")
        return file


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
        place = _Place(Project(root, tree.files(), host.environ), tree, path)
        policy_file = (root / path).with_name(POLICY_FILE)
        if writer.keeps(root / path):
            config, toolchain, gated = _of_the_users_config(place, options, dialogue)
        else:
            way_in = _with_a_function if options.system else _with_a_command
            draft, gated = way_in(place, options, host, dialogue)
            config, toolchain = place.layout(draft).config, draft.toolchain
            writer.create(root / path, config_text(draft.settings))
            for file, text in draft.new_files.items():
                writer.create(root / file, text)
        if not writer.keeps(policy_file):
            writer.create(policy_file, policy_text(gated, config.replicates))
            dialogue.took.append(
                f"a rule against a regression in {some([score.name for score in gated], 20)}"
            )
        branch = _main_branch(repository)
        placed = add_to_workflow(writer, root, template, branch, _jobs(path, config, toolchain, action))
        writer.ignore(root / ".gitignore", _STORE)
        return _steps_here(repository, config, placed.jobs, host) + _steps_on_github(placed)


def _check(options: Options) -> None:
    if options.system is not None and (options.tests or options.command is not None):
        raise ConfigError("give --system for a function, or --command or --tests for evals, not both.")
    if options.system is None and (options.cases or options.columns):
        raise ConfigError("--cases needs the function that answers them: add --system MODULE:FUNCTION.")
    if options.system == "" or (options.command is not None and not options.command.strip()):
        raise ConfigError("--system or --command is empty. Give it a value, or leave it out.")


def _with_a_command(
    place: _Place, options: Options, host: Host, dialogue: Dialogue
) -> tuple[Draft, list[Gated]]:
    project, folder = place.project, place.folder
    tests = [place.file(path, "--tests") for path in options.tests]
    steps = steps_that_run_evals(project, folder)
    tasks = [path.name for path in options.tests if not path.exists()]
    command = options.command or commands.find_command(project, folder, steps, tests, tasks, dialogue)
    if "${{" in command:
        raise ConfigError(
            f"only GitHub can fill in `{command}`. Give it as --command, with the values written out."
        )
    step = next((step for step in steps if step.command == command), None)
    evals = read_command(project, folder, command)
    source = f", from {step.workflow}" if step else ""
    dialogue.took.append(f"the command `{evals.command}`{source}")
    draft = Drafter(project, folder, options.setup, dialogue).for_evals(evals, step, tests, options.timeout)

    # A known tool's own verdict on a case can be gated on unseen. That of pydantic-evals leaves scores out.
    may_go_unseen = evals.tool not in (None, PYDANTIC_EVALS) and not options.command and not step
    try:
        draft, results = _observed(place, draft, command, options, host, dialogue)
    except CannotRun as error:
        advice = f" {_HOW_TO_EXPORT}" if error.reason is Cause.MISSING_SECRETS else ""
        why = f"{error}{advice}\n{error.detail}".strip()
        if not may_go_unseen:
            raise ConfigError(f"nothing was written. {why}") from None
        dialogue.doubts.append(f"which scores there are, so only the tool's own verdict has a rule. {why}")
        return draft, [Gated(OVERALL)]
    dialogue.took += commands.described(results)
    return draft, _gated(results)


def _observed(
    place: _Place, draft: Draft, command: str, options: Options, host: Host, dialogue: Dialogue
) -> tuple[Draft, Results]:
    """Return the draft with what a run of its command shows. Raise CannotRun if the run is of no use."""
    dialogue.say(f"Running `{command}` once, in a checkout of its own, to see what it writes.")
    run = run_once(place.layout(commands.with_any_file(draft)), draft.new_files, host)
    results = None
    if run.is_complete:
        results = find_results(place.project, run, options.results, options.named, dialogue)
    dialogue.check_answered()
    why = commands.why_unusable(place.project, place.folder, command, run, results)
    if why or results is None:
        raise CannotRun(why)
    return commands.with_results(place.project, place.folder, draft, run, results), results


def _gated(results: Results) -> list[Gated]:
    gated = []
    for score in results.scores:
        scored = {
            each.case_id for each in results.run.judgments if each.criterion == score.name and each.applies
        }
        cases = [case for case in results.run.cases if case.id in scored]
        gated.append(Gated(score.name, len(set(group_labels(cases))), score.range, score.lower_is_better))
    return gated


def _with_a_function(
    place: _Place, options: Options, host: Host, dialogue: Dialogue
) -> tuple[Draft, list[Gated]]:
    project, folder = place.project, place.folder
    function = find_function(project, folder, options.system or "")
    draft = Drafter(project, folder, options.setup, dialogue).for_function(function)
    file = place.file(options.cases, "--cases") if options.cases else folder / DATASET
    columns = {}
    if options.cases:
        columns = golden.map_columns(project, file, function.input_keys, options.columns, dialogue)
    if project.has(file):
        data = read_file(project.root / file, str(file))
    else:
        draft = replace(draft, new_files={file: cases_text(function.input_keys)})
        data = draft.new_files[file].encode()
        dialogue.doubts.append(_about_the_starter_cases(project, folder))
    cases, _ = read_cases({str(file): data}, columns)
    settings = {"dataset": relative(file, folder), "columns": columns, "evaluators": [checks.ONLY_AN_ANSWER]}
    draft = replace(draft, settings=draft.settings | settings)
    expecting = [case for case in cases if case.expected is not None]
    if expecting:
        mapping = "".join(f", {key} from {name}" for key, name in columns.items())
        dialogue.took.append(f"the cases in {file}{mapping}")
        draft.settings["evaluators"] = _evaluators(place.layout(draft), expecting, host, dialogue)
    elif options.cases:
        raise ConfigError("no case has a right answer. Name their column: --columns expected=NAME", str(file))
    independent = len(set(group_labels(expecting or cases)))
    return draft, [Gated(evaluator["criterion"], independent) for evaluator in draft.settings["evaluators"]]


def _evaluators(layout: Layout, cases: Sequence[Case], host: Host, dialogue: Dialogue) -> list[Evaluator]:
    """Return the evaluators that fit the function's answers to a few of the cases."""
    sample = cases[:: math.ceil(len(cases) / _SAMPLE)]
    unseen = checks.unseen_evaluators([case.expected for case in cases])
    dialogue.say(f"Calling the function on {count(len(sample), 'case')}, to see how it answers.")
    try:
        answers = first_answers(layout, [case.input for case in sample], host)
    except CannotRun as error:
        dialogue.doubts.append(f"how the function answers, so check `evaluators`. {error}\n{error.detail}")
        return unseen
    pairs = [(answer, sample[position].expected) for position, answer in answers.items()]
    evaluators = checks.evaluators_for(pairs)
    if not evaluators:
        answer, right = pairs[0]
        dialogue.doubts.append(
            f"how to check an answer such as {brief(answer)} against {brief(right)}. No case will pass, and "
            "every change will need a review, until `evaluators` has one that can, such as a judge."
        )
    return evaluators or unseen


def _about_the_starter_cases(project: Project, folder: File) -> str:
    text = (
        f"what a right answer is: the starter cases in {DATASET} check only that there is one. "
        "Before you merge, put in your own with an `expected`, and an evaluator that reads it."
    )
    for file in golden.golden_files(project, folder)[:1]:
        text += f" Or delete the new files, and add --cases {file}."
    return text


def _of_the_users_config(
    place: _Place, options: Options, dialogue: Dialogue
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
        steps.append(f"Export {', '.join(needed)} here. {_HOW_TO_EXPORT}")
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
