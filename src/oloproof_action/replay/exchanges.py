"""What one side's relay does with each request: replay it, forward it and record the reply, or refuse it."""

import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from oloproof_action.base.limits import MAX_RECORDED_BYTES
from oloproof_action.base.values import Json
from oloproof_action.providers.redaction import redactor
from oloproof_action.providers.replies import usage_if_complete
from oloproof_action.providers.streams import is_stream
from oloproof_action.providers.usage import Usage, cost_of
from oloproof_action.replay.choice import Choice, HeadChoice, any_recording
from oloproof_action.replay.matching import (
    UNREADABLE,
    ModelRequest,
    asks_a_model,
    headers_to_keep,
    read_request,
)
from oloproof_action.replay.network import declared_network
from oloproof_action.replay.recordings import Recording, Recordings
from oloproof_action.replay.scopes import Exchange, Scope
from oloproof_action.resources import Resources
from oloproof_action.sandbox.boot.oloproof_calls import START_UP
from oloproof_action.suite.config import Price
from oloproof_action.systems.systems import System

START_UP_SLOT = "start-up"

_TOO_LARGE = (
    f"A model request or reply of over {MAX_RECORDED_BYTES:,} bytes passed through unrecorded, "
    "so every run pays for it."
)
_NOT_REPLAYABLE = (
    "Some model requests name something that the provider holds, such as a stored prompt, a file or a "
    "conversation, or are not JSON. They passed through unrecorded, so every run pays for them."
)
_UNFINISHED_STREAM = (
    "Some streams failed, or your code left them, before their last event. They passed through unrecorded, "
    "so every run pays for them."
)
_MOST_NOTICES = 4
_BINARY = "surrogateescape"  # Bedrock's streams are no text


@dataclass(frozen=True, slots=True)
class Incoming:
    method: str
    url: str  # the real one
    headers: Sequence[tuple[str, str]]
    content: bytes  # only its beginning, if that is over the limit


@dataclass(frozen=True, slots=True)
class Replayed:
    recording: Recording
    is_paced: bool  # it takes as long as it once did


@dataclass(frozen=True, slots=True)
class Refusal:
    status: int
    message: str


@dataclass
class Forward:
    """A request on its way to the provider, and the reply so far."""

    scope: Scope
    request: ModelRequest = UNREADABLE
    exchange: Exchange | None = None  # None if no model is asked, and once the reply is settled
    started: float = field(default_factory=time.monotonic)
    status: int = 0
    content_type: str = ""
    headers: Sequence[tuple[str, str]] = ()
    content: bytearray = field(default_factory=bytearray)
    chunks: list[tuple[float, int]] = field(default_factory=list)
    recent: bytes = b""  # the last two chunks, since an event may straddle them
    _last_chunk: bytes = b""

    def begin_reply(self, status: int, content_type: str, headers: Sequence[tuple[str, str]]) -> None:
        self.status = status
        self.headers = headers
        self.content_type = content_type

    def add(self, chunk: bytes) -> None:
        if len(self.content) <= MAX_RECORDED_BYTES:
            self.chunks.append((round(time.monotonic() - self.started, 4), len(chunk)))
            self.content += chunk
        self.recent = self._last_chunk + chunk
        self._last_chunk = chunk


class Exchanges:
    """The relay calls this from its thread. Whoever opens and closes scopes holds `lock` meanwhile."""

    def __init__(
        self,
        system: System,
        resources: Resources,
        recordings: Recordings,
        pricing: Sequence[Price],
        paced: bool,
    ) -> None:
        self.lock = threading.RLock()
        self.choice: HeadChoice | None = None  # None where any recording may be used
        self.open_calls: dict[int, Scope] = {}
        self.start_up = Scope(START_UP_SLOT)
        self.pool = self.start_up  # takes the requests whose case is unknown
        self.one_call_at_a_time = False
        self.notices: list[str] = []
        self.unreachable = ""
        self.tunnelled: set[str] = set()
        self.requests_made = 0
        self.saw_unreplayable = False
        self.new_without_key: set[str] = set()
        absent = [name for name in system.spec.required_secrets if not resources.host.environ.get(name)]
        self.placeholders = {name: f"oloproof-placeholder-for-{name}" for name in absent}
        self._name_placeholders = redactor(self.placeholders)
        self._system = system
        self._network = declared_network(system.spec, system.files, system.folder)
        self._resources = resources
        self._recordings = recordings
        self._pricing = pricing
        self._paced = paced
        self._paid_for: set[str] = set()

    def receive(self, call: int, incoming: Incoming) -> Replayed | Forward | Refusal:
        request = self._read(incoming)
        with self.lock:
            scope = self._scope_of(call)
            if request is None:
                return self._refusal(scope, incoming.url) or self._forward(Forward(scope))
            self.saw_unreplayable |= not request.is_replayable
            position = len(scope.exchanges)
            exchange = scope.begin_exchange(request.key)
            recordings = self._recordings.replies(exchange.draw) if request.is_replayable else {}
            choice = self._choose(scope, exchange.draw, request, recordings)
            if choice.owner is not None:
                return self._replay(scope, exchange, request, recordings[choice.owner], choice)
            refusal = self._refusal(scope, exchange.draw)
            if refusal:
                scope.note_no_reply(exchange)
                return refusal
            if request is not UNREADABLE:
                self._recordings.keep_request(request, position if call in self.open_calls else 0)
            return self._forward(Forward(scope, request, exchange))

    def record(self, forward: Forward) -> None:
        """Keep the reply, if it is whole by now and a success."""
        exchange = forward.exchange
        if exchange is None or forward.status != 200:
            return
        if len(forward.content) > MAX_RECORDED_BYTES:
            self._notify(_TOO_LARGE)
            return
        usage = usage_if_complete(forward.content_type, bytes(forward.content))
        if usage is None:
            return
        seconds = time.monotonic() - forward.started
        usage = usage._replace(model=self._redact(usage.model))
        content = self._without_secrets(bytes(forward.content))
        with self.lock:
            forward.exchange = None
            exchange.usage = self._priced(usage, forward.request)
            self._resources.budget.spend(cost_of(exchange.usage, self._pricing), usage.total_tokens)
            if forward.request.is_replayable and content is not None:
                owner = self._system.fingerprint
                headers = [(name, self._redact(value)) for name, value in headers_to_keep(forward.headers)]
                recording = Recording(
                    owner, time.time(), forward.content_type, content, forward.chunks, seconds, usage, headers
                )
                self._recordings.keep_reply(exchange.draw, recording)
                self._paid_for.add(exchange.draw)
                _note_recording(forward.scope, exchange, recording)

    def end(self, forward: Forward) -> None:
        """Free the draw of a request that got no whole reply."""
        with self.lock:
            if forward.exchange:
                forward.scope.note_no_reply(forward.exchange)
                is_within_limit = len(forward.content) <= MAX_RECORDED_BYTES
                if is_stream(forward.content_type) and is_within_limit:
                    self._notify(_UNFINISHED_STREAM)
                forward.exchange = None

    def note_unreachable(self, forward: Forward, error: Exception, was_sent: bool) -> None:
        """The system sees only a closed connection, so the cause is told here."""
        if forward.status:
            return
        cause = self._redact(str(error) or type(error).__name__)
        self.unreachable = f"The relay could not get a reply from the provider: {cause[:200]}"
        self._notify(self.unreachable)
        if not was_sent:
            with self.lock:
                self._count(forward, -1)

    def note_tunnel(self, call: int, host: str) -> None:
        self.tunnelled.add(self._redact(host))

    def _read(self, incoming: Incoming) -> ModelRequest | None:
        if not asks_a_model(incoming.method, incoming.url):
            return None
        if len(incoming.content) > MAX_RECORDED_BYTES:
            self._notify(_TOO_LARGE)
            return UNREADABLE
        request = read_request(
            incoming.url, incoming.headers, incoming.content, self._system.spec, self._redact, self._network
        )
        if request.former_key != request.key and self._recordings.has_request(request.former_key):
            request = replace(request, key=request.former_key)
        if not request.is_replayable:
            self._notify(_NOT_REPLAYABLE)
        return request

    def _scope_of(self, call: int) -> Scope:
        if call in self.open_calls:
            return self.open_calls[call]
        if call == START_UP or not self.open_calls:
            return self.start_up
        if self.one_call_at_a_time and call < START_UP:
            return next(iter(self.open_calls.values()))
        return self.pool

    def _choose(
        self, scope: Scope, draw: str, request: ModelRequest, recordings: dict[str, Recording]
    ) -> Choice:
        if scope is self.start_up:
            return Choice(next(iter(recordings), None))  # the newest, for both sides alike
        if self.choice is None:
            return any_recording(self._system.fingerprint, recordings)
        if self.placeholders and not recordings:
            return Choice(None)  # the run will end, and should count only what is really new
        if not request.is_replayable:
            self.choice.note_unreplayable()
        return self.choice.choose(scope.slot, draw, recordings)

    def _replay(
        self, scope: Scope, exchange: Exchange, request: ModelRequest, recording: Recording, choice: Choice
    ) -> Replayed:
        _note_recording(scope, exchange, recording)
        exchange.usage = self._priced(recording.usage, request)
        exchange.is_replayed = True
        exchange.is_saved = exchange.draw not in self._paid_for
        exchange.is_borrowed = choice.is_borrowed
        scope.has_borrowed |= choice.is_borrowed
        content = self._resources.restore(recording.content.decode(errors=_BINARY)).encode(errors=_BINARY)
        # Time cannot be added afterwards to a call that is unknown, or that another tool measures.
        is_paced = self._paced or (scope is self.pool and scope is not self.start_up)
        return Replayed(replace(recording, content=content), is_paced)

    def _refusal(self, scope: Scope, what: str) -> Refusal | None:
        if self.placeholders:
            self.new_without_key.add(what)
            scope.was_refused = True
            return Refusal(401, "This request is not on record, and the run has no key to send it with.")
        if not scope.is_charged and not self._resources.budget.charge():
            scope.was_refused = True
            return Refusal(402, "The run has reached its budget.")
        scope.is_charged = True
        return None

    def _forward(self, forward: Forward) -> Forward:
        self._count(forward, 1)
        return forward

    def _count(self, forward: Forward, requests: int) -> None:
        forward.scope.requests_made += requests
        self.requests_made += requests
        self._resources.budget.calls["model"] += requests

    def _priced(self, usage: Usage, request: ModelRequest) -> Usage:
        """Return the usage under the model's name that has a price: the reply's, or else the request's."""
        if usage.model and cost_of(usage, self._pricing) is not None:
            return usage
        return usage._replace(model=request.model or usage.model)

    def _redact(self, value: Json) -> Json:
        return self._resources.redact(self._name_placeholders(value))

    def _without_secrets(self, content: bytes) -> bytes | None:
        """Return a reply as it can be stored, or None if it could not be given back exactly."""
        redacted: str = self._resources.redact(content.decode(errors=_BINARY))
        if self._resources.restore(redacted).encode(errors=_BINARY) != content:
            return None
        return redacted.encode(errors=_BINARY)

    def _notify(self, notice: str) -> None:
        if notice not in self.notices and len(self.notices) < _MOST_NOTICES:
            self.notices.append(notice)


def _note_recording(scope: Scope, exchange: Exchange, recording: Recording) -> None:
    exchange.owner = recording.owner
    exchange.created_at = recording.created_at
    exchange.seconds = recording.seconds
    scope.oldest = min(scope.oldest, recording.created_at)
