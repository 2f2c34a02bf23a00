"""When a failed API call is tried again, and what is said when it cannot succeed."""

import time
from collections.abc import Callable
from typing import TypeVar

from github import BadAttributeException, GithubException, RateLimitExceededException

from oloproof_action.values import dig

T = TypeVar("T")

BACKOFF_S = (0.5, 2.0, 8.0)  # one wait for each further try
LONGEST_WAIT_S = 120


class ApiError(Exception):
    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status  # None: no reply came, or none that could be read
        self.outage = False  # the same call may well succeed later


def retrying(call: Callable[[], T], task: str, permission: str, wait: Callable[[float], None]) -> T:
    """`call` must be safe to repeat, since a request whose reply was lost may have taken effect."""
    backoff = iter(BACKOFF_S)
    while True:
        try:
            return call()
        except (GithubException, OSError) as error:
            pause = next(backoff, None)
            if pause is not None and isinstance(error, GithubException):
                pause = _pause_after(error, pause)
            if pause is None or pause > LONGEST_WAIT_S:
                failed = _explain(error, task, permission)
                failed.outage = isinstance(error, OSError) or _pause_after(error, 0) is not None
                raise failed from None
            wait(pause)
        except (ValueError, TypeError, LookupError, AttributeError, BadAttributeException) as error:
            raise ApiError(f"Asked to {task}, GitHub gave a reply that cannot be read: {error!r}.") from None


def _pause_after(error: GithubException, backoff: float) -> float | None:
    headers = error.headers or {}
    if headers.get("retry-after", "").isdecimal():
        return float(headers["retry-after"])
    if error.status == 429 or isinstance(error, RateLimitExceededException):
        reset = headers.get("x-ratelimit-remaining") == "0" and headers.get("x-ratelimit-reset")
        return float(reset) - time.time() + 1 if reset else 60
    return backoff if error.status >= 500 else None


def _explain(error: GithubException | OSError, task: str, permission: str) -> ApiError:
    if not isinstance(error, GithubException):
        return ApiError(f"Could not {task}: GitHub did not answer ({type(error).__name__}).")
    said = dig(error.data, "message")
    message = f"Could not {task}: GitHub answered {error.status}"
    message += f" ({said})." if isinstance(said, str) else "."
    if error.status == 401:
        message += " Check the input `github_token`."
    elif error.status == 403 and not isinstance(error, RateLimitExceededException):
        message += f" The token needs the permission `{permission}`."
    return ApiError(message, error.status)
