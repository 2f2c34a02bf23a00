"""Where the links in PATH's folders lead."""

import os
import threading


class ProgramLinks:
    """Follows a folder's links once a run, since there are hundreds and every sandbox asks."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._by_folder: dict[str, dict[str, str]] = {}

    def targets(self, folder: str) -> dict[str, str]:
        """Return the real path behind each link in a folder, by the link's name."""
        folder = os.path.realpath(folder)
        with self._lock:
            if folder not in self._by_folder:
                self._by_folder[folder] = _targets(folder)
            return self._by_folder[folder]


def _targets(folder: str) -> dict[str, str]:
    try:
        links = [entry for entry in os.scandir(folder) if entry.is_symlink()]
    except OSError:
        return {}  # PATH may name folders that do not exist
    return {link.name: os.path.realpath(link) for link in links}
