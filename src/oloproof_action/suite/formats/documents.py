"""The two YAML files as validated models that still know the line of each key."""

from collections.abc import Mapping
from functools import reduce
from operator import getitem
from typing import Generic, TypeVar

from msgspec import Struct
from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from oloproof_action.base.limits import MAX_CONFIG_BYTES
from oloproof_action.base.text import nearest
from oloproof_action.base.values import Json, as_text
from oloproof_action.errors import ConfigError
from oloproof_action.suite import compat
from oloproof_action.suite.config import Config
from oloproof_action.suite.formats.syntax import Location, decode
from oloproof_action.suite.formats.yaml_values import parse_yaml
from oloproof_action.suite.policy import Policy

T = TypeVar("T")
Model = TypeVar("Model", bound=BaseModel)


class Document(Struct, Generic[T], frozen=True):
    value: T
    path: str
    lines: Mapping[Location, int] = {}
    notices: list[str] = []

    def error(self, location: Location, message: str) -> ConfigError:
        """Return an error on the line of this key or, if it is not written, of the nearest key around it."""
        while location and location not in self.lines:
            location = location[:-1]
        return ConfigError(message, self.path, self.lines.get(location, 1))


def read_config(data: bytes, path: str) -> Document[Config]:
    raw = _parsed(data, path, "dataset, system and evaluators")
    for notice in compat.adapt_config(raw.value, raw.error):
        raw.notices.append(f"{path}: {notice}")
    return _validated(Config, raw)


def read_policy(data: bytes, path: str) -> Document[Policy]:
    raw = _parsed(data, path, "rules")
    for notice in compat.adapt_policy(raw.value, raw.error):
        raw.notices.append(f"{path}: {notice}")
    return _validated(Policy, raw)


def _parsed(data: bytes, path: str, needed: str) -> Document[Json]:
    value, lines = parse_yaml(decode(data, path, MAX_CONFIG_BYTES), path)
    if not isinstance(value, dict):
        raise ConfigError(f"this file needs {needed}, as `key: value`. `init` writes an example.", path, 1)
    return Document(value, path, lines)


def _validated(model: type[Model], raw: Document[Json]) -> Document[Model]:
    try:
        return Document(model.model_validate(raw.value), raw.path, raw.lines, raw.notices)
    except ValidationError as error:
        faults = error.errors()
    # `env: {DEBUG: true}` means the text "true".
    not_texts = [fault for fault in faults if fault["type"] == "string_type"]
    words = [fault for fault in not_texts if isinstance(fault["input"], bool)]
    for fault in words:
        *around, key = _written(fault, raw.value)
        section = reduce(getitem, around, raw.value)
        section[key] = as_text(fault["input"])
    if words:
        return _validated(model, raw)
    raise raw.error(*explain(raw.value, faults))


def explain(value: Json, faults: list[ErrorDetails]) -> tuple[Location, str]:
    """Return the most telling of pydantic's complaints: where it is, and what to do about it."""
    # A misspelt key may cause the other faults. Of a union's branches, the deepest came closest.
    unknown_keys = [fault for fault in faults if fault["type"] == "unknown_key"]
    fault = max(unknown_keys or faults, key=lambda fault: len(_written(fault, value)))
    location = _written(fault, value)
    context = fault.get("ctx", {})
    name = _dotted(location)
    within = f"{name}: " if name else ""
    given = as_text(fault["input"])[:60]
    match fault["type"]:
        case "unknown_key":
            location = (*location, context["key"])
            hint = (
                nearest(context["key"], context["keys"])
                or f" The keys here are {', '.join(context['keys'])}."
            )
            return location, f"unknown key '{_dotted(location)}'.{hint}"
        case "missing" if isinstance(fault["loc"][-1], str):
            return location, f"{within}'{fault['loc'][-1]}' is missing: add it"
        case "union_tag_not_found":
            return location, f"{within}'type' is missing: add it"
        case "union_tag_invalid":
            types = context["expected_tags"].replace("'", "")
            tag = context["tag"]
            hint = nearest(tag, types.split(", "))
            return (*location, "type"), f"unknown type '{tag}'.{hint} The types are {types}."
        case "value_error":
            return location, f"{within}{context['error']}"
        case "too_short" | "string_too_short" if context["min_length"] == 1:
            return location, f"{name} is empty: fill it in"
        case "model_type" | "dict_type" | "model_attributes_type":
            return location, f"{name} should hold `key: value` pairs, not '{given}'"
        case "list_type":
            return location, f"{name} should be a list, such as [a, b], not '{given}'"
        case "float_parsing":
            return location, f"{name} should be a number written like 0.05, not '{given}'"
    complaint = fault["msg"].removeprefix("Input ")
    return location, f"{name} {complaint}, not '{given}'"


def _dotted(location: Location) -> str:
    steps = (f"[{step}]" if isinstance(step, int) else f".{step}" for step in location)
    return "".join(steps).lstrip(".")


def _written(fault: ErrorDetails, value: Json) -> Location:
    """Return a fault's location without the steps that pydantic adds for a union's branches."""
    location: Location = ()
    is_tag = False
    for step in fault["loc"]:
        # An evaluator's type can also be the name of one of its keys.
        names_the_type = isinstance(value, dict) and value.get("type") == step
        is_tag = names_the_type and not is_tag
        if _holds(value, step) and not is_tag:
            location = (*location, step)
            value = value[step]
    return location


def _holds(value: Json, step: str | int) -> bool:
    if isinstance(value, list):
        return step in range(len(value))
    return isinstance(value, dict) and step in value
