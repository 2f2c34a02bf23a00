"""The commonest reason why a system that works for its author fails here."""

import re
from collections.abc import Mapping

from oloproof_action.errors import CannotRun

_VARIABLE_NAME = re.compile(r"\b[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+\b|(?<=KeyError: ')[A-Z][A-Z0-9]+(?=')")


def with_hint(error: CannotRun, outside: Mapping[str, str], given: Mapping[str, str]) -> CannotRun:
    """Name the variable that the system seems to want and was not given."""
    text = f"{error}\n{error.detail}"
    about_variables = re.search("environ|env var|api.key", text, re.IGNORECASE)
    last_words = "\n".join([str(error), *error.detail.splitlines()[-3:]])
    for name in _VARIABLE_NAME.findall(last_words) if error.reason == "cannot_run" else ():
        if name not in given and (name in outside or about_variables):
            hint = f"if it needs {name}, add it to system.secrets or system.env"
            return CannotRun(f"{error} The system sees only declared variables: {hint}.", error.detail)
    return error
