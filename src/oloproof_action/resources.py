"""What the systems and the judges of one run share."""

import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from msgspec import Struct, field

from oloproof_action.base.values import Json
from oloproof_action.host import Host
from oloproof_action.providers.budget import Budget
from oloproof_action.providers.rate_limits import RateLimits
from oloproof_action.providers.redaction import redactor, restorer
from oloproof_action.store.store import Store, default_folder
from oloproof_action.suite.secrets import find_secrets
from oloproof_action.suite.suite import Layout
from oloproof_action.suite.system import SystemSpec


class OutsideState(Struct):
    """A database or the like, at which the sides take turns."""

    lock: threading.Lock = field(default_factory=threading.Lock)  # held for a turn
    loaded_by: object = None  # whoever had the last one


class Resources(Struct, frozen=True):
    host: Host
    scratch: Path
    store: Store
    budget: Budget
    redact: Callable[[Json], Json]
    restore: Callable[[Json], Json]
    restore_doubtful: Callable[
        [Json], Json
    ]  # only the values that may be ordinary words, for a model to read
    fresh: bool
    stopping: threading.Event  # set once the run is over, so that threads give up
    rate_limits: RateLimits = field(default_factory=RateLimits)
    outside_state: OutsideState = field(default_factory=OutsideState)
    # The store may then serve the whole run, so a grader's secrets are asked for only when it must grade.
    replays_without_key: bool = False
    some_cases_only: bool = False  # as in a trial or a live try, whose failures must be stored all the same


@contextmanager
def open_resources(
    suite: Layout,
    host: Host,
    store_dir: Path | None,
    systems: Sequence[SystemSpec] = (),
    fresh: bool = False,
    trial: bool = False,
) -> Iterator[Resources]:
    head = suite.config.system
    # The head's names come first, since they are the ones that later runs will know.
    secrets = find_secrets([head, *systems], suite.config.evaluators, host.environ)
    folder = store_dir or default_folder(suite.tree.root / suite.path)
    lacks_key = not all(host.environ.get(name) for name in head.required_secrets)
    stopping = threading.Event()
    with (
        tempfile.TemporaryDirectory(prefix="oloproof-", ignore_cleanup_errors=True) as scratch,
        closing(Store(folder, suite.config.expire_days)) as store,
    ):
        try:
            budget = Budget(suite.config.budget)
            yield Resources(
                host,
                Path(scratch).resolve(),
                store,
                budget,
                redactor(secrets.certain | secrets.unused, secrets.doubtful),
                restorer(secrets.certain | secrets.doubtful),
                restorer(secrets.doubtful),
                fresh,
                stopping,
                replays_without_key=bool(head.replay and lacks_key),
                some_cases_only=trial,
            )
        finally:
            stopping.set()
