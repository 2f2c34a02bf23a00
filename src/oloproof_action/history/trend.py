"""A result's place in the history: a complete `run` enters it, and every decision is shown its trend."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from oloproof_action.base.git import GitError
from oloproof_action.history.case_records import troubled_cases
from oloproof_action.history.files import has_runs, keep_run, read_runs
from oloproof_action.history.lineage import read_lineage, runs_of
from oloproof_action.history.past_run import PastRun, past_run
from oloproof_action.history.slides import find_slides
from oloproof_action.records import CasePast, Decided, Result, Trend, TrendPoint
from oloproof_action.suite.suite import Suite

_UNUSABLE = "The history could not be used, so no trend is shown. Delete the store's `history` folder."


def with_trend(result: Result, suite: Suite, store: Path, ref: str, branch: str | None) -> Result:
    """Return the result with the trend of the branch that ends at `ref`, after adding it if it belongs."""
    subject = result.evidence.subject
    if not isinstance(result.ending, Decided) or "head" not in subject.commits:
        return result
    belongs = subject.command == "run" and not subject.uncommitted
    if not belongs and not has_runs(store, suite.path):
        return result
    try:
        lineage = read_lineage(suite.tree, ref, branch)
        if belongs and lineage.tip.id == subject.commits["head"]:  # someone may have committed meanwhile
            keep_run(store, suite.path, past_run(result, suite, lineage.tip, lineage.branch))
        runs = runs_of(lineage, read_runs(store, suite.path))
        trend = trend_of(runs, lineage.branch) if runs else None
    except (GitError, OSError, LookupError, ValueError):  # the decision stands without it
        return replace(result, notices=[*result.notices, _UNUSABLE])
    return replace(result, trend=trend)


def trend_of(runs: Sequence[PastRun], branch: str | None) -> Trend:
    began: dict[int, list[CasePast]] = defaultdict(list)
    for past in troubled_cases(runs):
        if past.first_failure:
            began[past.first_failure.run].append(past)
    points = []
    for place, run in enumerate(runs):
        before = runs[max(place - 1, 0)]
        points.append(_point(run, before, began[place]))
    return Trend(branch, points, list(find_slides(runs)))


def _point(run: PastRun, before: PastRun, began_to_fail: Sequence[CasePast]) -> TrendPoint:
    regraded = []
    for name, grades in run.grades.items():
        if name in before.grades and grades.grader != before.grades[name].grader:
            regraded.append(name)
    return TrendPoint(
        commit=run.commit.id,
        title=run.commit.title,
        committed_at=run.commit.committed_at,
        metrics=run.metrics,
        cases=len(run.case_ids),
        cases_changed=_cases(run) != _cases(before),
        regraded=regraded,
        began_to_fail=list(dict.fromkeys(past.case_id for past in began_to_fail if not past.hidden)),
        holdout_began_to_fail=len({past.case_id for past in began_to_fail if past.hidden}),
    )


def _cases(run: PastRun) -> dict[str, str]:
    return dict(zip(run.case_ids, run.case_keys, strict=True))
