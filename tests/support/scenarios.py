"""Pull requests that end in each decision and run state, evaluated by the real pipeline."""

import os
import random
import tempfile
from functools import cache
from pathlib import Path

from msgspec.structs import replace

from oloproof_action import pipeline
from oloproof_action.change.policies import Policies
from oloproof_action.decide.release import approve
from oloproof_action.records import (
    Approval,
    Attempt,
    Criterion,
    Decision,
    Evidence,
    Execution,
    Judgment,
    Measurements,
    Stopped,
    Subject,
    SuiteChanges,
)
from oloproof_action.suite.policy import Policy
from support.project import APP, NO_REGRESSION, Project
from support.scripted import Scripted, breaking, flipping

CATEGORIES = ["refunds", "shipping", "authorization", "sizes"]
SCENARIOS = {}
OVER_SUITE = NO_REGRESSION | {"over": "suite"}


def scenario(build):
    SCENARIOS[build.__name__] = build
    return build


@cache
def result_of(name):
    with tempfile.TemporaryDirectory() as folder:
        return _steady(SCENARIOS[name](Project(Path(folder) / "shop")))


def _steady(result):
    """Without the commits, clocks, paths and races that differ from one test run to the next."""
    evidence, subject = result.evidence, result.evidence.subject
    sides = {"base": "ba5e" * 10, "head": "4ead" * 10}
    subject = replace(
        subject,
        commits={side: sides[side] for side in subject.commits},
        fingerprints={side: sides[side][::-1] for side in subject.fingerprints},
    )
    executions = [replace(e, latency_ms=412.0, created_at=0.0) for e in evidence.measurements.executions]
    measurements = replace(evidence.measurements, executions=executions)
    evidence = replace(evidence, subject=subject, measurements=measurements, created_at=7_500.0)
    if problem := result.problem:
        problem = replace(problem, detail="\n".join(problem.detail.splitlines()[-2:]))
        return replace(result, evidence=Evidence(subject), ending=Stopped(problem))
    return replace(result, evidence=evidence)


def _change(project, before=None, **after):
    project.behave(**before or {})
    project.commit()
    project.git("switch", "--quiet", "--create", "change")
    project.behave(**after)
    project.write("prompt.txt", "Be brief.")


def _compare(project, **options):
    return project.compare(head=project.commit(), **options)


def _categorised(n):
    return {"metadata": {"category": CATEGORIES[n % 4]}}


@scenario
def clean_pass(project):
    _change(project)
    return _compare(project)


@scenario
def nothing_changed(project):
    project.config(system={"paths": ["app.py", "behaviour.json"]})
    _change(project)
    return _compare(project)


@scenario
def pass_with_notes(project):
    def extra(n):
        return {"critical": n == 0, "source": "ticket 4711" if n == 200 else None}

    project.cases(200, extra)
    _change(project, {"wrong": [0, 1, 2]}, wrong=[0, 3])
    project.cases(202, extra)
    return _compare(project)


@scenario
def critical_fail(project):
    why = {"critical": True, "rationale": "Only the buyer may see an order."}
    project.cases(200, lambda n: _categorised(n) | (why if n in (2, 6, 10) else {}))
    _change(project, {"wrong": range(100, 108)}, wrong=[2, 6, 17])
    return _compare(project)


@scenario
def clustered_fail(project):
    project.cases(100, lambda n: _categorised(n) | {"split": "holdout" if 20 <= n < 80 else None})
    _change(project, wrong=range(2, 90, 4))
    return _compare(project)


@scenario
def too_few_cases(project):
    project.cases(50)
    _change(project, {"wrong": [0, 1, 2, 3, 4]}, wrong=[1, 2, 3, 4, 7, 9])
    return _compare(project)


@scenario
def missing_cases(project):
    project.outage(True)
    _change(project, outage=range(4))
    return _compare(project)


@scenario
def after_a_rerun(project):
    # A re-check's seed follows the fingerprints, which must not follow the temporary folder.
    project.config({"env": {"CALLS": os.devnull}})
    project.cases(150)
    _change(project, {"coin": range(20)}, coin=range(20), wrong=[149])
    _compare(project)
    attempts = [Attempt("4ead" * 10, Decision.INSUFFICIENT_EVIDENCE)]
    result = project.compare(head="HEAD", reruns=1)
    return replace(result, attempts=[*attempts, Attempt("4ead" * 10, result.outcome, asked_by="ana")])


@scenario
def several_rules(project):
    project.cases(
        120, lambda n: _categorised(n) | {"group_id": f"g{n // 2}", "split": "dev" if n < 2 else None}
    )
    project.config(
        evaluators=[
            {"type": "exact_match", "criterion": "label", "field": "label"},
            {"type": "regex", "criterion": "polite", "field": "label", "pattern": "yes"},
        ]
    )
    project.policy(
        NO_REGRESSION | {"margin": 0.15},
        {"id": "floor", "metric": "label", "min": 0.92},
        {
            "id": "auth",
            "metric": "label",
            "max_regressions": 0,
            "scope": "slice/metadata.category=authorization",
        },
    )
    _change(project, wrong=[6, 9])
    return _compare(project)


@scenario
def lowered_bar(project):
    _change(project)
    project.policy(NO_REGRESSION | {"margin": 0.2})
    project.cases(99)
    return _compare(project)


@scenario
def approved(project):
    approval = Approval("ana", "Small suite; I read both broken answers. See #12.", "4ead" * 10)
    return approve(result_of("too_few_cases"), approval, {"no-regression": Decision.INSUFFICIENT_EVIDENCE})


@scenario
def warning_only(project):
    project.cases(30)
    project.policy(block_on=["FAIL"], warn_on=["INSUFFICIENT_EVIDENCE"])
    _change(project)
    return _compare(project)


@scenario
def head_alone(project):
    project.policy({"id": "floor", "metric": "label", "min": 0.8})
    project.behave(wrong=[3, 4])
    project.commit()
    return project.run()


@scenario
def config_error(project):
    _change(project)
    project.policy(NO_REGRESSION | {"metric": "lable"})
    return _compare(project)


@scenario
def run_error(project):
    _change(project)
    project.write("app.py", APP + "import no_such_module\n")
    return _compare(project)


@scenario
def partial(project):
    project.config(budget={"calls": 30})
    _change(project)
    return _compare(project)


@scenario
def cancelled(project):
    def interrupt(task, done, total):
        raise KeyboardInterrupt

    _change(project)
    request = project.request(head=project.commit())
    return pipeline.evaluate(request, replace(project.host, progress=interrupt))


def _scripted(size, score, rule=OVER_SUITE, **fields):
    """A comparison in memory, since a real system cannot be made to flip on cue."""

    def case(n):
        return {"input": f"question {n}", **_categorised(n)}

    return Scripted(size, score, case, **fields).decide(rule)


@scenario
def suite_pass(project):
    return _scripted(50, flipping(7))


@scenario
def suite_fail(project):
    return _scripted(50, lambda *draw: breaking(*range(10))(*draw) * flipping(20)(*draw))


@scenario
def suite_undecided(project):
    def every_third_case_is_flaky(side, n, repeat):
        return float(n % 3 > 0 or random.Random(f"{side} {n} {repeat}").random() < 0.5)

    return _scripted(50, every_third_case_is_flaky)


@scenario
def collapsed_slice(project):
    return _scripted(24, breaking(*range(2, 24, 4)), NO_REGRESSION | {"margin": 0.5})


@scenario
def drift(project):
    return _scripted(50, breaking(), OVER_SUITE, base_renewed=True)


@scenario
def budget_between_looks(project):
    project.cases(50)
    project.config(budget={"calls": 150})
    project.policy(OVER_SUITE)
    _change(project)
    return _compare(project)


def with_ending(result, **changes):
    return replace(result, ending=replace(result.ending, **changes))


def concluded(cases, outputs, broken, rules=(NO_REGRESSION,), criterion="label", errors=None, **subject):
    """A comparison decided by the real rules from given answers, for suites too large or odd to run.

    `outputs(case, side)` gives an answer. On the head the `broken` ids fail, and `errors` has no answer.
    """
    executions, judgments = [], []
    for case in cases:
        for side in ("base", "head"):
            failure = (errors or {}).get(case.id) if side == "head" else None
            output, fails = outputs(case, side), side == "head" and case.id in broken
            executions.append(Execution(side, case.id, 0, output, failure))
            score = None if failure else float(not fails)
            judgments.append(Judgment(side, case.id, 0, criterion, score, failure, f"saw {output}" * fails))
    measurements = Measurements(cases, [Criterion(criterion)], executions, judgments)
    changes = SuiteChanges(subject.pop("weakenings", ()), subject.pop("added_cases", ()))
    commits = {"base": "ba5e" * 10, "head": "4ead" * 10}
    evidence = Evidence(Subject(commits=commits, **subject), measurements, changes)
    return pipeline.conclude(
        evidence, Policies(Policy(rules=[rule | {"metric": criterion} for rule in rules]))
    )
