"""Where the requests of two sides first differ, in a few lines. Pure."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from rapidfuzz.distance import Postfix, Prefix

from oloproof_action.base.alignment import alignment, by_word
from oloproof_action.base.values import Json, as_text, digest
from oloproof_action.records import RequestDifference

_LINES_SHOWN = 3
_LINE_LENGTH = 200
_LEAD = 60  # characters shown before the first that differs
_LEAD_CHUNKS = 4  # two words, each with its space


class _Line(NamedTuple):
    place: str  # such as messages[0].content
    kind: str  # the place without its indexes: an inserted message moves the others, and changes none of them
    text: str

    @property
    def content(self) -> str:
        return f"{self.kind}: {self.text}"


def first_difference(base_requests: Sequence[Json], head_request: Json, number: int) -> RequestDifference:
    """Compare a head's request with the most similar of the base's. Either side may have none."""
    head = _lines(head_request)
    contents = {line.content for line in head}
    base = min(
        map(_lines, base_requests),
        key=lambda lines: len(contents.symmetric_difference(line.content for line in lines)),
        default=[],
    )
    hunks = _hunks(base, head)
    removed, added = next(hunks, ([], []))
    first = (added or removed or [_Line("", "", "")])[0]
    base_text = _texts(removed, first.place)
    head_text = _texts(added, first.place)
    old = "\n".join(base_text)
    new = "\n".join(head_text)
    same = Prefix.similarity(old, new)
    # The words around the changed ones may be the case's own.
    changes = [(stretch.before, stretch.after) for stretch in by_word(old, new) if stretch.changed]
    edit = digest([first.kind, changes])[:12]
    # A prompt is often edited in several places, and the first need not be the one that matters.
    for removed, added in hunks:
        base_text += [line.text for line in removed if line.place == first.place]
        head_text += [line.text for line in added if line.place == first.place]
    return RequestDifference(number, first.place, _clipped(base_text, same), _clipped(head_text, same), edit)


def pattern_for(before: str, after: str) -> str:
    """Return a pattern for the words in which two lines differ, or nothing if no word comes before them.

    Those words are only looked behind, so that the pattern hides no other number, and no edit to them.
    """
    old, new = _chunks(before), _chunks(after)
    start = Prefix.similarity(old, new)
    end = Postfix.similarity(old[start:], new[start:])
    lead = "".join(old[max(start - _LEAD_CHUNKS, 0) : start])
    changed = {"".join(chunks[start : len(chunks) - end]) for chunks in (old, new)}
    if not any(map(str.isalpha, lead)) or "" in changed:
        return ""
    # From the narrowest shape to the widest: any numbers, any words, anything between spaces.
    for part in (r"\d+", r"\w+", r"\S+"):
        shapes = {part.join(map(_escaped, re.split(part, text))) for text in changed}
        if len(shapes) == 1:
            return f"(?<={_escaped(lead)}){shapes.pop()}"
    return ""


def _chunks(text: str) -> list[str]:
    """Return the words of a text's first line, and the spaces between them."""
    first_line = text.partition("\n")[0]
    return ["".join(chunk) for _, chunk in groupby(first_line, str.isspace)]


def _escaped(text: str) -> str:
    return re.escape(text).replace("\\ ", " ").replace("\\-", "-")


def _lines(request: Json) -> list[_Line]:
    """Return a request line by line, the model first, since a change of model explains all the rest."""
    if request is None:
        return []
    body = request["body"]
    around = {key: value for key, value in request.items() if key != "body"}
    model = {"model": body["model"]} if "model" in body else {}
    return [*_flatten(model | body), *_flatten(around)]


def _flatten(value: Json, place: str = "", kind: str = "") -> Iterator[_Line]:
    if isinstance(value, dict) and value:
        for key, item in value.items():
            step = f".{key}" if place else key
            yield from _flatten(item, place + step, kind + step)
    elif isinstance(value, list) and len(value) == 1 and place.startswith(("headers.", "query.")):
        yield from _flatten(value[0], place, kind)
    elif isinstance(value, list) and value:
        for index, item in enumerate(value):
            yield from _flatten(item, f"{place}[{index}]", kind)
    else:
        for text in as_text(value).split("\n"):
            yield _Line(place, kind, text)


def _hunks(base: list[_Line], head: list[_Line]) -> Iterator[tuple[list[_Line], list[_Line]]]:
    """Yield the first lines that each change removes and adds. A change of model is the only one."""
    both_name_a_model = base and head and base[0].place == head[0].place == "model"
    if both_name_a_model and base[0] != head[0]:
        yield base[:1], head[:1]
        return
    old = [line.content for line in base]
    new = [line.content for line in head]
    for old_part, new_part in alignment(old, new, bridge_spaces=False):
        if old[old_part] != new[new_part]:
            yield base[old_part][:_LINES_SHOWN], head[new_part][:_LINES_SHOWN]


def _texts(lines: list[_Line], place: str) -> list[str]:
    """Return the lines' texts. A line from elsewhere in the request says where it is from."""
    texts = []
    for line in lines:
        origin = "" if line.place == place else f"{line.place}: "
        texts.append(origin + line.text)
    return texts


def _clipped(texts: list[str], same: int) -> str:
    """Return the first lines, cut so that the first character that differs is in view."""
    lines = []
    for number, text in enumerate(texts[:_LINES_SHOWN]):
        if number == 0 and len(text) > _LINE_LENGTH and same > _LEAD:
            text = "…" + text[same - _LEAD :]
        if len(text) > _LINE_LENGTH:
            text = text[:_LINE_LENGTH] + "…"
        lines.append(text)
    return "\n".join(lines).encode(errors="replace").decode()
