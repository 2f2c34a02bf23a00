"""What every section of the two YAML files has in common."""

from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, FiniteFloat, model_validator
from pydantic_core import PydanticCustomError

from oloproof_action.base.values import Json
from oloproof_action.records import Range


class Section(BaseModel):
    # The text under a field is its help in an editor; schemas/generate.py collects it.
    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        defer_build=True,
    )

    def identity(self, keys: set[str] | None = None) -> Json:
        """Return what a fingerprint or a hash covers of this section, or of these keys of it.

        Keys at their default are left out, so that adding a key to the format discards nothing stored.
        """
        return self.model_dump(mode="json", include=keys, exclude_defaults=True)

    @model_validator(mode="before")
    @classmethod
    def _has_only_known_keys(cls, written: Json) -> Json:
        """Refuse an unknown key together with the known ones, which pydantic's own error leaves out."""
        if not isinstance(written, dict):
            return written
        keys = [str(info.validation_alias or name) for name, info in cls.model_fields.items()]
        for key in written:
            if key not in keys:
                raise PydanticCustomError("unknown_key", "unknown key '{key}'", {"key": key, "keys": keys})
        return written


def _ascending(bounds: Range) -> Range:
    if bounds[0] >= bounds[1]:
        raise ValueError("a range is [lowest, highest], such as [0, 10]")
    return bounds


def listed(names: str | list[str]) -> list[str]:
    return [names] if isinstance(names, str) else names


Name = Annotated[str, Field(min_length=1)]
Names = Name | list[Name]
ScoreRange = Annotated[tuple[FiniteFloat, FiniteFloat], AfterValidator(_ascending)]
