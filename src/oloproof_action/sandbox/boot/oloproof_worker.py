"""Calls the user's function, in the user's Python. Standard library only, for Python 3.9+.

A request is the line `[ticket, id for the relay, input]`, and its reply is
`ticket milliseconds output|raised|unusable JSON`. They travel on pipes of their own, so nothing that the
function prints can be taken for a reply. Reply 0 says whether the function could be imported, and reply -1
answers a ping.

asyncio is imported only for a function that needs it: its many modules would hide the user's own.
"""

from __future__ import annotations

import importlib
import inspect
import json
import os
import queue
import sys
import threading
import time
import traceback
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .oloproof_answers import StreamedText, UnusableAnswer, plain
    from .oloproof_calls import current_call, imported, report_connections
    from .oloproof_errors import structure
    from .oloproof_inputs import input_taker
else:
    from oloproof_answers import StreamedText, UnusableAnswer, plain
    from oloproof_calls import current_call, imported, report_connections
    from oloproof_errors import structure
    from oloproof_inputs import input_taker

IMPORTED = 0
PONG = -1
OUR_IMPORTS = ("inspect", "json", "queue", "traceback")
LONGEST_TEXT = 200_000  # of an exception; the gate cuts it further, once it has taken secrets out

encode = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":")).encode


def describe(error: BaseException) -> dict[str, Any]:
    """Return an exception's facts. Its origin is for the gate to say."""
    frames = error.__traceback__
    ours = (__file__, importlib.__file__, "<frozen importlib")
    while frames and frames.tb_frame.f_code.co_filename.startswith(ours):
        frames = frames.tb_next
    return {
        "name": type(error).__name__,
        "structure": structure(error),
        "message": str(error)[:LONGEST_TEXT],
        "traceback": "".join(traceback.format_exception(type(error), error, frames))[-LONGEST_TEXT:],
    }


def load(target: str, home: str) -> Any:
    module_name, _, attribute = target.partition(":")
    for name in OUR_IMPORTS:  # they must not hide a file of the user's
        if os.access(f"{name}.py", os.R_OK) and os.access(f"{module_name}.py", os.R_OK):
            del sys.modules[name]
    function: Any = importlib.import_module(module_name)
    if not os.path.realpath(function.__file__ or home).startswith(home):
        raise ImportError(f"{module_name} was found outside this side's checkout: add it to system.paths")
    for name in attribute.split("."):
        function = getattr(function, name)
    if not callable(function):
        raise TypeError(f"{target} is not a function")
    return function


class Replies:
    def __init__(self, pipe: int, max_bytes: int) -> None:
        self.max_bytes = max_bytes
        self.unsent: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        threading.Thread(target=self.keep_writing, args=(pipe,), daemon=True).start()

    def keep_writing(self, pipe: int) -> None:
        """Write replies that are ready together in one go, which halves the cost of a quick call."""
        with os.fdopen(pipe, "wb") as stream:
            while True:
                stream.write(self.unsent.get())
                if self.unsent.empty():
                    stream.flush()

    def send_output(self, ticket: int, output: Any = None, seconds: float = 0) -> None:
        try:
            content = encode(plain(output)).encode(errors="replace")
        except Exception as error:
            self.send_error(ticket, UnusableAnswer("not JSON", f"the answer is not JSON: {error}"))
            return
        if len(content) > self.max_bytes:
            message = f"the answer has {len(content):,} bytes, and the limit is {self.max_bytes:,}"
            self.send_error(ticket, UnusableAnswer("output too large", message))
            return
        self.unsent.put(b"%d %.3f output %s\n" % (ticket, seconds * 1000, content))

    def send_error(self, ticket: int, error: BaseException) -> None:
        if isinstance(error, UnusableAnswer):
            kind = b"unusable"
            facts = {"kind": error.kind, "message": str(error)}
        else:
            kind = b"raised"
            facts = describe(error)
        payload = encode(facts).encode(errors="replace")
        self.unsent.put(b"%d 0 %s %s\n" % (ticket, kind, payload))


class Worker:
    def __init__(self, replies: Replies) -> None:
        self.replies = replies
        self.requests: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self.lock = threading.Lock()
        self.loop: Any = None

    def listen(self, pipe: int) -> None:
        for line in os.fdopen(pipe, "rb"):
            if line != b"\n":
                self.requests.put(line)
            elif self.loop:  # a ping, which a blocked event loop must not answer
                self.loop.call_soon_threadsafe(self.replies.send_output, PONG)
            else:
                self.replies.send_output(PONG)

    def serve(self, call: Callable[[Any], Any]) -> None:
        while True:
            ticket, relay_id, value = json.loads(self.requests.get())
            current_call.set(relay_id)
            started = time.perf_counter()
            try:
                output = call(value)
                if isinstance(output, (Awaitable, AsyncIterator)):
                    output = self.wait_for(output)
                elif isinstance(output, Iterator):
                    output = StreamedText(self.replies.max_bytes).read(output)
            except BaseException as error:
                self.replies.send_error(ticket, error)
            else:
                self.replies.send_output(ticket, output, time.perf_counter() - started)

    def serve_async(self, call: Callable[[Any], Any]) -> None:
        """Serve on the main thread's loop, to which anything that the module made on import is bound."""
        import asyncio

        try:
            loop = asyncio.get_event_loop()
        except (RuntimeError, DeprecationWarning):
            loop = asyncio.new_event_loop()
        if loop.is_closed():
            loop = asyncio.new_event_loop()
        asyncio.set_event_loop(loop)
        self.loop = loop
        running: set[Any] = set()  # the loop itself holds its tasks only weakly

        async def answer(ticket: int, relay_id: int, value: Any) -> None:
            current_call.set(relay_id)
            started = time.perf_counter()
            try:
                output = await self.finish(call(value))
            except BaseException as error:
                self.replies.send_error(ticket, error)
            else:
                self.replies.send_output(ticket, output, time.perf_counter() - started)

        def start(waiting: list[bytes]) -> None:
            for request in waiting:
                task = loop.create_task(answer(*json.loads(request)))
                running.add(task)
                task.add_done_callback(running.discard)

        def hand_over() -> None:
            while True:
                waiting = [self.requests.get()]
                while not self.requests.empty():
                    waiting.append(self.requests.get())
                loop.call_soon_threadsafe(start, waiting)

        threading.Thread(target=hand_over, daemon=True).start()
        loop.run_forever()

    async def finish(self, output: Any) -> Any:
        """Return the answer that a coroutine or a generator stands for."""
        if isinstance(output, Awaitable):
            output = await output
        if isinstance(output, AsyncIterator):
            return await StreamedText(self.replies.max_bytes).read_async(output)
        if isinstance(output, Iterator):
            return StreamedText(self.replies.max_bytes).read(output)
        return output

    def wait_for(self, pending: Any) -> Any:
        """Finish what a plain function began. All calls share one loop, as their clients expect."""
        import asyncio

        async def output_or_error() -> tuple[Any, BaseException | None]:
            try:
                return await self.finish(pending), None
            except BaseException as error:  # SystemExit would stop the loop for everyone
                return None, error

        with self.lock:
            if self.loop is None:
                self.loop = asyncio.new_event_loop()
                threading.Thread(target=self.loop.run_forever, daemon=True).start()
        output, error = asyncio.run_coroutine_threadsafe(output_or_error(), self.loop).result()
        if error:
            raise error
        return output


def main() -> None:
    settings = json.loads(sys.argv.pop())
    request_pipe, reply_pipe = settings["pipes"]
    os.set_inheritable(request_pipe, False)
    os.set_inheritable(reply_pipe, False)
    replies = Replies(reply_pipe, settings["max_bytes"])
    worker = Worker(replies)
    report_connections()
    sys.path[:] = [*settings["import_first"], *sys.path, *settings["import_last"]]
    listener = threading.Thread(target=worker.listen, args=(request_pipe,), daemon=True)
    listener.start()
    try:
        function = load(settings["target"], settings["home"])
    except BaseException as error:
        replies.send_error(IMPORTED, error)
        listener.join()  # until the gate has read that
        return
    imported.set()
    replies.send_output(IMPORTED)

    def grade(arguments: list[Any]) -> Any:
        return function(*arguments)

    call = grade if settings["role"] == "grader" else input_taker(function)
    if inspect.iscoroutinefunction(function) or inspect.isasyncgenfunction(function):
        worker.serve_async(call)
        return
    for _ in range(settings["threads"] - 1):
        threading.Thread(target=worker.serve, args=(call,), daemon=True).start()
    worker.serve(call)
