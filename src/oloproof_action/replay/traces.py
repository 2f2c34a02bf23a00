"""Which call sent which requests, and whose replies it was given."""

import math
import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from oloproof_action.base.values import digest
from oloproof_action.providers.usage import NO_USAGE, Usage, total_of
from oloproof_action.suite.system import SystemSpec

WHOLE_RUN = "results"  # the input of a tool, whose one call answers every case
POOL = ""  # in the place of an input, for the requests whose case is unknown

_SILENT_S = 1.0  # a request that ends sooner than this without its reply was refused, or left on purpose
_CLIENTS_HEADERS = ("user-agent", "accept-encoding")


class ReplayedSystem(Struct, frozen=True):
    """What replay needs to know of a side's system."""

    spec: SystemSpec
    fingerprint: str
    network: Mapping[str, str]  # the proxy and certificate settings that it declares


class Slot(NamedTuple):
    """One repeat of one input. No two slots share a reply."""

    input_key: str
    repeat: int

    @property
    def name(self) -> str:
        return digest(self)[:20]


class Trace(Struct, frozen=True):
    """What a system was given in one slot."""

    # By reply key, in the order of asking: the owner of the recording, or None if no reply was recorded.
    given: dict[str, str | None] = {}
    newest: float = 0.0  # the time of the newest reply
    other_requests: int = 0  # to a model's endpoints that are never recorded, such as speech
    is_partial: bool = False  # it is a pool that holds requests of calls which never finished
    gave_up: bool = False  # it hung up on a replayed reply, so its requests may depend on the pace
    met_provider: bool = False  # some reply came from the provider itself, and was no recording
    clients: Sequence[str] = ()  # a digest for each way in which the requests were sent

    @property
    def asked(self) -> bool:
        return bool(self.given or self.other_requests)

    @property
    def requests(self) -> set[str]:
        return set(map(request_of, self.given))

    def was_replayed(self, own: str) -> bool:
        """Return whether a system had to rely on recordings: another owner's, or only ones of its `own`.

        Its own may be of replies that it could not read as the provider sent them.
        """
        owners = set(self.given.values()) - {None}
        return bool(owners) and not (owners == {own} and self.met_provider)

    def is_cached(self, first: "Trace") -> bool:
        """Return whether a repeat sent none of the first repeat's requests, nor as many in their place."""
        return len(self.given) < len(first.given) and self.requests.isdisjoint(first.requests)

    def followed_by(self, later: "Trace") -> "Trace":
        """Return a pool's trace with the requests of further calls added."""
        return replace(
            later,
            given=self.given | later.given,
            newest=max(self.newest, later.newest),
            other_requests=max(self.other_requests, later.other_requests),
            gave_up=self.gave_up or later.gave_up,
            met_provider=self.met_provider or later.met_provider,
            clients=sorted({*self.clients, *later.clients}),
        )


Traces = Mapping[str, Trace]  # by the slot's name

NO_TRACE = Trace()


def request_of(reply_key: str) -> str:
    """Return the key of the request that a reply answers."""
    return reply_key.partition(".")[0]


class RequestLog:
    """The requests of one call as they come, or those of a repeat's pool. It ends as a `Trace`."""

    def __init__(self, slot: Slot, name: str = "") -> None:
        self.slot = slot
        self.name = name or slot.name
        self.given: dict[str, str | None] = {}
        self.usages: list[Usage] = []
        self.oldest = math.inf  # the time of the oldest reply
        self.newest = 0.0
        self.other_requests = 0
        self.uncharged_calls = 0  # that `budget.calls` counts once they need the provider
        self.was_refused = False
        self.gave_up = False
        self.unfinished_handshakes = 0  # with the relay, whose certificate a client may have refused
        self.has_unreplayable = False
        self.provider_failed = False  # at the latest request
        self.heard_at: float | None = None  # the last sign of life of a request that awaits its reply
        self.silent_s = 0.0  # how long the latest request had none, if it was left without its reply
        self.lost_to_outage: set[str] = set()  # keys of replies that no later try brought
        self.clients: set[str] = set()
        self._opened_at = time.time()
        self._sent: Counter[str] = Counter()
        self._unanswered: defaultdict[str, list[str]] = defaultdict(list)

    @property
    def asked(self) -> bool:
        return bool(self.given or self.other_requests)

    @property
    def met_outage(self) -> bool:
        """Whether the provider failed a request for good, or left the latest waiting in vain."""
        return bool(self.lost_to_outage) or self.silent_s > _SILENT_S

    def next_reply_key(self, request_key: str) -> str:
        """Return the key of the reply that is due: to this request, sent in this slot for the nth time."""
        if self._unanswered.get(request_key):
            return self._unanswered[request_key].pop()
        reply_key = f"{request_key}.{self.name}.{self._sent[request_key]}"
        self._sent[request_key] += 1
        self.given[reply_key] = None
        return reply_key

    def note_client(self, headers: Iterable[tuple[str, str]]) -> None:
        """Note what a provider can tell of the client, beyond what makes two requests the same.

        Most such headers hold a new id each time, so only their names count.
        """
        by_name = {name.lower(): value for name, value in headers}
        values = [by_name.get(name) for name in _CLIENTS_HEADERS]
        self.clients.add(digest([sorted(by_name), *values])[:8])

    def stop_waiting(self) -> None:
        if self.heard_at is not None:
            self.silent_s = time.monotonic() - self.heard_at
            self.heard_at = None

    def note_outage(self, reply_key: str) -> None:
        """Note that the provider failed a request. Its key is empty if it asked no model."""
        self.provider_failed = True
        if reply_key:
            self.lost_to_outage.add(reply_key)

    def note_recording(self, reply_key: str, owner: str, created_at: float) -> None:
        self.given[reply_key] = owner
        self.lost_to_outage.discard(reply_key)
        self.oldest = min(self.oldest, created_at)
        self.newest = max(self.newest, created_at)

    def note_no_reply(self, reply_key: str) -> None:
        """Free the key for the client's retry."""
        self._unanswered[request_of(reply_key)].append(reply_key)

    def trace(self, is_partial: bool = False) -> Trace:
        return Trace(
            dict(self.given),
            self.newest,
            self.other_requests,
            is_partial,
            gave_up=self.gave_up,
            met_provider=self.newest >= self._opened_at,
            clients=sorted(self.clients),
        )

    def usage(self) -> Usage:
        """Return what all the replies used. Without the counts of one, those of the others would mislead."""
        usages = self.usages
        if not usages or any(None in (usage.input_tokens, usage.output_tokens) for usage in usages):
            return NO_USAGE
        return total_of(usages)
