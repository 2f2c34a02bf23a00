"""Which evaluator fits a function's answers and their expectations."""

from collections.abc import Callable, Sequence

from oloproof_action.base.values import ABSENT, Json, as_text, dig

Pair = tuple[Json, Json]  # an answer and its expectation
Evaluator = dict[str, Json]

ONLY_AN_ANSWER: Evaluator = {"type": "regex", "criterion": "answers", "pattern": r"\S"}

# The strictest first, each with a rough test of whether it would pass an answer.
_CHECKS: list[tuple[Evaluator, Callable[[Json, Json], bool]]] = [
    ({"type": "exact_match", "strip": True}, lambda answer, right: _text(answer) == _text(right)),
    (
        {"type": "exact_match", "strip": True, "casefold": True},
        lambda answer, right: _text(answer).lower() == _text(right).lower(),
    ),
    ({"type": "contains"}, lambda answer, right: _is_plain(right) and _text(right) in _text(answer)),
    ({"type": "facts"}, lambda answer, right: _states(answer, right)),
]


def evaluators_for(pairs: Sequence[Pair]) -> list[Evaluator]:
    """Return the strictest evaluators that pass the most of these answers, or none if nothing passes any."""
    if all(isinstance(right, dict) for _, right in pairs):
        keys = dict.fromkeys(key for _, right in pairs for key in right)
        if keys.keys() <= {"facts", "forbidden"}:
            return [{"type": "facts", "criterion": "correct"}]
        found = []
        for key in keys:
            of_key = [(answer, right[key]) for answer, right in pairs if key in right]
            found += [{"criterion": key, **each, "expected_field": key} for each in _best(of_key, key)]
        return found
    return [{"criterion": "correct", **each} for each in _best(pairs, None)]


def unseen_evaluators(expectations: Sequence[Json]) -> list[Evaluator]:
    """Return evaluators for a function that could not be called, going by the expectations' shape."""
    in_a_sentence = [(f"It is {right}" if isinstance(right, str) else right, right) for right in expectations]
    return evaluators_for(in_a_sentence)


def _best(pairs: Sequence[Pair], own_field: str | None) -> list[Evaluator]:
    keys = [key for answer, _ in pairs if isinstance(answer, dict) for key in answer]
    fields = [own_field] if own_field in keys else [*dict.fromkeys(keys), None]
    best: list[Evaluator] = []
    most = 0
    for evaluator, passes in _CHECKS:
        for field in fields:
            passed = sum(passes(_part(answer, field), right) for answer, right in pairs)
            if passed > most:
                best, most = [evaluator | {"field": field} if field else evaluator], passed
    return best


def _part(answer: Json, field: str | None) -> Json:
    part = dig(answer, field)
    return None if part is ABSENT else part


def _states(answer: Json, right: Json) -> bool:
    statements = right if isinstance(right, list) else [right]
    text = _text(answer).lower()
    return all(isinstance(statement, str) and statement.lower() in text for statement in statements)


def _is_plain(value: Json) -> bool:
    return not isinstance(value, list | dict)


def _text(value: Json) -> str:
    return as_text(value).strip()
