"""A source that makes no call, so that the real loop and the real decision can run on made-up scores."""

from collections.abc import Callable
from functools import lru_cache

from msgspec.structs import replace

from oloproof_action.gather.draws import Step
from oloproof_action.records import (
    Case,
    Criterion,
    Draw,
    Evidence,
    Execution,
    Failure,
    Judgment,
    Side,
)

# Gives one repeat of a case its score under a criterion, or why it has none. None: it does not apply.
Scorer = Callable[[Side, Case, Criterion, int], float | Failure | None]

# Simulations make the same few records over and over.
_judgment = lru_cache(maxsize=2**16, typed=True)(Judgment)
_execution = lru_cache(maxsize=2**16, typed=True)(Execution)


class SimulatedSource:
    def __init__(self, known: Evidence, score: Scorer) -> None:
        """Take the evidence as it is before any call, with its cases and criteria."""
        self._evidence = replace(known, measurements=replace(known.measurements, draws=()))
        self._score = score

    @property
    def calls(self) -> int:
        return len(self._evidence.measurements.executions)

    def collect(self, draw: Step) -> None:
        assert isinstance(draw, Draw), "made-up scores are neither stored nor replayed"
        measured = self._evidence.measurements
        executions = list(measured.executions)
        judgments = list(measured.judgments)
        for side in draw.sides:
            for case, repeat in draw.calls(side):
                failure = None
                for criterion in measured.criteria:
                    score = self._score(side, case, criterion, repeat)
                    if isinstance(score, Failure):
                        failure, score = score, None
                    judgments.append(_judgment(side, case.id, repeat, criterion.name, score, failure))
                output = judgments[-1].score
                executions.append(_execution(side, case.id, repeat, output, failure))
        draws = (*measured.draws, draw.logged())
        measured = replace(measured, executions=executions, judgments=judgments, draws=draws)
        self._evidence = replace(self._evidence, measurements=measured)

    def evidence(self) -> Evidence:
        return self._evidence
