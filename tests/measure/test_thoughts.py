"""A right answer that is only in a thought earns no pass, and a real answer in tags is kept whole."""

import json

import pytest

from oloproof_action.providers.thoughts import without_possible_thoughts, without_thought

MUSING = "Is it 14 days, or more?"
IN_DOUBT = "found only in a possible thought"
SEARCHES = [{"type": "contains"}, {"type": "facts"}, {"type": "regex", "pattern": "14 days"}]


@pytest.mark.parametrize(
    ("opening", "closing"),
    [
        ("<scratchpad>", "</scratchpad>"),
        ("<analysis>", "</analysis>"),
        ("<Inner_Monologue>", "</inner_monologue>"),
        ('<thinking mode="long">', "</thinking>"),
        ("<seed:think>", "</seed:think>"),
        ("◁think▷", "◁/think▷"),
        ("[THINK]", "[/THINK]"),
        ("<|begin_of_thought|>", "<|end_of_thought|>"),
        ("<|START_THINKING|>", "<|END_THINKING|>"),
        ("<|channel>thought\n", "<channel|>"),
        ("<|channel|>commentary<|message|>", "<|end|><|start|>assistant<|channel|>final<|message|>"),
        ("<|start|>assistant<|channel|>analysis<|message|>", "<|end|><|channel|>final<|message|>"),
    ],
)
def test_a_thought_is_dropped_with_both_its_tags_or_either(opening, closing):
    assert without_thought(f"\n{opening}{MUSING}{closing}\n30 days") == "30 days"
    assert without_thought(f"{MUSING}{closing}30 days") == "30 days"
    assert without_thought(f"{opening}{MUSING}") == ""


def test_harmony_is_read_without_its_special_tokens():
    assert without_thought(f"analysis{MUSING}assistantfinal30 days") == "30 days"


def test_a_stray_tag_inside_a_thought_does_not_end_it():
    assert without_thought(f"<think>Close it with </item>. {MUSING}</think>30 days") == "30 days"
    assert without_thought(f"Close it with </item>. {MUSING}</think>30 days") == "30 days"


@pytest.mark.parametrize(
    "answer",
    [
        "<answer>You have 14 days to return it.</answer> I hope that helps.",
        "<summary>You have 14 days to return it.</summary><details>See the policy.</details>",
        "<p>You have 14 days to return it.</p> See the policy.",
        "<window>14 days</window> That is what the policy says.",
        "<policy>You have 14 days to return it.</policy>\n",
        "<terms>You have 14 days to return it.</terms>\n<fee>0</fee>",
        "<terms>You have 14 days to return it.</terms><fee>0</fee><currency>EUR</currency>",
        "<analysis><window>You have 14 days to return it.</window></analysis>",
        "<report><analysis>You have 14 days to return it.</analysis></report>",
        '<?xml version="1.0"?><terms>You have 14 days to return it.</terms><!-- end -->',
        "[Analysis] You have 14 days to return it.",
        "You have 14 days. End it with `</scratchpad>`.",
        "You have 14 days to return it.</s>",
    ],
)
def test_a_real_answer_in_tags_is_kept_whole(answer):
    assert without_thought(answer) == answer
    assert without_possible_thoughts(answer, sought="14 days") == answer


@pytest.mark.parametrize("evaluator", SEARCHES)
def test_a_search_earns_no_pass_in_a_possible_thought(grader, evaluator):
    table = [
        ("14 days", f"<musing>{MUSING}</musing>30 days", IN_DOUBT),
        ("14 days", f"<überlegung>{MUSING}</überlegung><answer>30 days</answer>", IN_DOUBT),
        ("14 days", f"<step>One</step><musing>{MUSING}</musing>30 days", IN_DOUBT),
        ("14 days", f"{MUSING}</musing>30 days", IN_DOUBT),
        ("14 days", f"<musing>{MUSING}", IN_DOUBT),
        ("14 days", f"Sure! <thinking>{MUSING}</thinking> 30 days", IN_DOUBT),
        ("14 days", f"<response><thinking>{MUSING}</thinking><answer>30</answer></response>", IN_DOUBT),
        ("14 days", {"texts": [f"<musing>{MUSING}</musing>30 days"]}, IN_DOUBT),
        ("14 days", {"reasoning": MUSING, "answer": "30 days"}, IN_DOUBT),
        ("14 days", f"<musing>{MUSING}</musing>14 days", 1),
        ("14 days", "<musing>Is it a week, or more?</musing>30 days", 0),
    ]
    grader.check(evaluator, table)


def test_a_fault_in_a_possible_thought_still_counts(grader):
    grader.check(
        {"type": "facts"}, [({"forbidden": "14 days"}, f"<email>{MUSING}</email> Shall I send it?", 0)]
    )


def test_a_block_that_the_check_names_is_the_answer(grader):
    answer = "<sql>SELECT name FROM users</sql> This lists them."
    assert grader.set_up({"type": "regex", "pattern": "<sql>SELECT"}).scores([answer]) == [1]


RESPONSES = [
    {"content": [{"type": "thinking", "thinking": MUSING}, {"type": "text", "text": "30 days"}]},
    {"choices": [{"message": {"role": "assistant", "content": "30 days", "reasoning": MUSING}}]},
    {"type": "ai", "content": "30 days", "additional_kwargs": {"reasoning_content": MUSING}},
    {"candidates": [{"content": {"parts": [{"text": MUSING, "thought": True}, {"text": "30 days"}]}}]},
    {"output": [{"type": "reasoning", "summary": [{"text": MUSING}]}, {"content": [{"text": "30 days"}]}]},
    {"content": [{"reasoningContent": {"reasoningText": {"text": MUSING}}}, {"text": "30 days"}]},
    {"parts": [{"part_kind": "thinking", "content": MUSING}, {"part_kind": "text", "content": "30 days"}]},
    {"response": "30 days", "thinking": MUSING, "done": True},
]


def test_a_thought_that_the_provider_sets_apart_is_not_graded(grader, judge, provider):
    grader.check({"type": "contains"}, [("14 days", response, 0) for response in RESPONSES])
    grader.set_up(judge).scores(RESPONSES)
    shown = [json.dumps(call.body) for call in provider.calls]
    assert [("30 days" in text, "14 days" in text) for text in shown] == [(True, False)] * len(RESPONSES)


def test_paths_and_schemas_see_the_response_as_it_came(grader):
    grader.check({"type": "contains", "field": "content.1.text"}, [("30 days", RESPONSES[0], 1)])
    grader.check({"type": "json_schema", "schema": {"required": ["thinking"]}}, [(None, RESPONSES[-1], 1)])


def test_thoughts_are_graded_if_the_config_says_so(grader):
    system = {"command": "answer", "drop_reasoning": False}
    grader.set_up({"type": "contains"}, ["14 days"] * 2, system=system)
    assert grader.scores([RESPONSES[0], f"<musing>{MUSING}</musing>30 days"]) == [1, 1]


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        ("```thinking\nIs it Paris?\n```\nLyon", "Lyon"),
        ("````reasoning\nRun:\n```\nls\n```\nParis?\n````\n\nLyon", "Lyon"),
        ("```thinking\r\nIs it Paris?\r\n``` \r\nLyon", "Lyon"),
        ("```thought\nIs it Paris?", ""),
        ("\ufeff<think>Is it Paris?</think>Lyon", "Lyon"),
        ("```sql\nSELECT 1\n```\nDone", "```sql\nSELECT 1\n```\nDone"),
    ],
)
def test_a_thought_in_a_fence_or_after_a_byte_order_mark_is_dropped(text, answer):
    assert without_thought(text) == answer
