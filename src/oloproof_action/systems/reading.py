"""What is graded of an answer, under `system.output` and `system.drop_reasoning`.

The store keeps the answer as it came, so the base is read in the same way without being called again.
"""

import re

from msgspec import Struct
from msgspec.structs import replace

from oloproof_action.base.values import Json
from oloproof_action.providers.thoughts import without_thought
from oloproof_action.suite.system import SystemSpec
from oloproof_action.systems.runners.runner import OverLimit, parse_json

_FENCE = re.compile(r"^[ \t]*```", re.MULTILINE)


class Reading(Struct, frozen=True):
    output: Json
    is_malformed: bool = False  # JSON was promised, and this is the text that came in its place


def read_answer(answer: Json, spec: SystemSpec) -> Reading:
    """Return the answer as the evaluators get it."""
    drops_thoughts = spec.drop_reasoning is not False
    output = _without_thoughts(answer) if drops_thoughts else answer
    if not isinstance(output, str):
        return Reading(output)
    if spec.output == "json":
        reading = _read_json(output)
    elif spec.output is None and spec.command and output != answer:
        reading = Reading(_first_json([output], output).output)  # as if it had printed no more than that
    else:
        return Reading(output)
    if drops_thoughts:  # the JSON's own texts may begin with one
        return replace(reading, output=_without_thoughts(reading.output))
    return reading


def _without_thoughts(value: Json) -> Json:
    """Return the value with the leading thought taken from each of its texts."""
    if isinstance(value, dict):
        return {key: _without_thoughts(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_without_thoughts(item) for item in value]
    return without_thought(value) if isinstance(value, str) else value


def _read_json(text: str) -> Reading:
    candidates = [text]
    parts = _FENCE.split(text)
    if len(parts) == 3:  # of two blocks, nobody can say which is the answer
        _language, _, code = parts[1].partition("\n")
        candidates.append(code)
    stripped = text.strip()
    if stripped.startswith("```") and stripped.endswith("```"):  # closed on the code's own line
        candidates.append(stripped.strip("`").removeprefix("json"))
    return _first_json(candidates, text)


def _first_json(candidates: list[str], text: str) -> Reading:
    for candidate in candidates:
        try:
            return Reading(parse_json(candidate.removeprefix("\ufeff").encode()))
        except (ValueError, OverLimit):
            continue
    return Reading(text, is_malformed=True)
