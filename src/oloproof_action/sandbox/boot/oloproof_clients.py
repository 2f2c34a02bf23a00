"""Leads Python's clients to the relay where they would not go. Standard library only, for Python 3.9+.

An aiohttp session takes no proxy from the environment unless it is told to, nor does httpx with a transport
of its own. Only their requests to the hosts that the relay opens are turned.
"""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from typing import Any

OPENED = os.environ.get("OLOPROOF_OPENED", "").split()  # patterns of host:port
RELAY = os.environ.get("HTTPS_PROXY", "")
AUTHORITIES = os.environ.get("OLOPROOF_AUTHORITIES")


def is_opened(host: str, port: int) -> bool:
    from fnmatch import fnmatchcase

    return any(fnmatchcase(f"{host}:{port}", pattern) for pattern in OPENED)


def lead_aiohttp(aiohttp: Any) -> None:
    init = aiohttp.ClientRequest.__init__

    def init_with_proxy(request: Any, method: str, url: Any, **options: Any) -> None:
        if not options.get("proxy") and is_opened(url.host, url.port):
            options["proxy"] = type(url)(RELAY)
        init(request, method, url, **options)

    aiohttp.ClientRequest.__init__ = init_with_proxy


def lead_httpcore(httpcore: Any) -> None:
    from copy import copy

    login, _, place = RELAY.removeprefix("http://").partition("@")

    def with_proxy(create: Any) -> Any:
        def create_connection(pool: Any, origin: Any) -> Any:
            # A pool of an older version has no `_proxy`, and stays as it is.
            goes_directly = getattr(pool, "_proxy", True) is None and not pool._uds
            if goes_directly and is_opened(origin.host.decode(), origin.port):
                pool = copy(pool)
                pool._proxy = httpcore.Proxy(f"http://{place}", auth=login.split(":"))
            return create(pool, origin)

        return create_connection

    for pool in (httpcore.ConnectionPool, httpcore.AsyncConnectionPool):
        if hasattr(pool, "create_connection"):  # without anyio, the second is a stub
            pool.create_connection = with_proxy(pool.create_connection)


def trust_the_relay(ssl: Any) -> None:
    """Have a context that names the usual authorities by their path trust the relay's too."""
    load = ssl.SSLContext.load_verify_locations
    usual = ("certifi/cacert.pem", ssl.get_default_verify_paths().openssl_cafile)

    def load_with_ours(context: Any, cafile: Any = None, capath: Any = None, cadata: Any = None) -> None:
        load(context, cafile, capath, cadata)
        if str(cafile).endswith(usual):
            load(context, AUTHORITIES)

    ssl.SSLContext.load_verify_locations = load_with_ours


PATCHES = {
    "aiohttp": lead_aiohttp,
    "httpcore": lead_httpcore,
    "httpcore2": lead_httpcore,
    "ssl": trust_the_relay,
}


class PatchingFinder:
    """Patches a module when the system imports it, since importing all would slow every Python's start."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name not in PATCHES:
            return None
        from importlib.machinery import PathFinder, SourceFileLoader

        spec = PathFinder.find_spec(name, path, target)
        if spec is None or not isinstance(spec.loader, SourceFileLoader):
            return None
        execute = spec.loader.exec_module

        def execute_and_patch(module: Any) -> None:
            execute(module)
            patch(name)

        spec.loader.exec_module = execute_and_patch  # type: ignore[method-assign]
        return spec


def patch(name: str) -> None:
    try:  # noqa: SIM105
        PATCHES[name](sys.modules[name])
    except AttributeError:
        pass  # a module of the user's own has this name


def lead_clients() -> None:
    """Start patching, unless the command has given itself another proxy than the relay."""
    if RELAY.endswith("@127.0.0.1:" + os.environ["OLOPROOF_CONNECTIONS"].partition(":")[0]):
        for name in PATCHES.keys() & sys.modules.keys():
            patch(name)
        sys.meta_path.insert(0, PatchingFinder())
