"""Which evaluator fits a function's answers and their expectations."""

from itertools import permutations

from oloproof_action.base.values import ABSENT, Json, as_text, dig

Evaluator = dict[str, Json]

_SHORT_WORD = 3  # letters, up to which `contains` finds a word only on its own


def fitting_evaluator(
    pairs: list[tuple[Json, Json]], key: str | None, expectations: list[Json]
) -> Evaluator | None:
    """Return the strictest evaluator that passes the most answers, or None if none passes any.

    Each pair is an answer and its expectation. `key` is where the cases hold these expectations.
    """
    fields: dict[str, None] = {}
    for answer, _ in pairs:
        if isinstance(answer, dict):
            fields |= dict.fromkeys(answer)
    fields_to_try = [key] if key in fields else [*fields, None]
    checks = [(_equals, {"type": "exact_match", "strip": True})]
    checks.append((_equals_in_any_case, {"type": "exact_match", "strip": True, "casefold": True}))
    if not _has_a_label_inside_another(expectations):
        checks += [(_contains, {"type": "contains"}), (_states, {"type": "facts"})]
    best = None
    most_passed = 0
    for passes, evaluator in checks:
        for field in fields_to_try:
            passed = sum(passes(_text(dig(answer, field)), right) for answer, right in pairs)
            if passed > most_passed:
                best = evaluator | {"field": field}
                most_passed = passed
    return best


def likely_evaluator(key: str | None, expectations: list[Json]) -> Evaluator:
    """Return an evaluator by the expectations' shape alone."""
    if all(isinstance(right, str) for right in expectations) and not _has_a_label_inside_another(
        expectations
    ):
        return {"type": "contains", "field": key}
    return {"type": "exact_match", "strip": True, "field": key}


def _has_a_label_inside_another(expectations: list[Json]) -> bool:
    """Return whether a search for one label would pass another, as one for `safe` passes `unsafe`."""
    texts = [right for right in expectations if isinstance(right, str)]
    labels = {text.strip().lower() for text in texts} - {""}
    if 2 * len(labels) > len(expectations):  # these are answers, since labels recur
        return False
    for inner, outer in permutations(labels, 2):
        if len(inner) > _SHORT_WORD:
            is_inside = inner in outer
        else:
            is_inside = inner in outer.replace("_", " ").split()
        if is_inside:
            return True
    return False


# Rough tests of whether each evaluator would pass an answer.


def _equals(answer: str, right: Json) -> bool:
    return answer == _text(right)


def _equals_in_any_case(answer: str, right: Json) -> bool:
    return answer.lower() == _text(right).lower()


def _contains(answer: str, right: Json) -> bool:
    return not isinstance(right, list | dict) and _text(right) in answer


def _states(answer: str, right: Json) -> bool:
    statements = right if isinstance(right, list) else [right]
    return all(isinstance(statement, str) and statement.lower() in answer.lower() for statement in statements)


def _text(value: Json) -> str:
    return "" if value is ABSENT else as_text(value).strip()
