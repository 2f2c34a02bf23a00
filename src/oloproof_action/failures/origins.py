"""The origin of a failure, from its structure: an exception's classes, a status, or an error's code.

Only the provider's failure is excused and tried again. A retry redraws only bad results, so a wrong excuse
lets a fault wash out. So a broken connection or a 500 counts only where it shows a model's client at work:
the same error from a database, or from a wrong address, is the system's own.
"""

from collections.abc import Sequence

from msgspec import Struct

from oloproof_action.base.endpoints import is_model_endpoint
from oloproof_action.base.values import Json, dig
from oloproof_action.records import Origin

OUTAGE_EXIT_CODE = 75  # EX_TEMPFAIL, by which a program declares an outage

# A printed traceback gives only a name, so the common subclasses are listed too.
_CODE_ERRORS = {
    *("LookupError", "KeyError", "IndexError"),
    *("TypeError", "AttributeError", "AssertionError"),
    *("ValueError", "JSONDecodeError", "UnicodeError", "UnicodeEncodeError", "UnicodeDecodeError"),
    *("ValidationError", "OutputParserException"),  # pydantic's and LangChain's kinds of ValueError
    *("NameError", "UnboundLocalError"),
    *("ArithmeticError", "ZeroDivisionError", "OverflowError", "FloatingPointError"),
    *("SyntaxError", "IndentationError", "TabError", "ImportError", "ModuleNotFoundError"),
    *("ReferenceError", "RangeError"),  # JavaScript's
}
# The packages of models' clients, in Python, Node and Java.
_CLIENTS = (
    *("openai", "anthropic", "litellm", "cohere", "mistralai", "groq", "together", "ollama", "portkey_ai"),
    *("google.genai", "google.api_core", "botocore", "azure.core", "huggingface_hub", "voyageai", "cerebras"),
    *("pydantic_ai", "@anthropic-ai", "@ai-sdk", "ai", "@google", "@aws-sdk", "@mistralai", "cohere-ai"),
    *("groq-sdk", "together-ai", "com.openai", "com.anthropic"),
)
# Where only a class's bare name is known, these are taken for a client's.
_CLIENTS_OWN = {"APIConnectionError", "RateLimitError", "OverloadedError", "AI_APICallError"}
_OUTAGES = {
    *("ConnectionError", "gaierror", "RemoteDisconnected", "IncompleteRead", "URLError"),
    *("ConnectError", "ConnectTimeout", "ReadError", "WriteError", "RemoteProtocolError"),  # httpx's
    *("ChunkedEncodingError", "ClientConnectorError", "ServerDisconnectedError"),  # requests' and aiohttp's
    *("APIConnectionError", "RateLimitError", "InternalServerError", "AuthenticationError"),  # the SDKs'
    *("OverloadedError", "ServiceUnavailableError", "ServiceUnavailable", "ResourceExhausted"),
    *("ThrottlingException", "ServiceUnavailableException", "EndpointConnectionError"),  # Bedrock's
    *("RateLimitException", "InternalServerException"),  # Java's
}
# These extend a class above, or carry a status, but the system itself chose the deadline or the pipe.
_NO_OUTAGES = {"APITimeoutError", "Timeout", "ReadTimeoutError", "DeadlineExceeded", "BrokenPipeError"}
_OUTAGE_CODES = {
    *("overloaded_error", "rate_limit_error", "api_error"),  # Anthropic's
    *("server_error", "rate_limit_exceeded", "insufficient_quota"),  # OpenAI's
    *("UNAVAILABLE", "RESOURCE_EXHAUSTED"),  # Google's
}
_NODES_NETWORK_CODES = {
    *("ECONNREFUSED", "ECONNRESET", "ENOTFOUND", "EAI_AGAIN", "ENETUNREACH", "EHOSTUNREACH"),
    *("UND_ERR_SOCKET", "UND_ERR_CONNECT_TIMEOUT"),
}
_REFUSED_FOR_NOW = (401, 402, 408, 429)  # a revoked key, an empty account, a busy provider
_PASSED_ON = (429, 502, 503, 504, 529)  # 529 is Anthropic's "overloaded"


class Raised(Struct, frozen=True):
    """The structure of an exception."""

    classes: Sequence[str]  # the names of its class and of that one's bases
    status: int | None = None  # of the HTTP response that it tells of
    codes: Sequence[str] = ()
    causes: Sequence["Raised"] = ()  # what it was raised `from`, or the members of a group
    context: "Raised | None" = None  # what was being handled when it was raised
    modules: Sequence[str] = ()  # that define its classes or, in Node, that made it
    url_paths: Sequence[str] = ()  # of the request that failed
    is_declared: bool = False  # a plain ConnectionError, by which the system's own code declares an outage

    @property
    def is_about_a_model(self) -> bool:
        for module in self.modules:
            if any(f"{module}.".startswith(f"{client}.") for client in _CLIENTS):
                return True
        return any(map(is_model_endpoint, self.url_paths))


def origin_of_exception(raised: Raised) -> Origin:
    """Return the origin of an exception, which may lie in the exceptions behind it."""
    if _is_outage(raised):
        return Origin.PROVIDER
    if raised.causes and all(origin_of_exception(cause) is Origin.PROVIDER for cause in raised.causes):
        return Origin.PROVIDER
    # requests' JSONDecodeError tells of a response, and a failed `fetch` is a TypeError.
    is_about_network = "OSError" in raised.classes or _NODES_NETWORK_CODES.intersection(raised.codes)
    if _CODE_ERRORS.intersection(raised.classes) and not is_about_network:
        return Origin.SYSTEM
    if raised.context and origin_of_exception(raised.context) is Origin.PROVIDER:
        return Origin.PROVIDER
    return Origin.UNKNOWN


def origin_of_class(name: str) -> Origin:
    """Return the origin of an exception of which only the name is known, such as `openai.RateLimitError`."""
    return origin_of_exception(named(name))


def named(name: str) -> Raised:
    """Return the structure that an exception's name shows."""
    module, _, kind = name.rpartition(".")
    if name in _CLIENTS_OWN:
        module = "openai"
    classes = [kind, "OSError"] if module.startswith("requests") else [kind]
    return Raised(classes, modules=[module], is_declared=name == "ConnectionError")


def origin_of_status(status: int) -> Origin:
    """Return the origin of an HTTP status that a provider, or anybody else's server, answered with."""
    if status in _REFUSED_FOR_NOW or status >= 500:
        return Origin.PROVIDER
    return Origin.UNKNOWN


def origin_of_own_status(status: int) -> Origin:
    """Return the origin of a status that the system itself answered with. Its 500 is its own crash."""
    if status in _PASSED_ON:
        return Origin.PROVIDER
    return Origin.UNKNOWN


def origin_of_reported(error: Json) -> Origin:
    """Return the origin of an error that the system reports as a value, in an answer or a stream's event."""
    for prefix in ("", "error.", "response.error."):
        for key in ("status", "status_code", "code", "type"):
            value = dig(error, prefix + key)
            if isinstance(value, int) and origin_of_own_status(value) is Origin.PROVIDER:
                return Origin.PROVIDER
            if isinstance(value, str) and value in _OUTAGE_CODES:
                return Origin.PROVIDER
    return Origin.UNKNOWN


def origin_of_released(kind: str, permanent: bool) -> Origin:
    """Return the origin of a failure that was stored before failures had one."""
    if permanent:
        return Origin.SYSTEM
    if kind in ("connection", "stream unavailable"):
        return Origin.PROVIDER
    status = kind.removeprefix("HTTP ")
    if status.isdecimal():
        return origin_of_own_status(int(status))
    if kind.rpartition(".")[2] in _OUTAGES:
        return Origin.PROVIDER
    return Origin.UNKNOWN


def _is_outage(raised: Raised) -> bool:
    if _NO_OUTAGES.intersection(raised.classes) and "ConnectTimeout" not in raised.classes:
        return False
    if raised.is_declared or raised.status in _PASSED_ON:
        return True
    if not raised.is_about_a_model:
        return False
    if raised.status is not None:
        return origin_of_status(raised.status) is Origin.PROVIDER
    is_named = _OUTAGES.intersection(raised.classes)
    return bool(is_named or (_OUTAGE_CODES | _NODES_NETWORK_CODES).intersection(raised.codes))
