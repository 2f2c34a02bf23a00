"""Keeps a merge queue's entry from passing on top of one that did not.

An entry is compared with the entry below it, so that it answers for its own change alone. But GitHub can be
set to merge a whole group once its last entry passes, which would carry a failed entry in with it.
"""

from msgspec.structs import replace

from oloproof_action.github.check import last_run_on
from oloproof_action.github.checkout import Checkout, Commits
from oloproof_action.github.entries import Finished
from oloproof_action.github.events import Target
from oloproof_action.github.job import Job
from oloproof_action.records import BUILT_IN, Action, Decision, Inherited, Reason, Result, Verdict

RULE = "merge-queue"
_POLLS = 180
_SECONDS_BETWEEN_POLLS = 20.0  # an hour in all, which is how long a queue waits for a check by default


def commits_of_entry(job: Job, target: Target, checkout: Checkout) -> tuple[Commits, str | None]:
    """Return the commits to compare, and the unmerged entry below that has to pass too, if there is one."""
    base = job.settings.payload["merge_group"].get("base_sha")
    commits = checkout.of_group(str(target.commit), base)
    if not target.base:
        return commits, None
    merged = checkout.last_merged(commits.base, target.base)
    if merged == commits.base:
        return commits, None
    if _shows_outcomes(job, commits.head):
        return commits, commits.base
    # Nothing says how the entries below fared, so this one answers for all of them.
    return checkout.of_group(commits.head, merged), None


def held_to_entry_below(job: Job, result: Result, below: str) -> Result:
    """Return the result once the entry below has passed, or else a result that blocks."""
    if job.settings.mode == "evaluate" or _passes(job, below):
        return result
    explanation = f"The entry below this one in the merge queue, {below[:7]}, has not passed."
    decision = Decision.MANUAL_REVIEW
    verdict = Verdict(
        RULE, BUILT_IN, decision, Reason.ENTRY_BELOW_NOT_PASSED, explanation, action=Action.BLOCK
    )
    return replace(result, ending=Inherited(decision, [verdict]))


def _shows_outcomes(job: Job, own_commit: str) -> bool:
    """Return whether entries' outcomes can be read, as this job's own pending status shows."""
    if job.settings.check == "none":
        return False
    if job.settings.mode == "evaluate":  # it sets no status; its publisher does, and waits
        return True
    with job.best_effort():
        return last_run_on(job, own_commit) is not None
    return False


def _passes(job: Job, commit: str) -> bool:
    for poll in range(_POLLS):
        with job.best_effort():
            run = last_run_on(job, commit)
            if isinstance(run, Finished):
                return run.state == "success"
        if poll == 0:
            job.output.log(f"Waiting for the entry below this one in the merge queue, {commit[:7]}.")
        job.cancellation.wait(_SECONDS_BETWEEN_POLLS)
    return False
