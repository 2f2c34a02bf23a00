"""The expectation that an answer would meet, in the fields that a suite's evaluators read. Pure."""

from collections.abc import Collection, Mapping, Sequence

from oloproof_action.base.values import ABSENT, Json, dig
from oloproof_action.grow.rows import with_value
from oloproof_action.measure.evaluators.agents import expected_call
from oloproof_action.providers.artifacts import Artifacts, Unrecorded
from oloproof_action.suite import evaluators as specs
from oloproof_action.suite.config import Config

_Field = tuple[str | None, Json]  # a dotted path into `expected`, or None for all of it; and its value

# These read what a person chose from an answer, or from the documents. No answer can stand for that.
_WRITTEN_BY_HAND = (specs.FactsSpec, specs.RetrievalSpec)
_READ_ONE_FIELD = (specs.ExactMatchSpec, specs.ContainsSpec, specs.SemanticMatchSpec)
_READ_ALL_OF_IT = (specs.PythonSpec, specs.RubricJudgeSpec)


class CannotAccept(Exception):
    """An answer does not say what its case should expect."""


def expectation_for(
    output: Json, old: Json, config: Config, met: Collection[str], given: Json = None
) -> Json:
    """Return `old` with what the evaluators read taken from the output.

    What the criteria in `met` read stays, so that a short phrase is not traded for a whole answer.
    `given` is the case's input, whose own tool calls are none of this answer's.
    """
    fields: dict[str | None, Json] = {}
    for spec in _readers(config.evaluators):
        if spec.criterion not in met:
            fields.update(_fields(spec, output, old, config, given))
    paths_read = {_path(spec) for spec in config.evaluators if isinstance(spec, specs.Compares)}
    is_bare = old is not None and not isinstance(old, dict | list)
    if is_bare and len(paths_read) == 1 and fields.keys() == paths_read:
        [value] = fields.values()
        if value is not None and not isinstance(value, dict):
            return value  # a bare value stands for the one field that is graded, and stays bare
    if is_bare and None not in paths_read:
        fields = dict.fromkeys(sorted(map(str, paths_read)), old) | fields
    return _with_fields(old, fields)


def left_to_the_author(config: Config, unmet: Collection[str]) -> list[str]:
    """Return those of these criteria whose expectation only a person can write."""
    by_hand = [spec.criterion for spec in config.evaluators if isinstance(spec, _WRITTEN_BY_HAND)]
    return [criterion for criterion in by_hand if criterion in unmet]


def _readers(evaluators: Sequence[specs.EvaluatorSpec]) -> list[specs.EvaluatorSpec]:
    """Return the evaluators that decide the expectation's shape: those that name a part of it, if any."""
    readers = [spec for spec in evaluators if isinstance(spec, (*_READ_ONE_FIELD, specs.ToolSequenceSpec))]
    if readers:
        return [*readers]
    by_hand = [spec.criterion for spec in evaluators if isinstance(spec, _WRITTEN_BY_HAND)]
    if by_hand:
        raise CannotAccept(f"{by_hand[0]} reads a list that only you can choose. Edit `expected` by hand")
    general = [spec for spec in evaluators if isinstance(spec, _READ_ALL_OF_IT)]
    if not general:
        raise CannotAccept("no evaluator reads an expectation. Add one, such as exact_match")
    return [*general]


def _path(spec: specs.Compares) -> str | None:
    path = spec.field if spec.expected_field is None else spec.expected_field
    return path or None


def _fields(spec: specs.EvaluatorSpec, output: Json, old: Json, config: Config, given: Json) -> list[_Field]:
    if isinstance(spec, specs.ToolSequenceSpec):
        return [("tools", _tools(output, dig(old, "tools"), config, given))]
    field = spec.field if isinstance(spec, specs.ReadsField) else None
    value = dig(output, field)
    if value is ABSENT:
        raise CannotAccept(f"its answer has no {field}, which {spec.criterion} reads")
    if value is None and isinstance(spec, specs.ExactMatchSpec) and _path(spec):
        return [(_path(spec), None)]
    if value is None or (value == "" and not isinstance(spec, specs.ExactMatchSpec)):
        raise CannotAccept(f"its answer is empty, which would leave {spec.criterion} nothing to check")
    if not isinstance(spec, specs.Compares):
        return _like_the_old(old, value, spec.criterion)
    if isinstance(spec, specs.AcceptsSeveral) and spec.any_of and isinstance(value, list):
        value = [value]
    return [(_path(spec), value)]


def _like_the_old(old: Json, value: Json, criterion: str) -> list[_Field]:
    """Return the fields for an evaluator that gets all of `expected`. Only the old one shows its shape."""
    if not isinstance(old, dict | list) and (old is None or not isinstance(value, dict | list)):
        return [(None, value)]
    if isinstance(old, list) and isinstance(value, list):
        return [(None, value)]
    if isinstance(old, dict) and isinstance(value, dict) and old.keys() & value.keys():
        return [(key, value[key]) for key in old if key in value]
    raise CannotAccept(f"{criterion} reads an expectation of another shape than the answer. Edit it by hand")


def _tools(output: Json, old: Json, config: Config, given: Json) -> list[Json]:
    """Return the calls that were made, with the arguments that the old expectation checked."""
    try:
        calls = Artifacts(config.system.artifacts).tool_calls(output, given)
    except Unrecorded as error:
        raise CannotAccept(f"its tool calls cannot be read: {error}") from None
    checked: dict[str, set[str]] = {}
    for written in old if isinstance(old, list) else ():
        call = expected_call(written)
        checked.setdefault(call.name, set()).update(call.arguments)
    tools: list[Json] = []
    for made in calls:
        actual = made.arguments or {}
        arguments = {key: value for key, value in actual.items() if key in checked.get(made.name, ())}
        tools.append({"name": made.name, "arguments": arguments} if arguments else made.name)
    return tools


def _with_fields(expected: Json, fields: Mapping[str | None, Json]) -> Json:
    for path in sorted(fields, key=lambda path: len(path or "")):  # a part after the whole that holds it
        expected = with_value(expected, path.split(".") if path else [], fields[path])
    return expected
