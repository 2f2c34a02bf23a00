"""Finds a judge's verdict, a JSON object, in the text of its reply. In doubt there is none."""

import json
import re
from collections.abc import Sequence

from oloproof_action.base.text import brief
from oloproof_action.base.values import Json
from oloproof_action.measure.paid import NoVerdict
from oloproof_action.providers.thoughts import thought_tags

_ESCAPE = re.compile(r'\\(?P<valid>["\\/bfnrt]|u[0-9a-fA-F]{4})?')
_OBJECT_START = re.compile(r'\{\s*"')
_MOST_TRIES = 50  # of places where a verdict might start, so that a long reply is read in linear time


def find_verdict(text: str, key: str, material: Sequence[str]) -> dict[str, Json]:
    """Return the object with which the judge answered. `key` holds its verdict. Raises NoVerdict."""
    text = _ESCAPE.sub(_as_valid_escape, text)
    # Some servers send only the tag that ends a thought, and a rationale may quote one.
    starts = [0, *(tag.end for tag in thought_tags(text) if tag.closes)]
    for start in starts[:_MOST_TRIES]:
        verdict = _sole_object(text[start:])
        if verdict is not None:
            return verdict
    last = text[starts[-1] :]
    verdict = _object_among_words(last, key, material) or _with_bare_quotes(last, key)
    if verdict is None:
        raise NoVerdict("invalid reply", f"the reply is not a JSON object: {brief(text)}")
    return verdict


def _as_valid_escape(escape: re.Match[str]) -> str:
    """Return a backslash that JSON does not allow, as in LaTeX, written so that it stands for itself."""
    if escape["valid"]:
        return escape[0]
    return "\\\\"


def _with_bare_quotes(text: str, key: str) -> dict[str, Json] | None:
    """Return the object that the text would be, if the quotation marks in its rationale were escaped."""
    shape = rf'\{{\s*"rationale":\s*"(.*)",\s*"{key}":\s*(true|false|"[^"\\\n]*")\s*\}}'
    match = re.fullmatch(shape, _unfenced(text), re.DOTALL)
    if match is None or f'"{key}"' in match[1]:
        return None
    return {"rationale": match[1], key: _DECODER.decode(match[2])}


def _unfenced(text: str) -> str:
    text = text.strip()
    if text.startswith("```") and text.endswith("```"):
        return text[3:-3].removeprefix("json").removeprefix("JSON").strip()
    return text


def _sole_object(text: str) -> dict[str, Json] | None:
    """Return the object that the text consists of, with or without a code fence."""
    try:
        value = _DECODER.decode(_unfenced(text))
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


def _object_among_words(text: str, key: str, material: Sequence[str]) -> dict[str, Json] | None:
    """Return the verdict that opens or closes some prose, if it is whole, alone and the judge's own."""
    verdicts = "".join(text.split()).count(f'"{key}":')
    if thought_tags(text) or verdicts != 1:
        return None
    for opening in list(_OBJECT_START.finditer(text))[:_MOST_TRIES]:
        try:
            value, end = _DECODER.raw_decode(text, opening.start())
        except (ValueError, RecursionError):
            continue
        if not isinstance(value, dict) or not {key, "rationale"} <= value.keys():
            continue
        before = text[: opening.start()].strip("`\n\r\t ")
        after = text[end:].strip("`\n\r\t ")
        is_at_an_end = before.lower() in ("", "json") or not after
        is_nested = before.endswith(("[", '":')) or after.startswith(("]", "}", ","))
        if is_at_an_end and not is_nested and not _is_quotation(value, key, material):
            return value
    return None


def _is_quotation(verdict: dict[str, Json], key: str, material: Sequence[str]) -> bool:
    """Return whether the graded text holds this verdict, which the judge may then merely be citing."""
    for part in material:
        has_both_keys = key in part and "rationale" in part
        if has_both_keys and str(verdict["rationale"]) in part:
            return True
    return False


def _without_repeated_keys(pairs: list[tuple[str, Json]]) -> Json:
    """Return the object, or None if a key comes twice: a judge that gives two verdicts has given none."""
    members = dict(pairs)
    return members if len(members) == len(pairs) else None


_DECODER = json.JSONDecoder(object_pairs_hook=_without_repeated_keys, strict=False)  # takes raw line breaks
