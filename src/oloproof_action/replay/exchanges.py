"""What one side's relay does with each request: replay it, forward it and record the reply, or refuse it."""

import threading
import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from oloproof_action.base.limits import MAX_RECORDED_BYTES
from oloproof_action.base.values import Json
from oloproof_action.failures.origins import origin_of_status
from oloproof_action.providers.prices import cost_of
from oloproof_action.providers.redaction import redactor
from oloproof_action.providers.replies import usage_if_complete
from oloproof_action.providers.streams import is_stream
from oloproof_action.providers.usage import NO_USAGE, Usage
from oloproof_action.records import Origin, RequestCounts
from oloproof_action.replay.matching import (
    UNREADABLE,
    ModelRequest,
    asks_a_model,
    headers_to_keep,
    read_request,
)
from oloproof_action.replay.owners import Choice
from oloproof_action.replay.recordings import Recording, Recordings
from oloproof_action.replay.traces import POOL, RequestLog, Slot
from oloproof_action.resources import Resources
from oloproof_action.sandbox.boot.oloproof_calls import START_UP
from oloproof_action.suite.config import Price
from oloproof_action.suite.system import SystemSpec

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
class Denial:
    status: int
    message: str


# SDKs retry none of these statuses.
_NO_KEY = Denial(401, "This request is not on record, and the run has no key to send it with.")
_NO_BUDGET = Denial(402, "The run has reached its budget.")
_DRY_RUN = Denial(412, "This request is not on record, and a dry run sends none.")


@dataclass
class Forward:
    """A request on its way to the provider, and the reply so far."""

    log: RequestLog
    request: ModelRequest = UNREADABLE
    reply_key: str = ""  # empty if no model is asked, and once the reply is settled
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
    """The relay calls this from its thread. Whoever opens and closes calls holds `lock` meanwhile."""

    def __init__(
        self,
        spec: SystemSpec,
        network: Mapping[str, str],
        resources: Resources,
        recordings: Recordings,
        pricing: Sequence[Price],
        choice: Choice,
    ) -> None:
        self.lock = threading.RLock()
        self.open_calls: dict[int, RequestLog] = {}
        self.start_up = start_up_log()
        self.pool = self.start_up
        self.one_call_at_a_time = False
        self.is_dry_run = False  # no model is asked, and no reply is waited for
        self.counts: defaultdict[str, RequestCounts] = defaultdict(RequestCounts)  # by input
        self.denied: set[str] = set()  # the keys of the replies that could not be asked for
        self.tunnelled: set[str] = set()
        self.unreachable = ""  # why the provider last gave no reply
        self.saw_unreplayable = False
        self.notices: list[str] = []
        absent = [name for name in spec.required_secrets if not resources.host.environ.get(name)]
        self.placeholders = {name: f"oloproof-placeholder-for-{name}" for name in absent}
        self._name_placeholders = redactor(self.placeholders)
        self._spec = spec
        self._network = network
        self._resources = resources
        self._recordings = recordings
        self._pricing = pricing
        self._choice = choice

    def receive(self, call: int, incoming: Incoming) -> Replayed | Forward | Denial:
        request = self._read(incoming)
        with self.lock:
            log = self._log_of(call)
            if request is None:
                log.other_requests += incoming.method == "POST"
                return self._denial(log, incoming.url) or self._forward(Forward(log))
            reply_key = log.next_reply_key(request.key)
            if not request.is_replayable:
                log.has_unreplayable = self.saw_unreplayable = True
            elif recording := self._recording(log, reply_key, request.model):
                return self._replay(log, reply_key, request, recording)
            if denial := _DRY_RUN if self.is_dry_run else self._denial(log, reply_key):
                self.denied.add(reply_key)
                log.note_no_reply(reply_key)
                return denial
            if request is not UNREADABLE:
                self._recordings.keep_request(request)
            return self._forward(Forward(log, request, reply_key))

    def record(self, forward: Forward) -> None:
        """Charge the reply and keep it, if it is whole by now and a success."""
        reply_key = forward.reply_key
        if not reply_key or forward.status != 200:
            return
        if len(forward.content) > MAX_RECORDED_BYTES:
            self._notify(_TOO_LARGE)
            return
        usage = usage_if_complete(forward.content_type, bytes(forward.content))
        if usage is None:
            return
        seconds = time.monotonic() - forward.started
        usage = usage._replace(model=self._redact(usage.model))
        priced = self._priced(usage, forward.request)
        content = self._without_secrets(bytes(forward.content))
        with self.lock:
            forward.reply_key = ""
            forward.log.usages.append(priced)
            self._resources.budget.spend_on_system(priced, self._pricing)
            if forward.request.is_replayable and content is not None:
                owner = self._choice.owner
                headers = [(name, self._redact(value)) for name, value in headers_to_keep(forward.headers)]
                recording = Recording(
                    owner, time.time(), forward.content_type, content, forward.chunks, seconds, usage, headers
                )
                self._recordings.keep_reply(reply_key, recording)
                forward.log.note_recording(reply_key, owner, recording.created_at)

    def note_status(self, forward: Forward) -> None:
        if origin_of_status(forward.status) is Origin.PROVIDER:
            forward.log.note_outage(forward.reply_key)
            self.end(forward)

    def end(self, forward: Forward) -> None:
        """Note how a forwarded request ended, and free its key if it got no whole reply."""
        with self.lock:
            if not forward.reply_key:
                return
            forward.log.note_no_reply(forward.reply_key)
            forward.reply_key = ""
            if forward.status == 200:  # it may well have been billed
                self._resources.budget.spend_on_system(NO_USAGE, self._pricing)
            if is_stream(forward.content_type) and len(forward.content) <= MAX_RECORDED_BYTES:
                self._notify(_UNFINISHED_STREAM)

    def note_tunnel(self, call: int, host: str) -> None:
        self.tunnelled.add(self._redact(host))

    def note_distrust(self, host: str) -> None:
        self.unreachable = (
            f"Your client refused the relay's certificate for {self._redact(host)}, so its first requests "
            "failed and the others were not replayed. Have it read SSL_CERT_FILE, or set `replay: false`."
        )
        self._notify(self.unreachable)

    def note_unreachable(self, forward: Forward, error: Exception, was_sent: bool) -> None:
        """The system sees only a closed connection, so the cause is told here."""
        forward.log.note_outage(forward.reply_key)
        if forward.status:
            return
        cause = self._redact(str(error) or type(error).__name__)
        self.unreachable = f"The relay could not get a reply from the provider: {cause[:200]}"
        self._notify(self.unreachable)
        if not was_sent:
            with self.lock:
                self._count(forward.log, RequestCounts(made=-1))

    def _read(self, incoming: Incoming) -> ModelRequest | None:
        if not asks_a_model(incoming.method, incoming.url):
            return None
        if len(incoming.content) > MAX_RECORDED_BYTES:
            self._notify(_TOO_LARGE)
            return UNREADABLE
        request = read_request(
            incoming.url, incoming.headers, incoming.content, self._spec, self._redact, self._network
        )
        if request.former_key != request.key and self._recordings.has_request(request.former_key):
            request = replace(request, key=request.former_key)
        if not request.is_replayable:
            self._notify(_NOT_REPLAYABLE)
        return request

    def _log_of(self, call: int) -> RequestLog:
        if call in self.open_calls:
            return self.open_calls[call]
        if call == START_UP or not self.open_calls:
            return self.start_up
        if self.one_call_at_a_time and call < START_UP:
            return next(iter(self.open_calls.values()))
        return self.pool

    def _recording(self, log: RequestLog, reply_key: str, model: str | None) -> Recording | None:
        recordings = self._recordings.replies(reply_key)
        if log is self.start_up:
            return next(iter(recordings.values()), None)  # the newest, for both sides alike
        if self._choice.sends_live(model):
            return None
        owner = self._choice.among(recordings, log.name, reply_key)
        return recordings[owner] if owner else None

    def _replay(
        self, log: RequestLog, reply_key: str, request: ModelRequest, recording: Recording
    ) -> Replayed:
        usage = self._priced(recording.usage, request)
        log.note_recording(reply_key, recording.owner, recording.created_at)
        log.usages.append(usage)
        log.provider_failed = False
        self._count(log, RequestCounts(replayed=1, usd_saved=cost_of(usage, self._pricing)))
        content = self._resources.restore(recording.content.decode(errors=_BINARY)).encode(errors=_BINARY)
        return Replayed(replace(recording, content=content), is_paced=not self.is_dry_run)

    def _denial(self, log: RequestLog, what: str) -> Denial | None:
        """Return why a request may not go to the provider. A call's first request that does is charged."""
        if self.placeholders:
            denial = _NO_KEY
        elif log.uncharged_calls and not self._resources.budget.charge():
            denial = _NO_BUDGET
        else:
            log.uncharged_calls = max(log.uncharged_calls - 1, 0)
            return None
        self.denied.add(what)
        log.was_refused = True
        return denial

    def _forward(self, forward: Forward) -> Forward:
        forward.log.provider_failed = False
        self._count(forward.log, RequestCounts(made=1))
        return forward

    def _count(self, log: RequestLog, more: RequestCounts) -> None:
        self.counts[log.slot.input_key] += more
        self._resources.budget.calls.update(model=more.made, replayed=more.replayed)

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


def start_up_log() -> RequestLog:
    """Return a log for the requests outside any call, such as indexing on import."""
    return RequestLog(Slot(POOL, 0), name="start-up")
