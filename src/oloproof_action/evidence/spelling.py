"""Records as bundles and the JSON result spell them, where that differs from how the code holds them."""

from collections.abc import Mapping
from dataclasses import replace

from pydantic import TypeAdapter
from pydantic_core import to_jsonable_python

from oloproof_action.base.values import Json
from oloproof_action.evidence.repeats import purpose_and_repeat, stored_number
from oloproof_action.records import (
    Caveat,
    Evidence,
    FinishedShard,
    Measurements,
    Purpose,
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
        return {
            "state": RunState.PARTIAL,
            "reason": _FINISHED_SHARD,
            "message": result.ending.message,
            "detail": "",
        }
    if isinstance(result.ending, Trial):
        message = "A trial makes no decision."
        return {"state": RunState.PARTIAL, "reason": _TRIAL, "message": message, "detail": ""}
    return to_jsonable_python(result.problem)


def stored_run(result: Result) -> dict[str, Json]:
    """Spell the evidence, apart from its rows, as the keys of a manifest."""
    evidence = result.evidence
    run = to_jsonable_python(replace(evidence, measurements=Measurements()))
    top = {**run.pop("subject"), **run.pop("suite_changes"), "shard": run.pop("shard")}
    del run["stop"]
    run["problem"] = stored_problem(result)
    run["base_problem"] = run.pop("base_stop")
    run["caveats"] = [notice for notice in evidence.notices if isinstance(notice, Caveat)]
    measured = evidence.measurements
    run["measurements"] = {"looks": measured.looks, "further_repeats": measured.further_repeats}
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
    evidence = TypeAdapter(Evidence).validate_python(fields)
    caveats = run.get("caveats", ())
    notices = [Caveat(notice) if notice in caveats else notice for notice in evidence.notices]
    return replace(evidence, notices=notices)


def stored_verdict(verdict: Verdict) -> Json:
    fields = to_jsonable_python(verdict, exclude={"details", "concealed", "rerun"})
    return fields | {"look": verdict.rerun, "scope": verdict.scope.text, "items": list(verdict.items)}


def with_stored_number(record: Record) -> Record:
    """Fold an execution's or a judgment's purpose into the number of its repeat."""
    if record.purpose is Purpose.LOOK:
        return record
    return replace(record, repeat=stored_number(record.purpose, record.repeat), purpose=Purpose.LOOK)


def with_purpose(record: Record) -> Record:
    """Undo `with_stored_number`."""
    purpose, repeat = purpose_and_repeat(record.repeat)
    if purpose is Purpose.LOOK:
        return record
    return replace(record, repeat=repeat, purpose=purpose)
