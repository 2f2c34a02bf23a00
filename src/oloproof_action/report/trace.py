"""One case through every link of the chain, for `show`."""

from oloproof_action.base.limits import MAX_OUTPUT_BYTES
from oloproof_action.base.values import Json, as_text
from oloproof_action.errors import ConfigError
from oloproof_action.providers.conversation import read_conversation
from oloproof_action.records import CRITICAL_CASES, Case, Result, Verdict
from oloproof_action.report import cards, case_pairs, diffs, replay, terminal
from oloproof_action.report.blocks import Bullets, Card, Cards, Code, Fold, Line, Mark, Report, SizeLimits
from oloproof_action.report.case_pairs import CaseGrade, CaseView, Repeat
from oloproof_action.report.changes import union
from oloproof_action.report.holdout import conceal, named
from oloproof_action.report.outline import factor_line
from oloproof_action.suite.formats.documents import nearest

_EVERYTHING = SizeLimits(rows=1_000, cards=1_000, characters=MAX_OUTPUT_BYTES)


def render(result: Result, case_id: str, reveal_holdout: bool = False, colour: bool = False) -> str:
    exists = any(case.id == case_id for case in result.evidence.measurements.cases)
    result = conceal(result, reveal_holdout)
    ids = named(case.id for case in result.evidence.measurements.cases)
    if not exists:
        hint = nearest(case_id, ids) or " Run `oloproof-action compare` again if the case is new."
        raise ConfigError(f"the last comparison has no case '{case_id}'.{hint}")
    if case_id not in ids:
        fix = "Pass --reveal-holdout to see it, and do not tune to it."
        raise ConfigError(f"'{case_id}' is a holdout case. {fix}")
    view = case_pairs.views(result, [case_id])[case_id]
    summary = ", ".join(union([*(grade.labels for grade in view.grades), view.tags]))
    report = Report(case_id, summary or "nothing to note", [Cards([_about(view)], 1)], _links(view, result))
    return terminal.write(report, _EVERYTHING, colour)


def _links(view: CaseView, result: Result) -> list[Fold]:
    """A section for each link of the chain that has something to say of the case."""
    answers = [_answer(view, repeat, result.evidence.created_at) for repeat in view.repeats]
    sections = [
        Fold("What differs", list(cards.differences(view))),
        Fold("Answers and judgments", [Cards(answers, len(answers))] if answers else []),
        *replay.of_case(result, view.case.id),
    ]
    lists = {
        "What it adds to each metric": [_contribution(grade) for grade in view.grades],
        "Clusters that it is in (association, not cause)": _clusters(view.case, result),
        "Rules that it enters": [_decided(rule) for rule in result.rules if _enters(view, rule, result)],
    }
    sections += [Fold(title, [Bullets(lines)]) for title, lines in lists.items() if lines]
    return [section for section in sections if section.blocks]


def _about(view: CaseView) -> Card:
    case, facts = view.case, case_pairs.facts(view)
    if case.metadata:
        facts["Metadata"] = dict(case.metadata)
    if case.group_id:
        facts["Group"] = case.group_id
    place = f"{case.file}:{case.line}" if case.file and case.line else "The case"
    return Card(place, [(label, [_in_full(value)]) for label, value in facts.items()])


def _in_full(value: Json) -> str:
    return diffs.laid_out(value) if read_conversation(value) else as_text(value)


def _answer(view: CaseView, repeat: Repeat, now: float) -> Card:
    fields: list[tuple[str, Line]] = []
    if repeat.answered:
        fields.append(("Output", [_in_full(repeat.output())]))
    elif repeat.execution and repeat.execution.failure:
        fields.append(("Output", [repeat.text() or ""]))
        if repeat.execution.failure.detail:
            fields.append(("Detail", [repeat.execution.failure.detail]))
    for criterion in (grade.criterion for grade in view.grades):
        if criterion.name in repeat.judgments:
            verdict = f"{criterion.name}: {case_pairs.tally(criterion, [repeat.judgments[criterion.name]])}"
            fields.append(("Judged", [" · ".join(filter(None, [verdict, repeat.reason(criterion)]))]))
    return Card(", ".join([repeat.label, *repeat.usage(now)]), fields)


def _contribution(grade: CaseGrade) -> Line:
    return Code(grade.criterion.name), ": ", " · ".join([grade.verdicts, *grade.labels])


def _clusters(case: Case, result: Result) -> list[Line]:
    labels = {case.slice_value("category"), case.policy_version, *case_pairs.slices(case, result)}
    return [
        factor_line(factor)
        for factor in result.diagnosis.factors
        if factor.kind in ("slice", "policy_version") and factor.label in labels
    ]


def _decided(rule: Verdict) -> Line:
    return Mark(rule.decision), f" {rule.id} is {rule.decision}. {rule.explanation}"


def _enters(view: CaseView, rule: Verdict, result: Result) -> bool:
    if rule.metric is None:
        return view.case.id in rule.cases or (rule.id == CRITICAL_CASES and view.case.critical)
    is_criterion = any(each.name == rule.metric.name for each in result.evidence.measurements.criteria)
    if is_criterion and not any(grade.criterion.name == rule.metric.name for grade in view.grades):
        return False
    return rule.scope.covers(view.case) and (view.case.enters_intervals or rule.count is not None)
