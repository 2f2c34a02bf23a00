import pytest

from oloproof_action.suite.system import SystemSpec
from oloproof_action.systems.reading import Reading, read_answer


def read(answer, **settings):
    return read_answer(answer, SystemSpec(command="answer", **settings))


@pytest.mark.parametrize(
    "text",
    [
        '{"a": "```"}',
        '\ufeff {"a": "```"}\n',
        '```json\n{"a": "```"}\n```',
        '```\r\n{"a": "```"}\r\n```\r\n',
        '```json {"a": "```"}```',
        'Here it is:\n```JSON\n{"a": "```"}\n```\nAnything else?',
        '<think>{"a": 1}</think>\n```json\n{"a": "```"}\n```',
    ],
)
def test_json_is_parsed_inside_a_code_fence_too(text):
    assert read(text, output="json") == Reading({"a": "```"})


@pytest.mark.parametrize("text", ["", "yes", '{"a": 1', "[NaN]", "[1e999]", "```\n1\n```\nor\n```\n2\n```"])
def test_text_that_is_not_the_promised_json_is_malformed(text):
    assert read(text, output="json") == Reading(text, is_malformed=True)


@pytest.mark.parametrize(
    ("answer", "graded"),
    [
        ("\n<think>14 days?</think>\n\n30 days", "30 days"),
        ("<thinking>14 days?</thinking>30 days", "30 days"),
        ("14 days?\n</think>\n\n30 days", "30 days"),
        ("14 days?</think>30 days", "30 days"),
        ("[THINK]14 days?[/THINK]<reasoning>Or 7?</reasoning>30 days", "30 days"),
        ("<|channel|>analysis<|message|>14?<|end|><|channel|>final<|message|>30 days", "30 days"),
        ("End it with `</think>`.", "End it with `</think>`."),
        ("<think>14 days? Or", ""),
        ({"answers": ["<think>14</think>30"]}, {"answers": ["30"]}),
        ("<think>a</think>Write <think>b</think>", "Write <think>b</think>"),
        ("Write\n<think>\nb\n</think>\nfirst", "Write\n<think>\nb\n</think>\nfirst"),
        ('<think>a</think>{"label": "yes"}', {"label": "yes"}),
    ],
)
def test_only_a_leading_thought_is_dropped(answer, graded):
    assert read(answer) == Reading(graded)


def test_a_thought_is_kept_only_if_the_config_says_so():
    assert read("<think>14</think>30", drop_reasoning=False) == Reading("<think>14</think>30")


def test_a_thought_inside_the_json_is_dropped_too():
    assert read('{"a": "14?</think>30"}', output="json") == Reading({"a": "30"})


def test_text_stays_text_after_its_thought():
    assert read("<think>a</think>1.10", output="text") == Reading("1.10")
