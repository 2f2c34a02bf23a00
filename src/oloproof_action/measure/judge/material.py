"""What a judge is shown: each part as text between its own tags, a conversation as its turns."""

import json
import re
from collections.abc import Sequence

from oloproof_action.base.values import Json, as_text, digest
from oloproof_action.providers.conversation import Conversation, read_conversation
from oloproof_action.suite.labels import Material

_OPTIONAL_PARTS = {"expected"}
_ATTACHED = "\n\nAttached:\n"


def as_cell(value: Json) -> str:
    """Return a value as the labels file gives it back, so that validation asks the very same question."""
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, sort_keys=True)
    return text.replace("\r\n", "\n").replace("\r", "\n").strip()


def with_attachments(cell: str, lines: Sequence[str]) -> str:
    return (cell + _ATTACHED + "\n".join(lines)).strip() if lines else cell


def tagged(parts: Sequence[str], material: Material) -> str:
    """Return the message that holds the material, whose parts have these names."""
    mark = digest(material)[:12]  # an output cannot hold its own hash, so it cannot close its tag
    sections = []
    for name, cell in zip(parts, material, strict=True):
        if cell or name not in _OPTIONAL_PARTS:
            tag = f"{name}-{mark}"
            sections.append(f"<{tag}>\n{_readable(cell)}\n</{tag}>")
    return "\n\n".join(sections)


def _readable(cell: str) -> str:
    text, heading, attachments = cell.partition(_ATTACHED)
    return _as_turns(text) + heading + attachments


def _as_turns(cell: str) -> str:
    """Return the cell as a transcript if it holds a conversation, and otherwise as it is."""
    try:
        value = json.loads(cell)
    except (ValueError, RecursionError):
        return cell
    conversation = read_conversation(value)
    if conversation is None or as_cell(value) != cell:  # text that merely parses is shown as it was written
        return cell
    return _transcript(conversation)


def _transcript(conversation: Conversation) -> str:
    paragraphs = [as_text(conversation.rest)] if conversation.rest else []
    for turn in conversation.turns:
        text = re.sub(r"\n(?=\w+:)", "\n  ", turn.text)  # so that no line poses as another speaker's turn
        paragraphs.append(f"{turn.speaker}: {text}")
    return "\n\n".join(paragraphs)
