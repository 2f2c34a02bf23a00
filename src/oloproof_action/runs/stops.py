"""However a run ends early, it ends in a Result that blocks and blames nobody."""

import traceback
from collections.abc import Callable
from dataclasses import replace

from oloproof_action.errors import CannotRun, ConfigError
from oloproof_action.records import Action, Evidence, Measurements, Problem, Result, RunState


def guarded(run: Callable[[], Result], known: Evidence, redact: Callable[[str], str] = str) -> Result:
    try:
        return run()
    except (Exception, KeyboardInterrupt) as error:
        problem = problem_of(error)
    return stopped(replace(problem, message=redact(problem.message), detail=redact(problem.detail)), known)


def problem_of(error: BaseException) -> Problem:
    match error:
        case ConfigError():
            return Problem(RunState.CONFIG_ERROR, "bad_config", str(error))
        case CannotRun():
            state = RunState.PARTIAL if error.reason == "budget" else RunState.RUN_ERROR
            return Problem(state, error.reason, str(error), error.detail)
        case KeyboardInterrupt():
            return Problem(
                RunState.CANCELLED, "cancelled", "The run was interrupted. Any answers so far are stored."
            )
    message = "oloproof-action itself crashed, which says nothing about this change. Please report it."
    return Problem(RunState.RUN_ERROR, "crash", message, "".join(traceback.format_exception(error)))


def stopped(problem: Problem, known: Evidence | None = None) -> Result:
    evidence = replace(known or Evidence(), problem=problem, measurements=Measurements())
    return Result(evidence, None, Action.BLOCK, problem, notices=evidence.notices)
