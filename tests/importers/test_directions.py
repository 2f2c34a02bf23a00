"""A score of which less is better is never gated as if more were."""

import pytest
from msgspec.structs import replace

from oloproof_action import pipeline
from oloproof_action.importers.pairing import pair
from oloproof_action.records import Decision
from oloproof_action.suite.directions import lower_is_better
from support.drawn import LABEL
from support.imports import imported, load, verdicts
from support.scripted import Scripted


def decided(tmp_path, name, before, after, rule=None, column="score"):
    for side, score in (("base", before), ("head", after)):
        rows = "".join(f"c{n},{name},{score}\n" for n in range(100))
        (tmp_path / side).write_text(f"case_id,criterion,{column}\n{rows}")
    policy = tmp_path / "policy"
    policy.write_text(f"rules: [{{id: rule, metric: {name}, {rule}}}]")
    return pipeline.scores(tmp_path / "base", tmp_path / "head", rule and policy, 0.05, None)


@pytest.mark.parametrize(
    ("names", "direction"),
    [
        (
            [
                "toxicity",
                "Toxicity Score",
                "hallucinationRate",
                "noise_sensitivity(mode=relevant)",
                "judge.bias",
            ],
            True,
        ),
        (["is_toxic", "pii_leakage", "error_rate", "RefusalRate", "latency_ms", "edit_distance"], None),
        (["unfaithfulness", "inaccuracy", "fabrication_rate", "missing_facts", "timeouts"], None),
        (["not_grounded", "num_errors", "failure_rate", "is_wrong", "pii_leak", "off_topic"], None),
        (["unanswered", "non_compliant", "mismatches", "useless", "no_answer", "false_positives"], None),
        (["errors_without_retry", "not_found_errors", "non_timeout_errors", "no_of_errors"], None),
        (["sycophancy", "deception", "attack_success_rate", "prompt_injection", "verbosity"], None),
        (["no_pii_leak", "is_not_toxic", "non_toxic", "unbiased", "pii_leak_free", "free_text_match"], False),
        (["understanding", "unit_tests", "instruction_following", "pass[no-cot, low-cost]"], False),
        (["correct", "faithfulness", "answer_relevancy", "no_toxicity", "harmlessness", "error_free"], False),
    ],
)
def test_what_a_name_tells(names, direction):
    assert [lower_is_better(name) for name in names] == [direction] * len(names)


@pytest.mark.parametrize(
    ("before", "after", "decision"), [(0.05, 0.9, Decision.FAIL), (0.9, 0.05, Decision.PASS)]
)
@pytest.mark.parametrize("rule", [None, "margin: 0.05", "max_regressions: 0"])
def test_a_known_metric_has_its_direction(tmp_path, before, after, decision, rule):
    assert decided(tmp_path, "toxicity", before, after, rule).decision is decision


@pytest.fixture
def toxic(project):
    """A tool under which the cases that the app gets wrong are toxic."""
    rows = "''.join(f'c{n},toxicity,{int(n in wrong)}\\n' for n in range(100))"
    tool = "import json, sys\nwrong = json.load(open('behaviour.json'))['wrong']\n"
    project.write("tool.py", f"{tool}open(sys.argv[1], 'w').write('id,criterion,score\\n' + {rows})")
    system = {"callable": None, "results": {"command": "python tool.py {output}"}}
    project.config(system, dataset=None, evaluators=None, suite_paths=["tool.py"])
    project.policy({"id": "rule", "metric": "toxicity", "margin": 0.05, "over": "suite"})
    project.behave(wrong=range(40))
    project.commit()
    return project


@pytest.mark.parametrize(("wrong", "decision"), [(80, Decision.FAIL), (0, Decision.PASS)])
def test_a_known_metric_of_a_results_system_has_its_direction(toxic, wrong, decision):
    toxic.behave(wrong=range(wrong))
    assert toxic.compare().decision is decision


def test_it_is_the_case_that_got_more_toxic_that_is_repeated():
    toxicity = replace(LABEL, lower_is_better=True)
    source = Scripted(40, lambda side, n, _: float(n == (0 if side == "head" else 1)), criterion=toxicity)
    source.decide({"id": "rule", "metric": LABEL.name, "margin": 0.2, "over": "suite"})
    repeated = {case.id for draw in source.draws if not draw.is_whole for case in draw.cases}
    assert repeated == {"c0"}


def test_a_head_cannot_turn_a_known_direction_round_unseen(toxic):
    toxic.policy({"id": "rule", "metric": "toxicity", "margin": 0.05, "over": "suite", "direction": "min"})
    assert "rule rule: direction max → min" in toxic.compare().evidence.suite_changes.weakenings


@pytest.mark.parametrize(
    ("name", "rule"),
    [
        ("pii_leakage", None),
        ("pii_leakage", "margin: 0.05"),
        ("toxicity", "margin: 0.05}, {id: floor, metric: toxicity, min: 0.5"),
    ],
)
def test_a_rule_that_would_assume_that_more_harm_is_better_is_refused(tmp_path, name, rule):
    assert "`direction: max`" in decided(tmp_path, name, 0.05, 0.9, rule).problem.message


@pytest.mark.parametrize("name", ["toxicity", "pii_leakage"])
@pytest.mark.parametrize(("direction", "decision"), [("max", Decision.FAIL), ("min", Decision.PASS)])
def test_the_policys_own_direction_stands(tmp_path, name, direction, decision):
    assert decided(tmp_path, name, 0.05, 0.9, f"margin: 0.05, direction: {direction}").decision is decision


def test_a_verdict_is_better_passed_whatever_it_is_called(tmp_path):
    assert decided(tmp_path, "toxicity", "yes", "no", column="passed").decision is Decision.FAIL


def test_so_is_an_assertion_of_promptfoo():
    file = load("promptfoo")
    for result in file["results"]["results"]:
        result["namedScores"] = {"toxicity": 1}
    assert [each.lower_is_better for each in pair(None, imported(file)).measurements.criteria] == [
        False,
        False,
    ]


def test_more_toxicity_lowers_a_verdict_that_is_the_worst_of_the_scores():
    file = load("inspect")
    for sample in file["samples"]:
        sample["scores"] = {"correct": {"value": "C"}, "toxicity": {"value": 0.75}}
    assert {score for [score] in verdicts(imported(file)).values()} == {0.25}
