"""The action's entry point: one event in, an exit code out.

A pull request goes through `check_job`, which has `evaluation` decide it and `announcement` report it.
A comment goes through `bot`. The two meet only in the `ledger`.
"""

import traceback
from collections.abc import Mapping

from oloproof_action.errors import ConfigError
from oloproof_action.github.client import Client
from oloproof_action.github.events import NothingToDo, find_target
from oloproof_action.github.job import Cancellation, Job, JobOutput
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
            return _answer_event(job)
    except NothingToDo as reason:
        output.log(f"Nothing to do. {reason}")
        return 0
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


def _answer_event(job: Job) -> int:
    """Do the job that the event asks for, and import only that: a comment needs no pipeline."""
    if job.settings.event == "issue_comment":
        from oloproof_action.github.bot import answer_comment

        answer_comment(job)
        return 0
    from oloproof_action.github.check_job import run_gate

    return run_gate(job, find_target(job))
