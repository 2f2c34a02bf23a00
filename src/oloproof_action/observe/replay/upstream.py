"""The relay's way out: to the providers, through the proxy and with the certificates that the system has."""

import ssl
from collections import defaultdict
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from functools import cached_property
from urllib.request import proxy_bypass_environment  # type: ignore[attr-defined]

import anyio
import httpx

_CERTIFICATE_FILES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS")


class Upstream:
    """Sends each request once, with no time limit and no redirect: those are the system's own to choose."""

    def __init__(self, environ: Mapping[str, str]) -> None:
        self._environ = dict(environ)
        # One client for each request in flight, since a shared one rescans its connections at every request.
        self._idle: defaultdict[str, list[httpx.AsyncClient]] = defaultdict(list)

    @asynccontextmanager
    async def send(self, request: httpx.Request) -> AsyncIterator[httpx.Response]:
        idle = self._idle[f"{request.url.scheme} {request.url.netloc!r}"]
        client = idle.pop() if idle else self._new_client(request.url)
        try:
            response = await client.send(request, stream=True)
            try:
                yield response
            finally:
                await response.aclose()
        finally:
            idle.append(client)

    async def warm_up(self) -> None:
        """Load what httpx loads on first use, or the first request would be recorded as a slow one."""
        await anyio.sleep(0)
        with suppress(OSError):  # a bad certificate file is told of if a request needs it
            await httpx.AsyncClient(verify=self._certificates, trust_env=False).aclose()

    async def close(self) -> None:
        for clients in self._idle.values():
            for client in clients:
                await client.aclose()

    def _new_client(self, url: httpx.URL) -> httpx.AsyncClient:
        certificates = url.scheme == "https" and self._certificates
        return httpx.AsyncClient(verify=certificates, proxy=self._proxy(url), timeout=None, trust_env=False)

    def _proxy(self, url: httpx.URL) -> str | None:
        if proxy_bypass_environment(url.netloc.decode(), {"no": self._setting("no_proxy")}):
            return None
        proxy = self._setting(f"{url.scheme}_proxy") or self._setting("all_proxy")
        if proxy and "://" not in proxy:
            return f"http://{proxy}"
        return proxy or None

    def _setting(self, name: str) -> str:
        return self._environ.get(name) or self._environ.get(name.upper(), "")

    @cached_property
    def _certificates(self) -> ssl.SSLContext:
        """The usual authorities, and any that the system's client would have been told of."""
        context = httpx.create_ssl_context(trust_env=False)
        for name in _CERTIFICATE_FILES:
            if self._environ.get(name):
                context.load_verify_locations(cafile=self._environ[name])
        if self._environ.get("SSL_CERT_DIR"):
            context.load_verify_locations(capath=self._environ["SSL_CERT_DIR"])
        return context
