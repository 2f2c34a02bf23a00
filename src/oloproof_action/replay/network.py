"""The proxy and the certificates with which a side's system would reach a host without the relay."""

import posixpath
from collections.abc import Mapping

from oloproof_action.base.git import Entry
from oloproof_action.base.values import digest
from oloproof_action.replay.addresses import Place
from oloproof_action.suite.system import SystemSpec

CERTIFICATE_FILES = (
    *("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"),
    *("NODE_EXTRA_CA_CERTS", "AWS_CA_BUNDLE"),
)
CERTIFICATE_FOLDER = "SSL_CERT_DIR"
_PROXIES = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY")


class Network:
    def __init__(self, environ: Mapping[str, str]) -> None:
        self._proxies = {}
        for name in _PROXIES:
            self._proxies[name] = environ.get(name.lower()) or environ.get(name, "")
        self.not_proxied = self._proxies["NO_PROXY"].replace(",", " ").split()

    def proxy(self, scheme: str, place: Place) -> str | None:
        if any(place.is_covered_by(entry) for entry in self.not_proxied):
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
        if name.upper() in (*CERTIFICATE_FILES, CERTIFICATE_FOLDER, *_PROXIES):
            named = posixpath.normpath(posixpath.join(folder, value))
            below = {path: entry for path, entry in files.items() if f"{path}/".startswith(f"{named}/")}
            hashes[name] = digest([value, below])[:12]
    return dict(sorted(hashes.items()))
