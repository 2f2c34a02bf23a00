"""How a head lowers its own bar, in words."""

from collections.abc import Iterator, Sequence

from oloproof_action.base.text import brief, count
from oloproof_action.base.values import Json, digest
from oloproof_action.decide.suite_changes import Dilution, EditedExpectation, SuiteChangesFinding
from oloproof_action.explain.advice import Advice
from oloproof_action.explain.phrases import amount
from oloproof_action.records import Item
from oloproof_action.records.holdout import is_hidden

_MET = {True: ", which the head meets", False: ", which the head does not meet", None: ""}


def about_suite_changes(finding: SuiteChangesFinding) -> Advice:
    details = [*map(Item, finding.weakenings), *_edits(finding.edits)]
    if finding.regrouping:
        groups = f"{finding.regrouping.before:,} groups → {finding.regrouping.after:,}"
        details.append(Item(f"added cases tie the base's together, by input or group_id: {groups}"))
    for dilution in finding.dilutions:
        rule = dilution.finding.scoped.shown_id
        details.append(Item(f"added cases carry rule {rule}: on the base's own cases {_harm(dilution)}"))
    others = len(details) - 1
    more = f", and {count(others, 'more change')}" if others else ""
    return Advice(
        f"This change alters what it is judged by: {details[0]}{more}.",
        "Undo any edit that was a slip, and have a maintainer review the others.",
        details=details,
    )


def _edits(edits: Sequence[EditedExpectation]) -> Iterator[Item]:
    """Word each edited expectation, those that the head does not meet first."""
    hidden = 0
    for edit in sorted(edits, key=lambda edit: (edit.met is not False, not edit.case.critical)):
        case = edit.case
        if is_hidden(case):
            hidden += 1
            continue
        noun = "critical case " if case.critical else "case "
        before, after = _differing_parts(edit.before, case.expected)
        change = f"{brief(before)} → {brief(after)}"
        yield Item(f" edited (expected): {change}{_MET[edit.met]}", case.id, noun)
    if hidden:
        yield Item(f"holdout cases with an edited expectation: {hidden}")


def _differing_parts(before: Json, after: Json) -> tuple[Json, Json]:
    """Leave out the keys that two objects agree on, so that a short quotation shows the edit."""
    if not (isinstance(before, dict) and isinstance(after, dict)):
        return before, after
    shared = [key for key in before if key in after]
    same = {key for key in shared if digest(before[key]) == digest(after[key])}
    old = {key: value for key, value in before.items() if key not in same}
    new = {key: value for key, value in after.items() if key not in same}
    return old, new


def _harm(dilution: Dilution) -> str:
    """Word how the base's own cases miss the rule's bar."""
    finding, own = dilution.finding, dilution.own
    if dilution.estimates is None:
        return "it fails"
    if finding.rule.form == "max_ratio":
        verb = "may use" if own.missing else "uses"
        return f"the typical one {verb} over {amount(finding, finding.bar.maximum or 0)}"
    if own.quantile is not None:
        return "it may miss its bar" if own.missing else "it misses its bar"

    low, high = dilution.estimates
    if finding.bar.minimum is not None and low < finding.bar.minimum:
        size = amount(finding, low)
        side, noun, moved = "below", "drop", "fell"
    else:
        size = amount(finding, high)
        side, noun, moved = "above", "rise", "rose"
    if not finding.rule.compares:
        verb = "may be" if own.missing else "is"
        return f"it {verb} {size}, {side} its bar"
    if own.missing:
        return f"{len(own.missing):,} went missing, which could hide a {noun} of {size}"
    return f"it {moved} by {size}, beyond the margin"
