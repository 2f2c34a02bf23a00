"""One case through every link of the chain, for `show`."""

from oloproof_action.errors import ConfigError
from oloproof_action.records import Execution, Result
from oloproof_action.report import cases, terminal
from oloproof_action.report.blocks import (
    Bullets,
    Card,
    Cards,
    Code,
    Line,
    Mark,
    Paragraph,
    Report,
    Room,
    Section,
)
from oloproof_action.report.changes import outcomes
from oloproof_action.report.holdout import conceal
from oloproof_action.report.numbers import age, amount
from oloproof_action.report.sections import factor_line
from oloproof_action.suite.documents import nearest
from oloproof_action.suite.limits import MAX_OUTPUT_BYTES
from oloproof_action.values import as_text

_EVERYTHING = Room(rows=1_000, cards=1_000, characters=MAX_OUTPUT_BYTES)


def render(result: Result, case_id: str, reveal_holdout: bool = False, colour: bool = False) -> str:
    result, hidden = conceal(result, reveal_holdout)
    if case_id in hidden:
        raise ConfigError(
            f"'{case_id}' is a holdout case. Pass --reveal-holdout to see it, and do not tune to it."
        )
    if not (view := cases.views(result, [case_id]).get(case_id)):
        known = [case.id for case in result.evidence.measurements.cases if case.id not in hidden]
        hint = nearest(case_id, known) or " Run `oloproof-action compare` again if the case is new."
        raise ConfigError(f"the last comparison has no case '{case_id}'.{hint}")
    case, happened = view.case, outcomes(result)
    facts = {
        "Input": case.input,
        "Expected": case.expected,
        "Metadata": dict(case.metadata) or None,
        "Group": case.group_id,
        "Source": case.source,
        "Policy": case.policy_version,
        "Rationale": case.rationale,
    }
    place = f"{case.file}:{case.line}" if case.file and case.line else "The case"
    about = Card([place], [(label, [as_text(value)]) for label, value in facts.items() if value is not None])
    runs = sorted(view.executions, key=lambda run: (run.side, run.repeat < 0, abs(run.repeat)))
    answers = [_answer(view, run, result.evidence.created_at) for run in runs]
    scores: list[Line] = [
        [Code(c.name), ": ", " → ".join(view.verdicts(c))]
        + [f" · {outcome}" for outcome in happened.get((case_id, c.name), [])]
        + ([] if runs or not view.reason(c) else [": ", view.reason(c)])
        for c in view.criteria
    ]
    values = {
        case.slice_value(key) for key in (*result.evidence.subject.slices, "category", "policy_version")
    }
    values |= {f"{k.removeprefix('metadata.')}={case.slice_value(k)}" for k in result.evidence.subject.slices}
    factors = [
        factor_line(f)
        for f in result.diagnosis.factors
        if f.kind in ("slice", "policy_version") and f.label in values
    ]
    rules: list[Line] = [
        [Mark(rule.decision), " ", Code(rule.id), f" is {rule.decision}. ", rule.explanation]
        for rule in result.rules
        if case_id in rule.cases or (rule.metric and _is_in(view, rule.scope, rule.metric.name))
    ]
    sections = [
        Section("Answers and judgments", [Cards(answers, len(answers))] if answers else []),
        Section("What it adds to each metric", [Bullets(scores)] if scores else []),
        Section(
            "Clusters that it belongs to (association, not cause)", [Bullets(factors)] if factors else []
        ),
        Section("Rules that it enters", [Bullets(rules)] if rules else []),
        Section("The whole run", [Paragraph([f"{result.outcome}, {result.action}."])]),
    ]
    summary = dict.fromkeys(o for c in view.criteria for o in happened.get((case_id, c.name), []))
    title = ", ".join([*summary, *view.tags]) or "nothing to note"
    report = Report(case_id, title, [Cards([about], 1)], [section for section in sections if section.blocks])
    return terminal.write(report, _EVERYTHING, colour)


def _is_in(view: cases.CaseView, scope: str | None, metric: str) -> bool:
    key, _, value = (scope or "").removeprefix("slice/").partition("=")
    in_scope = not value or view.case.slice_value(key) == value
    return in_scope and all(view.is_eligible(c) for c in view.criteria if c.name == metric)


def _answer(view: cases.CaseView, run: Execution, now: float) -> Card:
    facts = [f"confirming repeat {-run.repeat}" if run.repeat < 0 else f"repeat {run.repeat + 1}"]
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
            if judgment.repeat == run.repeat:
                why = judgment.failure.message if judgment.failure else judgment.reason
                fields.append(
                    ("Judged", [criterion.name, " ", cases.tally(criterion, [judgment]), why and f": {why}"])
                )
    return Card([f"{run.side.capitalize()}, {', '.join(facts)}"], fields)
