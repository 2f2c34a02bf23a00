"""Calls the user's function, in the user's Python. Standard library only, for Python 3.9+.

A request is the line `[number, arguments]`, and its reply `number milliseconds output|failure JSON`. They
travel on pipes of their own, so nothing that the function prints can be taken for a reply. Reply 0 says
whether the function could be imported, and reply -1 answers a ping.
"""

from __future__ import annotations

import importlib
import json
import os
import queue
import sys
import threading
import time
import traceback

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

# These point at the code. Retrying them would hide a change that crashes one call in three.
CODE_ERRORS = (LookupError, TypeError, ValueError, AttributeError, NameError, ArithmeticError, AssertionError)

# These point at the threads that we call it on.
THREAD_ERRORS = ("in main thread", "from the main thread", "same thread", "event loop in thread")
CO_COROUTINE = 0x80  # as in `inspect`, which is slow to import


def plain(value: Any) -> Any:
    """NumPy's numbers, truth values and arrays as Python's own."""
    return value.tolist() if hasattr(value, "tolist") else json.JSONEncoder().default(value)


encode = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":"), default=plain).encode


def describe(error: BaseException) -> list[Any]:
    frames = error.__traceback__
    ours = (__file__, importlib.__file__, "<frozen importlib")
    while frames and frames.tb_frame.f_code.co_filename.startswith(ours):
        frames = frames.tb_next
    detail = "".join(traceback.format_exception(type(error), error, frames))
    if any(words in str(error) for words in THREAD_ERRORS):
        advice = "to be called on the main thread, set concurrency.system to 1"
        return [type(error).__name__, f"{str(error).rstrip('.')}; {advice}", False, detail]
    permanent = isinstance(error, CODE_ERRORS) and not isinstance(error, OSError)
    return [type(error).__name__, str(error), permanent, detail]


def load(target: str, home: str) -> Any:
    module_name, _, attribute = target.partition(":")
    for name in ("json", "queue", "traceback"):  # ours must not hide a file of the user's
        if os.access(f"{name}.py", os.R_OK) and os.access(f"{module_name}.py", os.R_OK):
            del sys.modules[name]
    found: Any = importlib.import_module(module_name)
    if not os.path.realpath(found.__file__ or home).startswith(home):
        raise ImportError(f"{module_name} was found outside this side's checkout: add it to system.paths")
    for name in attribute.split("."):
        found = getattr(found, name)
    if not callable(found):
        raise TypeError(f"{target} is not a function")
    return found


class Worker:
    def __init__(self, replies: int, max_bytes: int) -> None:
        self.unsent: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self.max_bytes = max_bytes
        self.lock = threading.Lock()
        self.loop: Any = None
        threading.Thread(target=self.send, args=(replies,), daemon=True).start()

    def send(self, pipe: int) -> None:
        """Replies that are ready together go in one write, which halves the cost of a quick call."""
        with os.fdopen(pipe, "wb") as replies:
            while True:
                replies.write(self.unsent.get())
                if self.unsent.empty():
                    replies.flush()

    def reply(self, number: int, milliseconds: float, output: Any, failure: list[Any] | None) -> None:
        try:
            line = encode(failure or output).encode(errors="replace")
        except Exception as error:
            return self.reply(
                number, milliseconds, None, ["not JSON", f"the answer is not JSON: {error}", True, ""]
            )
        if len(line) > self.max_bytes:
            message = f"the answer has {len(line):,} bytes, and the limit is {self.max_bytes:,}"
            return self.reply(number, milliseconds, None, ["output too large", message, True, ""])
        kind = b"failure" if failure else b"output"
        self.unsent.put(b"%d %.3f %s %s\n" % (number, milliseconds, kind, line))
        return None

    def serve(self, function: Callable[..., Any], requests: queue.SimpleQueue[bytes]) -> None:
        while True:
            number, arguments = json.loads(requests.get())
            output = failure = None
            started = time.perf_counter()
            try:
                output = function(*arguments)
                if hasattr(output, "__await__"):
                    output = self.wait_for(output)
            except BaseException as error:
                output, failure = None, describe(error)
            self.reply(number, (time.perf_counter() - started) * 1000, output, failure)

    def serve_async(self, function: Callable[..., Any], requests: queue.SimpleQueue[bytes]) -> None:
        """On the main thread's loop, to which anything that the module made on import is bound."""
        import asyncio

        try:
            loop = asyncio.get_event_loop()
        except (RuntimeError, DeprecationWarning):
            loop = None
        self.loop = loop if loop and not loop.is_closed() else asyncio.new_event_loop()
        asyncio.set_event_loop(self.loop)
        running: set[Any] = set()  # the loop itself holds its tasks only weakly

        async def call(number: int, arguments: list[Any]) -> None:
            output = failure = None
            started = time.perf_counter()
            try:
                output = await function(*arguments)
            except BaseException as error:
                failure = describe(error)
            self.reply(number, (time.perf_counter() - started) * 1000, output, failure)

        def start(waiting: list[bytes]) -> None:
            for request in waiting:
                running.add(task := self.loop.create_task(call(*json.loads(request))))
                task.add_done_callback(running.discard)

        def hand_over() -> None:
            while True:
                waiting = [requests.get(), *(requests.get() for _ in range(requests.qsize()))]
                self.loop.call_soon_threadsafe(start, waiting)

        threading.Thread(target=hand_over, daemon=True).start()
        self.loop.run_forever()

    def wait_for(self, awaitable: Any) -> Any:
        """For a plain function that wraps an async one. All calls share one loop, as their clients expect."""
        import asyncio

        async def outcome() -> tuple[Any, BaseException | None]:
            try:
                return await awaitable, None
            except BaseException as error:  # SystemExit would stop the loop for everyone
                return None, error

        with self.lock:
            if self.loop is None:
                self.loop = asyncio.new_event_loop()
                threading.Thread(target=self.loop.run_forever, daemon=True).start()
        output, error = asyncio.run_coroutine_threadsafe(outcome(), self.loop).result()
        if error:
            raise error
        return output


def main() -> None:
    settings = json.loads(sys.argv.pop())
    for pipe in settings["pipes"]:
        os.set_inheritable(pipe, False)
    worker = Worker(settings["pipes"][1], settings["max_bytes"])
    sys.path[:] = [*settings["import_from"], *sys.path, *settings["import_last"]]
    requests: queue.SimpleQueue[bytes] = queue.SimpleQueue()

    def listen() -> None:
        for line in os.fdopen(settings["pipes"][0], "rb"):
            if line != b"\n":
                requests.put(line)
            elif worker.loop:  # a ping, which a blocked event loop must not answer
                worker.loop.call_soon_threadsafe(worker.reply, -1, 0, None, None)
            else:
                worker.reply(-1, 0, None, None)

    listener = threading.Thread(target=listen, daemon=True)
    listener.start()
    try:
        function = load(settings["target"], settings["home"])
    except BaseException as error:
        worker.reply(0, 0, None, describe(error))
        listener.join()  # until the gate has read that
        return None
    worker.reply(0, 0, None, None)
    if getattr(getattr(function, "__code__", None), "co_flags", 0) & CO_COROUTINE:
        return worker.serve_async(function, requests)
    for _ in range(settings["width"] - 1):
        threading.Thread(target=worker.serve, args=(function, requests), daemon=True).start()
    return worker.serve(function, requests)


if __name__ == "__main__":
    main()
