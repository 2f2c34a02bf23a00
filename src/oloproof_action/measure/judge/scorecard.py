"""What `judge validate` prints: how the judge compared with people, and what to do about it."""

from collections import Counter
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from oloproof_action.base.text import brief
from oloproof_action.base.values import Json
from oloproof_action.decide.trust import Flaw, flaw
from oloproof_action.infer.agreement import agreement, failures_caught, failures_needed, kappa, labels_needed
from oloproof_action.infer.gaffke import lower_bound, upper_bound
from oloproof_action.measure.judge.judge import Judge
from oloproof_action.measure.judge.validation import JudgedLabels, JudgedRow
from oloproof_action.records import Validation
from oloproof_action.suite.labels import rubric_name
from oloproof_action.suite.policy import Policy
from oloproof_action.suite.rubrics import Rubric

_IMPROVE = "Read the disagreements above, then improve the rubric or choose another model."
_FIND_FAILURES = (
    "`judge export` adds likely ones. If the last comparison has none left, compare a change that makes "
    "the system worse and export again, or add rows with realistic wrong outputs of your own."
)


def scorecard(judge: Judge[Json], trial: JudgedLabels, validation: Validation) -> Iterator[str]:
    """Yield the lines of the report."""
    title = f"{rubric_name(judge.spec, judge.rubric)}, judged by {judge.spec.model}"
    unlabelled = f" ({trial.unlabelled} more have no label yet)" if trial.unlabelled else ""
    yield f"{title}: {validation.labels} {trial.noun}s{unlabelled}"
    yield ""
    yield from _figures(trial, validation, judge.suite.policy)
    yield ""
    yield from _errors_by_label(trial)
    yield from _splits_between_labellers(trial.rows)
    yield from _disagreements(trial)


def shortfall(trial: JudgedLabels, validation: Validation, policy: Policy) -> str | None:
    """Return why the judge may not decide yet, and the way forward. None if it clears the bar."""
    found = flaw(validation, policy)
    if found is None:
        return None
    if found is Flaw.BLIND:
        return f"A judge with one verdict for everything could never show a regression. {_IMPROVE}"
    if found is Flaw.BIAS:
        leaning = "kind" if validation.bias > 0 else "harsh"
        return f"The judge is too {leaning}. {_IMPROVE}"
    missing = [judged.grade.failure for judged in trial.rows if judged.grade.failure]
    if missing and not flaw(_at_best(validation, len(missing)), policy):
        cause = f"The judge gave no verdict on {len(missing)} of the {trial.noun}s ({missing[0].kind})."
        return f"{cause} Run this again to ask about those only."
    if found is Flaw.FAILURES_CAUGHT:
        return _too_few_caught(validation, policy)
    total = labels_needed(validation, policy.minimum_evaluator_agreement, policy.alpha)
    if not total:
        return f"The judge agrees too seldom. {_IMPROVE}"
    too_few = f"There are too few labels to tell; about {total} in all should do. `judge export` adds rows."
    return f"{too_few} {_too_few_caught(validation, policy)}".strip()


def _at_best(validation: Validation, missing: int) -> Validation:
    """Return the validation if this many missing verdicts all turned out right."""
    caught = min(validation.caught + missing, validation.failures or 0)
    return replace(validation, agreed=validation.agreed + missing, caught=caught)


def _too_few_caught(validation: Validation, policy: Policy) -> str:
    """Return why the judge has not shown that it catches failures, or nothing if it has."""
    more = failures_needed(validation, policy.minimum_failures_caught, policy.alpha)
    if more is None:
        missed = f"The judge caught only {validation.caught} of {validation.failures} labelled failures"
        return f"{missed}, so it would pass a change that adds more. {_IMPROVE}"
    if not more:
        return ""
    too_few = "There are too few labelled failures to tell whether the judge catches them"
    return f"{too_few}: label {more} more. {_FIND_FAILURES}"


def _figures(trial: JudgedLabels, validation: Validation, policy: Policy) -> Iterator[str]:
    agreed = agreement(validation, policy.alpha)
    yield (
        f"Agreement  {agreed.estimate:.1%} ({validation.agreed} of {validation.labels}), "
        f"at least {agreed.lower:.1%}; the policy needs {policy.minimum_evaluator_agreement:.1%}"
    )
    if validation.failures:
        caught = failures_caught(validation, policy.alpha)
        counts = f"{validation.caught} of {validation.failures} labelled failures"
        yield (
            f"Caught     {caught.estimate:.1%} ({counts}), "
            f"at least {caught.lower:.1%}; the policy needs {policy.minimum_failures_caught:.1%}"
        )
    yield f"Kappa      {_kappa(_label_verdict_pairs(trial))}"
    if trial.is_pairwise:
        contradicted = sum(bool(judged.grade.orders_contradict) for judged in trial.rows)
        yield f"Orders     contradict each other on {contradicted} of {validation.labels}, counted as ties"
        yield "A labelled failure is a pair in which people found one answer worse."
        return
    lower = lower_bound(trial.differences, -1, policy.alpha)
    upper = upper_bound(trial.differences, 1, policy.alpha)
    yield (
        f"Bias       {validation.bias:+.1%} ({lower:+.1%} to {upper:+.1%}), + where the judge is kinder; "
        f"the policy allows ±{policy.maximum_evaluator_bias:.1%}"
    )


def _errors_by_label(trial: JudgedLabels) -> Iterator[str]:
    pairs = _label_verdict_pairs(trial)
    labels = Counter(label for label, _ in pairs)
    for label, count in labels.most_common():
        errors = Counter(verdict for given, verdict in pairs if given == label and verdict != label)
        instead = "".join(f", {times} {verdict}" for verdict, times in errors.most_common())
        missed = errors.total()
        yield f"Labelled {label}: the judge missed {missed} of {count} ({missed / count:.0%}){instead}"
    verdicts = {verdict for _, verdict in pairs} - {"missing"}
    if len(verdicts) == 1:
        same = f"The judge gave every {trial.noun} the same verdict"
        yield f"{same}, so nothing shows that it tells good from bad."


def _splits_between_labellers(rows: Sequence[JudgedRow]) -> Iterator[str]:
    shared = [judged for judged in rows if len(judged.row.labels) > 1]
    if not shared:
        return
    split = [judged for judged in shared if len(set(judged.row.labels)) > 1]
    agreed = len(shared) - len(split)
    label_pairs = [(judged.row.labels[0], judged.row.labels[1]) for judged in shared]
    yield f"\nThe labellers agree on {agreed} of {len(shared)}; kappa {_kappa(label_pairs)}"
    for judged in split:
        yield f"  {_place(judged)}"


def _disagreements(trial: JudgedLabels) -> Iterator[str]:
    disagreements = [judged for judged in trial.rows if not judged.agrees]
    if disagreements:
        yield "\nThe judge disagrees, or gave no verdict:"
    for judged in disagreements:
        why = judged.grade.failure.message if judged.grade.failure else judged.grade.reason
        yield f"  {_place(judged)}"
        yield f"    judge: {_verdict(trial.rubric, judged)}. {_one_line(why)[:300]}"


def _label_verdict_pairs(trial: JudgedLabels) -> list[tuple[str, str]]:
    """Return each person's label beside the judge's verdict. Where people split, each label counts."""
    pairs = []
    for judged in trial.rows:
        verdict = _verdict(trial.rubric, judged)
        pairs += [(trial.rubric.name_of(score), verdict) for score in judged.scores]
    return pairs


def _verdict(rubric: Rubric, judged: JudgedRow) -> str:
    return "missing" if judged.grade.failure else rubric.name_of(judged.grade.score)


def _kappa(pairs: list[tuple[str, str]]) -> str:
    value = kappa([one for one, _ in pairs], [other for _, other in pairs])
    if value is None:
        return "undefined, since every label is the same"
    return f"{value:.2f}"


def _place(judged: JudgedRow) -> str:
    row = judged.row
    labels = " / ".join(row.labels)
    answer = _one_line(row.material[-1])
    return f"line {row.line}, labelled {labels}: {brief(answer)}"


def _one_line(text: str) -> str:
    return " ".join(text.split())
