"""A rule under which no case passes: one expectation beside its answer, and the likely slip."""

from oloproof_action.base.text import brief
from oloproof_action.base.values import Json, as_text
from oloproof_action.decide.findings import RuleFinding
from oloproof_action.explain import phrases
from oloproof_action.explain.advice import Advice, Context
from oloproof_action.records import Case, Execution, Judgment, pooled
from oloproof_action.records.holdout import is_hidden

_ANY_SLIP = "Check the evaluator and the expectations, since a slip there is likelier than no right answer."


def about_nothing_passing(finding: RuleFinding, context: Context) -> Advice:
    what = phrases.measured(finding)
    where = " on either side" if "base" in context.evidence.sides else ""
    if finding.measure and finding.measure.pass_fail:
        cause = f"No case passes {what}{where}, so this rule could not have seen a break."
    else:
        cause = f"Every case has the worst score for {what}{where}, so this rule could not have seen a break."

    example = _example(finding, context)
    if example is None:
        return Advice(cause, _ANY_SLIP)
    case, judgment, execution = example
    facts = []
    if case.expected is not None:
        facts.append(f"expects {brief(case.expected)}")
    if execution:
        facts.append(f"got {brief(execution.output)}")
    if judgment.reason:
        facts.append(f"was graded {brief(judgment.reason)}")
    items = (f"For example, {case.id} {', '.join(facts)}",) if facts else ()
    if execution is None:
        return Advice(cause, _ANY_SLIP, items=items)
    if execution.malformed:
        return Advice(
            cause, "The answer is not JSON: mend that, or remove `system.output: json`.", items=items
        )
    return Advice(cause, _likely_slip(case.expected, execution.output), items=items)


def _example(finding: RuleFinding, context: Context) -> tuple[Case, Judgment, Execution | None] | None:
    """Return the first case that may be shown, with its judgment and its answer on the head."""
    measured, first = context.evidence.measurements, range(1)
    shown = {case.id: case for case in measured.cases if not is_hidden(case)}
    answers = {each.case_id: each for each in pooled(measured.executions, first) if each.side == "head"}
    for judgment in pooled(measured.judgments, first):
        if judgment.side != "head" or judgment.criterion != finding.rule.metric or judgment.score is None:
            continue
        case = shown.get(judgment.case_id)
        if case and finding.scoped.scope.covers(case):
            return case, judgment, answers.get(case.id)
    return None


def _likely_slip(expected: Json, answer: Json) -> str:
    if expected is None or answer is None:
        return _ANY_SLIP
    if isinstance(expected, dict) and isinstance(answer, dict):
        shared = [key for key in expected if key in answer]
        if not shared:
            return "The answer has none of the expectation's keys: correct `field` or `expected_field`."
        return _likely_slip(expected[shared[0]], answer[shared[0]])
    if isinstance(expected, list) and not isinstance(answer, list):
        return "The expectation is a list: if it lists accepted answers, give the evaluator `any_of: true`."
    if isinstance(answer, dict):
        return "The answer is an object: name the part to grade with the evaluator's `field`."
    if isinstance(expected, dict):
        return "Only the expectation is an object: set `expected_field`, or `system.output: json`."

    wanted, given = as_text(expected), as_text(answer)
    if wanted == given and type(expected) is not type(answer):
        return "The two differ only in being text or not: write the expectation as the system gives it."
    if wanted != given and wanted.casefold().strip() == given.casefold().strip():
        return "The two differ only in capitals or spaces: write the expectation as the system gives it."
    if wanted != given and wanted.casefold() in given.casefold():
        return "The answer holds the expectation among other words: grade it with `contains` or `facts`."
    return _ANY_SLIP
