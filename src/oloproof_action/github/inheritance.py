"""Takes over a decision from the ledger, where a job would only put the same question again."""

from oloproof_action.base.values import dig
from oloproof_action.decide.release import approve
from oloproof_action.github.check import read_ledger
from oloproof_action.github.entries import Approved, Finished
from oloproof_action.github.events import NothingToDo, Target
from oloproof_action.github.job import Job
from oloproof_action.github.ledger import Ledger
from oloproof_action.github.settings import Settings
from oloproof_action.github.workspace import Workspace
from oloproof_action.host import Host
from oloproof_action.pipeline import Request, identify
from oloproof_action.records import BUILT_IN, Decision, Evidence, Inherited, Reason, Result, Subject, Verdict


def inherit_in_queue(ledger: Ledger, request: Request, host: Host) -> Result | None:
    """Return the pull request's outcome, if its merge group has the same systems, suite and policy."""
    last = ledger.last(Finished)
    if not (last and last.run.receipt and last.run.is_decided):
        return None
    if not last.run.receipt.startswith(identify(request, host)):
        return None
    subject = Subject(commits={"base": str(request.base), "head": str(request.head)})
    return inherit(last, subject)


def inherit(entry: Finished, subject: Subject) -> Result:
    """Return a result with the entry's decision and blocking rules, and no evidence of its own."""
    decision = Decision(entry.run.outcome)
    explanation = (
        f"Inherited from the pull request's commit {entry.run.commit[:7]}: "
        "the same two systems and the same suite, so nothing was run again."
    )
    decisions = entry.blocking or {"pull-request": decision}
    rules = [
        Verdict(rule, BUILT_IN, decided, Reason.INHERITED, explanation, action=entry.action)
        for rule, decided in decisions.items()
    ]
    inherited = Inherited(decision, rules, liftable=tuple(entry.blocking.values()))
    return Result(Evidence(subject), inherited)


def inherit_approval(result: Result, target: Target, ledger: Ledger) -> Result:
    """Apply the ledger's last approval to what it approved: those decisions, or the lack of secrets."""
    given = ledger.last(Approved)
    if given is None:
        return result
    if not result.problem:
        return approve(result, given.approval, given.lifted)
    if given.lifted or target.queued:  # it approved a decision; or this is the queue, which has the secrets
        return result
    return approve(result, given.approval, {})


def standing_result(job: Job, target: Target) -> Result | None:
    """Return the result that stands after an edit of the title or description, or None to evaluate.

    The example workflows start no job for an edit. Under a workflow that does, the edit also cancels any run
    that is under way, so its job has to evaluate unless a decision stands.
    Raise NothingToDo in a job that would have had no outcome of its own.
    """
    settings = job.settings
    if not (target.own_pull and _may_be_about_an_edit(settings) and target.run_attempt == 1):
        return None
    ledger = Ledger()
    with job.best_effort():
        ledger = read_ledger(job, target.own_pull)
    if ledger.standing_decision is None:
        return None
    if settings.shard or settings.event == "workflow_run":
        raise NothingToDo("This commit's decision stands.")
    return inherit_approval(inherit(ledger.standing_decision, Subject()), target, ledger)


def _may_be_about_an_edit(settings: Settings) -> bool:
    if settings.input_errors:
        return False
    if settings.event == "workflow_run":  # it is not told what started the run, but an edit's has no bundle
        return not Workspace(settings).bundles()
    is_edit = settings.event == "pull_request" and settings.payload.get("action") == "edited"
    return is_edit and not isinstance(dig(settings.payload, "changes.base"), dict)
