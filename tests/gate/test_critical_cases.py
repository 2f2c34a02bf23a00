import pytest

from oloproof_action.records import Decision
from support.project import NO_REGRESSION, rule

PASS, UNDECIDED, REVIEW, FAIL = Decision


@pytest.fixture
def project(project):
    project.cases(200, lambda n: {"critical": n < 2})
    return project


def critical(project, before, after):
    project.behave(**before)
    project.commit()
    project.behave(**after, touched=[1])
    result = project.compare()
    return result, rule(result, "critical-cases")


def test_a_better_average_does_not_hide_a_broken_critical_case(project):
    result, veto = critical(project, {"wrong": range(10, 18)}, {"wrong": [0, 1, 50]})
    assert (rule(result).decision, veto.decision, veto.cases, result.exit_code) == (
        PASS,
        FAIL,
        ("c0", "c1"),
        1,
    )
    assert [project.calls.count(n) for n in (0, 1, 50)] == [16, 16, 16]
    difference = result.metrics["label"].difference  # their further repeats are not in it
    assert (difference.lower, difference.upper) == pytest.approx((-0.012866, 0.065592), abs=1e-6)


def test_one_that_misses_once_is_listed_and_does_not_block(project):
    project.commit()
    project.write(
        "app.py",
        """
        import os, pathlib

        def answer(case):
            marker = pathlib.Path(os.environ["CALLS"] + ".missed")
            if case["n"] == 0 and not marker.exists():
                marker.touch()
                return {"label": "no"}
            return {"label": "yes"}
        """,
    )
    veto = rule(project.compare(), "critical-cases")
    assert (veto.decision, veto.items) == (
        PASS,
        ("c0: fails label 1 of 32 times on the head, 0 of 32 times on the base",),
    )


def test_the_policy_can_choose_them_and_they_veto_in_any_split(project):
    project.cases(200, lambda n: {"split": "dev" if n == 5 else "holdout", "metadata": {"kind": n}})
    project.policy(critical={"ids": ["c5*"], "metadata": {"kind": [7]}})
    assert critical(project, {}, {"wrong": [5, 6, 7]})[1].cases == ("c5", "c7")


def test_with_no_base_a_case_that_fails_vetoes(project):
    project.policy(NO_REGRESSION, {"id": "floor", "metric": "label", "min": 0.5})
    project.behave(wrong=[1])
    result = project.run()
    assert [(found.id, found.decision) for found in result.rules] == [
        ("floor", PASS),
        ("critical-cases", FAIL),
    ]
    assert result.metrics["label"].base is None
    sound = (project.root / "app.py").read_text()
    project.write("app.py", "not (valid")
    project.commit()
    project.write("app.py", sound)
    veto = rule(project.compare(), "critical-cases")
    assert veto.decision is FAIL and "the base could not be evaluated" in veto.explanation


def test_a_pattern_that_matches_no_case_is_named_beside_one_that_does(project):
    project.policy(critical={"ids": ["c1*", "atuh-*"], "metadata": {"category": "privcy"}})
    project.commit()
    project.behave(wrong=[50])
    [notice] = project.compare().notices
    assert "no case matches atuh-*, category=privcy." in notice
