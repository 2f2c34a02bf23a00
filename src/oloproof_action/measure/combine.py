"""`every_criterion`: a criterion that passes where all of its parts do."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from oloproof_action.records import Criterion, Failure, Judgment, Measurements

_ONE_SIDED = Failure("not applicable on one side", permanent=True)


def with_combined(measured: Measurements, combined: Sequence[Criterion]) -> Measurements:
    if not combined:
        return measured
    added = [judgment for criterion in combined for judgment in _combine(measured.judgments, criterion)]
    return replace(
        measured, criteria=(*measured.criteria, *combined), judgments=[*measured.judgments, *added]
    )


def _combine(judgments: Sequence[Judgment], criterion: Criterion) -> Iterator[Judgment]:
    parts = [judgment for judgment in judgments if judgment.criterion in criterion.parts]
    applies = {(part.case_id, part.criterion) for part in parts if part.score is not None or part.failure}
    by_answer = defaultdict(list)
    for part in parts:
        by_answer[(part.side, part.case_id, part.repeat), part.purpose].append(part)
    for (answer, purpose), found in by_answer.items():
        counted = [part for part in found if (part.case_id, part.criterion) in applies]
        if failed := [part.criterion for part in counted if part.score == 0]:
            yield Judgment(*answer, criterion.name, 0.0, reason=f"fails {', '.join(failed)}", purpose=purpose)
        elif missing := [part.failure or _ONE_SIDED for part in counted if part.score is None]:
            yield Judgment(*answer, criterion.name, failure=missing[0], purpose=purpose)
        else:
            yield Judgment(*answer, criterion.name, 1.0 if counted else None, purpose=purpose)
