"""${VAR} and ${VAR:-default} in the config's values."""

import re
from collections.abc import Mapping

from oloproof_action.base.credentials import is_credential_name
from oloproof_action.errors import CannotRun
from oloproof_action.host import is_runner_credential

# A default may hold one more level of braces, as in ${A:-${B}}.
VARIABLE = re.compile(r"\$\{(?P<name>[A-Za-z_]\w*)(?::-(?P<default>(?:[^{}]|\{[^{}]*\})*))?\}")


def variables_in(text: str) -> list[str]:
    """Returns the name of every variable that the text may read."""
    names = []
    for match in VARIABLE.finditer(text):
        names += [match["name"], *variables_in(match["default"] or "")]
    return names


def required_in(text: str) -> list[str]:
    """Returns the names of the variables that have no default."""
    return [match["name"] for match in VARIABLE.finditer(text) if match["default"] is None]


def credential_headers(headers: Mapping[str, str]) -> str:
    """Return the values of the headers that are named as credentials, one a line."""
    return "\n".join(value for name, value in headers.items() if is_credential_name(name))


def expand(text: str, environ: Mapping[str, str]) -> str:
    """Replaces each variable with its value. As in a shell, a default also stands in for an empty one."""

    def value_of(match: re.Match[str]) -> str:
        name = match["name"]
        if is_runner_credential(name):
            raise CannotRun(withheld(name))
        if match["default"] is not None:
            return environ.get(name) or expand(match["default"], environ)
        if name not in environ:
            raise CannotRun(
                f"The config uses ${{{name}}}, which is not set here. "
                f"Set it, or give it a default: ${{{name}:-value}}."
            )
        return environ[name]

    return VARIABLE.sub(value_of, text)


def withheld(name: str) -> str:
    """Says why one of the runner's credentials is not passed on."""
    return (
        f"{name} is withheld, since it belongs to GitHub's runner. "
        "Remove it from the config, and use a credential of your own, under another name."
    )
