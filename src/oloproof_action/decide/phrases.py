"""A rule's numbers as they read inside a sentence."""

from typing import NamedTuple

from oloproof_action.decide.findings import Finding


class Advice(NamedTuple):
    cause: str
    remedy: str = ""
    cases_needed: int | None = None
    rerun: bool = False  # could help


def amount(found: Finding, value: float) -> str:
    """A value on the rule's own scale. A change is given without its sign."""
    rule, is_rate = found.applied.rule, found.table is not None and found.table.pass_fail
    if rule.form == "max_ratio":
        return f"{value:.3g}× the base's"
    if not is_rate:
        return _digits(abs(value) if rule.compares else value)
    if not rule.compares:
        return f"{_digits(value * 100)}%"
    points = _digits(abs(value) * 100)
    return f"{points} point{'' if points == '1' else 's'}"


def subject(found: Finding) -> str:
    scope = f" where {found.applied.scope.replace('metadata.', '')}" if found.applied.scope else ""
    return f"`{found.applied.rule.metric}`{scope}"


def harm(found: Finding) -> str:
    return "rise" if found.bar.minimum is None else "drop"


def failure(found: Finding) -> str:
    """What the rule exists to rule out: "a drop of more than 5 points"."""
    rule, bar = found.applied.rule, found.bar
    limit = amount(found, bar.minimum if bar.minimum is not None else bar.maximum or 0)
    match rule.form:
        case "non_inferiority":
            return f"a {harm(found)} of more than {limit}" if rule.margin else f"a {harm(found)}"
        case "equivalence":
            return f"a change of more than {limit}"
        case "superiority":
            return "no improvement"
        case _:
            what = "typical case" if rule.form == "max_ratio" else "true value"
            return f"a {what} {'above' if bar.minimum is None else 'below'} {limit}"


def _digits(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}" if abs(value) >= 1e-4 else f"{value:.1g}"
