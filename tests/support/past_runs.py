"""Runs of a history, made in memory."""

from oloproof_action.history.past_run import Commit, Grades, PastRun, WatchedRule
from oloproof_action.records import Metric, Summary


def past_run(number, scores, margin=0.05, grader="g", lower_is_better=False, **fields):
    """Run `number`, in which case `cN` has the Nth score on the criterion `label`."""
    everyone = list(range(len(scores)))
    seen = [score for score in scores if score is not None]
    mean = sum(seen) / len(seen)
    summary = Summary(mean, mean * 0.9, mean, len(scores), len(scores), len(seen), len(scores) - len(seen))
    failing = [n for n in everyone if scores[n] is not None and scores[n] < 1]
    usual = {
        "commit": Commit(f"{number:07d}".ljust(40, "a"), f"Change {number}", 1_700_000_000 + number),
        "branch": "main",
        "fingerprint": f"system-{number}",
        "answered_at": 1_700_000_000 + number,
        "metrics": {"label": Metric("label", summary, unit="rate")},
        "case_ids": [f"c{n}" for n in everyone],
        "case_keys": ["key"] * len(scores),
        "groups": everyone,
        "hidden": [],
        "grades": {"label": Grades(grader, scores, failing, [n for n in failing if scores[n] > 0])},
        "rules": [WatchedRule("no-regression", "label", margin, lower_is_better, everyone)],
        "alpha": 0.025,
    }
    return PastRun(**usual | fields)


def failing_first(failures, cases=100):
    return [0.0] * failures + [1.0] * (cases - failures)
