"""A pull request cannot lower its own bar, and every honest one has a way to merge."""

from unittest.mock import ANY

import pytest

from oloproof_action.records import Action, Decision, RunState
from support.project import NO_REGRESSION, rule

pytestmark = pytest.mark.heavy

PASS, UNDECIDED, REVIEW, FAIL = Decision
LABEL = {"type": "exact_match", "criterion": "label", "field": "label"}


def test_each_weakening_is_listed_in_words(project):
    project.cases(100, lambda n: {"critical": n in (0, 99), "split": "holdout" if n == 5 else None})
    project.config(suite_paths=["checks"], replicates=2)
    project.policy(NO_REGRESSION, {"id": "floor", "metric": "label", "min": 0.8})
    project.write("checks/rules.txt", "strict")
    project.write("flow.yml", "gate")
    project.commit()
    edits = {1: {"expected": {"label": "no"}}, 2: {"split": "dev"}}
    project.cases(99, lambda n: edits.get(n, {}))
    project.config(
        {"paths": ["*.py", "*.json"]}, suite_paths=["checks"], evaluators=[LABEL | {"casefold": True}]
    )
    project.policy(
        NO_REGRESSION | {"margin": 0.2},
        confidence_level=0.9,
        block_on=["FAIL", "MANUAL_REVIEW"],
        approvals={"allow_author": True},
    )
    project.write("checks/rules.txt", "lax")
    project.write("flow.yml", "no gate")
    result = project.compare(workflow="flow.yml")
    assert rule(result, "suite-changes").items == (
        "rule no-regression: margin 0.05 → 0.20",
        "rule floor removed",
        "confidence_level 0.95 → 0.90",
        "block_on no longer has INSUFFICIENT_EVIDENCE",
        "approvals.allow_author admin → true",
        "evaluator label changed (casefold)",
        "replicates 2 → 1",
        "grading file checks/rules.txt edited",
        "system.paths no longer covers checks/rules.txt, flow.yml",
        "critical case c0 no longer critical",
        "critical case c99 removed",
        "case c2 edited (split)",
        "holdout cases removed or edited: 1",
        "workflow flow.yml edited",
        ANY,
    )
    assert rule(result, "suite-changes").items[-1].startswith("case c1 edited (expected): ")
    assert (result.exit_code, result.confidence) == (4, 0.95)


def test_a_relaxed_rule_says_what_it_would_have_decided(project):
    project.commit()
    project.behave(wrong=range(30))
    project.policy(NO_REGRESSION | {"margin": 0.9}, block_on=[])
    result = project.compare()
    assert (rule(result).decision, rule(result).bar.minimum, result.action) == (REVIEW, -0.05, Action.BLOCK)
    assert "would decide FAIL" in rule(result).explanation


def test_added_and_tightened_rules_decide_and_added_cases_run_on_both_sides(project):
    project.commit()
    project.behave(touched=[1])
    project.cases(101)
    project.policy(
        NO_REGRESSION | {"id": "renamed", "margin": 0.01}, {"id": "floor", "metric": "label", "min": 0.5}
    )
    result = project.compare()
    assert [(found.id, found.decision) for found in result.rules] == [("renamed", UNDECIDED), ("floor", PASS)]
    assert (result.evidence.suite_changes.added_cases, project.calls.count(100)) == (("c100",), 2)


def retold(n):
    """The added cases repeat the first inputs, all in one group."""
    return {"input": {"n": n - 100}, "group_id": "bugs"} if n >= 100 else {}


@pytest.mark.parametrize(
    ("after", "cases", "block_on", "diluted", "words"),
    [
        ({"wrong": range(6)}, (400,), ["INSUFFICIENT_EVIDENCE"], PASS, "fell by 6 points"),
        ({"crash": range(6)}, (400,), ["INSUFFICIENT_EVIDENCE"], PASS, "could hide a drop of 6 points"),
        ({"wrong": range(13)}, (200,), [], UNDECIDED, "on the base's own cases it fails"),
        ({"wrong": range(13)}, (113, retold), [], UNDECIDED, "100 groups → 88"),
    ],
)
def test_added_cases_cannot_dilute_a_regression(project, after, cases, block_on, diluted, words):
    project.policy(block_on=["FAIL", *block_on])
    project.commit()
    project.behave(**after)
    project.cases(*cases)
    result = project.compare()
    assert (rule(result).decision, result.exit_code) == (diluted, 4)
    assert words in rule(result, "suite-changes").items[0]


def test_what_only_looks_stricter_or_harmless_is_listed_too(project):
    ceiling = {"id": "rare", "metric": "label", "max": 0.2}
    cheap = {"id": "cheap", "metric": "cost_usd", "max_ratio": 1.2}
    price = {"model": "m", "input_per_mtok": 1, "output_per_mtok": 3}
    project.cases(2)
    project.write("checks/rules.txt", "strict")
    project.config({"artifacts": {"retrieval": "found"}}, suite_paths=["checks"], pricing=[price])
    project.write("checks/more.txt", "strict")
    project.policy(ceiling, cheap, block_on=["FAIL"])
    project.write("flows/old.yml", "uses: oloproof-action")
    project.commit()
    project.config(
        {"artifacts": {"retrieval": "cited"}},
        suite_paths=["checks", ":!checks/more.txt"],
        pricing=[price | {"output_per_mtok": 1}],
    )
    floor = {"id": "floor", "metric": "label", "min": 0}
    project.policy(
        ceiling, cheap | {"requires_manual_review": True}, floor, block_on=["FAIL"], confidence_level=0.99
    )
    project.git("mv", "flows/old.yml", "flows/new.yml")
    assert rule(project.compare(workflow="flows/new.yml"), "suite-changes").items == (
        "an added rule changes which way is better for label",
        "confidence_level 0.95 → 0.99 can turn a block into INSUFFICIENT_EVIDENCE, which block_on allows",
        "rule cheap: requires_manual_review can turn a block into MANUAL_REVIEW, which block_on allows",
        "system.artifacts.retrieval changed",
        "the price of m changed",
        "suite_paths no longer covers checks/more.txt",
        "workflow flows/old.yml replaced by flows/new.yml",
    )


def test_a_tools_suite_paths_cannot_take_in_the_system(project):
    project.write("checks/scores.csv", "case_id,score\nc0,1\n")
    tool = {"callable": None, "results": {"command": "cp checks/scores.csv {output}"}}
    project.config(tool, dataset=None, evaluators=None, suite_paths=["checks"])
    project.policy(NO_REGRESSION | {"metric": "score"})
    project.commit()
    project.behave(wrong=[0])
    project.config(tool, dataset=None, evaluators=None, suite_paths=["checks", "behaviour.json"])
    items = rule(project.compare(), "suite-changes").items
    assert items == ("suite_paths takes behaviour.json out of the comparison",)


@pytest.mark.parametrize(("step", "exit_code"), [("uses: oloproof-action", 4), ("run: make test", 0)])
def test_the_workflow_cannot_be_pointed_at_a_copy_of_the_config(project, step, exit_code):
    project.write("flow.yml", step)
    project.commit()
    project.write("copy.yaml", (project.root / "oloproof.yaml").read_text())
    project.write("flow.yml", "{uses: oloproof-action, with: {config: copy.yaml}}")
    assert project.compare(config="copy.yaml", workflow="flow.yml").exit_code == exit_code


def test_deleting_the_config_needs_a_review_and_no_call(project):
    project.commit()
    project.git("rm", "--quiet", "oloproof.yaml", "release.yaml", "cases.jsonl")
    result = project.compare()
    assert (result.exit_code, project.calls) == (4, [])
    assert "oloproof.yaml removed" in rule(result, "suite-changes").items[0]


def test_a_moved_config_keeps_the_bases_policy(project):
    project.commit()
    project.behave(wrong=range(30))
    project.policy(NO_REGRESSION | {"margin": 0.9})
    (project.root / "evals").mkdir()
    project.git("mv", "oloproof.yaml", "release.yaml", "cases.jsonl", "evals")
    result = project.compare(config="evals/oloproof.yaml")
    assert rule(result).reason == "rule_relaxed"
    assert rule(result, "suite-changes").items[0] == "config moved from oloproof.yaml to evals/oloproof.yaml"


def test_the_first_config_serves_both_sides(project):
    project.git("add", "app.py", "behaviour.json")
    project.git("commit", "--quiet", "--message", "The system alone")
    assert rule(project.compare()).reason == "system_unchanged"
    project.behave(wrong=range(30))
    assert project.compare().decision is FAIL


@pytest.mark.parametrize("broken", ["app.py", "oloproof.yaml"])
def test_the_repair_of_a_broken_main_can_be_approved(project, broken):
    sound = (project.root / broken).read_text()
    project.write(broken, "this: is (not valid")
    project.commit()
    project.write(broken, sound)
    result = project.compare()
    assert (rule(result).reason, result.exit_code, result.metrics["label"].base) == ("no_baseline", 4, None)
    assert all(found.decision in result.liftable for found in result.blocking)


def test_a_renamed_criterion_can_be_approved_and_is_still_gated(project):
    project.commit()
    project.config(evaluators=[LABEL | {"criterion": "intent"}])
    project.policy(NO_REGRESSION | {"metric": "intent"})
    project.behave(touched=[1])
    result = project.compare()
    assert (rule(result).reason, rule(result, "no-regression (head)").decision) == ("metric_removed", PASS)
    project.behave(wrong=range(30))
    assert project.compare().decision is FAIL


def test_mains_own_changes_are_not_blamed_on_a_branch(project):
    project.behave(wrong=range(30))
    project.commit()
    project.git("switch", "--quiet", "--create", "feature")
    project.write("prompt.txt", "new")
    project.commit()
    project.git("switch", "--quiet", "main")
    project.behave()
    project.commit()
    assert project.compare(head="feature").decision is PASS


def test_an_unchanged_system_passes_comparisons_and_at_most_warns(project):
    project.behave(wrong=range(8))
    project.cases(10)
    project.commit()
    project.policy(NO_REGRESSION, {"id": "floor", "metric": "label", "min": 0.9})
    result = project.compare()
    assert (rule(result).reason, result.decision, result.action) == ("system_unchanged", FAIL, Action.WARN)
    assert (result.exit_code, len(project.calls)) == (0, 10)
    project.policy(NO_REGRESSION, {"id": "better", "metric": "label", "kind": "superiority"})
    assert project.compare().exit_code == 1


def test_when_nothing_changed_nothing_runs(project):
    project.config({"paths": ["app.py", "behaviour.json"]})
    project.commit()
    project.write("README.md", "Words.")
    result = project.compare()
    assert (result.decision, rule(result).reason, project.calls) == (PASS, "nothing_changed", [])
    assert result.evidence.subject.other_changed_files == ("README.md",)
    project.cases(100, lambda n: {"critical": n == 0})
    assert rule(project.compare()).reason == "system_unchanged"


def test_a_rule_over_the_suite_passes_when_nothing_changed(project):
    project.config({"paths": ["app.py", "behaviour.json"]})
    project.policy(NO_REGRESSION | {"over": "suite"})
    project.commit()
    project.write("README.md", "Words.")
    result = project.compare()
    assert (result.decision, rule(result).reason, project.calls) == (PASS, "nothing_changed", [])


@pytest.mark.parametrize(
    ("rules", "words"),
    [
        (
            [NO_REGRESSION | {"metric": "lable"}],
            "release.yaml:3: rule 'no-regression': no metric is named 'lable'",
        ),
        ([NO_REGRESSION | {"margin": 5}], "5% is 0.05"),
        ([{"id": "floor", "metric": "label", "min": 80}], "outside the metric's range"),
        ([NO_REGRESSION, NO_REGRESSION | {}], "two rules have the id"),
        ([{"id": "x", "metric": "label"}], "has no bar"),
        ([{"id": "x", "metric": "label", "min": 0.5, "margin": 0.1}], "write two rules"),
        ([{"id": "x", "metric": "latency_ms", "max_ratio": 2}], "no rule compares them"),
        ([{"id": "x", "metric": "cost_usd", "kind": "superiority"}], "`direction: max`"),
        ([NO_REGRESSION | {"scope": "refunds"}], "slice/KEY=VALUE"),
    ],
)
def test_a_bad_policy_is_refused_before_any_call(project, rules, words):
    project.commit()
    project.policy(*rules)
    result = project.compare()
    assert (result.run_state, result.exit_code, project.calls) == (RunState.CONFIG_ERROR, 2, [])
    assert words in result.problem.message


def test_other_bad_requests_are_refused_before_any_call(project):
    project.commit()
    assert "'mian' is not a branch, tag or commit" in project.compare("mian").problem.message
    assert "every rule here needs a base" in project.run().problem.message
    assert "oloproof-action init" in project.compare(config="absent/oloproof.yaml").problem.message
    project.config(dataset="cases/*.jsonl")
    assert "no file matches" in project.compare().problem.message
    project.config({"paths": ["src"]})
    assert "system.paths matches no file" in project.compare().problem.message
    assert project.calls == []


def test_added_cases_cannot_carry_a_floor(project):
    project.policy({"id": "floor", "metric": "label", "min": 0.9})
    project.commit()
    project.cases(600)
    assert project.compare().decision is Decision.PASS
    project.behave(wrong=range(20))
    assert rule(project.compare(), "suite-changes").items == (
        "added cases carry rule floor: on the base's own cases it is 80%, below its bar",
    )
