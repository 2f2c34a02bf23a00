"""Takes holdout cases out of a result before any report sees it, so that nobody tunes to them.

Each becomes a stand-in that keeps only its numbers. Counts therefore stay right, and a report that forgot
about holdout cases would still have nothing to leak.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields, replace
from typing import Any

from oloproof_action.base.text import count
from oloproof_action.records import (
    CRITICAL_CASES,
    Case,
    CaseRequests,
    Decided,
    Drawn,
    Evidence,
    Execution,
    Failure,
    Judgment,
    Metric,
    RequestDifference,
    Requests,
    Result,
    SuiteChanges,
    Verdict,
)
from oloproof_action.records.holdout import is_hidden, visible_values


class StandIn(str):
    """The id of a stand-in. Reports count these, and list the others."""


StandIns = Mapping[str, StandIn]  # by the real id

_ID_LISTS = [field.name for field in fields(Metric) if field.type == Sequence[str]]


def named(ids: Iterable[str]) -> list[str]:
    """The ids that a report lists."""
    return [id for id in ids if not isinstance(id, StandIn)]


def count_stand_ins(ids: Iterable[str]) -> int:
    return sum(isinstance(id, StandIn) for id in ids)


def conceal(result: Result, reveal: bool = False) -> Result:
    """Returns the result as reports may show it. To conceal it a second time changes nothing."""
    cases = result.evidence.measurements.cases
    # The policy of either side can make a case critical, and a veto must name its case.
    vetoes = {id for rule in result.rules if rule.id == CRITICAL_CASES for id in rule.cases}
    hidden = named(case.id for case in cases if is_hidden(case) and case.id not in vetoes)
    if reveal or not hidden:
        return result
    stand_ins = {id: StandIn(f"(holdout case {number})") for number, id in enumerate(hidden, 1)}
    ending = result.ending
    if isinstance(ending, Decided):
        ending = _decided(ending, cases, stand_ins)
    return replace(result, evidence=_evidence(result.evidence, stand_ins), ending=ending)


def _evidence(evidence: Evidence, stand_ins: StandIns) -> Evidence:
    measurements = replace(
        evidence.measurements,
        cases=[_case(each, stand_ins) for each in evidence.measurements.cases],
        executions=[_execution(each, stand_ins) for each in evidence.measurements.executions],
        judgments=[_judgment(each, stand_ins) for each in evidence.measurements.judgments],
        draws=[_drawn(each, stand_ins) for each in evidence.measurements.draws],
    )
    changes = _suite_changes(evidence.suite_changes, stand_ins)
    requests = evidence.requests and _requests(evidence.requests, stand_ins)
    return replace(evidence, measurements=measurements, suite_changes=changes, requests=requests)


def _drawn(draw: Drawn, stand_ins: StandIns) -> Drawn:
    return replace(draw, case_ids=draw.case_ids and _ids(draw.case_ids, stand_ins))


def _suite_changes(changes: SuiteChanges, stand_ins: StandIns) -> SuiteChanges:
    earlier = {id: value for id, value in changes.earlier_expectations.items() if id not in stand_ins}
    return replace(changes, added_cases=_ids(changes.added_cases, stand_ins), earlier_expectations=earlier)


def _requests(requests: Requests, stand_ins: StandIns) -> Requests:
    cases: dict[str, CaseRequests] = {}
    for case_id, case in requests.cases.items():
        if case_id in stand_ins:
            wordless = case.difference and RequestDifference(0, "", "", "", case.difference.edit)
            cases[stand_ins[case_id]] = CaseRequests(case.counts, case.touch, wordless)
        else:
            cases[case_id] = case
    # A request whose case is unknown may be a holdout case's.
    return replace(requests, cases=cases, unattributed_difference=None)


# A stand-in's records are built anew, so that a field that is added to them later is hidden too.


def _case(case: Case, stand_ins: StandIns) -> Case:
    if case.id not in stand_ins:
        return case
    return Case(stand_ins[case.id], split="holdout")


def _execution(execution: Execution, stand_ins: StandIns) -> Execution:
    if execution.case_id not in stand_ins:
        return execution
    return Execution(
        execution.side,
        stand_ins[execution.case_id],
        execution.repeat,
        failure=_kind_only(execution.failure),
        latency_ms=execution.latency_ms,
        input_tokens=execution.input_tokens,
        output_tokens=execution.output_tokens,
        cost_usd=execution.cost_usd,
        created_at=execution.created_at,
        reused=execution.reused,
        failed_attempts=execution.failed_attempts,
    )


def _judgment(judgment: Judgment, stand_ins: StandIns) -> Judgment:
    if judgment.case_id not in stand_ins:
        return judgment
    return Judgment(
        judgment.side,
        stand_ins[judgment.case_id],
        judgment.repeat,
        judgment.criterion,
        judgment.score,
        _kind_only(judgment.failure),
    )


def _kind_only(failure: Failure | None) -> Failure | None:
    """The failure without its message, which often quotes the input."""
    return None if failure is None else Failure(failure.kind)


def _decided(decided: Decided, cases: Sequence[Case], stand_ins: StandIns) -> Decided:
    overview = decided.overview
    keys = {row.key for row in overview.slices}
    visible = {key: visible_values(cases, key) for key in keys}
    metrics = {name: _metric(metric, stand_ins) for name, metric in overview.metrics.items()}
    slices = [
        replace(row, metric=_metric(row.metric, stand_ins))
        for row in overview.slices
        if row.value in visible[row.key]
    ]
    rules = [_rule(rule, stand_ins) for rule in decided.rules]
    overview = replace(overview, metrics=metrics, slices=slices)
    moved = []
    for case in decided.breaks.cases:
        if case.case_id in stand_ins:
            case = replace(case, case_id=stand_ins[case.case_id], critical=False)
        moved.append(case)
    breaks = replace(decided.breaks, cases=moved)
    return replace(decided, rules=rules, overview=overview, breaks=breaks)


def _metric(metric: Metric, stand_ins: StandIns) -> Metric:
    lists: dict[str, Any] = {name: _ids(getattr(metric, name), stand_ins) for name in _ID_LISTS}
    dispersion = {}
    for side, spreads in metric.dispersion.items():
        dispersion[side] = {id: spread for id, spread in spreads.items() if id not in stand_ins}
    return replace(metric, dispersion=dispersion, **lists)


def _rule(rule: Verdict, stand_ins: StandIns) -> Verdict:
    metric = None if rule.metric is None else _metric(rule.metric, stand_ins)
    id, scope = rule.concealed or (rule.id, rule.scope)
    return replace(rule, id=id, scope=scope, metric=metric, cases=_ids(rule.cases, stand_ins))


def _ids(ids: Sequence[str], stand_ins: StandIns) -> list[str]:
    return [stand_ins.get(id, id) for id in ids]


def not_shown(holdout: int) -> str:
    return f"{count(holdout, 'holdout case is', 'holdout cases are')} counted but not shown."
