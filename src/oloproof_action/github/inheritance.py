"""Takes over a decision from the ledger, where a job would only put the same question again."""

from oloproof_action.decide.release import approve
from oloproof_action.github.entries import Approved, Finished
from oloproof_action.github.events import Target
from oloproof_action.github.ledger import Ledger
from oloproof_action.host import Host
from oloproof_action.pipeline import Request, identify
from oloproof_action.records import BUILT_IN, Decision, Evidence, Inherited, Reason, Result, Subject, Verdict


def inherit_in_queue(ledger: Ledger, request: Request, host: Host) -> Result | None:
    """Returns the pull request's outcome, if its merge group has the same systems, suite and policy."""
    last = ledger.last(Finished)
    if not (last and last.run.receipt and last.run.is_decided):
        return None
    if not last.run.receipt.startswith(identify(request, host)):
        return None
    return inherit(last, Subject(commits={"base": str(request.base), "head": str(request.head)}))


def inherit(entry: Finished, subject: Subject) -> Result:
    """Returns a result with the entry's decision and blocking rules, and no evidence of its own."""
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
    return Result(Evidence(subject), Inherited(decision, rules, liftable=tuple(entry.blocking.values())))


def inherit_approval(result: Result, target: Target, ledger: Ledger) -> Result:
    """Applies the ledger's last approval to what it approved: those decisions, or the lack of secrets."""
    given = ledger.last(Approved)
    if given is None:
        return result
    if not result.problem:
        return approve(result, given.approval, given.lifted)
    if given.lifted or target.queued:  # it approved a decision; or this is the queue, which has the secrets
        return result
    return approve(result, given.approval, {})
