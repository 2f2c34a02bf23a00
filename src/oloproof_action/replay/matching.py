"""Which requests can be replayed, and when two of them are the same. Pure."""

import hashlib
import json
import re
from collections.abc import Callable, Mapping, Sequence
from operator import itemgetter
from typing import NamedTuple
from urllib.parse import parse_qsl, unquote, urlsplit

from pydantic_core import from_json

from oloproof_action.base.credentials import is_credential_name
from oloproof_action.base.endpoints import is_model_endpoint
from oloproof_action.base.values import Json, digest
from oloproof_action.replay.ignoring import without_ignored
from oloproof_action.suite.system import SystemSpec

Pairs = Sequence[tuple[str, str]]  # headers, or a query

# A model also answers at these, with what cannot be recorded. Tracing, files and counting tokens ask none.
_UNRECORDED_ENDPOINTS = (
    *("/speech", "/transcriptions", "/translations", "/generations", "/edits", "/variations", "/videos"),
    *("/moderations", "/classify", "/ocr", "/batches", "/async-invoke", "/apply"),
    *(":predict", ":predictLongRunning", ":batchGenerateContent"),
)
_WEBSOCKET_ENDPOINTS = ("/responses", "/realtime", "BidiGenerateContent")
_MODEL_IN_PATH = re.compile(r"/(?:models|deployments)/([^/:]+)|/model/(.+)/")

# Any other header counts: an unknown one should cost a call, and never hide a change.
_HARMLESS_HEADERS = {
    *("host", "connection", "keep-alive", "te", "expect", "content-length", "transfer-encoding"),
    *("accept-encoding", "user-agent", "x-goog-api-client", "sec-fetch-mode"),
    *("x-stainless-lang", "x-stainless-package-version", "x-stainless-os", "x-stainless-arch"),
    *("x-stainless-runtime", "x-stainless-runtime-version", "x-stainless-retry-count", "x-stainless-async"),
    *("x-stainless-raw-response", "x-stainless-helper", "x-stainless-helper-method"),
    *("x-stainless-stream-helper", "traceparent", "tracestate", "baggage", "b3", "sentry-trace"),
    *("x-amzn-trace-id", "x-request-id", "x-client-request-id", "x-ms-client-request-id", "idempotency-key"),
}
_HARMLESS_FAMILIES = ("x-b3-", "x-datadog-")
_NAMED_SECRET = re.compile(r"(\w+ )?\[redacted:\w+\]")

# Keys, in lower case and without underscores, that name something which the provider holds.
_HELD_KEYS = {
    *("previousresponseid", "conversation", "conversationid", "threadid", "sessionid", "agentid"),
    *("previousinteractionid", "agent", "filesearchstorenames", "s3location"),
    *("promptid", "preset", "vectorstoreids", "filesearch", "retrieval", "datasources"),
    *("fileid", "fileids", "fileuri", "cachedcontent", "container", "mcpservers", "background"),
}
_HELD_IN_PATH = (
    *("/threads/", "/conversations/", "/assistants/", "/agents/", "/sessions/", "/vector_stores/"),
    ":prompt/",
)
_HELD_TYPES = ("file_search", "item_reference", "mcp")
# Under these, keys are the user's own: a tool may well take a `file_id`.
_USERS_OWN = {
    *("properties", "metadata", "requestMetadata", "labels", "args", "arguments", "result"),
    *("functionResponse", "function_response", "toolUse", "toolResult"),
}
_ENCODED_FILE = re.compile(r"(data:[\w/+.-]+;base64,)?[\w+/=-]{20000,}")


class Incoming(NamedTuple):
    """A request to a host that the relay opens."""

    method: str
    url: str
    headers: Pairs
    content: bytes  # only its beginning, if that is over the limit
    written_as: str = ""  # the login, host and port, if a variable gives them


class ModelRequest(NamedTuple):
    """A request to one of the endpoints at which a model answers."""

    key: str  # the same for two requests only if the model cannot tell them apart
    shown: bytes  # JSON with all that the key covers, and no credential
    model: str | None
    is_replayable: bool  # its reply depends on nothing that the provider holds


# It is too large, or no JSON, so all that is known of it is that it is a draw.
UNREADABLE = ModelRequest("", b"", None, is_replayable=False)


def is_recorded(method: str, url: str) -> bool:
    """Return whether a request asks a model for a reply of a kind that is recorded."""
    path = _path(url).removesuffix("/")
    if method != "POST" or "/count-tokens:" in path:
        return False
    return is_model_endpoint(path)


def asks_unrecorded(method: str, url: str) -> bool:
    """Return whether a request asks a model for speech, an image or the like, or opens a WebSocket to one."""
    path = _path(url).removesuffix("/")
    if method == "GET":
        return path.endswith(_WEBSOCKET_ENDPOINTS)
    starts_an_assistant = "/threads/" in path and path.endswith("/runs")
    return method == "POST" and (path.endswith(_UNRECORDED_ENDPOINTS) or starts_an_assistant)


def read_request(
    url: str,
    headers: Pairs,
    content: bytes,
    spec: SystemSpec,
    redact: Callable[[Json], Json],
    network: Mapping[str, str] = {},
) -> ModelRequest:
    """Return the identity of a request to a model. `redact` puts each secret's name in its place."""
    try:
        body = redact(from_json(content))
    except ValueError:
        return UNREADABLE
    if not isinstance(body, dict):
        return UNREADABLE
    sent = as_sent(url, headers, body, redact, is_credential_name)
    sent["system.version"] = spec.version
    if network:
        sent["system.env"] = network
    authorization = {name.lower(): value for name, value in headers}.get("authorization", "")
    shown = spelled(without_ignored(sent, authorization, spec.replay_ignore))
    path = redact(_path(url))
    is_held = any(part in path for part in _HELD_IN_PATH) or _names_something_held(body)
    return ModelRequest(key_of(shown), shown, _model(body, path), is_replayable=not is_held)


def as_sent(
    url: str,
    headers: Pairs,
    body: Json,
    redact: Callable[[Json], Json],
    is_credential: Callable[[str], object],
) -> dict[str, Json]:
    """Return the parts of a request that reach the provider, with a body that is redacted already."""
    address = urlsplit(url)
    counted = []
    for written, value in headers:
        name = written.lower()
        if name not in _HARMLESS_HEADERS and not name.startswith(_HARMLESS_FAMILIES):
            counted.append((name, value))
    return {
        "body": _canonical(body),
        "address": redact(f"{address.scheme}://{address.netloc}") + redact(unquote(address.path)),
        "query": _by_name(parse_qsl(address.query, keep_blank_values=True), redact, is_credential),
        "headers": _by_name(counted, redact, is_credential),
    }


def spelled(identity: Json) -> bytes:
    return json.dumps(identity, separators=(",", ":")).encode()


def key_of(shown: bytes) -> str:
    return hashlib.sha256(shown).hexdigest()[:32]


def _path(url: str) -> str:
    return unquote(urlsplit(url).path)


def _canonical(value: Json, keep_order: bool = False) -> Json:
    """Return the value with its keys sorted, but for a schema's properties: a model fills those in order."""
    if isinstance(value, list):
        return [_canonical(item) for item in value]
    if isinstance(value, dict):
        keys = list(value) if keep_order else sorted(value)
        return {key: _canonical(value[key], keep_order=key == "properties") for key in keys}
    if isinstance(value, str) and _ENCODED_FILE.fullmatch(value):
        return f"[a file, {digest(value)}]"
    return value


def _by_name(
    pairs: Pairs, redact: Callable[[Json], Json], is_credential: Callable[[str], object]
) -> dict[str, list[str]]:
    """Return headers or a query. A credential that is no declared secret is known by its hash."""
    values: dict[str, list[str]] = {}
    for name, given in sorted(pairs, key=itemgetter(0)):
        value = redact(given)
        if is_credential(name) and not _NAMED_SECRET.fullmatch(value):
            value = f"[a credential, {digest(value)[:12]}]"
        values.setdefault(name, []).append(value)
    return values


def _names_something_held(value: Json) -> bool:
    if isinstance(value, list):
        return any(map(_names_something_held, value))
    if not isinstance(value, dict) or value.get("type") == "tool_use":
        return False
    if value.get("type") in _HELD_TYPES or "@preset/" in str(value.get("model")):
        return True
    if isinstance(value.get("prompt"), dict):  # a stored prompt, by its id
        return True
    for key, item in value.items():
        if item and key.lower().replace("_", "") in _HELD_KEYS:
            return True
        if key not in _USERS_OWN and _names_something_held(item):
            return True
    return False


def _model(body: dict[str, Json], path: str) -> str | None:
    if isinstance(body.get("model"), str):
        return str(body["model"])
    in_path = _MODEL_IN_PATH.search(path)
    return in_path and (in_path[1] or in_path[2])
