"""What every model of the JSON result shares. schemas/generate.py adds to it before they are declared."""

from pydantic import BaseModel, ConfigDict


class JsonModel(BaseModel):
    model_config = ConfigDict(frozen=True, from_attributes=True, allow_inf_nan=False, defer_build=True)
