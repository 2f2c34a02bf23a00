"""The starter cases."""

import json
from collections.abc import Sequence

from oloproof_action.base.values import Json

DATASET = "cases.jsonl"

_QUESTIONS = {
    "refund": (
        "Can I get a refund?",
        "I was charged twice, please refund me",
        "How long does a refund take?",
        "Is a refund possible after 30 days?",
        "Please send my money back",
        "Do you refund gift cards?",
        "I want my money back for the lamp",
    ),
    "shipping": (
        "Do you ship to Portugal?",
        "When will my order ship?",
        "How much is express shipping?",
        "My delivery is late",
        "Can I change the delivery address?",
        "Where is my parcel?",
        "Is shipping free?",
    ),
    "other": (
        "What are your opening hours?",
        "I forgot my password",
        "Do you have this in blue?",
        "Can I talk to a person?",
        "How do I close my account?",
        "Thank you for your help",
    ),
}


def cases_text(input_keys: Sequence[str]) -> str:
    """Each input is a question, or an object that has the question under each of these keys."""
    lines = []
    for topic, questions in _QUESTIONS.items():
        for number, question in enumerate(questions, 1):
            case: dict[str, Json] = {"id": f"{topic}-{number}", "input": question}
            if input_keys:
                case["input"] = dict.fromkeys(input_keys, question)
            case |= {"metadata": {"category": topic}, "source": "model-written starter"}
            lines.append(json.dumps(case) + "\n")
    return "".join(lines)
