"""The relay's certificates, which a client trusts just if it would have trusted the host's own.

Clients read different variables, and so have different roots. The relay cannot tell which client connects,
and need not: it has an authority for each group of these roots, and a variable's file gets the authorities
of the groups that its roots are in. A host is vouched for by the authority of just those that accept it.
"""

import hashlib
import re
import ssl
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from itertools import combinations
from pathlib import Path

import certifi
import trustme
from cryptography import x509

from oloproof_action.replay.network import CERTIFICATE_FILES, CERTIFICATE_FOLDER

Roots = frozenset[bytes]  # the authorities that some client trusts

# Their files add to the usual roots. Our Python hook loads the second beside certifi's and the machine's.
_ADDING = ("NODE_EXTRA_CA_CERTS", "OLOPROOF_AUTHORITIES")
_CERTIFICATE = re.compile(rb"-----BEGIN ((?:TRUSTED )?CERTIFICATE)-----[A-Za-z0-9+/=\s]+-----END \1-----")
_LONGEST_BUNDLE = 1 << 23
_VALID_FOR = timedelta(days=30)


class Certificates:
    """The authorities' keys are only ever in this process's memory. The folder gets certificates alone."""

    def __init__(self, environ: Mapping[str, str], cwd: Path, folder: Path) -> None:
        usual = _certificates_in([Path(certifi.where())])
        by_variable = _roots_by_variable(environ, cwd, usual)
        self.clients_roots = sorted(set(by_variable.values()), key=len)
        self.all_roots = usual.union(*self.clients_roots)
        self._folder = folder
        self._contexts: dict[Roots, ssl.SSLContext] = {}
        self._authorities = _new_authorities(self.clients_roots)
        self.variables = {}
        for name, roots in by_variable.items():
            ours = []
            for group, authority in self._authorities.items():
                if roots in group:
                    ours.append(authority.cert_pem.bytes())
            if name == CERTIFICATE_FOLDER:
                our_folder = _write_folder(folder / name, ours)
                self.variables[name] = f"{our_folder}:{_folders(environ)}"
            else:
                own = roots - usual if name in _ADDING else roots
                self.variables[name] = _write(folder / f"{name}.pem", [*ours, *own])

    def trusting(self, roots: Roots) -> ssl.SSLContext:
        """Return the context in which the relay connects to a host as a client with these roots would."""
        if roots not in self._contexts:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
            context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
            context.set_alpn_protocols(["http/1.1"])
            if roots:
                context.load_verify_locations(_write(self._folder / "upstream.pem", roots))
            self._contexts[roots] = context
        return self._contexts[roots]

    def standing_in_for(self, host: str, accepting: Collection[Roots]) -> ssl.SSLContext:
        """Return a server's context that only clients with one of the accepting roots will trust."""
        now = datetime.now(UTC)
        authority = self._authorities[frozenset(accepting)]
        issued = authority.issue_cert(host, not_before=now - _VALID_FOR, not_after=now + _VALID_FOR)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.set_alpn_protocols(["http/1.1"])
        issued.configure_cert(context)
        return context


def _roots_by_variable(environ: Mapping[str, str], cwd: Path, usual: Roots) -> dict[str, Roots]:
    """Return what the clients that read each variable would trust without the relay."""
    roots = dict.fromkeys((*_ADDING, "REQUESTS_CA_BUNDLE"), usual)
    for name in CERTIFICATE_FILES:
        if environ.get(name):
            roots[name] = _certificates_in([cwd / environ[name]])
    roots["NODE_EXTRA_CA_CERTS"] |= usual
    if not environ.get("REQUESTS_CA_BUNDLE"):
        roots["REQUESTS_CA_BUNDLE"] = roots.get("CURL_CA_BUNDLE", usual)  # as requests falls back
    in_folders: Roots = frozenset()
    for folder in _folders(environ).split(":"):
        in_folders |= _certificates_in((cwd / folder).glob("*.[0-9]"))
    if "SSL_CERT_FILE" in roots:
        roots[CERTIFICATE_FOLDER] = in_folders  # OpenSSL's own clients still read them, and httpx does not
    else:
        machines = _certificates_in([Path(ssl.get_default_verify_paths().openssl_cafile)])
        roots["SSL_CERT_FILE"] = usual | machines | in_folders
    return roots


def _folders(environ: Mapping[str, str]) -> str:
    return environ.get(CERTIFICATE_FOLDER) or ssl.get_default_verify_paths().openssl_capath


def _certificates_in(files: Iterable[Path]) -> Roots:
    """Return nothing but certificates, since a config can name a file that only we may read."""
    certificates = set()
    for path in files:
        with suppress(OSError):
            if path.is_file() and path.stat().st_size < _LONGEST_BUNDLE:
                certificates |= {match[0] for match in _CERTIFICATE.finditer(path.read_bytes())}
    return frozenset(certificates)


def _new_authorities(clients_roots: Collection[Roots]) -> dict[frozenset[Roots], trustme.CA]:
    authorities: dict[frozenset[Roots], trustme.CA] = {}
    for size in range(len(clients_roots)):
        for group in combinations(clients_roots, size + 1):
            authorities[frozenset(group)] = trustme.CA(
                path_length=0,
                organization_name="oloproof-action",
                organization_unit_name=str(len(authorities)),
            )
    return authorities


def _write(path: Path, certificates: Iterable[bytes]) -> str:
    path.write_bytes(b"\n".join(certificates) + b"\n")
    path.chmod(0o644)
    return str(path)


def _write_folder(folder: Path, certificates: Iterable[bytes]) -> Path:
    """Name each file as OpenSSL looks for it: by a hash of the subject's parts, which are in lower case."""
    folder.mkdir()
    folder.chmod(0o755)
    for certificate in certificates:
        parts = x509.load_pem_x509_certificate(certificate).subject.public_bytes()[2:]
        hashed = int.from_bytes(hashlib.sha1(parts).digest()[:4], "little")
        _write(folder / f"{hashed:08x}.0", [certificate])
    return folder
