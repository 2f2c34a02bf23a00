import pytest

from oloproof_action.providers.conversation import read_conversation


@pytest.mark.parametrize(
    ("message", "turn"),
    [
        ({"role": "user", "content": "Hi"}, ("user", "Hi")),
        ({"role": "user", "content": [{"type": "text", "text": "A"}, "B"]}, ("user", "A\nB")),
        ({"role": "model", "parts": [{"text": "Hi"}]}, ("model", "Hi")),
        ({"type": "human", "content": "Hi", "id": None, "additional_kwargs": {}}, ("human", "Hi")),
        ({"from": "gpt", "value": "Hi"}, ("gpt", "Hi")),
        ({"role": "assistant", "tool_calls": [{"id": 1}]}, ("assistant", '{"tool_calls": [{"id": 1}]}')),
    ],
)
def test_each_shape_of_message_is_a_turn_that_loses_nothing(message, turn):
    assert read_conversation([message]) == ([turn], {})


def test_the_keys_beside_a_conversation_are_kept():
    value = {"plan": "pro", "messages": [{"role": "user", "content": "Hi"}]}
    assert read_conversation(value) == ([("user", "Hi")], {"plan": "pro"})


@pytest.mark.parametrize(
    "value",
    ["Hi", None, [], {}, [{"type": "invoice", "content": "x"}], [{"role": "user", "content": "Hi"}, "stray"]],
)
def test_other_values_are_no_conversation(value):
    assert read_conversation(value) is None
