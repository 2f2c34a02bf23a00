"""Where each thing lies in the store: on a shelf, under a key.

| Shelf                                  | Key         | Holds                                        |
|----------------------------------------|-------------|----------------------------------------------|
| answers/FINGERPRINT/REPEAT/            | input       | what one call to the system gave             |
| the same, for an eval tool             | N/CASE      | one answer of its run, with the judgments    |
|                                        | `results`   | the run's outline                            |
| replay/CONFIG/reply/REQUEST.SLOT.N/    | its owner   | a model's reply                              |
| replay/CONFIG/request/, .../template/  | request     | a request, to show how it changed            |
| replay/CONFIG/trace/NAME/              | slot        | which replies a call was given               |
| replay/CONFIG/head/                    | owner       | the fingerprints of the heads that it was    |
| notes/KIND/                            | its own     | a verdict, a receipt or another small value  |

A shelf's name is a path, so discarding a shelf discards all that are below it.
"""

from functools import lru_cache
from typing import NewType

Shelf = NewType("Shelf", str)

_NOTES = "notes/"


@lru_cache(maxsize=256)  # every call asks
def answers_shelf(fingerprint: str, repeat: int | None = None) -> Shelf:
    """Return the shelf of one repeat of a system's answers, or the shelf above all of its repeats."""
    if repeat is None:
        return _shelf("answers", fingerprint)
    return _shelf("answers", fingerprint, repeat)


def tool_answer_key(case_id: str, own_repeat: int) -> str:
    """Return the key of one answer in a tool's run. The tool may itself repeat a case, as Inspect does."""
    return f"{own_repeat}/{case_id}"


def replay_shelf(config: str, *parts: str) -> Shelf:
    return _shelf("replay", config, *parts)


def notes_shelf(kind: str) -> Shelf:
    return Shelf(f"{_NOTES}{kind}/")


def holds_notes(shelf: Shelf) -> bool:
    """Return whether the shelf's entries last for as long as they are used. Others expire by their age."""
    return shelf.startswith(_NOTES)


def _shelf(*parts: str | int) -> Shelf:
    return Shelf("/".join(map(str, parts)) + "/")
