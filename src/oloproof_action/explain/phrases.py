"""A rule's numbers as they read inside a sentence."""

from oloproof_action.decide.findings import RuleFinding


def amount(finding: RuleFinding, value: float) -> str:
    """Word a value on the rule's own scale. A change is given without its sign."""
    rule = finding.rule
    if rule.form == "max_ratio":
        return f"{value:.3g}× the base's"
    if rule.compares:
        value = abs(value)
    if finding.measure is None or not finding.measure.pass_fail:
        return _digits(value)
    percent = _digits(value * 100)
    if not rule.compares:
        return f"{percent}%"
    return "1 point" if percent == "1" else f"{percent} points"


def measured(finding: RuleFinding) -> str:
    """Name what the rule measures: "`label` where category=refund"."""
    scope = finding.scoped.shown_scope.text
    if scope is None:
        return f"`{finding.rule.metric}`"
    return f"`{finding.rule.metric}` where {scope.replace('metadata.', '')}"


def harm(finding: RuleFinding) -> str:
    return "rise" if finding.rule.lower_is_better else "drop"


def failure(finding: RuleFinding) -> str:
    """Word what the rule exists to rule out: "a drop of more than 5 points"."""
    rule = finding.rule
    match rule.form:
        case "non_inferiority" if not rule.margin:
            return f"a {harm(finding)}"
        case "non_inferiority":
            return f"a {harm(finding)} of more than {amount(finding, rule.margin or 0)}"
        case "equivalence":
            return f"a change of more than {amount(finding, rule.margin or 0)}"
        case "superiority":
            return "no improvement"
        case "max_ratio":
            return f"a typical case {beyond_bar(finding)}"
        case _:
            return f"a true value {beyond_bar(finding)}"


def beyond_bar(finding: RuleFinding) -> str:
    """Word the wrong side of a floor or a ceiling: "below 80%"."""
    bar = finding.bar
    if bar.minimum is None:
        return f"above {amount(finding, bar.maximum or 0)}"
    return f"below {amount(finding, bar.minimum)}"


def _digits(value: float) -> str:
    if abs(value) >= 1000:
        return f"{value:,.0f}"
    if abs(value) >= 1e-4:
        return f"{value:.3g}"
    return f"{value:.1g}"
