"""When the method declines to answer, and a person must."""

import shlex
from collections.abc import Sequence
from typing import Literal

from oloproof_action.decide.findings import Finding
from oloproof_action.infer.agreement import agreement
from oloproof_action.records import Criterion, Decision, Refusal, Validation
from oloproof_action.suite.policy import Policy


def of_criterion(name: str, criteria: Sequence[Criterion], policy: Policy) -> Refusal | None:
    criterion = next((criterion for criterion in criteria if criterion.name == name), None)
    if criterion is None:
        return None
    inherited = (of_criterion(part, criteria, policy) for part in criterion.parts)
    unproven = _unvalidated(criterion, policy) if policy.require_validated_evaluators else None
    return criterion.refusal or unproven or next(filter(None, inherited), None)


def of_sample(found: Finding) -> Refusal | None:
    sample, table = found.sample, found.table
    if sample is None or table is None:
        return None
    if sample.quantile is not None:
        sentence = (
            "A quantile needs independent cases, and some of these share a group or an input. "
            "Use a mean with a declared range, or scope the rule to ungrouped cases."
        )
        return Refusal("unsupported_dependence_structure", sentence) if sample.grouped else None
    if table.range is None:
        sentence = (
            f"`{table.name}` has no declared range, and one runaway case could hide behind its mean. "
            "Declare it under `metrics` with a `range`, or use a quantile."
        )
        return Refusal("no_declared_range", sentence)
    if table.off_scale:
        low, high = table.range
        sentence = f"A value of `{table.name}` lies outside its range, {low:g} to {high:g}. Widen the range."
        return Refusal("score_out_of_range", sentence)
    return None


def overrides(refusal: Refusal, decision: Decision) -> bool:
    """A tool that stopped early leaves a PASS in doubt. What it saw break is still broken."""
    return refusal.reason != "tool_stopped_early" or decision is not Decision.FAIL


def waivers(criteria: Sequence[Criterion], policy: Policy) -> list[str]:
    return [
        f"The judge of `{criterion.name}` is not validated. It decides all the same, because the policy has "
        "`require_validated_evaluators: false`."
        for criterion in criteria
        if not policy.require_validated_evaluators and _unvalidated(criterion, policy)
    ]


def flaw(checked: Validation, policy: Policy) -> Literal["blind", "bias", "agreement"] | None:
    """What keeps a measured judge below the policy's bar."""
    if checked.blind:
        return "blind"
    if abs(checked.bias) > policy.maximum_evaluator_bias:
        return "bias"
    shown = agreement(checked, policy.alpha).lower or 0
    return "agreement" if shown < policy.minimum_evaluator_agreement else None


def _unvalidated(criterion: Criterion, policy: Policy) -> Refusal | None:
    if not criterion.judge:
        return None
    if (checked := criterion.validation) is None:
        why = "has not been measured against people's labels"
    elif (found := flaw(checked, policy)) is None:
        return None
    elif found == "blind":
        why = "gave every labelled output the same verdict, where people did not"
    elif found == "bias":
        why = f"has a bias of {checked.bias:+.2f}, beyond the policy's {policy.maximum_evaluator_bias:g}"
    else:
        shown, needed = agreement(checked, policy.alpha).lower or 0, policy.minimum_evaluator_agreement
        why = (
            f"matched {checked.agreed} of {checked.labels} labels, which shows {shown:.1%} agreement "
            f"where the policy needs {needed:.0%}"
        )
    return Refusal(
        "evaluator_not_validated",
        f"The judge of `{criterion.name}` {why}. Run `oloproof-action judge export --criterion "
        f"{shlex.quote(criterion.name)}`, label the sample, then run `oloproof-action judge validate`.",
    )
