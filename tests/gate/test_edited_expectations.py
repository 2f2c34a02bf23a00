"""A change that edits expectations is measured against what the base was asked for, too."""

import pytest

from oloproof_action.change.regrading import with_better_gradings
from oloproof_action.records import Criterion, Decision, Failure, Judgment
from support.drawn import MARGIN, policy
from support.project import rule


def expecting_no(below, **fields):
    return lambda n: {"expected": {"label": "no"}, **fields} if n < below else {}


def test_an_applied_policy_change_is_a_tie_and_pays_for_no_regression(project):
    project.cases(300)
    project.commit()
    project.cases(300, expecting_no(30))
    project.behave(wrong=[*range(30), *range(273, 300)])
    result = project.compare()
    assert (rule(result).decision, rule(result).interval.estimate) == (Decision.FAIL, -0.09)
    assert result.metrics["label"].fixed == ()
    edit = 'case c0 edited (expected): {"label": "yes"} → {"label": "no"}, which the head meets'
    assert rule(result, "suite-changes").items[0] == edit


@pytest.mark.parametrize("new_id", ["c0", "renamed"])
def test_a_policy_change_that_the_system_forgot_is_a_break(project, new_id):
    project.commit()
    project.cases(100, expecting_no(1, id=new_id))
    result = project.compare()
    assert result.evidence.subject.system_unchanged
    assert result.metrics["label"].regressed == (new_id,)
    assert rule(result).reason != "system_unchanged"
    assert rule(result, "suite-changes").items[-1].endswith("which the head does not meet")


def test_marking_a_case_that_fails_as_critical_needs_a_review(project):
    project.behave(wrong=[0])
    project.commit()
    project.policy(critical={"ids": ["c0"]})
    result = project.compare()
    assert (rule(result, "critical-cases").reason, result.exit_code) == ("critical_case_new", 4)


@pytest.mark.parametrize(
    ("new", "old", "direction", "kept"),
    [
        (0, 1, "min", 1),
        (1, 0, "min", 1),
        (1, 0, "max", 0),
        (0, 1, "max", 0),
        (0.2, 0.6, "min", 0.6),
        (0.6, 0.2, "min", 0.6),
        (0.6, 0.2, "max", 0.2),
        (0, "missing", "min", "missing"),
        (1, "missing", "min", 1),
        ("missing", 1, "min", 1),
        ("missing", 0, "min", "missing"),
        ("missing", 0, "max", 0),
        (0, None, "min", 0),
        (None, 1, "min", None),
    ],
)
def test_the_base_keeps_the_better_grading_and_the_head_its_own(new, old, direction, kept):
    def judged(side, grade):
        if grade == "missing":
            return Judgment(side, "c", 0, "label", failure=Failure("timeout"))
        return Judgment(side, "c", 0, "label", grade)

    both = [judged("base", new), judged("head", new)]
    rules = policy(MARGIN | {"direction": direction})
    regraded = with_better_gradings(both, [judged("base", old)], [Criterion("label")], rules)
    assert regraded == [judged("base", kept), judged("head", new)]
