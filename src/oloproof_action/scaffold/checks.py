"""Which evaluator fits a function's answers and their expectations."""

from collections.abc import Callable, Sequence
from itertools import permutations

from oloproof_action.base.values import ABSENT, Json, as_text, dig

Pair = tuple[Json, Json]  # an answer and its expectation
Evaluator = dict[str, Json]

ONLY_AN_ANSWER: Evaluator = {"type": "regex", "criterion": "answers", "pattern": r"\S"}

_SHORT_WORD = 3  # letters, up to which `contains` finds a word only on its own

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


def evaluators_for(pairs: Sequence[Pair], expectations: Sequence[Json]) -> list[Evaluator]:
    """Return the strictest evaluators that pass the most of these answers, or none if nothing passes any."""
    if all(isinstance(right, dict) for _, right in pairs):
        keys = dict.fromkeys(key for _, right in pairs for key in right)
        if keys.keys() <= {"facts", "forbidden"}:
            return [{"type": "facts", "criterion": "correct"}]
        found = []
        for key in keys:
            of_key = [(answer, right[key]) for answer, right in pairs if key in right]
            best = _best(of_key, key, [_part(right, key) for right in expectations])
            found += [{"criterion": key, **each, "expected_field": key} for each in best]
        return found
    return [{"criterion": "correct", **each} for each in _best(pairs, None, expectations)]


def unseen_evaluators(expectations: Sequence[Json]) -> list[Evaluator]:
    """Return evaluators for a function that could not be called, going by the expectations' shape."""
    in_a_sentence = [(f"It is {right}" if isinstance(right, str) else right, right) for right in expectations]
    alone = [(right, right) for right in expectations]
    return evaluators_for(in_a_sentence, expectations) or evaluators_for(alone, expectations)


def _best(pairs: Sequence[Pair], own_field: str | None, expectations: Sequence[Json]) -> list[Evaluator]:
    keys = [key for answer, _ in pairs if isinstance(answer, dict) for key in answer]
    fields = [own_field] if own_field in keys else [*dict.fromkeys(keys), None]
    best: list[Evaluator] = []
    most = 0
    needs_the_whole = _has_a_label_inside_another(expectations)
    for evaluator, passes in _CHECKS:
        if needs_the_whole and evaluator["type"] != "exact_match":
            continue
        for field in fields:
            passed = sum(passes(_part(answer, field), right) for answer, right in pairs)
            if passed > most:
                best, most = [evaluator | {"field": field} if field else evaluator], passed
    return best


def _has_a_label_inside_another(expectations: Sequence[Json]) -> bool:
    """Return whether a search for one label would pass another, as one for `safe` passes `unsafe`."""
    labels = {right.strip().lower() for right in expectations if isinstance(right, str) and right.strip()}
    if 2 * len(labels) > len(expectations):  # these are answers, since labels recur
        return False
    for inner, outer in permutations(labels, 2):
        if inner in (outer if len(inner) > _SHORT_WORD else outer.replace("_", " ").split()):
            return True
    return False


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
