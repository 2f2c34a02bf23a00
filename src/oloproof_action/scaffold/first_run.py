"""Runs the team's command once, or their function on a few cases, as a side would run it."""

import os
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from rich.text import Text

from oloproof_action.base.files import read_file
from oloproof_action.base.values import Json
from oloproof_action.errors import CannotRun
from oloproof_action.host import Host
from oloproof_action.resources import open_resources
from oloproof_action.sandbox.processes import ending, filled
from oloproof_action.sandbox.sandbox import Sandbox
from oloproof_action.scaffold.project import File
from oloproof_action.suite.paths import files_in_paths
from oloproof_action.suite.suite import Layout
from oloproof_action.systems.runners.functions import FunctionRunner
from oloproof_action.systems.runners.result_files import matching, output_patterns, stamps, written
from oloproof_action.systems.runners.runner import Call
from oloproof_action.systems.runners.tools import early_stop
from oloproof_action.systems.runners.worker import Role

_AT_ONCE = 2
_RESULTS = (".json", ".jsonl", ".ndjson", ".csv", ".tsv", ".xml", ".eval")
_TOOLS_OWN = {
    *("node_modules", "__pycache__", ".venv", ".uv", ".cache"),
    *(".pytest_cache", ".promptfoo", ".deepeval"),
}


@dataclass(frozen=True)
class FirstRun:
    ending: str  # such as "exited with code 1"
    printed: str
    is_complete: bool  # False if it ran out of time, was killed or broke off
    output: list[bytes]  # what it wrote to {output}
    written: list[File]  # every file that it wrote in its checkout
    data: Mapping[File, bytes]  # those that could hold results


def first_answers(layout: Layout, inputs: Sequence[Json], host: Host) -> dict[int, Json]:
    """Return a function's answers to these inputs, by position. Raise CannotRun if it gives none."""
    system = layout.config.system
    calls = [Call(position, input) for position, input in enumerate(inputs)]
    with _checkout(layout, host) as sandbox:
        runner = FunctionRunner(sandbox, str(system.callable), Role.SYSTEM, _AT_ONCE, system.timeout_s)
        with closing(runner):
            results = {call.number: result for call, result in runner.run(calls, _AT_ONCE)}
        answers = {position: result.output for position, result in results.items() if not result.failure}
        if not answers and (failure := results[0].failure):
            raise CannotRun(
                f"{system.callable} failed: {failure.kind}: {sandbox.clean_failure(failure).message}"
            )
    return answers


def run_once(layout: Layout, new_files: Mapping[File, str], host: Host) -> FirstRun:
    """Run a config's command, and return what it wrote. Raise CannotRun if its `setup` fails."""
    system = layout.config.system
    assert system.results
    with _checkout(layout, host) as sandbox:
        for file, text in new_files.items():
            (sandbox.checkout / file).write_text(text, encoding="utf-8")
        output = sandbox.home / "results.json"
        before = stamps(_files_in(sandbox.checkout))
        command = filled(system.results.command, "{output}", str(output))
        code, printed = sandbox.run(command, system.results.timeout_s)
        changed = written(before, stamps(_files_in(sandbox.checkout)))
        paths = {File(file.relative_to(sandbox.checkout)): file for file in changed}
        return FirstRun(
            ending(code),
            Text.from_ansi(printed).plain,
            is_complete=code is not None and code >= 0 and early_stop(code, printed) is None,
            output=[read_file(file) for file in matching(output_patterns(output), sandbox.cwd, sandbox.home)],
            written=list(paths),
            data={
                path: read_file(file, str(path)) for path, file in paths.items() if path.suffix in _RESULTS
            },
        )


@contextmanager
def _checkout(layout: Layout, host: Host) -> Iterator[Sandbox]:
    """Yield the working tree's files in a place of their own, installed as a side's are."""
    config, tree = layout.config, layout.tree
    files = files_in_paths(tree, config.system.paths, layout.folder)
    if config.suite_paths:
        files |= files_in_paths(tree, config.suite_paths, layout.folder)
    with (
        tempfile.TemporaryDirectory(prefix="oloproof-") as store,
        open_resources(layout, host, Path(store)) as resources,
        closing(Sandbox(config.system, layout.folder, resources)) as sandbox,
    ):
        sandbox.fill((tree, files))
        yield sandbox


def _files_in(checkout: Path) -> Iterator[Path]:
    for folder, subfolders, names in os.walk(checkout):
        subfolders[:] = [name for name in subfolders if name not in _TOOLS_OWN]
        for name in names:
            if (file := Path(folder, name)).is_file() and not file.is_symlink():
                yield file
