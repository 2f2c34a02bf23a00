"""Takes declared secrets out of anything that a system or a judge sends back."""

import base64
import json
import re
from collections.abc import Callable, Iterable
from urllib.parse import quote, quote_plus

from oloproof_action.values import Json

REDACTED = "[redacted]"

# A shorter value is no secret, and blanking it everywhere would garble answers.
_SHORTEST = 4


def redactor(secrets: Iterable[str]) -> Callable[[Json], Json]:
    spellings = {form for secret in secrets for form in _spellings(secret) if len(secret) >= _SHORTEST}
    if not spellings:
        return lambda value: value
    pattern = re.compile("|".join(map(re.escape, sorted(spellings, key=len, reverse=True))))

    def redact(value: Json) -> Json:
        if isinstance(value, str):
            return pattern.sub(REDACTED, value)
        if isinstance(value, dict):
            return {redact(key): redact(item) for key, item in value.items()}
        if isinstance(value, list):
            return [redact(item) for item in value]
        return REDACTED if isinstance(value, int) and str(value) in spellings else value

    return redact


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
