"""The result for programs to read. json_models.py declares its fields."""

import json
from dataclasses import asdict

from oloproof_action.base.values import Json
from oloproof_action.evidence.spelling import stored_problem
from oloproof_action.records import Evidence, Metric, Move, Requests, Result, Slice, Touch, Verdict
from oloproof_action.report.changes import case_changes
from oloproof_action.report.headings import headline
from oloproof_action.report.holdout import conceal, named
from oloproof_action.report.json_models import JsonResult
from oloproof_action.report.preferences import loss_reasons
from oloproof_action.report.provenance import usage
from oloproof_action.version import REPORT_MARK, VERSION

_FORMAT = 1
_MOVES = {
    "confirmed": Move.BROKE,
    "crashing": Move.CRASHES,
    "came_back": Move.WORSE,
    "unchecked": Move.UNCHECKED,
    "fixed": Move.FIXED,
}
_ID_LISTS = ("regressed", "confirmed", "fixed", "failing", "flaky", "missing")


def render(result: Result, reveal_holdout: bool = False) -> str:
    document = JsonResult.model_validate(_fields(conceal(result, reveal_holdout)))
    # Python's encoder can write any id, even one that is not valid Unicode.
    text = json.dumps(document.model_dump(), indent=2)
    # The same value, in a spelling that a workflow's log does not take for a command.
    return text.replace("##[", "#\\u0023[") + "\n"


def _fields(result: Result) -> Json:
    """The values of the model's fields. It reads those that are records by their attributes."""
    evidence, subject = result.evidence, result.evidence.subject
    return {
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
        "command": subject.command,
        "project": subject.project,
        "commits": subject.commits,
        "uncommitted": subject.uncommitted,
        "fingerprints": subject.fingerprints,
        "suite_hash": subject.suite_hash,
        "policy_hash": subject.policy_hash,
        "nothing_changed": subject.nothing_changed,
        "changed_files": subject.changed_files,
        "other_changed_files": subject.other_changed_files,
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
        "approval": result.approval,
        "attempts": result.attempts,
        "notices": result.notices,
    }


def _breaks(result: Result) -> Json:
    changes = case_changes(result)
    return {
        **{name: named(changes.ids(move)) for name, move in _MOVES.items()},
        "counts": {name: len(changes.ids(move)) for name, move in _MOVES.items()},
        "drifted": result.breaks.drifted,
    }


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
    differences = {id: requests.cases[id].difference for id in named(requests.cases)}
    return {
        "sides": requests.counts,
        "usd_saved": requests.total.usd_saved,
        "touched": named(requests.cases_that_are(Touch.TOUCHED)),
        "counts": {touch: len(requests.cases_that_are(touch)) for touch in Touch},
        "differences": {id: difference for id, difference in differences.items() if difference},
        "unattributed_difference": requests.unattributed_difference,
    }


def _metric(metric: Metric, result: Result) -> Json:
    lists = {name: named(getattr(metric, name)) for name in _ID_LISTS}
    counts = {name: len(getattr(metric, name)) for name in _ID_LISTS}
    fields = vars(metric) | lists | {"counts": counts}
    if metric.preferences:
        fields |= asdict(metric.preferences)
        fields |= {"base": None, "head": None, "loss_reasons": loss_reasons(result, metric)}
    return fields


def _slice(row: Slice, result: Result) -> Json:
    return _metric(row.metric, result) | {"key": row.key, "value": row.value, "metric": row.metric.name}


def _rule(rule: Verdict) -> Json:
    return vars(rule) | {
        "explanation": " ".join([rule.explanation, rule.remedy, *rule.other_ways]).strip(),
        "metric": rule.metric.name if rule.metric else None,
        "scope": rule.scope.text,
        "look": rule.rerun,
        "cases": named(rule.cases),
        "items": rule.items,
    }
