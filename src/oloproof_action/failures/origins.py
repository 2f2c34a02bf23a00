"""The origin of a failure, from its structure: an exception's classes, a status, or an error's code.

Only the provider's failure is excused and tried again. A retry redraws only bad results, so a wrong excuse
lets a fault wash out. Whatever these lists do not name is therefore not excused.
"""

from collections.abc import Sequence
from dataclasses import dataclass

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
_OUTAGES = {
    *("ConnectionError", "ConnectionRefusedError", "ConnectionResetError", "ConnectionAbortedError"),
    *("ConnectException", "UnknownHostException", "RateLimitException", "InternalServerException"),  # Java's
    *("gaierror", "RemoteDisconnected", "IncompleteRead"),
    *("ConnectError", "ConnectTimeout", "ReadError", "WriteError", "RemoteProtocolError"),  # httpx's
    *("ChunkedEncodingError", "ClientConnectorError", "ServerDisconnectedError"),  # requests' and aiohttp's
    *("APIConnectionError", "RateLimitError", "InternalServerError", "AuthenticationError"),  # the SDKs'
    *("OverloadedError", "ServiceUnavailableError", "ServiceUnavailable", "ResourceExhausted"),
    *("ThrottlingException", "ServiceUnavailableException", "EndpointConnectionError"),  # Bedrock's
}
# These extend a class above, or carry a status, but the system itself chose the deadline or the pipe.
_NO_OUTAGES = {"APITimeoutError", "Timeout", "ReadTimeoutError", "DeadlineExceeded", "BrokenPipeError"}
_OUTAGE_CODES = {
    *("overloaded_error", "rate_limit_error", "api_error"),  # Anthropic's
    *("server_error", "rate_limit_exceeded", "insufficient_quota"),  # OpenAI's
    *("UNAVAILABLE", "RESOURCE_EXHAUSTED"),  # Google's
    *("ECONNREFUSED", "ECONNRESET", "ENOTFOUND", "EAI_AGAIN", "ENETUNREACH", "EHOSTUNREACH"),  # Node's
    *("UND_ERR_SOCKET", "UND_ERR_CONNECT_TIMEOUT"),
}
_REFUSED_FOR_NOW = (401, 402, 408, 429)  # a revoked key, an empty account, a busy provider
_PASSED_ON = (429, 502, 503, 504, 529)  # 529 is Anthropic's "overloaded"


@dataclass(frozen=True)
class Raised:
    """The structure of an exception."""

    classes: Sequence[str]  # the names of its class and of that one's bases
    status: int | None = None  # of the HTTP response that it tells of
    codes: Sequence[str] = ()
    causes: Sequence["Raised"] = ()  # what it was raised `from`, or the members of a group
    context: "Raised | None" = None  # what was being handled when it was raised
    is_own_status: bool = False  # the class is the system's or a web framework's, by which the system answers


def origin_of_exception(raised: Raised) -> Origin:
    """Return the origin of an exception, which may lie in the exceptions behind it."""
    if _is_outage(raised):
        return Origin.PROVIDER
    if raised.causes and all(origin_of_exception(cause) is Origin.PROVIDER for cause in raised.causes):
        return Origin.PROVIDER
    # requests' JSONDecodeError is an OSError too, and tells of a response.
    if _CODE_ERRORS.intersection(raised.classes) and "OSError" not in raised.classes:
        return Origin.SYSTEM
    if raised.context and origin_of_exception(raised.context) is Origin.PROVIDER:
        return Origin.PROVIDER
    return Origin.UNKNOWN


def origin_of_class(name: str) -> Origin:
    """Return the origin of an exception of which only the name is known, such as `openai.RateLimitError`."""
    classes = [name.rpartition(".")[2]]
    if name.startswith("requests."):
        classes.append("OSError")
    return origin_of_exception(Raised(classes))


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
    if origin_of_class(kind) is Origin.PROVIDER:
        return Origin.PROVIDER
    return Origin.UNKNOWN


def _is_outage(raised: Raised) -> bool:
    if _NO_OUTAGES.intersection(raised.classes) and "ConnectTimeout" not in raised.classes:
        return False
    if raised.status is not None:
        origin_of = origin_of_own_status if raised.is_own_status else origin_of_status
        return origin_of(raised.status) is Origin.PROVIDER
    return bool(_OUTAGES.intersection(raised.classes) or _OUTAGE_CODES.intersection(raised.codes))
