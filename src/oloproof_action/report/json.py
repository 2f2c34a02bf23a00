"""The result for programs to read. json_models.py declares its fields."""

import json
from collections.abc import Mapping, Sequence

from msgspec.structs import asdict

from oloproof_action.base.values import Json
from oloproof_action.evidence.spelling import stored_problem
from oloproof_action.records import Evidence, Metric, Move, Requests, Result, Slice, Touch, Verdict
from oloproof_action.report.headings import headline
from oloproof_action.report.holdout import ID_LISTS, named
from oloproof_action.report.json_models import JsonResult
from oloproof_action.report.preferences import loss_reasons
from oloproof_action.report.provenance import usage
from oloproof_action.report.shown import ShownResult, as_shown
from oloproof_action.version import REPORT_MARK, VERSION

_FORMAT = 1
_MOVES = {
    "confirmed": Move.BROKE,
    "crashing": Move.CRASHES,
    "came_back": Move.WORSE,
    "unchecked": Move.UNCHECKED,
    "fixed": Move.FIXED,
}


def render(result: Result, reveal_holdout: bool = False) -> str:
    document = JsonResult.model_validate(_fields(as_shown(result, reveal_holdout)))
    # Python's encoder can write any id, even one that is not valid Unicode.
    text = json.dumps(document.model_dump(), indent=2)
    # The same value, in a spelling that a workflow's log does not take for a command.
    return text.replace("##[", "#\\u0023[") + "\n"


def _fields(result: ShownResult) -> Json:
    """Return the values of the model's fields. The model takes only the fields that it declares."""
    evidence = result.evidence
    return {
        **asdict(evidence.subject),
        **asdict(result),
        "format": _FORMAT,
        "kind": REPORT_MARK,
        "version": VERSION,
        "run_state": result.run_state,
        "decision": result.decision,
        "action": result.action,
        "exit_code": result.exit_code,
        "headline": headline(result),
        "problem": stored_problem(result),
        "base_problem": evidence.base_problem,
        "added_cases": named(evidence.suite_changes.added_cases),
        "confidence": result.confidence,
        "reruns": result.rerun,
        "metrics": {name: _metric(metric, result) for name, metric in result.metrics.items()},
        "rules": [_rule(rule) for rule in result.rules],
        "slices": [_slice(row, result) for row in result.slices],
        "breaks": _breaks(result),
        "diagnosis": result.diagnosis,
        "calls": _calls(evidence),
        "requests": evidence.requests and _requests(evidence.requests),
        "spending": evidence.spending,
        "usage": usage(result),
    }


def _breaks(result: ShownResult) -> Json:
    lists = {name: result.moved(move) for name, move in _MOVES.items()}
    return _listed(lists) | {"drifted": result.breaks.drifted}


def _listed(lists: Mapping[str, Sequence[str]]) -> Json:
    """Return each list of ids without its holdout cases, and under `counts` its size with them."""
    counts = {name: len(ids) for name, ids in lists.items()}
    shown = {name: named(ids) for name, ids in lists.items()}
    return shown | {"counts": counts}


def _calls(evidence: Evidence) -> Json:
    spent = evidence.spending
    is_known = evidence.requests or spent.model_requests or spent.replayed_requests or not spent.system_calls
    return {
        "system": spent.system_calls,
        "judge": spent.judge_calls,
        "model": spent.model_requests if is_known else None,
        "replayed": spent.replayed_requests,
    }


def _requests(requests: Requests) -> Json:
    differences = {}
    for id in named(requests.cases):
        if difference := requests.cases[id].difference:
            differences[id] = difference
    return {
        "sides": requests.counts,
        "usd_saved": requests.total.usd_saved,
        "touched": named(requests.cases_that_are(Touch.TOUCHED)),
        "counts": {touch: len(requests.cases_that_are(touch)) for touch in Touch},
        "differences": differences,
        "unattributed_difference": requests.unattributed_difference,
    }


def _metric(metric: Metric, result: Result) -> Json:
    lists = {name: getattr(metric, name) for name in ID_LISTS}
    fields = asdict(metric) | _listed(lists)
    if metric.preferences:
        fields |= asdict(metric.preferences)
        fields |= {"base": None, "head": None, "loss_reasons": loss_reasons(result, metric)}
    return fields


def _slice(row: Slice, result: Result) -> Json:
    return _metric(row.metric, result) | {"key": row.key, "value": row.value, "metric": row.metric.name}


def _rule(rule: Verdict) -> Json:
    return asdict(rule) | {
        "explanation": " ".join([rule.explanation, rule.remedy, *rule.other_ways]).strip(),
        "metric": rule.metric.name if rule.metric else None,
        "scope": rule.scope.text,
        "look": rule.rerun,
        "cases": named(rule.cases),
        "items": rule.items,
    }
