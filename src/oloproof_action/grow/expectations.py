"""The expectation that an answer would meet, in the fields that a suite's evaluators read. Pure."""

from collections.abc import Collection, Sequence

from oloproof_action.base.values import ABSENT, Json, dig
from oloproof_action.grow.rows import with_value
from oloproof_action.measure.evaluators.agents import expected_call
from oloproof_action.providers.artifacts import Artifacts, Unrecorded
from oloproof_action.suite import evaluators as specs
from oloproof_action.suite.config import Config

_Fields = dict[str, Json]  # values by their dotted path into `expected`, which is empty for all of it

# These read what a person chose from an answer, or from the documents. No answer can stand for that.
_WRITTEN_BY_HAND = (specs.FactsSpec, specs.RetrievalSpec)
_READ_A_PART = (specs.ExactMatchSpec, specs.ContainsSpec, specs.SemanticMatchSpec, specs.ToolSequenceSpec)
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
    fields: _Fields = {}
    for spec in _readers(config):
        if spec.criterion not in met:
            fields |= _fields(spec, output, old, config, given)
    paths_read = {_path(spec) for spec in config.evaluators if isinstance(spec, specs.Compares)}
    is_bare = old is not None and not isinstance(old, dict | list)
    if is_bare and len(paths_read) == 1 and fields.keys() == paths_read:
        [value] = fields.values()
        if value is not None and not isinstance(value, dict):
            return value  # a bare value stands for the one field that is graded, and stays bare
    if is_bare and "" not in paths_read:
        fields = dict.fromkeys(sorted(paths_read), old) | fields
    expected = old
    for path in sorted(fields, key=len):  # a part after the whole that holds it
        expected = with_value(expected, path.split(".") if path else [], fields[path])
    return expected


def written_by_hand(config: Config) -> list[str]:
    """Return the criteria whose expectation only a person can write."""
    return [spec.criterion for spec in config.evaluators if isinstance(spec, _WRITTEN_BY_HAND)]


def _readers(config: Config) -> Sequence[specs.EvaluatorSpec]:
    """Return the evaluators that decide the expectation's shape: those that name a part of it, if any."""
    readers = [spec for spec in config.evaluators if isinstance(spec, _READ_A_PART)]
    if readers:
        return readers
    if by_hand := written_by_hand(config):
        raise CannotAccept(f"{by_hand[0]} reads a list that only you can choose. Edit `expected` by hand")
    general = [spec for spec in config.evaluators if isinstance(spec, _READ_ALL_OF_IT)]
    if general:
        return general
    raise CannotAccept("no evaluator reads an expectation. Add one, such as exact_match")


def _path(spec: specs.Compares) -> str:
    path = spec.field if spec.expected_field is None else spec.expected_field
    return path or ""


def _fields(spec: specs.EvaluatorSpec, output: Json, old: Json, config: Config, given: Json) -> _Fields:
    if isinstance(spec, specs.ToolSequenceSpec):
        return {"tools": _tools(output, dig(old, "tools"), config, given)}
    field = spec.field if isinstance(spec, specs.ReadsField) else None
    value = dig(output, field)
    if value is ABSENT:
        raise CannotAccept(f"its answer has no {field}, which {spec.criterion} reads")
    if value is None and isinstance(spec, specs.ExactMatchSpec) and _path(spec):
        return {_path(spec): None}
    may_be_blank = isinstance(spec, specs.ExactMatchSpec)
    if value is None or (value == "" and not may_be_blank):
        raise CannotAccept(f"its answer is empty, which would leave {spec.criterion} nothing to check")
    if not isinstance(spec, specs.Compares):
        return _like_the_old(old, value, spec.criterion)
    if isinstance(spec, specs.AcceptsSeveral) and spec.any_of and isinstance(value, list):
        value = [value]
    return {_path(spec): value}


def _like_the_old(old: Json, value: Json, criterion: str) -> _Fields:
    """Return the fields for an evaluator that gets all of `expected`. Only the old one shows its shape."""
    both_are_scalars = not isinstance(old, dict | list) and not isinstance(value, dict | list)
    both_are_lists = isinstance(old, list) and isinstance(value, list)
    if old is None or both_are_scalars or both_are_lists:
        return {"": value}
    if isinstance(old, dict) and isinstance(value, dict) and old.keys() & value.keys():
        return {key: value[key] for key in old if key in value}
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
        checked_keys = checked.get(made.name, ())
        arguments = {key: value for key, value in actual.items() if key in checked_keys}
        tools.append({"name": made.name, "arguments": arguments} if arguments else made.name)
    return tools
