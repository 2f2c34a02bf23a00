"""Is this a thought? A model's reasoning is no part of its answer, whether it comes in tags or in a block."""

import re

from oloproof_action.base.values import Json

# The last is OpenAI's Harmony format, which some servers pass on as it is.
_ENDINGS = {
    "<think>": "</think>",
    "<thinking>": "</thinking>",
    "<thought>": "</thought>",
    "<reasoning>": "</reasoning>",
    "[think]": "[/think]",
    "<|channel|>analysis": "<|channel|>final<|message|>",
}
THOUGHT_START = re.compile("|".join(map(re.escape, _ENDINGS)), re.IGNORECASE | re.ASCII)
THOUGHT_END = re.compile("|".join(map(re.escape, _ENDINGS.values())), re.IGNORECASE | re.ASCII)


def without_thought(text: str) -> str:
    """Return the text without the thoughts that it begins with. One that never ends leaves no answer."""
    start = THOUGHT_START.match(text.lstrip())
    if not start:
        return _after_unopened_thought(text)
    while start:
        ending = re.escape(_ENDINGS[start[0].lower()])
        parts = re.split(ending, text, maxsplit=1, flags=re.IGNORECASE)
        text = parts[1].lstrip() if len(parts) == 2 else ""
        start = THOUGHT_START.match(text)
    return text


def _after_unopened_thought(text: str) -> str:
    """Some chat templates put the opening tag in the prompt, so the answer has only the closing one."""
    thought, ending, answer = text.partition("</think>")
    # In JSON or in code the tag is part of the answer.
    is_quoted = "<think>" in thought or thought.lstrip().startswith(("{", "```")) or thought.endswith("`")
    if ending and not is_quoted:
        return answer.lstrip()
    return text


def spoken(content: Json) -> str:
    """Return the text of a message's content, a string or a list of blocks, less the blocks of thought."""
    if isinstance(content, str):
        return content
    if isinstance(content, list):
        return "".join(map(spoken, content))
    if not isinstance(content, dict) or content.get("thought"):
        return ""
    is_text = content.get("type", "text") in ("text", "input_text", "output_text")
    return spoken(content.get("text")) if is_text else ""
