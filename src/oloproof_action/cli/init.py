"""`init`: a suite that runs at once, its policy and the workflow. It overwrites nothing."""

import os
import posixpath
import re
import shlex
import textwrap
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from oloproof_action.cli.bundled import example
from oloproof_action.cli.options import DEFAULT_CONFIG, ConfigOption, local_host
from oloproof_action.errors import ConfigError

if TYPE_CHECKING:
    from oloproof_action.git import Repository
    from oloproof_action.scaffold.survey import Survey

WORKFLOW = ".github/workflows/oloproof.yml"

SystemOption = Annotated[
    str | None, typer.Option("--system", metavar="MODULE:FUNCTION", help="Your system, such as app:answer.")
]


def init(system: SystemOption = None, config: ConfigOption = DEFAULT_CONFIG) -> None:
    """Write a suite that runs at once, its policy and the workflow. Overwrites nothing."""
    from oloproof_action.scaffold import files
    from oloproof_action.scaffold.survey import Survey
    from oloproof_action.suite import targets
    from oloproof_action.suite.formats.documents import read_config
    from oloproof_action.suite.suite import open_repository

    if system is not None and not targets.is_target(system):
        raise ConfigError(f"write --system {targets.HOW}.")
    if config.suffix not in (".yaml", ".yml") and not config.is_file():
        config /= DEFAULT_CONFIG  # a folder, which need not exist yet
    host = local_host()
    with open_repository(config, host) as (repository, path):
        root, folder, branch = repository.root, posixpath.dirname(path), _main_branch(repository)
        has_base = repository.is_git and repository.find("HEAD")
        names = [
            posixpath.relpath(name, folder or ".") for name in repository.working_tree().files(["."], folder)
        ]
        config = root / path
        steps: list[str] = []
        if config.exists():
            _write(config, "")
            reach = _complete_suite(repository, path)
        else:
            reach, steps = _write_suite(config, system, Survey(config.parent, names, host.environ))
    written = read_config(config.read_bytes(), path).value
    keys = [name for evaluator in written.evaluators for name in evaluator.secret_names()]
    secrets = list(dict.fromkeys([*written.system.secret_names, *keys]))
    template = example("workflows/basic.yml").read_text(encoding="utf-8")
    needs_node = re.search(r"\b(node|npm|npx)\b", f"{written.system.setup} {written.system.results}")
    _write(root / WORKFLOW, files.workflow(template, path, branch, secrets, bool(needs_node)))
    _ignore(root / ".gitignore", files.STORE)

    shown = os.path.relpath(config)
    option = "" if shown == str(DEFAULT_CONFIG) else f" --config {shlex.quote(shown)}"
    if secrets:
        steps.append(f"Export {', '.join(secrets)} here, and add the same to the repository's secrets.")
    if not has_base:
        steps.append("Make a first commit." if repository.is_git else "Run `git init` here, and commit.")
    steps += [
        f"Try it: oloproof-action compare --base {shlex.quote(branch)}{option}",
        f"In {WORKFLOW}, replace OWNER with the account that hosts this action. Commit and merge.",
        "On GitHub, in Settings > Rules, require the status check `oloproof` for merging.",
    ]
    if reach:
        typer.echo("\n" + textwrap.fill(f"{reach} The `plan` command tells more.", 100))
    typer.echo("\nNext:")
    for number, step in enumerate(steps, 1):
        typer.echo(
            textwrap.fill(f"  {number}. {step}", 120, subsequent_indent="     ", break_on_hyphens=False)
        )


def _write_suite(config: Path, target: str | None, survey: "Survey") -> tuple[str, list[str]]:
    """Returns what the suite can decide, and the steps that it still needs."""
    from oloproof_action.importers.rows import OVERALL
    from oloproof_action.scaffold import files
    from oloproof_action.suite.cases import read_cases
    from oloproof_action.suite.suite import POLICY_FILE
    from oloproof_action.wording import some

    existing = None if target else survey.existing()
    if existing:
        typer.echo(f"Found a suite for {existing.tool}, which will run on both sides.")
        metric, count = OVERALL, existing.cases
        check = (
            f"Check the command in {config.name}. Its suite_paths ({some(existing.suite_paths, 8)}) must "
            "have every file that grades and none of the system's: both sides get the head's copy of them."
        )
        steps = [f"{check} {existing.note}".strip()]
    else:
        dataset = config.with_name(files.DATASET)
        _write(dataset, files.cases(not target, survey.input_keys(target) if target else ()))
        cases, _ = read_cases({os.path.relpath(dataset): dataset.read_bytes()})
        metric, count = (
            "answers" if target else "correct",
            len({case.group_id or case.input_key for case in cases}),
        )
        change = "choose how answers are checked" if target else "name your own system"
        steps = [
            f"Put your own cases in {dataset.name}, and {change} in {config.name}. "
            "Do that before you merge these files: after that, removing a case needs a review."
        ]
    _write(config, files.config(survey, target, existing))
    if _write(config.with_name(POLICY_FILE), files.policy(metric, count, floor=not existing)):
        return files.reach(count), steps
    return "", steps


def _complete_suite(repository: "Repository", path: str) -> str:
    """Gives a config that was there already a policy, if it has none. Returns what that can decide."""
    from oloproof_action.importers.rows import OVERALL
    from oloproof_action.infer.groups import group_labels
    from oloproof_action.scaffold import files
    from oloproof_action.suite.cases import read_cases
    from oloproof_action.suite.formats.documents import read_config
    from oloproof_action.suite.suite import POLICY_FILE, Layout

    config = repository.root / path
    if os.path.lexists(policy := config.with_name(POLICY_FILE)):
        return ""
    layout = Layout(repository.working_tree(), path, read_config(config.read_bytes(), path).value)
    count = len(set(group_labels(read_cases(layout.datasets)[0])))
    criteria = sorted((e.declared() for e in layout.config.evaluators), key=lambda c: not c.pass_fail)
    _write(policy, files.policy(criteria[0].name if criteria else OVERALL, count, floor=False))
    return files.reach(count)


def _main_branch(repository: "Repository") -> str:
    if not repository.is_git:
        return "main"
    remote = repository.git("for-each-ref", "--format=%(symref:lstrip=3)", "refs/remotes/origin/HEAD")
    usual = next((name for name in ("main", "master") if repository.find(name)), None)
    return remote or usual or repository.git("branch", "--show-current") or "main"


def _write(file: Path, text: str) -> bool:
    if os.path.lexists(file):
        typer.echo(f"Kept   {os.path.relpath(file)}, which was there already")
        return False
    _append(file, text)
    typer.echo(f"Wrote  {os.path.relpath(file)}")
    return True


def _ignore(file: Path, entry: str) -> None:
    content = file.read_bytes() if file.is_file() else b""
    if entry.strip("/").encode() not in (line.strip().strip(b"/") for line in content.splitlines()):
        _append(file, f"\n{entry}\n" if content and not content.endswith(b"\n") else f"{entry}\n")
        typer.echo(f"Added  {entry} to {os.path.relpath(file)}")


def _append(file: Path, text: str) -> None:
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        with file.open("a", encoding="utf-8") as out:
            out.write(text)
    except OSError as error:
        raise ConfigError(f"cannot write {file}: {error.strerror}. Fix that and run init again.") from None
