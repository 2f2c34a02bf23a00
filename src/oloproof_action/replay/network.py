"""The proxy and the certificates with which a side's system would reach a provider."""

import posixpath
import ssl
from collections.abc import Mapping
from contextlib import suppress
from ipaddress import ip_address, ip_network
from pathlib import Path
from urllib.request import proxy_bypass_environment  # type: ignore[attr-defined]

from oloproof_action.base.git import Entry
from oloproof_action.base.values import digest
from oloproof_action.suite.system import SystemSpec

_CERTIFICATE_FILES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS")
_CERTIFICATE_FOLDER = "SSL_CERT_DIR"
_PROXIES = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY")


class Network:
    def __init__(self, environ: Mapping[str, str], folder: Path) -> None:
        # Copied, since the system's own NO_PROXY is about to gain the relay.
        self._proxies = {name: environ.get(name.lower()) or environ.get(name, "") for name in _PROXIES}
        self.move_to(environ, folder)

    def move_to(self, environ: Mapping[str, str], folder: Path) -> None:
        """Follow a sandbox, which turns the paths in its variables to its own checkout once it has one."""
        self._environ = environ
        self._folder = folder

    def add_authorities(self, context: ssl.SSLContext) -> None:
        """Trust those that the system's own client would have been told of."""
        for name in _CERTIFICATE_FILES:
            if file := self._environ.get(name):
                context.load_verify_locations(cafile=self._folder / file)
        if folder := self._environ.get(_CERTIFICATE_FOLDER):
            context.load_verify_locations(capath=self._folder / folder)

    def proxy(self, scheme: str, host: str, netloc: str) -> str | None:
        bypassed = self._proxies["NO_PROXY"]
        if proxy_bypass_environment(netloc, {"no": bypassed}) or _is_in_a_range(host, bypassed):
            return None
        proxy = self._proxies[f"{scheme.upper()}_PROXY"] or self._proxies["ALL_PROXY"]
        if proxy and "://" not in proxy:
            return f"http://{proxy}"
        return proxy or None


def declared_network(spec: SystemSpec, files: Mapping[str, Entry], folder: str) -> dict[str, str]:
    """Return a hash of each such setting in the config, with the system's files at or below its path.

    They are part of a request, or a change that cuts the system off would pass on recordings.
    """
    hashes = {}
    for name, value in spec.env.items():
        if name.upper() in (*_CERTIFICATE_FILES, _CERTIFICATE_FOLDER, *_PROXIES):
            named = posixpath.normpath(posixpath.join(folder, value))
            below = {path: entry for path, entry in files.items() if f"{path}/".startswith(f"{named}/")}
            hashes[name] = digest([value, below])[:12]
    return dict(sorted(hashes.items()))


def _is_in_a_range(host: str, bypassed: str) -> bool:
    for entry in bypassed.split(","):
        with suppress(ValueError):  # most are names
            if ip_address(host) in ip_network(entry.strip(), strict=False):
                return True
    return False
