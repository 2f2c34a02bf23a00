"""regex and json_schema: evaluators that run a user's patterns, each answer within a deadline.

A pattern can backtrack for years, and a thread cannot be stopped. So patterns run in a child process,
which the kernel ends when one answer has had its time. That is processor time, so a busy machine changes
no verdict.
"""

import json
import signal
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack

from oloproof_action.base.text import brief
from oloproof_action.base.values import Json
from oloproof_action.errors import CannotRun
from oloproof_action.measure.evaluator import Answer, Evaluator, Spec, answer_text
from oloproof_action.measure.evaluators import pattern_child
from oloproof_action.measure.evaluators.schema_checks import check_schema
from oloproof_action.measure.grades import PASSED, Grade, failed, missing
from oloproof_action.measure.stored import NOT_ASKED
from oloproof_action.records import Failure
from oloproof_action.sandbox.resources import Resources
from oloproof_action.suite.evaluators import JsonSchemaSpec, RegexSpec
from oloproof_action.suite.suite import Suite

_SECONDS = 1.0  # for one answer
_SECONDS_AFTER_A_STALL = 0.1  # a pattern that stalls once tends to stall on every answer
_SECONDS_PER_MB = 5.0  # on top, for long answers


class PatternEvaluator(Evaluator[Spec]):
    def open(self, resources: Resources, stack: ExitStack) -> None:
        self._budget = resources.budget
        self._seconds = _SECONDS

    def task(self) -> Json:
        """What pattern_child.py is to run."""
        raise NotImplementedError

    def subject(self, answer: Answer) -> Json:
        """What it is to run on."""
        return answer.value

    def read(self, result: pattern_child.Result) -> Grade:
        raise NotImplementedError

    def grade_all(self, answers: Sequence[Answer]) -> list[Grade]:
        subjects = [json.dumps(self.subject(answer)) for answer in answers]
        distinct = list(dict.fromkeys(subjects))
        grades: list[Grade] = []
        while len(grades) < len(distinct):
            if grades and self._budget.is_out_of_time():
                break
            grades.extend(self._grade_until_a_stall(distinct[len(grades) :]))
        by_subject = dict(zip(distinct, grades, strict=False))
        return [by_subject.get(subject, NOT_ASKED) for subject in subjects]

    def _grade_until_a_stall(self, subjects: Sequence[str]) -> Iterator[Grade]:
        """Grade these JSON texts in one child, up to and including the first that runs out of time."""
        child = self._run_child(subjects)
        pattern = None
        for line in child.stdout.splitlines():
            message = json.loads(line)
            if "result" in message:
                yield self.read(message["result"])
            else:
                pattern = message["pattern"]
        if child.returncode == -signal.SIGPROF:
            self._seconds = _SECONDS_AFTER_A_STALL
            yield _stalled(pattern)
        elif child.returncode:
            # Only the exception's name is shown, since its message may quote an answer with its secrets.
            exception = child.stderr.strip().rpartition("\n")[2].partition(":")[0]
            cause = exception or f"exit code {child.returncode}"
            raise CannotRun(f"The process that grades {self.spec.criterion} failed ({cause}).")

    def _run_child(self, subjects: Sequence[str]) -> subprocess.CompletedProcess[str]:
        lines = [json.dumps(self.task())]
        for subject in subjects:
            seconds = self._seconds + _SECONDS_PER_MB * len(subject) / 1e6
            lines.append(f"[{seconds}, {subject}]")
        command = [sys.executable, "-P", pattern_child.__file__]
        return subprocess.run(command, input="\n".join(lines), capture_output=True, text=True)


def _stalled(pattern: str | None) -> Grade:
    if pattern is None:
        message = "the schema takes too long on this answer. Simplify it."
    else:
        fix = "Rewrite it without a repeat inside a repeat, or make the inner one possessive, as in \\w++."
        message = f"the pattern {brief(pattern)} takes too long on this answer. {fix}"
    return Grade(failure=Failure("evaluator timeout", message, permanent=True))


class Regex(PatternEvaluator[RegexSpec]):
    def task(self) -> Json:
        return {"pattern": self.spec.pattern}

    def subject(self, answer: Answer) -> Json:
        return answer_text(answer)

    def read(self, result: pattern_child.Result) -> Grade:
        if self.spec.pass_if == "match" and "match" not in result:
            return failed(f"does not match {brief(self.spec.pattern)}")
        if self.spec.pass_if == "no_match" and "match" in result:
            return failed(f"contains {brief(result['match'])}")
        return PASSED


class JsonSchema(PatternEvaluator[JsonSchemaSpec]):
    def __init__(self, spec: JsonSchemaSpec, suite: Suite) -> None:
        super().__init__(spec, suite)
        check_schema(spec.json_schema)

    def task(self) -> Json:
        return {"schema": self.spec.json_schema}

    def read(self, result: pattern_child.Result) -> Grade:
        if "unusable" in result:
            return missing("evaluator error", result["unusable"])
        if "violation" in result:
            return failed(result["violation"])
        return PASSED
