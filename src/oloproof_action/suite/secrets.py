"""A run's secrets: those that the config declares, and every other value that looks like a credential."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from oloproof_action.base.credentials import Credential, credentials_in
from oloproof_action.errors import CannotRun
from oloproof_action.suite.evaluators import AsksModel, EvaluatorSpec
from oloproof_action.suite.system import SystemSpec
from oloproof_action.suite.variables import expand, variables_in


@dataclass(frozen=True)
class Secrets:
    """Values by name. All are redacted, and they differ in who gets them back."""

    certain: dict[str, str] = field(default_factory=dict, repr=False)  # evaluators do, but no model
    doubtful: dict[str, str] = field(default_factory=dict, repr=False)  # every evaluator does
    unused: dict[str, str] = field(default_factory=dict, repr=False)  # nobody does: no config names them


def find_secrets(
    systems: Sequence[SystemSpec], evaluators: Sequence[EvaluatorSpec], environ: Mapping[str, str]
) -> Secrets:
    """Return the secrets of a run. The first system names those that several of them share."""
    declared = []
    for system in systems:
        declared += [*system.secret_names, *system.optional_secrets_in(environ)]
    for evaluator in evaluators:
        declared += evaluator.secret_names()
    secrets = Secrets({name: environ.get(name, "") for name in declared})

    def add(group: dict[str, str], name: str, value: str) -> None:
        known = secrets.certain | secrets.doubtful | secrets.unused
        if value not in known.values():
            group[_free_name(name, known)] = value

    settings = [(name, f"${{{name}}}") for name in declared]  # of which a part may be quoted alone
    for system in systems:
        settings += _system_settings(system)
    for evaluator in evaluators:
        if isinstance(evaluator, AsksModel):
            settings += [("base_url", evaluator.base_url or ""), *evaluator.headers.items()]
    for name, credential in _credentials(settings, environ):
        add(secrets.doubtful if credential.doubtful else secrets.certain, name, credential.value)

    # Some reach the system unnamed, such as the login of a proxy or of a package index.
    for name, value in sorted(environ.items()):
        for credential in credentials_in(name, value):
            if not credential.doubtful:
                add(secrets.unused, name, credential.value)
    return secrets


def fingerprinted_values(
    system: SystemSpec, names: set[str], environ: Mapping[str, str]
) -> dict[str, str | None]:
    """Return these variables' values without the credentials in them, which may rotate."""
    keys = set()
    for _, credential in _credentials(_system_settings(system), environ):
        if not credential.doubtful:
            keys.add(credential.value)
    values = {}
    for name in names:
        value = environ.get(name)
        for key in sorted(keys, key=len, reverse=True):
            value = value and value.replace(key, "[a credential]")
        values[name] = value
    return values


def _system_settings(system: SystemSpec) -> list[tuple[str, str]]:
    """Return each text of a system's config that could hold a credential, as written, with its name."""
    settings = list(system.env.items())
    if system.http:
        settings.append(("url", system.http.url))
        settings += system.http.headers.items()
    for command in system.commands:
        settings.append(("command", command if isinstance(command, str) else " ".join(command)))
    return settings


def _credentials(
    settings: Sequence[tuple[str, str]], environ: Mapping[str, str]
) -> Iterator[tuple[str, Credential]]:
    """Yield the credentials in these settings and in the variables that they read, each with a name."""
    for setting, written in settings:
        values = [(variable, environ.get(variable, "")) for variable in variables_in(written)]
        try:
            values.append((setting, expand(written, environ)))
        except CannotRun:  # the run will say so, unless it is a command, which its shell expands
            values.append((setting, written))
        for name, value in values:
            for credential in credentials_in(name, value):
                # A plain word that the config spells out is no secret from those who read its reports.
                if not (credential.doubtful and credential.value in written):
                    yield name, credential


def _free_name(wanted: str, taken: Mapping[str, str]) -> str:
    """Return a name that is not taken, of the characters that a variable's name may have."""
    stem = "".join(character if character.isalnum() else "_" for character in wanted)
    name, number = stem, 1
    while name in taken:
        number += 1
        name = f"{stem}_{number}"
    return name
