"""The authority that is made for a run, and whom the system and the relay trust beside it."""

import ssl
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from pathlib import Path

import trustme

from oloproof_action.replay.network import Network

_VALID_FOR = timedelta(days=30)


class Certificates:
    """The authority's key is only ever in this process's memory. The folder gets certificates alone."""

    def __init__(self, network: Network, folder: Path) -> None:
        self._authority = trustme.CA(path_length=0, organization_name="oloproof-action")
        self._for_hosts: dict[str, ssl.SSLContext] = {}
        self.variables = {}
        for name, trusted in network.authorities.items():
            bundle = [self._authority.cert_pem.bytes(), *trusted]
            self.variables[name] = _written(folder / f"{name}.pem", bundle)
        self._trusted = _written(folder / "upstream.pem", network.all_authorities)

    def upstream(self) -> ssl.SSLContext:
        """Return a context that trusts what any of the system's clients would, and not our own authority."""
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
        context.set_alpn_protocols(["http/1.1"])
        context.load_verify_locations(self._trusted)
        return context

    def standing_in_for(self, host: str) -> ssl.SSLContext:
        if host not in self._for_hosts:
            now = datetime.now(UTC)
            issued = self._authority.issue_cert(host, not_before=now - _VALID_FOR, not_after=now + _VALID_FOR)
            context = self._for_hosts[host] = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.set_alpn_protocols(["http/1.1"])
            issued.configure_cert(context)
        return self._for_hosts[host]


def _written(path: Path, certificates: Iterable[bytes]) -> str:
    path.write_bytes(b"\n".join(certificates) + b"\n")
    path.chmod(0o644)
    return str(path)
