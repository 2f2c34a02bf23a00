"""When a failed API call is tried again, and what is said when it cannot succeed."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from github import BadAttributeException, GithubException, RateLimitExceededException
from tenacity import RetryCallState, Retrying, retry_if_exception, stop_after_attempt, wait_exponential

from oloproof_action.base.values import dig

T = TypeVar("T")

MOST_TRIES = 4
LONGEST_WAIT_S = 120
RATE_LIMIT_WAIT_S = 60  # what GitHub advises when a reply names no time
_BACKOFF = wait_exponential(multiplier=0.5, exp_base=4)  # 0.5 s, 2 s, 8 s


class ApiError(Exception):
    def __init__(self, message: str, status: int | None = None, outage: bool = False) -> None:
        super().__init__(message)
        self.status = status  # None: no reply came, or none that could be read
        self.outage = outage


@contextmanager
def unless_missing() -> Iterator[None]:
    """Leave the block, with no error, if GitHub has no such thing."""
    try:
        yield
    except ApiError as error:
        if error.status != 404:
            raise


def retrying(call: Callable[[], T], task: str, permission: str, wait: Callable[[float], None]) -> T:
    """Return what `call` returns, trying again during an outage, or raise ApiError.

    `call` must be safe to repeat, since a request whose reply was lost may have taken effect.
    """
    with_retries = Retrying(
        retry=retry_if_exception(_is_worth_retrying),
        stop=stop_after_attempt(MOST_TRIES),
        wait=_pause,
        sleep=wait,
        reraise=True,
    )
    try:
        return with_retries(call)
    except (GithubException, OSError) as error:
        raise _explain(error, task, permission) from None
    except (ValueError, TypeError, LookupError, AttributeError, BadAttributeException) as error:
        raise ApiError(f"Asked to {task}, GitHub gave a reply that cannot be read: {error!r}.") from None


def _is_outage(error: BaseException) -> bool:
    """Return whether the same call may well succeed later: no reply, a server's error or a rate limit."""
    if isinstance(error, GithubException):
        return error.status >= 500 or _asked_wait(error) is not None
    return isinstance(error, OSError)


def _is_worth_retrying(error: BaseException) -> bool:
    asked = _asked_wait(error) or 0
    return _is_outage(error) and asked <= LONGEST_WAIT_S


def _pause(state: RetryCallState) -> float:
    assert state.outcome
    asked = _asked_wait(state.outcome.exception())
    return _BACKOFF(state) if asked is None else asked


def _asked_wait(error: BaseException | None) -> float | None:
    """Return the seconds that GitHub asks us to wait, if it does."""
    if not isinstance(error, GithubException):
        return None
    headers = error.headers or {}
    if headers.get("retry-after", "").isdecimal():
        return float(headers["retry-after"])
    if error.status != 429 and not isinstance(error, RateLimitExceededException):
        return None
    reset = headers.get("x-ratelimit-reset", "")
    if headers.get("x-ratelimit-remaining") == "0" and reset.isdecimal():
        return float(reset) - time.time() + 1
    return RATE_LIMIT_WAIT_S


def _explain(error: GithubException | OSError, task: str, permission: str) -> ApiError:
    outage = _is_outage(error)
    if not isinstance(error, GithubException):
        return ApiError(f"Could not {task}: GitHub did not answer ({type(error).__name__}).", outage=outage)
    answer = str(error.status)
    said = dig(error.data, "message")
    if isinstance(said, str):
        answer += f" ({said})"
    message = f"Could not {task}: GitHub answered {answer}."
    if error.status == 401:
        message += " Check the input `github_token`."
    elif error.status == 403 and not outage:
        message += f" The token needs the permission `{permission}`."
    return ApiError(message, error.status, outage)
