"""The `system` section of oloproof.yaml: how to call the system under test."""

import re
from collections.abc import Mapping
from fnmatch import fnmatchcase
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, PositiveFloat, field_validator, model_validator

from oloproof_action.base.credentials import is_credential_name
from oloproof_action.host import is_runner_credential
from oloproof_action.suite.model import Name, Names, ScoreRange, Section
from oloproof_action.suite.targets import FunctionName
from oloproof_action.suite.variables import credential_headers, required_in, variables_in

SIDE = re.compile(r"(?<!\$)\{side\}")


def is_address(text: str) -> bool:
    try:
        parts = urlsplit(text.strip())
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False


def _is_variable_name(name: str) -> str:
    if not name.isidentifier():
        raise ValueError("give only the variable's name, such as OPENAI_API_KEY")
    return name


def _is_variable_pattern(pattern: str) -> str:
    if not pattern.replace("*", "").replace("_", "").isalnum():
        raise ValueError("give a variable's name, or a part of one with *, such as AWS_*")
    return pattern


def _has_no_nul(value: str | list[str]) -> str | list[str]:
    if "\0" in "".join(value):
        raise ValueError("this holds a NUL character (\\0), which no program can be given. Remove it")
    return value


def _is_a_part_of_a_message(pattern: str) -> str:
    import regex  # slow to load, and few configs have a pattern

    try:
        left = regex.sub(pattern, "", "Please refund order 42, and thank you.")
    except regex.error as error:
        raise ValueError(f"this is no regular expression: {error}") from None
    if not any(map(str.isalpha, left)):
        raise ValueError("this swallows a whole message, so no edit would count. Match only what drifts")
    return pattern


_NO_NUL = AfterValidator(_has_no_nul)

Command = Annotated[Name | Annotated[list[str], Field(min_length=1)], _NO_NUL]
Variable = Annotated[str, AfterValidator(_is_variable_name)]
VariablePattern = Annotated[str, AfterValidator(_is_variable_pattern)]


class HttpSpec(Section):
    url: Name
    """Gets each input as its JSON body. {port} is the port that `start` was given."""
    method: Literal["POST", "GET", "PUT"] = "POST"
    output_path: str | None = None
    """Where the answer is in the response, as a dotted path."""
    headers: dict[str, str] = {}
    start: Command | None = None
    """Serves this side's checkout on {port}. A comparison needs it."""
    version: str | None = None
    """Without `start`, answers are reused only while this stays the same."""


class ResultsSpec(Section):
    command: Command
    """Runs your eval tool, which writes its results to {output} or to `file`."""
    file: Names = []
    """Where the command writes, if not to {output}: paths or patterns. Only what a run wrote is read."""
    rows: Name | None = None
    """For a JSON object with several lists: the dotted key of the one that has a row for each case."""
    format: str | None = None
    """Left out, the format is recognised by the file's content."""
    id: Names = []
    """For a wide table or JSON lines: the column that names each case, or several that do together."""
    score: Names = []
    """For a wide table or JSON lines: the columns that hold scores."""
    optional: list[Name] = []
    """Those of `score` that only some cases have. A case must have each on both sides, or on neither."""
    passing: dict[Name, list[Name]] = {}
    """For a `score` in words, those that pass, as in {verdict: [correct]}. Any other word fails."""
    range: ScoreRange | dict[str, ScoreRange] | None = None
    """Of the scores in the file, if not 0 to 1: one for all, or each score's own by its name."""
    timeout_s: PositiveFloat = 3600
    own_copy: list[Name] = []
    """Files of suite_paths that also hold the prompt or the model. Each side runs its own copy."""


class SystemSpec(Section):
    callable: FunctionName | None = None
    """A Python function as module:function, sync or async."""
    command: Command | None = None
    """A program that is started for each case: JSON in, JSON or text out."""
    http: HttpSpec | None = None
    results: ResultsSpec | None = None
    setup: Command | None = None
    """Installs a side's dependencies, in its own virtualenv."""
    prepare: Command | None = None
    """Loads a side's state, such as a database, before its calls. {side} is `base` or `head`."""
    exclusive: bool | None = None
    """The sides take turns, and load their state again at each. Left out, they do wherever they could
    share a database or the like."""
    paths: list[Annotated[Name, _NO_NUL]] = []
    """The files that the system consists of, as git pathspecs. Left out, the whole repository."""
    env: dict[Variable, Annotated[str, _NO_NUL]] = {}
    """Variables are expanded as in a shell, and so is {side}. The values are part of the fingerprint."""
    secrets: list[Variable] = []
    """Variables that are passed on from outside and redacted everywhere."""
    optional_secrets: list[VariablePattern] = []
    """Like `secrets`, but only where they are set. Patterns such as AWS_* work."""
    output: Literal["json", "text"] | None = None
    """`json`: text is parsed, and fails if it cannot be. `text`: it is never parsed."""
    drop_reasoning: bool | None = None
    """A leading thought, such as a <think> block, is left out of grading unless this is false."""
    replay: bool | list[Name] = False
    """Gives a request that the model has answered the same reply. `true` covers the usual providers; a list
    adds your own, by address or by a variable that `env` sets."""
    replay_ignore: list[Annotated[Name, AfterValidator(_is_a_part_of_a_message)]] = []
    """Regular expressions for text, such as today's date, that does not make a request a new one."""
    seed_field: Name | None = None
    """An input key for a seed that both sides share."""
    timeout_s: PositiveFloat = 60
    version: str | None = None
    """Change it to stop earlier answers from being reused."""
    artifacts: dict[str, str] = {}
    """Where an output holds its retrieved documents, citations or tool calls, as dotted paths."""

    @property
    def commands(self) -> list[str | list[str]]:
        """Every command that is run for a side."""
        commands = [self.setup, self.prepare, self.command]
        if self.http:
            commands.append(self.http.start)
        if self.results:
            commands.append(self.results.command)
        return [command for command in commands if command]

    @property
    def required_secrets(self) -> list[str]:
        """The secrets without which the system cannot run."""
        return [*self.secrets, *required_in(self._credential_headers)]

    @property
    def secret_names(self) -> list[str]:
        """The secrets that the config names outright, those in credential headers included."""
        optional = [name for name in self.optional_secrets if "*" not in name]
        return [*self.secrets, *variables_in(self._credential_headers), *optional]

    def optional_secrets_in(self, environ: Mapping[str, str]) -> list[str]:
        """Return the optional secrets that are set. On GitHub, one that does not exist is set, but empty."""
        names = []
        for pattern in self.optional_secrets:
            names += sorted(name for name in environ if fnmatchcase(name, pattern))
        return [name for name in names if environ[name] and not is_runner_credential(name)]

    def unset_secrets(self, environ: Mapping[str, str]) -> list[str]:
        """Return the secrets, patterns of secrets and credentials in `env` for which nothing is set."""
        in_env = filter(is_credential_name, variables_in("\n".join(self.env.values())))
        patterns = [*self.secret_names, *self.optional_secrets, *in_env]
        set_names = [name for name, value in environ.items() if value]
        unset = []
        for pattern in dict.fromkeys(patterns):
            if not any(fnmatchcase(name, pattern) for name in set_names):
                unset.append(pattern)
        return unset

    @property
    def fingerprinted_variables(self) -> set[str]:
        """The outside variables whose values reach the system, apart from secrets, which may rotate."""
        texts = list(self.env.values())
        if self.http:
            texts += [self.http.url, *self.http.headers.values()]
        return set(variables_in("\n".join(texts))) - set(self.secret_names)

    @property
    def _credential_headers(self) -> str:
        """The values of the headers that plainly carry a credential, one a line."""
        return credential_headers(self.http.headers) if self.http else ""

    @field_validator("replay", mode="before")
    @classmethod
    def _is_a_switch_or_a_list(cls, value: object) -> object:
        if not isinstance(value, bool | list):
            raise ValueError("give true, false, or a list such as [LLM_URL, https://gateway.example]")
        return value

    @model_validator(mode="after")
    def _can_be_replayed(self) -> Self:
        if self.replay and self.http and not self.http.start:
            raise ValueError(
                "replay needs http.start: a server that is already up cannot be led to the relay"
            )
        if isinstance(self.replay, list):
            for entry in self.replay:
                is_variable = self.env.get(entry) or entry in self.secrets
                if not (is_address(entry) or is_variable):
                    raise ValueError(
                        f"replay has {entry}, which names no host: give an address such as "
                        "https://gateway.example, or a variable that `env` sets to one"
                    )
        return self

    @model_validator(mode="after")
    def _is_one_usable_kind(self) -> Self:
        kinds = [self.callable, self.command, self.http, self.results]
        if sum(kind is not None for kind in kinds) != 1:
            raise ValueError("give exactly one of callable, command, http and results")
        if self.results and (self.output or self.drop_reasoning):
            raise ValueError("output and drop_reasoning do not apply to results, which your tool has graded")
        if self.results and not self.results.file and "{output}" not in str(self.results.command):
            raise ValueError("results.command must write its results to {output}, or to a results.file")
        if self.http and not self.http.url.startswith(("http://", "https://", "${")):
            raise ValueError("http.url must start with http:// or https://")
        if self.http and "{port}" in self.http.url and not self.http.start:
            raise ValueError("http.url has {port}, so http.start must give the command that serves it")
        return self
