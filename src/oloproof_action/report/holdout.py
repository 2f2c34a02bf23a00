"""Takes holdout cases out of a result before any report sees it, so that nobody tunes to them.

Each becomes a stand-in that keeps only its numbers. Counts therefore stay right, and a report that forgot
about holdout cases would still have nothing to leak.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from msgspec.structs import fields, replace

from oloproof_action.base.text import count
from oloproof_action.records import (
    CRITICAL_CASES,
    Case,
    CaseRequests,
    Decided,
    Evidence,
    Execution,
    Failure,
    Judgment,
    Metric,
    RequestDifference,
    Requests,
    Result,
    Verdict,
)
from oloproof_action.records.holdout import is_hidden, visible_values

ID_LISTS = [field.name for field in fields(Metric) if field.type == Sequence[str]]


class StandIn(str):
    """The id of a stand-in. Reports count these ids, and list the others."""


def named(ids: Iterable[str]) -> list[str]:
    """Return the ids that a report lists."""
    return [id for id in ids if not isinstance(id, StandIn)]


def count_stand_ins(ids: Iterable[str]) -> int:
    return sum(isinstance(id, StandIn) for id in ids)


def not_shown(holdout: int) -> str:
    return f"{count(holdout, 'holdout case is', 'holdout cases are')} counted but not shown."


def conceal(result: Result) -> Result:
    """Return the result with a stand-in for each holdout case. A second time, nothing changes."""
    cases = result.evidence.measurements.cases
    # The policy of either side can make a case critical, and a veto must name its case.
    vetoes: set[str] = set()
    for rule in result.rules:
        if rule.id == CRITICAL_CASES:
            vetoes.update(rule.cases)
    hidden = named(case.id for case in cases if is_hidden(case) and case.id not in vetoes)
    if not hidden:
        return result
    stand_ins = _StandIns()
    for number, id in enumerate(hidden, 1):
        stand_ins[id] = StandIn(f"(holdout case {number})")
    if isinstance(result.ending, Decided):
        result = replace(result, ending=stand_ins.decided(result.ending, cases))
    return replace(result, evidence=stand_ins.evidence(result.evidence))


class _StandIns(dict[str, StandIn]):
    """Each hidden case's stand-in, by its real id. A method returns its record with the stand-ins in it.

    A stand-in's own records are built anew, so that a field that is added to them later is hidden too.
    A failure keeps only its kind, since its message often quotes the input.
    """

    def ids(self, ids: Sequence[str]) -> list[str]:
        return [self.get(id, id) for id in ids]

    def left_out_of(self, by_id: Mapping[str, Any]) -> dict[str, Any]:
        return {id: value for id, value in by_id.items() if id not in self}

    def evidence(self, evidence: Evidence) -> Evidence:
        measured, changes = evidence.measurements, evidence.suite_changes
        measured = replace(
            measured,
            cases=list(map(self.case, measured.cases)),
            executions=list(map(self.execution, measured.executions)),
            judgments=list(map(self.judgment, measured.judgments)),
            draws=[
                replace(draw, case_ids=draw.case_ids and self.ids(draw.case_ids)) for draw in measured.draws
            ],
        )
        earlier = self.left_out_of(changes.earlier_expectations)
        changes = replace(changes, added_cases=self.ids(changes.added_cases), earlier_expectations=earlier)
        requests = evidence.requests and self.requests(evidence.requests)
        return replace(evidence, measurements=measured, suite_changes=changes, requests=requests)

    def requests(self, requests: Requests) -> Requests:
        cases = {}
        for id, case in requests.cases.items():
            if id in self:
                wordless = case.difference and RequestDifference(0, "", "", "", case.difference.edit)
                case = CaseRequests(case.counts, case.touch, wordless)
            cases[self.get(id, id)] = case
        # A request whose case is unknown may be a holdout case's.
        return replace(requests, cases=cases, unattributed_difference=None)

    def case(self, case: Case) -> Case:
        return Case(self[case.id], split="holdout") if case.id in self else case

    def execution(self, call: Execution) -> Execution:
        if call.case_id not in self:
            return call
        return Execution(
            call.side,
            self[call.case_id],
            call.repeat,
            failure=call.failure and Failure(call.failure.kind),
            latency_ms=call.latency_ms,
            input_tokens=call.input_tokens,
            output_tokens=call.output_tokens,
            cost_usd=call.cost_usd,
            created_at=call.created_at,
            reused=call.reused,
            failed_attempts=call.failed_attempts,
        )

    def judgment(self, given: Judgment) -> Judgment:
        if given.case_id not in self:
            return given
        failure = given.failure and Failure(given.failure.kind)
        return Judgment(given.side, self[given.case_id], given.repeat, given.criterion, given.score, failure)

    def decided(self, decided: Decided, cases: Sequence[Case]) -> Decided:
        overview = decided.overview
        metrics = {name: self.metric(metric) for name, metric in overview.metrics.items()}
        visible: dict[str, set[str]] = {}
        slices = []
        for row in overview.slices:
            if row.key not in visible:
                visible[row.key] = visible_values(cases, row.key)
            if row.value in visible[row.key]:
                slices.append(replace(row, metric=self.metric(row.metric)))
        moved = []
        for case in decided.breaks.cases:
            if case.case_id in self:
                case = replace(case, case_id=self[case.case_id], critical=False)
            moved.append(case)
        return replace(
            decided,
            rules=list(map(self.rule, decided.rules)),
            overview=replace(overview, metrics=metrics, slices=slices),
            breaks=replace(decided.breaks, cases=moved),
        )

    def metric(self, metric: Metric) -> Metric:
        lists: dict[str, Any] = {name: self.ids(getattr(metric, name)) for name in ID_LISTS}
        dispersion = {side: self.left_out_of(spreads) for side, spreads in metric.dispersion.items()}
        return replace(metric, dispersion=dispersion, **lists)

    def rule(self, rule: Verdict) -> Verdict:
        id, scope = rule.concealed or (rule.id, rule.scope)
        metric = rule.metric and self.metric(rule.metric)
        return replace(rule, id=id, scope=scope, metric=metric, cases=self.ids(rule.cases))
