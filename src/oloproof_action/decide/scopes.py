"""A policy's rules as they are applied: each to its scope, and a `per:` rule once for each value."""

from collections.abc import Iterable, Iterator, Sequence

from msgspec import Struct

from oloproof_action.records import WHOLE_SUITE, Case, Scope
from oloproof_action.records.holdout import slice_aliases
from oloproof_action.suite.policy import Rule


class ScopedRule(Struct, frozen=True):
    id: str
    rule: Rule
    scope: Scope
    family: int = 1  # how many rules its `per:` made, which share the chance of a false FAIL
    concealed: tuple[str, Scope] | None = None  # the id and scope to show, if these name a holdout slice

    @property
    def shown_id(self) -> str:
        return self.concealed[0] if self.concealed else self.id

    @property
    def shown_scope(self) -> Scope:
        return self.concealed[1] if self.concealed else self.scope


def written_scope(rule: Rule) -> Scope:
    """Return the cases that a rule's `scope` key chooses, before any `per:` divides them."""
    if rule.slice is None:
        return WHOLE_SUITE
    return WHOLE_SUITE.narrowed(*rule.slice)


def scoped_rules(rules: Iterable[Rule], cases: Sequence[Case]) -> Iterator[ScopedRule]:
    for rule in rules:
        scope = written_scope(rule)
        if rule.per is None:
            yield ScopedRule(rule.id, rule, scope)
            continue
        in_scope = filter(scope.covers, cases)
        counted = [case for case in in_scope if rule.counts or case.enters_intervals]
        given = {case.slice_value(rule.per) for case in counted}
        values = sorted(value for value in given if value is not None)
        aliases = slice_aliases(cases, rule.per, values)
        for value in values:
            concealed = None
            if alias := aliases.get(value):
                concealed = (f"{rule.id}/{alias}", scope.narrowed(rule.per, alias))
            of_value = scope.narrowed(rule.per, value)
            yield ScopedRule(f"{rule.id}/{value}", rule, of_value, len(values), concealed)
        if not values:  # it must not vanish, and so pass, because of a misspelt key
            yield ScopedRule(rule.id, rule, scope.narrowed(rule.per, "(any)"))
