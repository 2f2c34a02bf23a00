"""The action's inputs and the runner's variables, read once."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, Field, ValidationError

from oloproof_action.base.values import ABSENT, Json, dig
from oloproof_action.errors import ConfigError
from oloproof_action.github.payloads import workflow_file
from oloproof_action.host import is_runner_credential
from oloproof_action.records import parse_shard

_Path = Annotated[str, Field(pattern=r"^.+$", description="a path")]


class Inputs(BaseModel, frozen=True, regex_engine="python-re", defer_build=True):
    """The inputs of action.yml. Each description completes the sentence "Set it to"."""

    config: _Path = "oloproof.yaml"
    name: str = Field(
        default="oloproof",
        pattern=r"^(?!.*--)\w[\w ./:()-]{0,79}$",  # `--` could end the HTML comment that holds it
        description="up to 80 letters, digits, spaces and . / : ( ) -",
    )
    check: Literal["status", "check-run", "none"] = Field(
        default="status", description="status, check-run or none"
    )
    comment: bool = Field(default=True, description="true or false")
    mode: Literal["auto", "evaluate", "publish"] = Field(
        default="auto", description="auto, evaluate or publish"
    )
    store: _Path = ".oloproof-action"
    main_store: _Path = ".oloproof-main"
    evidence: _Path = "oloproof-evidence"
    shard: str = ""
    # Empty unless the workflow uploads the HTML report.
    report_url: str = Field(default="", pattern=r"^(https?://[^\s<>()]+)?$", description="a web address")


# All else in an event is optional.
_NEEDED = {
    "pull_request": ["pull_request.head.sha"],
    "pull_request_target": ["pull_request.head.sha"],
    "merge_group": ["merge_group.head_sha"],
    "workflow_run": ["workflow_run.id", "workflow_run.head_sha"],
    "issue_comment": ["issue.number", "comment.id", "comment.body", "comment.user.login"],
}


class Settings(Inputs, frozen=True):
    """The inputs, and what the runner says about the job."""

    input_errors: str  # empty if there are none
    token: str = Field(repr=False)
    environ: Mapping[str, str] = Field(repr=False)  # without the token
    event: str
    payload: Json = Field(repr=False)
    repository: str
    api_url: str
    server_url: str
    workspace: Path
    sha: str
    run_id: int
    run_attempt: int
    workflow: str | None  # the running workflow's file, from the repository's root

    @property
    def publishes_bundles(self) -> bool:
        return self.mode == "publish" or self.event == "workflow_run"

    @property
    def run_url(self) -> str:
        return f"{self.server_url}/{self.repository}/actions/runs/{self.run_id}"


def read_settings(environ: Mapping[str, str]) -> Settings:
    given = {name: value for name, value in environ.items() if value}
    for name in ("GITHUB_EVENT_NAME", "GITHUB_REPOSITORY", "GITHUB_EVENT_PATH"):
        if name not in given:
            raise ConfigError(
                f"{name} is not set. `github` runs inside GitHub Actions; elsewhere, use `compare`."
            )
    event = given["GITHUB_EVENT_NAME"]
    repository = given["GITHUB_REPOSITORY"]
    workflow = workflow_file(given.get("GITHUB_WORKFLOW_REF", "").removeprefix(f"{repository}/"))
    workspace = Path(given.get("GITHUB_WORKSPACE", ".")).resolve()
    token = given.get("INPUT_GITHUB_TOKEN", "").strip() or given.get("GITHUB_TOKEN", "")

    passed_on = {}
    for name, value in environ.items():
        if not is_runner_credential(name) and without_token(value, token) == value:
            passed_on[name] = value
    inputs, errors = _read_inputs(environ)
    inputs["config"] = _config_file(workspace, inputs["config"])
    return Settings.model_construct(
        **inputs,
        input_errors=" ".join(errors),
        token=token,
        environ=passed_on,
        event=event,
        payload=_read_payload(event, Path(given["GITHUB_EVENT_PATH"])),
        repository=repository,
        api_url=given.get("GITHUB_API_URL", "https://api.github.com").rstrip("/"),
        server_url=given.get("GITHUB_SERVER_URL", "https://github.com").rstrip("/"),
        workspace=workspace,
        sha=given.get("GITHUB_SHA", ""),
        run_id=int(given.get("GITHUB_RUN_ID", 0)),
        run_attempt=int(given.get("GITHUB_RUN_ATTEMPT", 1)),
        workflow=workflow or None,
    )


def _read_inputs(environ: Mapping[str, str]) -> tuple[dict[str, Json], list[str]]:
    """Return every input by its name, and what is wrong with them.

    A bad input falls back to its default, so that the job can still post a status that reports it.
    """
    given: dict[str, Json] = {}
    for name in Inputs.model_fields:
        if value := environ.get(f"INPUT_{name.upper()}", "").strip():
            given[name] = value
    errors = []
    try:
        if parse_shard(given.get("shard", ""), "The input `shard`") and given.get("mode") == "publish":
            raise ConfigError("`mode: publish` reads every shard's bundle. Remove the input `shard`.")
    except ConfigError as error:
        del given["shard"]
        errors.append(str(error))
    try:
        Inputs.model_validate(given)
    except ValidationError as invalid:
        for fault in invalid.errors():
            name = str(fault["loc"][0])
            wanted = Inputs.model_fields[name].description
            errors.append(f"The input `{name}` is '{given.pop(name)}'. Set it to {wanted}.")
    if "shard" in given:
        given["mode"] = "evaluate"
    return dict(Inputs.model_validate(given)), errors


def _read_payload(event: str, file: Path) -> Json:
    try:
        payload = json.loads(file.read_bytes())
    except (OSError, ValueError) as error:
        raise ConfigError(f"The event at GITHUB_EVENT_PATH cannot be read: {error}") from None
    for path in _NEEDED.get(event, ()):
        if dig(payload, path) in (ABSENT, None):
            raise ConfigError(f"The `{event}` event has no `{path}`. Check the file at GITHUB_EVENT_PATH.")
    return payload


def _config_file(workspace: Path, config: str) -> str:
    """Return the config's path from the workspace. The input may name its folder."""
    path = workspace / config
    # A comment's job has no checkout, so there the suffix alone tells a file from a folder.
    if path.suffix not in (".yaml", ".yml") and not path.is_file():
        path /= "oloproof.yaml"
    return os.path.relpath(path, workspace)


def without_token(text: str, token: str) -> str:
    """Return the text with the token masked."""
    # A stand-in such as `x` or `dummy`, given to a local workflow engine, also occurs in ordinary text.
    is_stand_in = len(token) < 8
    if not token or (is_stand_in and text != token):
        return text
    return text.replace(token, "***")
