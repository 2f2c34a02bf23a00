"""A suite split across jobs, and its bundles joined again."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import product

from oloproof_action.errors import ConfigError
from oloproof_action.evidence.bundle import Bundle
from oloproof_action.infer.groups import group_labels
from oloproof_action.records import Case, Evidence, Problem, Purpose, RunState, Shard, Spending


def share(cases: Sequence[Case], shard: Shard | None) -> Sequence[Case]:
    """One shard's cases. A group stays together, and stays put when other cases come and go."""
    if shard is None:
        return cases
    groups = group_labels(cases)
    keys: dict[int, str] = {}
    for case, group in zip(cases, groups, strict=True):
        keys[group] = min(case.input_key, keys.get(group, case.input_key))
    number, count = shard
    return [
        case for case, group in zip(cases, groups, strict=True) if int(keys[group], 16) % count == number - 1
    ]


def join(bundles: Sequence[Bundle]) -> Evidence:
    """One bundle as it is, or the shards of one run as if it had not been split."""
    for bundle in bundles:
        problem = bundle.evidence.problem
        if problem and problem.reason != "shard" and not bundle.evidence.measurements.judgments:
            return _whole(bundle.evidence, problem)
    bundles = sorted(bundles, key=lambda bundle: bundle.evidence.subject.shard or (0, 0))
    _check_belong_together(bundles)
    parts = [bundle.evidence for bundle in bundles]
    first = parts[0]
    if first.subject.shard is None:
        return first
    problem = next((part.problem for part in parts if part.problem and part.problem.reason != "shard"), None)
    count = first.subject.shard[1]
    if absent := [str(n) for n in range(1, count + 1) if (n, count) not in {p.subject.shard for p in parts}]:
        problem = Problem(
            RunState.PARTIAL, "absent_shard", f"Of {count} shards, no bundle came from: {', '.join(absent)}."
        )
    base_problem = next(filter(None, (part.base_problem for part in parts)), None)
    sides = ("head",) if base_problem else ("base", "head")
    measured = replace(
        first.measurements,
        executions=[e for part in parts for e in part.measurements.executions if e.side in sides],
        judgments=[j for part in parts for j in part.measurements.judgments if j.side in sides],
        looks=min((part.measurements.looks for part in parts), key=len),
    )
    return replace(
        _whole(first, problem),
        measurements=measured,
        base_problem=base_problem,
        replaced=any(part.replaced for part in parts),
        spending=Spending.total([part.spending for part in parts]),
        notices=tuple(dict.fromkeys(notice for part in parts for notice in part.notices)),
    )


def vouched(given: Evidence, known: Evidence, repeats: int) -> Evidence:
    """An untrusted job's answers and judgments, under the subject, cases and criteria that git gives."""
    claimed, subject = given.subject, known.subject
    if given.problem and not given.measurements.judgments:
        return replace(known, problem=given.problem, spending=given.spending)
    if (claimed.commits, claimed.suite_hash) != (subject.commits, subject.suite_hash):
        raise ConfigError("the evidence is of other commits or another suite. Run the evaluation again.")
    measured = given.measurements
    if known.measurements.cases:
        measured = replace(measured, cases=known.measurements.cases, criteria=known.measurements.criteria)
    else:  # only the team's own tool knows its cases
        lowered = tuple(dict.fromkeys((*subject.weakenings, *claimed.weakenings)))
        subject = replace(subject, weakenings=lowered, added_cases=claimed.added_cases)
    evidence = replace(
        given, subject=subject, measurements=measured, base_problem=known.base_problem or given.base_problem
    )
    if not evidence.problem and not (measured.looks and measured.looks[0] >= repeats and is_whole(evidence)):
        problem = Problem(
            RunState.PARTIAL, "incomplete_bundle", "The evidence does not cover the suite case for case."
        )
        return replace(known, problem=problem)
    return evidence


def is_whole(evidence: Evidence) -> bool:
    """Whether there is exactly one judgment for every side, case, criterion and pooled repeat."""
    measured = evidence.measurements
    sides = evidence.sides
    ids, repeats = {case.id for case in measured.cases}, max(measured.looks)
    found = Counter(
        (j.side, j.case_id, j.criterion, j.repeat)
        for j in measured.judgments
        if j.purpose is Purpose.LOOK and j.repeat < repeats
    )
    names = [criterion.name for criterion in measured.criteria]
    return (
        0 < found.total() == len(sides) * len(ids) * len(names) * repeats
        and all(key in found for key in product(sides, ids, names, range(repeats)))
        and all(
            record.case_id in ids
            for records in (measured.executions, measured.judgments)
            for record in records
        )
    )


def _whole(shard: Evidence, problem: Problem | None) -> Evidence:
    return replace(shard, subject=replace(shard.subject, shard=None), problem=problem)


def _check_belong_together(bundles: Sequence[Bundle]) -> None:
    first, seen = bundles[0], set()
    for bundle in bundles:
        subject, theirs = first.evidence.subject, bundle.evidence.subject
        for key, what in (
            ("commits", "commits"),
            ("fingerprints", "systems"),
            ("suite_hash", "suites"),
            ("policy_hash", "policies"),
        ):
            if getattr(subject, key) != getattr(theirs, key):
                raise ConfigError(
                    f"{first.folder} and {bundle.folder} are of different {what}, so not of one run."
                )
        if (subject.shard or (0, 0))[1] != (theirs.shard or (0, 0))[1] or theirs.shard in seen:
            raise ConfigError(
                f"{bundle.folder} repeats a shard, or is of another split. Give each shard once."
            )
        seen.add(theirs.shard)
