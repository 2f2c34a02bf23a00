"""Adds to an error the commonest reasons why a system that works for its author fails here."""

import re
from collections.abc import Mapping

from oloproof_action.errors import CannotRun, Cause
from oloproof_action.host import SANDBOX_USER_VARIABLE, is_runner_credential

_VARIABLE_NAME = re.compile(r"\b[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+\b|(?<=KeyError: ')[A-Z][A-Z0-9]+(?=')")
_ABOUT_VARIABLES = ("environ", "env var", "api key", "api_key", "api-key")

_NO_PROGRAM = re.compile(
    r"(?P<shell>[\w.+-]+): (command )?not found$"
    r"|env: .?(?P<shebang>[\w.+-]+).?: No such file"
    r"|`(?P<direct>[\w.+-]+)( [^`]*)?` could not be started: No such file",
    re.MULTILINE,
)
_NODE_PROGRAMS = ("node", "npm", "npx", "pnpm", "yarn", "corepack")
_NO_COMPILER = re.compile(
    r"command '\S*(cc|g\+\+|clang)' failed: No such file|No such file or directory: '\S*(cc|g\+\+|cmake)'"
    r"|Unknown compiler|No CMAKE_\w+_COMPILER|linker `cc` not found|can't find Rust compiler"
    r"|Python\.h: No such file|\b(g?cc|g\+\+|make|cargo): (command )?not found|not found: make"
)
_OTHER_PYTHON = re.compile(
    r"requires a different Python|No interpreter found for Python|Python version \S+ is not supported"
    r"|incompatible with the project's Python requirement|current Python version \(\S+\) does not satisfy"
    r"|Ignored the following versions that require a different python"
    r"|Failed to download \S*python-build-standalone|only has wheels with the following Python"
)


def with_hint(error: CannotRun, outside: Mapping[str, str], given: Mapping[str, str]) -> CannotRun:
    """Return the error, naming the tool or the variable that the system seems to want and did not get."""
    if error.reason is not Cause.CANNOT_RUN:
        return error
    hint = _missing_tool(error, SANDBOX_USER_VARIABLE in outside) or _missing_variable(error, outside, given)
    if not hint:
        return error
    return CannotRun(f"{error} {hint}", error.detail)


def lacks_a_tool(printed: str) -> bool:
    """Return whether a command's output shows that the machine is at fault, and not the side's files."""
    return any(cause.search(printed) for cause in (_NO_PROGRAM, _NO_COMPILER, _OTHER_PYTHON))


def _missing_tool(error: CannotRun, in_container: bool) -> str | None:
    text = f"{error}\n{error.detail}"
    program = ""
    if match := _NO_PROGRAM.search(text):
        program = match["shell"] or match["shebang"] or match["direct"]
    if _NO_COMPILER.search(text):
        cause, step = "A package has to be compiled, and there is no compiler", "the runner's own compilers"
    elif _OTHER_PYTHON.search(text) or program.startswith("python"):
        cause, step = "It needs another version of Python", "actions/setup-python before it"
    elif program in _NODE_PROGRAMS:
        cause, step = f"It needs Node's `{program}`, which is not installed", "actions/setup-node before it"
    elif program:
        cause, step = f"`{program}` is not installed", "a step that installs it"
    else:
        return None
    if not in_container:
        return f"{cause}. Install it, and put it on PATH."
    return (
        f"{cause}: the action's image has only its own Python, uv and git, and earlier steps do not reach "
        f"it. Set `container: false` on the gate's step, with {step}."
    )


def _missing_variable(error: CannotRun, outside: Mapping[str, str], given: Mapping[str, str]) -> str | None:
    text = f"{error}\n{error.detail}".lower()
    is_about_variables = any(words in text for words in _ABOUT_VARIABLES)
    last_lines = error.detail.splitlines()[-3:]
    last_words = "\n".join([str(error), *last_lines])
    for name in _VARIABLE_NAME.findall(last_words):
        if name in given or is_runner_credential(name):
            continue
        if name in outside or is_about_variables:
            advice = f"if it needs {name}, add it to system.secrets or system.env"
            return f"The system sees only declared variables: {advice}."
    return None
