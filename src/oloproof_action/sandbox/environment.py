"""The variables that a side's code is given: those that the config declares, and few others."""

import re
from collections.abc import Mapping

from oloproof_action.errors import CannotRun, Cause
from oloproof_action.host import is_runner_credential
from oloproof_action.providers.known import addresses_of_keys
from oloproof_action.records import Side
from oloproof_action.suite.system import SIDE, SystemSpec
from oloproof_action.suite.variables import expand, withheld

# What any program needs to find its tools and reach the network. None of it should change an answer.
_BASICS = (
    *("PATH", "USER", "LANG", "LC_ALL", "LD_LIBRARY_PATH", "PYENV_ROOT", "PYENV_VERSION"),
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS"),
    *("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "AWS_CA_BUNDLE"),
    *("HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "no_proxy"),
)
_PYTHON_SETTINGS = {"PYTHONUTF8": "1", "PYTHONFAULTHANDLER": "1"}

# Each library spells its opt-out in its own way. Only a yes or a no is passed on, so never a key.
_OPT_OUT = re.compile(
    "DO_NOT_TRACK|TELEMETRY|USAGE_STATS|OTEL_SDK_DISABLED|ERROR_REPORTING"
    "|(NO|DISABLE)_(ANALYTICS|UPDATE)|ANALYTICS_(ENABLED|DISABLED)|UPDATE_(CHECK|WARNING)"
)
_YES_OR_NO = {"0", "1", "true", "false", "yes", "no", "y", "n", "on", "off"}


def system_environment(spec: SystemSpec, outside: Mapping[str, str], side: Side) -> dict[str, str]:
    """Return the basics, opt-outs and secrets from outside, with `env` laid over them."""
    _check_secrets_are_set(spec.required_secrets, outside)
    names = [*_BASICS, *_opt_outs(outside), *spec.secrets, *spec.optional_secrets_in(outside)]
    names += addresses_of_keys(spec, outside)
    passed_on = {name: outside[name] for name in names if name in outside}
    return _PYTHON_SETTINGS | passed_on | declared_variables(spec, outside, side)


def declared_variables(spec: SystemSpec, outside: Mapping[str, str], side: Side) -> dict[str, str]:
    """Return `env`, expanded."""
    declared = {}
    for name, written in spec.env.items():
        value = expand(SIDE.sub(side, written), outside)
        # NAME: ${NAME:-} hands a variable on if it is set. An SDK would take an empty one for an address.
        if value or written not in (f"${{{name}:-}}", f"${{{name}-}}"):
            declared[name] = value
    return declared


def hash_seed(seed: int = 0) -> dict[str, str]:
    """Return the variable by which Python orders sets.

    Left to chance, each side would keep an order of its own, and an unchanged case could differ every time.
    So a process that serves one repeat has that repeat's number, and one that serves several has 0.
    """
    return {"PYTHONHASHSEED": str(seed)}


def _opt_outs(outside: Mapping[str, str]) -> list[str]:
    names = []
    for name, value in outside.items():
        if _OPT_OUT.search(name) and value.lower() in _YES_OR_NO:
            names.append(name)
    return names


def _check_secrets_are_set(names: list[str], outside: Mapping[str, str]) -> None:
    for name in names:
        if is_runner_credential(name):
            raise CannotRun(withheld(name))
    absent = [name for name in names if not outside.get(name)]
    if absent:
        raise CannotRun(
            f"The system needs the secret {', '.join(absent)}, which is not set here. Export it, or pass it "
            "in the step's `env`. Forks get no secrets, and Dependabot gets only those under Settings > "
            "Secrets and variables > Dependabot.",
            reason=Cause.MISSING_SECRETS,
        )
