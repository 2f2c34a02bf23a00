import json
import os

import pytest
import yaml

from oloproof_action.cli.plan import plan
from oloproof_action.decide.looks import decide_rules
from oloproof_action.errors import ConfigError
from oloproof_action.host import Host
from oloproof_action.infer.inference import infer
from oloproof_action.plan.feasibility import rules_that_cannot_pass
from oloproof_action.records import Decision, Evidence, Judgment, Measurements
from oloproof_action.suite.policy import Policy
from oloproof_action.suite.suite import working_suite

CONFIG = {
    "dataset": "cases.jsonl",
    "system": {"callable": "nowhere:answer"},  # so any call would fail
    "evaluators": [
        {"type": "exact_match", "criterion": "label"},
        {"type": "python", "criterion": "tone", "callable": "nowhere:tone", "range": [0, 10]},
        {"type": "rubric_judge", "criterion": "kind", "provider": "openai", "model": "m", "rubric_text": "?"},
    ],
    "metrics": [{"id": "p95", "type": "quantile", "source": "latency_ms", "quantile": 0.95}],
}


def cases(count, extra=lambda n: {}):
    return [{"id": f"c{n}", "input": n, "expected": "yes", **extra(n)} for n in range(count)]


class Folder:
    def __init__(self, path, capsys):
        self.path, self.capsys = path, capsys

    def write(self, rule, rows, config=CONFIG):
        (self.path / "oloproof.yaml").write_text(yaml.safe_dump(config))
        rules = [{"id": "gate", "metric": "label", **rule}]
        (self.path / "release.yaml").write_text(yaml.safe_dump({"rules": rules}))
        (self.path / "cases.jsonl").write_text("\n".join(map(json.dumps, rows)))
        return self

    def suite(self):
        with working_suite(self.path / "oloproof.yaml", Host(dict(os.environ))) as suite:
            return suite

    def plan(self, drop=None):
        plan(self.path / "oloproof.yaml", drop, self.path / "out" / "plan.json")
        text = " ".join(self.capsys.readouterr().out.split())
        return text, json.loads((self.path / "out" / "plan.json").read_text())


@pytest.fixture
def folder(tmp_path, capsys):
    return Folder(tmp_path, capsys)


def in_pairs(n):
    return {"group_id": f"g{n // 2}"}


def by_tens(n):
    return {"metadata": {"category": "rare" if n < 10 else "few" if n < 22 else "common"}}


@pytest.mark.parametrize(
    ("rule", "rows", "warning"),
    [
        ({"margin": 0.05}, cases(72), None),
        ({"margin": 0.05}, cases(50), "need 72 cases, and it has 50. Add 22 or more, or set margin: 0.072."),
        ({"margin": 0.05}, cases(50), "with `over: suite`: that takes up to 1,600 calls in all."),
        ({"margin": 0.05, "over": "suite"}, cases(50), None),
        ({"margin": 0.05, "over": "suite"}, cases(4), "A higher `max_repeats` helps too."),
        ({"margin": 0.05}, cases(100, in_pairs), "72 independent groups of cases, and it has 50"),
        ({"margin": 0.05}, cases(100, lambda n: {"input": n % 40}), "and it has 40"),
        ({"margin": 0.05}, cases(80, lambda n: {"split": "dev" if n < 9 else "holdout"}), "and it has 71"),
        ({"margin": 0}, cases(100), "Use max_regressions: 0"),
        ({"margin": 0.2, "scope": "slice/metadata.category=rare"}, cases(99, by_tens), "and it has 10"),
        ({"margin": 0.2, "scope": "slice/metadata.category=typo"}, cases(99, by_tens), "Check its scope"),
        (
            {"margin": 0.2, "per": "metadata.category"},
            cases(99, by_tens),
            "calls in all. The same goes for 1",
        ),
        ({"margin": 0.2, "min_support": 60}, cases(50), "min_support is 60"),
        ({"metric": "tone", "margin": 0.5, "kind": "equivalence"}, cases(50), "set margin: 0.72"),
        ({"kind": "superiority"}, cases(5), "needs 6 cases"),
        ({"min": 0.95}, cases(50), "set min: 0.928"),
        ({"max": 0.05}, cases(50), "set max: 0.072"),
        ({"min": 1}, cases(500), "max_failures: 0"),
        ({"max_failures": 0}, cases(1, lambda n: {"split": "dev"}), None),
        ({"metric": "p95", "max": 900}, cases(71), "needs 72 cases"),
        ({"metric": "p95", "max": 900}, cases(200, in_pairs), "quantile of grouped cases"),
        ({"metric": "cost_usd", "max_ratio": 1.2}, cases(5), "needs 6 cases"),
        ({"metric": "cost_usd", "max": 1}, cases(500), "no declared range"),
    ],
)
def test_a_run_is_warned_of_a_rule_that_cannot_pass(folder, rule, rows, warning):
    found = rules_that_cannot_pass(folder.write(rule, rows).suite(), comparing=True)
    assert [warning in text for text in found] == ([True] if warning else []), found


def test_a_run_without_a_base_is_not_warned_of_comparisons(folder):
    assert rules_that_cannot_pass(folder.write({"margin": 0.05}, cases(5)).suite(), comparing=False) == []


@pytest.mark.parametrize(("key", "bar", "tighter"), [("margin", 0.01, -0.01), ("min", 0.99, 0.01)])
@pytest.mark.parametrize("rows", [cases(7), cases(50), cases(90, in_pairs)])
def test_the_tightest_bar_is_one_that_the_gate_really_passes(folder, key, bar, tighter, rows):
    tightest = folder.write({key: bar}, rows).plan()[1]["rules"][0]["reach"][0]["tightest_bar"]
    suite = folder.suite()
    flawless = [Judgment(side, case.id, 0, "label", 1) for side in ("base", "head") for case in suite.cases]
    evidence = Evidence(measurements=Measurements(suite.cases, suite.criteria, (), flawless))
    rules = [{"id": str(bar), "metric": "label", key: bar} for bar in (tightest, tightest + tighter)]
    decisions = [found.decision for found in decide_rules(infer(evidence), Policy(rules=rules))]
    assert decisions == [Decision.PASS, Decision.INSUFFICIENT_EVIDENCE]


def test_the_plan_gives_sizes_for_no_change_and_for_a_drop(folder):
    text, document = folder.write({"margin": 0.05}, cases(50)).plan(drop=0.1)
    assert text.startswith("PLAN · this suite is not enough for 1 of 1 rule")
    assert "unchanged PASS 72 190 370 670" in text
    assert "10 points worse FAIL 280" in text
    assert document["rules"][0]["reach"][0]["smallest_suite"] == 72
    assert document["rules"][0]["needs"][0] == {"drop": 0, "noise": 0, "decision": "PASS", "total": 72}


def test_the_plan_shows_both_claims_with_their_calls(folder):
    text, document = folder.write({"margin": 0.05}, cases(50)).plan()
    assert "over: traffic (yours) over: suite" in text
    assert "If no case changes cannot pass passes in 200 calls (2 repeats)" in text
    traffic, suite = document["rules"][0]["claims"]
    assert (traffic["to_pass"], traffic["at_most"]) == (None, {"repeats": 1, "calls": 100})
    assert (suite["to_pass"], suite["at_most"]) == (
        {"repeats": 2, "calls": 200},
        {"repeats": 16, "calls": 1600},
    )


def test_a_slice_that_only_holdout_cases_have_is_never_named(folder):
    def secret_holdout(n):
        return {"split": "holdout", "metadata": {"category": "secret"}} if n < 3 else by_tens(n + 30)

    folder.write({"margin": 0.2, "per": "metadata.category"}, cases(50, secret_holdout))
    [warning] = rules_that_cannot_pass(folder.suite(), comparing=True)
    assert warning.startswith("Rule 'gate/(holdout slice 1)' cannot pass")
    assert "secret" not in str(folder.plan())


def test_cases_without_an_expectation_do_not_count(folder):
    rows = cases(100, lambda n: {"expected": None} if n % 2 else {})
    assert "and it has 50" in folder.write({"margin": 0.05}, rows).plan()[0]


def test_a_judge_that_is_not_validated_is_pointed_out(folder):
    assert "until validated" in folder.write({"metric": "kind", "max_failures": 0}, cases(3)).plan()[0]


def test_the_review_names_gaps_and_contradictions_but_no_holdout_case(folder):
    full = {"source": "ticket", "policy_version": "1", "rationale": "why", "category": "refund"}
    rows = [
        {**full, "id": "fine", "input": "a", "expected": {"label": 1}},
        {**full, "id": "compatible", "input": "a", "expected": {"label": 1, "more": 2}},
        {**full, "id": "yes", "input": "b", "expected": "yes", "source": None},
        {**full, "id": "no", "input": "b", "expected": "no", "category": "\x1b[2J\n::error::x"},
        {"id": "secret", "input": "b", "expected": "maybe", "category": "secret", "split": "holdout"},
    ]
    text, document = folder.write({"max_failures": 0}, rows).plan()
    assert "5 cases in 2 independent groups" in text
    assert "No source (2): yes, 1 in the holdout" in text
    assert document["suite"]["contradictions"] == [{"ids": ["yes", "no"], "holdout": 1}]
    assert document["suite"]["categories"]["refund"] == 3
    assert "secret" not in text + json.dumps(document)
    assert "\x1b" not in text


def test_a_results_system_gets_sizes_without_a_count(folder):
    config = {"system": {"results": {"command": "false {output}"}}, "suite_paths": ["cases.jsonl"]}
    folder.write({"margin": 0.05}, [], config)
    assert rules_that_cannot_pass(folder.suite(), comparing=True) == []
    assert "Smallest suite that could pass 72" in folder.plan()[0]


@pytest.mark.parametrize("drop", [0, -1, 5, float("nan"), float("inf")])
def test_a_drop_that_makes_no_sense_is_refused(folder, drop):
    with pytest.raises(ConfigError, match=r"0\.03"):
        folder.write({"min": 0.5}, cases(50)).plan(drop)


@pytest.mark.heavy
def test_the_command_makes_no_call(project):
    done = project.cli("plan", "--drop", "0.1", "--json", "plan.json")
    assert (done.returncode, done.stderr, project.calls) == (0, "", [])
    assert done.stdout.startswith("PLAN · this suite is large enough")
    assert json.loads((project.root / "plan.json").read_text())["suite"]["cases"] == 100
