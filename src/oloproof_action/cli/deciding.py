"""`run`, `compare`, `scores` and `merge`: the commands that reach a decision."""

import math
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from msgspec.structs import replace
from typer import Exit

from oloproof_action import bundles, outputs, pipeline
from oloproof_action.cli.options import Reports
from oloproof_action.cli.printing import host_with_progress, wants_colour, warn
from oloproof_action.errors import ConfigError
from oloproof_action.evidence import last
from oloproof_action.gather.trials import Selection, failed_cases
from oloproof_action.importers.wide import WideColumns
from oloproof_action.pipeline import Request
from oloproof_action.records import Result, RunState, Trial
from oloproof_action.report import terminal
from oloproof_action.report.shown import as_shown

_DEFAULT_MARGIN = 0.05


def evaluate(request: Request, only: Sequence[str], failed: bool, reports: Reports) -> None:
    """Run the pipeline, and keep its result for the commands that read the last one."""
    request = with_trial(request, only, failed, reports)
    with host_with_progress() as host:
        result = pipeline.evaluate(request, host)
    if isinstance(result.ending, Trial):
        last.keep_trial(result, request.config, request.store)
    elif not request.trial and result.run_state in (RunState.COMPLETE, RunState.PARTIAL):
        last.keep(result, request.config, request.store)
    _finish(result, reports)


def merge(folders: list[Path], reports: Reports) -> None:
    _finish(bundles.merge(folders), reports)


def scores(
    base_file: Path,
    head_file: Path,
    margin: float | None,
    policy: Path | None,
    score_range: tuple[float, float] | None,
    ids: list[str],
    score_columns: list[str],
    reports: Reports,
) -> None:
    if margin is not None and policy:
        raise ConfigError("give --margin or --policy, not both.")
    if margin is None:
        margin = _DEFAULT_MARGIN
    if not 0 <= margin < math.inf:
        raise ConfigError("--margin is the drop that you can live with, such as 0.05.")
    if score_range:
        low, high = score_range
        if not -math.inf < low < high < math.inf:
            raise ConfigError("--range takes the lowest score and then the highest, such as 0 10.")
    _refuse_to_overwrite([base_file, head_file, policy], reports)
    columns = WideColumns(ids, score_columns)
    result = pipeline.scores(base_file, head_file, policy, margin, score_range, columns)
    _finish(result, reports)


def _refuse_to_overwrite(inputs: list[Path | None], reports: Reports) -> None:
    resolved = {file.resolve() for file in inputs if file}
    for file in (reports.json, reports.markdown, reports.html):
        if file and file.resolve() in resolved:
            raise ConfigError(f"{file} is an input, and a report would overwrite it. Choose another name.")


def parse_env(settings: Sequence[str]) -> dict[str, str]:
    env = {}
    for setting in settings:
        name, equals, value = setting.partition("=")
        if not (name and equals):
            raise ConfigError("--env takes NAME=VALUE, as in --env MODEL=small.")
        if name in env:
            raise ConfigError(f"--env sets {name} twice. Compare one value at a time.")
        env[name] = value
    return env


def with_trial(request: Request, only: Sequence[str], failed: bool, reports: Reports) -> Request:
    """Return the request as a trial, if one was asked for."""
    if not (only or failed):
        return request
    if request.fresh:
        raise ConfigError(
            "a trial refuses --fresh: the full run reuses its answers, so drawing only some of them again "
            "would keep the lucky ones. Use --fresh without --only and --failed."
        )
    needs_a_decision = {"--reruns": request.reruns, "--shard": request.shard, "--evidence": reports.evidence}
    for option, given in needs_a_decision.items():
        if given:
            raise ConfigError(f"a trial makes no decision, so it takes no {option}.")
    among = None
    if failed:
        result = bundles.last_full_result(request)
        if result is None:
            raise ConfigError("--failed needs a full result, and there is none here. Run every case first.")
        among = failed_cases(result)
    return replace(request, trial=Selection(only, among, reports.reveal_holdout))


def _finish(result: Result, reports: Reports) -> NoReturn:
    """Write the files that were asked for, print the report, and exit with the result's code."""
    stream = sys.stderr if result.run_state is RunState.CONFIG_ERROR else sys.stdout
    shown = as_shown(result, reports.reveal_holdout)
    try:
        files = (reports.json, reports.markdown, reports.html, reports.evidence)
        unwritten = outputs.write(result, *files, shown)
    finally:
        print(terminal.render(shown, colour=wants_colour(stream)), end="", file=stream)
    for warning in unwritten:
        warn(f"Warning: {warning}")
    raise Exit(result.exit_code)
