"""A trial: a few cases, shown and not decided on. It draws only what a full run would draw first. Pure."""

from collections.abc import Collection, Sequence
from fnmatch import fnmatchcase

from msgspec import Struct

from oloproof_action.base.text import count, nearest
from oloproof_action.errors import ConfigError
from oloproof_action.infer.inference import infer
from oloproof_action.infer.metrics import overview
from oloproof_action.records import CRITICAL_CASES, Case, Evidence, Look, Result, Stopped, Trial
from oloproof_action.records.holdout import is_hidden
from oloproof_action.suite.policy import Policy

_HOLDOUT = "Pass --reveal-holdout to try them, and do not tune to them."


class Selection(Struct, frozen=True):
    """The cases that a trial is to run: those that meet both conditions."""

    only: Sequence[str] = ()  # ids, patterns or KEY=VALUE, of which one must match; none leaves all cases
    among: Collection[str] | None = None  # ids
    reveal_holdout: bool = False


def select(cases: Sequence[Case], selection: Selection) -> tuple[list[Case], list[str]]:
    """Return the selected cases in the suite's order, and a notice if holdout cases were left out."""
    chosen = list(cases)
    if selection.only:
        ids: set[str] = set()
        for text in selection.only:
            ids.update(case.id for case in _matching(text, cases))
        chosen = [case for case in chosen if case.id in ids]
    if selection.among is not None:
        chosen = [case for case in chosen if case.id in selection.among]
    visible = [case for case in chosen if selection.reveal_holdout or not is_hidden(case)]
    if len(visible) == len(chosen):
        return visible, []
    if not visible and selection.among is None:
        raise ConfigError(f"--only matches nothing but holdout cases. {_HOLDOUT}")
    hidden = count(len(chosen) - len(visible), "holdout case")
    return visible, [f"This leaves out {hidden}. {_HOLDOUT}"]


def trial_result(evidence: Evidence, policy: Policy, suite_cases: int) -> Result:
    """Return the cases' figures. The result holds no policy, so nothing can ever be decided from it."""
    if evidence.stop:
        return Result(evidence, Stopped(evidence.stop), evidence.notices)
    look = Look(evidence.measurements.repeats, policy.alpha)
    figures = overview(infer(evidence), policy, look, ())
    return Result(evidence, Trial(suite_cases, figures), evidence.notices)


def failed_cases(result: Result) -> set[str]:
    """Return the cases that failed or broke on any criterion, or that the head could not answer."""
    ids: set[str] = set()
    for metric in result.metrics.values():
        if metric.graded:
            ids.update(metric.failing, metric.regressed)
    for judgment in result.evidence.measurements.judgments:
        if judgment.side == "head" and judgment.failure:
            ids.add(judgment.case_id)
    for rule in result.rules:
        if rule.id == CRITICAL_CASES:  # one may have failed only in its further repeats
            ids.update(rule.cases)
    return ids


def _matching(text: str, cases: Sequence[Case]) -> list[Case]:
    """Return the cases that one --only names. Commas make it a list, unless it matches as it stands."""
    matches = _matches_of(text, cases)
    if matches:
        return matches
    for part in filter(None, map(str.strip, text.split(","))):
        of_part = _matches_of(part, cases)
        if not of_part:
            raise ConfigError(f"--only '{part}' matches no case.{_hint(part, cases)}")
        matches += of_part
    if not matches:
        raise ConfigError("--only is empty. It takes ids, patterns such as 'auth-*', or KEY=VALUE.")
    return matches


def _matches_of(text: str, cases: Sequence[Case]) -> list[Case]:
    """Return the case with this id, or else those that the text matches as a pattern or as KEY=VALUE."""
    matches = [case for case in cases if case.id == text]
    matches = matches or [case for case in cases if fnmatchcase(case.id, text)]
    key, equals, wanted = map(str.strip, text.partition("="))
    if matches or not equals:
        return matches
    for case in cases:
        value = case.slice_value(key)
        if value is not None and (value == wanted or fnmatchcase(value, wanted)):
            matches.append(case)
    return matches


def _hint(text: str, cases: Sequence[Case]) -> str:
    visible = [case for case in cases if not is_hidden(case)]
    key, equals, wanted = map(str.strip, text.partition("="))
    if not equals:
        return nearest(text, (case.id for case in visible))
    values = {case.slice_value(key) for case in visible}
    if values <= {None}:
        return f" No case has the key '{key}'."
    return nearest(wanted, filter(None, values))
