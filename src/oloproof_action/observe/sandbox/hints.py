"""Adds to an error the commonest reason why a system that works for its author fails here."""

import re
from collections.abc import Mapping

from oloproof_action.errors import CannotRun

_VARIABLE_NAME = re.compile(r"\b[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+\b|(?<=KeyError: ')[A-Z][A-Z0-9]+(?=')")
_ABOUT_VARIABLES = re.compile("environ|env var|api.key", re.IGNORECASE)


def with_hint(error: CannotRun, outside: Mapping[str, str], given: Mapping[str, str]) -> CannotRun:
    """Returns the error, naming the variable that the system seems to want and was not given."""
    if error.reason != "cannot_run":
        return error
    is_about_variables = _ABOUT_VARIABLES.search(f"{error}\n{error.detail}")
    last_words = "\n".join([str(error), *error.detail.splitlines()[-3:]])
    for name in _VARIABLE_NAME.findall(last_words):
        if name not in given and (name in outside or is_about_variables):
            hint = f"if it needs {name}, add it to system.secrets or system.env"
            return CannotRun(f"{error} The system sees only declared variables: {hint}.", error.detail)
    return error
