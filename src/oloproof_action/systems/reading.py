"""What is graded of an answer, under `system.output` and `system.drop_reasoning`.

The store keeps the answer as it came, so the base is read in the same way without being called again.
"""

import re
from collections.abc import Iterable
from typing import NamedTuple

from oloproof_action.base.values import Json
from oloproof_action.providers.thoughts import without_thought
from oloproof_action.records import Execution
from oloproof_action.suite.system import SystemSpec
from oloproof_action.systems.runners.runner import OverLimit, parse_json

_FENCE = re.compile(r"^[ \t]*```", re.MULTILINE)


class Reading(NamedTuple):
    output: Json
    is_malformed: bool = False  # JSON was promised, and this is the text that came in its place


def read_answer(answer: Json, spec: SystemSpec) -> Reading:
    """Return the answer as the evaluators get it."""
    output = answer
    if spec.drop_reasoning:
        output = without_reasoning(answer)
    if not isinstance(output, str):
        return Reading(output)
    if spec.output == "json":
        return _read_json(output)
    if spec.output is None and spec.command and output != answer:
        return Reading(_read_json(output, fenced=False).output)  # as if it had printed no more than that
    return Reading(output)


def without_reasoning(value: Json) -> Json:
    """Return the value with a leading <think> block taken from each of its texts."""
    if isinstance(value, dict):
        return {key: without_reasoning(item) for key, item in value.items()}
    if isinstance(value, list):
        return [without_reasoning(item) for item in value]
    if not isinstance(value, str):
        return value
    return without_thought(value)


def reasoning_notices(executions: Iterable[Execution]) -> list[str]:
    """Return the notice that suggests `drop_reasoning`, if a thought was graded."""
    if not any(_has_reasoning(execution.output) for execution in executions):
        return []
    return [
        "Some answers begin with a <think> block, which was graded with them. If your users never see it, "
        "set `system.drop_reasoning: true`."
    ]


def _has_reasoning(value: Json) -> bool:
    if isinstance(value, str):
        return "think" in value and without_reasoning(value) != value
    if isinstance(value, dict):
        return any(map(_has_reasoning, value.values()))
    return isinstance(value, list) and any(map(_has_reasoning, value))


def _read_json(text: str, fenced: bool = True) -> Reading:
    candidates = [text]
    parts = _FENCE.split(text)
    if fenced and len(parts) == 3:  # of two blocks, nobody can say which is the answer
        _language, _, code = parts[1].partition("\n")
        candidates.append(code)
    stripped = text.strip()
    if fenced and stripped.startswith("```") and stripped.endswith("```"):  # closed on the code's own line
        candidates.append(stripped.strip("`").removeprefix("json"))
    for candidate in candidates:
        try:
            return Reading(parse_json(candidate.removeprefix("\ufeff").encode()))
        except (ValueError, OverLimit):
            continue
    return Reading(text, is_malformed=True)
