"""Whose recordings a side is given. A recording's owner is the name under which it was paid for.

A head gets what its base was given. Beyond that it gets all of an earlier head's replies or none: otherwise
an author who rewords only the failing cases would keep every lucky reply, and roll the others again. So
heads that send the same requests are one owner, and any other head is a new one.
"""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from oloproof_action.base.values import digest
from oloproof_action.replay.recordings import Recordings
from oloproof_action.replay.traces import NO_TRACE, Traces

_HEADS_SEARCHED = 20  # for the last that paid for a reply


@dataclass(frozen=True)
class HeadReplies:
    """Whose replies the head gets. It is settled before the first draw."""

    owner: str = ""  # empty for a trial, and for a head that has no base
    is_taken_over: bool = False  # from an earlier head
    differs_unseen: bool = False  # from an earlier head, in a way that the first repeat need not show
    live_requests: float = 0  # so many to each model go to the provider, whatever is on record


@dataclass
class Choice:
    """The one rule by which a side's relay chooses among the recordings of a reply."""

    owner: str  # of the replies that the side pays for
    pinned: Sequence[Traces] = ()  # the first that was given the reply decides
    takes_any: bool = False  # as a base does, which nobody can edit until it is lucky
    live_requests: float = 0
    _sent_live: Counter[str | None] = field(default_factory=Counter)

    def sends_live(self, model: str | None) -> bool:
        """Count a request, and return whether it goes to the provider whatever is on record.

        Each model has its own count, or a tool that begins with embeddings would try nothing else.
        """
        if self._sent_live[model] >= self.live_requests:
            return False
        self._sent_live[model] += 1
        return True

    def among(self, owners: Collection[str], slot_name: str, reply_key: str) -> str | None:
        """Return the owner whose recording to replay, or None to ask the provider. The newest is first."""
        preferred = [traces.get(slot_name, NO_TRACE).given.get(reply_key) for traces in self.pinned]
        preferred.append(self.owner)
        if self.takes_any:
            preferred += owners
        return next((owner for owner in preferred if owner in owners), None)


def unshared_owner(recordings: Recordings, fingerprint: str) -> str:
    """Return an owner that the head may be without a dry run: the one that it last was, or else a new one."""
    heads = recordings.heads()
    for owner, fingerprints in heads.items():
        if fingerprints[-1] == fingerprint:
            return owner
    owner = fingerprint
    while owner in heads:  # a later head has taken it over, and may have added to it
        owner = digest([owner, "again"])
    return owner


def owners_to_try(recordings: Recordings, fingerprint: str) -> list[str]:
    """Return the earlier owners that a dry run may show the head to be.

    They are the one that it once was, the previous head, and the last head that paid for a reply.
    """
    heads = recordings.heads()
    once = [owner for owner, fingerprints in heads.items() if fingerprint in fingerprints][:1]
    if once and heads[once[0]][-1] == fingerprint:
        return []
    previous: list[str] = []
    for owner in list(heads)[:_HEADS_SEARCHED]:
        traces = recordings.traces(owner).values()
        has_paid = any(owner in trace.given.values() for trace in traces)
        if has_paid or (not previous and any(trace.given for trace in traces)):
            previous.append(owner)
        if has_paid:
            break
    return list(dict.fromkeys([*once, *previous]))
