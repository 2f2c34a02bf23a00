"""What the config alone shows to be amiss with how the systems will be run. Said before the first call."""

import os
from collections.abc import Iterator, Mapping
from contextlib import suppress

from oloproof_action.base.git import SYMLINK
from oloproof_action.base.text import some
from oloproof_action.errors import CannotRun
from oloproof_action.host import Host, is_runner_credential
from oloproof_action.records import Side
from oloproof_action.sandbox.processes import shown
from oloproof_action.sandbox.working_trees import WorkingTrees
from oloproof_action.suite.config import Config
from oloproof_action.suite.system import SIDE
from oloproof_action.suite.variables import expand, withheld
from oloproof_action.systems.systems import System


def system_warnings(config: Config, systems: Mapping[Side, System], host: Host) -> list[str]:
    warnings = [withheld(name) for name in config.system.optional_secrets if is_runner_credential(name)]
    if "base" in systems and systems["base"].fingerprint != systems["head"].fingerprint:
        warnings += _ignored_files_in_use(systems, host)
    return warnings


def _ignored_files_in_use(systems: Mapping[Side, System], host: Host) -> Iterator[str]:
    """Yield a warning of paths into the working tree that neither side has, such as a model's."""
    trees = WorkingTrees([system.tree for system in systems.values()])
    paths = set()
    for text in _texts_with_paths(systems["head"], host):
        for reference in trees.references(text):
            if not reference.is_compared and not SIDE.search(text):
                paths.add(reference.inside)
    if paths:
        yield (
            f"Both sides are given the one {some(sorted(paths))} in your working tree, which git does not "
            "track, so no change to it is compared. If it is made from your code, make it in system.setup."
        )


def _texts_with_paths(system: System, host: Host) -> Iterator[str]:
    spec = system.spec
    yield host.environ.get("PATH", "")
    yield from map(shown, spec.commands)
    for value in spec.env.values():
        with suppress(CannotRun):  # the run will say what is not set
            yield expand(value, host.environ)
    links = {path: entry for path, entry in system.files.items() if entry.mode == SYMLINK}
    yield from map(os.fsdecode, system.tree.read_all(links).values())
