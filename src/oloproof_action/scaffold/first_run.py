"""Runs the team's command once, or their function on a few cases, as a side would run it."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from rich.text import Text

from oloproof_action.base.files import read_file
from oloproof_action.base.values import Json
from oloproof_action.errors import CannotRun
from oloproof_action.host import Host
from oloproof_action.resources import open_resources
from oloproof_action.sandbox.processes import filled
from oloproof_action.sandbox.sandbox import Sandbox
from oloproof_action.scaffold.project import File
from oloproof_action.suite.paths import files_in_paths
from oloproof_action.suite.suite import Layout
from oloproof_action.systems.runners.functions import FunctionRunner
from oloproof_action.systems.runners.result_files import matching, output_patterns, stamps, written
from oloproof_action.systems.runners.runner import Call
from oloproof_action.systems.runners.worker import Role

_AT_ONCE = 2
_RESULTS = (".json", ".jsonl", ".ndjson", ".csv", ".tsv", ".xml", ".eval")
_TOOLS_OWN = {
    *("node_modules", "__pycache__", ".venv", ".uv", ".cache"),
    *(".pytest_cache", ".promptfoo", ".deepeval"),
}


class FirstRun(NamedTuple):
    code: int | None  # None if it ran out of time
    printed: str
    output: list[bytes]  # what it wrote to {output}
    written: dict[
        File, bytes
    ]  # each file that it wrote in its checkout, with any content that could be results


def first_answers(layout: Layout, inputs: list[Json], host: Host) -> dict[int, Json]:
    """Return a function's answers to these inputs, by position. Raise CannotRun if it gives none."""
    system = layout.config.system
    calls = [Call(position, input) for position, input in enumerate(inputs)]
    with _checkout(layout, host) as sandbox:
        runner = FunctionRunner(sandbox, str(system.callable), Role.SYSTEM, _AT_ONCE, system.timeout_s)
        with closing(runner):
            results = {call.number: result for call, result in runner.run(calls, _AT_ONCE)}
        answers = {position: result.output for position, result in results.items() if not result.failure}
        if not answers and (failure := results[0].failure):
            message = sandbox.clean_failure(failure).message
            raise CannotRun(f"{system.callable} failed: {failure.kind}: {message}")
    return answers


def run_once(layout: Layout, new_files: dict[File, str], host: Host) -> FirstRun:
    """Run a config's command, and return what it wrote. Raise CannotRun if it cannot be started."""
    spec = layout.config.system.results
    assert spec
    with _checkout(layout, host) as sandbox:
        for file, text in new_files.items():
            (sandbox.checkout / file).write_text(text, encoding="utf-8")
        output = sandbox.home / "results.json"
        before = stamps(_files_in(sandbox.checkout))
        command = filled(spec.command, "{output}", str(output))
        code, printed = sandbox.run(command, spec.timeout_s)
        contents = {}
        for on_disk in written(before, stamps(_files_in(sandbox.checkout))):
            file = File(on_disk.relative_to(sandbox.checkout))
            if file.suffix in _RESULTS:
                contents[file] = read_file(on_disk, str(file))
            else:
                contents[file] = b""
        output_files = matching(output_patterns(output), sandbox.cwd, sandbox.home)
        outputs = [read_file(path) for path in output_files]
        return FirstRun(code, Text.from_ansi(printed).plain, outputs, contents)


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
