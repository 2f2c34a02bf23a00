"""The text of a new release.yaml: a rule for every score, about these cases."""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from oloproof_action.infer.groups import group_labels
from oloproof_action.infer.minimums import outward, smallest_room
from oloproof_action.records import Case, Measurements, Range
from oloproof_action.scaffold.writer import quoted
from oloproof_action.suite import directions

_USUAL_SHARE = 0.05
_ENOUGH_REPEATS = 4  # for a change that alters no score to pass, however few the cases
_ALPHA_OF_A_LOOK = 0.025 / 4  # under the default confidence and `max_repeats`
_USUAL_MAX_REPEATS = 16
_MANY_CASES = 200  # from here on, every edit trades some

_POLICY = """\
version: 1
rules:
  # Each score may get worse by its margin at most: 5% of its range, or about one case's worth if more.
  # `over: suite` asks that of these cases alone, and repeats them until it can tell.
{rules}  # A bar for the head alone. `run`, which has no base, needs one.
  {floor}
# What a case that is shown to have broken does, whatever the average: `show`, `review` or `fail`.
confirmed_breaks: {on_breaks}
"""
_AT_WORST = (
    "  # No case passes this yet, so its rule would always ask for a review. Enable it once one does.\n"
)


class Score(Struct, frozen=True):
    """A score that gets a rule."""

    name: str
    range: Range = (0, 1)
    lower_is_better: bool = False
    cases: int = 0  # independent ones; 0 if they were not counted
    is_at_worst: bool = False  # in every case
    passing: Sequence[str] = ()  # the words that pass, if it is a verdict in words
    has_floor: bool = False  # so that `run` can be tried on it


def independent(cases: Sequence[Case]) -> int:
    return len(set(group_labels(cases)))


def as_measured(score: Score, run: Measurements) -> Score:
    """Return the score with what a run shows of its cases."""
    judgments = [each for each in run.judgments if each.criterion == score.name and each.applies]
    ids = {judgment.case_id for judgment in judgments}
    values = {judgment.score for judgment in judgments}
    worst = score.range[score.lower_is_better]
    cases = [case for case in run.cases if case.id in ids]
    return replace(score, cases=independent(cases), is_at_worst=values <= {None, worst})


def policy_text(scores: Sequence[Score], replicates: int) -> str:
    rules = ""
    for score in scores:
        rule = rule_text(score, is_alone=len(scores) == 1)
        if score.is_at_worst:
            rules += f"{_AT_WORST}  # - {rule}\n"
        else:
            rules += f"  - {rule}\n"
    first = scores[0]
    low, high = first.range
    bar = f"min: {low + 0.6 * (high - low):g}"
    if first.lower_is_better:
        bar = f"max: {low + 0.4 * (high - low):g}"
    floor = f"- {{id: floor, metric: {quoted(first.name)}, {bar}}}"
    if not first.has_floor:
        floor = f"# {floor}"
    on_breaks = "show" if any(score.cases >= _MANY_CASES for score in scores) else "review"
    text = _POLICY.format(rules=rules, floor=floor, on_breaks=on_breaks)
    if replicates > _USUAL_MAX_REPEATS:
        text += f"max_repeats: {replicates}\n"
    return text


def rule_text(score: Score, is_alone: bool = False) -> str:
    rule_id = "no-regression" if is_alone else f"no-regression/{score.name}"
    share = _USUAL_SHARE
    if score.cases:
        room = smallest_room(_ENOUGH_REPEATS * score.cases, _ALPHA_OF_A_LOOK)
        share = max(share, outward(room, up=True))
    low, high = score.range
    margin = share * (high - low)
    keys = f"id: {quoted(rule_id)}, metric: {quoted(score.name)}, margin: {margin:g}"
    if score.lower_is_better:
        keys += ", direction: max"
    elif directions.lower_is_better(score.name) is not False:  # the gate would not take that for granted
        keys += ", direction: min"
    return f"{{{keys}, over: suite}}"
