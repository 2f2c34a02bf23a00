"""The relay's way out: to the providers, through the proxy and with the certificates that the system has."""

import ssl
from collections import defaultdict
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from functools import cached_property

import anyio
import httpx

from oloproof_action.replay.network import Network


class Upstream:
    """Sends each request once, with no time limit, redirect or cookie: those are the system's own affair.

    So it needs only httpx's transports, and none of what a client adds to them.
    """

    def __init__(self, network: Network) -> None:
        self._network = network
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
        needs_certificates = any(origin.startswith("https") for origin in origins)
        certificates = needs_certificates and self._usual_certificates
        await httpx.AsyncHTTPTransport(verify=certificates, trust_env=False).aclose()

    async def close(self) -> None:
        for transports in self._idle.values():
            for transport in transports:
                await transport.aclose()

    def _new_transport(self, url: httpx.URL) -> httpx.AsyncHTTPTransport:
        certificates = url.scheme == "https" and self._certificates
        proxy = self._network.proxy(url.scheme, url.host, url.netloc.decode())
        try:
            return httpx.AsyncHTTPTransport(verify=certificates, proxy=proxy, trust_env=False)
        except (httpx.InvalidURL, ValueError, ImportError):  # their messages may quote its password
            raise httpx.ProxyError("it cannot use the proxy, which must be an http or https URL") from None

    @cached_property
    def _usual_certificates(self) -> ssl.SSLContext:
        return httpx.create_ssl_context(trust_env=False)

    @cached_property
    def _certificates(self) -> ssl.SSLContext:
        """The usual authorities and the system's own, whose files are there only once it is checked out."""
        self._network.add_authorities(self._usual_certificates)
        return self._usual_certificates
