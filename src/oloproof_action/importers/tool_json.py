"""JSON as tools write it. One odd value in a model's answer must not cost the whole file."""

import json
import math
import re

from oloproof_action.suite.formats.syntax import parse_json
from oloproof_action.suite.limits import MAX_DEPTH, too_deep
from oloproof_action.values import Json

_ESCAPE = re.compile(r"\\\\|\\ud[89ab]..\\ud[c-f]..|(\\ud[89a-f]..)", re.IGNORECASE)
_decode = json.JSONDecoder(
    parse_constant=lambda word: None,
    parse_float=lambda digits: value if math.isfinite(value := float(digits)) else None,
).decode


def tool_json(text: str, name: str, line: int = 1) -> Json:
    """NaN becomes null, and half of a character, as JavaScript leaves when it cuts text, becomes U+FFFD."""
    if "\\u" in text:
        text = _ESCAPE.sub(lambda escape: "\\ufffd" if escape[1] else escape[0], text)
    try:
        value = _decode(text)
        if text.count("{") + text.count("[") <= MAX_DEPTH or not too_deep(value):
            return value
    except (ValueError, RecursionError):
        pass
    return parse_json(text, name, line)  # names the fault
