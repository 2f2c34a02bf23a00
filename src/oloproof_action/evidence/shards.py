"""A suite split across jobs, and its bundles joined again."""

from collections.abc import Sequence
from functools import reduce
from operator import or_

from msgspec.structs import replace

from oloproof_action.errors import Cause, ConfigError
from oloproof_action.evidence.bundle import Bundle
from oloproof_action.infer.groups import group_labels
from oloproof_action.records import Case, Evidence, Problem, Requests, RunState, Shard, Spending

# What the bundles of one run have in common, and how an error names each.
_SHARED = {"commits": "commits", "fingerprints": "systems", "suite_hash": "suites", "policy_hash": "policies"}


def share(cases: Sequence[Case], shard: Shard | None) -> Sequence[Case]:
    """Return one shard's cases. A group stays together, and stays put when other cases come and go."""
    if shard is None:
        return cases
    members = list(zip(cases, group_labels(cases), strict=True))
    keys: dict[int, str] = {}
    for case, group in members:
        keys[group] = min(case.input_key, keys.get(group, case.input_key))
    number, count = shard
    own_groups = {group for group, key in keys.items() if int(key, 16) % count == number - 1}
    return [case for case, group in members if group in own_groups]


def join(bundles: Sequence[Bundle]) -> Evidence:
    """Return one bundle's evidence as it is, or the shards of one run as if it had not been split."""
    for bundle in bundles:
        if bundle.evidence.stop and not bundle.evidence.measurements.judgments:
            return replace(bundle.evidence, shard=None)
    bundles = sorted(bundles, key=lambda bundle: bundle.evidence.shard or (0, 0))
    _check_belong_together(bundles)
    parts = [bundle.evidence for bundle in bundles]
    first = parts[0]
    if first.shard is None:
        return first
    stop = next((part.stop for part in parts if part.stop), None)
    base_stop = next((part.base_stop for part in parts if part.base_stop), None)
    requests = [part.requests for part in parts if part.requests]
    sides = ("head",) if base_stop else ("base", "head")
    # A budget may have kept one shard from a later look.
    shortest = min((part.measurements for part in parts), key=lambda each: (each.repeats, each.reruns))
    draws = list(shortest.whole_draws)
    executions = []
    judgments = []
    for part in parts:
        for draw in part.measurements.draws:
            if draw.case_ids is not None:
                draws.append(replace(draw, rerun=min(draw.rerun, shortest.reruns)))
        executions += [each for each in part.measurements.executions if each.side in sides]
        judgments += [each for each in part.measurements.judgments if each.side in sides]
    return replace(
        first,
        suite_changes=reduce(or_, (part.suite_changes for part in parts)),
        measurements=replace(shortest, draws=draws, executions=executions, judgments=judgments),
        shard=None,
        stop=_absent_shards(parts, count=first.shard[1]) or stop,
        base_stop=base_stop,
        cut_short=any(part.cut_short for part in parts),
        base_renewed=any(part.base_renewed for part in parts),
        replaced=any(part.replaced for part in parts),
        spending=Spending.total([part.spending for part in parts]),
        requests=Requests.of_shards(requests) if requests else None,
        notices=tuple(dict.fromkeys(notice for part in parts for notice in part.notices)),
    )


def _absent_shards(parts: Sequence[Evidence], count: int) -> Problem | None:
    present = {part.shard for part in parts}
    absent = []
    for number in range(1, count + 1):
        if (number, count) not in present:
            absent.append(str(number))
    if not absent:
        return None
    message = f"Of {count} shards, no bundle came from: {', '.join(absent)}."
    return Problem(RunState.PARTIAL, Cause.ABSENT_SHARD, message)


def _check_belong_together(bundles: Sequence[Bundle]) -> None:
    first = bundles[0]
    seen: set[Shard | None] = set()
    for bundle in bundles:
        for key, what in _SHARED.items():
            if getattr(first.evidence.subject, key) != getattr(bundle.evidence.subject, key):
                raise ConfigError(
                    f"{first.folder} and {bundle.folder} are of different {what}, so not of one run."
                )
        shard = bundle.evidence.shard
        if shard in seen or _shard_count(shard) != _shard_count(first.evidence.shard):
            raise ConfigError(
                f"{bundle.folder} repeats a shard, or is of another split. Give each shard once."
            )
        seen.add(shard)


def _shard_count(shard: Shard | None) -> int:
    return shard[1] if shard else 0
