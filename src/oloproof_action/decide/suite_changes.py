"""The built-in rule `suite-changes`: a pull request cannot lower its own bar unseen.

Added cases are welcome, but they must not carry a rule that the base's own cases break.
"""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from msgspec import Struct

from oloproof_action.base.values import Json
from oloproof_action.decide.bars import decide_interval, within_bar
from oloproof_action.decide.findings import Finding, RuleFinding
from oloproof_action.infer.groups import group_labels
from oloproof_action.infer.inference import Samples
from oloproof_action.infer.samples import Sample
from oloproof_action.records import SUITE_CHANGES, Bar, Case, Decision, Range, Reason
from oloproof_action.suite.policy import Policy


class Dilution(Struct, frozen=True):
    """A rule that only the added cases keep from blocking."""

    finding: RuleFinding
    own: Sample  # of the base's own cases
    estimates: Range | None  # on those, with missing cases at either end; None if the rule plainly fails


class Regrouping(Struct, frozen=True):
    """Added cases tie the base's into fewer groups, which hides all but one broken case in each."""

    before: int
    after: int


class EditedExpectation(Struct, frozen=True):
    case: Case  # as the head has it
    before: Json
    met: bool | None  # whether most repeats pass under each pass/fail criterion; None if none could tell


class SuiteChangesFinding(Finding, frozen=True):
    weakenings: Sequence[str]
    edits: Sequence[EditedExpectation]
    regrouping: Regrouping | None
    dilutions: Sequence[Dilution]


def decide_suite_changes(
    rules: Sequence[RuleFinding], samples: Samples, policy: Policy
) -> SuiteChangesFinding | None:
    """Ask for a review if the head lowers its own bar. Otherwise there is no such rule."""
    evidence = samples.evidence
    weakenings = evidence.suite_changes.weakenings
    added = set(evidence.suite_changes.added_cases)
    edits = _edited_expectations(samples, policy)
    regrouping = None
    dilutions = []
    if added:
        regrouping = _regrouping(samples, added)
    if added and not evidence.sides_identical:
        candidates = (_dilution(finding, samples, added, policy) for finding in rules)
        dilutions = [dilution for dilution in candidates if dilution]
    if not (weakenings or edits or regrouping or dilutions):
        return None
    return SuiteChangesFinding(
        SUITE_CHANGES, Decision.MANUAL_REVIEW, Reason.SUITE_CHANGED, weakenings, edits, regrouping, dilutions
    )


def _edited_expectations(samples: Samples, policy: Policy) -> list[EditedExpectation]:
    measured = samples.evidence.measurements
    earlier = samples.evidence.suite_changes.earlier_expectations
    if not earlier:
        return []
    relevant = policy.ruled(measured.criteria) or measured.criteria
    criteria = [criterion for criterion in relevant if criterion.pass_fail]
    on_head = defaultdict(list)
    for judgment in measured.judgments:
        if judgment.side == "head" and judgment.case_id in earlier and judgment.score is not None:
            on_head[judgment.case_id, judgment.criterion].append(judgment.score)
    edits = []
    for case in measured.cases:
        if case.id not in earlier:
            continue
        passes = []
        for criterion in criteria:
            if scores := on_head[case.id, criterion.name]:
                misses = sum(score == policy.worst_score(criterion) for score in scores)
                passes.append(misses < len(scores) / 2)
        met = all(passes) if passes else None
        edits.append(EditedExpectation(case, earlier[case.id], met))
    return edits


def _regrouping(samples: Samples, added: set[str]) -> Regrouping | None:
    index = samples.index
    own_cases = [case for case in index.cases if case.id not in added]
    is_own = [case.id not in added for case in index.cases]
    before = len(set(group_labels(own_cases)))
    after = index.count_groups(np.flatnonzero(is_own))
    return Regrouping(before, after) if after < before else None


def _dilution(finding: RuleFinding, samples: Samples, added: set[str], policy: Policy) -> Dilution | None:
    if finding.sample is None or finding.measure is None or finding.decision is Decision.FAIL:
        return None
    look = finding.look
    own = samples.for_interval(finding.rule, finding.measure, finding.scoped.scope, look.repeats, added)
    if not own.units:
        return None
    if finding.decision is Decision.PASS:
        estimates = _estimates(own, finding.bar)
        return None if within_bar(*estimates, finding.bar) else Dilution(finding, own, estimates)
    if finding.decision in policy.block_on:
        return None
    interval = own.interval(look.alpha, look.alpha)
    if decide_interval(interval, finding.bar) is Decision.FAIL:
        return Dilution(finding, own, None)
    return None


def _estimates(sample: Sample, bar: Bar) -> Range:
    """Return the lowest and the highest estimate that the missing cases leave possible."""
    if sample.quantile is None:
        lowest = float(sample.low.mean())
        highest = float(sample.high.mean())
        return round(lowest, 9), round(highest, 9)
    if bar.minimum is None:
        filled = np.nan_to_num(sample.observed, nan=np.inf)
        worst = np.quantile(filled, sample.quantile, method="higher")
    else:
        filled = np.nan_to_num(sample.observed, nan=-np.inf)
        worst = np.quantile(filled, sample.quantile, method="lower")
    return float(worst), float(worst)
