"""Rules over the suite and cases in doubt, through git, child processes and the store."""

import pytest

from oloproof_action import bundles, outputs
from oloproof_action.records import Decision, Move, RunState
from support.project import APP, NO_REGRESSION, rule

SUITE = NO_REGRESSION | {"over": "suite"}
STARTS_ONCE = """
marker = pathlib.Path(os.environ["CALLS"] + ".started")
if BEHAVIOUR.get("starts_once"):
    marker.touch(exist_ok=False)
"""


@pytest.fixture
def project(project):
    project.cases(50)
    project.policy(SUITE)
    return project


def test_a_case_in_doubt_is_repeated_alone_and_its_repeats_are_stored_and_verify(project, tmp_path):
    project.commit()
    project.behave(wrong=[0])
    result = project.compare()
    assert (result.breaks.ids(Move.BROKE), rule(result).repeats) == (["c0"], 2)
    assert (project.calls.count(0), project.calls.count(1)) == (16, 4)
    outputs.write(result, evidence=tmp_path / "bundle")
    verified = bundles.verify(tmp_path / "bundle")
    assert (verified.faults, verified.result.breaks) == ([], result.breaks)

    assert project.compare().evidence.spending.system_calls == 0
    project.behave(wrong=[0], edited=[1])
    # The head's calls, and two that ask whether the stored base still passes the broken case.
    assert project.compare().evidence.spending.system_calls == 50 * 2 + 6 + 2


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


def test_a_case_that_the_budget_leaves_in_doubt_keeps_a_review_from_passing(project):
    project.policy(NO_REGRESSION | {"margin": 0.5}, confirmed_breaks="review")
    project.config(budget={"calls": 103})
    project.commit()
    project.behave(wrong=[0])
    result = project.compare()
    assert (result.decision, result.breaks.ids(Move.UNCHECKED)) == (Decision.INSUFFICIENT_EVIDENCE, ["c0"])
    assert project.compare().decision is Decision.MANUAL_REVIEW


def with_a_side_that_starts_once(project, side, **head):
    project.write("app.py", APP + STARTS_ONCE)
    project.behave(starts_once=[1] if side == "base" else [])
    project.commit()
    project.behave(starts_once=[1] if side == "head" else [], **head)
    return project.compare()


@pytest.mark.parametrize("side", ["base", "head"])
def test_a_side_that_cannot_start_again_leaves_its_case_in_doubt(project, side):
    project.policy(NO_REGRESSION | {"margin": 0.5}, confirmed_breaks="review")
    result = with_a_side_that_starts_once(project, side, wrong=[0])
    assert (result.decision, result.breaks.ids(Move.UNCHECKED)) == (Decision.INSUFFICIENT_EVIDENCE, ["c0"])


def test_a_head_that_cannot_start_for_the_next_look_ends_the_run(project):
    assert with_a_side_that_starts_once(project, "head").run_state is RunState.RUN_ERROR


def test_a_base_that_cannot_start_for_the_next_look_is_given_up(project):
    result = with_a_side_that_starts_once(project, "base")
    assert (result.decision, rule(result).reason) == (Decision.MANUAL_REVIEW, "no_baseline")
    assert {record.side for record in result.evidence.measurements.records} == {"head"}


def test_merged_shards_settle_at_the_same_look(project, tmp_path):
    project.policy(SUITE, max_repeats=4)
    project.commit()
    project.behave(edited=[1])
    for number in (1, 2):
        outputs.write(project.compare(shard=(number, 2)), evidence=tmp_path / str(number))
    assert len(project.calls) == 50 * 4 * 2
    assert bundles.merge([tmp_path / "1", tmp_path / "2"]).rules == project.compare().rules


def test_a_shard_repeats_its_own_cases_in_doubt(project, tmp_path):
    project.cases(50, lambda n: {"critical": n in (1, 2, 3)})
    project.policy(NO_REGRESSION | {"margin": 0.5}, confirmed_breaks="fail")
    project.commit()
    project.behave(wrong=[0, 9])
    for number in (1, 2):
        outputs.write(project.compare(shard=(number, 2)), evidence=tmp_path / str(number))
    assert [project.calls.count(n) for n in (0, 9, 1, 2, 3, 4)] == [16, 16, 9, 9, 9, 2]
    merged = bundles.merge([tmp_path / "1", tmp_path / "2"])
    assert (merged.decision, merged.breaks.ids(Move.BROKE)) == (Decision.FAIL, ["c0", "c9"])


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


def test_max_repeats_below_the_first_draw_is_a_config_error(project):
    project.config(replicates=3)
    project.policy(SUITE, max_repeats=2)
    project.commit()
    assert "first look alone" in project.compare().problem.message


def test_a_criterion_for_critical_cases_must_exist(project):
    project.policy(SUITE, critical={"criteria": ["lable"]})
    project.commit()
    assert "'lable' is not a pass/fail criterion" in project.compare().problem.message
