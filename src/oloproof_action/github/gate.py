"""One run of the check, from the pending status to the exit code. However it ends, it is reported."""

from contextlib import suppress

from oloproof_action.errors import Cause
from oloproof_action.github.announcement import Announcement, Retargeted
from oloproof_action.github.events import Target
from oloproof_action.github.history import History, recall
from oloproof_action.github.job import Job
from oloproof_action.github.workspace import Workspace
from oloproof_action.records import Problem, Result, RunState
from oloproof_action.report import annotations, markdown, sentences, terminal
from oloproof_action.runs.stops import problem_of, stopped


def run_gate(job: Job, target: Target) -> int:
    announcement, workspace, history = Announcement(job, target), Workspace(job.settings), History()
    try:
        announcement.start()
        history = recall(job, target.pull) if target.pull else history
        announcement.confirm_base()
        with job.cancellation.interruptible():
            from oloproof_action.github import evaluation  # heavy, so only once the status is pending

            decided = evaluation.evaluate(job, target, history)
        announcement.look_again()
        announcement.confirm_base()
        announcement.confirm_name(decided)
        result = evaluation.with_approval(decided, target, announcement.ledger or history.ledger)
        result = history.shown_in(result, target)
        report = _render(job, result)
        job.runner.set_outputs(result=workspace.write(result))
    except (Exception, KeyboardInterrupt) as error:
        with suppress(Exception):  # each of these two steps may be the very one that failed
            announcement.look_again()
        decided = result = history.shown_in(_stopped(error), target)
        report = _render(job, result)
        with suppress(Exception):
            job.runner.set_outputs(result=workspace.write(result))
    try:
        announcement.finish(history, decided, result, report)
        _tell_runner(job, result, report)
    finally:
        workspace.hand_back()
    return result.exit_code


def _stopped(error: BaseException) -> Result:
    if isinstance(error, Retargeted):
        return stopped(Problem(RunState.CANCELLED, Cause.RETARGETED, str(error)))
    return stopped(problem_of(error))


def _render(job: Job, result: Result) -> str:
    return markdown.render(result, name=job.settings.name, on_github=True, run_url=job.settings.run_url)


def _tell_runner(job: Job, result: Result, report: str) -> None:
    runner = job.runner
    runner.set_outputs(decision=result.decision or "", action=result.action, run_state=result.run_state)
    runner.summarise(report)
    runner.log(terminal.render(result))
    if result.exit_code:
        message = result.problem.message if result.problem else sentences.headline(result)
        runner.annotate("error", message, title=f"{job.settings.name}: {result.outcome}")
    for note in annotations.annotations(result):
        level = "error" if result.exit_code == 1 else "warning"
        runner.annotate(level, note.message, file=note.file, line=note.line, title=note.title)
