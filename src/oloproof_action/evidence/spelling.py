"""Records as bundles and the JSON result spell them, where that differs from how the code holds them."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from msgspec.structs import asdict, replace

from oloproof_action.base.values import Json, from_plain, to_plain
from oloproof_action.failures.origins import origin_of_released
from oloproof_action.records import (
    Caveat,
    Drawn,
    Evidence,
    FinishedShard,
    Measurements,
    Result,
    RunState,
    Trial,
    Verdict,
)
from oloproof_action.records.measurements import Record

_FINISHED_SHARD = "shard"  # the reason of the "problem" that a finished shard is stored as
_TRIAL = "trial"


def stored_problem(result: Result) -> Json:
    """Spell why a result has no decision, or None if it has one."""
    if isinstance(result.ending, FinishedShard):
        reason, message = _FINISHED_SHARD, result.ending.message
    elif isinstance(result.ending, Trial):
        reason, message = _TRIAL, "A trial makes no decision."
    else:
        return result.problem and asdict(result.problem)
    return {"state": RunState.PARTIAL, "reason": reason, "message": message, "detail": ""}


def stored_run(result: Result) -> dict[str, Json]:
    """Spell the evidence, apart from its rows, as the keys of a manifest."""
    evidence = result.evidence
    run = to_plain(replace(evidence, measurements=Measurements()))
    top = {**run.pop("subject"), **run.pop("suite_changes"), "shard": run.pop("shard")}
    del run["stop"]
    run["problem"] = stored_problem(result)
    run["base_problem"] = run.pop("base_stop")
    run["caveats"] = [notice for notice in evidence.notices if isinstance(notice, Caveat)]
    run["measurements"] = {"draws": evidence.measurements.draws}
    return {**top, "run": run}


def read_run(manifest: Mapping[str, Json]) -> Evidence:
    """Return the evidence that a manifest holds, without its rows."""
    run = manifest["run"]
    problem = run["problem"]
    if problem and problem["reason"] in (_FINISHED_SHARD, _TRIAL):
        problem = None
    fields = {
        **run,
        "subject": manifest,
        "suite_changes": manifest,
        "shard": manifest["shard"],
        "stop": problem,
        "base_stop": run["base_problem"],
    }
    if manifest["format"] == 1:
        fields["measurements"] = {"draws": _draws_of_format_1(**run["measurements"])}
        fields["capabilities"] = {
            "more_repeats": manifest["command"] != "scores",
            "repeats_a_tool_run": run.get("repeats_a_tool_run", 0),
        }
    evidence = from_plain(fields, Evidence)
    caveats = run.get("caveats", ())
    notices = [Caveat(notice) if notice in caveats else notice for notice in evidence.notices]
    return replace(evidence, notices=notices)


def stored_verdict(verdict: Verdict) -> Json:
    fields = to_plain(verdict)
    del fields["details"], fields["concealed"], fields["rerun"]
    return fields | {"look": verdict.rerun, "scope": verdict.scope.text, "items": list(verdict.items)}


def rows_of_format_1(measured: Measurements) -> Measurements:
    """Return the rows of a bundle of format 1 as they are held today.

    Its failures had no origin, and it counted a case's further repeats down from −1.
    """
    further: dict[str, set[int]] = defaultdict(set)
    for judgment in measured.judgments:
        if judgment.repeat < 0:
            further[judgment.case_id].add(judgment.repeat)

    def as_today(record: Record) -> Record:
        if failure := record.failure:
            origin = origin_of_released(failure.kind, failure.permanent)
            record = replace(record, failure=replace(failure, origin=origin))
        if record.repeat < 0:
            earlier = sum(number > record.repeat for number in further[record.case_id])
            record = replace(record, repeat=measured.repeats + earlier)
        return record

    draws = list(measured.draws)
    for case_id, numbers in further.items():
        repeats = measured.repeats + len(numbers)
        draws.append(Drawn(repeats, [case_id], rerun=measured.reruns))
    executions = list(map(as_today, measured.executions))
    judgments = list(map(as_today, measured.judgments))
    return replace(measured, executions=executions, judgments=judgments, draws=draws)


def _draws_of_format_1(looks: Sequence[int], further_repeats: int = 0) -> list[Drawn]:
    """Return the log of a run that noted only the repeats of each rerun, and how many it had beyond those."""
    draws = [Drawn(repeats, rerun=rerun) for rerun, repeats in enumerate(looks)]
    if further_repeats:
        draws.append(replace(draws[-1], repeats=looks[-1] + further_repeats))
    return draws
