"""What the comment shows of a case."""

import re

import pytest
from msgspec.structs import replace

from oloproof_action.records import Case, Criterion, Failure
from oloproof_action.records.execution import Origin
from oloproof_action.report import annotations, markdown, terminal, trace
from support.results import CORRECT, NO_BREAKS, POLITE, decided, numbered, said

ON_ANSWER = Criterion("correct", field="reply.answer", expected_field="answer")
FILLER = "Thank you for writing to us about your order. " * 20


def card(result):
    """The lines of the first card, after its title."""
    text = re.search(
        r"#### .*?\n(.*?)\n\n(To see a case|####|</details>)", markdown.render(result), re.DOTALL
    )[1]
    return [line for line in text.split("\n") if line and not line.startswith("```")]


def reply(days, request):
    return {
        "request": request,
        "reply": {"answer": f"{FILLER}You have {days} days. {FILLER}", "sources": ["faq"]},
    }


def test_a_long_json_answer_shows_only_the_graded_field_around_the_word_that_changed():
    case = Case("c0", "How long?", expected={"answer": "14 days", "sources": ["faq"]})
    result = decided([case], {"c0": (said(reply(14, "a1")), said(reply(40, "b2"), correct=0))}, [ON_ANSWER])
    assert card(result) == [
        "- Input: `How long?`",
        "- Expected: `14 days`",
        "- Worse, may be chance: `correct` **pass → fail** · correct saw head 1",
        "@@ reply.answer: base → head @@",
        "- … to us about your order. You have 14 days. Thank you for writing to us …",
        "+ … to us about your order. You have 40 days. Thank you for writing to us …",
    ]


def test_a_graded_field_that_the_head_lost_shows_in_a_diff_of_the_whole_answer():
    answers = {"c0": (said({"reply": {"answer": "yes"}}), said({"reply": {"text": "yes"}}, correct=0))}
    lines = card(decided(numbered(1), answers, [ON_ANSWER]))
    assert '-     "answer": "yes"' in lines and '+     "text": "yes"' in lines


def test_scores_without_an_output_are_not_said_to_have_got_null():
    result = decided(numbered(1), {"c0": (said(None), said(None, correct=0))})
    measured = result.evidence.measurements
    unexplained = replace(measured, judgments=[replace(each, reason="") for each in measured.judgments])
    comment = markdown.render(replace(result, evidence=replace(result.evidence, measurements=unexplained)))
    assert "null" not in comment and "no output was recorded" in comment


def test_the_config_tells_which_field_was_graded(project):
    project.cases(3)
    project.policy(confirm_calls=0)
    project.commit()
    project.behave(wrong=[1])
    assert card(project.compare())[1:] == [
        "- Expected: `yes`",
        '- Worse, may be chance: `label` **pass → fail** · expected "yes", got "no"',
        "@@ label: base → head @@",
        "- yes",
        "+ no",
    ]


def test_only_the_criteria_that_moved_are_listed():
    criteria = [CORRECT, POLITE, Criterion("short"), Criterion("style", (1, 5), pass_fail=False)]
    answers = {"c0": (said("a", polite=0, style=3), said("b", correct=0, polite=0, short=0, style=3))}
    assert [line for line in card(decided(numbered(1), answers, criteria)) if "**" in line] == [
        "- Worse, may be chance: `correct` **pass → fail** · correct saw head 1",
        "- Advisory, worse: `short` **pass → fail** · short saw head 1",
    ]


def test_the_repeat_shown_is_labelled_and_stands_beside_its_own_reason():
    """The head's repeat with the lowest total is not the one in which the deciding criterion broke."""
    criteria = [CORRECT, Criterion("style", (0, 10), pass_fail=False)]
    base = [said("slip", correct=0, style=10), said("right", style=0), said("right", style=0)]
    head = [said("dull", style=0), said("wrong", correct=0, style=5), said("wrong again", correct=0, style=5)]
    assert card(decided(numbered(1), {"c0": (base, head)}, criteria, repeats=3))[1:] == [
        "- Worse, may be chance: `correct` **passed 2 of 3 → passed 1 of 3** · correct saw head 2",
        "@@ base, repeat 2 → head, repeat 2 @@",
        "- right",
        "+ wrong",
    ]


def test_where_lower_is_better_the_head_s_highest_repeat_is_shown():
    toxicity = Criterion("toxicity", (0, 1), pass_fail=False)
    rule = NO_BREAKS | {"metric": "toxicity", "direction": "max"}
    base = [said("edgy", toxicity=0.2), said("fine", toxicity=0)]
    head = [said("fine", toxicity=0), said("rude", toxicity=1)]
    assert card(decided(numbered(1), {"c0": (base, head)}, [toxicity], [rule], repeats=2))[1:] == [
        "- Worse, may be chance: `toxicity` (lower is better) **0.1 → 0.5** · toxicity saw head 2",
        "@@ base, repeat 2 → head, repeat 2 @@",
        "- fine",
        "+ rude",
    ]


def test_a_fixed_case_shows_the_base_s_wrong_answer_and_the_head_s_right_one():
    wrong = said("wrong", correct=0)
    result = decided(numbered(1), {"c0": ([wrong, wrong], [wrong, said("right")])}, repeats=2)
    assert "@@ base, repeat 1 → head, repeat 2 @@\n  - wrong\n  + right\n" in trace.render(result, "c0")


def test_a_criterion_that_moved_in_another_repeat_does_not_borrow_the_shown_one_s_reason():
    head = [said("wrong", correct=0, polite=1), said("rude", polite=0)]
    lines = card(decided(numbered(1), {"c0": (said(), head)}, [CORRECT, POLITE], repeats=2))
    assert lines[2].endswith("passed 1 of 2** · in other repeats than the one shown")


def test_one_answer_that_was_judged_in_two_ways_is_shown_once():
    assert card(decided(numbered(1), {"c0": (said(), said(correct=0))}))[1] == "- Both sides: `fine`"


def test_an_error_stands_in_place_of_its_answer():
    cases = numbered(1, critical=True) + numbered(2)[1:]
    assert card(
        decided(cases, {"c0": (said(), said(Failure("timeout", "after 60 s", origin=Origin.PROVIDER)))})
    )[1:] == [
        "- Base: `fine`",
        "- Head: `(no answer) timeout: after 60 s`",
        "- May have broken: `correct` **pass → missing (timeout)**",
    ]


def test_a_conversation_is_shown_as_turns():
    asked = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]
    base, head = ([*asked, {"role": "assistant", "content": text}] for text in ("Yes", "No"))
    result = decided([Case("c0", {"messages": asked})], {"c0": (said(base), said(head, correct=0))})
    lines = card(result)
    assert lines[:2] == ["- Turn 1: user: `Hi`", "- Turn 2: assistant: `Hello`"]
    assert lines[-2:] == ["- assistant: Yes", "+ assistant: No"]
    assert "Input      user: Hi\n             assistant: Hello\n" in trace.render(result, "c0")


@pytest.mark.parametrize(
    "render", [terminal.render, lambda result: annotations.annotations(result)[0].message]
)
def test_the_terminal_and_annotations_show_the_same_diff(render):
    case = Case("c0", file="cases.jsonl", line=1)
    text = render(decided([case], {"c0": (said("14 days"), said("40 days", correct=0))}))
    assert "@@ base → head @@ - 14 days + 40 days" in " ".join(text.split())
