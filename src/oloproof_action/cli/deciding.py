"""`run`, `compare` and `scores`: the commands that reach a decision."""

import math
from collections.abc import Sequence
from pathlib import Path

from oloproof_action import pipeline
from oloproof_action.cli.finish import finish
from oloproof_action.cli.options import Reports, local_host
from oloproof_action.cli.progress import with_progress
from oloproof_action.cli.trial import with_trial
from oloproof_action.errors import ConfigError
from oloproof_action.evidence import last
from oloproof_action.importers.wide import WideColumns
from oloproof_action.records import Result, RunState, Trial, parse_shard

_DEFAULT_MARGIN = 0.05


def run(
    config: Path,
    store: Path | None,
    reruns: int,
    fresh: bool,
    only: Sequence[str],
    failed: bool,
    reports: Reports,
) -> None:
    request = pipeline.Request(config, store=store, reruns=reruns, fresh=fresh)
    finish(_evaluate(with_trial(request, only, failed, reports)), reports)


def compare(
    config: Path,
    base: str,
    head: str | None,
    store: Path | None,
    reruns: int,
    fresh: bool,
    shard: str | None,
    only: Sequence[str],
    failed: bool,
    env: Sequence[str],
    reports: Reports,
) -> None:
    if "" in (base, head):
        raise ConfigError("--base and --head each take a branch, tag or commit, and one of them is empty.")
    share = parse_shard(shard or "", "--shard")
    request = pipeline.Request(config, base, head, store, reruns, fresh, share, head_env=_parse_env(env))
    finish(_evaluate(with_trial(request, only, failed, reports)), reports)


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
    if score_range and not -math.inf < score_range[0] < score_range[1] < math.inf:
        raise ConfigError("--range takes the lowest score and then the highest, such as 0 10.")
    _refuse_to_overwrite([base_file, head_file, policy], reports)
    columns = WideColumns(ids, score_columns)
    finish(pipeline.scores(base_file, head_file, policy, margin, score_range, columns), reports)


def _refuse_to_overwrite(inputs: list[Path | None], reports: Reports) -> None:
    resolved = {file.resolve() for file in inputs if file}
    for file in (reports.json, reports.markdown, reports.html):
        if file and file.resolve() in resolved:
            raise ConfigError(f"{file} is an input, and a report would overwrite it. Choose another name.")


def _parse_env(settings: Sequence[str]) -> dict[str, str]:
    env = {}
    for setting in settings:
        name, equals, value = setting.partition("=")
        if not (name and equals):
            raise ConfigError("--env takes NAME=VALUE, as in --env MODEL=small.")
        if name in env:
            raise ConfigError(f"--env sets {name} twice. Compare one value at a time.")
        env[name] = value
    return env


def _evaluate(request: pipeline.Request) -> Result:
    """Runs the pipeline, and keeps its result for the commands that read the last one."""
    with with_progress(local_host()) as host:
        result = pipeline.evaluate(request, host)
    if isinstance(result.ending, Trial):
        last.keep_trial(result, request.config, request.store)
    elif not request.trial and result.run_state in (RunState.COMPLETE, RunState.PARTIAL):
        last.keep(result, request.config, request.store)
    return result
