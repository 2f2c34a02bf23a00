"""Settles, before the first draw, whether the head gets an earlier head's replies."""

import itertools
import threading
from contextlib import closing
from dataclasses import replace

from oloproof_action.errors import CannotRun
from oloproof_action.gather.preparation import Prepared
from oloproof_action.providers.budget import Budget
from oloproof_action.records import Draw
from oloproof_action.replay.dry_run import DryRun, RequestsDiffer
from oloproof_action.replay.owners import HeadReplies, owners_to_try, unshared_owner
from oloproof_action.replay.recordings import Recordings
from oloproof_action.replay.traces import WHOLE_RUN, Slot
from oloproof_action.resources import Resources
from oloproof_action.suite.config import BudgetSpec
from oloproof_action.systems.answers import answer_keys
from oloproof_action.systems.observer import Observer
from oloproof_action.systems.runners.tools import Tool


def settle_replies(prepared: Prepared, resources: Resources) -> HeadReplies:
    """Return whose replies the head of a comparison gets.

    A shard sees only its own cases, so it cannot tell that no request has changed, and takes nothing over.
    """
    head, subject = prepared.systems["head"], prepared.subject
    if not head.spec.replay or "base" not in prepared.systems or subject.system_unchanged:
        return HeadReplies()
    recordings = Recordings(resources.store, prepared.suite.path)
    replies = HeadReplies(unshared_owner(recordings, head.fingerprint))
    if prepared.request.shard:
        return replies
    for owner in owners_to_try(recordings, head.fingerprint):
        try:
            _run_dry(prepared, resources, recordings, owner)
        except RequestsDiffer as difference:
            if not difference.shows_in_first_repeat:
                replies = replace(replies, differs_unseen=True)
        else:
            replies = HeadReplies(owner)
            break
    if not resources.replays_without_key:
        recordings.keep_head(replies.owner, head.fingerprint)
    first_head = recordings.heads().get(replies.owner, [head.fingerprint])[0]
    return replace(replies, is_taken_over=first_head != head.fingerprint)


def _run_dry(prepared: Prepared, resources: Resources, recordings: Recordings, owner: str) -> None:
    """Make each call that an earlier head made, on its recordings. Raise RequestsDiffer if a request differs.

    The head gets a checkout of its own for this, so that the real run finds nothing in a cache.
    """
    own = replace(resources, budget=Budget(BudgetSpec()), stopping=threading.Event())
    dry_run = DryRun(prepared.systems["head"].for_replay(), prepared.suite.config, own, recordings, owner)
    with closing(dry_run):
        if prepared.suite.config.system.results:
            _run_tool(prepared, own, dry_run)
        else:
            _call_cases(prepared, own, dry_run)


def _call_cases(prepared: Prepared, resources: Resources, dry_run: DryRun) -> None:
    system = replace(prepared.systems["head"], fingerprint="dry run")  # which has no stored answer
    cases = list(prepared.suite.cases)
    keys = answer_keys(cases)
    with closing(Observer(system, prepared.suite.config, resources, False, False, dry_run)) as observer:
        for repeat in itertools.count():
            cases = [case for case in cases if dry_run.was_called(Slot(keys[case.id], repeat))]
            if not cases:
                return
            observer.observe(Draw(cases, range(repeat, repeat + 1)), keys)
            dry_run.end_repeat()


def _run_tool(prepared: Prepared, resources: Resources, dry_run: DryRun) -> None:
    with closing(Tool(prepared.systems["head"], resources, dry_run)) as tool:
        for repeat in itertools.count():
            if not dry_run.was_called(Slot(WHOLE_RUN, repeat)):
                return
            call_id, _ = dry_run.open_call(Slot(WHOLE_RUN, repeat))
            try:
                tool.run()
            except CannotRun:
                if not dry_run.exchanges.denied:  # otherwise it may have failed for want of a reply
                    raise
            dry_run.close_call(call_id)
