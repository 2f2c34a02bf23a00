"""`--only` and `--failed`, which make a trial of `run` or `compare`."""

from collections.abc import Sequence
from dataclasses import replace

from oloproof_action import bundles
from oloproof_action.cli.options import Reports
from oloproof_action.errors import ConfigError
from oloproof_action.gather.trials import Selection, failed_cases
from oloproof_action.pipeline import Request


def with_trial(request: Request, only: Sequence[str], failed: bool, reports: Reports) -> Request:
    """Returns the request as a trial, if one was asked for."""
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
    among = _failed_last_time(request) if failed else None
    return replace(request, trial=Selection(only, among, reports.reveal_holdout))


def _failed_last_time(request: Request) -> set[str]:
    result = bundles.last_full_result(request)
    if result is None:
        raise ConfigError("--failed needs a full result, and there is none here. Run every case first.")
    return failed_cases(result)
