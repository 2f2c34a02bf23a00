"""Takes secrets out of anything that a system or a judge sends back."""

import base64
import html
import json
import re
from collections.abc import Callable, Mapping
from urllib.parse import quote, quote_plus

from oloproof_action.base.credentials import SHORTEST_SECRET
from oloproof_action.base.values import Json

_SHORTEST_IN_BASE64 = 6
_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,99})(\.[0-9]{1,99})?")
# Logs and exception groups put a margin before each line of a text.
_LINE_BREAK_AND_MARGIN = r"[ \t\r]*+\n[\s|>]*+"


def redactor(secrets: Mapping[str, str], words: Mapping[str, str] = {}) -> Callable[[Json], Json]:
    """Return a function that puts each secret's name in the place of its value.

    Of two names for one value, the first is used. `words` are secrets only where they stand alone.
    """
    markers: dict[str, str] = {}  # by pattern
    numbers: dict[Json, Json] = {}
    for name, secret in _long(secrets).items():
        marker = _marker(name)
        # A marker that is already there maps to itself, so redacting twice changes nothing.
        for pattern in (re.escape(marker), *_patterns(secret)):
            markers.setdefault(pattern, marker)
        if _NUMBER.fullmatch(secret):
            number_marker = _number_marker(name)
            numbers.setdefault(json.loads(secret), number_marker)
            markers[re.escape(number_marker)] = number_marker
    for name, word in words.items():
        marker = _marker(name)
        standing_alone = rf"(?<!\w){re.escape(word)}(?!\w)"
        for pattern in (re.escape(marker), standing_alone):
            markers.setdefault(pattern, marker)
    return _replacer(markers, numbers)


def restorer(secrets: Mapping[str, str]) -> Callable[[Json], Json]:
    """Return a function that puts the values back.

    Then a check for leaks can fail, and a key such as `test` garbles no word.
    """
    texts, numbers = {}, {}
    for name, secret in _long(secrets).items():
        texts[re.escape(_marker(name))] = secret
        if _NUMBER.fullmatch(secret):
            numbers[_number_marker(name)] = json.loads(secret)
    return _replacer(texts, numbers)


def _long(secrets: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in secrets.items() if len(value) >= SHORTEST_SECRET}


def was_redacted(value: Json) -> bool:
    """Return whether a secret's name stands anywhere in this value, in the place of the secret."""
    return "[redacted:" in json.dumps(value)


def _marker(name: str) -> str:
    return f"[redacted:{name}]"


def _number_marker(name: str) -> str:
    return f"{_marker(name)} (a number)"


def _replacer(in_texts: Mapping[str, str], whole_values: Mapping[Json, Json]) -> Callable[[Json], Json]:
    """Return a function that replaces whole values, and patterns inside texts, at any depth."""
    if not in_texts:
        return lambda value: value
    patterns = sorted(in_texts, key=len, reverse=True)
    # The empty group after each pattern tells which one matched.
    any_pattern = re.compile("|".join(f"{pattern}()" for pattern in patterns))

    def replacement(match: re.Match[str]) -> str:
        assert match.lastindex
        return in_texts[patterns[match.lastindex - 1]]

    def replace(value: Json) -> Json:
        if isinstance(value, dict):
            return {replace(key): replace(item) for key, item in value.items()}
        if isinstance(value, list):
            return [replace(item) for item in value]
        if type(value) in (str, int, float) and value in whole_values:
            return whole_values[value]
        if isinstance(value, str):
            return any_pattern.sub(replacement, value)
        return value

    return replace


def _patterns(secret: str) -> list[str]:
    spellings = _spellings(secret) | _in_base64(secret)
    patterns = [re.escape(spelling) for spelling in sorted(spellings)]
    lines = [line.strip() for line in secret.splitlines() if line.strip()]
    if len(lines) > 1:
        patterns.append(_LINE_BREAK_AND_MARGIN.join(map(re.escape, lines)))
    return patterns


def _spellings(secret: str) -> set[str]:
    """Return the secret as it is, and as it appears in a traceback, in JSON, in HTML and in a URL."""
    in_json = json.dumps(secret)[1:-1]
    in_gos_json = in_json.replace("&", r"\u0026").replace("<", r"\u003c").replace(">", r"\u003e")
    return {
        secret,
        secret.strip() or secret,
        repr(secret)[1:-1],
        in_json,
        in_json.replace("/", r"\/"),
        in_json.replace("/", r"\\/"),  # and that in a traceback
        in_gos_json,
        json.dumps(secret, ensure_ascii=False)[1:-1],
        html.escape(secret),
        quote(secret),
        quote(secret, safe=""),
        quote_plus(secret),
    }


def _in_base64(secret: str) -> set[str]:
    """Return the secret as it appears inside base64, as after a user's name in Basic auth.

    Three bytes make four letters, so the letters depend on where in a group of three it begins.
    """
    content = secret.encode()
    spellings = set()
    for offset in range(3):
        encoded = base64.b64encode(bytes(offset) + content).decode()
        first = (offset * 8 + 5) // 6  # the first letter that nothing before the secret has a part in
        end = (offset + len(content)) * 8 // 6  # and likewise after it
        spellings |= {encoded[first:], encoded[first:end]}
    spellings |= {spelling.replace("/", r"\/") for spelling in spellings}
    return {spelling for spelling in spellings if len(spelling) >= _SHORTEST_IN_BASE64}
