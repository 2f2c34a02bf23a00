"""Whether a branch has slid: small drops that each passed, and that add up to more than a margin. Pure."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from oloproof_action.history.past_run import PastRun, WatchedRule
from oloproof_action.infer.gaffke import Floats, lower_bound
from oloproof_action.infer.scores import TIE, got_worse
from oloproof_action.records import Slide


class _LargeDrop(NamedTuple):
    """A drop beyond a rule's margin, which may yet be chance."""

    slide: Slide
    drops: Floats  # one for each group; positive where the latest run is worse


def find_slides(runs: Sequence[PastRun]) -> Iterator[Slide]:
    """Yield a slide for each rule on which the last of these runs is clearly worse than an earlier one.

    The best of many noisy runs is mostly luck. So the chance of error is divided among all the earlier
    runs and all the rules (Bonferroni), and the paired drop's lower bound must clear zero at that level.
    """
    if len(runs) < 2:
        return
    latest = runs[-1]
    earlier = _distinct(runs[:-1])
    alpha = latest.alpha / len(earlier) / max(len(latest.rules), 1)
    matches = [(run, _matching_positions(run, latest)) for run in earlier]
    for rule in latest.rules:
        bottom, top = latest.metrics[rule.metric].range or (0.0, 1.0)
        candidates: list[_LargeDrop] = []
        for run, matching in matches:
            candidates += _beyond_margin(run, latest, rule, matching)
        # Of equally good runs the latest is named, since the slide began after it.
        candidates.sort(key=lambda candidate: candidate.drops.mean())
        for slide, drops in reversed(candidates):
            if lower_bound(drops, bottom - top, alpha) > 0:
                yield slide
                break


def _distinct(runs: Sequence[PastRun]) -> list[PastRun]:
    """Return one run for each set of answers and grades. A commit that reused them had no new luck."""
    distinct = {}
    for run in runs:
        graders = tuple(grades.grader for grades in run.grades.values())
        distinct[run.fingerprint, run.answered_at, graders, tuple(run.case_keys)] = run
    return list(distinct.values())


def _matching_positions(earlier: PastRun, latest: PastRun) -> list[int]:
    """Return where the earlier run had each of the latest's cases, or −1 if it is new or was edited."""
    cases = zip(earlier.case_ids, earlier.case_keys, strict=True)
    positions = {case: position for position, case in enumerate(cases)}
    latest_cases = zip(latest.case_ids, latest.case_keys, strict=True)
    return [positions.get(case, -1) for case in latest_cases]


def _beyond_margin(
    earlier: PastRun, latest: PastRun, rule: WatchedRule, matching: Sequence[int]
) -> Iterator[_LargeDrop]:
    """Yield the drop on the cases that both runs scored with the same grader, if it is beyond the margin."""
    old = earlier.grades.get(rule.metric)
    new = latest.grades[rule.metric]
    if old is None or old.grader != new.grader:
        return
    at = np.array(rule.positions, dtype=np.intp)
    earlier_at = np.array(matching)[at]
    before = np.array([*old.scores, None], dtype=float)[earlier_at]  # −1 picks the None
    after = np.array(new.scores, dtype=float)[at]
    shared = ~np.isnan(before + after)
    if not shared.any():
        return
    worse = at[got_worse(before, after, rule.lower_is_better)].tolist()
    groups = np.array(latest.groups)[at]
    _, group = np.unique(groups[shared], return_inverse=True)
    sizes = np.bincount(group)
    before = np.bincount(group, before[shared]) / sizes
    after = np.bincount(group, after[shared]) / sizes
    drops = after - before if rule.lower_is_better else before - after
    if drops.mean() > rule.margin + TIE:
        hidden = set(latest.hidden)
        slide = Slide(
            rule=rule.id,
            metric=rule.metric,
            margin=rule.margin,
            best=float(before.mean()),
            latest=float(after.mean()),
            best_commit=earlier.commit.id,
            latest_commit=latest.commit.id,
            cases=int(shared.sum()),
            worse=[latest.case_ids[position] for position in worse if position not in hidden],
        )
        yield _LargeDrop(slide, drops)
