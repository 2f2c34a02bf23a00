"""A plan as text and as JSON: what each rule can decide, and a review of the cases."""

import json
from collections.abc import Iterator, Sequence
from itertools import groupby

from oloproof_action.base.text import count, printable
from oloproof_action.base.values import to_plain
from oloproof_action.plan.claims import Claim, Effort
from oloproof_action.plan.feasibility import RuleFeasibility
from oloproof_action.plan.needs import Need, RulePlan
from oloproof_action.plan.review import Review
from oloproof_action.records import Decision
from oloproof_action.report import terminal
from oloproof_action.report.blocks import Block, Fold, Names, Paragraph, Report, SizeLimits, Table
from oloproof_action.report.numbers import NOTHING
from oloproof_action.suite.policy import Rule
from oloproof_action.version import REPORT_MARK

FORMAT = 1
_LIMITS = SizeLimits(rows=30, cards=0, characters=500)
_TIGHTEST = {"margin": "Smallest margin", "min": "Highest min", "max": "Lowest max"}


def as_json(rules: Sequence[RulePlan], review: Review | None) -> str:
    document = {
        "format": FORMAT,
        "kind": f"{REPORT_MARK} plan",
        "rules": list(map(_rule_as_json, rules)),
        "suite": review,
    }
    return json.dumps(document, indent=2, allow_nan=False, default=to_plain) + "\n"


def _rule_as_json(plan: RulePlan) -> dict[str, object]:
    rule = plan.rule
    return {
        "id": rule.id,
        "kind": rule.form,
        "metric": rule.metric,
        "judge_unvalidated": plan.judge_unvalidated,
        "over": rule.over,
        "reach": plan.scopes,
        "claims": plan.claims,
        "needs": plan.needs,
    }


def as_text(rules: Sequence[RulePlan], review: Review | None) -> str:
    """Return the plan in words. `review` is None for a `results` system, whose tool holds the cases."""
    stuck = sum(any(each.obstacle for each in plan.scopes) for plan in rules)
    if review is None:
        summary = "your eval tool holds the cases, so compare their number with these"
    elif stuck:
        summary = f"this suite is not enough for {stuck:,} of {count(len(rules), 'rule')}"
    else:
        summary = "this suite is large enough for a flawless result to pass every rule"
    folds = []
    for plan in rules:
        body = list(_rule(plan, counted=review is not None))
        folds.append(Fold(_title(plan.rule), body))
    if review:
        folds.append(Fold("The cases", list(_review(review))))
    return terminal.write(Report("PLAN", summary, [], folds), _LIMITS, colour=False)


def _title(rule: Rule) -> str:
    bar = "superiority"
    if key := rule.bar_key:
        bar = f"{key}: {getattr(rule, key):g}"
    kind = "equivalence, " if rule.form == "equivalence" else ""
    title = printable(f"{rule.id} ({rule.metric}, {kind}{bar})")
    return " ".join(title.split())


def _rule(plan: RulePlan, counted: bool) -> Iterator[Block]:
    rule = plan.rule
    if rule.per or not plan.claims:
        yield _feasibility(rule, plan.scopes, counted)
    elif counted:
        scope = plan.scopes[0]
        yield Paragraph(f"It counts {_cases_and_groups(scope.cases, scope.groups)}.")
    if plan.claims:
        yield from _claims(plan, counted)
    stuck = [each for each in plan.scopes if each.obstacle]
    if stuck:
        yield Paragraph(f"! {stuck[0].id} {stuck[0].obstacle}")
    if plan.judge_unvalidated:
        yield Paragraph(
            "! Its judge decides nothing until validated. Start with `oloproof-action judge export`."
        )
    if rule.requires_manual_review:
        yield Paragraph("It also asks for a person's review.")
    if plan.needs:
        yield from _needs(plan)


def _feasibility(rule: Rule, slices: Sequence[RuleFeasibility], counted: bool) -> Table:
    """Return what the rule can do with its cases: one row, or a row for each slice of a `per` rule."""
    has_bars = any(each.tightest_bar is not None for each in slices)
    rows = []
    for each in slices:
        row = {}
        if rule.per:
            row["Slice"] = each.id.removeprefix(f"{rule.id}/")
        if counted:
            row["Cases"] = f"{each.cases:,}"
        if _has_groups(slices):
            row["Independent groups"] = f"{each.groups:,}"
        rows.append(row | _reach(rule, each, has_bars))
    return Table(list(rows[0]), [list(row.values()) for row in rows])


def _reach(rule: Rule, reach: RuleFeasibility | Claim, with_bar: bool) -> dict[str, str]:
    """Return the smallest suite and the tightest bar that could pass, by heading."""
    size, bar = reach.smallest_suite, reach.tightest_bar
    cells = {"Smallest suite that could pass": NOTHING if size is None else f"{size:,}"}
    if rule.bar_key and with_bar:
        heading = f"{_TIGHTEST[rule.bar_key]} it can pass"
        cells[heading] = NOTHING if bar is None else f"{bar:.12g}"
    return cells


def _claims(plan: RulePlan, counted: bool) -> Iterator[Block]:
    """Yield the rule under each value of `over`, in a column of its own."""
    rule = plan.rule
    header = ["In the smallest slice" if rule.per else "Two claims"]
    columns = []
    for claim, subject in zip(plan.claims, ("other inputs too", "these cases only"), strict=True):
        yours = " (yours)" if claim.over == rule.over else ""
        header.append(f"over: {claim.over}{yours}")
        cells = {"It speaks of": subject} | _reach(rule, claim, counted)
        if counted:
            best = "If every case is flawless" if rule.margin is None else "If no case changes"
            cells[best] = f"passes in {_effort(claim.to_pass)}" if claim.to_pass else "cannot pass"
        cells["A run takes at most"] = _effort(claim.at_most)
        columns.append(cells)
    wide, narrow = columns
    rows = [[label, wide[label], narrow[label]] for label in wide]
    yield Table(header, rows)
    if counted:
        sides = "both sides" if rule.compares else "the head"
        yield Paragraph(f"Calls are for {sides}, without repeats of single cases. Stored answers are free.")


def _effort(effort: Effort) -> str:
    if effort.calls is None:
        return f"{count(effort.repeats, 'run')} of the tool a side"
    return f"{count(effort.calls, 'call')} ({count(effort.repeats, 'repeat')})"


def _has_groups(slices: Sequence[RuleFeasibility]) -> bool:
    return any(each.groups < each.cases for each in slices)


def _needs(plan: RulePlan) -> Iterator[Block]:
    by_drop = [list(needs) for _, needs in groupby(plan.needs, key=lambda need: need.drop)]
    unit = "Groups" if _has_groups(plan.scopes) else "Cases"
    where = " in each slice" if plan.rule.per else ""
    if plan.rule.compares and plan.pass_fail:
        condition = ", by the share of cases that flip between runs by chance"
        header = [f"{need.noise:.0%}" for need in by_drop[0]]
    elif plan.rule.compares:
        condition = ", by how far a case's score moves between runs by chance"
        header = [f"±{need.noise:g}" for need in by_drop[0]]
    else:
        condition = "" if plan.pass_fail else ", if scores are all or nothing (fewer if they vary less)"
        header = [unit]
    yield Paragraph(f"{unit} needed{where} over traffic to decide 4 times in 5{condition}:")
    rows = []
    for needs in by_drop:
        sizes = ["over 1M" if need.total is None else f"{need.total:,}" for need in needs]
        first = needs[0]
        rows.append([_truth(plan, first), first.decision, *sizes])
    yield Table(["If the head is truly", "To", *header], rows)
    if any(need.decision is Decision.FAIL for need in plan.needs):
        yield Paragraph(
            "With fewer, such a drop is mostly INSUFFICIENT_EVIDENCE, which blocks by default too."
        )


def _truth(plan: RulePlan, need: Need) -> str:
    if not need.drop:
        return "unchanged"
    size = f"{need.drop:g}"
    if plan.pass_fail:
        unit = "point" if need.drop == 0.01 else "points"
        size = f"{need.drop * 100:g} {unit}"
    direction = "worse" if plan.rule.compares else "short of perfect"
    return f"{size} {direction}"


def _cases_and_groups(cases: int, groups: int) -> str:
    if groups < cases:
        return f"{count(cases, 'case')} in {count(groups, 'independent group')}"
    return count(cases, "case")


def _review(review: Review) -> Iterator[Block]:
    kinds = f"{review.critical:,} critical, {review.dev:,} dev, {review.holdout:,} holdout"
    yield Paragraph(f"{_cases_and_groups(review.cases, review.groups)}: {kinds}.")
    if list(review.categories) == ["(none)"]:
        yield Paragraph("No case has a metadata.category. With one, a report can say where failures cluster.")
    else:
        rows = [[name, f"{size:,}"] for name, size in review.categories.items()]
        yield Table(["Category", "Cases"], rows)
    for field, cases in review.lacking.items():
        lacking = len(cases.ids) + cases.holdout
        if lacking == review.cases:
            yield Paragraph(f"No case has a {field}, which is optional.")
        else:
            yield Names(f"No {field} ({lacking:,}):", cases.ids, cases.holdout)
    for cases in review.contradictions[: _LIMITS.rows]:
        yield Names(
            "! One input, different expectations; correct or remove one of:", cases.ids, cases.holdout
        )
    unlisted = len(review.contradictions) - _LIMITS.rows
    if unlisted > 0:
        yield Paragraph(f"… and {unlisted:,} more such inputs, which --json lists.")
    if not review.contradictions:
        yield Paragraph("No identical inputs have contradictory expectations.")
