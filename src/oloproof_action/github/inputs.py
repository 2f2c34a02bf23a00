"""The action's inputs, as action.yml lists them."""

from collections.abc import Mapping
from typing import Annotated, Literal

from pydantic import BaseModel, Field, ValidationError

from oloproof_action.errors import ConfigError
from oloproof_action.records import Shard, parse_shard

Check = Literal["status", "check-run", "none"]
Mode = Literal["auto", "evaluate", "publish"]
_Path = Annotated[str, Field(pattern=r"^.+$", description="a path")]


class Inputs(BaseModel, frozen=True, regex_engine="python-re"):
    """Each description completes the sentence "Set it to"."""

    config: _Path = "oloproof.yaml"
    name: str = Field(
        default="oloproof",
        pattern=r"^(?!.*--)\w[\w ./:()-]{0,79}$",  # `--` could end the HTML comment that holds it
        description="up to 80 letters, digits, spaces and . / : ( ) -",
    )
    check: Check = Field(default="status", description="status, check-run or none")
    comment: bool = Field(default=True, description="true or false")
    mode: Mode = Field(default="auto", description="auto, evaluate or publish")
    store: _Path = ".oloproof-action"
    main_store: _Path = ".oloproof-main"
    evidence: _Path = "oloproof-evidence"
    shard: str = Field(default="", pattern=r"^.*$", description="I/N")
    report_url: str = Field(default="", pattern=r"^(https?://[^\s<>()]+)?$", description="a web address")

    def parse_shard(self) -> Shard | None:
        shard = parse_shard(self.shard, "The input `shard`")
        if shard and self.mode == "publish":
            raise ConfigError("`mode: publish` reads every shard's bundle. Remove the input `shard`.")
        return shard


def read_inputs(environ: Mapping[str, str]) -> tuple[Inputs, list[str]]:
    """Returns the inputs, and what is wrong with them.

    A bad input falls back to its default, so that the job can still post a status that reports it.
    """
    given = {}
    for name in Inputs.model_fields:
        value = environ.get(f"INPUT_{name.upper()}", "").strip()
        if value:
            given[name] = value
    errors = []
    try:
        Inputs.model_validate(given)
    except ValidationError as invalid:
        for error in invalid.errors():
            name = str(error["loc"][0])
            value = given.pop(name)
            wanted = Inputs.model_fields[name].description
            errors.append(f"The input `{name}` is '{value}'. Set it to {wanted}.")
    return Inputs.model_validate(given), errors
