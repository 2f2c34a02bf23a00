"""Evidence written out as text, for testing the pure core in memory.

A case is a text such as "11 10": the base's repeats, then the head's. A repeat is a digit (the score),
`?` (missing), `!` (missing by an error in the code) or `-` (not applicable). Fresh repeats follow a
slash, as in "1/111 0/000".
"""

from oloproof_action import pipeline
from oloproof_action.records import (
    Case,
    Criterion,
    Evidence,
    Failure,
    Judgment,
    Measurements,
    Purpose,
    Subject,
)
from oloproof_action.suite.change.policies import Policies
from oloproof_action.suite.policy import Policy

MARGIN = {"id": "rule", "metric": "label", "margin": 0.05}
LABEL = Criterion("label")
ONE_SYSTEM = Subject(fingerprints={"base": "same", "head": "same"})
_FAILURES = {"?": Failure("timeout"), "!": Failure("KeyError", permanent=True)}


def evidence(texts, case=lambda n: {}, criterion=LABEL, looks=None, **fields):
    """Case `cN` is `texts[N]`, with the fields that `case(N)` gives."""
    cases = [Case(f"c{n}", **case(n)) for n in range(len(texts))]
    judgments = []
    for each, text in zip(cases, texts, strict=True):
        for side, marks in zip(("base", "head"), text.split(), strict=True):
            looked, _, fresh = marks.partition("/")
            judgments += _judged(side, each, criterion, looked, Purpose.LOOK)
            judgments += _judged(side, each, criterion, fresh, Purpose.CONFIRMATION)
    repeats = len(texts[0].split()[0].partition("/")[0])
    measured = Measurements(cases, [criterion], (), judgments, looks or (repeats,))
    return Evidence(measurements=measured, **fields)


def _judged(side, case, criterion, marks, purpose):
    for repeat, mark in enumerate(marks):
        score = float(mark) if mark.isdigit() else None
        yield Judgment(side, case.id, repeat, criterion.name, score, _FAILURES.get(mark), purpose=purpose)


def policy(*rules, **keys):
    return Policy(rules=list(rules or [MARGIN]), **keys)


def concluded(given, *rules, **keys):
    return pipeline.conclude(given, Policies(policy(*rules, **keys)))


def verdict(result, rule_id="rule"):
    return {rule.id: rule for rule in result.rules}[rule_id]
