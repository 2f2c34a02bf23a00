"""The relay's way out: to the providers, through the proxy and with the certificates that the system has."""

import ssl
from collections import defaultdict
from collections.abc import AsyncIterator, Iterable, Mapping
from contextlib import asynccontextmanager, suppress
from functools import cached_property
from urllib.request import proxy_bypass_environment  # type: ignore[attr-defined]

import anyio
import httpx

_CERTIFICATE_FILES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS")


class Upstream:
    """Sends each request once, with no time limit, redirect or cookie: those are the system's own affair.

    So it needs only httpx's transports, and none of what a client adds to them.
    """

    def __init__(self, environ: Mapping[str, str]) -> None:
        self._environ = dict(environ)
        # One for each request in flight, since a shared one rescans its connections at every request.
        self._idle: defaultdict[tuple[str, bytes], list[httpx.AsyncHTTPTransport]] = defaultdict(list)

    @asynccontextmanager
    async def send(self, request: httpx.Request) -> AsyncIterator[httpx.Response]:
        url = request.url
        if url.username or url.password:
            request = next(httpx.BasicAuth(url.username, url.password).auth_flow(request))
        idle = self._idle[url.scheme, url.netloc]
        transport = idle.pop() if idle else self._new_transport(url)
        try:
            response = await transport.handle_async_request(request)
            try:
                yield response
            finally:
                await response.aclose()
        finally:
            idle.append(transport)

    async def warm_up(self, origins: Iterable[str]) -> None:
        """Load what httpx loads on first use, or the first request would be recorded as a slow one."""
        await anyio.sleep(0)
        for origin in origins:
            with suppress(OSError):  # a bad certificate file is told of if a request needs it
                await self._transport(httpx.URL(origin), proxy=None).aclose()

    async def close(self) -> None:
        for transports in self._idle.values():
            for transport in transports:
                await transport.aclose()

    def _new_transport(self, url: httpx.URL) -> httpx.AsyncHTTPTransport:
        try:
            return self._transport(url, self._proxy(url))
        except (httpx.InvalidURL, ValueError, ImportError):  # their messages may quote its password
            raise httpx.ProxyError("it cannot use the proxy, which must be an http or https URL") from None

    def _transport(self, url: httpx.URL, proxy: str | None) -> httpx.AsyncHTTPTransport:
        certificates = url.scheme == "https" and self._certificates
        return httpx.AsyncHTTPTransport(verify=certificates, proxy=proxy, trust_env=False)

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
