"""Whether the sides may keep state in one place outside their sandboxes, such as a database.

Nothing shows what a program does with the network. So a step that could load such a place is taken to,
unless it only installs packages or the config gives each side its own.
"""

from collections.abc import Mapping
from contextlib import suppress
from itertools import takewhile

from oloproof_action.errors import CannotRun
from oloproof_action.providers.known import PROVIDER_VARIABLES
from oloproof_action.suite.system import SIDE, Command, SystemSpec
from oloproof_action.suite.variables import expand, variables_in

_INSTALLS = (
    *("pip install", "pip3 install", "python -m pip install", "python3 -m pip install", "pipx install"),
    *("uv sync", "uv pip install", "uv pip sync", "uv tool install", "pdm install", "pdm sync"),
    *("poetry install", "pipenv install", "pipenv sync", "npm ci", "npm install", "npm i", "npm rebuild"),
    *("pnpm install", "pnpm add", "yarn install", "yarn add", "bun install", "bundle install", "go mod"),
)
_LAUNCHERS = (".uv/bin/", "uv tool run ", "uvx ", "corepack ", "npx --yes ")


def takes_turns(spec: SystemSpec, outside: Mapping[str, str]) -> bool:
    """Return whether the sides must not run at once."""
    if spec.exclusive is not None:
        return spec.exclusive
    steps = _loading_steps(spec)
    shared = shared_addresses(spec, outside)
    if not steps:  # the system may still load a database as it starts, as may a tool's fixtures
        return any(not address.startswith(("http", "ws")) for address in shared)
    if shared:
        return True
    return not all(_is_given_its_side(step, spec) for step in steps)


def shared_addresses(spec: SystemSpec, outside: Mapping[str, str]) -> list[str]:
    """Return the addresses of services that both sides are given, less those of models."""
    secrets = [*spec.secrets, *spec.optional_secrets_in(outside)]
    values = {name: outside.get(name, "") for name in secrets}
    for name, written in spec.env.items():
        with suppress(CannotRun):  # the run will say what is not set
            values[name] = "" if SIDE.search(written) else expand(written, outside)
    for provider in PROVIDER_VARIABLES:
        for name in provider.addresses:
            values.pop(name, None)
    if isinstance(spec.replay, list):
        for name in spec.replay:
            values.pop(name, None)
    return [value for value in values.values() if "://" in value and not value.startswith("file:")]


def split_installs(setup: Command) -> tuple[Command, Command]:
    """Return the installs that `setup` begins with, and the rest, which is the side's own code."""
    if isinstance(setup, list):
        return (setup, "") if _installs(" ".join(setup)) else ("", setup)
    steps = setup.strip().split("&&")
    lines = "\n".join(steps).replace("\\\n", " ").splitlines()
    bare = [line.strip("() ") for line in lines]
    if all(not line or line.startswith("cd ") or _installs(line) for line in bare):
        return setup, ""
    if "||" in setup:
        return "", setup.strip()
    installs = list(takewhile(_installs, steps))
    rest = steps[len(installs) :]
    return "&&".join(installs).strip(), "&&".join(rest).strip()


def _installs(step: str) -> bool:
    """Return whether a step is one command of a package manager."""
    step = step.strip()
    for launcher in _LAUNCHERS:
        step = step.removeprefix(launcher)
    program, _, arguments = step.partition(" ")
    command = f"{program.partition('@')[0]} {arguments} "  # npx takes a version
    is_alone = set(step).isdisjoint(";|&\n`(")
    return is_alone and any(command.startswith(f"{install} ") for install in _INSTALLS)


def _loading_steps(spec: SystemSpec) -> list[Command]:
    """Return `prepare`, which is where a config says that it loads state, or else any step that could."""
    if spec.prepare:
        return [spec.prepare]
    steps: list[Command | None] = []
    if spec.setup:
        _, own_code = split_installs(spec.setup)
        steps.append(own_code)
    if spec.http:
        steps.append(spec.http.start)
    return [step for step in steps if step]


def _is_given_its_side(step: Command, spec: SystemSpec) -> bool:
    """Return whether {side} is in the step, in a variable that the step names, or in an address."""
    text = step if isinstance(step, str) else " ".join(step)
    named = variables_in(text)
    given = [value for name, value in spec.env.items() if name in named or "://" in value]
    return any(map(SIDE.search, [text, *given]))
