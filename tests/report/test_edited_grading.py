"""What a report says of a change that leaves the system alone and alters how it is graded."""

import pytest

from oloproof_action.records import Criterion
from oloproof_action.report import markdown
from support.provider import Provider, chat
from support.results import decided, numbered

ONE_SYSTEM = {"base": "same", "head": "same"}


def passes_what_the_rubric_names(call):
    is_lenient = "anything goes" in str(call.body["messages"])
    return chat({"rationale": "As the rubric says.", "pass": is_lenient or call.part("output") == "yes"})


@pytest.fixture
def provider(project):
    """A project on main whose judge fails three of six answers, one of them a holdout case's."""
    with Provider(passes_what_the_rubric_names) as provider:
        judge = {"type": "rubric_judge", "criterion": "label", "field": "label", "rubric_file": "rubric.md"}
        project.config(
            evaluators=[judge | {"provider": "openai_compatible", "model": "m", "base_url": provider.url}]
        )
        project.write("rubric.md", "The answer is yes.")
        project.policy({"id": "floor", "metric": "label", "min": 0.1}, require_validated_evaluators=False)
        project.cases(6, lambda n: {"split": "holdout" if n == 5 else None})
        project.behave(wrong=[1, 2, 5])
        project.commit()
        yield provider


def test_an_edited_rubric_names_the_verdicts_that_it_moves(project, provider):
    project.run()
    project.write("rubric.md", "Here anything goes.")
    assert (
        "The edit to `label` moves 3 of 6 verdicts on the base's answers. "
        "From fail to pass: `c1`, `c2`, 1 in the holdout."
    ) in markdown.render(project.compare()).partition("<details>")[0]
    assert len(provider.calls) == 6 + 6


def test_the_earlier_verdicts_are_not_paid_for(project, provider):
    project.write("rubric.md", "Here anything goes.")
    assert "the base's own are not at hand" in markdown.render(project.compare())
    assert len(provider.calls) == 6


def test_an_evaluator_that_costs_nothing_needs_no_stored_verdicts(project):
    project.cases(4)
    project.behave(wrong=[3])
    project.commit()
    project.config(evaluators=[{"type": "regex", "criterion": "label", "field": "label", "pattern": "no"}])
    moved = (
        "moves 4 of 4 verdicts on the base's answers. From fail to pass: `c3`. From pass to fail: `c0`, `c1`"
    )
    assert moved in markdown.render(project.compare())


@pytest.mark.parametrize("is_judge", [True, False])
def test_a_pass_with_an_unvalidated_judge_warns_that_the_next_change_will_be_blocked(is_judge):
    result = decided(numbered(5), {}, [Criterion("correct", judge=is_judge)], fingerprints=ONE_SYSTEM)
    assert result.decision == "PASS"
    assert ("the next change to the system will be blocked" in markdown.render(result)) == is_judge
