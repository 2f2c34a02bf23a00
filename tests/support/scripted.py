"""A source in memory, so that the real loop and the real decision run on scripted scores."""

from dataclasses import replace

from oloproof_action import pipeline
from oloproof_action.change.policies import Policies
from oloproof_action.gather.draws import Allowance
from oloproof_action.records import (
    Case,
    Evidence,
    Execution,
    Failure,
    Judgment,
    Measurements,
    Origin,
    Purpose,
)
from support.drawn import LABEL, policy


class Scripted:
    """`score(side, n, purpose, repeat)` gives case `cN` a score, or None where it is missing."""

    def __init__(self, size, score, case=lambda n: {}, **fields):
        self.cases = [Case(f"c{n}", **case(n)) for n in range(size)]
        self.draws = []
        self._score = score
        self._fields = {"can_recheck": True, "created_at": 1.0} | fields
        self._measured = Measurements(self.cases, [LABEL], looks=())

    def collect(self, draw):
        self.draws.append(draw)
        executions, judgments = list(self._measured.executions), list(self._measured.judgments)
        for side in ("base", "head"):
            for case in draw.cases:
                for repeat in draw.repeats:
                    score = self._score(side, int(case.id[1:]), draw.purpose, repeat)
                    failure = Failure("timeout", origin=Origin.PROVIDER) if score is None else None
                    executions.append(Execution(side, case.id, repeat, score, failure, purpose=draw.purpose))
                    judgments.append(
                        Judgment(side, case.id, repeat, "label", score, failure, purpose=draw.purpose)
                    )
        looks = (*self._measured.looks, draw.look) if draw.look else self._measured.looks
        repeats = draw.repeats.stop if draw.purpose is Purpose.LOOK else self._measured.repeats
        self._measured = replace(
            self._measured,
            executions=executions,
            judgments=judgments,
            looks=looks,
            further_repeats=repeats - looks[-1],
        )

    def evidence(self):
        return Evidence(measurements=self._measured, **self._fields)

    def decide(self, *rules, allowance=None, **keys):
        deciding = policy(*rules, **keys)
        evidence = pipeline.gather(self, deciding, allowance or Allowance())
        return pipeline.conclude(evidence, Policies(deciding))

    @property
    def looks(self):
        """The repeats in hand after each draw for intervals."""
        return [draw.repeats.stop for draw in self.draws if draw.purpose is Purpose.LOOK]

    @property
    def recheck_calls(self):
        return sum(2 * len(draw.cases) for draw in self.draws if draw.purpose is Purpose.RECHECK)


def breaking(*numbers):
    """Scores by which these cases always fail on the head, and all else always passes."""
    return lambda side, n, purpose, repeat: float(side == "base" or n not in numbers)


def flipping(*numbers):
    """Scores by which these cases fail on the head in their first repeat only."""
    first = (Purpose.LOOK, 0)
    return lambda side, n, purpose, repeat: float(
        side == "base" or n not in numbers or (purpose, repeat) != first
    )
