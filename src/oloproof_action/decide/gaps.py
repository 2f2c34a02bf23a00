"""A rule's missing cases: how many, why, and whether a rerun would try them again."""

from collections import Counter
from collections.abc import Sequence

from oloproof_action.decide.findings import Finding
from oloproof_action.decide.looks import Looks
from oloproof_action.decide.phrases import Advice
from oloproof_action.infer.scores import Table
from oloproof_action.records import Execution, Failure, Judgment, Purpose, Side
from oloproof_action.wording import count


def about_missing(found: Finding, looks: Looks, consequence: str) -> Advice:
    assert found.table is not None
    number, failures = len(found.missing), _failures(found, found.table, looks)
    kinds = Counter(sorted(failure.kind for _, failure in failures))
    stuck = [side for side, failure in failures if failure.permanent]
    rerun = False
    if len(failures) * 2 < number:
        why, remedy = "not applicable on one side only", "Make the criterion apply to both sides."
        if not found.table.graded:
            why, remedy = f"the answers do not report {found.table.unit}", "Have the system report it."
        why = f"mostly {why}" if failures else why
    else:
        kind, alike = kinds.most_common(1)[0]
        why = f"mostly {kind}" if alike < number else kind
        if looks.subject.command == "scores" or kind == "absent":
            remedy = "Score them on both sides and compare again."
        elif not stuck:
            remedy, rerun = "A rerun tries them again.", True
        elif "head" not in stuck:
            remedy = (
                f"The base's own code fails on {len(stuck):,}, which no rerun recovers. "
                "Check the head's answers to those, then have a maintainer review it."
            )
            rerun = len(stuck) < len(failures)
        elif len(stuck) == len(failures):
            remedy = "Fix that error: one that points at the code is not retried."
        else:
            retried = len(failures) - len(stuck)
            remedy, rerun = f"Fix the errors in the code: a rerun tries only {retried:,} of them again.", True
    cause = f"{count(number, 'case')} {'is' if number == 1 else 'are'} missing ({why}), {consequence}."
    return Advice(cause, remedy, rerun=rerun)


def _failures(found: Finding, table: Table, looks: Looks) -> list[tuple[Side, Failure]]:
    """For each case that has any, the one that is most in the way: permanent, and then on the head."""
    sides = looks.sides if found.applied.rule.compares else ("head",)
    missing, repeats = set(found.missing), looks.tables(found.look).repeats
    records: Sequence[Judgment | Execution] = looks.measurements.executions
    if table.graded:
        records = [judgment for judgment in looks.measurements.judgments if judgment.criterion == table.name]
    failed = [
        (r.case_id, (r.side, r.failure))
        for r in records
        if r.failure
        and r.case_id in missing
        and r.side in sides
        and r.purpose is Purpose.LOOK
        and r.repeat < repeats
    ]
    failed.sort(key=lambda each: (each[1][1].permanent, each[1][0] == "head"))
    return list(dict(failed).values())
