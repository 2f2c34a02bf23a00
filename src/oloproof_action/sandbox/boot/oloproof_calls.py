"""Tells the relay which call sent each request. Standard library only, for Python 3.9+.

Calls share a process, and often a client and its connections, so the proxy's login cannot tell them apart.
The call is kept in a context variable. Before a socket writes to the relay, it notes its port and that call
in a file which the relay reads. No HTTP library is patched.
"""

from __future__ import annotations

import contextlib
import contextvars
import os
import threading

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

UNKNOWN, START_UP = -1, 0

current_call: contextvars.ContextVar[int] = contextvars.ContextVar("oloproof_call")
imported = threading.Event()  # until then, no request belongs to a case


def report_connections() -> None:
    """Start reporting, if this side has a relay."""
    setting = os.environ.get("OLOPROOF_CONNECTIONS")
    if not setting:
        return
    import socket  # only now, as these would hide any of the user's modules with their names
    import ssl

    port, _, path = setting.partition(":")
    relay = ("127.0.0.1", int(port))
    log = os.open(path, os.O_WRONLY | os.O_APPEND)

    def noting_the_call(send: Any) -> Any:
        def note_and_send(connection: Any, *arguments: Any, **keywords: Any) -> Any:
            with contextlib.suppress(OSError):  # it is not connected
                if connection.getpeername() == relay:
                    call = current_call.get(UNKNOWN if imported.is_set() else START_UP)
                    os.write(log, b"%d %d\n" % (connection.getsockname()[1], call))
            return send(connection, *arguments, **keywords)

        return note_and_send

    for name in ("send", "sendall", "sendmsg"):
        setattr(socket.socket, name, noting_the_call(getattr(socket.socket, name)))
    for name in ("send", "write"):
        setattr(ssl.SSLSocket, name, noting_the_call(getattr(ssl.SSLSocket, name)))
    carry_into_threads()


def carry_into_threads() -> None:
    """Have a thread, and a task of a thread pool, belong to the call that started it."""
    from concurrent.futures import ThreadPoolExecutor

    start, submit = threading.Thread.start, ThreadPoolExecutor.submit

    def within_this_call(function: Any) -> Any:
        call = current_call.get(None)
        if call is None:
            return function

        def run(*arguments: Any, **keywords: Any) -> Any:
            token = current_call.set(call)
            try:
                return function(*arguments, **keywords)
            finally:
                current_call.reset(token)

        return run

    def start_within_call(thread: Any) -> None:
        thread.run = within_this_call(thread.run)
        start(thread)

    def submit_within_call(pool: Any, function: Any, /, *arguments: Any, **keywords: Any) -> Any:
        return submit(pool, within_this_call(function), *arguments, **keywords)

    threading.Thread.start = start_within_call  # type: ignore[method-assign, assignment]
    ThreadPoolExecutor.submit = submit_within_call  # type: ignore[method-assign]
