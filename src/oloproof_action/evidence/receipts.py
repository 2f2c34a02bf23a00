"""A receipt is a short note of what a decision rested on, which fits in a commit status.

If a change was blocked, and the answers behind that are later gone, a PASS on new answers is a second
roll of the dice. The store, and on GitHub the ledger, keep receipts so that this is noticed.
Under replay a receipt also holds for any other head that sends the model the same requests.
"""

import math
from collections.abc import Iterable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from oloproof_action.base.values import digest
from oloproof_action.records import (
    EVIDENCE_REPLACED,
    SUITE_CHANGES,
    Evidence,
    Execution,
    FirstRepeat,
    Measurements,
    Reason,
    Result,
    RunState,
    Subject,
    pooled,
)
from oloproof_action.store.store import Store

_IDENTITY_LENGTH = 18
_IS_BLOCKED = {"b": True, "p": False}


class FirstReplies(Struct, frozen=True):
    """The model's replies to the head's first repeat, under replay."""

    requests_key: str  # of the requests, the base and the suite
    until_ms: int  # when the newest reply was given
    calls: int  # how many calls the replies answered in full


class Receipt(Struct, frozen=True):
    identity: str  # a digest of the systems and the suite, then a digest of the policy
    blocked: bool
    until_ms: int  # when the newest answer was given
    rerun: int  # the last rerun that was drawn, or is about to be
    first_answers: int  # how many answers the first look had
    last_answers: int  # how many the last look had
    replies: FirstReplies | None = None

    def packed(self) -> str:
        outcome = "b" if self.blocked else "p"
        counts = f"{self.rerun}.{self.first_answers}.{self.last_answers}"
        text = f"{self.identity}{outcome}{self.until_ms:x}.{counts}"
        if replies := self.replies:
            text += f"-{replies.requests_key}.{replies.until_ms:x}.{replies.calls}"
        return text

    @classmethod
    def unpacked(cls, text: str) -> "Receipt | None":
        """Return the receipt that a text spells, or None for any other text."""
        identity = text[:_IDENTITY_LENGTH]
        rest = text[_IDENTITY_LENGTH:]
        of_answers, _, of_replies = rest[1:].partition("-")
        try:
            until, *counts = of_answers.split(".")
            rerun, first, last = map(int, counts)
            blocked = _IS_BLOCKED[rest[0]]
            receipt = cls(identity, blocked, int(until, 16), rerun, first, last)
            if not of_replies:
                return receipt
            requests_key, until, calls = of_replies.split(".")
            return replace(receipt, replies=FirstReplies(requests_key, int(until, 16), int(calls)))
        except (ValueError, KeyError):
            return None


class Receipts:
    """What earlier runs saw of the same systems, as the store and the given receipts tell it."""

    def __init__(
        self, store: Store, subject: Subject, given: Sequence[str], reusable: bool, owner: str
    ) -> None:
        """Under replay, heads whose replies have one `owner` share their reruns."""
        self._store = store
        self._subject = subject
        self._reusable = reusable
        self._given = given
        head = owner or subject.fingerprints["head"]
        self._reruns_key = digest({**subject.fingerprints, "head": head})
        stored = self._stored(_evidence_key(subject))
        self._receipt = latest(subject, [*stored, *given])
        self._earlier_reruns = 0

    def allow_reruns(self, asked: int, fresh: bool) -> int:
        """Return how many reruns this run may draw. Store the number first, so that no run can go back."""
        if not fresh:
            receipts = _readable(self._stored(self._reruns_key))
            if self._receipt:
                receipts.append(self._receipt)
            self._earlier_reruns = max((receipt.rerun for receipt in receipts), default=0)
        reruns = max(asked, self._earlier_reruns)
        self._keep_reruns(reruns)
        return reruns

    def blocked_on_lost_answers(self, evidence: Evidence) -> bool:
        """Return whether answers that blocked these same files, or these same requests, are gone."""
        if evidence.base_renewed:  # which nobody chose
            return False
        receipt, measured = self._last_receipt(evidence), evidence.measurements
        if receipt and evidence.shard:
            # The receipt counts the whole suite, so a shard can only tell that none of its answers is left.
            at_least = min(receipt.first_answers, len(measured.executions), 1)
            receipt = replace(receipt, first_answers=at_least, last_answers=0, replies=None)
        return replaced(receipt, evidence)

    def keep_receipt(self, result: Result) -> str:
        """Store this result's receipt and return it. Answers that are never reused get none."""
        if not self._reusable:
            return ""
        receipt = issue(result, self._last_receipt(result.evidence))
        if not receipt:
            return ""
        self._keep_reruns(max(self._earlier_reruns, result.rerun))
        self._store.keep_note("receipt", _evidence_key(self._subject), receipt)
        if requests_key := _requests_key(result.evidence):
            self._store.keep_note("receipt", requests_key, receipt)
        return receipt

    def _keep_reruns(self, reruns: int) -> None:
        """Store a receipt that claims no answer, and so holds for any suite and any head of this owner."""
        if self._reusable:
            receipt = Receipt(
                identity(self._subject),
                blocked=False,
                until_ms=0,
                rerun=reruns,
                first_answers=0,
                last_answers=0,
            )
            self._store.keep_note("receipt", self._reruns_key, receipt.packed())

    def _last_receipt(self, evidence: Evidence) -> Receipt | None:
        texts = [*self._stored(_requests_key(evidence)), *self._given]
        return self._receipt or latest_of_same_requests(evidence, texts)

    def _stored(self, key: str) -> Iterable[str]:
        return self._store.notes("receipt", [key]).values()


def identity(subject: Subject) -> str:
    """Return what every receipt about these systems, this suite and this policy begins with."""
    return _evidence_key(subject) + subject.policy_hash[:6]


def latest(subject: Subject, texts: Iterable[str]) -> Receipt | None:
    """Return the newest of these receipts that is about the same systems and suite."""
    key = _evidence_key(subject)
    receipts = _readable(text for text in texts if text.startswith(key))
    return max(reversed(receipts), key=lambda receipt: receipt.until_ms, default=None)


def latest_of_same_requests(evidence: Evidence, texts: Iterable[str]) -> Receipt | None:
    """Return the newest receipt of an earlier head whose replies this head should have been given."""
    first_repeat = _first_repeat(evidence)
    if first_repeat is None or first_repeat.had_to_draw_afresh:
        return None
    requests_key = _requests_key(evidence)
    newest, newest_ms = None, 0
    for receipt in _readable(texts):
        replies = receipt.replies
        if replies and replies.requests_key == requests_key and replies.until_ms >= newest_ms:
            newest, newest_ms = receipt, replies.until_ms
    return newest


def replaced(earlier: Receipt | None, evidence: Evidence) -> bool:
    """Return whether the earlier run was blocked, and some of the answers that it had are gone."""
    if earlier is None or not earlier.blocked:
        return False
    # An answer is as old as its oldest reply, so its date cannot show that a later reply was drawn again.
    replies = earlier.replies
    if replies and _calls_replied_to(evidence, replies.until_ms) < replies.calls:
        return True
    if not earlier.identity.startswith(_evidence_key(evidence.subject)):
        return False  # the earlier answers were another head's
    measured = evidence.measurements
    until_ms = earlier.until_ms
    if measured.draws and _count_answers(measured, measured.first_repeats, until_ms) < earlier.first_answers:
        return True
    if earlier.identity != identity(evidence.subject):
        return False  # another policy may settle at an earlier look
    if _count_answers(measured, measured.repeats, until_ms) >= earlier.last_answers:
        return False
    # Once an outage's calls are made up for, the run may settle on fewer of the same answers.
    executions = pooled(measured.executions, range(measured.repeats))
    return any(each.created_at * 1000 > until_ms and not each.failed_attempts for each in executions)


def issue(result: Result, earlier: Receipt | None) -> str:
    """Return the packed receipt of a decision, or nothing for a run that has none."""
    if result.run_state is not RunState.COMPLETE:
        return ""
    subject, measured = result.evidence.subject, result.evidence.measurements
    blocked = _speaks_against_answers(result)
    under_review = any(rule.id == EVIDENCE_REPLACED for rule in result.rules)
    if earlier and result.evidence.replaced and (blocked or under_review):
        return _receipt_of_loss(result, earlier).packed()
    newest = max((execution.created_at for execution in measured.executions), default=0)
    until_ms = math.ceil(newest * 1000)
    first = _count_answers(measured, measured.first_repeats, until_ms)
    last = _count_answers(measured, measured.repeats, until_ms)
    replies = _replies(result.evidence)
    receipt = Receipt(identity(subject), blocked, until_ms, result.rerun, first, last, replies)
    return receipt.packed()


def _speaks_against_answers(result: Result) -> bool:
    """Return whether a rule blocks the answers themselves, or would if the head had not relaxed it."""
    if any(rule.reason == Reason.RULE_RELAXED for rule in result.rules):
        return True
    return any(rule.id != SUITE_CHANGES for rule in result.blocking)


def _receipt_of_loss(result: Result, earlier: Receipt) -> Receipt:
    """Return a receipt that remembers the lost answers, with this run's count of reruns and not theirs."""
    lost = max(earlier.first_answers, earlier.last_answers)
    replies = earlier.replies
    if replies:
        replies = replace(replies, requests_key=_requests_key(result.evidence) or replies.requests_key)
    return Receipt(
        identity(result.evidence.subject), True, earlier.until_ms, result.rerun, lost, lost, replies
    )


def _readable(texts: Iterable[str]) -> list[Receipt]:
    return [receipt for receipt in map(Receipt.unpacked, texts) if receipt]


def _evidence_key(subject: Subject) -> str:
    return digest([subject.fingerprints, subject.suite_hash])[:12]


def _first_repeat(evidence: Evidence) -> FirstRepeat | None:
    return evidence.requests.first_repeat if evidence.requests else None


def _requests_key(evidence: Evidence) -> str:
    first_repeat = _first_repeat(evidence)
    if first_repeat is None:
        return ""
    subject = evidence.subject
    return digest([first_repeat.requests, subject.fingerprints.get("base"), subject.suite_hash])[:12]


def _replies(evidence: Evidence) -> FirstReplies | None:
    first_repeat = _first_repeat(evidence)
    if first_repeat is None:
        return None
    until_ms = math.ceil(max(first_repeat.reply_times, default=0) * 1000)
    # A call that will be tried again may then need further replies.
    calls = len(first_repeat.reply_times)
    for execution in pooled(evidence.measurements.executions, range(1)):
        if execution.side == "head" and not _is_final(execution):
            calls -= 1
    return FirstReplies(_requests_key(evidence), until_ms, max(calls, 0))


def _calls_replied_to(evidence: Evidence, until_ms: int) -> int:
    first_repeat = _first_repeat(evidence)
    if first_repeat is None:
        return 0
    return sum(time * 1000 <= until_ms for time in first_repeat.reply_times)


def _count_answers(measured: Measurements, repeats: int, until_ms: int) -> int:
    """Return how many answers of the first repeats were in by then, and would not be asked for again."""
    executions = pooled(measured.executions, range(repeats))
    return sum(execution.created_at * 1000 <= until_ms for execution in executions if _is_final(execution))


def _is_final(execution: Execution) -> bool:
    return execution.failure is None or execution.failure.permanent
