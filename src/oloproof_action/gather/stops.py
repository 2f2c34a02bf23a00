"""However a run ends early, it ends in a Result that blocks and blames nobody."""

import errno
import tempfile
import traceback
from collections.abc import Callable

from msgspec.structs import replace

from oloproof_action.errors import CannotRun, Cause, ConfigError
from oloproof_action.failures.printed import last_error
from oloproof_action.records import Evidence, Measurements, Origin, Problem, Result, RunState, Stopped


def problem_of(error: BaseException, redact: Callable[[str], str] = str) -> Problem:
    """Return the problem that an exception stands for, without any secret that it quotes."""
    match error:
        case ConfigError():
            return Problem(RunState.CONFIG_ERROR, Cause.BAD_CONFIG, redact(str(error)))
        case CannotRun():
            state = RunState.PARTIAL if error.reason is Cause.BUDGET else RunState.RUN_ERROR
            raised = last_error(error.detail)
            in_code = raised is not None and raised.origin is Origin.SYSTEM
            return Problem(state, error.reason, redact(str(error)), redact(error.detail), in_code)
        case OSError(errno=errno.ENOSPC | errno.EDQUOT):
            message = (
                f"The disk is full. Each side is checked out under {tempfile.gettempdir()}: "
                "free some space, or set TMPDIR to a folder on a larger disk."
            )
            return Problem(RunState.RUN_ERROR, Cause.CANNOT_RUN, message, redact(str(error)))
        case KeyboardInterrupt():
            message = "The run was interrupted. Any answers so far are stored."
            return Problem(RunState.CANCELLED, Cause.CANCELLED, message)
    message = "oloproof-action itself crashed, which says nothing about this change. Please report it."
    detail = "".join(traceback.format_exception(error))
    return Problem(RunState.RUN_ERROR, Cause.CRASH, message, redact(detail))


def stopped(problem: Problem, so_far: Evidence | None = None) -> Result:
    """Return the result of a run that ended in this problem, with no measurements."""
    evidence = replace(so_far or Evidence(), stop=problem, measurements=Measurements())
    return Result(evidence, Stopped(problem), evidence.notices)
