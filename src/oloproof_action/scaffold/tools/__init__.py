"""Finds the evals that a project already has: one module for each tool."""

import os
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace

from oloproof_action.errors import ConfigError
from oloproof_action.scaffold.project import File, Project
from oloproof_action.scaffold.tools.deepeval import DeepEvalScript, DeepEvalTests
from oloproof_action.scaffold.tools.evals import Evals
from oloproof_action.scaffold.tools.inspect import Inspect
from oloproof_action.scaffold.tools.promptfoo import Promptfoo
from oloproof_action.scaffold.tools.pydantic_evals import PydanticEvals
from oloproof_action.scaffold.tools.pytest import Pytest
from oloproof_action.scaffold.tools.vitest import Vitest

# A file belongs to the first that finds it.
_TOOLS: tuple[type[Evals], ...] = (
    Promptfoo,
    Inspect,
    PydanticEvals,
    DeepEvalTests,
    DeepEvalScript,
    Pytest,
    Vitest,
)
TOOL_NAMES = ", ".join(dict.fromkeys(tool.tool for tool in _TOOLS))

_MOST_CHOICES = 20


@dataclass(frozen=True)
class Chosen:
    """A value of `--tests`."""

    path: File
    task: str = ""  # of Inspect, after an @


def find_suites(project: Project, folder: File, files: Sequence[File]) -> list[Evals]:
    """Every suite among these files, unit tests included. `folder` is the config's."""
    suites: list[Evals] = []
    for tool in _TOOLS:
        taken = {file for suite in suites for file in suite.files}
        suites += tool.find(project, folder, [file for file in files if file not in taken])
    return suites


def the_evals(suites: Sequence[Evals]) -> Evals | None:
    """The one suite that is plainly the evals. Asks if there is a choice to make."""
    plain = [part for suite in suites if (part := suite.plain_part())]
    if len(plain) == 1:
        return plain[0]
    if plain:
        raise _question("there are several suites of evals, and a config runs one.", plain)
    if not suites:
        return None
    if len(suites) == 1 and len(suites[0].files) == 1:
        return suites[0]
    raise _question("init cannot tell which of these tests are the evals.", suites)


def the_chosen(project: Project, folder: File, chosen: Sequence[Chosen]) -> Evals:
    """The suite that `--tests` names."""
    for choice in chosen:
        if not find_suites(project, folder, project.within(choice.path)):
            raise ConfigError(f"--tests names {choice.path}, which holds no tests for any of {TOOL_NAMES}.")
    suites = find_suites(project, folder, project.within(*(choice.path for choice in chosen)))
    tasks = {choice.task for choice in chosen if choice.task}
    named = [suite for suite in suites if not tasks or (isinstance(suite, Inspect) and suite.task in tasks)]
    if not named:
        raise _question(f"there is no task {', '.join(sorted(tasks))}.", suites)
    if len(named) > 1:
        raise _question("--tests names several suites, and a config runs one.", named)
    return named[0]


def without(suites: Sequence[Evals], taken: Evals) -> list[Evals]:
    """What remains of the suites once one, or a part of one, is taken."""
    remaining: list[Evals] = []
    for suite in suites:
        files = [file for file in suite.files if file not in taken.files]
        if isinstance(suite, Inspect) and suite != taken:  # another task, perhaps of the same file
            remaining.append(suite)
        elif files:
            remaining.append(replace(suite, files=files))
    return remaining


def _question(reason: str, suites: Sequence[Evals]) -> ConfigError:
    options = []
    for suite in suites:
        for choice in suite.choices():
            path = shlex.quote(os.path.relpath(suite.project.root / choice))
            options.append(f"  --tests {path}  ({suite.tool})")
    if len(options) > _MOST_CHOICES:
        options[_MOST_CHOICES:] = [f"  and {len(options) - _MOST_CHOICES:,} more"]
    lines = [
        f"{reason} Nothing was written. Run it again with your choice:",
        *options,
        "Repeat --tests for several files, or name their folder. For each further suite, run init again with "
        "--config FOLDER. If none of these are evals, name your function with --system MODULE:FUNCTION.",
    ]
    return ConfigError("\n".join(lines))
