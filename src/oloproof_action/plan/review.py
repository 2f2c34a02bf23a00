"""A review of the cases themselves: their spread, their provenance and their contradictions."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from msgspec import Struct

from oloproof_action.base.values import Json
from oloproof_action.infer.groups import group_labels
from oloproof_action.records import CATEGORY, Case
from oloproof_action.records.holdout import is_hidden, visible_values
from oloproof_action.suite.suite import Suite

_PROVENANCE = ("source", "policy_version", "rationale")


class Listed(Struct, frozen=True):
    """Some cases, by id. Holdout cases are counted and never named."""

    ids: Sequence[str]
    holdout: int


class Review(Struct, frozen=True):
    cases: int
    groups: int
    critical: int
    dev: int
    holdout: int
    categories: dict[str, int]  # largest first
    lacking: dict[str, Listed]  # by the field that they lack
    contradictions: Sequence[Listed]  # each has one input and several expectations


def review(suite: Suite) -> Review:
    cases = suite.policy.critical.marked(suite.cases)
    return Review(
        cases=len(cases),
        groups=len(set(group_labels(cases))),
        critical=sum(case.critical for case in cases),
        dev=sum(case.split == "dev" for case in cases),
        holdout=sum(case.split == "holdout" for case in cases),
        categories=_categories(cases),
        lacking=_lacking(cases),
        contradictions=_contradictions(cases),
    )


def _lacking(cases: Sequence[Case]) -> dict[str, Listed]:
    lacking = {}
    for field in _PROVENANCE:
        without = [case for case in cases if not getattr(case, field)]
        if without:
            lacking[field] = _listed(without)
    return lacking


def _contradictions(cases: Sequence[Case]) -> list[Listed]:
    by_input = defaultdict(list)
    for case in cases:
        if case.expected is not None:
            by_input[case.input_key].append(case)
    return [_listed(alike) for alike in by_input.values() if _disagree(alike)]


def _categories(cases: Sequence[Case]) -> dict[str, int]:
    visible = visible_values(cases, CATEGORY)
    sizes: Counter[str] = Counter()
    for case in cases:
        category = case.slice_value(CATEGORY)
        if category not in visible:
            category = "(none)" if category is None else "(holdout)"
        sizes[category] += 1
    return dict(sizes.most_common())


def _disagree(cases: Sequence[Case]) -> bool:
    """Return whether the cases expect different things. Objects do so only on a key that they share."""
    seen: dict[str | None, Json] = {}
    for case in cases:
        parts = case.expected if isinstance(case.expected, dict) else {None: case.expected}
        for key, value in parts.items():
            if seen.setdefault(key, value) != value:
                return True
    return False


def _listed(cases: Sequence[Case]) -> Listed:
    ids = [case.id for case in cases if not is_hidden(case)]
    return Listed(ids, len(cases) - len(ids))
