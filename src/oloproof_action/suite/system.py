"""The `system` section of oloproof.yaml: how to call the system under test."""

from typing import Literal, Self

from pydantic import PositiveFloat, model_validator

from oloproof_action.suite.model import Name, Section

Command = Name | list[str]


class HttpSpec(Section):
    url: Name
    method: Literal["POST", "GET", "PUT"] = "POST"
    output_path: str | None = None
    headers: dict[str, str] = {}
    start: Command | None = None
    version: str | None = None


class ResultsSpec(Section):
    command: Command
    format: str | None = None


class SystemSpec(Section):
    callable: Name | None = None
    command: Command | None = None
    http: HttpSpec | None = None
    results: ResultsSpec | None = None
    setup: Command | None = None
    paths: list[Name] = []
    env: dict[str, str] = {}
    secrets: list[Name] = []
    seed_field: str | None = None
    timeout_s: PositiveFloat = 60
    version: str | None = None
    artifacts: dict[str, str] = {}

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if sum(kind is not None for kind in (self.callable, self.command, self.http, self.results)) != 1:
            raise ValueError("give exactly one of callable, command, http and results")
        return self
