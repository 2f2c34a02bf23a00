"""Cuts a tool's long messages. Secrets are redacted first, since nobody could find half of one later."""

from collections.abc import Callable
from dataclasses import replace

from oloproof_action.base.values import Json
from oloproof_action.importers.rows import Row, name_from_input
from oloproof_action.records import Case, Failure

Redact = Callable[[Json], Json]

_LONGEST = 2000


def shortened(row: Row, redact: Redact) -> Row:
    has_failures = Failure in map(type, row.scores.values())
    if not (has_failures or row.reasons or row.case.input or row.failure or row.grader_failure):
        return row
    scores = dict(row.scores)
    for criterion, score in scores.items():
        if isinstance(score, Failure):
            scores[criterion] = shortened_failure(score, redact)
    return row._replace(
        case=_renamed(row.case, redact),
        scores=scores,
        failure=row.failure and shortened_failure(row.failure, redact),
        grader_failure=row.grader_failure and shortened_failure(row.grader_failure, redact),
        reasons={criterion: redact(reason)[:_LONGEST] for criterion, reason in row.reasons.items()},
    )


def shortened_failure(failure: Failure, redact: Redact) -> Failure:
    return replace(failure, message=redact(failure.message)[:_LONGEST])


def _renamed(case: Case, redact: Redact) -> Case:
    """The case, with its name made again if that is the start of an input which holds a secret."""
    redacted = redact(case.input)
    if redacted == case.input:
        return case
    old, new = name_from_input(case.input), name_from_input(redacted)
    group = case.group_id and case.group_id.replace(old, new)
    return replace(case, id=case.id.replace(old, new), group_id=group)
