"""Whether a criterion's scores may decide: its judge is validated, and its importer found no fault."""

from collections.abc import Sequence
from enum import Enum, auto

from msgspec import Struct

from oloproof_action.infer.agreement import agreement, failures_caught
from oloproof_action.infer.preferences import asked_about, contradictions
from oloproof_action.records import Criterion, Decision, Evidence, Measurements, Reason, Validation
from oloproof_action.suite.policy import Policy


class Flaw(Enum):
    """What keeps a judge below the policy's bar."""

    UNMEASURED = auto()
    BLIND = auto()
    BIAS = auto()
    AGREEMENT = auto()
    FAILURES_CAUGHT = auto()


_PART_UNSEEN = (Reason.TOOL_STOPPED_EARLY, Reason.TESTS_SKIPPED, Reason.FAILURE_NOT_IN_RESULTS)


class Distrust(Struct, frozen=True):
    criterion: Criterion
    reason: Reason

    def overrides(self, decision: Decision) -> bool:
        """Return whether a review replaces this decision. A FAIL on the part of a suite that ran stands."""
        if self.reason is Reason.SUITE_CHANGED:  # only the gains are unproven
            return decision is Decision.PASS
        return self.reason not in _PART_UNSEEN or decision is not Decision.FAIL


def distrust(name: str, criteria: Sequence[Criterion], policy: Policy) -> Distrust | None:
    """Return why a criterion, or a part of it, cannot be relied on."""
    criterion = next((each for each in criteria if each.name == name), None)
    if criterion is None:
        return None
    if criterion.refusal:
        return Distrust(criterion, criterion.refusal.reason)
    if policy.require_validated_evaluators and is_unvalidated(criterion, policy):
        return Distrust(criterion, Reason.EVALUATOR_NOT_VALIDATED)
    for part in criterion.parts:
        if inherited := distrust(part, criteria, policy):
            return inherited
    return None


def self_contradiction(name: str, measured: Measurements, repeats: int) -> Distrust | None:
    """Distrust a pairwise judge that mostly goes by position, whatever the policy: its losses become ties."""
    for criterion in measured.criteria:
        if criterion.name == name and criterion.pairwise:
            asked = asked_about(measured, name, repeats)
            if contradictions(asked) > len(asked) / 2:
                return Distrust(criterion, Reason.JUDGE_CONTRADICTS_ITSELF)
    return None


def asked_no_model(evidence: Evidence, repeats: int) -> bool:
    """Return whether answers that a look of so many repeats pools came from something other than a model."""
    requests = evidence.requests
    if requests is None:
        return False
    return bool(requests.asked_no_model or (requests.cached_repeats and repeats > 1))


def is_unvalidated(criterion: Criterion, policy: Policy) -> bool:
    return criterion.judge and flaw(criterion.validation, policy) is not None


def flaw(validation: Validation | None, policy: Policy) -> Flaw | None:
    """Return the first way in which a judge misses the policy's bar, or None if it clears it."""
    if validation is None:
        return Flaw.UNMEASURED
    if validation.blind:
        return Flaw.BLIND
    if abs(validation.bias) > policy.maximum_evaluator_bias:
        return Flaw.BIAS
    shown = agreement(validation, policy.alpha).lower or 0
    if shown < policy.minimum_evaluator_agreement:
        return Flaw.AGREEMENT
    if not _catches_failures(validation, policy):
        return Flaw.FAILURES_CAUGHT
    return None


def _catches_failures(validation: Validation, policy: Policy) -> bool:
    """Return whether the judge is shown to catch failures, which agreement alone does not show."""
    minimum = policy.minimum_failures_caught
    if validation.failures is None or not minimum:
        return True
    return (failures_caught(validation, policy.alpha).lower or 0) >= minimum
