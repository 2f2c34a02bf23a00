"""One case through every link of the chain, for `show`."""

from oloproof_action.base.limits import MAX_OUTPUT_BYTES
from oloproof_action.base.text import nearest
from oloproof_action.base.values import Json, as_text
from oloproof_action.errors import ConfigError
from oloproof_action.providers.conversation import read_conversation
from oloproof_action.records import CRITICAL_CASES, Result, Verdict
from oloproof_action.report import cards, diffs, replay, terminal
from oloproof_action.report.blocks import (
    Bullets,
    Card,
    Cards,
    Code,
    Field,
    Fold,
    Line,
    Mark,
    Report,
    SizeLimits,
)
from oloproof_action.report.case_view import CaseGrade, CaseView, Repeat
from oloproof_action.report.holdout import named
from oloproof_action.report.outline import factor_line
from oloproof_action.report.shown import ShownResult, as_shown, union

_EVERYTHING = SizeLimits(rows=1_000, cards=1_000, characters=MAX_OUTPUT_BYTES)


def render(result: Result, case_id: str, reveal_holdout: bool = False, colour: bool = False) -> str:
    shown = as_shown(result, reveal_holdout)
    ids = named(shown.cases)
    if all(case.id != case_id for case in result.evidence.measurements.cases):
        hint = nearest(case_id, ids) or " Run `oloproof-action compare` again if the case is new."
        raise ConfigError(f"the last comparison has no case '{case_id}'.{hint}")
    if case_id not in ids:
        raise ConfigError(
            f"'{case_id}' is a holdout case. Pass --reveal-holdout to see it, and do not tune to it."
        )
    view = shown.view(case_id)
    labels = [grade.labels for grade in view.grades]
    summary = ", ".join(union([*labels, view.tags])) or "nothing to note"
    about = Cards([_about(view)], 1)
    report = Report(case_id, summary, [about], _links(view, shown))
    return terminal.write(report, _EVERYTHING, colour)


def _links(view: CaseView, result: ShownResult) -> list[Fold]:
    """Return a fold for each link of the chain that has something to say of the case."""
    answers = [_answer(view, repeat, result.evidence.created_at) for repeat in view.repeats]
    folds = [
        Fold("What differs", list(cards.differences(view))),
        Fold("Answers and judgments", [Cards(answers, len(answers))] if answers else []),
        Fold(replay.TITLE, list(replay.of_case(result, view.case.id))),
    ]
    lists = {
        "What it adds to each metric": list(map(_contribution, view.grades)),
        "Clusters that it is in (association, not cause)": _clusters(view, result),
        "Rules that it enters": [_decided(rule) for rule in result.rules if _enters(view, rule)],
    }
    for title, lines in lists.items():
        if lines:
            folds.append(Fold(title, [Bullets(lines)]))
    return [fold for fold in folds if fold.blocks]


def _about(view: CaseView) -> Card:
    case, facts = view.case, view.facts
    if case.metadata:
        facts["Metadata"] = dict(case.metadata)
    if case.group_id:
        facts["Group"] = case.group_id
    place = f"{case.file}:{case.line}" if case.file and case.line else "The case"
    fields = [(label, _in_full(value)) for label, value in facts.items()]
    return Card(place, fields)


def _in_full(value: Json) -> str:
    return diffs.laid_out(value) if read_conversation(value) else as_text(value)


def _answer(view: CaseView, repeat: Repeat, now: float) -> Card:
    fields: list[Field] = []
    if repeat.execution:
        output = repeat.text() if repeat.failure else _in_full(repeat.output())
        fields.append(("Output", output))
    if repeat.failure and repeat.failure.detail:
        fields.append(("Detail", repeat.failure.detail))
    for grade, judgment in view.judged(repeat):
        verdict = f"{grade.name}: {grade.tally(judgment)}"
        if reason := repeat.reason(judgment):
            verdict += f" · {reason}"
        fields.append(("Judged", verdict))
    return Card(", ".join([repeat.label, *repeat.usage(now)]), fields)


def _contribution(grade: CaseGrade) -> Line:
    words = " · ".join([grade.verdicts, *grade.labels])
    return Code(grade.name), ": ", words


def _clusters(view: CaseView, result: Result) -> list[Line]:
    labels = {
        view.case.slice_value("category"),
        view.case.policy_version,
        *view.slices(result.evidence.subject.slices),
    }
    factors = [factor for factor in result.diagnosis.factors if factor.kind in ("slice", "policy_version")]
    return [factor_line(factor) for factor in factors if factor.label in labels]


def _decided(rule: Verdict) -> Line:
    return Mark(rule.decision), f" {rule.id} is {rule.decision}. {rule.explanation}"


def _enters(view: CaseView, rule: Verdict) -> bool:
    case = view.case
    if rule.metric is None:
        return case.id in rule.cases or (rule.id == CRITICAL_CASES and case.critical)
    criteria = {grade.name for grade in view.grades}
    if rule.metric.graded and rule.metric.name not in criteria:
        return False
    return rule.scope.covers(case) and (case.enters_intervals or rule.count is not None)
