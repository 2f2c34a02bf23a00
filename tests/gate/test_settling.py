"""Rules over the suite and re-checks, through git, child processes and the store."""

import pytest

from oloproof_action import bundles, outputs
from oloproof_action.records import Decision, RunState
from support.project import NO_REGRESSION, rule

SUITE = NO_REGRESSION | {"over": "suite"}


@pytest.fixture
def project(project):
    project.cases(50)
    project.policy(SUITE)
    return project


@pytest.mark.heavy
def test_rechecks_belong_to_one_pair_of_sides_and_verify(project, tmp_path):
    project.commit()
    project.behave(wrong=[0])
    result = project.compare()
    assert (result.breaks.confirmed, rule(result).repeats) == (("c0",), 8)
    assert (project.calls.count(0), project.calls.count(1)) == (16 + 8, 16)
    outputs.write(result, evidence=tmp_path / "bundle")
    verified = bundles.verify(tmp_path / "bundle")
    assert (verified.faults, verified.result.breaks) == ([], result.breaks)

    assert project.compare().evidence.spending.system_calls == 0
    project.behave(wrong=[0], edited=[1])
    assert project.compare().evidence.spending.system_calls == 50 * 8 + 8


def test_a_budget_that_ends_between_looks_leaves_the_last_whole_one_and_the_next_run_goes_on(project):
    project.config(budget={"calls": 150})
    project.commit()
    project.behave(edited=[1])
    first = project.compare()
    assert (first.run_state, first.decision, rule(first).repeats) == (
        RunState.COMPLETE,
        Decision.INSUFFICIENT_EVIDENCE,
        1,
    )
    assert "next run goes on" in rule(first).remedy
    second = project.compare()
    assert (second.decision, second.evidence.spending.system_calls) == (Decision.PASS, 50)


def test_rechecks_that_the_budget_cannot_pay_for_are_skipped(project):
    project.policy(NO_REGRESSION)
    project.config(budget={"calls": 103})
    project.commit()
    project.behave(wrong=[0])
    result = project.compare()
    assert (result.run_state, result.breaks.unchecked) == (RunState.COMPLETE, ("c0",))


def test_merged_shards_settle_at_the_same_look(project, tmp_path):
    project.commit()
    project.behave(edited=[1])
    for number in (1, 2):
        outputs.write(project.compare(shard=(number, 2)), evidence=tmp_path / str(number))
    assert len(project.calls) == 50 * 8 * 2
    assert bundles.merge([tmp_path / "1", tmp_path / "2"]).rules == project.compare().rules


def test_a_grader_is_drawn_again_for_each_repeat_and_shared_by_both_sides(project):
    graded = project.calls_file.with_name("graded")
    project.write(
        "check.py", f"def same(*_, **__):\n    open({str(graded)!r}, 'a').write('.')\n    return True"
    )
    project.config(evaluators=[{"type": "python", "criterion": "label", "callable": "check:same"}])
    project.commit()
    project.behave(edited=[1])
    assert rule(project.compare()).repeats == 2
    assert len(graded.read_text()) == 50 * 2


@pytest.mark.parametrize(
    ("keys", "options", "words"),
    [
        ({"max_repeats": 2}, {}, "first look alone"),
        ({"confirmed_breaks": "fail"}, {"shard": (1, 2)}, "a shard's"),
    ],
)
def test_settings_that_cannot_work_are_config_errors(project, keys, options, words):
    project.config(replicates=3)
    project.policy(SUITE, **keys)
    project.commit()
    assert words in project.compare(**options).problem.message
