"""What a system records beside its answer, read from the paths that `system.artifacts` gives."""

from collections.abc import Mapping

from oloproof_action.base.values import Json, as_text, dig
from oloproof_action.providers.thoughts import spoken
from oloproof_action.providers.tool_calls import ToolCall, is_message, read_tool_calls
from oloproof_action.providers.tool_calls import Unrecorded as Unrecorded

# An artifact is a list, or an object that holds the list under this key.
_LISTS = {"retrieval": "candidates", "context": "items", "citations": "ids", "agent_trajectory": "steps"}
_MODELS_ROLES = ("assistant", "ai", "model")
_GEMINIS_HISTORY = "automatic_function_calling_history"


class Artifacts:
    def __init__(self, paths: Mapping[str, str]) -> None:
        self.paths = {kind.removesuffix("/v1"): path for kind, path in paths.items()}

    def entries(self, output: Json, kind: str) -> list[Json]:
        if kind not in self.paths:
            raise Unrecorded(f"system.artifacts does not name {kind}")
        path, key = self.paths[kind], _LISTS[kind]
        record = dig(output, path)
        if kind == "agent_trajectory" and is_message(record) and key not in record:
            return [record]
        entries = record.get(key) if isinstance(record, dict) else record
        if not isinstance(entries, list):
            raise Unrecorded(f"the output has no list at {path} or {path}.{key}")
        return entries

    def detail(self, output: Json, kind: str, key: str) -> Json:
        """Return a detail of an artifact, such as a retrieval's `depth`, or ABSENT."""
        return dig(dig(output, self.paths[kind]), key)

    def documents(self, output: Json, kind: str) -> list[str]:
        """Return the ids of the documents that were retrieved, put in the context or cited."""
        return [identifier(entry, "doc_id") for entry in self.entries(output, kind)]

    def tool_calls(self, output: Json, given: Json = None) -> list[ToolCall]:
        """Return the tools' calls that the system made in answer to the input that it was `given`."""
        return read_tool_calls(self._own_steps(output, given))

    def step_count(self, output: Json, given: Json) -> int:
        """Return the number of steps. A message that calls several tools is a step for each."""
        count = 0
        for step in self._own_steps(output, given):
            calls = read_tool_calls([step]) if is_message(step) else []
            count += max(1, len(calls))
        return count

    def _own_steps(self, output: Json, given: Json) -> list[Json]:
        """Return the steps of this call: all of a whole response's, and no turn that it was `given`."""
        steps = []
        for entry in self.entries(output, "agent_trajectory"):
            steps += _unwrapped(entry)
        return steps[_repeated_steps(steps, _messages_in(given)) :]


def identifier(entry: Json, key: str) -> str:
    """Return an id, given bare or under `key`."""
    value = entry.get(key) if isinstance(entry, dict) else entry
    if not isinstance(value, str | int):
        raise Unrecorded(f"an entry has no {key}")
    return as_text(value)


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
