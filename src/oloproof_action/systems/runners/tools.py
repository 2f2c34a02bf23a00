"""A `results` system: the team's own eval tool, run on one side's checkout with the head's tests."""

import re
import shlex
from collections import Counter
from pathlib import Path

from msgspec.structs import replace

from oloproof_action.base.files import read_file
from oloproof_action.base.text import count, some
from oloproof_action.errors import CannotRun, ConfigError
from oloproof_action.failures.origins import OUTAGE_EXIT_CODE
from oloproof_action.failures.printed import last_error
from oloproof_action.importers import formats
from oloproof_action.importers.rows import Imported
from oloproof_action.importers.wide import WideColumns
from oloproof_action.records import Failure, Origin, Reason, Refusal
from oloproof_action.records.measurements import Record
from oloproof_action.replay.side import SideReplay
from oloproof_action.resources import Resources
from oloproof_action.sandbox.environment import hash_seed
from oloproof_action.sandbox.processes import ending, filled, shown
from oloproof_action.sandbox.sandbox import Sandbox
from oloproof_action.suite.model import listed
from oloproof_action.systems.runners.result_files import matching, output_patterns, stamps, written
from oloproof_action.systems.systems import System
from oloproof_action.systems.turns import Turns

_PYTEST_GAVE_UP = re.compile(
    r"^(!{3,} (stopping after |Interrupted: |.*Exit: |KeyboardInterrupt)|INTERNALERROR> ).*", re.MULTILINE
)
_JEST_DID_NOT_LOAD = "● Test suite failed to run"  # its JUnit file leaves such tests out
# The last lines of a program that an exception ended, in Python and in Node.
_UNCAUGHT = re.compile(r"^(  File .*, line \d+.*\n( .*\n)*[\w.]+(: .*)?|Node\.js v[\d.]+)\Z", re.MULTILINE)
_KILLED = (124, 130, 134, 137, 139, 143)  # as `timeout` and a shell report a signal


class Tool:
    def __init__(self, system: System, resources: Resources, replay: SideReplay | None = None) -> None:
        assert system.spec.results
        self._spec = system.spec.results
        self._system = system
        self._redact = resources.redact
        self._turns = Turns(system, resources, replay)
        self._runs = 0
        self.unset_secrets = system.spec.unset_secrets(resources.host.environ)

    def run(self, repeat: int) -> Imported:
        """Run the tool once, and return its results. Raise CannotRun if it scored no case."""
        with self._turns.turn():
            return self._run_in(self._turns.sandbox(), repeat)

    def close(self) -> None:
        self._turns.close()

    def _run_in(self, sandbox: Sandbox, repeat: int) -> Imported:
        self._runs += 1
        output = sandbox.home / f"results-{self._runs}.json"  # some tools choose their format by the ending
        pytest_report = sandbox.home / f"pytest-{self._runs}.xml"
        patterns = listed(self._spec.file) or output_patterns(output)
        before = stamps(matching(patterns, sandbox.cwd, sandbox.home))
        command = filled(self._spec.command, "{output}", str(output))
        variables = self._for_pytest(sandbox, pytest_report) | hash_seed(repeat)
        code, printed = sandbox.run(command, self._spec.timeout_s, variables)
        files = written(before, stamps(matching(patterns, sandbox.cwd, sandbox.home)))
        if code is None or code < 0 or not files:
            message = f"`{shown(self._spec.command)}` {ending(code)}"
            if not files:
                expected = " or ".join(listed(self._spec.file)) or "{output}"
                message += f" and wrote no {expected}"
            raise CannotRun(f"{message}.", printed)
        try:
            results = self._read(files, pytest_report, sandbox.checkout)
        except ConfigError as error:
            raise CannotRun(self._redact(f"The tool's file cannot be used: {error}"), printed) from None
        for file in set(files) - before.keys():
            file.unlink()  # or a script that appends to its file, or resumes from it, would repeat this run
        unset = [name for name in self.unset_secrets if not sandbox.environ.get(name)]  # nor a placeholder
        if not results.has_scores:
            raise CannotRun(f"The tool's file has no score for any case. {_cause(results)}".strip(), printed)
        if code == OUTAGE_EXIT_CODE:
            judgments = [_excused(judgment) for judgment in results.judgments]
            executions = [_excused(execution) for execution in results.executions]
            results = replace(results, judgments=judgments, executions=executions)
        stopped = results.stopped or early_stop(code, printed)
        results = replace(results, stopped=stopped, exit_code=code)
        return replace(results, refusal=_skipped_without(unset, results) or _failed_unseen(results))

    def _for_pytest(self, sandbox: Sandbox, report: Path) -> dict[str, str]:
        """Return the variables by which a pytest that the command starts shows what its file would hide."""
        variables = {"OLOPROOF_FIRST_TRY": "1"}  # loads boot/pytest_plugin
        settings = [shown(self._spec.command), self._spec.format or "", *self._system.spec.env]
        if "deepeval" in " ".join(settings).lower():  # its file holds only its metrics
            own_options = sandbox.environ.get("PYTEST_ADDOPTS", "")
            variables["PYTEST_ADDOPTS"] = f"--junitxml={shlex.quote(str(report))} {own_options}"
        return variables

    def _read(self, files: list[Path], pytest_report: Path, checkout: Path) -> Imported:
        spec = self._spec
        side = self._system.side
        contents = [_without_path(read_file(file, file.name), checkout) for file in files]
        report = b""
        if pytest_report.is_file() and not pytest_report.is_symlink():
            report = _without_path(read_file(pytest_report, "pytest's report"), checkout)
        columns = WideColumns(listed(spec.id), listed(spec.score), spec.rows, spec.optional, spec.passing)
        name = f"the {side}'s results"
        return formats.read(contents, name, side, spec.format, spec.range, self._redact, columns, report)


def early_stop(code: int, printed: str) -> Failure | None:
    """Return why a tool did not run every case, if its exit code or its last words show that."""
    if code == 0:
        return None
    if code == OUTAGE_EXIT_CODE:
        return _stopped("it declared an outage", Origin.PROVIDER)
    if gave_up := _PYTEST_GAVE_UP.search(printed):
        return _stopped(gave_up[0].strip("! "), Origin.SYSTEM)
    if _JEST_DID_NOT_LOAD in printed:
        return _stopped("a file of tests did not load", Origin.SYSTEM)
    error = last_error(printed)
    if error and error.name != "AssertionError" and _UNCAUGHT.search(printed):
        return _stopped(f"{error.name}: {error.message}".rstrip(": "), error.origin)
    if code in _KILLED:
        return _stopped(f"it was killed, with exit code {code}", Origin.UNKNOWN)
    return None


def _stopped(message: str, origin: Origin) -> Failure:
    return Failure("tool stopped early", message, permanent=origin is Origin.SYSTEM, origin=origin)


def _without_path(content: bytes, checkout: Path) -> bytes:
    """Return a file with paths from the repository's root. Each run has a checkout of another name."""
    if content.startswith(b"PK"):  # an archive, whose bytes cannot be edited
        return content
    for path in (checkout.resolve(), checkout):
        content = content.replace(bytes(path) + b"/", b"")
    return content


def _cause(results: Imported) -> str:
    """Return the commonest error in a file that has no score."""
    if results.stopped:
        return results.stopped.message
    errors = {each.case_id: each.failure.message for each in results.judgments if each.failure}
    if not errors:
        return "Every test was skipped."
    [(message, cases)] = Counter(errors.values()).most_common(1)
    return f"{cases:,} of {len(results.cases):,} say: {message}"


def _excused(record: Record) -> Record:
    """Return a record whose error, unless it points at the code, belongs to the outage that was declared."""
    if record.failure is None or record.failure.origin is not Origin.UNKNOWN:
        return record
    return replace(record, failure=replace(record.failure, origin=Origin.PROVIDER))


def _skipped_without(unset: list[str], results: Imported) -> Refusal | None:
    """Return a refusal if tests were skipped while a secret was unset. They may be all that ask a model."""
    skipped = len(results.cases) - len(results.graded_cases)
    if not (unset and skipped):
        return None
    sentence = f"{count(skipped, 'test was', 'tests were')} skipped while {some(unset)} was not set."
    return Refusal(Reason.TESTS_SKIPPED, sentence, "Set it, or take it out of the config.")


def _failed_unseen(results: Imported) -> Refusal | None:
    """Return a refusal if the tool says that it failed, while all that its file holds has passed."""
    if results.exit_code == 0 or results.stopped or results.failings:
        return None
    return Refusal(
        Reason.FAILURE_NOT_IN_RESULTS,
        f"The tool exited with {results.exit_code}, but its file shows no case that failed.",
        "Run the command to see what failed, and have the file record it.",
    )
