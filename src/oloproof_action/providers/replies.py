"""Reads one reply of a model, whole or streamed: its text, its usage, how it ended, and its error.

The relay, the judges and the runner of servers all read replies through `Reply`.
"""

import json
from collections.abc import Mapping

from pydantic_core import from_json

from oloproof_action.base.limits import MAX_OUTPUT_BYTES
from oloproof_action.base.values import ABSENT, Json, dig
from oloproof_action.providers.http import ResponseTooLarge
from oloproof_action.providers.streams import Event, events_in
from oloproof_action.providers.thoughts import spoken
from oloproof_action.providers.usage import Usage, usage_of

# Where an event holds its piece: OpenAI's chat and completions, Anthropic, TGI, then the usual own names.
_PIECE_PATHS = (
    *("choices.0.delta.content", "choices.0.text", "delta.text", "token.text", "delta.content"),
    *("delta", "token", "text", "content", "chunk", "response", "answer"),
)
_STOP_PATHS = ("choices.0.finish_reason", "stop_reason", "delta.stop_reason", "stopReason")
_REFUSAL_PATHS = ("choices.0.message.refusal", "choices.0.delta.refusal")
# Other events hold reasoning, sources or progress, or say the whole answer again.
_TEXT_EVENTS = {
    *("", "message", "data", "token", "text", "content", "chunk", "delta", "text-delta", "text_delta"),
    *("content_block_delta", "response.output_text.delta", "step.delta", "contentBlockDelta"),
}
_FIRST_EVENTS = {"message_start", "response.created", "interaction.created", "messageStart"}
_DONE = "[DONE]"
_MODELS_LAST_EVENTS = (
    _DONE,
    "message_stop",
    "response.completed",
    "response.incomplete",
    "interaction.completed",
)
_LAST_EVENTS = {*_MODELS_LAST_EVENTS, "done", "end"}
_ERROR_EVENTS = {"error", "response.failed", "interaction.cancelled"}
_FAILED = ("error", "failed", "cancelled")
_UNFINISHED = ("queued", "in_progress", *_FAILED)
_KEYS_OF_A_GATEWAYS_ERROR = {"message", "msg", "detail", "code", "status", "success", "errors"}
# InvokeModel passes on a model's own reply, which may have no usage. It adds counts of its own, under these
# names in a stream's last event and in a whole reply's headers.
_BEDROCKS_METRICS = "amazon-bedrock-invocationMetrics"
_BEDROCKS_COUNTS = {
    "input_tokens": ("inputTokenCount", "x-amzn-bedrock-input-token-count"),
    "output_tokens": ("outputTokenCount", "x-amzn-bedrock-output-token-count"),
    "cache_read_input_tokens": ("cacheReadInputTokenCount", "x-amzn-bedrock-cache-read-input-token-count"),
    "cache_write_input_tokens": ("cacheWriteInputTokenCount", "x-amzn-bedrock-cache-write-input-token-count"),
}


class Reply:
    """What a reply has said so far. `text_path` says where its text is, if not in a usual place."""

    def __init__(self, text_path: str | None = None) -> None:
        self.value: Json = ABSENT  # a body that is no stream, or what `text_path` found if that is no text
        self.stop = ""  # why the model stopped
        self.refusal = ""
        self.error: Json = None  # the event or the body that reports an error
        self.is_over = False  # the last event has come, though a server may leave the connection open
        self.is_cut_short = False  # the protocol marks the end, and the end has not come
        self.is_whole = False  # the reply is a model's, in JSON, and shows that nothing is lacking
        self.envelope: dict[str, Json] = {"usage": {}}  # the usage and model, as a whole reply holds them
        self.bedrocks_counts: dict[str, Json] = {}
        self._text_path = text_path
        self._pieces: list[str] = []
        self._size = 0
        self._has_object = False
        self._is_json = True

    @property
    def text(self) -> str | None:
        """Return what the model said, less the thoughts that are set apart, or None if no part held text."""
        return "".join(self._pieces) if self._pieces else None

    @property
    def usage(self) -> Usage:
        usage = usage_of(self.envelope)
        if self.bedrocks_counts and None in (usage.input_tokens, usage.output_tokens):
            return usage_of(self.envelope | {"usage": self.bedrocks_counts})
        return usage

    def add_event(self, event: Event) -> None:
        """Take in the next event of a stream. Raises ResponseTooLarge."""
        content = _parsed(event.data)
        kind = _kind(event, content)
        if event.name == "error" or kind in _ERROR_EVENTS or _reports_error(content):
            self.error = self.error or content or kind
            self.is_over = True
            return
        if isinstance(content, dict):
            self._add_object(content)
            self._add_piece(kind, content)
        elif kind != _DONE:
            self._is_json &= not content.strip()
            if kind in _TEXT_EVENTS:
                self._add_text(content)
        self._note_ending(kind, content)

    def add_body(self, body: Json) -> None:
        """Take in a reply that is no stream. Some send a list of parts, or of bare embeddings."""
        self.value = body
        parts = body if isinstance(body, list) else [body]
        self.is_whole = bool(parts) and all(map(_is_finished, parts))
        for part in parts:
            if _reports_error(part):
                self.error = self.error or part
            elif isinstance(part, dict):
                self._add_object(part)
                in_first_choice = dig(part, "choices.0.message.content")
                self._add_text(spoken(in_first_choice) or spoken(part.get("content")))

    def _add_object(self, content: dict[str, Json]) -> None:
        self._has_object = True
        self.stop = _first_text(content, _STOP_PATHS) or self.stop
        self.refusal += _first_text(content, _REFUSAL_PATHS) or ""
        for holder in (content, *map(content.get, ("message", "response", "interaction"))):
            if isinstance(holder, dict):
                self._add_usage(holder)
        if isinstance(metrics := content.get(_BEDROCKS_METRICS), dict):
            for name, (key, _) in _BEDROCKS_COUNTS.items():
                if key in metrics:
                    self.bedrocks_counts[name] = metrics[key]

    def _add_usage(self, holder: dict[str, Json]) -> None:
        """Note the counts. In a stream each count is a running total, so the last stands."""
        model = holder.get("model") or holder.get("modelVersion")
        if model:
            self.envelope["model"] = model
        for key in ("service_tier", "serviceTier"):
            if holder.get(key):
                self.envelope[key] = holder[key]
        record = holder.get("usage") or holder.get("usageMetadata")
        if isinstance(record, dict):
            counts = {name: count for name, count in record.items() if count is not None}
            self.envelope["usage"] |= counts

    def _add_piece(self, kind: str, content: dict[str, Json]) -> None:
        if self._text_path:
            piece = dig(content, self._text_path)
        elif kind not in _TEXT_EVENTS:
            return
        elif isinstance(gemini_parts := dig(content, "candidates.0.content.parts"), list):
            piece = spoken(gemini_parts)
        else:
            piece = _first_text(content, _PIECE_PATHS)
        if isinstance(piece, str):
            self._add_text(piece)
        elif piece not in (ABSENT, None):
            self.value = piece

    def _add_text(self, piece: str) -> None:
        if piece or not self._pieces:  # endless empty pieces must take no room
            self._pieces.append(piece)
        self._size += len(piece.encode(errors="replace"))
        if self._size > MAX_OUTPUT_BYTES:
            raise ResponseTooLarge

    def _note_ending(self, kind: str, content: Json) -> None:
        if kind in _FIRST_EVENTS or isinstance(dig(content, "choices.0"), dict):
            self.is_cut_short = dig(content, "choices.0.finish_reason") in (ABSENT, None)
        # Converse gives its usage after the reason why it stopped.
        if kind in _LAST_EVENTS or (kind == "metadata" and self.stop):
            self.is_over = True
            self.is_cut_short = False
        has_ended = self.is_whole or self.is_over or _is_unnamed_ending(content)
        self.is_whole = has_ended and self._is_json and self._has_object


def read_reply(content_type: str, body: bytes) -> Reply:
    """Return what a body says that has been read to its end. One that is unreadable is not whole."""
    reply = Reply()
    try:
        events = events_in(content_type, body)
        if events is None:
            reply.add_body(json.loads(body))
        for event in events or ():
            reply.add_event(event)
    except (ValueError, RecursionError, ResponseTooLarge):
        return Reply()
    return reply


def usage_if_complete(content_type: str, body: bytes, headers: Mapping[str, str] = {}) -> Usage | None:
    """Return what a reply used, or None if it is cut short, unreadable or an error."""
    reply = read_reply(content_type, body)
    for name, (_, header) in _BEDROCKS_COUNTS.items():
        if headers.get(header, "").isdecimal():
            reply.bedrocks_counts[name] = int(headers[header])
    if tier := headers.get("x-amzn-bedrock-service-tier"):
        reply.envelope["service_tier"] = tier
    return reply.usage if reply.is_whole and not reply.error else None


def may_end_stream(recent: bytes) -> bool:
    """Return whether these bytes may hold the last event, on which a client hangs up without waiting."""
    return any(name.encode() in recent for name in (*_MODELS_LAST_EVENTS, '"done":true'))


def _parsed(data: str) -> dict[str, Json] | str:
    """Return the JSON object or string that the data spells. Anything else, such as `14`, is plain text."""
    if not data.startswith(("{", '"')):
        return data
    try:
        content: dict[str, Json] | str = from_json(data, allow_inf_nan=False)
        json.dumps(content, allow_nan=False)
    except ValueError:
        return data
    return content


def _kind(event: Event, content: Json) -> str:
    if event.data.strip() == _DONE:
        return _DONE
    return _first_text(content, ("type", "event_type")) or event.name


def _first_text(content: Json, paths: tuple[str, ...]) -> str | None:
    for path in paths:
        text = dig(content, path)
        if isinstance(text, str):
            return text
    return None


def _reports_error(content: Json) -> bool:
    if not isinstance(content, dict):
        return False
    kinds = (content.get("type"), content.get("object"))
    if content.get("error") or "error" in kinds:
        return True
    if dig(content, "interaction.status") in _FAILED:
        return True
    return any(map(_choice_failed, _choices(content)))


def _choice_failed(choice: dict[str, Json]) -> bool:
    return bool(choice.get("error")) or choice.get("finish_reason") == "error"


def _is_finished(part: Json) -> bool:
    if isinstance(part, list):  # a bare embedding
        return True
    if not isinstance(part, dict):
        return False
    if part.get("status") in _UNFINISHED or part.get("done") is False:
        return False
    if part.keys() <= _KEYS_OF_A_GATEWAYS_ERROR:
        return isinstance(part.get("message"), dict)
    return bool(part.get("choices", True))


def _is_unnamed_ending(content: Json) -> bool:
    """Return whether this event ends a stream that has no last event: Ollama's, InvokeModel's or Gemini's."""
    if not isinstance(content, dict):
        return False
    if content.get("done") is True or _BEDROCKS_METRICS in content:
        return True
    return any(choice.get("finishReason") for choice in _choices(content))


def _choices(content: dict[str, Json]) -> list[dict[str, Json]]:
    choices = content.get("choices") or content.get("candidates")
    if not isinstance(choices, list):
        return []
    return [choice for choice in choices if isinstance(choice, dict)]
