"""The history through real runs: what enters it, and who is told of a slide."""

import pytest

from oloproof_action import Decision, bundles, outputs
from oloproof_action.history.files import keep_run
from oloproof_action.history.past_run import Commit
from support.past_runs import past_run
from support.project import NO_REGRESSION


@pytest.mark.heavy
def test_only_mains_committed_runs_count_and_a_slide_decides_nothing(project, tmp_path):
    project.cases(40)
    project.policy(NO_REGRESSION | {"margin": 0.2}, {"id": "floor", "metric": "label", "min": 0.1})
    best = project.commit()
    project.run()
    project.git("checkout", "--quiet", "-b", "feature")
    project.behave(wrong=range(30))
    project.commit()
    project.run()
    project.behave(wrong=range(10))
    project.commit()
    project.git("checkout", "--quiet", "main")
    project.git("merge", "--quiet", "--no-ff", "--no-edit", "feature")
    merged = project.git("rev-parse", "HEAD")
    project.run()
    project.behave(wrong=range(10), touched=[1])
    project.run()

    result = project.compare()
    assert [point.commit for point in result.trend.points] == [best, merged]
    assert result.decision is Decision.PASS and result.trend.slides[0].latest == 0.75
    outputs.write(result, evidence=tmp_path / "bundle")
    assert "has slid" in (tmp_path / "bundle/comment.md").read_text().partition("<details>")[0]
    assert (tmp_path / "bundle/report.html").read_text().count('r="3.5"') == 2
    assert not bundles.verify(tmp_path / "bundle").faults
    assert f"c3 began to fail label at {merged[:7]}" in project.cli("history").stdout


@pytest.mark.parametrize(
    ("edit", "regraded"), [({"timeout_s": 5}, []), ({"callable": "grade:harsh"}, ["label"])]
)
def test_an_evaluator_is_marked_as_changed_only_if_its_verdicts_may_have(project, edit, regraded):
    project.cases(1)
    project.write("grade.py", "kind = harsh = lambda input, output, expected: True")
    project.policy({"id": "none-fail", "metric": "label", "max_failures": 0})
    for keys in ({}, edit):
        project.config(evaluators=[{"type": "python", "criterion": "label", "callable": "grade:kind"} | keys])
        project.commit()
        result = project.run()
    assert result.trend.points[1].regraded == regraded


def test_a_history_that_makes_no_sense_leaves_the_decision_standing(project):
    project.cases(1)
    commit = Commit(project.commit(), "Change", 0)
    for number in range(2):
        nonsense = past_run(number, [1.0], commit=commit, case_keys=[])
        keep_run(project.root / ".oloproof-action", "oloproof.yaml", nonsense)
    result = project.compare()
    assert (result.decision, result.trend) == (Decision.PASS, None) and "history" in result.notices[-1]
