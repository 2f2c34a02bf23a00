"""A source whose scores are drawn by chance, for the real loop and the real decision to run on."""

import itertools
import math
from dataclasses import replace

import numpy as np

from oloproof_action import pipeline
from oloproof_action.change.policies import Policies
from oloproof_action.decide.gate import decide
from oloproof_action.gather.draws import Allowance
from oloproof_action.infer.inference import infer
from oloproof_action.records import (
    Case,
    Criterion,
    Evidence,
    Execution,
    Failure,
    Judgment,
    Measurements,
    Origin,
    Purpose,
)
from oloproof_action.suite.policy import Policy

PASS_FAIL = Criterion("it")
_TIMEOUT = Failure("timeout", origin=Origin.PROVIDER)


class SimulatedSource:
    """`repeat()` returns one more repeat of every case: the base's scores and the head's, NaN if missing."""

    def __init__(self, size, repeat, case=lambda n: {}, criterion=PASS_FAIL, can_recheck=False):
        self.draws = []
        self._repeat = repeat
        self._can_recheck = can_recheck
        self._measured = Measurements([Case(str(n), **case(n)) for n in range(size)], [criterion], looks=())

    def collect(self, draw):
        self.draws.append(draw)
        measured = self._measured
        judgments = list(measured.judgments)
        for repeat in draw.repeats:
            for side, scores in zip(("base", "head"), self._repeat(), strict=True):
                judgments += _judgments(side, np.asarray(scores, dtype=float).tolist(), repeat, draw)
        looks = (*measured.looks, draw.look) if draw.look else measured.looks
        repeats = draw.repeats.stop if draw.purpose is Purpose.LOOK else measured.repeats
        further = repeats - looks[-1]
        self._measured = replace(measured, judgments=judgments, looks=looks, further_repeats=further)
        if draw.purpose is Purpose.RECHECK:  # the only calls that a decision counts, for `confirm_calls`
            self._measured = replace(self._measured, executions=[*measured.executions, *_calls(draw)])

    def evidence(self):
        return Evidence(measurements=self._measured, can_recheck=self._can_recheck)

    def findings(self, policy, reruns=0):
        """Draw as a run does, and return what it decides."""
        evidence = pipeline.gather(self, policy, Allowance(reruns=reruns))
        return decide(infer(evidence), Policies(policy))


def _calls(draw):
    for side, case, repeat in itertools.product(("base", "head"), draw.cases, draw.repeats):
        yield Execution(side, case.id, repeat, purpose=draw.purpose)


def _judgments(side, scores, repeat, draw):
    for case in draw.cases:
        score = scores[int(case.id)]
        if math.isnan(score):
            yield Judgment(side, case.id, repeat, "it", None, _TIMEOUT, purpose=draw.purpose)
        else:
            yield Judgment(side, case.id, repeat, "it", score, purpose=draw.purpose)


def margin_policy(margin=0.05, over="suite", **keys):
    return Policy(rules=[{"id": "gate", "metric": "it", "margin": margin, "over": over}], **keys)


def chances(rng, size, flaky):
    """Return each case's chance of passing: uniform for a flaky one, else 1 (four in five) or 0."""
    return np.where(rng.random(size) < flaky, rng.random(size), rng.random(size) < 0.8)


def shifted(rng, before, change):
    """Return chances whose mean differs by exactly `change`: whole cases break, or get fixed, at random."""
    order = rng.permutation(len(before))
    room = (1 - before if change > 0 else before)[order]
    moved = np.diff(np.minimum(np.cumsum(room), abs(change) * len(before)), prepend=0)
    after = before.copy()
    after[order] += math.copysign(1, change) * moved
    return np.clip(after, 0, 1)


def coin_flips(rng, base, head, replayed=False):
    """Return the `repeat` of a pass/fail suite. A case that is `replayed` gets one answer for both sides."""

    def repeat():
        on_base = rng.random(len(base)) < base
        return on_base, np.where(replayed, on_base, rng.random(len(head)) < head)

    return repeat
