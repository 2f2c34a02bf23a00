"""Suites whose scores are drawn by chance, for the real loop and the real decision to run on."""

import math
from collections import defaultdict
from typing import NamedTuple

import numpy as np

from oloproof_action.change.policies import Policies
from oloproof_action.decide.gate import Findings, decide
from oloproof_action.gather.draws import Allowance, next_draw
from oloproof_action.gather.simulated import SimulatedSource
from oloproof_action.infer.inference import infer
from oloproof_action.records import Capabilities, Case, Criterion, Evidence, Failure, Measurements, Origin
from oloproof_action.suite.policy import Policy

PASS_FAIL = Criterion("it")
_TIMEOUT = Failure("timeout", origin=Origin.PROVIDER)


class Run(NamedTuple):
    findings: Findings
    calls: int

    @property
    def decision(self):
        decisions = [each.decision for each in (*self.findings.rules, *self.findings.built_in)]
        return max(decisions, key=lambda decision: decision.severity)


class Suite:
    """`repeat()` returns one more repeat of every case: the base's scores and the head's, NaN if missing."""

    def __init__(self, size, repeat, case=lambda n: {}, criteria=(PASS_FAIL,), single_cases=False):
        cases = [Case(str(n), **case(n)) for n in range(size)]
        self._known = Evidence(
            measurements=Measurements(cases, criteria), capabilities=Capabilities(single_cases)
        )
        self._repeat = repeat
        self._scores = defaultdict(list)  # by criterion, repeat, side and case

    def run(self, policy, reruns=0):
        """Draw as a run does, and return what it decides."""
        source, policies = SimulatedSource(self._known, self._score), Policies(policy)
        # This is `pipeline.gather`, but keeps its samples, which are slow to make again.
        samples = infer(source.evidence())
        while draw := next_draw(samples, policies, Allowance(reruns=reruns)):
            source.collect(draw)
            samples = samples.renewed(source.evidence())
        return Run(decide(samples, policies), source.calls)

    def _score(self, side, case, criterion, repeat):
        scores = self._scores[criterion.name]
        while len(scores) <= repeat:
            scores.append(np.asarray(self._repeat(), dtype=float).tolist())
        score = scores[repeat][side == "head"][int(case.id)]
        return _TIMEOUT if math.isnan(score) else score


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
