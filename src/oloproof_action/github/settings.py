"""The action's inputs and the runner's variables, read once."""

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from oloproof_action.base.values import ABSENT, Json, dig
from oloproof_action.errors import ConfigError
from oloproof_action.github.inputs import Check, Mode, read_inputs
from oloproof_action.github.payloads import workflow_file
from oloproof_action.host import is_runner_credential
from oloproof_action.records import Shard

# All else in an event is optional.
_NEEDED = {
    "pull_request": ["pull_request.head.sha"],
    "pull_request_target": ["pull_request.head.sha"],
    "merge_group": ["merge_group.head_sha"],
    "workflow_run": ["workflow_run.id", "workflow_run.head_sha"],
    "issue_comment": ["issue.number", "comment.id", "comment.body", "comment.user.login"],
}


@dataclass(frozen=True)
class Settings:
    token: str = field(repr=False)
    environ: Mapping[str, str] = field(repr=False)  # without the token
    event: str
    payload: Json = field(repr=False)
    repository: str
    api_url: str
    server_url: str
    workspace: Path
    sha: str
    run_id: int
    run_attempt: int
    workflow: str | None  # the running workflow's file, from the repository's root
    config: str
    name: str
    check: Check
    comment: bool
    mode: Mode
    store: str
    main_store: str
    evidence: str
    shard: Shard | None
    report_url: str  # empty unless the workflow uploads the HTML report
    input_errors: str  # empty if there are none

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
    payload = _read_payload(event, Path(given["GITHUB_EVENT_PATH"]))
    repository = given["GITHUB_REPOSITORY"]
    workflow = workflow_file(given.get("GITHUB_WORKFLOW_REF", "").removeprefix(f"{repository}/"))
    workspace = Path(given.get("GITHUB_WORKSPACE", ".")).resolve()
    token = given.get("INPUT_GITHUB_TOKEN", "").strip() or given.get("GITHUB_TOKEN", "")

    inputs, errors = read_inputs(environ)
    try:
        shard = inputs.parse_shard()
    except ConfigError as error:
        shard = None
        errors.append(str(error))
    return Settings(
        token=token,
        environ={
            name: value
            for name, value in environ.items()
            if not is_runner_credential(name) and without_token(value, token) == value
        },
        event=event,
        payload=payload,
        repository=repository,
        api_url=given.get("GITHUB_API_URL", "https://api.github.com").rstrip("/"),
        server_url=given.get("GITHUB_SERVER_URL", "https://github.com").rstrip("/"),
        workspace=workspace,
        sha=given.get("GITHUB_SHA", ""),
        run_id=int(given.get("GITHUB_RUN_ID", 0)),
        run_attempt=int(given.get("GITHUB_RUN_ATTEMPT", 1)),
        workflow=workflow or None,
        config=_config_file(workspace, inputs.config),
        name=inputs.name,
        check=inputs.check,
        comment=inputs.comment,
        mode="evaluate" if shard else inputs.mode,
        store=inputs.store,
        main_store=inputs.main_store,
        evidence=inputs.evidence,
        shard=shard,
        report_url=inputs.report_url,
        input_errors=" ".join(errors),
    )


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
    """Returns the config's path from the workspace. The input may name its folder."""
    path = workspace / config
    # A comment's job has no checkout, so there the suffix alone tells a file from a folder.
    if path.suffix not in (".yaml", ".yml") and not path.is_file():
        path /= "oloproof.yaml"
    return os.path.relpath(path, workspace)


def without_token(text: str, token: str) -> str:
    """Returns the text with the token masked."""
    # A stand-in such as `x` or `dummy`, given to a local workflow engine, also occurs in ordinary text.
    is_stand_in = len(token) < 8
    if not token or (is_stand_in and text != token):
        return text
    return text.replace(token, "***")
