"""json_schema: whether an answer is valid. The schema must be whole in itself, since nothing is fetched."""

from collections.abc import Iterator
from typing import Any

from jsonschema import Draft202012Validator, SchemaError, ValidationError, validators
from referencing import Registry, Resource
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012

from oloproof_action.base.values import Json
from oloproof_action.measure.evaluator import PASSED, Answer, CannotGrade, Grade, failed, missing
from oloproof_action.measure.evaluators.patterns import PatternEvaluator
from oloproof_action.suite.evaluators import JsonSchemaSpec
from oloproof_action.suite.suite import Suite

_MESSAGE_CHARACTERS = 160

Errors = Iterator[ValidationError]


class JsonSchema(PatternEvaluator[JsonSchemaSpec]):
    """The keywords that hold patterns are our own, so that those run through `search` and its time limit."""

    checks_shape = True

    def __init__(self, spec: JsonSchemaSpec, suite: Suite) -> None:
        super().__init__(spec, suite)
        schema = spec.json_schema
        dialect = validators.validator_for({"$schema": str(schema.get("$schema"))}, Draft202012Validator)
        try:
            dialect.check_schema(schema)
        except SchemaError as error:
            fault = f"at {error.json_path}, {error.message[:200]}"
            raise CannotGrade(f"this is not a valid JSON Schema: {fault}. Correct it.", "schema") from None
        registry: Registry[Json] = Registry()  # empty, so that no $ref is ever fetched
        root = Resource.from_contents(schema, DRAFT202012)
        _check_references(root, registry.resolver_with_root(root))

        self._dialect_keywords = dialect.VALIDATORS
        keywords = {
            "pattern": self._pattern,
            "patternProperties": self._pattern_properties,
            "additionalProperties": self._additional_properties,
        }
        # A $ref to a schema that names its dialect would go back to that dialect's own keywords.
        unnamed = {keyword: value for keyword, value in schema.items() if keyword != "$schema"}
        timed_dialect = validators.extend(dialect, keywords)  # type: ignore[no-untyped-call]
        self._validator = timed_dialect(unnamed, registry=registry)

    def grade(self, answer: Answer) -> Grade:
        try:
            error = next(self._validator.iter_errors(answer.value), None)
        except TimeoutError:
            raise
        except RecursionError:
            return missing("evaluator error", "the schema refers to itself without end")
        except Exception as fault:  # such as a number too large to divide, or a pattern that is none
            cause = type(fault).__name__
            return missing("evaluator error", f"the schema cannot be applied to this answer ({cause})")
        if error is None:
            return PASSED
        message = error.message  # it starts with the value, which may be long, and ends with what is wrong
        if len(message) > _MESSAGE_CHARACTERS:
            message = "…" + message[1 - _MESSAGE_CHARACTERS :]
        return failed(f"{error.json_path}: {message}")

    def _pattern(self, validator: Any, pattern: str, value: Json, schema: Any) -> Errors:
        if isinstance(value, str) and not self.search(pattern, value):
            yield ValidationError(f"{value!r} does not match {pattern!r}")

    def _pattern_properties(self, validator: Any, patterns: Any, value: Json, schema: Any) -> Errors:
        for pattern, part in patterns.items():
            for key, item in self._matching(pattern, value).items():
                yield from validator.descend(item, part, path=key)

    def _additional_properties(self, validator: Any, allowed: Any, value: Json, schema: Any) -> Errors:
        """Apply the dialect's own keyword, with the keys that patterns cover given as properties."""
        covered = dict(schema.get("properties", {}))
        for pattern in schema.get("patternProperties", {}):
            covered |= self._matching(pattern, value)
        keyword = self._dialect_keywords["additionalProperties"]
        yield from keyword(validator, allowed, value, {"properties": covered})

    def _matching(self, pattern: str, value: Json) -> dict[str, Json]:
        """Return the properties of an object whose keys the pattern matches."""
        if not isinstance(value, dict):
            return {}
        return {key: item for key, item in value.items() if self.search(pattern, key)}


def _check_references(schema: Any, resolver: Any) -> None:
    """Raise CannotGrade if the schema, or a part of it, refers to something outside itself."""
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
