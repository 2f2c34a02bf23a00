"""A `results` system: the team's own eval tool, run on one side's checkout with the head's tests."""

import re

from oloproof_action.base.files import read_file
from oloproof_action.errors import CannotRun, ConfigError
from oloproof_action.failures.origins import OUTAGE_EXIT_CODE, origin_of_class
from oloproof_action.records import Failure
from oloproof_action.records.execution import Origin
from oloproof_action.replay.side import SideReplay
from oloproof_action.resources import Resources
from oloproof_action.sandbox.processes import ending, filled, shown
from oloproof_action.sandbox.sandbox import Sandbox
from oloproof_action.suite.model import listed
from oloproof_action.systems.runners.result_files import matching, output_patterns, stamps, written
from oloproof_action.systems.systems import System
from oloproof_action.systems.turns import Turns

_PYTEST_GAVE_UP = re.compile(r"^!{3,} (stopping after .*|Interrupted: .*|.*Exit: .*) !{3,}$", re.MULTILINE)
_JEST_DID_NOT_LOAD = "● Test suite failed to run"  # its JUnit file leaves such tests out
_TRACEBACK = re.compile(r"^  File .*, line \d+.*\n(?: .*\n)*([\w.]+)(?:: .*)?\Z", re.MULTILINE)


class Tool:
    def __init__(self, system: System, resources: Resources, replay: SideReplay | None = None) -> None:
        assert system.spec.results
        self.spec = system.spec.results
        self._turns = Turns(system, resources, replay)
        self._runs = 0

    def run(self) -> tuple[list[bytes], str, Failure | None]:
        """Run the tool once. Return what it wrote, what it printed, and why it stopped early, if it did."""
        with self._turns.turn():
            return self._run_in(self._turns.sandbox())

    def close(self) -> None:
        self._turns.close()

    def _run_in(self, sandbox: Sandbox) -> tuple[list[bytes], str, Failure | None]:
        self._runs += 1
        output = sandbox.home / f"results-{self._runs}.json"  # some tools choose their format by the ending
        patterns = listed(self.spec.file) or output_patterns(output)
        before = stamps(matching(patterns, sandbox.cwd, sandbox.home))
        code, printed = sandbox.run(filled(self.spec.command, "{output}", str(output)), self.spec.timeout_s)
        files = written(before, stamps(matching(patterns, sandbox.cwd, sandbox.home)))
        if code is None or code < 0 or not files:
            lacking = "" if files else f" and wrote no {' or '.join(listed(self.spec.file)) or '{output}'}"
            raise CannotRun(f"`{shown(self.spec.command)}` {ending(code)}{lacking}.", printed)
        try:
            contents = [read_file(file, file.name) for file in files]
        except ConfigError as error:
            raise CannotRun(f"The tool's file cannot be used: {error}", printed) from None
        for file in set(files) - before.keys():
            file.unlink()  # or a script that appends to its file, or resumes from it, would repeat this run
        return contents, printed, early_stop(code, printed)


def early_stop(code: int, printed: str) -> Failure | None:
    """Return why a tool did not run every case, if its exit code or its last words show that."""
    if code == 0:
        return None
    if code == OUTAGE_EXIT_CODE:
        return _stopped("it declared an outage", Origin.PROVIDER)
    if gave_up := _PYTEST_GAVE_UP.search(printed):
        return _stopped(gave_up[1], Origin.SYSTEM)
    if _JEST_DID_NOT_LOAD in printed:
        return _stopped("a file of tests did not load", Origin.SYSTEM)
    traceback = _TRACEBACK.search(printed)
    if traceback and traceback[1] != "AssertionError":
        return _stopped(traceback[0].rpartition("\n")[2], origin_of_class(traceback[1]))
    return None


def _stopped(message: str, origin: Origin) -> Failure:
    return Failure("tool stopped early", message, permanent=origin is Origin.SYSTEM, origin=origin)
