"""What `judge validate` prints: how the judge compared with people, and what to do about it."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from oloproof_action.decide.refusals import flaw
from oloproof_action.infer.agreement import agreement, kappa, labels_needed
from oloproof_action.infer.gaffke import lower_bound, upper_bound
from oloproof_action.measure.grades import brief
from oloproof_action.measure.judge.rubric_judge import RubricJudge
from oloproof_action.measure.judge.validation import Compared, Trial
from oloproof_action.suite.labels import rubric_name
from oloproof_action.suite.policy import Policy
from oloproof_action.suite.rubrics import NOT_APPLICABLE, Rubric


def scorecard(judge: RubricJudge, trial: Trial) -> Iterator[str]:
    policy, rubric, validation = judge.suite.policy, judge.rubric, trial.validation
    share, differences = agreement(validation, policy.alpha), trial.differences
    low, high = lower_bound(differences, -1, policy.alpha), upper_bound(differences, 1, policy.alpha)
    verdicts = [_verdict(rubric, row) for row in trial.rows]
    # Where people split, each of their labels is held against the judge.
    pairs = [
        (_name(rubric, score), verdict)
        for row, verdict in zip(trial.rows, verdicts, strict=True)
        for score in row.scores
    ]
    left = f" ({trial.unlabelled} more have no label yet)" if trial.unlabelled else ""
    title = f"{rubric_name(judge.spec, rubric)}, judged by {judge.spec.model}"
    yield f"{title}: {validation.labels} outputs{left}"
    yield ""
    yield (
        f"Agreement  {share.estimate:.1%} ({validation.agreed} of {validation.labels}), "
        f"at least {share.lower:.1%}; the policy needs {policy.minimum_evaluator_agreement:.1%}"
    )
    yield f"Kappa      {_kappa(pairs)}"
    yield (
        f"Bias       {validation.bias:+.1%} ({low:+.1%} to {high:+.1%}), + where the judge is kinder; "
        f"the policy allows ±{policy.maximum_evaluator_bias:.1%}"
    )
    yield ""
    for label, count in Counter(label for label, _ in pairs).most_common():
        errors = Counter(verdict for given, verdict in pairs if given == label != verdict)
        instead = "".join(f", {times} {verdict}" for verdict, times in errors.most_common())
        missed = errors.total()
        yield f"Labelled {label}: the judge missed {missed} of {count} ({missed / count:.0%}){instead}"
    if len({verdict for verdict in verdicts if verdict != "missing"}) == 1:
        yield "The judge gave every output the same verdict, so nothing shows that it tells good from bad."
    if shared := [row for row in trial.rows if len(row.item.labels) > 1]:
        split = [row for row in shared if len(set(row.item.labels)) > 1]
        between = _kappa([(row.item.labels[0], row.item.labels[1]) for row in shared])
        yield f"\nThe labellers agree on {len(shared) - len(split)} of {len(shared)}; kappa {between}"
        yield from (f"  {_place(row)}" for row in split)
    if validation.agreed < validation.labels:
        yield "\nThe judge disagrees, or gave no verdict:"
    for row, verdict in zip(trial.rows, verdicts, strict=True):
        if not row.agrees:
            why = row.grade.failure.message if row.grade.failure else row.grade.reason
            yield f"  {_place(row)}\n    judge: {verdict}. {' '.join(why.split())[:300]}"


def shortfall(trial: Trial, policy: Policy) -> str | None:
    """Why the judge may not decide yet, and the way forward."""
    validation, minimum = trial.validation, policy.minimum_evaluator_agreement
    improve = "Read the disagreements above, then improve the rubric or choose another model."
    if (found := flaw(validation, policy)) is None:
        return None
    if found == "blind":
        return f"A judge with one verdict for everything could never show a regression. {improve}"
    if found == "bias":
        return f"The judge is too {'kind' if validation.bias > 0 else 'harsh'}. {improve}"
    if failures := [row.grade.failure for row in trial.rows if row.grade.failure]:
        rest = replace(validation, agreed=validation.agreed + len(failures))
        if not flaw(rest, policy):
            cause = f"The judge gave no verdict on {len(failures)} of the outputs ({failures[0].kind})."
            return f"{cause} Run this again to ask about those only."
    if total := labels_needed(validation, minimum, policy.alpha):
        return f"There are too few labels to tell; about {total} in all should do. `judge export` adds rows."
    return f"The judge agrees too seldom. {improve}"


def _name(rubric: Rubric, score: float | None) -> str:
    if score is None:
        return NOT_APPLICABLE
    if rubric.levels and not rubric.pass_at:
        return rubric.levels[int(score)].name
    return "pass" if score else "fail"


def _verdict(rubric: Rubric, row: Compared) -> str:
    return "missing" if row.grade.failure else _name(rubric, row.grade.score)


def _kappa(pairs: list[tuple[str, str]]) -> str:
    value = kappa([one for one, _ in pairs], [other for _, other in pairs])
    return "undefined, since every label is the same" if value is None else f"{value:.2f}"


def _place(row: Compared) -> str:
    output = " ".join(row.item.material.output.split())
    return f"line {row.item.line}, labelled {' / '.join(row.item.labels)}: {brief(output)}"
