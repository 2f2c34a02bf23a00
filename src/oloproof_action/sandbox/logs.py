"""What a child prints, of which only the end is kept."""

import fcntl
import os
import tempfile
import threading
from pathlib import Path

_TAIL_BYTES = 100_000
_LARGEST_BYTES = 1_000_000
_TRIM_EVERY_S = 0.02


class Log:
    """A temporary file that is cut back as it grows, so that endless logging cannot fill the disk.

    What is written during a cut is lost. A pipe would lose nothing, but a database that `prepare` leaves
    running would die once we closed our end.
    """

    def __init__(self, folder: Path) -> None:
        # In append mode a child writes at the new end after a cut.
        self._file = tempfile.TemporaryFile(buffering=0, dir=folder)  # noqa: SIM115
        fcntl.fcntl(self._file, fcntl.F_SETFL, os.O_APPEND)
        self._before_cut = b""
        self._lock = threading.Lock()
        self._closing = threading.Event()
        self._trimmer = threading.Thread(target=self._keep_short, daemon=True)
        self._trimmer.start()

    def fileno(self) -> int:
        return self._file.fileno()

    def tail(self) -> bytes:
        with self._lock:
            return (self._before_cut + self._end_of_file())[-_TAIL_BYTES:]

    def close(self) -> None:
        self._closing.set()
        self._trimmer.join()
        self._file.close()

    def _end_of_file(self) -> bytes:
        return os.pread(self.fileno(), _TAIL_BYTES, max(0, self._size() - _TAIL_BYTES))

    def _size(self) -> int:
        return os.fstat(self.fileno()).st_size

    def _keep_short(self) -> None:
        while not self._closing.wait(_TRIM_EVERY_S):
            if self._size() > _LARGEST_BYTES:
                with self._lock:
                    self._before_cut = self._end_of_file()
                    self._file.truncate(0)
