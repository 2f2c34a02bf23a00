"""A rule's missing cases: how many, why, and whether a rerun would try them again."""

from collections import Counter
from collections.abc import Sequence

from oloproof_action.decide.findings import Finding
from oloproof_action.decide.looks import Looks
from oloproof_action.decide.phrases import Advice, many
from oloproof_action.records import Execution, Failure, Judgment, Metric


def about_missing(found: Finding, metric: Metric, looks: Looks, consequence: str) -> Advice:
    missing = set(found.unknown or metric.missing)
    number = found.sample.missing if found.sample else len(missing)
    failures = _failures(found, metric, looks, missing)
    kinds = Counter(sorted(failure.kind for failure in failures))
    rerun = False
    if not failures and metric.graded:
        why, remedy = "not applicable on one side only", "Make the criterion apply to both sides."
    elif not failures:
        why, remedy = f"the answers do not report {metric.unit}", "Have the system report it."
    else:
        kind = kinds.most_common(1)[0][0]
        why = f"mostly {kind}" if len(kinds) > 1 else kind
        if looks.subject.command == "scores" or kind == "absent":
            remedy = "Score them on both sides and compare again."
        elif all(failure.permanent for failure in failures):
            remedy = "Fix that error: one that points at the code is not retried."
        else:
            remedy, rerun = "A rerun tries them again.", True
    cause = f"{many(number, 'case')} {'is' if number == 1 else 'are'} missing ({why}), {consequence}."
    return Advice(cause, remedy, rerun=rerun)


def _failures(found: Finding, metric: Metric, looks: Looks, missing: set[str]) -> list[Failure]:
    """One for each case that has any."""
    sides = looks.sides if found.applied.rule.compares else ("head",)
    repeats = looks.tables(found.look).repeats
    records: Sequence[Judgment | Execution] = looks.measurements.executions
    if metric.graded:
        records = [judgment for judgment in looks.measurements.judgments if judgment.criterion == metric.name]
    failed = (r for r in records if r.case_id in missing and r.side in sides and 0 <= r.repeat < repeats)
    return list({record.case_id: record.failure for record in failed if record.failure}.values())
