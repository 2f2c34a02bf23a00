"""Evidence written out as text, for testing the pure core in memory.

A case is a text such as "11 10": the base's repeats, then the head's. A repeat is a digit (the score),
`?` (missing by the provider's fault), `!` (missing by an error in the code) or `-` (not applicable).
A case may have more repeats than the others, as one that was in doubt has.
"""

from msgspec.structs import replace

from oloproof_action import pipeline
from oloproof_action.change.policies import Policies
from oloproof_action.decide.gate import decide
from oloproof_action.gather.draws import Allowance, next_draw
from oloproof_action.infer.inference import infer
from oloproof_action.records import (
    Capabilities,
    Case,
    Criterion,
    Drawn,
    Evidence,
    Execution,
    Failure,
    Judgment,
    Measurements,
    Origin,
    Subject,
)
from oloproof_action.suite.policy import Policy

MARGIN = {"id": "rule", "metric": "label", "margin": 0.05}
LABEL = Criterion("label")
ONE_SYSTEM = Subject(fingerprints={"base": "same", "head": "same"})
_FAILURES = {
    "?": Failure("timeout", origin=Origin.PROVIDER),
    "!": Failure("KeyError", permanent=True, origin=Origin.SYSTEM),
}


def evidence(texts, case=lambda n: {}, criterion=LABEL, looks=None, **fields):
    """Case `cN` is `texts[N]`, with the fields that `case(N)` gives. `looks` has each rerun's repeats."""
    cases = [Case(f"c{n}", **case(n)) for n in range(len(texts))]
    judgments = []
    draws = [
        Drawn(repeats, rerun=rerun) for rerun, repeats in enumerate(looks or [min(map(repeats_in, texts))])
    ]
    of_all = draws[-1].repeats
    for each, text in zip(cases, texts, strict=True):
        for side, marks in zip(("base", "head"), text.split(), strict=True):
            judgments += _judged(side, each, criterion, marks)
            if len(marks) > of_all:
                draws.append(Drawn(len(marks), [each.id], [side], draws[-1].rerun))
    is_from_files = fields.get("subject", Subject()).command == "scores"
    fields["capabilities"] = Capabilities(fields.pop("single_cases", False), more_repeats=not is_from_files)
    return Evidence(measurements=Measurements(cases, [criterion], (), judgments, draws), **fields)


def repeats_in(text):
    return min(map(len, text.split()))


def answered(texts, **fields):
    given = evidence(texts, **fields)
    executions = [Execution(each.side, each.case_id, each.repeat) for each in given.measurements.judgments]
    return replace(given, measurements=replace(given.measurements, executions=executions))


def dated(given, stored):
    """Have the base's first repeats come from an earlier run."""
    executions = [
        replace(each, created_at=1.0 if each.side == "base" and each.repeat < stored else 3.0)
        for each in given.measurements.executions
    ]
    return replace(given, created_at=2.0, measurements=replace(given.measurements, executions=executions))


def with_criterion(given, texts, criterion):
    """The same cases, judged under one more criterion."""
    measured = given.measurements
    judgments = [*measured.judgments, *evidence(texts, criterion=criterion).measurements.judgments]
    criteria = [*measured.criteria, criterion]
    return replace(given, measurements=replace(measured, criteria=criteria, judgments=judgments))


def costing(pairs, *metrics, case=lambda n: {}, **fields):
    """Cases that pass, and cost a pair of amounts: on the base and on the head. None is not known."""
    given = evidence(["1 1"] * len(pairs), case, subject=Subject(usage_metrics=metrics), **fields)
    executions = [
        Execution(side, f"c{n}", 0, cost_usd=cost)
        for n, pair in enumerate(pairs)
        for side, cost in zip(("base", "head"), pair, strict=True)
    ]
    return replace(given, measurements=replace(given.measurements, executions=executions))


def _judged(side, case, criterion, marks):
    for repeat, mark in enumerate(marks):
        score = float(mark) if mark.isdigit() else None
        yield Judgment(side, case.id, repeat, criterion.name, score, _FAILURES.get(mark))


def policy(*rules, **keys):
    return Policy(rules=list(rules or [MARGIN]), **keys)


def next_step(given, *rules, allowance=None, **keys):
    """What the loop would do next."""
    return next_draw(infer(given), Policies(policy(*rules, **keys)), allowance or Allowance())


def concluded(given, *rules, **keys):
    return pipeline.conclude(given, Policies(policy(*rules, **keys)))


def findings(given, *rules, **keys):
    """What `decide/` finds, by the id of the rule, before any of it is put into words."""
    decided = decide(infer(given), Policies(policy(*rules, **keys)))
    return {finding.id: finding for finding in (*decided.rules, *decided.built_in)}


def finding(given, bar, **keys):
    """The finding of one rule, which is on `label` unless its `bar` names another metric."""
    return findings(given, {"id": "rule", "metric": "label"} | bar, **keys)["rule"]


def verdict(result, rule_id="rule"):
    return {rule.id: rule for rule in result.rules}[rule_id]
