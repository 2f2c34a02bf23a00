"""A head's run on an earlier head's recordings, with the provider shut off."""

from collections.abc import Iterator
from contextlib import contextmanager

from oloproof_action.errors import CannotRun
from oloproof_action.replay.owners import Choice, is_live
from oloproof_action.replay.recordings import Recordings
from oloproof_action.replay.side import SideReplay
from oloproof_action.replay.traces import NO_TRACE, ReplayedSystem, RequestLog, Slot
from oloproof_action.resources import Resources
from oloproof_action.suite.config import Config


class RequestsDiffer(Exception):
    """The head has sent a request that the earlier head did not, or has left one out."""

    def __init__(self, log: RequestLog) -> None:
        self.shows_in_first_repeat = log.slot.repeat == 0 and not log.has_unreplayable


class DryRun(SideReplay):
    """Keeps nothing. `close_call` raises RequestsDiffer at the first difference."""

    def __init__(
        self, system: ReplayedSystem, config: Config, resources: Resources, recordings: Recordings, owner: str
    ) -> None:
        self._earlier = recordings.traces(owner)
        self._is_live = is_live(owner)
        choice = Choice(owner, [self._earlier])
        super().__init__(system, config, resources, recordings, choice, {"": {}})
        self.exchanges.is_dry_run = True
        self.exchanges.unpaced = {name for name, trace in self._earlier.items() if not trace.gave_up}
        self.may_store = False

    def was_called(self, slot: Slot) -> bool:
        """Return whether the earlier head finished this call."""
        return slot.name in self._earlier

    def end_repeat(self) -> None:
        """Raise RequestsDiffer if the repeat's calls have left out a request of the earlier head's pool."""
        pool = self.exchanges.pool
        earlier = self._earlier.get(pool.name, NO_TRACE)
        self._compare(pool, is_whole=not earlier.is_partial)

    @contextmanager
    def turn(self) -> Iterator[None]:
        try:
            yield
        except CannotRun:
            if self.exchanges.start_up.was_refused:
                raise RequestsDiffer(self.exchanges.start_up) from None
            raise
        finally:
            self._check_relay()
            self._compare_start_up()  # a system may not start without the reply

    def close_call(self, call_id: int) -> None:
        self._compare_start_up()
        super().close_call(call_id)

    def _finish(self, log: RequestLog, pool: RequestLog) -> None:
        self._compare(log, is_whole=True)
        self._compare(pool, is_whole=False)

    def _compare_start_up(self) -> None:
        if None in self.exchanges.start_up.given.values():
            raise RequestsDiffer(self.exchanges.start_up)

    def _compare(self, log: RequestLog, is_whole: bool) -> None:
        sent = log.given.keys()
        earlier = self._earlier.get(log.name, NO_TRACE).given.keys()
        # A reply that cannot be recorded would be new, beside the earlier head's others.
        if log.has_unreplayable or not sent <= earlier or (is_whole and sent != earlier):
            raise RequestsDiffer(log)
        # What went wrong live may be mended by a header that makes no other request.
        if self._is_live and sent and not log.clients.issubset(self._earlier[log.name].clients):
            raise RequestsDiffer(log)
