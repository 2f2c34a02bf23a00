"""Which steps of a trajectory belong to one call of the system, and how many they are."""

from oloproof_action.base.values import Json
from oloproof_action.providers.thoughts import spoken
from oloproof_action.providers.tool_calls import ToolCall, Unrecorded, is_message, read_tool_calls

_MODELS_ROLES = ("assistant", "ai", "model")
_GEMINIS_HISTORY = "automatic_function_calling_history"


def own_steps(recorded: list[Json], given: Json) -> list[Json]:
    """Return the steps of this call: all of a whole response's, and no turn that it was `given`."""
    steps = []
    for entry in recorded:
        steps += _unwrapped(entry)
    return steps[_repeated_steps(steps, _messages_in(given)) :]


def count_steps(steps: list[Json]) -> int:
    """Return the number of steps. A message that calls several tools is one for each. Raises Unrecorded."""
    count = 0
    for step in steps:
        calls = read_tool_calls([step]) if is_message(step) else []
        count += max(1, len(calls))
    return count


def _unwrapped(entry: Json) -> list[Json]:
    """Return the steps that a whole response lists, or else the entry itself."""
    if not isinstance(entry, dict):
        return [entry]
    listed = entry.get("output") or entry.get("steps")
    if entry.get("object") in ("response", "interaction") and isinstance(listed, list):
        return listed
    if isinstance(entry.get(_GEMINIS_HISTORY), list):
        return [*entry[_GEMINIS_HISTORY], entry | {_GEMINIS_HISTORY: None}]
    return [entry]


def _messages_in(given: Json) -> list[Json]:
    """Return the longest list of messages in an input."""
    if isinstance(given, dict):
        return max(map(_messages_in, given.values()), key=len, default=[])
    if isinstance(given, list) and any(map(is_message, given)):
        return given
    return []


def _repeated_steps(steps: list[Json], history: list[Json]) -> int:
    """Return how many of the first steps say the input's messages again.

    A framework may convert them, trim them or put its prompt first. So they end at the input's last message,
    or at its last call if that is known by an id, and never beyond a call that the input does not hold.
    """
    if not history:
        return 0
    earlier_calls = [(call.id, call) for message in history for call in _readable_calls(message)]
    last = _gist(history[-1])
    times_said = [_gist(message) for message in history].count(last)
    repeated = 0
    for count, step in enumerate(steps, 1):
        for call in _readable_calls(step):
            if (call.id, call) not in earlier_calls:
                return repeated
            earlier_calls.remove((call.id, call))
            if call.id:
                repeated = count
        if _gist(step) == last:
            repeated = count
            times_said -= 1
            if not times_said:
                break
    return repeated


def _readable_calls(step: Json) -> list[ToolCall]:
    try:
        return read_tool_calls([step])
    except Unrecorded:  # that counts only if it turns out to be a step of this call
        return []


def _gist(message: Json) -> Json:
    """Return what is left of a message in any framework's form: whether a model speaks, and its words."""
    if not isinstance(message, dict):
        return message
    inner = message["data"] if isinstance(message.get("data"), dict) else message
    words = spoken(inner.get("content") or inner.get("parts"))
    if not words:
        return message
    return (message.get("role") or message.get("type")) in _MODELS_ROLES, words
