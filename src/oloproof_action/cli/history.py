"""`history`: the trend of the branch that is checked out, or one case's past. It makes no call."""

import sys
from collections.abc import Sequence
from pathlib import Path

from oloproof_action.base.text import nearest
from oloproof_action.cli.printing import local_host, wants_colour
from oloproof_action.errors import ConfigError
from oloproof_action.history.case_records import case_pasts, troubled_cases
from oloproof_action.history.files import read_runs
from oloproof_action.history.lineage import read_lineage, runs_of
from oloproof_action.history.past_run import PastRun
from oloproof_action.history.trend import trend_of
from oloproof_action.records import CasePast
from oloproof_action.report import history as report
from oloproof_action.report import terminal
from oloproof_action.store.store import default_folder
from oloproof_action.suite.suite import open_repository

_EMPTY = (
    "There is no history of this branch yet. Each complete `oloproof-action run` adds to it, "
    "if everything is committed. On GitHub, each push adds to the history in main's store."
)


def history(case_id: str | None, config: Path, store: Path | None, reveal_holdout: bool) -> None:
    runs, branch = _runs(config, store)
    if not runs:
        print(_EMPTY)
        return
    trend, colour = trend_of(runs, branch), wants_colour(sys.stdout)
    if case_id is None:
        shown = report.of_branch(trend, troubled_cases(runs), reveal_holdout)
    else:
        shown = report.of_case(trend, _pasts(runs, case_id, reveal_holdout))
    print(terminal.write(shown, report.LIMITS, colour), end="")


def _runs(config: Path, store: Path | None) -> tuple[list[PastRun], str | None]:
    with open_repository(config, local_host()) as (repository, path):
        if not (repository.root / path).is_file():
            raise ConfigError(f"{path} does not exist. Name the suite's config with --config.")
        commit = repository.find("HEAD")
        if commit is None:
            return [], None
        lineage = read_lineage(repository.at(commit), "HEAD", None)
    runs = read_runs(store or default_folder(config), path)
    return runs_of(lineage, runs), lineage.branch


def _pasts(runs: Sequence[PastRun], case_id: str, reveal_holdout: bool) -> list[CasePast]:
    pasts = case_pasts(runs, [case_id])
    if not pasts:
        latest = runs[-1]
        holdout = set(latest.hidden)
        visible = [each for position, each in enumerate(latest.case_ids) if position not in holdout]
        raise ConfigError(f"no run in the history has the case '{case_id}'.{nearest(case_id, visible)}")
    if pasts[0].hidden and not reveal_holdout:
        fix = "Pass --reveal-holdout to see it, and do not tune to it."
        raise ConfigError(f"'{case_id}' is a holdout case. {fix}")
    return pasts
