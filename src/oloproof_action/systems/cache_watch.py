"""Keeps a cache in the system's memory or home from answering its repeats, and posing as a steady system."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from oloproof_action.base.values import ABSENT, Json

if TYPE_CHECKING:
    from oloproof_action.replay.side import Relayed, SideReplay

_VARIED_ANSWERS = 5  # so many in a row show a system whose answers are hardly ever the same by chance


class CacheWatch:
    """A process is asked the same input twice only where a cached answer would be noticed.

    It would be if the relay sees each call's requests, or if the system's answers always vary.
    """

    def __init__(self, replay: "SideReplay | None") -> None:
        self._replay = replay
        self._asked: set[str] = set()  # the inputs that the running process has been given
        self._answered: set[str] = set()  # and has answered
        self._latest: dict[str, Json] = {}  # by input, its latest answer
        self._varied = 0
        self._was_steady = False
        self._saw_a_cache = False

    @property
    def may_ask_twice(self) -> bool:
        if self._saw_a_cache:
            return False
        if self._replay and self._replay.would_see_a_cache:
            return True
        return self._varied >= _VARIED_ANSWERS and not self._was_steady

    def hash_seed_for(self, repeat: int) -> int:
        """Return the hash seed of the process that is to serve a repeat, which may go on to serve others."""
        return 0 if self.may_ask_twice else repeat

    def needs_new_process(self, input_keys: Iterable[str]) -> bool:
        return not self.may_ask_twice and not self._asked.isdisjoint(input_keys)

    def note_new_process(self) -> None:
        self._asked.clear()
        self._answered.clear()

    def note_call(self, input_key: str) -> None:
        self._asked.add(input_key)

    def may_be_cached(self, input_key: str, output: Json, relayed: "Relayed | None") -> bool:
        """Note an answer, and return whether it must be asked again, of a new process."""
        earlier = self._latest.get(input_key, ABSENT)
        self._latest[input_key] = output
        is_same = output == earlier
        self._was_steady |= is_same
        self._varied += earlier is not ABSENT and not is_same
        if input_key in self._answered and self._looks_cached(is_same, relayed):
            self._saw_a_cache = True
            return True
        self._answered.add(input_key)
        return False

    def _looks_cached(self, is_same: bool, relayed: "Relayed | None") -> bool:
        if relayed and self._replay and self._replay.would_see_a_cache:
            return relayed.sent_fewer
        return is_same
