"""The variables that a side's code is given: those that the config declares, and few others."""

from collections.abc import Mapping

from oloproof_action.errors import CannotRun
from oloproof_action.host import is_runner_credential
from oloproof_action.suite.system import VARIABLE, SystemSpec

# What any program needs to find its tools and reach the network. None of it should change an answer.
_BASICS = (
    *("PATH", "HOME", "USER", "LANG", "LC_ALL", "TMPDIR", "LD_LIBRARY_PATH", "PYENV_ROOT", "PYENV_VERSION"),
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS"),
    *("HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "no_proxy"),
)
_PYTHON_SETTINGS = {"PYTHONUTF8": "1", "PYTHONFAULTHANDLER": "1"}


def system_environment(spec: SystemSpec, outside: Mapping[str, str]) -> dict[str, str]:
    """Returns the basics and the secrets from outside, with `env` laid over them."""
    _check_secrets_are_set(spec.secret_names, outside)
    passed_on = {name: outside[name] for name in (*_BASICS, *spec.secrets) if name in outside}
    declared = {name: expand(value, outside) for name, value in spec.env.items()}
    return _PYTHON_SETTINGS | passed_on | declared


def expand(text: str, outside: Mapping[str, str]) -> str:
    """Replaces each ${VAR} with its value."""
    for name in VARIABLE.findall(text):
        if is_runner_credential(name):
            raise CannotRun(_withheld(name))
        if name not in outside:
            raise CannotRun(
                f"The system's config uses ${{{name}}}, which is not set here. Set it, or remove it."
            )
    return VARIABLE.sub(lambda match: outside[match[1]], text)


def _check_secrets_are_set(names: list[str], outside: Mapping[str, str]) -> None:
    for name in names:
        if is_runner_credential(name):
            raise CannotRun(_withheld(name), reason="missing_secrets")
    absent = [name for name in names if not outside.get(name)]
    if absent:
        raise CannotRun(
            f"The system needs the secret {', '.join(absent)}, which is not set here. Export it, or "
            "pass it in the step's `env`. Forks and Dependabot do not get secrets.",
            reason="missing_secrets",
        )


def _withheld(name: str) -> str:
    return (
        f"{name} is withheld from the system, since it belongs to GitHub's runner. Remove it from the "
        "config, and give the system a credential of its own, under another name."
    )
