"""One side's rows as measurements, with one judgment for every case, repeat and criterion."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from itertools import product

from msgspec.structs import asdict, replace

from oloproof_action.base.limits import MAX_CASES, MAX_JUDGMENTS, MAX_REPEATS
from oloproof_action.base.values import digest
from oloproof_action.errors import ConfigError
from oloproof_action.importers.rows import Imported, Row, Score
from oloproof_action.records import Case, Criterion, Drawn, Execution, Failure, Judgment, Range, Side

ABSENT_KIND = "absent"  # of the failure that stands for a score which a file leaves out
UNIT_RANGE = (0.0, 1.0)
_ROUNDING = 1e-6  # of a range: a few steps of a 32-bit float

ScoreRanges = Range | Mapping[str, Range] | None  # one for all scores, or each criterion's own


def collect(rows: Sequence[Row], name: str, side: Side, score_range: ScoreRanges) -> Imported:
    """Return the measurements that a file's rows make."""
    labels = {row.repeat for row in rows}
    in_order = sorted(labels, key=lambda label: (len(label), label))
    repeats = {label: index for index, label in enumerate(in_order)}
    cases = _cases(rows, name)
    criteria = _criteria(rows, name, score_range)
    check_size(len(cases), len(criteria), len(repeats), name)

    executions: dict[tuple[str, int], Execution] = {}
    judges = defaultdict(set)
    directions = defaultdict(set)
    for row in rows:
        if row.answer:
            key = (row.case.id, repeats[row.repeat])
            execution = Execution(side, *key, failure=row.failure, **asdict(row.answer))
            executions.setdefault(key, execution)
        if row.judge:
            for criterion in row.scores:
                judges[criterion].add(row.judge)
        for criterion, is_lower in row.lower_is_better.items():
            directions[criterion].add(is_lower)

    given = _judgments(rows, name, side, repeats, criteria)
    judgments = complete({side: given}, cases, criteria, len(repeats))
    notices = []
    short = {each.case_id for each in judgments if each.failure and each.failure.kind == ABSENT_KIND}
    if short:
        notices.append(
            f"{name}: {len(short):,} of the cases lack a repeat that others have, so they count as missing."
        )
    return Imported(
        cases=list(cases.values()),
        criteria=list(criteria.values()),
        executions=list(executions.values()),
        judgments=judgments,
        draws=(Drawn(len(repeats)),),
        name=name,
        notices=notices,
        judges=dict(judges),
        graders={row.case.id: digest(row.grader) for row in rows if row.grader},
        lower_is_better={criterion: any(shown) for criterion, shown in directions.items() if len(shown) == 1},
        auxiliary=[row.case.id for row in rows if row.is_auxiliary],
    )


def _cases(rows: Sequence[Row], name: str) -> dict[str, Case]:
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
    return cases


def merged_case(case: Case, other: Case) -> Case:
    """Return `case`, with whatever only another record of the case knows. Either can make it critical."""
    if (case.critical, case.group_id, case.metadata) == (other.critical, other.group_id, other.metadata):
        return case
    return replace(
        case,
        critical=case.critical or other.critical,
        group_id=case.group_id or other.group_id,
        metadata={**other.metadata, **case.metadata},
    )


def _criteria(rows: Sequence[Row], name: str, score_range: ScoreRanges) -> dict[str, Criterion]:
    scales: dict[str, Range] = {}
    numbers: dict[str, set[Score]] = defaultdict(set)  # the scores that are no verdicts
    for row in rows:
        for criterion, score in row.scores.items():
            of_criterion = numbers[criterion]
            if type(score) in (int, float):
                of_criterion.add(score)
            if row.scale and scales.setdefault(criterion, row.scale) != row.scale:
                raise ConfigError(f"'{criterion}' has a second range here: keep to one", name, row.line)
    criteria = {}
    for criterion in numbers:
        scale = scales.get(criterion)
        if scale is None and numbers[criterion]:
            scale = score_range.get(criterion) if isinstance(score_range, Mapping) else score_range
        scale = scale or UNIT_RANGE
        is_pass_fail = scale == UNIT_RANGE and numbers[criterion] <= {0, 1}
        criteria[criterion] = Criterion(criterion, scale, is_pass_fail)
    return criteria


def _judgments(
    rows: Sequence[Row], name: str, side: Side, repeats: Mapping[str, int], criteria: Mapping[str, Criterion]
) -> list[Judgment]:
    judgments: dict[tuple[str, int, str], Judgment] = {}
    for row in rows:
        scores = row.scores
        failure = row.failure or row.grader_failure
        if failure:
            scores = {**dict.fromkeys(criteria, failure), **scores}
        for criterion, score in scores.items():
            key = (row.case.id, repeats[row.repeat], criterion)
            if key in judgments:
                fix = "give each case its own id, and each repeat its own number under `repeat`"
                raise ConfigError(f"'{row.case.id}' has two results for '{criterion}': {fix}", name, row.line)
            reason = row.reasons.get(criterion, "")
            if score is None or isinstance(score, Failure):
                judgments[key] = Judgment(side, *key, None, score, reason)
            else:
                rounded = _rounded(score, criteria[criterion])
                judgments[key] = Judgment(side, *key, rounded, None, reason)
    return list(judgments.values())


def _rounded(score: float, criterion: Criterion) -> float:
    """Return a score, or the end of its range if only rounding took it past that, as it can a cosine."""
    low, high = criterion.range or UNIT_RANGE
    if low <= score <= high:
        return float(score)
    nearest = low if score < low else high
    if abs(score - nearest) <= _ROUNDING * (high - low):
        return float(nearest)
    return float(score)


def check_size(cases: int, criteria: int, repeats: int, name: str) -> None:
    judgments = cases * criteria * repeats
    if cases > MAX_CASES or repeats > MAX_REPEATS or judgments > MAX_JUDGMENTS:
        raise ConfigError(
            f"{cases:,} cases, {criteria:,} criteria and {repeats:,} repeats are over the limit of "
            f"{MAX_CASES:,} cases, {MAX_REPEATS:,} repeats and {MAX_JUDGMENTS:,} scores. "
            "Number every case's repeats from the same start, or split the suite.",
            name,
        )


def complete(
    sides: Mapping[Side, Sequence[Judgment]],
    ids: Collection[str],
    criteria: Collection[str],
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
    places = len(sides) * len(ids) * len(criteria) * repeats
    if len(given) == places:
        return given
    applies = {(judgment.case_id, judgment.criterion) for judgment in given}
    by_place = {(each.side, each.case_id, each.repeat, each.criterion): each for each in given}
    completed = []
    for side in sides:
        absent = stopped.get(side) or Failure(ABSENT_KIND, f"The {side}'s results skip it or leave it out.")
        for case_id, repeat, criterion in product(ids, range(repeats), criteria):
            place = (side, case_id, repeat, criterion)
            failure = absent if (case_id, criterion) in applies else None
            completed.append(by_place.get(place) or Judgment(*place, failure=failure))
    return completed
