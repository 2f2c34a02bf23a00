"""What a system records beside its answer, read from the paths that `system.artifacts` gives."""

from collections.abc import Mapping

from oloproof_action.base.values import Json, as_text, dig
from oloproof_action.providers.tool_calls import ToolCall, is_message, read_tool_calls
from oloproof_action.providers.tool_calls import Unrecorded as Unrecorded
from oloproof_action.providers.trajectories import count_steps, own_steps

# An artifact is a list, or an object that holds the list under this key.
_LISTS = {"retrieval": "candidates", "context": "items", "citations": "ids", "agent_trajectory": "steps"}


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
        """Such as a retrieval's `depth`, or ABSENT."""
        return dig(dig(output, self.paths[kind]), key)

    def documents(self, output: Json, kind: str) -> list[str]:
        """Return the ids of the documents that were retrieved, put in the context or cited."""
        return [identifier(entry, "doc_id") for entry in self.entries(output, kind)]

    def tool_calls(self, output: Json, given: Json = None) -> list[ToolCall]:
        """Return the tools' calls that the system made in answer to the input that it was `given`."""
        return read_tool_calls(own_steps(self.entries(output, "agent_trajectory"), given))

    def step_count(self, output: Json, given: Json) -> int:
        return count_steps(own_steps(self.entries(output, "agent_trajectory"), given))


def identifier(entry: Json, key: str) -> str:
    """Return an id, given bare or under `key`."""
    value = entry.get(key) if isinstance(entry, dict) else entry
    if not isinstance(value, str | int):
        raise Unrecorded(f"an entry has no {key}")
    return as_text(value)
