"""Factors: kinds of case that are hit more than chance would explain.

Two things must hold. The hits cluster in that kind of case; and, since noise clusters too, more of those
cases broke than were fixed. Each family of tests is corrected for its size (Bonferroni).
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence, Set
from heapq import nlargest
from operator import attrgetter
from typing import Literal

from oloproof_action.decide.slices import hit_slices, slices_of
from oloproof_action.diagnose.stages import ANSWER, first_differences
from oloproof_action.infer.exact import chance_of_clustering, chance_of_imbalance
from oloproof_action.infer.inference import Samples
from oloproof_action.infer.outcomes import Occurrence, Outcomes
from oloproof_action.records import CATEGORY, Diagnosis, Factor, Metric, Subject, pooled
from oloproof_action.suite.policy import Policy

_LEVEL = 0.01  # the chance that noise yields a factor, in each family of tests
_FACTORS, _COUNTS = 5, 3  # how many are shown; plain counts, of each kind

Verb = Literal["broke", "fail", "went missing"]
Candidate = tuple[Factor, bool]  # a factor, and whether it stands out


def diagnose(samples: Samples, metrics: Mapping[str, Metric], policy: Policy) -> Diagnosis:
    """Find what the cases in trouble have in common, under the criteria that can block."""
    subject, measurements = samples.evidence.subject, samples.evidence.measurements
    criteria = policy.ruled(measurements.criteria) or measurements.criteria
    names = {criterion.name for criterion in criteria}
    judged = [metric for name, metric in metrics.items() if name in names]
    if not any(metric.regressed or metric.failing or metric.missing for metric in judged):
        return Diagnosis()
    outcomes = Outcomes(measurements, judged)
    slices = slices_of(samples)
    failing = list(_by_slice(outcomes, slices, outcomes.fail, "fail"))
    # Of two factors that fit equally well, the earlier one here is nearer to the cause.
    candidates = [*_by_error(outcomes), *_by_stage(outcomes, subject)]
    candidates += _by_slice(outcomes, slices, outcomes.broke, "broke") if outcomes.compared else failing
    candidates += _by_slice(outcomes, slices, outcomes.missing, "went missing")
    candidates += [*_by_criterion(outcomes), *_by_stability(outcomes)]
    if outcomes.compared:  # what already failed on the base is worth knowing, but is not this change's doing
        candidates += [(factor, False) for factor, stands_out in failing if stands_out]

    hit = outcomes.broke.hit if outcomes.compared else outcomes.fail.hit
    return _ranked(candidates, troubled=len(hit | outcomes.lost))


def _ranked(candidates: Sequence[Candidate], troubled: int) -> Diagnosis:
    """Return the factors that fit the `troubled` cases best, and the largest plain counts of each kind."""

    def fit(factor: Factor) -> float:
        """Return 1 if only the factor's cases are in trouble, and all are. Any error is trouble."""
        spared = 0 if factor.kind == "error" else factor.of - factor.count
        return factor.count / (max(troubled, factor.count) + spared)

    factors = []
    counts = defaultdict(list)
    for factor, stands_out in candidates:
        if stands_out:
            factors.append(factor)
        else:
            counts[factor.kind, factor.outcome].append(factor)
    breakdown = []
    for alike in counts.values():
        breakdown += nlargest(_COUNTS, alike, key=attrgetter("count"))
    return Diagnosis(tuple(nlargest(_FACTORS, factors, key=fit)), tuple(breakdown))


def _by_slice(
    outcomes: Outcomes,
    slices: Mapping[tuple[str, str], Set[str]],
    outcome: Occurrence,
    verb: Verb,
) -> Iterator[Candidate]:
    assumption = "Assumes that nothing else sets these cases apart."
    for (key, value), stands_out in hit_slices(outcomes, slices, outcome):
        counts = _counts(outcome, slices[key, value])
        if key == "policy_version":
            yield Factor("policy_version", value, verb, *counts, assumption), stands_out
        else:
            label = value if key == CATEGORY else f"{key.removeprefix('metadata.')}={value}"
            yield Factor("slice", label, verb, *counts, assumption), stands_out


def _by_error(outcomes: Outcomes) -> Iterator[Candidate]:
    everyone = outcomes.missing.among
    for kind, sides in outcomes.errors.items():
        base = sides["base"] & everyone
        head = sides["head"] & everyone
        cases = base | head
        if not cases:
            continue
        only_head = outcomes.units(head - base)
        only_base = outcomes.units(base - head)
        imbalance = chance_of_imbalance(only_head, only_base)
        new = outcomes.compared and imbalance * len(outcomes.errors) <= _LEVEL
        widespread = len(cases) >= max(5, len(everyone) / 10)
        assumption = "Assumes that errors of one class have one cause."
        if outcomes.compared:
            assumption = f"On the head {len(head):,}, on the base {len(base):,}. {assumption}"
        verb: Verb = "went missing" if cases <= outcomes.lost else "fail"
        factor = Factor("error", kind, verb, len(cases), len(everyone), None, assumption)
        yield factor, new or widespread


def _by_stage(outcomes: Outcomes, subject: Subject) -> Iterator[Candidate]:
    broke = outcomes.broke
    if not broke.hit:
        return
    measured = outcomes.measurements
    executions = list(pooled(measured.executions, range(measured.repeats)))
    stages = first_differences(executions, subject.artifacts)
    assumption = "The first stage at which the sides differ; assumes that later differences follow from it."
    for stage, members in stages.items():
        hits = len(members & broke.hit)
        if hits:
            # A changed stage may touch every case, leaving none to contrast with. That an answer which
            # broke has changed says nothing.
            explains_most = stage != ANSWER and hits > len(broke.hit) / 2
            stands_out = explains_most and outcomes.imbalance(broke, members) * len(stages) <= _LEVEL
            yield Factor("stage", stage, "broke", *_counts(broke, members), assumption), stands_out


def _by_criterion(outcomes: Outcomes) -> Iterator[Candidate]:
    combined = {criterion.name for criterion in outcomes.measurements.criteria if criterion.parts}
    criteria = {name: outcome for name, outcome in outcomes.by_criterion.items() if name not in combined}
    if len(criteria) < 2 or not outcomes.broke.hit:
        return
    hits = {name: outcomes.units(outcome.hit) for name, outcome in criteria.items()}
    sizes = {name: outcomes.units(outcome.among) for name, outcome in criteria.items()}
    all_hits = sum(hits.values())
    all_units = sum(sizes.values())
    assumption = "Assumes that the criteria measure different things."
    for name, outcome in criteria.items():
        if not outcome.hit:
            continue
        clustering = chance_of_clustering(hits[name], sizes[name], all_hits, all_units)
        chance = max(clustering, outcomes.imbalance(outcome, outcome.among))
        factor = Factor("criterion", name, "broke", len(outcome.hit), len(outcome.among), None, assumption)
        yield factor, chance * len(criteria) <= _LEVEL


def _by_stability(outcomes: Outcomes) -> Iterator[Candidate]:
    """Yield plain counts, since flaky cases break by their nature. One repeat cannot tell flaky cases."""
    outcome = outcomes.broke if outcomes.compared else outcomes.fail
    if outcome.hit and (outcomes.flaky or outcomes.measurements.repeats > 1):
        verb: Verb = "broke" if outcomes.compared else "fail"
        assumption = "A case is flaky if the repeats of one side disagree."
        kinds = {"consistent": outcome.among - outcomes.flaky, "flaky": outcomes.flaky}
        for label, members in kinds.items():
            hits, inside, _ = _counts(outcome, members)
            if hits:
                yield Factor("stability", label, verb, hits, inside, None, assumption), False


def _counts(outcome: Occurrence, members: Set[str]) -> tuple[int, int, tuple[int, int] | None]:
    hits = len(members & outcome.hit)
    inside = len(members & outcome.among)
    outside = len(outcome.among) - inside
    elsewhere = (len(outcome.hit) - hits, outside) if outside else None
    return hits, inside, elsewhere
