"""The real addresses behind the variables that `system.replay` names."""

from collections.abc import Mapping
from urllib.parse import urlsplit

from oloproof_action.errors import ConfigError
from oloproof_action.providers.known import PROVIDER_VARIABLES
from oloproof_action.suite.system import SystemSpec


def real_addresses(spec: SystemSpec, environ: Mapping[str, str]) -> dict[str, str]:
    """Return the address of each variable that is to be relayed, given the system's own environment."""
    if isinstance(spec.replay, list):
        addresses = {name: environ.get(name, "") for name in spec.replay}
    else:
        addresses = _usual_addresses(environ)
    for name, address in addresses.items():
        if not _is_address(address.strip()):
            raise ConfigError(
                f"system.replay relays {name}, but its value is no address. "
                "Set it under system.env, to one such as https://api.example.com/v1."
            )
    return {name: address.strip() for name, address in addresses.items()}


def _usual_addresses(environ: Mapping[str, str]) -> dict[str, str]:
    addresses: dict[str, str] = {}
    for provider in PROVIDER_VARIABLES:
        given = {name: environ[name] for name in provider.addresses if environ.get(name)}
        # Beside another spelling, the default could win, and send a gateway's key to the provider.
        if provider.default_address and not given:
            given = {provider.addresses[0]: provider.default_address}
        if provider.is_relayed:
            addresses |= given
    return addresses


def _is_address(text: str) -> bool:
    try:
        parts = urlsplit(text)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
