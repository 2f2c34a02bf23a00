"""The outage guard: a side that gives no answer at all ends the run, after as few calls as can show it."""

import random
from collections.abc import Sequence

from oloproof_action.errors import CannotRun
from oloproof_action.records import Case, Failure

PROBE_SIZE = 20

FailedCalls = Sequence[tuple[Case, Failure]]


def choose_probe(count: int) -> list[int]:
    """Return which of this many calls to make first: one from each of PROBE_SIZE equal stretches.

    The place within a stretch is random, since a fixed step can fall in with a cycle of categories. It is
    seeded, so that every run tries the same calls.
    """
    if count <= PROBE_SIZE:
        return list(range(count))
    chance = random.Random(count)
    chosen = []
    for stretch in range(PROBE_SIZE):
        start = count * stretch // PROBE_SIZE
        end = count * (stretch + 1) // PROBE_SIZE
        chosen.append(chance.randrange(start, end))
    return chosen


def stop_if_probe_failed_alike(failed: FailedCalls) -> None:
    """End the run if a whole probe failed in one way. Mixed failures may be the cases' own."""
    kinds = {failure.kind for _, failure in failed}
    if len(failed) >= PROBE_SIZE and len(kinds) == 1:
        raise no_answer(failed)


def no_answer(failed: FailedCalls) -> CannotRun:
    """Return the error for a side whose every call failed."""
    example = Failure.example(failed)
    calls = "its only call" if len(failed) == 1 else f"{len(failed)} calls"
    return CannotRun(f"The system gave no answer in {calls} ({example.summary}).", example.detail)
