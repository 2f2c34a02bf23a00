"""What is said about one finding, and what is at hand for saying it."""

from collections.abc import Sequence

from msgspec import Struct

from oloproof_action.decide.case_tests import CaseTest
from oloproof_action.infer.inference import Samples
from oloproof_action.records import Evidence, Item
from oloproof_action.suite.policy import Policy

# A provider's error can surface as one that points at the code, such as a KeyError. No rerun retries that.
IF_IT_WAS_AN_OUTAGE = "If a provider's outage was behind it, only `--fresh` asks again."
SCORE_AGAIN = "Score them on both sides and compare again."
FIX_OR_UPDATE = "Fix the change; or, if the new answers are right, update those cases and ask for a review."


class Advice(Struct, frozen=True):
    """The words of a Verdict, under the same names."""

    explanation: str  # the cause
    remedy: str = ""
    cases_needed: int | None = None
    rerun_could_help: bool = False
    remedy_is_rerun: bool = False
    cases: Sequence[str] = ()  # the ids that count against the rule
    details: Sequence[Item] = ()
    other_ways: Sequence[str] = ()  # the remedy is one step; these are sentences too


def try_again(cause: str, remedy: str) -> Advice:
    """Return advice whose remedy is a rerun."""
    return Advice(cause, remedy, rerun_could_help=True, remedy_is_rerun=True)


class Context(Struct, frozen=True):
    samples: Samples
    policy: Policy
    tests: Sequence[CaseTest]

    @property
    def evidence(self) -> Evidence:
        return self.samples.evidence

    @property
    def from_files(self) -> bool:
        """Whether `scores` read the evidence, so that there is no system to call again."""
        return not self.evidence.capabilities.more_repeats
