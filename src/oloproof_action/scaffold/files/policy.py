"""The text of a new release.yaml: a 5-point margin, over all traffic if the suite is large enough."""

import math
import textwrap
from dataclasses import dataclass

from oloproof_action.base.text import count
from oloproof_action.infer.minimums import smallest_room

_ALPHA = 0.025
_MARGIN = 0.05
_FLOOR = 0.60
_DEFAULT_REPEATS = 8

_OVER_TRAFFIC = "The pass rate may drop by at most 5 points, on all inputs that these cases stand for."
_OVER_SUITE = (
    "The pass rate may drop by at most 5 points. `over: suite` asks that of these cases alone, and repeats "
    "them until it can tell. With 72 cases or more, remove it to ask about all inputs that they stand for."
)
_BREAKS = """\
# A case that scores worse is run again. One that breaks every time is shown, or write `review` or `fail`.
confirmed_breaks: show
"""
_NO_BREAKS = "# Another tool cannot run single cases again, so `confirmed_breaks` cannot block on them.\n"


@dataclass(frozen=True)
class NewPolicy:
    metric: str
    cases: int | None  # independent ones; None if they could not be counted
    replicates: int = 1
    of_another_tool: bool = False
    has_floor: bool = False  # which needs a pass rate, and we know only the starter cases'

    @property
    def is_over_traffic(self) -> bool:
        return smallest_room(self.cases or 0, _ALPHA) <= _MARGIN

    @property
    def max_repeats(self) -> int:
        """The fewest, from the default up, with which an unchanged result passes `over: suite`."""
        repeats = max(_DEFAULT_REPEATS, self.replicates)
        while self.cases:
            looks = math.ceil(math.log2(repeats / self.replicates)) + 1
            if smallest_room(self.cases * repeats, _ALPHA / looks) <= _MARGIN:
                break
            repeats *= 2
        return repeats


def policy_text(policy: NewPolicy) -> str:
    rule = f"id: no-regression, metric: {policy.metric}, kind: non_inferiority, margin: {_MARGIN}"
    text = "version: 1\nrules:\n"
    if policy.is_over_traffic:
        text += f"{_comment(_OVER_TRAFFIC)}  - {{{rule}}}\n"
    else:
        text += f"{_comment(_OVER_SUITE)}  - {{{rule}, over: suite}}\n"
    text += _floor(policy)
    if not policy.is_over_traffic and policy.max_repeats > max(_DEFAULT_REPEATS, policy.replicates):
        text += f"max_repeats: {policy.max_repeats} # so few cases need this many to pass\n"
    return text + (_NO_BREAKS if policy.of_another_tool else _BREAKS)


def what_it_decides(policy: NewPolicy) -> str:
    cases = count(policy.cases or 0, "case")
    if policy.is_over_traffic:
        return (
            f"{cases} can rule out a drop of 5 points in the pass rate (as from 100% to 95%), "
            "so a change that breaks nothing passes."
        )
    why = f"With {cases}" if policy.cases else "As the cases could not be counted"
    return (
        f"{why}, the policy asks whether these cases got more than 5 points worse, and says nothing of other "
        f"inputs. To tell, a run repeats them up to {policy.max_repeats} times."
    )


def _floor(policy: NewPolicy) -> str:
    bar = "max_failures: 0"
    if smallest_room(policy.cases or 0, _ALPHA) <= 1 - _FLOOR:
        bar = f"min: {_FLOOR:.2f}"
    rule = f"- {{id: floor, metric: {policy.metric}, {bar}}}\n"
    why = _comment("A bar for the head alone. `run`, which has no base, needs one.")
    return f"{why}  {rule}" if policy.has_floor else f"{why}  # {rule}"


def _comment(text: str) -> str:
    return textwrap.fill(text, 108, initial_indent="  # ", subsequent_indent="  # ") + "\n"
