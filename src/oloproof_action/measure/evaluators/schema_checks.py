"""Whether a user's JSON Schema can be used. Its libraries are slow to load, and few suites have one."""

from typing import Any

from oloproof_action.base.values import Json
from oloproof_action.measure.evaluator import CannotGrade


def check_schema(schema: dict[str, Json]) -> None:
    """Raise CannotGrade unless this is a valid schema that is whole in itself."""
    from jsonschema import Draft202012Validator, SchemaError
    from jsonschema.validators import validator_for
    from referencing import Registry, Resource
    from referencing.jsonschema import DRAFT202012

    dialect = validator_for({"$schema": str(schema.get("$schema"))}, Draft202012Validator)
    try:
        dialect.check_schema(schema)
    except SchemaError as error:
        fault = f"at {error.json_path}, {error.message[:200]}"
        raise CannotGrade(f"this is not a valid JSON Schema: {fault}. Correct it.", "schema") from None
    registry: Registry[Json] = Registry()  # empty, so that no $ref is ever fetched
    root = Resource.from_contents(schema, DRAFT202012)
    _check_references(root, registry.resolver_with_root(root))


def _check_references(schema: Any, resolver: Any) -> None:
    """Raise CannotGrade if the schema, or a part of it, refers to something outside itself."""
    from referencing.exceptions import Unresolvable

    keywords = schema.contents if isinstance(schema.contents, dict) else {}
    for keyword in ("$ref", "$dynamicRef"):
        target = keywords.get(keyword)
        if not target:
            continue
        try:
            resolver.lookup(target)
        except Unresolvable:
            fix = "Nothing is fetched: copy it under $defs, and refer to #/$defs/NAME."
            raise CannotGrade(f"{keyword} {target} is not in this schema. {fix}", "schema") from None
    for part in schema.subresources():
        _check_references(part, resolver.in_subresource(part))
