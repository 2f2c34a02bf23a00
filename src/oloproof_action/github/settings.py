"""The action's inputs and the runner's variables, read once."""

import json
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from oloproof_action.errors import ConfigError
from oloproof_action.records import Shard, parse_shard
from oloproof_action.values import ABSENT, Json, dig

_PATH = r".+", "a path"
# Each input's default, the pattern of its values, and that pattern in words.
INPUTS = {
    "config": ("oloproof.yaml", *_PATH),
    "name": ("oloproof", r"(?!.*--)\w[\w ./:()-]{0,79}", "up to 80 letters, digits, spaces and . / : ( ) -"),
    "check": ("status", "status|check-run|none", "status, check-run or none"),
    "comment": ("true", "(?i:true|false)", "true or false"),
    "mode": ("auto", "auto|evaluate|publish", "auto, evaluate or publish"),
    "store": (".oloproof-action", *_PATH),
    "evidence": ("oloproof-evidence", *_PATH),
    "shard": ("", ".+", "I/N"),
}
# All else in an event is optional.
_NEEDED = {
    "pull_request": ["pull_request.head.sha"],
    "pull_request_target": ["pull_request.head.sha"],
    "merge_group": ["merge_group.head_sha"],
    "workflow_run": ["workflow_run.id", "workflow_run.head_sha"],
    "issue_comment": ["issue.number", "comment.id", "comment.body", "comment.user.login"],
}
# What would let users' code speak for this job: inputs, the runner's own tokens and its command files.
_PRIVATE = re.compile(r"INPUT_.*|ACTIONS_.*|GITHUB_(TOKEN|OUTPUT|ENV|PATH|STATE|STEP_SUMMARY)")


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
    check: str
    comment: bool
    mode: str
    store: str
    evidence: str
    shard: Shard | None
    fault: str | None  # a bad input falls back to its default, so that the job can still report it

    @property
    def publishes_bundles(self) -> bool:
        return self.mode == "publish" or self.event == "workflow_run"

    @property
    def run_url(self) -> str:
        return f"{self.server_url}/{self.repository}/actions/runs/{self.run_id}"


def read_settings(environ: Mapping[str, str]) -> Settings:
    given = {name: value for name, value in environ.items() if value}
    try:
        event, repository = given["GITHUB_EVENT_NAME"], given["GITHUB_REPOSITORY"]
        payload = json.loads(Path(given["GITHUB_EVENT_PATH"]).read_bytes())
    except KeyError as error:
        raise ConfigError(
            f"{error.args[0]} is not set. `github` runs inside GitHub Actions; elsewhere, use `compare`."
        ) from None
    except (OSError, ValueError) as error:
        raise ConfigError(f"The event at GITHUB_EVENT_PATH cannot be read: {error}") from None
    if absent := [path for path in _NEEDED.get(event, ()) if dig(payload, path) in (ABSENT, None)]:
        raise ConfigError(f"The `{event}` event has no `{absent[0]}`. Check the file at GITHUB_EVENT_PATH.")
    inputs, fault = _read_inputs(environ)
    try:
        shard = parse_shard(inputs["shard"], "The input `shard`")
    except ConfigError as error:
        shard, fault = None, str(error)
    if shard and inputs["mode"] == "publish":
        shard, fault = None, "`mode: publish` reads every shard's bundle. Remove the input `shard`."
    token = environ.get("INPUT_GITHUB_TOKEN", "").strip() or given.get("GITHUB_TOKEN", "")
    workflow = given.get("GITHUB_WORKFLOW_REF", "").removeprefix(f"{repository}/").partition("@")[0]
    workspace = Path(given.get("GITHUB_WORKSPACE", ".")).resolve()
    config = workspace / inputs["config"]
    if config.suffix not in (".yaml", ".yml") and not config.is_file():  # a folder; comment jobs cannot look
        config /= "oloproof.yaml"
    return Settings(
        token=token,
        environ={
            name: value
            for name, value in environ.items()
            if not _PRIVATE.fullmatch(name) and without_token(value, token) == value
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
        config=os.path.relpath(config, workspace),
        name=inputs["name"],
        check=inputs["check"],
        comment=inputs["comment"].lower() == "true",
        mode="evaluate" if shard else inputs["mode"],
        store=inputs["store"],
        evidence=inputs["evidence"],
        shard=shard,
        fault=fault,
    )


def _read_inputs(environ: Mapping[str, str]) -> tuple[dict[str, str], str | None]:
    inputs, faults = {}, []
    for name, (default, pattern, wanted) in INPUTS.items():
        value = environ.get(f"INPUT_{name.upper()}", "").strip()
        if value and not re.fullmatch(pattern, value):
            faults.append(f"The input `{name}` is '{value}'. Set it to {wanted}.")
            value = ""
        inputs[name] = value or default
    return inputs, " ".join(faults) or None


def without_token(text: str, token: str) -> str:
    # A stand-in such as `x` or `dummy`, given to a local workflow engine, also occurs in ordinary text.
    return text.replace(token, "***") if len(token) >= 8 or text == token != "" else text
