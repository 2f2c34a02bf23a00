"""An undecided rule names its cause and a way forward, with its price, in three sentences."""

import pytest

from support.drawn import MARGIN, verdict
from support.scripted import OUTAGE, Scripted, breaking, flipping


def trading(side, n, repeat):
    """Thirty cases flip one way and thirty the other, in their first repeat only."""
    if side == "head":
        return flipping(*range(30))("head", n, repeat)
    return flipping(*range(30, 60))("head", n, repeat)


@pytest.mark.parametrize(
    ("size", "score", "cause", "remedy"),
    [
        (50, breaking(), "No case changed, but 50 cases cannot rule out a drop", "Add cases"),
        (50, breaking(), "No case changed", "with `over: suite` (up to 1,500 calls)"),
        (50, breaking(0), "50 cases cannot rule out", "Fix the change"),
        (200, breaking(*range(9)), "is certain, but its size is not: between", "Fix the change"),
        (40, flipping(0, 1, 2), "The evidence points to a drop", "probably show a FAIL"),
        (300, trading, "300 cases cannot rule out", "A rerun (1,800 calls) would probably settle"),
    ],
)
def test_an_undecided_rule_names_its_cause_and_remedy_in_three_sentences(size, score, cause, remedy):
    rule = verdict(Scripted(size, score).decide(MARGIN))
    assert rule.decision == "INSUFFICIENT_EVIDENCE"
    assert cause in rule.explanation and remedy in " ".join([rule.remedy, *rule.other_ways])
    assert rule.rerun_could_help == ("rerun" in remedy)
    assert len(f"{rule.explanation} {rule.remedy}".split(". ")) <= 3


def test_the_price_of_recovering_cases_counts_every_missing_repeat_on_both_sides():
    def outage(side, n, repeat):
        return OUTAGE if n < 10 else 1.0

    rule = verdict(Scripted(50, outage).decide(MARGIN | {"over": "suite"}))
    assert f"A rerun tries them again ({10 * 2 * rule.repeats} calls)" in rule.remedy
