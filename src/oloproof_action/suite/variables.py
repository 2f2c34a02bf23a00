"""Variables in the config's values, which are expanded as a shell would, or refused."""

import re
from collections.abc import Mapping

from oloproof_action.base.credentials import is_credential_name
from oloproof_action.errors import CannotRun
from oloproof_action.host import is_runner_credential

_VARIABLE = re.compile(
    r"""
    \$\$                                          # a dollar sign itself
    | \$(?P<bare>[A-Za-z_]\w*)
    | \$\{(?P<name>[A-Za-z_]\w*)
        (?:(?P<colon>:?)(?P<operator>[-+?])
           (?P<word>(?:[^{}]|\{[^{}]*\})*))?      # with one more level of braces, as in ${A:-${B}}
      \}
    | (?P<unsupported>\$[{(][^})]*[})]*)
    """,
    re.VERBOSE | re.ASCII,
)


def variables_in(text: str) -> list[str]:
    """Return the name of every variable that the text may read."""
    names = []
    for match in _VARIABLE.finditer(text):
        name = match["bare"] or match["name"]
        if name:
            names += [name, *variables_in(match["word"] or "")]
    return names


def required_in(text: str) -> list[str]:
    """Return the names of the variables that must be set."""
    names = []
    for match in _VARIABLE.finditer(text):
        name = match["bare"] or match["name"]
        if name and match["operator"] in (None, "?"):
            names.append(name)
    return names


def credential_headers(headers: Mapping[str, str]) -> str:
    """Return the values of the headers that are named as credentials, one a line."""
    return "\n".join(value for name, value in headers.items() if is_credential_name(name))


def expand(text: str, environ: Mapping[str, str]) -> str:
    """Return the text with each variable's value, as a shell does under `set -u`."""
    return _VARIABLE.sub(lambda match: _value_of(match, environ), text)


def withheld(name: str) -> str:
    """Return why one of the runner's credentials is not passed on."""
    return (
        f"{name} is withheld, since it belongs to GitHub's runner. "
        "Remove it from the config, and use a credential of your own, under another name."
    )


def _value_of(match: re.Match[str], environ: Mapping[str, str]) -> str:
    if match[0] == "$$":
        return "$"
    if match["unsupported"]:
        raise CannotRun(
            f"The config uses {match[0]}, which cannot be expanded here. Set a variable to that in your "
            "shell or in the step's `env`, and write ${NAME}. For a dollar sign itself, write $$."
        )
    name = match["bare"] or match["name"]
    if is_runner_credential(name):
        raise CannotRun(withheld(name))
    has_value = bool(environ.get(name)) if match["colon"] else name in environ
    if match["operator"] == "+":
        return expand(match["word"], environ) if has_value else ""
    if has_value:
        return environ[name]
    if match["operator"] == "-":
        return expand(match["word"], environ)
    raise CannotRun(
        f"The config uses {match[0]}, which is not set here. Set it, or give it a default: "
        f"${{{name}:-value}}. For a dollar sign itself, write $$."
    )
