"""Factors: kinds of case that are hit more than chance would explain.

Two things must hold. The hits cluster in that kind of case; and, since noise clusters too, more of those
cases broke than were fixed. Each family of tests is corrected for its size (Bonferroni).
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence, Set
from typing import Literal

from oloproof_action.diagnose import chance
from oloproof_action.diagnose.outcomes import Event, Outcomes
from oloproof_action.diagnose.stages import ANSWER, first_differences
from oloproof_action.records import CATEGORY, Diagnosis, Factor, Measurements, Metric, Scope, Subject
from oloproof_action.records.holdout import visible_values
from oloproof_action.suite.policy import Policy

_LEVEL = 0.01  # the chance that noise yields a factor, in each family of tests
_LEANING = 0.05  # enough to say that a slice which stands out got worse, and is not merely noisy
_FACTORS, _COUNTS = 5, 3  # how many are shown; plain counts, of each kind

Candidate = tuple[Factor, bool]  # a factor, and whether it stands out


def diagnose(
    subject: Subject, measurements: Measurements, metrics: Mapping[str, Metric], policy: Policy
) -> Diagnosis:
    """Find what the cases in trouble have in common, under the criteria that can block."""
    names = {criterion.name for criterion in policy.ruled(measurements.criteria) or measurements.criteria}
    judged = [metric for name, metric in metrics.items() if name in names]
    if not any(metric.regressed or metric.failing or metric.missing for metric in judged):
        return Diagnosis()
    outcomes = Outcomes(measurements, judged)
    slices = _slices(subject, measurements)
    failing = list(_by_slice(outcomes, slices, outcomes.fail, "fail"))
    # Of two factors that fit equally well, the earlier one here is nearer to the cause.
    candidates = [*_by_error(outcomes), *_by_stage(outcomes, subject)]
    candidates += _by_slice(outcomes, slices, outcomes.broke, "broke") if outcomes.compared else failing
    candidates += _by_slice(outcomes, slices, outcomes.missing, "went missing")
    candidates += [*_by_criterion(outcomes), *_by_stability(outcomes)]
    if outcomes.compared:  # what already failed on the base is worth knowing, but is not this change's doing
        candidates += [(factor, False) for factor, stands_out in failing if stands_out]

    troubled = len((outcomes.broke if outcomes.compared else outcomes.fail).hit | outcomes.lost)

    def fit(factor: Factor) -> float:
        """1 if all of its cases are in trouble and no others are. An error is trouble wherever it occurs."""
        spared = 0 if factor.kind == "error" else factor.of - factor.count
        return factor.count / (max(troubled, factor.count) + spared)

    factors = sorted((factor for factor, stands_out in candidates if stands_out), key=fit, reverse=True)
    counts: dict[tuple[str, str], list[Factor]] = defaultdict(list)
    for factor, stands_out in candidates:
        if not stands_out:
            counts[factor.kind, factor.outcome].append(factor)
    largest = (sorted(alike, key=lambda factor: -factor.count)[:_COUNTS] for alike in counts.values())
    return Diagnosis(tuple(factors[:_FACTORS]), tuple(factor for alike in largest for factor in alike))


def slices_that_broke(
    subject: Subject, measurements: Measurements, metrics: Sequence[Metric], crashed: Set[str]
) -> list[Scope]:
    """Return the slices in which more cases broke, or `crashed` on the head, than chance would explain."""
    slices = _slices(subject, measurements)
    if not slices:
        return []
    outcomes = Outcomes(measurements, metrics)
    hit = list(_hit_slices(outcomes, slices, outcomes.broke))
    if crashed:
        hit += _hit_slices(outcomes, slices, outcomes.broke_or(crashed))
    return list(dict.fromkeys(Scope((name,)) for name, stands_out in hit if stands_out))


def _slices(subject: Subject, measurements: Measurements) -> dict[tuple[str, str], set[str]]:
    """Cases by key and value, for each slice that may be shown and is not the whole suite."""
    members = defaultdict(set)
    for key in dict.fromkeys([*subject.slices, "policy_version"]):
        visible = visible_values(measurements.cases, key)
        if not visible:
            continue
        for case in measurements.cases:
            value = case.slice_value(key)
            if value in visible:
                members[key, value].add(case.id)
    return {name: ids for name, ids in members.items() if len(ids) < len(measurements.cases)}


def _by_slice(
    outcomes: Outcomes,
    slices: Mapping[tuple[str, str], Set[str]],
    outcome: Event,
    verb: Literal["broke", "fail", "went missing"],
) -> Iterator[Candidate]:
    assumption = "Assumes that nothing else sets these cases apart."
    for (key, value), stands_out in _hit_slices(outcomes, slices, outcome):
        counts = _counts(outcome, slices[key, value])
        if key == "policy_version":
            yield Factor("policy_version", value, verb, *counts, assumption), stands_out
        else:
            label = value if key == CATEGORY else f"{key.removeprefix('metadata.')}={value}"
            yield Factor("slice", label, verb, *counts, assumption), stands_out


def _hit_slices(
    outcomes: Outcomes, slices: Mapping[tuple[str, str], Set[str]], outcome: Event
) -> Iterator[tuple[tuple[str, str], bool]]:
    """Yield each slice that has more than its share of an event, and whether it stands out."""
    if not outcome.hit or not slices:
        return
    totals = outcomes.units(outcome.hit), outcomes.units(outcome.among)
    for name, members in slices.items():
        hit, inside = members & outcome.hit, members & outcome.among
        if len(hit) * len(outcome.among) > len(outcome.hit) * len(inside):
            clustering = chance.of_clustering(outcomes.units(hit), outcomes.units(inside), *totals)
            clusters = clustering * len(slices) <= _LEVEL
            yield name, clusters and _imbalance(outcomes, outcome, members) <= _LEANING


def _by_error(outcomes: Outcomes) -> Iterator[Candidate]:
    everyone = outcomes.missing.among
    for kind, sides in outcomes.errors.items():
        base, head = sides["base"] & everyone, sides["head"] & everyone
        if not (cases := base | head):
            continue
        imbalance = chance.of_imbalance(outcomes.units(head - base), outcomes.units(base - head))
        new = outcomes.compared and imbalance * len(outcomes.errors) <= _LEVEL
        widespread = len(cases) >= max(5, len(everyone) / 10)
        where = f"On the head {len(head):,}, on the base {len(base):,}. " if outcomes.compared else ""
        assumption = f"{where}Assumes that errors of one class have one cause."
        verb: Literal["went missing", "fail"] = "went missing" if cases <= outcomes.lost else "fail"
        yield Factor("error", kind, verb, len(cases), len(everyone), None, assumption), new or widespread


def _by_stage(outcomes: Outcomes, subject: Subject) -> Iterator[Candidate]:
    broke = outcomes.broke
    if not broke.hit:
        return
    stages = first_differences(outcomes.measurements.executions, subject.artifacts)
    assumption = "The first stage at which the sides differ; assumes that later differences follow from it."
    for stage, members in stages.items():
        if hits := len(members & broke.hit):
            # A changed stage may touch every case, leaving none to contrast with. That an answer which
            # broke has changed says nothing.
            explains_most = stage != ANSWER and hits > len(broke.hit) / 2
            stands_out = explains_most and _imbalance(outcomes, broke, members) * len(stages) <= _LEVEL
            yield Factor("stage", stage, "broke", *_counts(broke, members), assumption), stands_out


def _by_criterion(outcomes: Outcomes) -> Iterator[Candidate]:
    combined = {criterion.name for criterion in outcomes.measurements.criteria if criterion.parts}
    criteria = {name: outcome for name, outcome in outcomes.by_criterion.items() if name not in combined}
    if len(criteria) < 2 or not outcomes.broke.hit:
        return
    sizes = {name: (outcomes.units(o.hit), outcomes.units(o.among)) for name, o in criteria.items()}
    totals = [sum(column) for column in zip(*sizes.values(), strict=True)]
    assumption = "Assumes that the criteria measure different things."
    for name, outcome in criteria.items():
        if outcome.hit:
            clustering = chance.of_clustering(*sizes[name], *totals)
            stands_out = (
                max(clustering, _imbalance(outcomes, outcome, outcome.among)) * len(criteria) <= _LEVEL
            )
            factor = Factor(
                "criterion", name, "broke", len(outcome.hit), len(outcome.among), None, assumption
            )
            yield factor, stands_out


def _by_stability(outcomes: Outcomes) -> Iterator[Candidate]:
    """Plain counts, since flaky cases break by their nature. One repeat cannot tell the two apart."""
    outcome = outcomes.broke if outcomes.compared else outcomes.fail
    if outcome.hit and (outcomes.flaky or outcomes.measurements.repeats > 1):
        verb: Literal["broke", "fail"] = "broke" if outcomes.compared else "fail"
        assumption = "A case is flaky if the repeats of one side disagree."
        for label, members in (("consistent", outcome.among - outcomes.flaky), ("flaky", outcomes.flaky)):
            hits, inside, _ = _counts(outcome, members)
            if hits:
                yield Factor("stability", label, verb, hits, inside, None, assumption), False


def _imbalance(outcomes: Outcomes, outcome: Event, members: Set[str]) -> float:
    if outcome.opposite is None:
        return 0.0
    return chance.of_imbalance(
        outcomes.units(members & outcome.hit), outcomes.units(members & outcome.opposite)
    )


def _counts(outcome: Event, members: Set[str]) -> tuple[int, int, tuple[int, int] | None]:
    hits, inside = len(members & outcome.hit), len(members & outcome.among)
    outside = len(outcome.among) - inside
    return hits, inside, (len(outcome.hit) - hits, outside) if outside else None
