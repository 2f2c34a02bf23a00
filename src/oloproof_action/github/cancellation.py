"""Lets a cancelled job report. It has little time: SIGINT, SIGTERM 7.5 s later, and then 2.5 s more."""

import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager


class Cancellation:
    """Signals interrupt the work, but never the reporting of it."""

    def __init__(self) -> None:
        self.requested = False
        self._interruptible = False

    @contextmanager
    def listening(self) -> Iterator[None]:
        numbers = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
        earlier = {number: signal.signal(number, self._hear) for number in numbers}
        try:
            yield
        finally:
            for number, handler in earlier.items():
                signal.signal(number, handler)

    @contextmanager
    def interruptible(self) -> Iterator[None]:
        self._interruptible = True
        try:
            if self.requested:
                raise KeyboardInterrupt
            yield
        finally:
            self._interruptible = False

    def wait(self, seconds: float) -> None:
        """Sleeps, but only for a moment once the job is cancelled."""
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            time.sleep(0.1)
            if self.requested:
                return

    def _hear(self, *_: object) -> None:
        self.requested = True
        if self._interruptible:
            raise KeyboardInterrupt
