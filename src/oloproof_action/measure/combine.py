"""`every_criterion`: a criterion that passes where all of its parts do."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from oloproof_action.records import Criterion, Failure, Judgment, Measurements

_ONE_SIDED = Failure("not applicable on one side", permanent=True)


def with_combined(measured: Measurements, combined: Sequence[Criterion]) -> Measurements:
    """Return the measurements, with the combined criteria and their judgments added."""
    if not combined:
        return measured
    judgments = list(measured.judgments)
    for criterion in combined:
        judgments.extend(_combine(measured.judgments, criterion))
    return replace(measured, criteria=(*measured.criteria, *combined), judgments=judgments)


def _combine(judgments: Sequence[Judgment], criterion: Criterion) -> Iterator[Judgment]:
    """Yield a judgment for each execution. A part counts for a case if it applies to any of its answers."""
    parts = [judgment for judgment in judgments if judgment.criterion in criterion.parts]
    applicable = {(part.case_id, part.criterion) for part in parts if part.applies}
    by_execution = defaultdict(list)
    for part in parts:
        by_execution[part.side, part.case_id, part.repeat].append(part)
    for (side, case_id, repeat), own_parts in by_execution.items():
        counted = [part for part in own_parts if (case_id, part.criterion) in applicable]
        yield _from_parts(Judgment(side, case_id, repeat, criterion.name), counted)


def _from_parts(blank: Judgment, parts: Sequence[Judgment]) -> Judgment:
    """Fill in a judgment: failed if any part failed, else missing if any has no score, else passed."""
    if not parts:
        return blank
    failed = [part.criterion for part in parts if part.score == 0]
    if failed:
        return replace(blank, score=0.0, reason=f"fails {', '.join(failed)}")
    for part in parts:
        if part.score is None:
            return replace(blank, failure=part.failure or _ONE_SIDED)
    return replace(blank, score=1.0)
