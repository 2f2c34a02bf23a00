"""Whose recordings a side is given. A recording's owner is the name under which the reply was paid for.

A head gets what its base was given. Beyond that it gets all of an earlier head's replies or none: otherwise
an author who rewords only the failing cases would keep every lucky reply, and roll the others again. So
heads that send the same requests are one owner, and any other head is a new owner.

A *live* owner shares no reply with the base. It branches off another owner, for a live try or after one.
"""

from collections.abc import Collection, Sequence

from msgspec import Struct

from oloproof_action.base.values import digest
from oloproof_action.replay.recordings import Recordings
from oloproof_action.replay.traces import NO_TRACE, Traces

_HEADS_SEARCHED = 20  # for the last that paid for a reply
_BRANCH = "+"


class Choice(Struct, frozen=True):
    """The one rule by which a side's relay chooses among the recordings of a reply."""

    owner: str  # of the replies that the side pays for
    pinned: Sequence[Traces] = ()  # the first that was given the reply decides
    takes_any: bool = False  # as a base does, which nobody can edit until it is lucky

    def among(self, owners: Collection[str], slot_name: str, reply_key: str) -> str | None:
        """Return the owner whose recording to replay, or None to ask the provider. The newest is first."""
        preferred = [traces.get(slot_name, NO_TRACE).given.get(reply_key) for traces in self.pinned]
        preferred.append(self.owner)
        if self.takes_any:
            preferred += [owner for owner in owners if not is_live(owner)]
        return next((owner for owner in preferred if owner in owners), None)


def live_owner(owner: str, *circumstances: object) -> str:
    branch = digest([owner, *circumstances])[:16]
    return f"{trunk_of(owner)}{_BRANCH}{branch}"


def is_live(owner: str) -> bool:
    return _BRANCH in owner


def trunk_of(owner: str) -> str:
    """Return the owner that a live owner has branched off, and any other owner itself."""
    return owner.partition(_BRANCH)[0]


def unshared_owner(recordings: Recordings, fingerprint: str) -> str:
    """Return an owner that the head may be without a dry run: the owner that it last was, or a new one."""
    heads = recordings.heads()
    for owner, fingerprints in heads.items():
        if fingerprints[-1] == fingerprint:
            return owner
    owner = fingerprint
    while owner in heads:  # a later head has taken it over, and may have added to it
        owner = digest([owner, "again"])
    return owner


def unshared_live_owner(recordings: Recordings, owner: str, fingerprint: str) -> str:
    """Return the live owner that a head becomes after its try went wrong. No other head has added to it."""
    heads = recordings.heads()
    owner = live_owner(owner, fingerprint)
    while heads.get(owner, [fingerprint]) != [fingerprint]:
        owner = live_owner(owner, fingerprint)
    return owner


def owners_to_try(recordings: Recordings, fingerprint: str) -> list[str]:
    """Return the earlier owners that a dry run may show the head to be.

    They are the owner that the head once was, the previous head, and the last head that paid for a reply.
    Live owners since then come first, or an edit could undo what a live try found.
    """
    heads = recordings.heads()
    once = [owner for owner, fingerprints in heads.items() if fingerprint in fingerprints][:1]
    if once and heads[once[0]][-1] == fingerprint:
        return []
    live: list[str] = []
    previous: list[str] = []
    for owner in list(heads)[:_HEADS_SEARCHED]:
        if is_live(owner):
            live.append(owner)
            continue
        traces = recordings.traces(owner).values()
        if any(owner in trace.given.values() for trace in traces):
            previous.append(owner)
            break
        if not previous and any(trace.given for trace in traces):
            previous.append(owner)
    return list(dict.fromkeys([*live[:1], *once, *previous]))
