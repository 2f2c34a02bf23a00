"""One side's rows as measurements, with one judgment for every case, repeat and criterion."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import product

from oloproof_action.base.limits import MAX_CASES, MAX_JUDGMENTS, MAX_REPEATS
from oloproof_action.base.values import digest
from oloproof_action.errors import ConfigError
from oloproof_action.importers.rows import OVERALL, Imported, Row, Score
from oloproof_action.records import Case, Criterion, Drawn, Execution, Failure, Judgment, Range, Side

ABSENT_KIND = "absent"  # of the failure that stands for a score which a file leaves out
_ROUNDING = 1e-6  # of a range: a few steps of a 32-bit float

ScoreRanges = Range | Mapping[str, Range] | None  # one for all scores, or each criterion's own


def collect(rows: Sequence[Row], name: str, side: Side, score_range: ScoreRanges) -> Imported:
    labels = sorted({row.repeat for row in rows}, key=lambda label: (len(label), label))
    repeats = {label: index for index, label in enumerate(labels)}
    cases = _cases(rows, name)
    criteria = _criteria(rows, name, score_range)
    check_size(len(cases), len(criteria), len(repeats), name)
    names = [criterion.name for criterion in criteria]
    given = _judgments(rows, name, side, repeats, {each.name: each.range or (0, 1) for each in criteria})
    return Imported(
        cases=cases,
        criteria=criteria,
        executions=_executions(rows, side, repeats),
        judgments=complete({side: given}, [case.id for case in cases], names, len(repeats)),
        draws=(Drawn(len(repeats)),),
        name=name,
        judges=_judges(rows),
        graders={row.case.id: digest(row.grader) for row in rows if row.grader},
        lower_is_better=_directions(rows),
        auxiliary=[row.case.id for row in rows if row.is_auxiliary],
    )


def _cases(rows: Sequence[Row], name: str) -> list[Case]:
    cases: dict[str, Case] = {}
    for row in rows:
        case = row.case
        first = cases.setdefault(case.id, case)
        if first is case:
            continue
        if first.group_id and case.group_id and first.group_id != case.group_id:
            groups = f"'{first.group_id}' and '{case.group_id}'"
            raise ConfigError(f"'{case.id}' is in two groups, {groups}: choose one", name, row.line)
        cases[case.id] = merged_case(first, case)
    return list(cases.values())


def merged_case(case: Case, other: Case) -> Case:
    """`case`, with whatever only another record of it knows. Either can make it critical."""
    if (case.critical, case.group_id, case.metadata) == (other.critical, other.group_id, other.metadata):
        return case
    return replace(
        case,
        critical=case.critical or other.critical,
        group_id=case.group_id or other.group_id,
        metadata={**other.metadata, **case.metadata},
    )


def _criteria(rows: Sequence[Row], name: str, score_range: ScoreRanges) -> list[Criterion]:
    scales: dict[str, Range] = {}
    scores: dict[str, list[Score]] = defaultdict(list)
    for row in rows:
        for criterion, score in row.scores.items():
            scores[criterion].append(score)
            if row.scale and scales.setdefault(criterion, row.scale) != row.scale:
                raise ConfigError(f"'{criterion}' has a second range here: keep to one", name, row.line)
    criteria = []
    for criterion in scores or [OVERALL]:
        numbers = {score for score in scores.get(criterion, ()) if type(score) in (int, float)}  # no verdict
        scale = scales.get(criterion)
        if scale is None and numbers:
            scale = score_range.get(criterion) if isinstance(score_range, Mapping) else score_range
        scale = scale or (0.0, 1.0)
        criteria.append(Criterion(criterion, scale, pass_fail=scale == (0, 1) and numbers <= {0, 1}))
    return criteria


def _judgments(
    rows: Sequence[Row], name: str, side: Side, repeats: Mapping[str, int], ranges: Mapping[str, Range]
) -> list[Judgment]:
    judgments: dict[tuple[str, int, str], Judgment] = {}
    for row in rows:
        scores = row.scores
        if failure := row.failure or row.grader_failure:
            scores = {**dict.fromkeys(ranges, failure), **scores}
        for criterion, score in scores.items():
            key = (row.case.id, repeats[row.repeat], criterion)
            if key in judgments:
                fix = "give each case its own id, and each repeat its own number under `repeat`"
                raise ConfigError(f"'{row.case.id}' has two results for '{criterion}': {fix}", name, row.line)
            reason = row.reasons.get(criterion, "")
            if isinstance(score, int | float):
                judgments[key] = Judgment(side, *key, score=_rounded(score, ranges[criterion]), reason=reason)
            else:
                judgments[key] = Judgment(side, *key, failure=score, reason=reason)
    return list(judgments.values())


def _rounded(score: float, scale: Range) -> float:
    """Return a score, or the end of its range if only rounding took it past that, as it can a cosine."""
    low, high = scale
    if low <= score <= high:
        return float(score)
    nearest = low if score < low else high
    return float(nearest if abs(score - nearest) <= _ROUNDING * (high - low) else score)


def _executions(rows: Sequence[Row], side: Side, repeats: Mapping[str, int]) -> list[Execution]:
    executions: dict[tuple[str, int], Execution] = {}
    for row in rows:
        key = (row.case.id, repeats[row.repeat])
        if row.answer and key not in executions:
            executions[key] = Execution(side, *key, failure=row.failure, **row.answer._asdict())
    return list(executions.values())


def _judges(rows: Sequence[Row]) -> dict[str, set[str]]:
    judges: dict[str, set[str]] = {}
    for row in rows:
        if row.judge:
            for criterion in row.scores:
                judges.setdefault(criterion, set()).add(row.judge)
    return judges


def _directions(rows: Sequence[Row]) -> dict[str, bool]:
    """Whether lower is better, for each criterion about which the rows that show it agree."""
    shown: dict[str, set[bool]] = defaultdict(set)
    for row in rows:
        for criterion, is_lower in row.lower_is_better.items():
            shown[criterion].add(is_lower)
    return {criterion: True in directions for criterion, directions in shown.items() if len(directions) == 1}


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
    """Return one judgment for each side, case, repeat and criterion.

    A criterion that applies to a case anywhere is missing wherever else it has no score, so that leaving
    out a row, a repeat or a test can never help.
    """
    given: list[Judgment] = []
    for judgments in sides.values():
        given += [judgment for judgment in judgments if judgment.score is not None or judgment.failure]
    if len(given) == len(sides) * len(ids) * len(criteria) * repeats:
        return given
    applies = {(judgment.case_id, judgment.criterion) for judgment in given}
    by_place = {(each.side, each.case_id, each.repeat, each.criterion): each for each in given}
    completed = []
    for side in sides:
        absent = stopped.get(side) or Failure(ABSENT_KIND, f"The {side}'s results skip it or leave it out.")
        for case_id, repeat, criterion in product(ids, range(repeats), criteria):
            place = (side, case_id, repeat, criterion)
            if place in by_place:
                completed.append(by_place[place])
            elif (case_id, criterion) in applies:
                completed.append(Judgment(*place, failure=absent))
            else:
                completed.append(Judgment(*place))
    return completed
