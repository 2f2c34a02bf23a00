"""Which of the runs that the first release stored may have been misread. It kept no file to read again."""

import re

from oloproof_action.importers import inspect, promptfoo
from oloproof_action.importers.rows import OVERALL, Imported
from oloproof_action.records import Judgment

_PYTEST_ID = re.compile(r"(.*::)?test_\w*(\[.*\])?", re.DOTALL)


def may_be_misread(run: Imported, tokens_matter: bool) -> bool:
    """Return whether today's importers could read the run's file in a way that changes a decision."""
    names = {criterion.name for criterion in run.criteria}
    if run.reading > 1 or OVERALL not in names:  # without one, it was a scores file
        return False
    if any(f"{name}_passed" in names for name in names):  # DeepEval's directions and verdicts were left out
        return True
    if tokens_matter and any(execution.input_tokens for execution in run.executions):  # so were cached ones
        return True
    answered = {(each.case_id, each.repeat) for each in run.executions if each.output}
    tops = {criterion.name: criterion.range[1] for criterion in run.criteria if criterion.range}
    for judgment in run.judgments:
        if judgment.score is None:
            continue
        if judgment.score > tops.get(judgment.criterion, judgment.score):  # promptfoo's sum, and no mean
            return True
        has_answer = (judgment.case_id, judgment.repeat) in answered
        if judgment.score == 0 and not _is_wrong_answer(judgment, has_answer):
            return True
    return False


def _is_wrong_answer(judgment: Judgment, has_answer: bool) -> bool:
    """Return whether a zero is surely no error, and does not stand for several tests of one name."""
    reason = judgment.reason
    if has_answer:
        return not (promptfoo.tells_of_broken_grader(reason) or reason.startswith(inspect.NO_GRADE))
    return bool(_PYTEST_ID.fullmatch(judgment.case_id)) and reason.startswith(("assert ", "AssertionError"))
