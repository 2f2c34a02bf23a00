"""Notes on the dataset's lines, one for each case that needs a look."""

from dataclasses import dataclass

from oloproof_action.records import Result
from oloproof_action.report import cases
from oloproof_action.report.blocks import clip
from oloproof_action.report.changes import case_changes, union
from oloproof_action.report.holdout import conceal
from oloproof_action.wording import printable, safe_to_log

MOST = 9  # a step keeps 10 annotations of a level, and the outcome takes one


@dataclass(frozen=True)
class Annotation:
    file: str
    line: int
    title: str
    message: str


def annotations(result: Result) -> list[Annotation]:
    """Critical cases first. The text is plain: whoever puts it in a workflow command must encode it."""
    result = conceal(result)
    changes = case_changes(result)
    troubled = changes.troubled
    critical = set(changes.critical)
    located = {case.id for case in result.evidence.measurements.cases if case.file and case.line}
    ids = [id for id in union([filter(critical.__contains__, troubled), troubled]) if id in located][:MOST]
    views = cases.views(result, ids)
    verb = "failed" if not changes.compared else "broke" if changes.pass_fail else "scored worse"
    notes = []
    for case in (views[id].case for id in ids):
        title = f"{'Critical case' if case.id in critical else 'Case'} {clip(case.id, 100)} {verb}"
        fields = [
            f"{label}: {clip(''.join(value), 300)}" for label, value in cases.card(views[case.id]).fields
        ]
        message = "\n".join(map(_one_line, fields[:12]))
        notes.append(Annotation(case.file or "", case.line or 1, _one_line(title), message))
    return notes


def _one_line(text: str) -> str:
    return safe_to_log(" ".join(printable(text).split()))
