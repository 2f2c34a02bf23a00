"""The metrics and slices that a report shows, whether or not a rule names them."""

from collections.abc import Iterator

from oloproof_action.decide.looks import Looks
from oloproof_action.records import Metric, Slice
from oloproof_action.wording import count, some

# Beyond this a slice is more like an id. Only its largest values are shown.
_SLICE_VALUES = 30


def metrics(looks: Looks) -> dict[str, Metric]:
    names = [criterion.name for criterion in looks.measurements.criteria]
    names += [metric.id for metric in looks.subject.usage_metrics]
    names += [found.table.name for found in looks.findings if found.table]
    return {name: _metric(looks, name) for name in dict.fromkeys(names)}


def slices(looks: Looks) -> Iterator[Slice]:
    for key in looks.subject.slices:
        members = looks.tables(looks.last).slice(key)
        largest = sorted(members, key=lambda value: -len(members[value]))[:_SLICE_VALUES]
        for criterion in looks.ruled_criteria or looks.measurements.criteria:
            for value in sorted(largest):
                yield Slice(key, value, _metric(looks, criterion.name, (key, value)))


def unguarded(looks: Looks) -> Iterator[str]:
    """Cases that the policy seems to cover, and that a slip in it or in the dataset leaves out."""
    cases, critical = looks.measurements.cases, looks.policy.critical
    if any(case.critical for case in cases) and (idle := critical.unmatched(cases)):
        yield f"In the policy's `critical`, no case matches {some(idle)}. Check the spelling."
    for applied in {found.applied.rule.id: found.applied for found in looks.findings}.values():
        if (per := applied.rule.per) and len(values := looks.tables(0).slice(per)):
            within = looks.tables(0).within(*applied.slices[:-1]).tolist()
            if outside := set(within).difference(*(members.tolist() for members in values.values())):
                yield f"Rule `{applied.rule.id}` leaves out {count(len(outside), 'case')} with no {per}."


def idle_rerun(looks: Looks) -> Iterator[str]:
    evidence = looks.evidence
    if (
        evidence.reruns_asked > looks.last
        and not evidence.spending.system_calls + evidence.spending.judge_calls
    ):
        yield (
            "The rerun had nothing left to settle, so it made no call. "
            "If a provider served garbage, `--fresh` discards the stored answers."
        )


def _metric(looks: Looks, name: str, *within: tuple[str, str]) -> Metric:
    return looks.metric(name, looks.last, within, looks.policy.lower_is_better(name))
