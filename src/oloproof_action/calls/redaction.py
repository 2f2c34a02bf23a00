"""Takes declared secrets out of anything that a system or a judge sends back."""

import base64
import json
import re
from collections.abc import Callable, Mapping
from urllib.parse import quote, quote_plus

from oloproof_action.values import Json

# A shorter value is no secret, and blanking it everywhere would garble answers.
_SHORTEST = 4


def redactor(secrets: Mapping[str, str]) -> Callable[[Json], Json]:
    """Puts each secret's name in the place of its value. Of two names for one value, the first is used."""
    last_first = reversed(_long(secrets))
    return _replacer({form: _marker(name) for name, value in last_first for form in _spellings(value)})


def restorer(secrets: Mapping[str, str]) -> Callable[[Json], Json]:
    """Puts the values back, so that a check for leaks can fail, and a key such as `test` garbles no word."""
    return _replacer({_marker(name): value for name, value in _long(secrets)})


def _long(secrets: Mapping[str, str]) -> list[tuple[str, str]]:
    return [(name, value) for name, value in secrets.items() if len(value) >= _SHORTEST]


def _marker(name: str) -> str:
    return f"[redacted:{name}]"


def _replacer(replacements: Mapping[str, str]) -> Callable[[Json], Json]:
    if not replacements:
        return lambda value: value
    # A marker that is already there maps to itself, so redacting twice changes nothing.
    table = {new: new for new in replacements.values()} | dict(replacements)
    pattern = re.compile("|".join(map(re.escape, sorted(table, key=len, reverse=True))))

    def replace(value: Json) -> Json:
        if isinstance(value, str):
            return pattern.sub(lambda found: table[found[0]], value)
        if isinstance(value, dict):
            return {replace(key): replace(item) for key, item in value.items()}
        if isinstance(value, list):
            return [replace(item) for item in value]
        return replacements.get(str(value), value) if isinstance(value, int) else value

    return replace


def _spellings(secret: str) -> set[str]:
    """As it is, and as it appears in a traceback, in JSON, in a URL and in a header."""
    encoded = base64.b64encode(secret.encode()).decode()
    return {
        secret,
        secret.strip() or secret,
        repr(secret)[1:-1],
        json.dumps(secret)[1:-1],
        quote(secret),
        quote(secret, safe=""),
        quote_plus(secret),
        encoded,
    }
