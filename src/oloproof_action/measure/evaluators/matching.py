"""Evaluators of an answer's form: exact_match, contains, regex and json_schema."""

import re

from jsonschema import Draft202012Validator, SchemaError
from jsonschema.validators import validator_for
from referencing import Registry, Resource
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012

from oloproof_action.measure.evaluator import Answer, CannotGrade, Evaluator, expectation, expected_text
from oloproof_action.measure.grades import PASSED, Grade, brief, failed, missing
from oloproof_action.records import Case
from oloproof_action.suite.evaluators import ContainsSpec, ExactMatchSpec, JsonSchemaSpec, RegexSpec
from oloproof_action.suite.formats.syntax import spellings
from oloproof_action.suite.formats.tables import same_cell
from oloproof_action.suite.suite import Suite
from oloproof_action.values import ABSENT, Json, as_text


class ExactMatch(Evaluator[ExactMatchSpec]):
    def expect(self, case: Case) -> Json:
        return expectation(self.spec, case)

    def grade(self, answer: Answer) -> Grade:
        case, expected, value = answer
        if _same(self._normal(expected), self._normal(value), case.untyped):
            return PASSED
        return failed(f"expected {brief(expected)}, got {brief(value)}")

    def _normal(self, value: Json) -> Json:
        if not isinstance(value, str):
            return value
        if self.spec.strip:
            value = value.strip()
        if self.spec.casefold:
            value = value.casefold()
        return value


def _same(expected: Json, value: Json, untyped: bool) -> bool:
    """Whether two values are equal in JSON, where 1 is 1.0 but, unlike in Python, is not true."""
    if isinstance(expected, str) and isinstance(value, str):
        return expected == value
    if isinstance(expected, dict) and isinstance(value, dict):
        fields = (_same(expected[key], value[key], untyped) for key in value)
        return expected.keys() == value.keys() and all(fields)
    if isinstance(expected, list) and isinstance(value, list):
        items = (_same(one, other, False) for one, other in zip(expected, value, strict=True))
        return len(expected) == len(value) and all(items)
    if expected == value:
        return isinstance(expected, bool) == isinstance(value, bool)
    return untyped and same_cell(expected, value)


class Contains(Evaluator[ContainsSpec]):
    def expect(self, case: Case) -> Json:
        if expected_text(self.spec, case) is ABSENT:
            return ABSENT
        return spellings(expectation(self.spec, case))

    def grade(self, answer: Answer) -> Grade:
        text = _text(answer.value)
        if any(spelling in text for spelling in answer.expected):
            return PASSED
        return failed(f"lacks {brief(answer.expected[0])}")


class Regex(Evaluator[RegexSpec]):
    def __init__(self, spec: RegexSpec, suite: Suite) -> None:
        super().__init__(spec, suite)
        self._search = re.compile(spec.pattern).search

    def grade(self, answer: Answer) -> Grade:
        found = self._search(_text(answer.value))
        if self.spec.pass_if == "match":
            return PASSED if found else failed(f"does not match {brief(self.spec.pattern)}")
        return failed(f"contains {brief(found[0])}") if found else PASSED


def _text(value: Json) -> str:
    return "" if value is None else as_text(value)


class JsonSchema(Evaluator[JsonSchemaSpec]):
    def __init__(self, spec: JsonSchemaSpec, suite: Suite) -> None:
        super().__init__(spec, suite)
        schema = spec.json_schema
        dialect = validator_for({"$schema": str(schema.get("$schema"))}, Draft202012Validator)
        try:
            dialect.check_schema(schema)
        except SchemaError as error:
            fault = f"at {error.json_path}, {error.message[:200]}"
            raise CannotGrade(f"this is not a valid JSON Schema: {fault}. Correct it.", "schema") from None
        registry: Registry[Json] = Registry()  # empty, so that no $ref is ever fetched
        root = Resource.from_contents(schema, DRAFT202012)
        _resolve_references(root, registry.resolver_with_root(root))
        self._validator = dialect(schema, registry=registry)

    def grade(self, answer: Answer) -> Grade:
        try:
            error = next(self._validator.iter_errors(answer.value), None)
        except RecursionError:
            return missing("evaluator error", "the schema refers to itself without end")
        if error is None:
            return PASSED
        # The message starts with the value, which may be long, and ends with what is wrong.
        message = error.message if len(error.message) <= 160 else f"…{error.message[-159:]}"
        return failed(f"{error.json_path}: {message}")


def _resolve_references(schema: Json, resolver: Json) -> None:
    for keyword in ("$ref", "$dynamicRef"):
        if isinstance(schema.contents, dict) and (target := schema.contents.get(keyword)):
            try:
                resolver.lookup(target)
            except Unresolvable:
                fix = "Nothing is fetched: copy it under $defs, and refer to #/$defs/NAME."
                raise CannotGrade(f"{keyword} {target} is not in this schema. {fix}", "schema") from None
    for part in schema.subresources():
        _resolve_references(part, resolver.in_subresource(part))
