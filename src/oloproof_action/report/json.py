"""The result for programs to read. docs/reports.md describes each field."""

import json
from collections.abc import Sequence, Set
from dataclasses import asdict

from oloproof_action.evidence.spelling import stored_problem
from oloproof_action.records import Metric, Result, Verdict
from oloproof_action.report.holdout import conceal
from oloproof_action.report.sentences import headline
from oloproof_action.report.usage import usage
from oloproof_action.values import Json
from oloproof_action.version import REPORT_MARK, VERSION

FORMAT = 1


def render(result: Result, reveal_holdout: bool = False) -> str:
    result, hidden = conceal(result, reveal_holdout)
    evidence, subject = result.evidence, result.evidence.subject
    document = {
        "format": FORMAT,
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
        "commits": dict(subject.commits),
        "uncommitted": subject.uncommitted,
        "fingerprints": dict(subject.fingerprints),
        "suite_hash": subject.suite_hash,
        "policy_hash": subject.policy_hash,
        "nothing_changed": subject.nothing_changed,
        "changed_files": subject.changed_files,
        "other_changed_files": subject.other_changed_files,
        "added_cases": _shown(result.evidence.suite_changes.added_cases, hidden),
        "confidence": result.confidence,
        "reruns": result.look,
        "metrics": {name: _metric(metric, hidden) for name, metric in result.metrics.items()},
        "rules": [_rule(rule, hidden) for rule in result.rules],
        "slices": [
            {"key": row.key, "value": row.value, "metric": row.metric.name, **_metric(row.metric, hidden)}
            for row in result.slices
        ],
        "diagnosis": result.diagnosis,
        "calls": {"system": evidence.spending.system_calls, "judge": evidence.spending.judge_calls},
        "spending": evidence.spending,
        "usage": usage(result),
        "approval": result.approval,
        "attempts": result.attempts,
        "notices": result.notices,
    }
    text = json.dumps(document, indent=2, allow_nan=False, default=asdict)
    # The same value, in a spelling that a workflow's log does not take for a command.
    return text.replace("##[", "#\\u0023[") + "\n"


def _shown(ids: Sequence[str], hidden: Set[str]) -> list[str]:
    return [id for id in ids if id not in hidden]


def _metric(metric: Metric, hidden: Set[str]) -> Json:
    lists = {name: getattr(metric, name) for name in ("regressed", "fixed", "failing", "flaky", "missing")}
    return {
        "base": metric.base,
        "head": metric.head,
        "difference": metric.difference,
        "unit": metric.unit,
        "range": metric.range,
        "lower_is_better": metric.lower_is_better,
        "groups": metric.groups,
        **{name: _shown(ids, hidden) for name, ids in lists.items()},
        "counts": {name: len(ids) for name, ids in lists.items()},
        "dispersion": {
            side: {id: spread for id, spread in cases.items() if id not in hidden}
            for side, cases in metric.dispersion.items()
        },
    }


def _rule(rule: Verdict, hidden: Set[str]) -> Json:
    return {
        "id": rule.id,
        "kind": rule.kind,
        "decision": rule.decision,
        "action": rule.action,
        "reason": rule.reason,
        "explanation": f"{rule.explanation} {rule.remedy}".strip(),
        "cases_needed": rule.cases_needed,
        "rerun_could_help": rule.rerun_could_help,
        "metric": rule.metric and rule.metric.name,
        "scope": rule.scope.text,
        "interval": rule.interval,
        "count": rule.count,
        "bar": rule.bar,
        "confidence": rule.confidence,
        "look": rule.look,
        "cases": _shown(rule.cases, hidden),
        "items": rule.items,
        "lifted": rule.lifted,
    }
