"""Whether a failure shows an outage: of a provider, the network or the machine, and not of the code."""

import re

from oloproof_action.records import Failure

# In an exception's name, as the SDKs spell them.
_NAME = re.compile(
    r"Connect|Time[dD]?[oO]ut|Deadline|RateLimit|TooManyRequests|Throttl|Quota|ResourceExhausted|Overload"
    r"|Unavailable|Outage|ServerError|Network|Transport|Protocol|Socket|BrokenPipe|SSL|URLError|gaierror"
    r"|ReadError|IncompleteRead|Authenticat|Credential|Provider|Upstream|Transient|Temporary|RetryError"
)
_MESSAGE = re.compile(
    r"\b(429|50[234]|529)\b|\b(http|status|code|error|returned|returned error)\W{1,3}(40[1238]|5\d\d)\b"
    r"|rate.?limit|too many requests|throttl|quota|usage limit|credit balance|overloaded|at capacity"
    r"|unavailable|outage|\b(is|was|provider|service|server|api|model|upstream) down\b|server error"
    r"|bad gateway|temporar(y|ily) (fail|error|unable)|transient|try again|timed.out|\btimeout(?![\w=])"
    r"|connect(ion)? (error|refused|reset|aborted|closed|failed|lost)|(failed to|cannot|not|n't) connect"
    r"|unreachable|network error|resolve host|socket hang up|fetch failed|other side closed|\bterminated$"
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
