"""The action's entry point: one event in, an exit code out.

A pull request goes through `gate`, which has `evaluation` decide it and `announcement` report it.
A comment goes through `bot`. The two meet only in the `ledger`.
"""

import traceback
from collections.abc import Mapping

from oloproof_action.errors import ConfigError
from oloproof_action.github.bot import answer_comment
from oloproof_action.github.cancellation import Cancellation
from oloproof_action.github.check_job import run_gate
from oloproof_action.github.client import Client
from oloproof_action.github.events import NothingToDo, find_target
from oloproof_action.github.job import Job
from oloproof_action.github.output import JobOutput
from oloproof_action.github.retries import ApiError
from oloproof_action.github.settings import read_settings

__all__ = ["main"]


def main(environ: Mapping[str, str]) -> int:
    output = JobOutput(environ)
    cancellation = Cancellation()
    try:
        settings = read_settings(environ)
        output = JobOutput(environ, settings.token)
        job = Job(settings, output, Client(settings, cancellation.wait), cancellation)
        with cancellation.listening():
            if settings.event != "issue_comment":
                return run_gate(job, find_target(job))
            answer_comment(job)
    except NothingToDo as reason:
        output.log(f"Nothing to do. {reason}")
    except ConfigError as error:
        output.annotate("error", str(error))
        return 2
    except ApiError as error:
        output.annotate("error", str(error))
        return 5
    except Exception:  # Python's own exit code, 1, would read as FAIL
        output.log(traceback.format_exc())
        output.annotate("error", "oloproof-action itself crashed. The log has the traceback.")
        return 5
    return 0
