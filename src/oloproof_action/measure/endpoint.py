"""A provider over HTTP. A fault of one call leaves a judgment missing; one of all calls ends the run."""

import re
import threading
from contextlib import ExitStack, closing

import httpx

from oloproof_action.calls.http import HttpClient, JsonRequest, ResponseOrError, is_temporary
from oloproof_action.calls.rate_limits import LONGEST_PAUSE_S, asked_wait
from oloproof_action.errors import CannotRun
from oloproof_action.measure.paid import NoVerdict
from oloproof_action.observe.resources import Resources
from oloproof_action.suite.evaluators import AsksModel
from oloproof_action.values import Json

_ADDRESSES = {"openai": "https://api.openai.com/v1", "anthropic": "https://api.anthropic.com/v1"}
_BILLING = re.compile(r"insufficient_quota|credit.balance|(spend|usage)_limit_(exceeded|reached)")
# Some servers answer 400 where most answer 401 or 404.
_BAD_KEY = re.compile(r"api.key.(not.valid|invalid|expired)|(invalid|incorrect).api.key|valid api key", re.I)
_BAD_MODEL = re.compile(r"invalid.model|model.not.found|not a valid model", re.I)
_SETTINGS = re.compile(r"temperature|max_tokens|max_completion_tokens|response_format|output_config")
_OUTAGE = 20  # calls in a row that failed after all their retries


class Endpoint:
    def __init__(self, spec: AsksModel, resources: Resources, stack: ExitStack) -> None:
        self._spec, self._resources = spec, resources
        self._address = (spec.base_url or _ADDRESSES[spec.provider]).rstrip("/")
        if spec.provider == "anthropic":
            self._address = f"{self._address.removesuffix('/v1')}/v1"  # its SDK's base_url leaves that out
        self._headers = {"content-type": "application/json", **self._credentials()}
        client = HttpClient(spec.timeout_s, resources.stopping, resources.rate_limits)
        self._client = stack.enter_context(closing(client))
        self._lock = threading.Lock()
        self._has_answered = False
        self._failures = 0

    def _credentials(self) -> dict[str, str]:
        for name in self._spec.secret_names():
            key = self._resources.host.environ.get(name, "").strip()
            if not key:
                fix = "Set it; in a workflow, pass the secret under the step's `env`."
                message = f"{self._spec.criterion} needs the variable {name}, which is not set. {fix}"
                raise CannotRun(message, reason="missing_secrets")
            if not (key.isascii() and key.isprintable()):
                raise CannotRun(
                    f"{name} holds a line break or another character that no key has. Set it again."
                )
            if self._spec.provider == "anthropic":
                return {"x-api-key": key, "anthropic-version": "2023-06-01"}
            return {"authorization": f"Bearer {key}"}
        return {}

    def post(self, path: str, body: Json) -> Json:
        try:
            response = self._send(path, body)
        except httpx.RequestError as error:
            if isinstance(error, httpx.ConnectError) and not self._has_answered:
                raise self._fatal(
                    "cannot be reached. Check base_url, and that it is running", str(error)
                ) from None
            kind = "timeout" if isinstance(error, httpx.TimeoutException) else "connection error"
            raise self._unavailable(kind, str(error) or f"no reply in {self._spec.timeout_s:g} s") from None
        self._has_answered = True
        if not response.is_success:
            raise self._refused(response)
        self._failures = 0
        try:
            return response.json()
        except (ValueError, RecursionError):
            raise NoVerdict("invalid reply", "the provider's reply is not JSON") from None

    def _send(self, path: str, body: Json) -> httpx.Response:
        request = JsonRequest(self._address + path, body, self._headers)
        exchange = self._client.send(request, lambda: self._resources.budget.allow("judge"), _is_temporary)
        if isinstance(exchange.received, httpx.RequestError):
            raise exchange.received
        return exchange.received

    def _refused(self, response: httpx.Response) -> Exception:
        status, said = response.status_code, response.text
        kind = f"HTTP {status}"
        if _is_billing(response):
            return self._fatal(f"reports no credit or quota left ({kind}). Check the account's billing", said)
        if status in (401, 403) or (status == 400 and _BAD_KEY.search(said)):
            variable = "".join(self._spec.secret_names()) or "api_key_env"
            return self._fatal(f"refused the key ({kind}). Check {variable}", said)
        if status in (404, 405) or response.is_redirect or (status == 400 and _BAD_MODEL.search(said)):
            return self._fatal(f"has no such model or address ({kind}). Check model and base_url", said)
        if status == 429 and (wait := asked_wait(response) or 0) > LONGEST_PAUSE_S:
            return self._fatal(f"asks for a wait of {wait / 60:.0f} minutes ({kind}). Rerun after that", said)
        # A prompt too long for the model's context is the fault of one case, even if a limit is named.
        if status in (400, 422) and "context" not in said and (setting := _SETTINGS.search(said)):
            return self._fatal(f"does not accept {setting[0]} ({kind}). {_fix(setting[0])}", said)
        if status in (408, 429) or status >= 500:
            return self._unavailable(kind, said)
        return NoVerdict(kind, said)

    def _unavailable(self, kind: str, said: str) -> Exception:
        with self._lock:
            self._failures += 1
        if self._failures >= _OUTAGE:
            return self._fatal(f"failed {_OUTAGE} calls in a row ({kind}). Rerun when it is back", said)
        return NoVerdict(kind, said)

    def _fatal(self, problem: str, said: str) -> CannotRun:
        message = (
            f"The model behind {self._spec.criterion} ({self._spec.model} at {self._address}) {problem}."
        )
        return CannotRun(message, self._resources.redact(said)[:2000])


def _is_temporary(received: ResponseOrError) -> bool:
    if isinstance(received, httpx.Response) and _is_billing(received):
        return False
    return is_temporary(received)


def _is_billing(response: httpx.Response) -> bool:
    return response.status_code == 402 or (response.is_client_error and bool(_BILLING.search(response.text)))


def _fix(setting: str) -> str:
    if setting in ("response_format", "output_config"):
        return "Choose a model with structured output"
    return "Remove it from the evaluator" + (", or change max_tokens_field" if "tokens" in setting else "")
