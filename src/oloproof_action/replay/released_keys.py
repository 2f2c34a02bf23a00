"""Finds a request among those that a released version recorded, which made its keys in another way."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from urllib.parse import urlsplit

from pydantic_core import from_json

from oloproof_action.base.values import digest
from oloproof_action.providers.redaction import redactor
from oloproof_action.replay.matching import Incoming, as_sent, key_of, spelled
from oloproof_action.suite.system import SystemSpec

_CREDENTIAL = re.compile("auth|key|token(?!s)|secret|cookie|sig|passw|credential", re.IGNORECASE)


class ReleasedKeys:
    """That version ignored nothing, redacted declared secrets alone, and took an address as written."""

    def __init__(
        self, keys: Collection[str], spec: SystemSpec, environ: Mapping[str, str], network: Mapping[str, str]
    ) -> None:
        names = [*spec.secret_names, *spec.optional_secrets_in(environ)]
        secrets = {name: environ.get(name, "") for name in names}
        self._keys = keys
        self._version = spec.version
        self._network = network
        self._redact = redactor(secrets)
        self._possible_tokens = [*secrets.values(), *spec.env.values()]

    def find(self, incoming: Incoming) -> str | None:
        """Return the key under which a readable request is on record, if it is."""
        address = urlsplit(incoming.url)
        written = incoming.written_as or address.netloc
        url = address._replace(netloc=written.rpartition("@")[2]).geturl()
        body = self._redact(from_json(incoming.content))
        has_login = "@" in written
        for headers in self._without_login(incoming.headers) if has_login else [incoming.headers]:
            identity = as_sent(url, headers, body, self._redact, _CREDENTIAL.search)
            identity["system.version"] = self._version
            if self._network:
                identity["system.env"] = self._network
            if has_login:
                identity["login"] = digest(self._redact(written))
            if (key := key_of(spelled(identity))) in self._keys:
                return key
        return None

    def _without_login(self, headers: Sequence[tuple[str, str]]) -> Iterator[Sequence[tuple[str, str]]]:
        """Yield the headers as they may have been, before the client put the login in its key's place."""
        others = [(name, value) for name, value in headers if not value.startswith("Basic ")]
        if len(others) < len(headers):
            yield others
            for token in self._possible_tokens:
                yield [*others, ("authorization", f"Bearer {token}")]
