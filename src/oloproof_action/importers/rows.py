"""What every reader yields, and how those rows become one side's measurements."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from oloproof_action.errors import ConfigError
from oloproof_action.records import (
    Case,
    Criterion,
    Execution,
    Failure,
    Judgment,
    Measurements,
    Range,
    Side,
    points_at_code,
)
from oloproof_action.suite.formats.tables import truth
from oloproof_action.suite.limits import MAX_CASES, MAX_JUDGMENTS, MAX_REPEATS
from oloproof_action.values import Json, as_text, digest

OVERALL = "pass"  # the criterion that holds a tool's own verdict on a case
UNSCORED = Failure("unscored", "The file has no score for it.")

# A bool is a verdict, a Failure is missing, and None means that the criterion does not apply.
Score = bool | float | Failure | None


class Call(NamedTuple):
    output: Json = None
    latency_ms: float | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost_usd: float | None = None


class Row(NamedTuple):
    case: Case
    scores: Mapping[str, Score]
    repeat: str = ""  # any label
    line: int | None = None
    failure: Failure | None = None  # the system gave no answer, so every other criterion is missing too
    reasons: Mapping[str, str] = {}
    call: Call | None = None
    scale: Range | None = None
    judge: str = ""


@dataclass(frozen=True)
class Imported(Measurements):
    name: str = ""
    notices: Sequence[str] = ()
    judges: Mapping[str, set[str]] = field(default_factory=dict)  # by criterion, where the file names them
    stopped: Failure | None = None  # the tool broke off, so a case that is not here was never reached


def case_of(name: Json, input: Json, expected: Json, metadata: Json) -> Case:
    """A tool's case. Its metadata may mark it as critical or put it in a group."""
    metadata = metadata if isinstance(metadata, dict) else {}
    group = metadata.get("group_id")
    return Case(
        id=name_of(input) if name in (None, "") else as_text(name),
        input=input,
        input_key="" if input in (None, "") else digest(input),
        expected=expected,
        metadata=metadata,
        group_id=None if group in (None, "") else as_text(group),
        critical=bool(truth(as_text(metadata.get("critical")))),
    )


def name_of(input: Json) -> str:
    """A readable id for a case that has none."""
    parts = input.values() if isinstance(input, dict) else [input]
    return f"{' '.join(' '.join(map(as_text, parts)).split())[:40]} #{digest(input)[:8]}".strip()


def failure_of(message: Json) -> Failure:
    """`KeyError: 'a'` and `KeyError('a')` are of the kind KeyError."""
    text = as_text(message).strip()
    kind = text.partition(":")[0].partition("(")[0].rpartition(".")[2]
    return Failure(kind if kind.isidentifier() else "error", text[:2000])


def crash_of(message: Json, kind: str = "") -> Failure:
    """The system's own failure. If it points at the code, a retry would only hide it."""
    failure = failure_of(message)
    kind = kind or failure.kind
    return replace(failure, kind=kind, permanent=points_at_code(kind))


def lowest(scores: Iterable[Score]) -> Score:
    """A verdict over several scores. One that is missing leaves it open, unless another has failed."""
    scores = list(scores)
    worst = min((score for score in scores if isinstance(score, int | float)), default=None)
    missing = next((score for score in scores if isinstance(score, Failure)), None)
    return worst if missing is None or worst == 0 else missing


def amount(value: Json, factor: float = 1) -> float | None:
    return value * factor if isinstance(value, int | float) else None


def tokens(value: Json) -> int | None:
    return value if isinstance(value, int) and value > 0 else None


def collect(rows: Sequence[Row], name: str, side: Side, score_range: Range | None) -> Imported:
    labels = sorted({row.repeat for row in rows}, key=lambda label: (len(label), label))
    repeats = {label: index for index, label in enumerate(labels)}
    cases = _cases(rows, name)
    criteria = _criteria(rows, name, score_range)
    check_size(len(cases), len(criteria), len(repeats), name)
    judgments: dict[tuple[str, int, str], Judgment] = {}
    executions: dict[tuple[str, int], Execution] = {}
    judges: dict[str, set[str]] = {}
    for row in rows:
        case_id, repeat = row.case.id, repeats[row.repeat]
        if row.call:
            execution = Execution(side, case_id, repeat, row.call.output, row.failure, *row.call[1:])
            executions.setdefault((case_id, repeat), execution)
        scores = dict.fromkeys(criteria, row.failure) | dict(row.scores) if row.failure else row.scores
        for criterion, score in scores.items():
            if (key := (case_id, repeat, criterion)) in judgments:
                fix = "give each case its own id, and each repeat its own number under `repeat`"
                raise ConfigError(f"'{case_id}' has two results for '{criterion}': {fix}", name, row.line)
            if row.judge:
                judges.setdefault(criterion, set()).add(row.judge)
            reason = str(row.reasons.get(criterion) or "") if row.reasons else ""
            if isinstance(score, (float, int)):
                judgments[key] = Judgment(side, case_id, repeat, criterion, float(score), None, reason)
            else:
                failure = score if score is None or isinstance(score, Failure) else UNSCORED
                judgments[key] = Judgment(side, case_id, repeat, criterion, None, failure, reason)
    ids, found = [case.id for case in cases], list(judgments.values())
    found = complete({side: found}, ids, list(criteria), len(repeats))
    return Imported(
        cases, list(criteria.values()), list(executions.values()), found, (len(repeats),), name, (), judges
    )


def _cases(rows: Sequence[Row], name: str) -> list[Case]:
    cases: dict[str, Case] = {}
    for row in rows:
        case = row.case
        if (first := cases.setdefault(case.id, case)) is not case:
            if first.group_id and case.group_id and first.group_id != case.group_id:
                groups = f"'{first.group_id}' and '{case.group_id}'"
                raise ConfigError(f"'{case.id}' is in two groups, {groups}: choose one", name, row.line)
            cases[case.id] = united(first, case)
    return list(cases.values())


def united(case: Case, other: Case) -> Case:
    """`case`, with whatever only another record of it knows. Either can make it critical."""
    if (
        case.critical >= other.critical
        and case.group_id == other.group_id
        and case.metadata == other.metadata
    ):
        return case
    return replace(
        case,
        critical=case.critical or other.critical,
        group_id=case.group_id or other.group_id,
        metadata={**other.metadata, **case.metadata},
    )


def _criteria(rows: Sequence[Row], name: str, score_range: Range | None) -> dict[str, Criterion]:
    scales: dict[str, Range] = {}
    graded: set[str] = set()  # those with a number, which need not be 0 or 1
    fractional: set[str] = set()
    names: dict[str, None] = {}
    for row in rows:
        for criterion, score in row.scores.items():
            names[criterion] = None
            if row.scale and scales.setdefault(criterion, row.scale) != row.scale:
                raise ConfigError(f"'{criterion}' has a second range here: keep to one", name, row.line)
            if type(score) in (int, float):
                graded.add(criterion)
                if score not in (0, 1):
                    fractional.add(criterion)
    criteria = {}
    for criterion in names or [OVERALL]:
        span = scales.get(criterion) or (score_range if criterion in graded else None) or (0.0, 1.0)
        criteria[criterion] = Criterion(criterion, span, span == (0, 1) and criterion not in fractional)
    return criteria


def check_size(cases: int, criteria: int, repeats: int, name: str) -> None:
    if cases > MAX_CASES or repeats > MAX_REPEATS or cases * criteria * repeats > MAX_JUDGMENTS:
        raise ConfigError(
            f"{cases:,} cases, {criteria:,} criteria and {repeats:,} repeats are over the limit of "
            f"{MAX_CASES:,} cases, {MAX_REPEATS:,} repeats and {MAX_JUDGMENTS:,} scores. "
            "Number every case's repeats from the same start, or split the suite.",
            name,
        )


def complete(
    sides: Mapping[Side, Sequence[Judgment]],
    ids: Sequence[str],
    criteria: Sequence[str],
    repeats: int,
    stopped: Mapping[Side, Failure | None] = {},
) -> list[Judgment]:
    """One judgment for each side, case, repeat and criterion.

    A criterion that applies to a case anywhere is missing wherever else it has no score, so that leaving
    out a row, a repeat or a test can never help.
    """
    given = [judgment for side in sides.values() for judgment in side]
    given = [judgment for judgment in given if judgment.score is not None or judgment.failure]
    if len(given) == len(sides) * len(ids) * len(criteria) * repeats:
        return given
    applies = {(judgment.case_id, judgment.criterion) for judgment in given}
    found = {(each.side, each.case_id, each.repeat, each.criterion): each for each in given}
    absent = {
        side: stopped.get(side) or Failure("absent", f"The {side}'s results skip it or leave it out.")
        for side in sides
    }
    return [
        found.get((side, case_id, repeat, name))
        or Judgment(side, case_id, repeat, name, None, absent[side] if (case_id, name) in applies else None)
        for side in sides
        for case_id in ids
        for repeat in range(repeats)
        for name in criteria
    ]
