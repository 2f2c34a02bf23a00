"""The proxy and the certificates with which a side's system would reach a host without the relay."""

import posixpath
import re
import ssl
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

import certifi

from oloproof_action.base.git import Entry
from oloproof_action.base.values import digest
from oloproof_action.replay.addresses import Place
from oloproof_action.suite.system import SystemSpec

_CERTIFICATE_FILES = (
    *("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"),
    *("NODE_EXTRA_CA_CERTS", "AWS_CA_BUNDLE"),
)
_CERTIFICATE_FOLDER = "SSL_CERT_DIR"
_PROXIES = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY")
_CERTIFICATE = re.compile(rb"-----BEGIN ((?:TRUSTED )?CERTIFICATE)-----[A-Za-z0-9+/=\s]+-----END \1-----")
_LONGEST_BUNDLE = 1 << 23


class Network:
    def __init__(self, environ: Mapping[str, str], folder: Path) -> None:
        self._proxies = {name: environ.get(name.lower()) or environ.get(name, "") for name in _PROXIES}
        self.not_proxied = self._proxies["NO_PROXY"].replace(",", " ").split()
        usual, declared = _usual_authorities(environ, folder), _declared_authorities(environ, folder)
        if "CURL_CA_BUNDLE" in declared:
            declared.setdefault("REQUESTS_CA_BUNDLE", declared["CURL_CA_BUNDLE"])  # as requests falls back
        self.authorities = usual | declared  # by variable: those that the clients which read it trust
        self.all_authorities = set[bytes]().union(*usual.values(), *declared.values())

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
        if name.upper() in (*_CERTIFICATE_FILES, _CERTIFICATE_FOLDER, *_PROXIES):
            named = posixpath.normpath(posixpath.join(folder, value))
            below = {path: entry for path, entry in files.items() if f"{path}/".startswith(f"{named}/")}
            hashes[name] = digest([value, below])[:12]
    return dict(sorted(hashes.items()))


def _declared_authorities(environ: Mapping[str, str], folder: Path) -> dict[str, set[bytes]]:
    named = [name for name in _CERTIFICATE_FILES if environ.get(name)]
    return {name: _certificates_in([folder / environ[name]]) for name in named}


def _usual_authorities(environ: Mapping[str, str], folder: Path) -> dict[str, set[bytes]]:
    """Return what the clients which read each variable trust while it is unset."""
    mozillas = _certificates_in([Path(certifi.where())])
    machine = ssl.get_default_verify_paths()
    files = [Path(machine.openssl_cafile)]
    for name in (environ.get(_CERTIFICATE_FOLDER) or machine.openssl_capath).split(":"):
        files += (folder / name).glob("*.[0-9]")  # OpenSSL names a folder's files by their hashes
    return {
        "SSL_CERT_FILE": mozillas | _certificates_in(files),
        "REQUESTS_CA_BUNDLE": mozillas,
        "NODE_EXTRA_CA_CERTS": set(),  # Node keeps its own
    }


def _certificates_in(files: Iterable[Path]) -> set[bytes]:
    """Return nothing but certificates, since a config can name a file that only we may read."""
    certificates = set()
    for path in files:
        with suppress(OSError):
            if path.is_file() and path.stat().st_size < _LONGEST_BUNDLE:
                certificates |= {match[0] for match in _CERTIFICATE.finditer(path.read_bytes())}
    return certificates
