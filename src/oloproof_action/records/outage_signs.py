"""Whether a failure shows an outage: of a provider, the network or the machine, and not of the code."""

import re

from oloproof_action.records import Failure

# An outage is retried until it is gone, so a word that a system's own errors use too is no sign by itself.
_SERVICE = (
    "provider|service|server|api|model|llm|upstream|backend|endpoint|gateway|host|network"
    "|openai|anthropic|claude|gemini|azure|bedrock|vertex|ollama"
)
_BUSY = "(429|50[234]|529)"
# In an exception's name, as the SDKs spell them, or one of our runners' kinds of failure.
_NAME = re.compile(
    r"Connect|Time[dD]?[oO]ut|Deadline|RateLimit|TooManyRequests|Throttl|Quota|ResourceExhausted|Overload"
    rf"|(\b|(?i:{_SERVICE}))Unavailable|(\b|Remote)ProtocolError|Outage|ServerError|Network|Transport|Socket"
    r"|BrokenPipe|SSL|URLError|gaierror|ReadError|IncompleteRead|Authenticat|Credential|Provider|Upstream"
    r"|Transient|Temporary|RetryError|\bAPIError$|^(connection|stream unavailable)$"
)
_MESSAGE = re.compile(
    rf"(\b(failed|responded|answered)( with)? |\b(got|received|{_SERVICE}):? ){_BUSY}\b"
    rf"|(^|^\S+: ){_BUSY}($| from\b)"
    r"|(\b(http|status|code|error|returned|returned error)|status.?code)\W{1,4}(40[1238]|429|5\d\d)\b"
    rf"|\b({_SERVICE})( \S+){{0,3}} ?(unavailable|unreachable)|code = unavailable|(?-i:\bUNAVAILABLE\b)"
    rf"|\b({_SERVICE})( is| was| went)? down\b|high demand|server had an error|resource.exhausted"
    r"|rate.?limit|too many requests|throttl|quota|usage limit|credit balance|overloaded|at capacity"
    r"|outage|server error|bad gateway|temporar(y|ily) (fail|error|unable|unavailable)|transient"
    r"|timed.out|\btimeout(?![\w=])"
    r"|connect(ion)? (error|refused|reset|aborted|closed|failed|lost)|(failed to|cannot|not|n't) connect"
    r"|network error|resolve host|socket hang up|fetch failed|other side closed|(^|: )terminated$"
    r"|\bE(CONN\w+|TIMEDOUT|AI_AGAIN|NOTFOUND|PIPE)\b|unauthori[sz]ed|api.key|no space left",
    re.IGNORECASE,
)
# An exception that led to the last one, as Python and Node print it. A line of source is indented.
_CAUSE = re.compile(
    r"^(?:[ |]*\| | *\[cause\]: )?(?P<name>\w+\.[\w.]+|\w*(?:Error|Exception))(?:: (?P<message>.*))?$",
    re.MULTILINE,
)


def shows_outage(failure: Failure) -> bool:
    """Return whether its name or message tells of an outage, or those of an exception behind it."""
    errors = [(failure.kind, failure.summary)]
    errors += [(cause["name"], cause["message"] or "") for cause in _CAUSE.finditer(failure.detail)]
    return any(_NAME.search(name) or _MESSAGE.search(message) for name, message in errors)
