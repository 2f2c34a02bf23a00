"""The text of a new release.yaml."""

import math
import textwrap

from oloproof_action import wording
from oloproof_action.infer.minimums import smallest_room

_ALPHA = 0.025
_WIDEST_MARGIN = 0.25  # beyond it a margin guards nothing, and counting broken cases is the honest rule


def margin_for(count: int) -> float | None:
    """The tightest round margin that this many cases can pass, if it is of any use."""
    margin = math.ceil(smallest_room(count, _ALPHA) * 20) / 20
    return margin if margin <= _WIDEST_MARGIN else None


def policy_text(metric: str, count: int, floor: bool) -> str:
    """A floor needs a pass rate, which is known only for the starter cases."""
    if margin := margin_for(count):
        rule = f"kind: non_inferiority, margin: {margin:.2f}"
        why = f"{count:,} cases can rule out a drop of {margin * 100:.0f} points."
        why += " Tighten the margin as the suite grows: 36 cases can pass 0.10, and 72 can pass 0.05." * (
            margin > 0.05
        )
    else:
        rule = "max_regressions: 0"
        why = (
            "No case that passes on the base may fail on the head. If your answers vary between runs, "
            "write `margin: 0.10` (36 cases or more) or `margin: 0.05` (72 or more) in its place."
        )
    bar = "min: 0.60" if count and smallest_room(count, _ALPHA) <= 0.4 else "max_failures: 0"
    comment = textwrap.fill(why, 100, initial_indent="  # ", subsequent_indent="  # ")
    return (
        f"version: 1\nrules:\n{comment}\n  - {{id: no-regression, metric: {metric}, {rule}}}\n"
        "  # A bar for the head alone. `run`, which has no base, needs one.\n"
        f"  {'' if floor else '# '}- {{id: floor, metric: {metric}, {bar}}}\n"
    )


def what_it_decides(count: int) -> str:
    """What the policy written for this many cases can decide."""
    if not (margin := margin_for(count)):
        size = f"With {wording.count(count, 'case')}" if count else "As the cases could not be counted"
        return f"{size}, the policy sets no margin: any case that the change breaks is a FAIL."
    return (
        f"{count:,} cases can rule out a drop of {margin * 100:.0f} points in the pass rate (as from 100% "
        f"to {1 - margin:.0%}), so a change that breaks nothing passes. A smaller drop can slip through, "
        "and a few broken cases may leave it undecided."
    )
