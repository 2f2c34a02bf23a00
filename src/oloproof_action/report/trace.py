"""One case through every link of the chain, for `show`."""

from collections.abc import Iterator, Mapping, Sequence

from oloproof_action.errors import ConfigError
from oloproof_action.records import CRITICAL_CASES, Case, Execution, Purpose, Result, Verdict
from oloproof_action.report import cases, requests, terminal
from oloproof_action.report.blocks import Bullets, Card, Cards, Code, Line, Mark, Report, Section, SizeLimits
from oloproof_action.report.changes import case_outcomes, union
from oloproof_action.report.holdout import conceal, named
from oloproof_action.report.numbers import age, amount
from oloproof_action.report.sections import factor_line
from oloproof_action.suite.formats.documents import nearest
from oloproof_action.suite.limits import MAX_OUTPUT_BYTES
from oloproof_action.values import as_text

_EVERYTHING = SizeLimits(rows=1_000, cards=1_000, characters=MAX_OUTPUT_BYTES)


def render(result: Result, case_id: str, reveal_holdout: bool = False, colour: bool = False) -> str:
    exists = any(case.id == case_id for case in result.evidence.measurements.cases)
    result = conceal(result, reveal_holdout)
    known = named(case.id for case in result.evidence.measurements.cases)
    if exists and case_id not in known:
        raise ConfigError(
            f"'{case_id}' is a holdout case. Pass --reveal-holdout to see it, and do not tune to it."
        )
    if not (view := cases.views(result, [case_id]).get(case_id)):
        hint = nearest(case_id, known) or " Run `oloproof-action compare` again if the case is new."
        raise ConfigError(f"the last comparison has no case '{case_id}'.{hint}")
    happened = {name: words for (id, name), words in case_outcomes(result).items() if id == case_id}
    runs = sorted(view.executions, key=lambda run: (run.side, run.purpose is not Purpose.LOOK, run.repeat))
    answers = [_answer(view, run, result.evidence.created_at) for run in runs]
    lists: dict[str, list[Line]] = {
        "What it adds to each metric": list(_scores(view, happened)),
        "Clusters that it is in (association, not cause)": _clusters(view.case, result),
        "Rules that it enters": [
            [Mark(rule.decision), f" {rule.id} is {rule.decision}. {rule.explanation}"]
            for rule in result.rules
            if _enters(view, rule)
        ],
    }
    sections = [Section("Answers and judgments", [Cards(answers, len(answers))])] if answers else []
    sections += requests.of_case(result, case_id)
    sections += [Section(title, [Bullets(lines)]) for title, lines in lists.items() if lines]
    title = ", ".join(union([*happened.values(), view.tags])) or "nothing to note"
    report = Report(case_id, title, [Cards([_about(view.case)], 1)], sections)
    return terminal.write(report, _EVERYTHING, colour)


def _about(case: Case) -> Card:
    facts = cases.facts(case) | {"Metadata": dict(case.metadata) or None, "Group": case.group_id}
    place = f"{case.file}:{case.line}" if case.file and case.line else "The case"
    return Card([place], [(label, [as_text(value)]) for label, value in facts.items() if value is not None])


def _scores(view: cases.CaseView, happened: Mapping[str, Sequence[str]]) -> Iterator[Line]:
    for criterion in view.criteria:
        words = [" → ".join(view.verdicts(criterion)), *happened.get(criterion.name, [])]
        if not view.executions:  # imported scores have no answer to carry the reason
            words.append(view.reason(criterion))
        yield Code(criterion.name), ": ", " · ".join(filter(None, words))


def _clusters(case: Case, result: Result) -> list[Line]:
    labels = {case.slice_value("category"), case.policy_version, *cases.slices(case, result)}
    return [
        factor_line(factor)
        for factor in result.diagnosis.factors
        if factor.kind in ("slice", "policy_version") and factor.label in labels
    ]


def _enters(view: cases.CaseView, rule: Verdict) -> bool:
    if rule.metric is None:
        return rule.id == CRITICAL_CASES and view.case.critical
    applies = all(view.is_eligible(c) for c in view.criteria if c.name == rule.metric.name)
    return rule.scope.covers(view.case) and applies and (view.case.enters_intervals or rule.count is not None)


def _answer(view: cases.CaseView, run: Execution, now: float) -> Card:
    facts = [
        f"repeat {run.repeat + 1}" if run.purpose is Purpose.LOOK else f"confirming repeat {run.repeat + 1}"
    ]
    if run.latency_ms is not None:
        facts.append(amount(run.latency_ms, "latency_ms"))
    if tokens := (run.input_tokens or 0) + (run.output_tokens or 0):
        facts.append(f"{tokens:,} tokens")
    if run.cost_usd is not None:
        facts.append(amount(run.cost_usd, "cost_usd"))
    if run.reused:
        facts.append(f"reused, {age(now - run.created_at)} old")
    fields: list[tuple[str, Line]] = [("Output", [cases.answer(run)])]
    if run.failure and run.failure.detail:
        fields.append(("Detail", [run.failure.detail]))
    for criterion in [] if run.failure else view.criteria:
        for judgment in view.judged(criterion, run.side):
            if (judgment.purpose, judgment.repeat) == (run.purpose, run.repeat):
                why = judgment.failure.message if judgment.failure else judgment.reason
                verdict = f"{criterion.name}: {cases.tally(criterion, [judgment])}"
                fields.append(("Judged", [verdict, why and f" · {why}"]))
    return Card([f"{run.side.capitalize()}, {', '.join(facts)}"], fields)
