"""How the two sides' answers to one case share a win. The head's share less the base's is its preference.

Each side so has a judgment of its own, as under any criterion, and a missing pair spans −1 to 1.
"""

from collections.abc import Sequence

from oloproof_action.measure.evaluator import Answer
from oloproof_action.measure.grades import INAPPLICABLE, Grade
from oloproof_action.measure.judge.pairwise_judge import PairwiseJudge

# A side's answer, or the grade that stands for it: the worst score if it forfeits, and otherwise missing.
Entry = Answer | Grade


def grade_pairs(judge: PairwiseJudge, pairs: Sequence[tuple[Entry, Entry]]) -> list[tuple[Grade, Grade]]:
    """Return the base's and the head's grade in each pair. The judge sees those that have two answers."""
    answered = {}
    for position, (base, head) in enumerate(pairs):
        if isinstance(base, Answer) and isinstance(head, Answer):
            answered[position] = (base, head)
    judged = dict(zip(answered, judge.compare(list(answered.values())), strict=True))
    grades = []
    for position, (base, head) in enumerate(pairs):
        if position in judged:
            grades.append((_rest_of(judged[position]), judged[position]))
        else:
            grades.append((_without_judge(base, head), _without_judge(head, base)))
    return grades


def _rest_of(head: Grade) -> Grade:
    """The base's share. A judge's failure is told once, on the head."""
    if head.score is None:
        return INAPPLICABLE
    return Grade(1 - head.score)


def _without_judge(own: Entry, other: Entry) -> Grade:
    """One side's grade where an answer is lacking. A failure stays with the side that had it.

    Two forfeits tie at the worst score, so that a suite of nothing else is seen to measure nothing.
    """
    if isinstance(own, Grade):
        return own
    if isinstance(other, Grade) and other.score is not None:
        return Grade(1.0)
    return INAPPLICABLE
