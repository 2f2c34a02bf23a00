"""A receipt is a short note of what a decision rested on, which fits in a commit status.

If a change was blocked, and the answers behind that are later gone, a PASS on new answers is a second
roll of the dice. The store, and on GitHub the ledger, keep receipts so that this is noticed.
"""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from oloproof_action.evidence.store import Store
from oloproof_action.records import (
    EVIDENCE_REPLACED,
    SUITE_CHANGES,
    Draw,
    Evidence,
    Measurements,
    Reason,
    Result,
    RunState,
    Subject,
    pooled,
)
from oloproof_action.values import digest

_PACKED = re.compile(
    r"(?P<identity>[0-9a-f]{18})(?P<outcome>[pb])(?P<until>[0-9a-f]+)"
    r"\.(?P<rerun>\d+)\.(?P<first>\d+)\.(?P<last>\d+)"
)


@dataclass(frozen=True)
class Receipt:
    identity: str  # of the systems and the suite, then of the policy
    blocked: bool
    until_ms: int  # when the newest answer was given
    rerun: int  # the last that was pooled
    first_answers: int  # how many answers the first look had
    last_answers: int  # and the last

    def packed(self) -> str:
        outcome = "b" if self.blocked else "p"
        return (
            f"{self.identity}{outcome}{self.until_ms:x}.{self.rerun}.{self.first_answers}.{self.last_answers}"
        )

    @classmethod
    def unpacked(cls, text: str) -> "Receipt | None":
        parts = _PACKED.fullmatch(text)
        if parts is None:
            return None
        return cls(
            identity=parts["identity"],
            blocked=parts["outcome"] == "b",
            until_ms=int(parts["until"], 16),
            rerun=int(parts["rerun"]),
            first_answers=int(parts["first"]),
            last_answers=int(parts["last"]),
        )


class EarlierRuns:
    """What earlier runs saw of the same systems, as the store and the given receipts tell it."""

    def __init__(self, store: Store, subject: Subject, given: Sequence[str], reusable: bool) -> None:
        self._store = store
        self._subject = subject
        self._reusable = reusable
        self._systems = digest(subject.fingerprints)
        stored = store.notes("receipt", [_evidence_key(subject)]).values()
        self._receipt = latest(subject, [*stored, *given])
        self.reruns: int = store.notes("looks", [self._systems]).get(self._systems, 0)
        if self._receipt:
            self.reruns = max(self.reruns, self._receipt.rerun)

    def discard_answers(self) -> None:
        """Discard both sides' answers. The receipt stays, so that their replacement is noticed."""
        for fingerprint in self._subject.fingerprints.values():
            self._store.discard_replies(fingerprint)
        self.reruns = 0
        self._store.keep_note("looks", self._systems, 0)

    def inherit_reruns(self, evidence: Evidence) -> bool:
        """Take over the reruns of earlier heads that had the same draws, and return whether they had more."""
        if evidence.requests is None:
            return False
        pairs = [{**self._subject.fingerprints, "head": head} for head in evidence.requests.same_draws_as]
        theirs = max(self._store.notes("looks", map(digest, pairs)).values(), default=0)
        if theirs <= self.reruns:
            return False
        self.reruns = theirs
        self._store.keep_note("looks", self._systems, theirs)
        return True

    def note(self, draw: Draw) -> None:
        """Remember a rerun before it is drawn, so that a later run cannot go back to an earlier look."""
        if self._reusable and draw.rerun > self.reruns:
            self._store.keep_note("looks", self._systems, draw.rerun)

    def were_replaced(self, evidence: Evidence) -> bool:
        """Whether answers that blocked these same files are gone from this evidence."""
        receipt, measured = self._receipt, evidence.measurements
        if receipt and evidence.shard:
            # The receipt counts the whole suite, so a shard can only tell that none of its answers is left.
            at_least = min(receipt.first_answers, len(measured.executions), 1)
            receipt = replace(receipt, first_answers=at_least, last_answers=0)
        return replaced(receipt, measured)

    def keep_receipt(self, result: Result) -> str:
        """Store this result's receipt and return it. Answers that are never reused get none."""
        receipt = issue(result, self._receipt) if self._reusable else ""
        if receipt:
            self._store.keep_note("receipt", _evidence_key(self._subject), receipt)
        return receipt


def identity(subject: Subject) -> str:
    """Return what every receipt about these systems, this suite and this policy begins with."""
    return _evidence_key(subject) + subject.policy_hash[:6]


def latest(subject: Subject, texts: Iterable[str]) -> Receipt | None:
    """Return the newest of these receipts that is about the same systems and suite."""
    receipts = [Receipt.unpacked(text) for text in texts if text.startswith(_evidence_key(subject))]
    readable = [receipt for receipt in receipts if receipt]
    return max(reversed(readable), key=lambda receipt: receipt.until_ms, default=None)


def replaced(earlier: Receipt | None, measured: Measurements) -> bool:
    """Whether the earlier run was blocked, and some of the answers that it had are gone."""
    if earlier is None or not earlier.blocked:
        return False
    if measured.looks and _answers(measured, measured.looks[0], earlier.until_ms) < earlier.first_answers:
        return True
    if earlier.rerun >= len(measured.looks):
        return False
    repeats = measured.looks[earlier.rerun] + measured.further_repeats
    return _answers(measured, repeats, earlier.until_ms) < earlier.last_answers


def issue(result: Result, earlier: Receipt | None) -> str:
    """Return the packed receipt of a decision, or nothing for a run that has none."""
    if result.run_state is not RunState.COMPLETE:
        return ""
    subject, measured = result.evidence.subject, result.evidence.measurements
    # Neither a changed suite nor a mixture of draws says anything against the answers.
    against = [rule for rule in result.blocking if rule.reason != Reason.EARLIER_DRAWS_KEPT]
    blocked = any(rule.id != SUITE_CHANGES for rule in against)
    under_review = any(rule.id == EVIDENCE_REPLACED for rule in result.rules)
    if earlier and result.evidence.replaced and (blocked or under_review):
        # The loss is not forgotten, but its looks are not drawn again unasked.
        lost = max(earlier.first_answers, earlier.last_answers)
        return Receipt(identity(subject), True, earlier.until_ms, result.look, lost, lost).packed()
    newest = max((execution.created_at for execution in measured.executions), default=0)
    until_ms = math.ceil(newest * 1000)
    first = _answers(measured, measured.looks[0], until_ms)
    last = _answers(measured, measured.repeats, until_ms)
    return Receipt(identity(subject), blocked, until_ms, result.look, first, last).packed()


def _evidence_key(subject: Subject) -> str:
    return digest([subject.fingerprints, subject.suite_hash])[:12]


def _answers(measured: Measurements, repeats: int, until_ms: int) -> int:
    """Count the answers of the first repeats that were in by then, and would not be asked for again."""
    executions = pooled(measured.executions, range(repeats))
    final = [each for each in executions if not each.failure or each.failure.permanent]
    return sum(execution.created_at * 1000 <= until_ms for execution in final)
