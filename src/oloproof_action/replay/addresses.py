"""Where a connection leads, and which of those places the relay opens. Pure."""

from collections.abc import Mapping
from contextlib import suppress
from fnmatch import fnmatchcase
from ipaddress import ip_address, ip_network
from typing import NamedTuple
from urllib.parse import urlsplit

from oloproof_action.errors import ConfigError
from oloproof_action.providers.known import PROVIDER_VARIABLES
from oloproof_action.suite.system import SystemSpec, is_address

_PROVIDERS = (
    *("api.openai.com", "*.api.openai.com", "api.anthropic.com", "generativelanguage.googleapis.com"),
    *("*.openai.azure.com", "*.cognitiveservices.azure.com", "*.services.ai.azure.com"),
    *("*.models.ai.azure.com", "bedrock-runtime*.amazonaws.com", "bedrock-mantle.*.api.aws"),
    *("aiplatform.googleapis.com", "*-aiplatform.googleapis.com", "aiplatform.*.rep.googleapis.com"),
    *("api.cohere.com", "api.cohere.ai", "api.deepseek.com", "api.groq.com", "api.mistral.ai"),
    *("openrouter.ai", "api.together.xyz", "api.together.ai", "api.x.ai"),
)
_USUAL_PORTS = {"http": 80, "https": 443}


class Place(NamedTuple):
    host: str
    port: int

    @classmethod
    def of(cls, url: str) -> "Place":
        parts = urlsplit(url)
        port = parts.port or _USUAL_PORTS.get(parts.scheme, 0)
        return cls(parts.hostname or "", port)

    def __str__(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{host}:{self.port}"

    def origin(self, scheme: str) -> str:
        """Return the start of a URL that leads here, as people write it."""
        return f"{scheme}://{self}".removesuffix(f":{_USUAL_PORTS[scheme]}")

    def is_covered_by(self, entry: str) -> bool:
        """Return whether an entry of NO_PROXY covers this place, as a domain or as a range of addresses."""
        with suppress(ValueError):  # most are names
            return ip_address(self.host) in ip_network(entry, strict=False)
        domain = entry.lower().lstrip("*.").removesuffix(f":{self.port}")
        return entry == "*" or f".{self.host}".endswith(f".{domain}")


class OpenedPlaces:
    """The providers that we know, and the places that the config or a provider's address variable names."""

    def __init__(self, spec: SystemSpec, environ: Mapping[str, str]) -> None:
        addresses = [environ.get(name, "") for each in PROVIDER_VARIABLES for name in each.addresses]
        if isinstance(spec.replay, list):
            addresses += [_listed_address(entry, environ) for entry in spec.replay]
        self.named: dict[Place, str] = {}  # each with its login, host and port as they were written
        for address in filter(is_address, map(str.strip, addresses)):
            self.named[Place.of(address)] = urlsplit(address).netloc

    def __contains__(self, place: Place) -> bool:
        return place in self.named or _is_a_provider(place.host)

    def patterns(self) -> list[str]:
        """Return patterns of host:port that match these places."""
        named = [f"{host}:{port}" for host, port in self.named]
        providers = [f"{host}:*" for host in _PROVIDERS]
        return named + providers

    def are_hidden_by(self, entry: str) -> bool:
        """Return whether an entry of NO_PROXY would lead a client past the relay to one of these places."""
        providers = [Place(pattern, 443) for pattern in _PROVIDERS]
        if any(place.is_covered_by(entry) for place in (*self.named, *providers)):
            return True
        return _is_a_provider(entry.lower().removesuffix(":443"))


def _is_a_provider(host: str) -> bool:
    return any(fnmatchcase(host, pattern) for pattern in _PROVIDERS)


def _listed_address(entry: str, environ: Mapping[str, str]) -> str:
    address = environ.get(entry, entry)
    if not is_address(address):
        raise ConfigError(
            f"system.replay names {entry}, whose value names no host. "
            "Set it under system.env, to an address such as https://api.example.com/v1."
        )
    return address
