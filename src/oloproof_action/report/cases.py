"""One case on both sides: what went in, what came out and how it was judged."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from oloproof_action.records import Case, Criterion, Execution, Judgment, Purpose, Result, Side
from oloproof_action.report.blocks import Card, Code, Line, Strong
from oloproof_action.values import Json, as_text

SIDES: tuple[Side, ...] = ("base", "head")


@dataclass
class CaseView:
    case: Case
    criteria: Sequence[Criterion]
    executions: list[Execution] = field(default_factory=list)
    judgments: dict[tuple[str, Side], list[Judgment]] = field(default_factory=dict)  # by criterion and side

    @property
    def tags(self) -> list[str]:
        split = {"dev": "dev, not counted", "holdout": "holdout", None: ""}[self.case.split]
        return [tag for tag in ("critical" if self.case.critical else "", split) if tag]

    def judged(self, criterion: Criterion, side: Side) -> list[Judgment]:
        return self.judgments.get((criterion.name, side), [])

    def is_eligible(self, criterion: Criterion) -> bool:
        return any(j.applies for side in SIDES for j in self.judged(criterion, side))

    def verdicts(self, criterion: Criterion) -> list[str]:
        """Each side's repeats in a few words, such as `pass` and `passed 1 of 4`."""
        return [tally(criterion, judged) for side in SIDES if (judged := self.judged(criterion, side))]

    def reason(self, criterion: Criterion) -> str:
        """What the evaluator said of the head's lowest score."""
        scored = [j for j in self.judged(criterion, "head") if j.score is not None]
        errors = [j.failure.message for j in self.judged(criterion, "head") if j.failure]
        if errors and not any(run.failure for run in self.executions):
            return errors[0]
        return min(scored, key=lambda j: j.score or 0).reason if scored else ""

    def output(self, side: Side) -> str | None:
        """The repeat that shows the difference: the base's best, the head's worst."""
        totals: dict[tuple[Purpose, int], float] = {}
        for criterion in self.criteria:
            for judgment in self.judged(criterion, side):
                key = judgment.purpose, judgment.repeat
                totals[key] = totals.get(key, 0) + (judgment.score or 0)
        runs = [run for run in self.executions if run.side == side]
        pick = max if side == "base" else min
        return answer(pick(runs, key=lambda run: totals.get((run.purpose, run.repeat), 0))) if runs else None


def views(result: Result, ids: Iterable[str]) -> dict[str, CaseView]:
    """One pass over the measurements, however many cases are wanted."""
    measurements = result.evidence.measurements
    wanted = set(ids)
    if not wanted:
        return {}
    found = {c.id: CaseView(c, measurements.criteria) for c in measurements.cases if c.id in wanted}
    for execution in measurements.executions:
        if execution.case_id in found:
            found[execution.case_id].executions.append(execution)
    for judgment in measurements.judgments:
        if judgment.case_id in found:
            found[judgment.case_id].judgments.setdefault((judgment.criterion, judgment.side), []).append(
                judgment
            )
    return found


def facts(case: Case) -> dict[str, Json]:
    about = {"Source": case.source, "Policy": case.policy_version, "Rationale": case.rationale}
    return {"Input": case.input, "Expected": case.expected, **about}


def slices(case: Case, result: Result) -> list[str]:
    values = {key: case.slice_value(key) for key in result.evidence.subject.slices}
    return [f"{key.removeprefix('metadata.')}={value}" for key, value in values.items() if value is not None]


def answer(execution: Execution) -> str:
    if failure := execution.failure:
        return f"(no answer) {failure.kind}: {failure.message}".removesuffix(": ")
    return as_text(execution.output)


def tally(criterion: Criterion, judgments: Sequence[Judgment]) -> str:
    if failure := next((j.failure for j in judgments if j.failure), None):
        return f"missing ({failure.kind})"
    scores = [j.score for j in judgments if j.score is not None]
    if not scores:
        return "not applicable"
    if not criterion.pass_fail:
        return f"{sum(scores) / len(scores):.4g}"
    return f"passed {sum(scores):g} of {len(scores)}" if len(scores) > 1 else "pass" if scores[0] else "fail"


def card(view: CaseView) -> Card:
    case = view.case
    texts = {
        "Input": None if case.input is None else as_text(case.input),
        "Expected": None if case.expected is None else as_text(case.expected),
        **_from_first_difference(view.output("base"), view.output("head")),
    }
    fields: list[tuple[str, Line]] = [(label, [Code(t)]) for label, t in texts.items() if t is not None]
    for criterion in view.criteria:
        verdicts = view.verdicts(criterion)
        always_passes = all(j.score == 1 for side in SIDES for j in view.judged(criterion, side))
        if view.is_eligible(criterion) and not (criterion.pass_fail and always_passes):
            why = [" · ", reason] if (reason := view.reason(criterion)) else []
            fields.append(("Judged", [Code(criterion.name), ": ", Strong(" → ".join(verdicts)), *why]))
    if case.rationale:
        fields.append(("Rationale", [case.rationale]))
    return Card([Code(case.id), *(f" · {tag}" for tag in view.tags)], fields)


def _from_first_difference(base: str | None, head: str | None) -> dict[str, str | None]:
    """A long shared opening would fill the card and hide what changed."""
    if base and head and base != head:
        differences = (at for at, (old, new) in enumerate(zip(base, head, strict=False)) if old != new)
        if (shared := next(differences, min(len(base), len(head)))) > 160:
            base, head = f"… {base[shared - 40 :]}", f"… {head[shared - 40 :]}"
    return {"Base": base, "Head": head}
