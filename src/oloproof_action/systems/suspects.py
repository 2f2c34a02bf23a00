"""The calls that went down with a process, from the crash until its culprit is known.

They are stored at once. Otherwise a run that is cancelled or out of budget would forget the crash.
"""

from collections.abc import Iterable, Mapping
from dataclasses import astuple

from oloproof_action.base.values import Json
from oloproof_action.records import Failure
from oloproof_action.resources import Resources
from oloproof_action.systems.runners.runner import CallResult
from oloproof_action.systems.systems import System

_NOTE = "suspects"


class Suspects:
    """One system's, by a name for each call. A base keeps none, since its crashes are retried anyway."""

    def __init__(self, system: System, resources: Resources) -> None:
        self._fingerprint = system.fingerprint
        self._resources = resources
        self._are_kept = system.side == "head" and system.reusable
        self._lost: dict[str, Json] = {}
        if self._are_kept:
            self._lost = resources.store.notes(_NOTE, [system.fingerprint]).get(system.fingerprint, {})
        if resources.fresh:
            self.remove(list(self._lost))

    def by_name(self) -> Mapping[str, CallResult]:
        results = {}
        for name, (failure, latency_ms, retries, process) in self._lost.items():
            results[name] = CallResult(None, Failure(*failure[:4]), latency_ms, None, retries, process)
        return results

    def add(self, name: str, lost: CallResult) -> None:
        assert lost.failure
        fields = [astuple(lost.failure), lost.latency_ms, lost.retries, lost.lost_process]
        self._store(self._lost | {name: fields})

    def remove(self, names: Iterable[str]) -> None:
        removed = set(names)
        self._store({name: lost for name, lost in self._lost.items() if name not in removed})

    def _store(self, lost: dict[str, Json]) -> None:
        # Once the run is stopping it is we who end processes, which neither blames a call nor clears it.
        if self._are_kept and lost != self._lost and not self._resources.stopping.is_set():
            self._lost = lost
            self._resources.store.keep_note(_NOTE, self._fingerprint, lost)
