"""What a system records beside its answer, read from the paths that `system.artifacts` gives."""

import re
from collections.abc import Mapping

from oloproof_action.values import Json, as_text, dig

# An artifact is a list, or an object that holds the list under this key.
_LISTS = {"retrieval": "candidates", "context": "items", "citations": "ids", "agent_trajectory": "steps"}

_CALL = re.compile(r"tool_call|(\w+_)?tool_use|function_call")  # ours, Anthropic's and OpenAI's
_LIKE_A_CALL = re.compile(r"(tool|function)[-_ ]?(calls?|use|invocation)$|^call$", re.IGNORECASE)
_CALL_OR_RESULT = re.compile(r"(tool|function|^action)$", re.IGNORECASE)


class Unrecorded(Exception):
    """The record is absent, malformed or cut short, so it shows neither success nor failure."""


class Artifacts:
    def __init__(self, paths: Mapping[str, str]) -> None:
        self.paths = {kind.removesuffix("/v1"): path for kind, path in paths.items()}

    def entries(self, output: Json, kind: str) -> list[Json]:
        if kind not in self.paths:
            raise Unrecorded(f"system.artifacts does not name {kind}")
        path, key = self.paths[kind], _LISTS[kind]
        record = dig(output, path)
        entries = record.get(key) if isinstance(record, dict) else record
        if not isinstance(entries, list):
            raise Unrecorded(f"the output has no list at {path} or {path}.{key}")
        return entries

    def detail(self, output: Json, kind: str, key: str) -> Json:
        """Such as a retrieval's `depth`, or ABSENT."""
        return dig(dig(output, self.paths[kind]), key)

    def documents(self, output: Json, kind: str) -> list[str]:
        """The ids of the documents that were retrieved, put in the context or cited."""
        return [identifier(entry, "doc_id") for entry in self.entries(output, kind)]

    def tools(self, output: Json) -> list[str]:
        called, others = [], []
        for step in self.entries(output, "agent_trajectory"):
            if not isinstance(step, dict) or not (kind := step.get("kind", step.get("type"))):
                raise Unrecorded('a step is an object like {"kind": "tool_call", "tool_name": "search"}')
            if _CALL.fullmatch(as_text(kind)):
                called.append(identifier(step.get("tool_name", step.get("name")), "tool_name"))
            else:
                others.append(as_text(kind))
        for kind in others:  # passing over a call would count too few
            if _LIKE_A_CALL.search(kind) or (not called and _CALL_OR_RESULT.search(kind)):
                raise Unrecorded(f"the kind '{kind}' is unknown: record a tool's call as tool_call")
        return called


def identifier(entry: Json, key: str) -> str:
    """An id, given bare or under `key`."""
    value = entry.get(key) if isinstance(entry, dict) else entry
    if not isinstance(value, str | int):
        raise Unrecorded(f"an entry has no {key}")
    return as_text(value)
