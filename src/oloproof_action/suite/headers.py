"""Which HTTP headers carry a credential. Their variables are secrets, and no part of any fingerprint."""

import re
from collections.abc import Mapping

_CREDENTIAL = re.compile("auth|key|token|secret|cookie", re.IGNORECASE)


def is_credential_header(name: str) -> bool:
    return _CREDENTIAL.search(name) is not None


def credentials_in(headers: Mapping[str, str]) -> str:
    """The values of the headers that plainly carry a credential, one a line."""
    return "\n".join(value for name, value in headers.items() if is_credential_header(name))
