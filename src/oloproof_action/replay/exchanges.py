"""What one side's relay does with each request: replay it, forward it and record the reply, or refuse it."""

import threading
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import NamedTuple

from oloproof_action.base.limits import MAX_RECORDED_BYTES
from oloproof_action.base.values import Json
from oloproof_action.failures.origins import origin_of_status
from oloproof_action.providers.prices import cost_of
from oloproof_action.providers.redaction import redactor
from oloproof_action.providers.replies import may_end_stream, usage_if_complete
from oloproof_action.providers.streams import is_stream
from oloproof_action.providers.usage import NO_USAGE, Usage
from oloproof_action.records import Origin, RequestCounts
from oloproof_action.replay.forward import Forward
from oloproof_action.replay.matching import (
    UNREADABLE,
    Incoming,
    ModelRequest,
    Pairs,
    asks_unrecorded,
    is_recorded,
    read_request,
)
from oloproof_action.replay.owners import Choice
from oloproof_action.replay.recordings import Recording, Recordings
from oloproof_action.replay.released_keys import ReleasedKeys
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


class Replayed(NamedTuple):
    log: RequestLog
    recording: Recording
    is_paced: bool  # it takes as long as it once did


class Denial(NamedTuple):
    status: int
    message: str


# SDKs retry none of these statuses.
_NO_KEY = Denial(401, "This request is not on record, and the run has no key to send it with.")
_NO_BUDGET = Denial(402, "The run has reached its budget.")
_DRY_RUN = Denial(412, "This request is not on record, and a dry run sends none.")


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
        self.is_dry_run = False  # nothing goes to a provider
        self.unpaced: Collection[str] = ()  # the names of the logs whose replies come at once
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
        self._released = None
        if keys := recordings.released_keys():
            self._released = ReleasedKeys(
                keys, spec, {**resources.host.environ, **self.placeholders}, network
            )

    @property
    def is_shut_off(self) -> bool:
        return self.is_dry_run or bool(self.placeholders)

    def receive(self, call: int, incoming: Incoming) -> Replayed | Forward | Denial:
        request = self._read(incoming)
        with self.lock:
            log = self._log_of(call)
            if request is None:
                asks_a_model = asks_unrecorded(incoming.method, incoming.url)
                log.other_requests += asks_a_model
                log.has_unreplayable |= asks_a_model
                denial = self._denial(log, incoming.url, is_charged=asks_a_model)
                return denial or Forward(log, asks_a_model)
            reply_key = log.next_reply_key(request.key)
            log.note_client(incoming.headers)
            if not request.is_replayable:
                log.has_unreplayable = self.saw_unreplayable = True
            elif recording := self._recording(log, reply_key):
                return self._replay(log, reply_key, request, recording)
            if denial := self._denial(log, reply_key):
                log.note_no_reply(reply_key)
                return denial
            if request is not UNREADABLE:
                self._recordings.keep_request(request)
            return Forward(log, True, request, reply_key)

    def note_sent(self, forward: Forward) -> None:
        forward.log.provider_failed = False
        forward.log.heard_at = time.monotonic() if forward.reply_key else None
        if forward.asks_a_model:
            with self.lock:
                self._count(forward.log, RequestCounts(made=1))

    def note_status(self, forward: Forward, status: int, headers: Pairs) -> None:
        """Note how a reply begins. An outage counts at once, since a client may give up before the body."""
        forward.begin_reply(status, headers)
        if origin_of_status(status) is Origin.PROVIDER:
            forward.log.note_outage(forward.reply_key)
            self.end(forward)

    def note_content(self, forward: Forward, encoded: bytes) -> None:
        forward.add(encoded)
        if forward.reply_key:
            forward.log.heard_at = time.monotonic()
        if is_stream(forward.content_type) and may_end_stream(forward.recent):
            self.record(forward)  # a client hangs up on the last event, without waiting

    def record(self, forward: Forward) -> None:
        """Charge the reply and keep it, if it is whole by now and a success."""
        reply_key, content = forward.reply_key, bytes(forward.content)
        if not reply_key or forward.status != 200:
            return
        if forward.is_too_large:
            self._notify(_TOO_LARGE)
            return
        usage = usage_if_complete(forward.content_type, content, dict(forward.headers))
        if usage is None:
            return
        recording = Recording(
            self._choice.owner,
            time.time(),
            _rewritten(content, self._resources.redact),
            forward.content_type,
            forward.chunks,
            time.monotonic() - forward.started,
            usage._replace(model=self._redact(usage.model)),
            [(name, self._redact(value)) for name, value in forward.headers],
        )
        comes_back_exactly = _rewritten(recording.content, self._resources.restore) == content
        priced = self._priced(recording.usage, forward.request)
        with self.lock:
            forward.reply_key = ""
            forward.log.heard_at, forward.log.silent_s = None, 0
            forward.log.usages.append(priced)
            self._resources.budget.spend_on_system(priced, self._pricing)
            if forward.request.is_replayable and comes_back_exactly:
                self._recordings.keep_reply(reply_key, recording)
                forward.log.note_recording(reply_key, recording.owner, recording.created_at)

    def end(self, forward: Forward) -> None:
        """Note how a forwarded request ended, and free its key if it got no whole reply."""
        with self.lock:
            if not forward.reply_key:
                return
            forward.log.stop_waiting()
            forward.log.note_no_reply(forward.reply_key)
            forward.reply_key = ""
            if forward.status == 200:  # it may well have been billed
                self._resources.budget.spend_on_system(NO_USAGE, self._pricing)
            if is_stream(forward.content_type) and not forward.is_too_large:
                self._notify(_UNFINISHED_STREAM)

    def note_tunnel(self, host: str) -> None:
        self.tunnelled.add(self._redact(host))

    def may_tunnel(self, call: int, host: str) -> bool:
        """Return whether a connection that the relay cannot open may go on to a provider."""
        with self.lock:
            return not self._denial(self._log_of(call), host, is_charged=False)

    def logs_behind(self, call: int) -> list[RequestLog]:
        """Return the logs of the calls that may have made a connection."""
        with self.lock:
            log = self._log_of(call)
            return list(self.open_calls.values()) if log is self.pool else [log]

    def note_distrust(self, host: str) -> None:
        self.unreachable = (
            f"No variable that your client reads names an authority for {self._redact(host)}, so its "
            "requests there passed unseen. Name one, as in SSL_CERT_FILE, or set `replay: false`."
        )
        self._notify(self.unreachable)

    def note_unreachable(self, forward: Forward, error: Exception) -> None:
        """Note the cause of a failure, of which the system sees only a closed connection."""
        forward.log.note_outage(forward.reply_key)
        if forward.status:
            return
        cause = self._redact(str(error) or type(error).__name__)
        self.unreachable = f"The relay could not get a reply from the provider: {cause[:200]}"
        self._notify(self.unreachable)

    def _read(self, incoming: Incoming) -> ModelRequest | None:
        if not is_recorded(incoming.method, incoming.url):
            return None
        if len(incoming.content) > MAX_RECORDED_BYTES:
            self._notify(_TOO_LARGE)
            return UNREADABLE
        request = read_request(
            incoming.url, incoming.headers, incoming.content, self._spec, self._redact, self._network
        )
        if self._released and request is not UNREADABLE:
            request = request._replace(key=self._released.find(incoming) or request.key)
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

    def _recording(self, log: RequestLog, reply_key: str) -> Recording | None:
        recordings = self._recordings.replies(reply_key)
        if log is self.start_up:
            return next(iter(recordings.values()), None)  # the newest, for both sides alike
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
        content = _rewritten(recording.content, self._resources.restore)
        return Replayed(log, recording._replace(content=content), is_paced=log.name not in self.unpaced)

    def _denial(self, log: RequestLog, what: str, is_charged: bool = True) -> Denial | None:
        """Return why a request may not go to the provider. A call's first request to a model is charged."""
        if self.is_dry_run:
            denial = _DRY_RUN
        elif self.placeholders:
            denial = _NO_KEY
        elif not (is_charged and log.uncharged_calls):
            return None
        elif self._resources.budget.charge():
            log.uncharged_calls -= 1
            return None
        else:
            denial = _NO_BUDGET
        self.denied.add(what)
        log.was_refused = True
        return denial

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

    def _notify(self, notice: str) -> None:
        if notice not in self.notices and len(self.notices) < _MOST_NOTICES:
            self.notices.append(notice)


def _rewritten(content: bytes, rewrite: Callable[[str], str]) -> bytes:
    """Return the bytes after a rewrite that is meant for text, which Bedrock's streams are not."""
    return rewrite(content.decode(errors="surrogateescape")).encode(errors="surrogateescape")


def start_up_log() -> RequestLog:
    """Return a log for the requests outside any call, such as indexing on import."""
    return RequestLog(Slot(POOL, 0), name="start-up")
