"""What a remedy would cost: in calls, and in dollars where this run's answers show a price."""

from oloproof_action.explain.advice import Context
from oloproof_action.wording import count


def price(calls: int, context: Context) -> str:
    """Word the price of so many answers: "300 calls, about $0.42"."""
    words = count(calls, "call")
    each = _dollars_an_answer(context)
    if each is None:
        return words
    dollars = calls * each
    if dollars < 0.01:
        return f"{words}, under $0.01"
    return f"{words}, about ${dollars:,.2f}"


def price_of_repeats(repeats: int, context: Context) -> str:
    """Word the price of so many more repeats of the whole suite, on every side."""
    evidence = context.evidence
    inputs = {case.input_key or case.id for case in evidence.measurements.cases}
    return price(repeats * len(inputs) * len(evidence.sides), context)


def _dollars_an_answer(context: Context) -> float | None:
    """Return the mean cost of an answer and of judging it, or None if no answer has a price."""
    executions = context.evidence.measurements.executions
    costs = [execution.cost_usd for execution in executions if execution.cost_usd is not None]
    if not costs:
        return None
    spending = context.evidence.spending
    judging = (spending.judge_usd or 0) + (spending.judge_usd_saved or 0)
    return sum(costs) / len(costs) + judging / len(executions)
