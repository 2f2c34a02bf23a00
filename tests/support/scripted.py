"""A source in memory, so that the real loop and the real decision run on scripted scores."""

from oloproof_action import pipeline
from oloproof_action.change.policies import Policies
from oloproof_action.gather.draws import Allowance
from oloproof_action.gather.simulated import SimulatedSource
from oloproof_action.records import Capabilities, Case, Evidence, Failure, Measurements, Origin
from support.drawn import LABEL, policy

OUTAGE = Failure("timeout", origin=Origin.PROVIDER)
CRASH = Failure("KeyError", permanent=True, origin=Origin.SYSTEM)


class Scripted(SimulatedSource):
    """`score(side, n, repeat)` gives case `cN` a score, or the failure by which it has none."""

    def __init__(self, size, score, case=lambda n: {}, criterion=LABEL, **fields):
        measured = Measurements([Case(f"c{n}", **case(n)) for n in range(size)], [criterion])
        capabilities = Capabilities(fields.pop("single_cases", True))
        known = Evidence(measurements=measured, capabilities=capabilities, **fields)
        super().__init__(known, lambda side, case, _, repeat: score(side, int(case.id[1:]), repeat))
        self.draws = []

    def collect(self, draw):
        self.draws.append(draw)
        super().collect(draw)

    def decide(self, *rules, allowance=None, **keys):
        policies = Policies(policy(*rules, **keys))
        return pipeline.conclude(pipeline.gather(self, policies, allowance or Allowance()), policies)

    @property
    def looks(self):
        """The repeats in hand after each draw of the whole suite."""
        return [draw.repeats.stop for draw in self.draws if draw.is_whole]

    def repeats_of(self, number):
        """How many repeats a case got, on the base and on the head."""
        sides = [
            each.side for each in self.evidence().measurements.executions if each.case_id == f"c{number}"
        ]
        return sides.count("base"), sides.count("head")


def breaking(*numbers):
    """Scores by which these cases always fail on the head, and all else always passes."""
    return lambda side, n, repeat: float(side == "base" or n not in numbers)


def flipping(*numbers):
    """Scores by which these cases fail on the head in their first repeat only."""
    return lambda side, n, repeat: float(side == "base" or n not in numbers or repeat > 0)
