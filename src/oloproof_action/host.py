"""The machine that a run happens on, as an entry point found it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

# The Dockerfile sets this to the uid of the account that users' code runs as.
SANDBOX_USER_VARIABLE = "OLOPROOF_SANDBOX_UID"


@dataclass(frozen=True)
class Host:
    environ: Mapping[str, str] = field(repr=False)
    # Takes text that users or their systems wrote; the entry point keeps it from acting as commands.
    log: Callable[[str], None] = lambda message: None
    # Called from any thread with a task's name, the calls done and the calls in all.
    progress: Callable[[str, int, int], None] = lambda task, done, total: None

    @property
    def sandbox_user(self) -> int | None:
        uid = self.environ.get(SANDBOX_USER_VARIABLE)
        return int(uid) if uid else None
