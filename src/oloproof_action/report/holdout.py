"""Holdout cases appear only as numbers, so that nobody tunes to them."""

import re
from collections.abc import Set
from dataclasses import replace

from oloproof_action.records import CRITICAL_CASES, Problem, Result

WITHHELD = "(holdout)"
_WORD = re.compile(r"(?<=')[^']+(?=')|[^\s,;'\"()]*[^\s,;'\"().:]")


def conceal(result: Result, reveal: bool) -> tuple[Result, Set[str]]:
    """The ids that a report may not list, and the result with no trace of them in its sentences."""
    measurements = result.evidence.measurements
    hidden = {case.id for case in measurements.cases if case.split == "holdout" and not case.critical}
    hidden.difference_update(*(rule.cases for rule in result.rules if rule.id == CRITICAL_CASES))
    if reveal or not hidden:
        return result, frozenset()

    def without_ids(text: str) -> str:
        def word(match: re.Match[str]) -> str:
            # A bare number is a count, unless the sentence calls it a case.
            is_count = match[0].isdecimal() and not text.endswith(("case ", "'"), 0, match.start())
            return WITHHELD if match[0] in hidden and not is_count else match[0]

        return _WORD.sub(word, text)

    def without_errors(problem: Problem | None) -> Problem | None:
        """An error's message often quotes the input."""
        if problem is None:
            return None
        errors = [(run.case_id, run.failure.message) for run in measurements.executions if run.failure]
        private = {error for id, error in errors if id in hidden} - {
            e for id, e in errors if id not in hidden
        }
        message, detail = problem.message, problem.detail
        for error in filter(None, private):
            message, detail = message.replace(error, WITHHELD), detail.replace(error, WITHHELD)
        return replace(problem, message=without_ids(message), detail=without_ids(detail))

    rules = [
        replace(rule, explanation=without_ids(rule.explanation), items=list(map(without_ids, rule.items)))
        for rule in result.rules
    ]
    return replace(
        result,
        evidence=replace(result.evidence, base_problem=without_errors(result.evidence.base_problem)),
        problem=without_errors(result.problem),
        rules=rules,
        notices=list(map(without_ids, result.notices)),
    ), hidden
