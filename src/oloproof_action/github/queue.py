"""The merge queue, which cannot read the pull request's store and takes no commands."""

from oloproof_action.github.entries import Finished
from oloproof_action.github.ledger import Ledger
from oloproof_action.host import Host
from oloproof_action.pipeline import Request, identify
from oloproof_action.records import BUILT_IN, Decision, Evidence, Inherited, Reason, Result, Subject, Verdict

# Nobody can ask for a rerun here, so an undecided rule gets these by itself.
QUEUE_RERUNS = 2


def inherited(ledger: Ledger, request: Request, host: Host) -> Result | None:
    """Return the pull request's outcome, if the group would put the very same question again."""
    last = ledger.last(Finished)
    if not (last and last.run.receipt and last.run.outcome in tuple(Decision)):
        return None
    if not last.run.receipt.startswith(identify(request, host)):
        return None
    decision = Decision(last.run.outcome)
    explanation = (
        f"Inherited from the pull request's commit {last.run.commit[:7]}: "
        "the same two systems and the same suite, so nothing was run again."
    )
    rules = [
        Verdict(rule, BUILT_IN, decided, Reason.INHERITED, explanation, action=last.action)
        for rule, decided in (last.blocking or {"pull-request": decision}).items()
    ]
    subject = Subject(commits={"base": str(request.base), "head": str(request.head)})
    return Result(Evidence(subject), Inherited(decision, rules, liftable=tuple(last.blocking.values())))
