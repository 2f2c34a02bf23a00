"""One run of the check, from the pending status to the exit code. However it ends, it is reported."""

from contextlib import suppress

from oloproof_action.errors import Cause, ConfigError
from oloproof_action.gather.stops import problem_of, stopped
from oloproof_action.github.announcement import Announcement, Retargeted
from oloproof_action.github.earlier_runs import EarlierRuns, recall
from oloproof_action.github.evaluation import evaluate
from oloproof_action.github.events import Target
from oloproof_action.github.inheritance import inherit_approval, standing_result
from oloproof_action.github.job import Job
from oloproof_action.github.workspace import Workspace
from oloproof_action.records import Problem, Result, RunState
from oloproof_action.report import annotations, headings, markdown, terminal


def run_gate(job: Job, target: Target) -> int:
    """Decide the target, reports that, and return the job's exit code."""
    workspace = Workspace(job.settings)
    try:
        with suppress(ConfigError):  # about a folder: the evaluation meets it again, and reports it
            if standing := standing_result(job, target):
                # End as the earlier job did, for the steps that depend on this job, and post nothing.
                workspace.write(standing, job.output)
                _set_outcome(job, standing)
                job.output.log(f"Only the title or description was edited, so {standing.outcome} stands.")
                return standing.exit_code
        return _evaluate_and_report(job, target, workspace)
    finally:
        workspace.hand_back()


def _evaluate_and_report(job: Job, target: Target, workspace: Workspace) -> int:
    announcement = Announcement(job, target)
    earlier = EarlierRuns()
    try:
        announcement.start()
        if target.pull:
            earlier = recall(job, target.pull)
        announcement.confirm_base()
        with job.cancellation.interruptible():
            decided = evaluate(job, target, earlier)
        announcement.refresh()
        announcement.confirm_base()
        announcement.confirm_name(decided)
        result = inherit_approval(decided, target, announcement.ledger or earlier.ledger)
        result = earlier.shown_in(result, target)
        report = _render(job, result)
        workspace.write(result, job.output)
    except (Exception, KeyboardInterrupt) as error:
        with suppress(Exception):  # each of these two steps may be the very one that failed
            announcement.refresh()
        decided = result = earlier.shown_in(_stopped(error), target)
        report = _render(job, result)
        with suppress(Exception):
            workspace.write(result, job.output)
    announcement.finish(earlier, decided, result, report)
    _set_outcome(job, result)
    job.output.summarise(report)
    job.output.log(terminal.render(result))
    _annotate(job, result)
    return result.exit_code


def _stopped(error: BaseException) -> Result:
    if isinstance(error, Retargeted):
        return stopped(Problem(RunState.CANCELLED, Cause.RETARGETED, str(error)))
    return stopped(problem_of(error))


def _render(job: Job, result: Result) -> str:
    settings = job.settings
    return markdown.render(
        result, name=settings.name, on_github=True, run_url=settings.run_url, report_url=settings.report_url
    )


def _set_outcome(job: Job, result: Result) -> None:
    job.output.set_outputs(decision=result.decision or "", action=result.action, run_state=result.run_state)


def _annotate(job: Job, result: Result) -> None:
    if result.exit_code:
        message = result.problem.message if result.problem else headings.headline(result)
        title = f"{job.settings.name}: {result.outcome}"
        job.output.annotate("error", message, title=title)
    level = "error" if result.exit_code == 1 else "warning"
    for note in annotations.annotations(result):
        job.output.annotate(level, note.message, file=note.file, line=note.line, title=note.title)
