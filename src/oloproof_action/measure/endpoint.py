"""A provider over HTTP. A fault of one call leaves a judgment missing; one of all calls ends the run."""

import json
import threading
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing

import httpx

from oloproof_action.base.credentials import is_credential_name
from oloproof_action.base.values import ABSENT, Json
from oloproof_action.errors import CannotRun, Cause
from oloproof_action.measure.paid import NoVerdict, Rejected
from oloproof_action.providers.errors import ProviderError, asked_wait, can_never_fit, error_in, read_error
from oloproof_action.providers.http import HttpClient, JsonRequest, ResponseOrError, is_temporary, read_whole
from oloproof_action.providers.known import addresses_in_env, is_given, provider_of_key
from oloproof_action.providers.rate_limits import LONGEST_PAUSE_S
from oloproof_action.providers.replies import Reply, read_reply
from oloproof_action.resources import Resources
from oloproof_action.suite.evaluators import AsksModel, is_plain_address
from oloproof_action.suite.system import SystemSpec
from oloproof_action.suite.variables import credential_headers, expand, required_in

_ADDRESSES = {"openai": "https://api.openai.com/v1", "anthropic": "https://api.anthropic.com/v1"}
_LOOPBACK = {"localhost", "127.0.0.1", "::1", "0.0.0.0"}
_OUTAGE = 20  # calls in a row that failed after all their retries

_SETTINGS = ("temperature", "max_tokens", "max_completion_tokens")

# Some providers answer 400, with no code, where most answer 401, 402 or 404. Only their words then tell.
_NO_CREDIT = (
    *("credit balance", "api usage limit", "key limit exceeded"),
    *("budget exceeded", "budget has been exceeded"),
)
_BAD_KEY = ("api key not valid", "api key invalid", "api key expired", "valid api key", "incorrect api key")
_BAD_MODEL = ("invalid model", "model not found", "not a valid model")
_BAD_FORMAT = (
    *("response format", "response schema", "output config", "output format"),
    *("json schema", "json object", "json mode", "structured output"),
)
_WORKSPACE_HEADER = "anthropic-workspace-id"


class FormatRefused(Rejected):
    """The provider does not offer the way in which the request asked for JSON."""


class Endpoint:
    def __init__(self, spec: AsksModel, system: SystemSpec, resources: Resources, stack: ExitStack) -> None:
        self._spec = spec
        self._resources = resources
        # As written, since a variable's value may be private. None stands for the provider's own address.
        self._written_url = spec.base_url or _address_of_key(spec, system, resources.host.environ)
        self._base_url = self._expanded_base_url()
        url = self._base_url or _ADDRESSES[spec.provider]
        self._address = _api_root(url, spec.provider)
        self._headers = None if resources.replays_without_key else self._all_headers()
        client = HttpClient(spec.timeout_s, resources.stopping, resources.rate_limits)
        self._client = stack.enter_context(closing(client))
        self._lock = threading.Lock()
        self._was_reached = False
        self._has_succeeded = False
        self._failures_in_a_row = 0

    @property
    def route(self) -> list[Json]:
        """Return what decides, beside its name, which model answers. A gateway may choose it by a header."""
        headers = {}
        for name in self._spec.headers:
            if not is_credential_name(name):
                headers[name.lower()] = self._header(name)
        if headers:
            return [self._base_url, headers]
        return [self._base_url]

    def may_try_again(self) -> bool:
        """Count a further try against the budget, or refuse it."""
        return self._resources.budget.allow("judge")

    def post(self, path: str, body: Json) -> Reply:
        """Return the reply. Raises NoVerdict for a fault of this call, and CannotRun for a fault of all."""
        headers = self._all_headers() if self._headers is None else self._headers
        request = JsonRequest(self._address + path, body, headers, read_body=_read_body)
        received = self._client.send(request, self.may_try_again, _is_temporary).received
        if isinstance(received, httpx.RequestError):
            raise self._connection_fault(received)
        self._was_reached = True
        if not received.is_success:
            raise self._status_fault(received, body)
        self._has_succeeded = True
        self._failures_in_a_row = 0
        reply = read_reply(received.headers.get("content-type", ""), received.content)
        if reply.value is ABSENT and reply.text is None and not reply.stop:
            raise NoVerdict("invalid reply", "the provider's reply is not JSON")
        return reply

    def _expanded_base_url(self) -> str | None:
        written = self._written_url
        if written is None:
            return None
        url = expand(written, self._resources.host.environ).strip()
        if not is_plain_address(url):
            problem = f"The base_url of {self._spec.criterion}, {written}, is empty or not a plain address"
            raise CannotRun(f"{problem}. Set its variable to one such as http://localhost:11434/v1.")
        return url

    def _all_headers(self) -> dict[str, str]:
        self._check_secrets_are_set()
        key_headers = self._key_headers()
        declared = {name.lower(): self._header(name) for name in self._spec.headers}
        return key_headers | declared

    def _check_secrets_are_set(self) -> None:
        in_headers = required_in(credential_headers(self._spec.headers))
        for name in filter(None, [self._spec.key_variable, *in_headers]):
            if not self._resources.host.environ.get(name, "").strip():
                fix = "Set it; in a workflow, pass the secret under the step's `env`."
                message = f"{self._spec.criterion} needs the variable {name}, which is not set. {fix}"
                raise CannotRun(message, reason=Cause.MISSING_SECRETS)

    def _key_headers(self) -> dict[str, str]:
        variable = self._spec.key_variable
        if not variable:
            return {}
        key = _header_value(self._resources.host.environ[variable], variable)
        if self._spec.provider == "anthropic":
            return {"x-api-key": key, "anthropic-version": "2023-06-01"}
        return {"authorization": f"Bearer {key}"}

    def _header(self, name: str) -> str:
        value = expand(self._spec.headers[name], self._resources.host.environ)
        return _header_value(value, f"The header {name} of {self._spec.criterion}")

    def _connection_fault(self, error: httpx.RequestError) -> Exception:
        if isinstance(error, httpx.ConnectError) and not self._was_reached:
            problem = "cannot be reached. Check base_url, and that it is running"
            if httpx.URL(self._address).host in _LOOPBACK:
                problem += (
                    ". In the action, localhost is the action's own container: run the server under the "
                    "job's `services:`, and put the service's name in base_url"
                )
            return self._fatal(problem, str(error))
        kind = "timeout" if isinstance(error, httpx.TimeoutException) else "connection error"
        said = str(error) or f"no reply in {self._spec.timeout_s:g} s"
        return self._unavailable(kind, said)

    def _status_fault(self, response: httpx.Response, body: Json) -> Exception:
        status = response.status_code
        said = response.text
        kind = f"HTTP {status}"
        error = error_in(response)
        if error.is_flagged:
            return Rejected("refusal", f"the provider flagged this case ({kind}): {said}")
        if can_never_fit(response):
            return Rejected(kind, said)
        may_be_about_format = status in (400, 404, 422, 500, 501)
        if may_be_about_format and _says(error.field + error.message, _BAD_FORMAT):
            return FormatRefused(kind, said)
        self._check_the_account(response, error)
        # Every call has the same settings. Once one has worked, any other objection is to this case alone.
        if not self._has_succeeded:
            self._check_the_settings(response, error, body)
        if status in (403, 408, 429) or response.is_server_error:
            return self._unavailable(kind, said)
        if "output limit was reached" in error.message:  # OpenAI's 400 for a thought that used up max_tokens
            return Rejected("truncated", f"the reply was cut off: raise max_tokens. {error.message}")
        return Rejected(kind, said)

    def _check_the_account(self, response: httpx.Response, error: ProviderError) -> None:
        """Raise CannotRun for the faults that can begin at any time, and that every call would meet."""
        if _has_no_credit(response):
            self._stop(response, "reports no credit or quota left", "Check the account's billing")
        if 401 in (response.status_code, error.status):
            self._stop_for_the_key(response)
        wait = asked_wait(response) or 0
        if response.status_code == 429 and wait > LONGEST_PAUSE_S:
            self._stop(response, f"asks for a wait of {wait / 60:.0f} minutes", "Rerun after that")

    def _check_the_settings(self, response: httpx.Response, error: ProviderError, body: Json) -> None:
        """Raise CannotRun if the provider names one of the evaluator's settings as the fault."""
        status = response.status_code
        words = error.message if status in (400, 422) else ""
        if response.is_client_error and _WORKSPACE_HEADER in error.message:
            fix = f"Add `headers: {{{_WORKSPACE_HEADER}: ID}}` to the evaluator"
            self._stop(response, "needs a workspace for this key", fix)
        if status == 403 or _says(words, _BAD_KEY):
            self._stop_for_the_key(response)
        is_not_there = status in (404, 405) or error.status == 404 or response.is_redirect
        if is_not_there or _says(words, _BAD_MODEL):
            self._stop(response, "has no such model or address", "Check model and base_url")
        # One long case can run into a limit on tokens, so only the field at fault counts for those.
        setting = "temperature" if "temperature" in words else error.field
        if words and setting in _SETTINGS and setting in body and "context" not in words:
            other_fix = ", or change max_tokens_field" if "tokens" in setting else ""
            self._stop(response, f"does not accept {setting}", f"Remove it from the evaluator{other_fix}")

    def _stop_for_the_key(self, response: httpx.Response) -> None:
        variables = " and ".join(self._spec.secret_names()) or "api_key_env"
        self._stop(response, "refused the key", f"Check {variables}")

    def _stop(self, response: httpx.Response, cause: str, fix: str) -> None:
        raise self._fatal(f"{cause} (HTTP {response.status_code}). {fix}", response.text)

    def _unavailable(self, kind: str, said: str) -> Exception:
        with self._lock:
            self._failures_in_a_row += 1
        if self._failures_in_a_row >= _OUTAGE:
            return self._fatal(f"failed {_OUTAGE} calls in a row ({kind}). Rerun when it is back", said)
        return NoVerdict(kind, said)

    def _fatal(self, problem: str, said: str) -> CannotRun:
        address = self._written_url or self._address
        model = f"The model behind {self._spec.criterion} ({self._spec.model} at {address})"
        detail = self._resources.redact(said)[:2000]
        return CannotRun(f"{model} {problem}.", detail)


def _address_of_key(spec: AsksModel, system: SystemSpec, environ: Mapping[str, str]) -> str | None:
    """Return the variable that holds the address of this evaluator's key, as `${NAME}`.

    Return None if the key is for the provider's own address. Raises CannotRun where that is unclear.
    """
    key = spec.key_variable or ""
    owner = provider_of_key(key)
    if owner is None:
        return None
    fix = f"Give {spec.criterion} the `base_url` that this key belongs to."
    if owner.name.lower() != spec.provider:
        raise CannotRun(
            f"{spec.criterion} would send {key}, a key for {owner.name}, to {spec.provider}. {fix}"
        )
    variable = next((name for name in owner.addresses if environ.get(name, "").strip()), None)
    own_address = _ADDRESSES[spec.provider]
    address = _api_root(environ[variable], spec.provider) if variable else own_address
    if is_given(system, [key]):
        # To follow `system.env` would let a change to the system choose its own judge.
        for name, of_system in addresses_in_env(system, owner, environ).items():
            if not variable and _api_root(of_system, spec.provider) != own_address:
                raise CannotRun(
                    f"The system sends {key} to the {name} in its `env`, so it may be a gateway's key. {fix}"
                )
    if address == own_address:
        return None
    return f"${{{variable}}}"


def _api_root(base_url: str, provider: str) -> str:
    root = base_url.strip().rstrip("/")
    if provider == "anthropic":
        return f"{root.removesuffix('/v1')}/v1"  # its SDK's base_url leaves that out
    return root


def _header_value(text: str, source: str) -> str:
    value = text.strip()
    if not (value.isascii() and value.isprintable()):
        raise CannotRun(f"{source} holds a line break or another character that no key has. Set it again.")
    return value


def _read_body(response: httpx.Response, chunks: Iterator[bytes]) -> bytes:
    """Return the body. If a gateway sent an error with the status 200, give `response` the error's status.

    This happens within each try, so such an error is retried, paused for or fatal like any other.
    """
    body = read_whole(response, chunks)
    reported = read_reply(response.headers.get("content-type", ""), body).error
    if not (response.is_success and reported):
        return body
    response.status_code = read_error(reported).status or httpx.codes.BAD_GATEWAY
    return json.dumps(reported).encode()


def _is_temporary(received: ResponseOrError) -> bool:
    if isinstance(received, httpx.Response) and _has_no_credit(received):
        return False
    return is_temporary(received)


def _has_no_credit(response: httpx.Response) -> bool:
    if not response.is_client_error:
        return False
    error = error_in(response)
    if error.is_flagged:  # it may quote any words of the case
        return False
    return 402 in (response.status_code, error.status) or _says(error.message, _NO_CREDIT)


def _says(message: str, phrases: tuple[str, ...]) -> bool:
    """Return whether the message holds one of the phrases, as `json mode`, `JSON_MODE` or `jsonMode`."""
    letters = "".join(filter(str.isalpha, message.lower()))
    return any(phrase.replace(" ", "") in letters for phrase in phrases)
