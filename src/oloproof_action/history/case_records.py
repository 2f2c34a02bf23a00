"""Single cases across a branch's runs: which are flaky, which always fail, and since when. Pure."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise, product

from oloproof_action.history.past_run import PastRun
from oloproof_action.records import CasePast, PastOutcome, Standing

_FLIPS_OF_A_FLAKY_CASE = 3  # a break and its fix are two
_RECENT_RUNS = 20  # a case that has been steady for this long is flaky no more


def troubled_cases(runs: Sequence[PastRun]) -> list[CasePast]:
    """Return the past of each of the latest run's cases that fails now, or is flaky."""
    ever_failed: set[str] = set()
    for run in runs:
        for grades in run.grades.values():
            ever_failed.update(run.case_ids[position] for position in grades.failing)
    case_ids = [case_id for case_id in runs[-1].case_ids if case_id in ever_failed]
    pasts = case_pasts(runs, case_ids)
    return [past for past in pasts if past.standing is not Standing.SOUND]


def case_pasts(runs: Sequence[PastRun], case_ids: Sequence[str]) -> list[CasePast]:
    """Return the past of these cases on each metric that the latest run graded."""
    outcomes: dict[tuple[str, str], list[PastOutcome]] = defaultdict(list)
    hidden: dict[str, bool] = {}
    for place, run in enumerate(runs):
        positions = {case_id: position for position, case_id in enumerate(run.case_ids)}
        holdout = set(run.hidden)
        for name, grades in run.grades.items():
            failing, flaky = set(grades.failing), set(grades.flaky)
            for case_id in positions.keys() & case_ids:
                at = positions[case_id]
                so_far = outcomes[case_id, name]
                hidden[case_id] = at in holdout
                definition = run.case_keys[at] + grades.grader
                outcome = PastOutcome(
                    run=place,
                    commit=run.commit.id,
                    title=run.commit.title,
                    fingerprint=run.fingerprint,
                    definition=definition,
                    edited=bool(so_far) and so_far[-1].definition != definition,
                    score=grades.scores[at],
                    failed=at in failing,
                    flaky=at in flaky,
                )
                so_far.append(outcome)
    pasts = []
    for case_id, name in product(case_ids, runs[-1].grades):
        if seen := outcomes[case_id, name]:
            pasts.append(_past(case_id, name, seen, hidden[case_id]))
    return pasts


def _past(case_id: str, metric: str, outcomes: Sequence[PastOutcome], hidden: bool) -> CasePast:
    known = [outcome for outcome in outcomes if outcome.failed or outcome.score is not None]
    passes = [position for position, outcome in enumerate(known) if not outcome.failed]
    last_pass = first_failure = None
    if _is_flaky(known):
        standing = Standing.FLAKY
    elif not known or not known[-1].failed:
        standing = Standing.SOUND
    elif not passes:
        standing = Standing.ALWAYS_FAILING
    else:
        standing = Standing.BEGAN_TO_FAIL
        last_pass = known[passes[-1]]
        first_failure = known[passes[-1] + 1]
    return CasePast(case_id, metric, outcomes, standing, hidden, last_pass, first_failure)


def _is_flaky(known: Sequence[PastOutcome]) -> bool:
    """Return whether the case, as now written, flips with no change to the system, or keeps flipping."""
    alike = [outcome for outcome in known if outcome.definition == known[-1].definition]
    recent = alike[-_RECENT_RUNS:]
    if any(outcome.flaky for outcome in recent):
        return True
    flips = [(one, other) for one, other in pairwise(recent) if one.failed != other.failed]
    if any(one.fingerprint == other.fingerprint for one, other in flips):
        return True
    return len(flips) >= _FLIPS_OF_A_FLAKY_CASE
