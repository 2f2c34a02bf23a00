"""Sets up a gate: its config, its policy and the workflow. Nothing is written until all is known."""

import os

from oloproof_action.base.git import Repository
from oloproof_action.base.text import some
from oloproof_action.errors import ConfigError
from oloproof_action.host import Host
from oloproof_action.importers.rows import OVERALL
from oloproof_action.providers.known import PROVIDER_VARIABLES
from oloproof_action.scaffold import workflows
from oloproof_action.scaffold.dialogue import Dialogue, Options, option
from oloproof_action.scaffold.drafts import Draft, config_text
from oloproof_action.scaffold.from_command import HOW_TO_EXPORT, SCORES_UNSEEN, with_a_command
from oloproof_action.scaffold.from_function import with_a_function
from oloproof_action.scaffold.policy import Score, independent, policy_text
from oloproof_action.scaffold.project import File, Project
from oloproof_action.scaffold.toolchain import toolchain_for
from oloproof_action.scaffold.workflows import DEFAULT_CONFIG, PLACEHOLDER_ACTION, Jobs
from oloproof_action.scaffold.writer import Writer, quoted
from oloproof_action.suite.cases import read_cases
from oloproof_action.suite.config import Config
from oloproof_action.suite.formats.documents import read_config
from oloproof_action.suite.model import listed
from oloproof_action.suite.suite import POLICY_FILE, Layout, open_repository
from oloproof_action.suite.variables import required_in

_STORE = ".oloproof-action"


def set_up(template: str, host: Host, dialogue: Dialogue) -> list[str]:
    """Write what is missing, and return the steps that are left. `template` is the basic workflow."""
    options = dialogue.options
    _check(options)
    action = workflows.find_action(options.action)
    config_file = options.config
    if config_file.suffix not in (".yaml", ".yml") and not config_file.is_file():
        config_file /= DEFAULT_CONFIG  # a folder, which need not exist yet

    writer = Writer(dialogue.say)
    with open_repository(config_file, host) as (repository, path):
        root = repository.root
        project = Project(root, repository.working_tree(), path, host)
        config, draft = _write_config(project, writer, dialogue)
        policy_file = root / project.folder / POLICY_FILE
        if not writer.keeps(policy_file):
            scores = draft.scores or _scores_of(project, config, dialogue)
            writer.create(policy_file, policy_text(scores, config.replicates))
            _tell_of_rules(scores, dialogue)

        env = _env_of(config)
        # The team's job comes first: a secret of the variable's own name may be meant for another address.
        of_job = {name: value for name, value in draft.expressions.items() if name in env}
        if (branch := _main_branch(repository)) != "main":
            template = template.replace("branches: [main]", f"branches: [{quoted(branch)}]")
        jobs = Jobs(path, action, toolchain=draft.toolchain, env=env | of_job)
        workflow, placed = workflows.add_to_workflow(writer, root, template, jobs)
        ignored = project.text(File(".gitignore")).splitlines()
        if _STORE not in [entry.strip("/ ") for entry in ignored]:
            writer.extend(root / ".gitignore", f"{_STORE}/\n", f"{_STORE}/")

        to_add = {name: value for name, value in env.items() if name not in of_job}
        return _steps_here(repository, project, config) + _steps_on_github(to_add, workflow, placed)


def _check(options: Options) -> None:
    if options.system is not None and (options.tests or options.command is not None):
        raise ConfigError("give --system for a function, or --command or --tests for evals, not both.")
    if options.system is None and (options.cases or options.columns):
        raise ConfigError("--cases needs the function that answers them: add --system MODULE:FUNCTION.")
    is_command_empty = options.command is not None and not options.command.strip()
    if options.system == "" or is_command_empty:
        raise ConfigError("--system or --command is empty. Give it a value, or leave it out.")


def _write_config(project: Project, writer: Writer, dialogue: Dialogue) -> tuple[Config, Draft]:
    """Write a new config and the files that it needs, unless the user has one. Return the config."""
    options = dialogue.options
    if writer.keeps(project.root / project.config):
        if options.system or options.tests or options.command:
            fix = f"To use them, delete {project.config} or choose another --config."
            dialogue.left_out.append(f"your options. {fix}")
        config = read_config(project.read(File(project.config)), project.config).value
        toolchain = toolchain_for(project, project.folder, str(config.system.commands))
        return config, Draft({}, toolchain)

    if options.system:
        draft = with_a_function(project, options.system, dialogue)
    else:
        draft = with_a_command(project, dialogue)
    config = draft.layout(project).config
    writer.create(project.root / project.config, config_text(draft.settings))
    for file, text in draft.new_files.items():
        writer.create(project.root / file, text)
    return config, draft


def _scores_of(project: Project, config: Config, dialogue: Dialogue) -> list[Score]:
    """Return the scores that the user's own config declares."""
    if results := config.system.results:
        if not results.score:
            dialogue.doubts.append(SCORES_UNSEEN)
        return [Score(name) for name in listed(results.score) or [OVERALL]]
    layout = Layout(project.tree, project.config, config)
    cases, _ = read_cases(layout.datasets, config.columns)
    declared = [evaluator.declared() for evaluator in config.evaluators]
    criteria = [criterion for criterion in declared if not criterion.pairwise] or declared
    return [Score(each.name, each.range or (0, 1), cases=independent(cases)) for each in criteria]


def _tell_of_rules(scores: list[Score], dialogue: Dialogue) -> None:
    ruled = [score.name for score in scores if not score.is_at_worst]
    dialogue.took.append(f"a rule against a regression in {some(ruled, 20)}")
    at_worst = [score.name for score in scores if score.is_at_worst]
    if at_worst:
        dialogue.left_out.append(
            f"the rules for {some(at_worst, 20)}, which no case passes yet, so that no change could make "
            f"them worse. They are comments in {POLICY_FILE}: enable each once a case passes."
        )


def _env_of(config: Config) -> dict[str, str]:
    """Return the expression by which the workflow sets each variable of a config."""
    secrets = list(config.system.secret_names)
    for evaluator in config.evaluators:
        secrets += evaluator.secret_names()
    env = {name: f"secrets.{name}" for name in secrets}
    for name in sorted(config.system.fingerprinted_variables):
        env.setdefault(name, f"vars.{name}")
    for name in _required_addresses(config):
        # An unset variable arrives empty, which some SDKs take for their provider's own address.
        env[name] += f" || 'https://{name}-is-not-set.invalid'"
    return {name: f"${{{{ {value} }}}}" for name, value in env.items()}


def _required_addresses(config: Config) -> list[str]:
    """Return the variables that say where a key goes, and have no default."""
    system = config.system
    required = system.fingerprinted_variables.intersection(required_in("\n".join(system.env.values())))
    return [name for provider in PROVIDER_VARIABLES for name in provider.addresses if name in required]


def _steps_here(repository: Repository, project: Project, config: Config) -> list[str]:
    steps = []
    needed = [*config.system.required_secrets, *_required_addresses(config)]
    unset = [name for name in needed if name not in project.host.environ]
    if unset:
        steps.append(f"Export {', '.join(unset)} here. {HOW_TO_EXPORT}")
    if not repository.is_git:
        steps.append("Run `git init` here, and commit.")
    elif not repository.find("HEAD"):
        steps.append("Make a first commit.")
    rehearse = "oloproof-action rehearse"
    if (config_file := os.path.relpath(project.root / project.config)) != DEFAULT_CONFIG:
        rehearse += f" {option('--config', config_file)}"
    return [*steps, f"See that the gate can fail, and what it will cost: {rehearse}"]


def _steps_on_github(to_add: dict[str, str], workflow: str, jobs: Jobs | None) -> list[str]:
    steps = []
    secrets = [name for name, value in to_add.items() if "secrets." in value]
    if secrets:
        steps.append(f"On GitHub, add the secrets that you use to the repository: {', '.join(secrets)}.")
    variables = [name for name in to_add if name not in secrets]
    if variables:
        steps.append(f"On GitHub, add the variables that you set here: {', '.join(variables)}.")
    if jobs is None:
        return [*steps, f"Check that {workflow} runs this config: init could not tell."]
    if jobs.action == PLACEHOLDER_ACTION:
        steps.append(f"In {workflow}, replace OWNER with the account that hosts this action.")
    require = f"On GitHub, in Settings > Rules, require the status check `{jobs.name}` for merging."
    return [*steps, "Commit and merge.", require]


def _main_branch(repository: Repository) -> str:
    if not repository.is_git:
        return "main"
    if remote := repository.git("for-each-ref", "--format=%(symref:lstrip=3)", "refs/remotes/origin/HEAD"):
        return remote
    for name in ("main", "master"):
        if repository.find(name):
            return name
    return repository.git("branch", "--show-current") or "main"
