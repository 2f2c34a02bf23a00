"""A receipt is a short note of what a decision rested on, which fits in a commit status.

If a change was blocked, and the answers behind that are later gone, a PASS on new answers is a second
roll of the dice. The store, and on GitHub the ledger, keep receipts so that this is noticed.
"""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from oloproof_action.evidence.store import Store
from oloproof_action.records import (
    EVIDENCE_REPLACED,
    SUITE_CHANGES,
    Evidence,
    Measurements,
    Purpose,
    Result,
    Subject,
)
from oloproof_action.values import digest

# Identity (fingerprints and suite, then policy), passed or blocked, time, look, answers at first and at last.
_RECEIPT = re.compile(r"([0-9a-f]{12})[0-9a-f]{6}([pb])([0-9a-f]+)\.(\d+)\.(\d+)\.(\d+)")


class Receipt(NamedTuple):
    blocked: bool
    until_ms: int
    look: int
    answers: tuple[int, int]


class History:
    """What earlier runs saw of the same systems, as the store and the given receipts tell it."""

    def __init__(self, store: Store, subject: Subject, given: Sequence[str], reusable: bool) -> None:
        self._store, self._subject, self._reusable = store, subject, reusable
        self._systems, self._key = digest(subject.fingerprints), evidence_key(subject)
        self._earlier = latest(subject, [*store.notes("receipt", [self._key]).values(), *given])
        stored_looks: int = store.notes("looks", [self._systems]).get(self._systems, 0)
        self.looks = max(stored_looks, self._earlier.look if self._earlier else 0)

    def discard(self) -> None:
        """The answers go. The receipt stays, so that their replacement is noticed."""
        for fingerprint in self._subject.fingerprints.values():
            self._store.discard_replies(fingerprint)
        self.looks = 0
        self._store.keep_note("looks", self._systems, 0)

    def note_look(self, look: int) -> None:
        if self._reusable and look > self.looks:
            self._store.keep_note("looks", self._systems, look)

    def replaced(self, evidence: Evidence) -> bool:
        earlier, measured = self._earlier, evidence.measurements
        if earlier and self._subject.shard:
            # The receipt counts the whole suite, so a shard can only tell that none of its answers is left.
            earlier = earlier._replace(answers=(min(earlier.answers[0], len(measured.executions), 1), 0))
        return replaced(earlier, measured)

    def record(self, result: Result) -> Result:
        receipt = issue(result, self._earlier) if self._reusable else ""
        if receipt:
            self._store.keep_note("receipt", self._key, receipt)
        return replace(result, receipt=receipt)


def identity(subject: Subject) -> str:
    return evidence_key(subject) + subject.policy_hash[:6]


def evidence_key(subject: Subject) -> str:
    return digest([subject.fingerprints, subject.suite_hash])[:12]


def latest(subject: Subject, texts: Iterable[str]) -> Receipt | None:
    """The newest of these receipts that is about the same fingerprints and suite."""
    found = [
        match for text in texts if (match := _RECEIPT.fullmatch(text)) and match[1] == evidence_key(subject)
    ]
    receipts = [Receipt(m[2] == "b", int(m[3], 16), int(m[4]), (int(m[5]), int(m[6]))) for m in found]
    return max(reversed(receipts), key=lambda receipt: receipt.until_ms, default=None)


def replaced(earlier: Receipt | None, measured: Measurements) -> bool:
    if earlier is None or not earlier.blocked:
        return False
    looks = zip((0, earlier.look), earlier.answers, strict=True)
    return any(
        look < len(measured.looks) and _answers(measured, look, earlier.until_ms) < n for look, n in looks
    )


def issue(result: Result, earlier: Receipt | None) -> str:
    subject, measured = result.evidence.subject, result.evidence.measurements
    if result.problem:
        return ""
    blocked = any(rule.id != SUITE_CHANGES for rule in result.blocking)
    if (
        earlier
        and result.evidence.replaced
        and (blocked or any(r.id == EVIDENCE_REPLACED for r in result.rules))
    ):
        lost = max(earlier.answers)  # the loss is not forgotten, but its looks are not drawn again unasked
        return f"{identity(subject)}b{earlier.until_ms:x}.{result.look}.{lost}.{lost}"
    until_ms = math.ceil(max((execution.created_at for execution in measured.executions), default=0) * 1000)
    first, last = (_answers(measured, look, until_ms) for look in (0, result.look))
    return f"{identity(subject)}{'b' if blocked else 'p'}{until_ms:x}.{result.look}.{first}.{last}"


def _answers(measured: Measurements, look: int, until_ms: int) -> int:
    """Those that were in by then and would not be asked for again."""
    return sum(
        e.purpose is Purpose.LOOK
        and e.repeat < measured.looks[look]
        and e.created_at * 1000 <= until_ms
        and (not e.failure or e.failure.permanent)
        for e in measured.executions
    )
