"""The text of a new oloproof.yaml."""

import json
from collections.abc import Mapping

from oloproof_action.base.values import Json

_COMMENTS = {
    "file": "Where the command writes its results. Only what a run itself wrote is read.",
    "own_copy": "These may also hold the prompt or the model, so each side runs its own copy.",
    "replay": "A request that the model has already answered gets that reply, and costs nothing.",
    "optional_secrets": "These are passed on if they are set.",
    "paths": "The files that the system consists of. It sees no others, and a change to them costs no calls.",
    "suite_paths": "The files that grade. The head's copy judges both sides, and an edit needs a review.",
}
_SECTIONS = ("system", "results", "env")
_LONG_LISTS = ("paths", "evaluators")


def config_text(settings: Mapping[str, Json], indent: str = "") -> str:
    """Return the settings as YAML, with a comment on each key that needs one. Empty ones are left out."""
    text = ""
    for key, value in settings.items():
        if value in (None, [], {}):
            continue
        if key in _COMMENTS:
            text += f"{indent}# {_COMMENTS[key]}\n"
        if key in _SECTIONS and isinstance(value, dict):
            text += f"{indent}{key}:\n{config_text(value, indent + '  ')}"
        elif key in _LONG_LISTS:
            text += f"{indent}{key}:\n" + "".join(f"{indent}  - {quoted(item)}\n" for item in value)
        else:
            text += f"{indent}{key}: {quoted(value)}\n"
    return text


def quoted(value: object) -> str:
    """Return a value as YAML, which never reads it as another type."""
    return json.dumps(value, ensure_ascii=False)
