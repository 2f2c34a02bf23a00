"""A pairwise judge through the whole chain. The head says `no` where it is `wrong`, and that answer loses."""

import json
import re

import pytest

from oloproof_action import bundles, outputs
from oloproof_action.records import Move, Preferences
from oloproof_action.report import html, markdown, terminal
from oloproof_action.report import json as json_report
from support.project import rule
from support.provider import Provider, chat

RULE = {"id": "no-regression", "metric": "better", "margin": 0.3}


def prefers_yes(call):
    better = "A" if call.part("answer_a") == "yes" else "B"
    return chat({"rationale": f"Only {better} agrees to {call.part('input')}.", "better": better})


@pytest.fixture
def provider():
    with Provider(prefers_yes) as server:
        yield server


@pytest.fixture
def judged(project, provider):
    def set_up(*rules, cases=20, base=None, others=(), **keys):
        address = {"provider": "openai_compatible", "base_url": provider.url, "model": "small"}
        judge = {"type": "pairwise_judge", "criterion": "better", "field": "label", "rubric_text": "Agree."}
        project.config(evaluators=[*others, judge | address | keys])
        project.policy(*(rules or [RULE]), require_validated_evaluators=False)
        project.cases(cases, lambda n: {"split": "holdout"} if n == 1 else {})
        project.behave(**(base or {}))
        project.commit()
        return project

    return set_up


def test_all_ties_pass_with_no_call_to_the_judge(judged, provider):
    project = judged()
    project.behave(wrong=[])
    result = project.compare()
    assert (result.decision, result.metrics["better"].preferences.ties, provider.calls) == ("PASS", 20, [])
    assert rule(result).interval.lower == pytest.approx(0.025 ** (1 / 20) - 1)


def test_losses_fail_the_change_and_are_not_repeated(judged, provider):
    project = judged()
    project.behave(wrong=range(16))
    result = project.compare()
    assert (result.decision, rule(result).interval.estimate) == ("FAIL", -0.8)
    assert (len(project.calls), len(provider.calls), result.breaks.ids(Move.BROKE)) == (40, 32, [])


def test_superiority_over_the_suite_draws_answers_and_verdicts_again(judged, provider):
    superiority = {"id": "no-regression", "metric": "better", "kind": "superiority", "over": "suite"}
    project = judged(superiority, cases=4, base={"wrong": range(4)})
    project.behave()
    result = project.compare()
    assert (result.decision, rule(result).repeats, len(provider.calls)) == ("PASS", 2, 16)


def test_missing_verdicts_are_bounded_as_losses_and_as_wins(judged, provider):
    provider.answer = lambda call: chat("I would rather not say.")
    project = judged()
    project.behave(wrong=range(8))
    result = project.compare()
    interval = rule(result).interval
    assert (result.decision, len(result.metrics["better"].missing)) == ("INSUFFICIENT_EVIDENCE", 8)
    assert interval.lower < -0.4 and interval.upper > 0.4


def test_a_judge_that_goes_by_position_needs_a_review_though_validation_is_waived(judged, provider):
    provider.answer = lambda call: chat({"rationale": "It came first.", "better": "A"})
    project = judged()
    project.behave(wrong=range(6))
    result = project.compare()
    assert (result.decision, rule(result).reason) == ("MANUAL_REVIEW", "judge_contradicts_itself")
    assert "6 of 6 pairs" in rule(result).explanation


def test_a_field_that_no_answer_has_is_no_sound_tie(judged):
    project = judged(field="lable")
    project.behave(wrong=[0])
    assert rule(project.compare()).reason == "nothing_passes"


def test_a_base_that_never_answers_is_no_baseline_even_if_the_head_has_an_error(judged):
    project = judged(cases=4, base={"crash": range(4)})
    project.behave(crash=[0])
    assert rule(project.compare()).reason == "no_baseline"


def test_an_unchanged_system_ties(judged, provider):
    project = judged(cases=4)
    project.cases(5, lambda n: {"split": "holdout"} if n == 1 else {})
    result = project.compare()
    assert (rule(result).reason, result.metrics["better"].preferences.ties) == ("system_unchanged", 5)
    assert not provider.calls


def test_a_push_to_main_stores_the_repeats_that_a_comparison_will_need(judged, provider):
    project = judged(RULE | {"over": "suite"}, cases=4)
    result = project.run(warm=True)
    assert (result.run_state, len(project.calls), provider.calls) == ("COMPLETE", 32, [])


@pytest.mark.heavy
def test_shards_verify_and_the_publisher_all_decide_as_the_run_did(judged, tmp_path):
    project = judged(cases=8, base={"crash": [2], "wrong": [3]})
    project.git("switch", "--quiet", "--create", "change")
    project.behave(wrong=[0, 1], crash=[4])
    project.commit()
    whole = project.compare(head="HEAD")
    outputs.write(whole, evidence=tmp_path / "whole")
    shards = [tmp_path / "1", tmp_path / "2"]
    for number, folder in enumerate(shards, 1):
        outputs.write(project.compare(head="HEAD", shard=(number, 2)), evidence=folder)

    assert whole.metrics["better"].preferences == Preferences(1, 3, 2, pairs_asked=3, contradictions=0)
    assert not bundles.verify(tmp_path / "whole").faults
    published = bundles.publish(shards, project.request(head="HEAD"), project.host)
    assert (published.rules, published.metrics) == (whole.rules, whole.metrics)


def test_a_doubt_under_another_criterion_calls_no_pairwise_judge(judged, provider):
    exact = {"type": "exact_match", "criterion": "label", "field": "label"}
    project = judged(RULE, {"id": "label", "metric": "label", "margin": 0.5}, cases=4, others=[exact])
    project.behave(wrong=[0])
    assert (project.compare().breaks.ids(Move.BROKE), len(provider.calls)) == (["c0"], 2)


def test_every_report_has_the_record_and_each_visible_loss_with_its_reason(judged):
    project = judged(cases=8, base={"wrong": [7]})
    project.behave(wrong=[0, 1, 2])
    result = project.compare()
    for text in (markdown.render(result), terminal.render(result), html.render(result)):
        words = " ".join(re.sub(r"\\|&quot;|&#34;|\"", "", text).split())
        assert "1 win, 4 ties and 3 losses" in words
        assert [n for n in range(7) if f"With the head as B: Only A agrees to {{n: {n}}}" in words] == [0, 2]
        assert "c1" not in re.findall(r"\w+", text)

    metric = json.loads(json_report.render(result))["metrics"]["better"]
    assert (metric["base"], metric["head"], metric["difference"]["estimate"]) == (None, None, -0.25)
    assert (metric["wins"], metric["ties"], metric["losses"]) == (1, 4, 3)
    assert list(metric["loss_reasons"]) == ["c0", "c2"]


def test_a_run_without_a_base_says_that_nothing_was_compared_and_keeps_no_history_of_it(judged):
    exact = {"type": "exact_match", "criterion": "label", "field": "label"}
    project = judged(RULE, {"id": "floor", "metric": "label", "min": 0.2}, cases=4, others=[exact])
    result = project.run()
    assert result.decision == "PASS" and "without a base it judged nothing" in markdown.render(result)
    assert list(result.trend.points[-1].metrics) == ["label"]
    assert json.loads(json_report.render(result))["metrics"]["better"]["difference"] is None


def test_the_bases_errors_do_not_make_a_lenient_policy_block_the_head(judged):
    project = judged(cases=4, base={"crash": [0, 2]})
    project.policy(RULE, require_validated_evaluators=False, block_on=["FAIL"])
    project.commit()
    project.behave()
    result = project.compare()
    assert (result.decision, result.exit_code) == ("INSUFFICIENT_EVIDENCE", 0)


def test_losses_in_one_slice_are_a_pattern_but_no_collapse(judged):
    project = judged()
    project.cases(20, lambda n: {"metadata": {"category": "refund" if n < 6 else "other"}})
    project.commit()
    project.behave(wrong=range(6))
    result = project.compare()
    assert [each.id for each in result.rules] == ["no-regression"]
    assert result.diagnosis.factors[0].label == "refund"
