"""Blocking calls, a fixed number at a time."""

import queue
import threading
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import TypeVar

Item = TypeVar("Item")
Returned = TypeVar("Returned")


def each(
    items: Iterable[Item], work: Callable[[Item], Returned], width: int, stopping: threading.Event
) -> Iterator[tuple[Item, Returned]]:
    """Yield each item with what `work` returned, as they finish. An item is drawn only when a place is free.

    The threads are daemons, unlike an executor's, so a cancelled run need not wait for a slow call.
    """
    finished: queue.SimpleQueue[tuple[Item, Returned] | BaseException] = queue.SimpleQueue()

    def run(item: Item) -> None:
        try:
            finished.put((item, work(item)))
        except BaseException as error:
            finished.put(error)

    waiting = iter(items)
    running = 0
    while not stopping.is_set():
        for item in islice(waiting, width - running):
            threading.Thread(target=run, args=(item,), daemon=True).start()
            running += 1
        if not running:
            return
        try:
            done = finished.get(timeout=0.1)
        except queue.Empty:
            continue
        if isinstance(done, BaseException):
            raise done
        running -= 1
        yield done
