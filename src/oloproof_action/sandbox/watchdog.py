"""Clears a sandbox away, even if the gate is killed, so that no server stays up and no call is paid for."""

import subprocess
import threading
from collections.abc import Set
from contextlib import suppress
from pathlib import Path

# Each line names the process groups that are running. The pipe ends when the sandbox or the gate does.
_SCRIPT = """
while read -r line; do groups=$line; done
for group in $groups; do kill -s KILL -- "-$group"; done
command -p rm -rf "$0" || { command -p chmod -R u+rwX "$0"; command -p rm -rf "$0"; }
"""
_REMOVAL_WAIT_S = 1


class Watchdog:
    def __init__(self, home: Path) -> None:
        self._lock = threading.Lock()
        self._process = subprocess.Popen(
            ["/bin/sh", "-c", _SCRIPT, home],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env={},
            start_new_session=True,
        )

    def watch(self, leaders: Set[subprocess.Popen[bytes]]) -> None:
        """Tells the watchdog which process groups are running now."""
        assert self._process.stdin
        with self._lock, suppress(BrokenPipeError, ValueError):  # a cancelled call may end after `close`
            groups = " ".join(str(leader.pid) for leader in list(leaders))
            self._process.stdin.write(f"{groups}\n".encode())

    def close(self) -> None:
        """Has the sandbox removed. The verdict does not wait for a large one, such as node_modules."""
        assert self._process.stdin
        with self._lock:
            if self._process.stdin.closed:
                return
            self._process.stdin.close()
        removal = threading.Thread(target=self._process.wait, daemon=True)
        removal.start()
        removal.join(_REMOVAL_WAIT_S)
