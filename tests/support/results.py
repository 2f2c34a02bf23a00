"""Results that the real rules decide from given answers and scores, for what reports make of them."""

from dataclasses import dataclass, field

from msgspec.structs import replace

from oloproof_action import pipeline
from oloproof_action.change.policies import Policies
from oloproof_action.records import (
    Breaks,
    Case,
    Criterion,
    Drawn,
    Evidence,
    Execution,
    Failure,
    Judgment,
    Measurements,
    Move,
    Subject,
    SuiteChanges,
)
from oloproof_action.suite.policy import Policy

CORRECT, POLITE = Criterion("correct"), Criterion("polite")
NO_BREAKS = {"id": "no-breaks", "metric": "correct", "max_regressions": 0}


@dataclass
class Said:
    """One repeat: its output or Failure, and its score or Failure by criterion, 1 unless given."""

    output: object = "fine"
    scores: dict = field(default_factory=dict)

    def judgment(self, side, case, repeat, criterion):
        score = self.output if isinstance(self.output, Failure) else self.scores.get(criterion, 1.0)
        if isinstance(score, Failure):
            return Judgment(side, case.id, repeat, criterion, failure=score)
        reason = f"{criterion} saw {side} {repeat + 1}" if criterion in self.scores else ""
        return Judgment(side, case.id, repeat, criterion, score, reason=reason)


def said(output="fine", **scores):
    return Said(output, scores)


def numbered(size, **keys):
    return [Case(f"c{n}", f"question {n}", **keys) for n in range(size)]


def decided(cases, answers, criteria=(CORRECT,), rules=(NO_BREAKS,), repeats=1, added=(), **subject):
    """`answers` maps an id to the base's and the head's Said, or lists of them. Other cases pass."""
    sides = ("head",) if subject.get("command") == "run" else ("base", "head")
    executions, judgments = [], []
    for case in cases:
        for side, given in zip(("base", "head"), answers.get(case.id, (Said(), Said())), strict=True):
            for repeat in range(repeats) if side in sides else ():
                each = given[repeat] if isinstance(given, list) else given
                outcome = "failure" if isinstance(each.output, Failure) else "output"
                executions.append(Execution(side, case.id, repeat, **{outcome: each.output}))
                judgments += [each.judgment(side, case, repeat, criterion.name) for criterion in criteria]
    measurements = Measurements(cases, criteria, executions, judgments, [Drawn(repeats)])
    evidence = Evidence(Subject(**subject), measurements, SuiteChanges(added_cases=added))
    return pipeline.conclude(evidence, Policies(Policy(rules=list(rules))))


def confirmed(result):
    """The result as if every case that scored worse had been shown to have broken."""
    metrics = {name: replace(metric, confirmed=metric.regressed) for name, metric in result.metrics.items()}
    moved = [
        replace(case, move=Move.BROKE) if case.move is Move.WORSE else case for case in result.breaks.cases
    ]
    breaks = Breaks(moved)
    overview = replace(result.overview, metrics=metrics)
    return replace(result, ending=replace(result.ending, overview=overview, breaks=breaks))
