"""Whether a slice is hit more than chance would explain. `diagnose/` names slices by the same test.

Two things must hold. The hits cluster in the slice; and, since noise clusters too, more of its cases got
worse than better. The test is corrected for the number of slices (Bonferroni).
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence, Set

from oloproof_action.infer.exact import chance_of_clustering
from oloproof_action.infer.outcomes import Occurrence, Outcomes
from oloproof_action.records import Case, Subject
from oloproof_action.records.holdout import visible_values

_LEVEL = 0.01  # the chance that noise makes some slice stand out
_LEANING = 0.05  # enough to say that a slice which stands out got worse, and is not merely noisy

SliceName = tuple[str, str]  # a key and its value


def slices_of(subject: Subject, cases: Sequence[Case]) -> dict[SliceName, set[str]]:
    """Return the ids of the cases in each slice that may be shown and is not the whole suite."""
    members = defaultdict(set)
    for key in dict.fromkeys([*subject.slices, "policy_version"]):
        visible = visible_values(cases, key)
        if not visible:
            continue
        for case in cases:
            value = case.slice_value(key)
            if value in visible:
                members[key, value].add(case.id)
    return {name: ids for name, ids in members.items() if len(ids) < len(cases)}


def hit_slices(
    outcomes: Outcomes, slices: Mapping[SliceName, Set[str]], event: Occurrence
) -> Iterator[tuple[SliceName, bool]]:
    """Yield each slice that has more than its share of an event, and whether the slice stands out."""
    if not event.hit or not slices:
        return
    totals = outcomes.units(event.hit), outcomes.units(event.among)
    for name, members in slices.items():
        hit, inside = members & event.hit, members & event.among
        if len(hit) * len(event.among) > len(event.hit) * len(inside):
            clustering = chance_of_clustering(outcomes.units(hit), outcomes.units(inside), *totals)
            clusters = clustering * len(slices) <= _LEVEL
            yield name, clusters and outcomes.imbalance(event, members) <= _LEANING
