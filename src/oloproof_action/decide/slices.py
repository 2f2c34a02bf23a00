"""Whether a slice is hit more than chance would explain. `diagnose/` names slices by the same test.

Two things must hold. The hits cluster in the slice; and, since noise clusters too, more of its cases got
worse than better. The test is corrected for the number of slices (Bonferroni).
"""

from collections.abc import Iterator, Mapping, Set
from operator import itemgetter

from oloproof_action.infer.exact import chance_of_clustering
from oloproof_action.infer.inference import Samples
from oloproof_action.infer.outcomes import Occurrence, Outcomes
from oloproof_action.records.holdout import is_hidden

_LEVEL = 0.01  # the chance that noise makes some slice stand out
_LEANING = 0.05  # enough to say that a slice which stands out got worse, and is not merely noisy

SliceName = tuple[str, str]  # a key and its value


def slices_of(samples: Samples) -> dict[SliceName, set[str]]:
    """Return the ids of the cases in each slice that may be shown and is not the whole suite."""
    cases = samples.index.cases
    slices = {}
    for key in [*samples.evidence.subject.slices, "policy_version"]:
        in_suite_order = sorted(samples.index.slice(key).items(), key=itemgetter(1))
        for value, positions in in_suite_order:
            members = [cases[position] for position in positions]
            is_whole_suite = len(members) == len(cases)
            if not is_whole_suite and not all(map(is_hidden, members)):
                slices[key, value] = {case.id for case in members}
    return slices


def hit_slices(
    outcomes: Outcomes, slices: Mapping[SliceName, Set[str]], event: Occurrence
) -> Iterator[tuple[SliceName, bool]]:
    """Yield each slice that has more than its share of an event, and whether the slice stands out."""
    if not event.hit or not slices:
        return
    totals = outcomes.units(event.hit), outcomes.units(event.among)
    for name, members in slices.items():
        hit = members & event.hit
        inside = members & event.among
        exceeds_its_share = len(hit) * len(event.among) > len(event.hit) * len(inside)
        if exceeds_its_share:
            clustering = chance_of_clustering(outcomes.units(hit), outcomes.units(inside), *totals)
            clusters = clustering * len(slices) <= _LEVEL
            yield name, clusters and outcomes.imbalance(event, members) <= _LEANING
