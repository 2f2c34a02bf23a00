"""The machine that a run happens on, as an entry point found it."""

import re
from collections.abc import Callable, Mapping

from msgspec import Struct

# The Dockerfile sets this to the uid of the account that users' code runs as.
SANDBOX_USER_VARIABLE = "OLOPROOF_SANDBOX_UID"

# What would let users' code speak for a job on GitHub.
_RUNNER_CREDENTIAL = re.compile(
    r"""
    (INPUT_)?(GITHUB|GH)_(ENTERPRISE_)?TOKEN               # the job's token, and our input that holds it
    | ACTIONS_\w*TOKEN\w*                                  # the tokens for caches, artifacts and OIDC
    | ACTIONS_(RUNTIME|CACHE|RESULTS|RUNNER)_\w+           # their services, and the runner's registration
    | GITHUB_(OUTPUT|ENV|PATH|STATE|STEP_SUMMARY)          # the files that take a step's commands
    """,
    re.IGNORECASE | re.VERBOSE,
)


def is_runner_credential(name: str) -> bool:
    """Return whether a variable belongs to GitHub's runner. No user's code is given one."""
    return _RUNNER_CREDENTIAL.fullmatch(name) is not None


class Host(Struct, frozen=True):
    environ: Mapping[str, str]
    # Takes text that users or their systems wrote; the entry point keeps it from acting as commands.
    log: Callable[[str], None] = lambda message: None
    # Called from any thread with a task's name, the calls done and the calls in all.
    progress: Callable[[str, int, int], None] = lambda task, done, total: None

    def __repr__(self) -> str:
        return "Host()"  # its environment holds secrets

    @property
    def sandbox_user(self) -> int | None:
        """The uid that users' code runs as in the container. Elsewhere it runs as we do."""
        uid = self.environ.get(SANDBOX_USER_VARIABLE)
        if not uid:
            return None
        return int(uid)
