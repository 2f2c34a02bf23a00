"""The frozen records that the links hand on. In the order of the chain:

case, execution, measurements, requests, evidence, metric, reasons, verdict, problem, result.
"""

from oloproof_action.records.case import CATEGORY, WHOLE_SUITE, Case, CaseFile, Scope
from oloproof_action.records.evidence import Evidence, Shard, Spending, Subject, SuiteChanges, parse_shard
from oloproof_action.records.execution import (
    UNATTEMPTED,
    Draw,
    Execution,
    Failure,
    Purpose,
    Side,
)
from oloproof_action.records.measurements import (
    Criterion,
    Judgment,
    Measure,
    Measurements,
    Range,
    Refusal,
    UsageMetric,
    Validation,
    pooled,
)
from oloproof_action.records.metric import Diagnosis, Factor, Interval, Look, Metric, Overview, Slice, Summary
from oloproof_action.records.problem import Problem, RunState, outage
from oloproof_action.records.reasons import Decision, Reason
from oloproof_action.records.requests import (
    CaseRequests,
    HeadDraws,
    RequestCounts,
    RequestDifference,
    Requests,
    Touch,
)
from oloproof_action.records.result import (
    Approval,
    Attempt,
    Decided,
    Ending,
    FinishedShard,
    Inherited,
    Result,
    Stopped,
)
from oloproof_action.records.verdict import (
    BUILT_IN,
    CRITICAL_CASES,
    EVIDENCE_REPLACED,
    SUITE_CHANGES,
    Action,
    Bar,
    Verdict,
)

__all__ = [
    "BUILT_IN",
    "CATEGORY",
    "CRITICAL_CASES",
    "EVIDENCE_REPLACED",
    "SUITE_CHANGES",
    "UNATTEMPTED",
    "WHOLE_SUITE",
    "Action",
    "Approval",
    "Attempt",
    "Bar",
    "Case",
    "CaseFile",
    "CaseRequests",
    "Criterion",
    "Decided",
    "Decision",
    "Diagnosis",
    "Draw",
    "Ending",
    "Evidence",
    "Execution",
    "Factor",
    "Failure",
    "FinishedShard",
    "HeadDraws",
    "Inherited",
    "Interval",
    "Judgment",
    "Look",
    "Measure",
    "Measurements",
    "Metric",
    "Overview",
    "Problem",
    "Purpose",
    "Range",
    "Reason",
    "Refusal",
    "RequestCounts",
    "RequestDifference",
    "Requests",
    "Result",
    "RunState",
    "Scope",
    "Shard",
    "Side",
    "Slice",
    "Spending",
    "Stopped",
    "Subject",
    "SuiteChanges",
    "Summary",
    "Touch",
    "UsageMetric",
    "Validation",
    "Verdict",
    "outage",
    "parse_shard",
    "pooled",
]
