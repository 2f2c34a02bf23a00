"""Reads a provider's error, with a status of its own or inside a 200, and the wait that it asks for."""

import re
import time
from collections.abc import Iterator
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import NamedTuple

import httpx

from oloproof_action.base.values import Json, as_text, dig

# Google's OpenAI-compatible API wraps the error in a list.
_ERROR_PATHS = ("error", "0.error", "choices.0.error", "response.error")
_CODE_PATHS = ("code", "status", "status_code", "type", "details.error_code", "details.0.reason")
_CODES_OF_STATUS = {
    401: {"authentication_error", "invalid_api_key", "UNAUTHENTICATED", "API_KEY_INVALID"},
    402: {
        *("billing_error", "insufficient_quota", "credit_balance_exhausted", "budget_exceeded"),
        *("organization_spend_limit_exceeded", "project_spend_limit_exceeded"),
        *("organization_usage_limit_exceeded", "enforced_spend_limit_reached"),
    },
    404: {"not_found_error", "model_not_found", "invalid_model", "NOT_FOUND"},
    429: {"rate_limit_error", "rate_limit_exceeded", "slow_down", "RESOURCE_EXHAUSTED"},
    400: {"invalid_request_error", "context_length_exceeded", "INVALID_ARGUMENT"},
}
_FLAGGED_CODES = {"content_filter", "content_policy_violation", "invalid_prompt"}
# As OpenAI and Groq word a 429. Their code is the same whether or not a wait would help.
_LIMIT_AND_REQUEST = re.compile(r"Limit:? (\d{1,12}),(?: Used:? \d+,)? Requested:? (\d{1,12})")


class ProviderError(NamedTuple):
    message: str
    codes: list[str]
    field: str  # of the request, if the error names the one at fault
    is_flagged: bool  # the provider's moderation refused the request

    @property
    def status(self) -> int | None:
        """Return the HTTP status that the codes stand for. A name says more than a number does."""
        for status, codes in _CODES_OF_STATUS.items():
            if codes.intersection(self.codes):
                return status
        for code in self.codes:
            if re.fullmatch("[45][0-9][0-9]", code):
                return int(code)
        return None


def error_in(response: httpx.Response) -> ProviderError:
    try:
        return read_error(response.json())
    except (ValueError, RecursionError):
        return read_error(response.text)


def can_never_fit(response: httpx.Response) -> bool:
    """Return whether one request alone is over a rate limit, so that no wait would let it in."""
    if response.status_code != 429:
        return False
    amounts = _LIMIT_AND_REQUEST.search(error_in(response).message)
    if amounts is None:
        return False
    limit, requested = amounts.groups()
    return int(requested) > int(limit)


def read_error(body: Json) -> ProviderError:
    """Return the error in a body or an event. Whatever holds no error object is all message."""
    error = body
    for path in _ERROR_PATHS:
        if isinstance(dig(body, path), dict | str):
            error = dig(body, path)
            break
    if not isinstance(error, dict):
        return ProviderError(as_text(error), [], "", is_flagged=False)
    message = as_text(error.get("message") or error)
    codes = []
    for path in _CODE_PATHS:
        code = dig(error, path)
        if isinstance(code, str | int):
            codes.append(str(code))
    field = as_text(error.get("param") or message.partition(":")[0])  # Anthropic's is `field: what is wrong`
    is_flagged = isinstance(dig(error, "metadata.flagged_input"), str) or not _FLAGGED_CODES.isdisjoint(codes)
    return ProviderError(message, codes, field, is_flagged)


def asked_wait(response: httpx.Response) -> float | None:
    """Return how many seconds the server asks us to wait, if it says so in a form that we can read."""
    with suppress(ValueError, RecursionError):
        for seconds in _asked_waits(response):
            return max(0.0, seconds)
    return None


def _asked_waits(response: httpx.Response) -> Iterator[float]:
    if milliseconds := response.headers.get("retry-after-ms"):
        yield float(milliseconds) / 1000
    when = response.headers.get("retry-after", "")
    if ":" in when:
        yield parsedate_to_datetime(when).timestamp() - time.time()
    elif when:
        yield float(when)
    # Google says "37s" in the body. Its OpenAI-compatible API wraps the error in a list.
    for path in ("error.details", "0.error.details"):
        details = dig(response.json(), path)
        for detail in details if isinstance(details, list) else ():
            delay = dig(detail, "retryDelay")
            if isinstance(delay, str):
                yield float(delay.removesuffix("s"))
