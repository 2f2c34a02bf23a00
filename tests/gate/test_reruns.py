"""Nobody rolls the dice on the same files until they win."""

import shutil

import pytest

from oloproof_action import bundles, outputs
from oloproof_action.records import Decision
from support.project import NO_REGRESSION, rule

pytestmark = pytest.mark.heavy

PASS, UNDECIDED, REVIEW, FAIL = Decision


@pytest.fixture
def noisy(project):
    """Undecided at first, and settled by the first rerun. The coins are seeded."""
    project.cases(200)
    project.behave(coin=range(30))
    project.commit()
    project.behave(coin=range(30), touched=[4])
    return project


def test_a_rerun_pools_repeats_at_a_stricter_level_and_stops_once_settled(noisy):
    first = noisy.compare()
    assert (first.decision, rule(first).rerun_could_help) == (UNDECIDED, True)
    assert noisy.compare().evidence.spending.system_calls == 0
    second = noisy.compare(reruns=3)
    assert (second.decision, rule(second).rerun, rule(second).confidence) == (PASS, 1, 0.995)
    assert (second.evidence.measurements.repeats, second.metrics["label"].head.observed) == (4, 200)
    assert len(noisy.calls) == len(second.evidence.measurements.executions)  # none was made twice

    noisy.commit("An empty commit changes nothing")
    again = noisy.compare("HEAD~")
    assert (again.rules, again.evidence.spending.system_calls) == (second.rules, 0)
    assert any("--fresh" in notice for notice in noisy.compare("HEAD~", reruns=4).notices)


def test_the_next_run_retries_outages_but_not_errors_in_the_code(project):
    project.cases(200)
    project.commit()
    project.behave(outage=range(1, 11), crash=[0])
    project.outage(True)
    assert project.compare().decision is UNDECIDED
    project.outage(False)
    result = project.compare()
    assert (result.decision, result.rerun, result.evidence.spending.system_calls) == (PASS, 0, 10)
    assert result.metrics["label"].missing == ("c0",)
    assert sum(execution.failed_attempts for execution in result.evidence.measurements.executions) == 10


@pytest.fixture
def garbage(project):
    """A head that failed, on answers that its files do not explain."""
    project.commit()
    served = '"no" if os.path.exists(os.environ["CALLS"] + ".outage") else "yes"'
    project.write("app.py", f'import os\nanswer = lambda case: {{"label": {served}}}')
    project.outage(True)
    project.failed = project.compare()
    assert project.failed.decision is FAIL
    project.outage(False)
    return project


def test_fresh_evidence_cannot_turn_a_block_into_a_pass(garbage):
    assert garbage.compare().decision is FAIL
    fresh = garbage.compare(fresh=True)
    assert (fresh.decision, fresh.evidence.spending.system_calls) == (REVIEW, 200)
    assert rule(fresh, "evidence-replaced").reason == "evidence_replaced"
    assert garbage.compare().decision is REVIEW


def test_nor_can_fresh_shards(garbage, tmp_path):
    outputs.write(garbage.compare(fresh=True, shard=(1, 1)), evidence=tmp_path / "shard")
    assert bundles.merge([tmp_path / "shard"]).decision is REVIEW


def test_nor_into_an_undecided_run_that_the_policy_allows(garbage):
    garbage.policy(NO_REGRESSION | {"margin": 0.01}, block_on=["FAIL"])
    garbage.git("commit", "--quiet", "--message", "A lenient main", "release.yaml")
    fresh = garbage.compare(fresh=True)
    assert (rule(fresh).decision, fresh.exit_code) == (UNDECIDED, 4)


def test_discarded_reruns_are_not_drawn_again_unasked(project):
    project.cases(10)
    project.commit()
    project.behave(touched=[1])
    assert (project.compare(reruns=1).rerun, project.compare(fresh=True).rerun) == (1, 0)
    assert project.compare().evidence.spending.system_calls == 0


def test_nor_can_a_lost_store_if_the_receipt_is_kept(garbage):
    shutil.rmtree(garbage.root / ".oloproof-action")
    assert garbage.compare(receipts=["junk", garbage.failed.receipt]).decision is REVIEW


def test_fresh_evidence_after_a_pass_still_passes(project):
    project.commit()
    project.behave(touched=[1])
    assert project.compare().decision is project.compare(fresh=True).decision is PASS


SCORES_FAILURES = [
    {"type": "exact_match", "criterion": "label", "field": "label", "on_execution_error": "fail"}
]


def test_an_outage_does_not_lower_the_base_for_good(project):
    project.config(evaluators=SCORES_FAILURES)
    project.behave(outage=range(1, 31))
    project.commit()
    project.outage(True)
    project.behave(wrong=range(1, 31))
    assert project.compare().decision is UNDECIDED
    project.outage(False)
    assert project.compare().decision is FAIL


def test_a_failure_that_is_scored_is_not_drawn_again(project):
    project.config(evaluators=SCORES_FAILURES)
    project.commit()
    project.behave(outage=range(1, 31))
    project.outage(True)
    assert project.compare().decision is FAIL
    project.outage(False)
    again = project.compare()
    assert (again.decision, again.evidence.spending.system_calls) == (FAIL, 0)
    assert project.compare(fresh=True).decision is REVIEW


def test_a_hang_stays_on_the_head_and_stays_slow_when_the_bases_retry_answers_it(project):
    project.config(
        {"timeout_s": 1},
        metrics=[{"id": "p95", "type": "quantile", "source": "latency_ms", "quantile": 0.95}],
    )
    project.policy({"id": "speed", "metric": "p95", "max": 900})
    project.write(
        "app.py",
        """
        import asyncio, os
        async def answer(case):
            await asyncio.sleep(60 * (0 < case["n"] < 5 and os.path.exists(os.environ["CALLS"] + ".outage")))
            return {"label": "yes"}
        """,
    )
    project.commit()
    project.outage(True)
    assert project.run().decision is UNDECIDED
    project.outage(False)
    again = project.run()
    assert (len(again.metrics["label"].missing), again.decision) == (4, UNDECIDED)
    project.behave(touched=[1])
    retried = [each for each in project.compare().evidence.measurements.executions if each.failed_attempts]
    assert [(each.side, each.latency_ms) for each in retried] == [("base", 1000)] * 4


@pytest.mark.parametrize("config", [{}, {"evaluators": SCORES_FAILURES}])
def test_an_outage_during_a_rerun_is_no_verdict_and_loses_nothing(project, config):
    project.config(**config)
    project.commit()
    project.behave(wrong=range(3), outage=range(100))
    assert project.compare().decision is UNDECIDED
    project.outage(True)
    down = project.compare(reruns=2)  # three more repeats, which the three worse cases have already
    assert (down.run_state, down.decision, down.evidence.spending.system_calls) == ("RUN_ERROR", None, 582)
    project.outage(False)
    back = project.compare()
    # The head's lost calls, the second rerun that was asked for, and two that check each worse case's base.
    assert back.evidence.spending.system_calls == 291 + 582 + 3 * 2
    assert back.metrics["label"].regressed == ("c0", "c1", "c2")


@pytest.mark.parametrize(("ruled", "is_drawn_again"), [(["label", "strict"], False), (["label"], True)])
def test_a_scored_outage_stays_only_if_a_rule_reads_that_score(project, ruled, is_drawn_again):
    label = {"type": "exact_match", "criterion": "label", "field": "label"}
    project.config(evaluators=[label, label | {"criterion": "strict", "on_execution_error": "fail"}])
    project.cases(2)
    project.policy(*({"id": name, "metric": name, "min": 0.1} for name in ruled))
    project.behave(outage=[0])
    project.outage(True)
    project.run()
    project.outage(False)
    assert bool(project.run().evidence.spending.system_calls) == is_drawn_again


def test_a_shard_whose_few_cases_all_crash_is_not_a_broken_run(project):
    project.cases(4)
    project.policy({"id": "floor", "metric": "label", "min": 0.1})
    project.behave(crash=range(4))
    assert project.run(shard=(1, 2)).problem is None
