"""What a remedy would cost: in calls, and in dollars where this run's answers show a price."""

import math

from oloproof_action.base.text import count
from oloproof_action.records import Evidence


def price(answers: int, evidence: Evidence) -> str:
    """Word the price of so many more answers to these cases. An eval tool gives them only in whole runs."""
    if not evidence.capabilities.repeats_a_tool_run:
        return price_of_calls(answers, evidence)
    answers_a_run = _inputs(evidence) * evidence.capabilities.repeats_a_tool_run
    runs = math.ceil(answers / answers_a_run)
    calls = price_of_calls(runs * answers_a_run, evidence)
    return f"{count(runs, 'run')} of your eval tool, which is {calls}"


def price_of_repeats(repeats: int, evidence: Evidence) -> str:
    """Word the price of so many more repeats of the whole suite, on every side."""
    return price(repeats * _inputs(evidence) * len(evidence.sides), evidence)


def price_of_calls(calls: int, evidence: Evidence) -> str:
    """Word the price of so many calls: "300 calls, about $0.42"."""
    words = count(calls, "call")
    each = _dollars_an_answer(evidence)
    if each is None:
        return words
    dollars = calls * each
    if dollars < 0.01:
        return f"{words}, under $0.01"
    return f"{words}, about ${dollars:,.2f}"


def _inputs(evidence: Evidence) -> int:
    return len({case.input_key or case.id for case in evidence.measurements.cases})


def _dollars_an_answer(evidence: Evidence) -> float | None:
    """Return the mean cost of an answer and of judging it, or None if no answer has a price."""
    executions = evidence.measurements.executions
    costs = [execution.cost_usd for execution in executions if execution.cost_usd is not None]
    if not costs:
        return None
    spending = evidence.spending
    judging = (spending.judge_usd or 0) + (spending.judge_usd_saved or 0)
    return sum(costs) / len(costs) + judging / len(executions)
