"""What the requests to the model say about the cases that broke."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from oloproof_action.records import Requests, Touch


@dataclass(frozen=True)
class SharedEdit:
    """Broken cases in whose first differing request the same words changed."""

    cases: Sequence[str]
    unbroken: int  # other cases that had the same edit


@dataclass(frozen=True)
class RequestDiagnosis:
    edits: Sequence[SharedEdit]  # the commonest first
    after_the_model: Sequence[str]  # broken, though both sides were given the same replies


def diagnose_requests(requests: Requests, broken: Sequence[str]) -> RequestDiagnosis:
    edit_of = {id: case.difference.edit for id, case in requests.cases.items() if case.difference}
    everywhere = Counter(edit_of.values())
    by_edit = defaultdict(list)
    for case_id in broken:
        if case_id in edit_of:
            by_edit[edit_of[case_id]].append(case_id)
    edits = [SharedEdit(cases, everywhere[edit] - len(cases)) for edit, cases in by_edit.items()]
    edits.sort(key=lambda shared: -len(shared.cases))
    untouched = set(requests.cases_that_are(Touch.UNTOUCHED))
    return RequestDiagnosis(edits, [case_id for case_id in broken if case_id in untouched])
