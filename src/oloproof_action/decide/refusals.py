"""A judge's flaw, by its name."""

from oloproof_action.decide import trust
from oloproof_action.decide.trust import distrust as of_criterion
from oloproof_action.records import Validation
from oloproof_action.suite.policy import Policy

__all__ = ["flaw", "of_criterion"]


def flaw(validation: Validation, policy: Policy) -> str | None:
    found = trust.flaw(validation, policy)
    return found.name.lower() if found else None
