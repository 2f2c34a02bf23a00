"""The text of a new release.yaml: a rule for every score, about these cases."""

from collections.abc import Sequence
from dataclasses import dataclass

from oloproof_action.importers import directions
from oloproof_action.infer.minimums import outward
from oloproof_action.records import Range
from oloproof_action.scaffold.files.config import quoted

_USUAL_SHARE = 0.05
_WIDEST_SHARE = 0.5
_USUAL_REPEATS = 16
_MANY_CASES = 200  # from here on, every edit trades some

_RULES = """\
version: 1
rules:
  # Each score may get worse by its margin at most: 5% of its range, or one case's worth if that is more.
  # `over: suite` asks that of these cases alone, and repeats them until it can tell.
"""
_FLOOR = """\
  # A bar for the head alone. `run`, which has no base, needs one.
  # - {{id: floor, metric: {metric}, {bar}}}
"""
_BREAKS = (
    "# What a case that is shown to have broken does, whatever the average: `show`, `review` or `fail`.\n"
)


@dataclass(frozen=True)
class Gated:
    """A score that gets a rule."""

    name: str
    cases: int | None = None  # independent ones; None if they could not be counted
    range: Range = (0, 1)
    lower_is_better: bool = False

    @property
    def share(self) -> float:
        """Return the margin as a share of the range."""
        if not self.cases or self.cases * _USUAL_SHARE >= 1:
            return _USUAL_SHARE
        return min(_WIDEST_SHARE, outward(1 / self.cases, up=True))


def policy_text(scores: Sequence[Gated], replicates: int) -> str:
    text = _RULES
    for score in scores:
        text += f"  - {_rule(score, is_alone=len(scores) == 1)}\n"
    for score in scores[:1]:
        low, high = score.range
        bar = (
            f"max: {low + 0.4 * (high - low):g}"
            if score.lower_is_better
            else f"min: {low + 0.6 * (high - low):g}"
        )
        text += _FLOOR.format(metric=quoted(score.name), bar=bar)
    if replicates > _USUAL_REPEATS:
        text += f"max_repeats: {replicates}\n"
    is_large = any(score.cases and score.cases >= _MANY_CASES for score in scores)
    return f"{text}{_BREAKS}confirmed_breaks: {'show' if is_large else 'review'}\n"


def _rule(score: Gated, is_alone: bool) -> str:
    rule_id = "no-regression" if is_alone else f"no-regression/{score.name}"
    margin = score.share * (score.range[1] - score.range[0])
    direction = ""
    if score.lower_is_better:
        direction = ", direction: max"
    elif directions.lower_is_better(score.name) is not False:  # the gate would not take that for granted
        direction = ", direction: min"
    return (
        f"{{id: {quoted(rule_id)}, metric: {quoted(score.name)}, margin: {margin:g}{direction}, over: suite}}"
    )
