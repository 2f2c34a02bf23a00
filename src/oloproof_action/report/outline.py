"""The report's first screen: the decision, what to do, and the figures. Every format prints this outline."""

from collections.abc import Iterator, Sequence

from oloproof_action.explain.steps import by_urgency, next_step
from oloproof_action.records import (
    BUILT_IN,
    Action,
    Decided,
    Decision,
    FinishedShard,
    Item,
    Result,
    Trial,
    Verdict,
)
from oloproof_action.report import (
    blocks,
    history,
    metric_tables,
    preferences,
    replay,
    rules,
    sentences,
    side_by_side,
    trial,
)
from oloproof_action.report.added import added_cases
from oloproof_action.report.blocks import (
    Block,
    Bullets,
    CaseId,
    Code,
    Fold,
    Line,
    Names,
    Paragraph,
    Strong,
)
from oloproof_action.report.changes import CaseChanges, case_changes
from oloproof_action.report.sections import factor_line, sections

# What fits the first screen. The rest goes into a section of its own.
_MOST_RULES = 8
_MOST_EXPLAINED = 4
_MOST_ITEMS = 6
_MOST_WIDER_CLAIMS = 2
_IN_FULL = "Rules in full"
_NO_VERDICT = " This is no verdict on the change. "


def outline(result: Result, *, on_github: bool, cards: int, whole: bool = False) -> blocks.Report:
    """Returns the blocks of a concealed result, with up to `cards` cards in a section.

    Unless the `whole` report is wanted, it leaves out what only an investigation needs.
    """
    if isinstance(result.ending, Trial):
        return trial.outline(result, result.ending, cards)
    changes, added = case_changes(result), added_cases(result)
    screen: list[Block] = []
    if result.approval:
        screen.append(Paragraph(sentences.approval(result.approval)))
    screen.append(Paragraph([*_opening(result), *sentences.drift(result)]))
    steps = next_step(result, on_github)
    if steps:
        screen.append(Paragraph([Strong(sentences.NEXT_STEP), *(f" {step}" for step in steps)]))
    screen += history.slide_warnings(result.trend)
    screen += side_by_side.first_screen(result)
    screen += _details(result, changes, whole)
    screen += added.summary()
    if result.notices:
        screen.append(Bullets([[Strong("Note:"), " ", notice] for notice in result.notices]))
    folded = [*_no_baseline(result), *_rules_in_full(result), *sections(result, changes, added, cards, whole)]
    return blocks.Report(result.outcome, sentences.consequence(result), screen, folded)


def _was_evaluated(result: Result) -> bool:
    return isinstance(result.ending, Decided) and not result.evidence.subject.nothing_changed


def _listed(result: Result) -> list[Verdict]:
    """The rules that get a row, most urgent first. A built-in rule gets none while it passes."""
    return [
        rule for rule in by_urgency(result) if rule.kind != BUILT_IN or rule.decision is not Decision.PASS
    ]


def _noted(result: Result) -> list[Verdict]:
    """The rules that get words, most urgent first."""
    return [rule for rule in by_urgency(result) if rule.decision is not Decision.PASS or rule.items]


def _leading(result: Result) -> Verdict | None:
    """The rule that the headline goes on to explain."""
    return next((rule for rule in by_urgency(result) if rule.decision is not Decision.PASS), None)


def _opening(result: Result) -> Line:
    """The headline, and the cause of the decision."""
    headline = Strong(sentences.headline(result))
    if result.problem:
        return [headline, _NO_VERDICT, result.problem.message.partition("\n")[0]]
    if isinstance(result.ending, FinishedShard):
        return [headline, _NO_VERDICT, result.ending.message]
    if not _was_evaluated(result):
        return [headline]
    leading = _leading(result)
    if leading is None:
        return [headline, " Every rule passes."] if _listed(result) else [headline]
    line = [headline, " ", sentences.meaning(leading)]
    one_of_several = sum(rule.decision is not Decision.PASS for rule in result.rules) > 1
    if leading.metric and one_of_several:
        line += [Code(leading.id), ": "]
    return [*line, leading.explanation]


def _details(result: Result, changes: CaseChanges, whole: bool) -> Iterator[Block]:
    if result.problem:
        yield from _verbatim(result.problem.message.partition("\n")[2])
        yield from _verbatim(result.problem.detail)
    elif _was_evaluated(result):
        yield from _decision(result, changes, whole)
    elif result.decision and result.evidence.subject.other_changed_files:
        yield Names(["Changed, but outside `system.paths`:"], result.evidence.subject.other_changed_files)


def _verbatim(text: str) -> list[Block]:
    return [blocks.Verbatim(text.strip("\n"))] if text.strip() else []


def _decision(result: Result, changes: CaseChanges, whole: bool) -> Iterator[Block]:
    listed, leading = _listed(result), _leading(result)
    if leading:
        yield from _items(leading, _MOST_ITEMS)
    yield from metric_tables.advisory_drops(changes)
    for factor in result.diagnosis.factors[:1]:
        yield Paragraph([Strong("A pattern, not a proven cause:"), " ", *factor_line(factor)])
    if listed:
        yield rules.table(result, listed[:_MOST_RULES])
    plots = _plots(result, changes, whole)
    if plots:
        yield blocks.Plots(plots)
    yield from _other_inputs(result, listed)[:_MOST_WIDER_CLAIMS]
    yield from preferences.first_screen(result, changes)
    yield from replay.first_screen(result, changes)
    pooled = [rule.id for rule in listed if rule.rerun]
    if pooled:
        yield Names(["Pooled with a rerun, and so held to a stricter level:"], pooled)
    others = [rule for rule in _noted(result)[:_MOST_EXPLAINED] if rule is not leading]
    yield from _explained(others, _MOST_ITEMS)
    if _overflows(result):
        yield Paragraph([f"Only the most urgent are shown here; see “{_IN_FULL}” below."])


def _other_inputs(result: Result, listed: Sequence[Verdict]) -> list[Block]:
    lines = [rules.other_inputs(result, rule) for rule in listed]
    return [Paragraph(line) for line in lines if line]


def _plots(result: Result, changes: CaseChanges, whole: bool) -> list[blocks.Plot]:
    """The plots of what does not pass; otherwise one, unless there is no doubt to dispel."""
    plots = list(filter(None, (rules.plot(rule, [Code(rule.id)]) for rule in _listed(result))))
    if whole:
        return plots
    if result.decision is Decision.PASS and not (changes.broken or changes.unchecked):
        return []
    return [plot for plot in plots if plot.decision != Decision.PASS] or plots[:1]


def _overflows(result: Result) -> bool:
    noted = _noted(result)
    if len(_listed(result)) > _MOST_RULES or len(noted) > _MOST_EXPLAINED:
        return True
    if len(_other_inputs(result, _listed(result))) > _MOST_WIDER_CLAIMS:
        return True
    return any(len(rule.items) > _MOST_ITEMS for rule in noted)


def _rules_in_full(result: Result) -> Iterator[Fold]:
    if _was_evaluated(result) and _overflows(result):
        explained = _explained(_noted(result), most_items=None)
        listed = _listed(result)
        yield Fold(_IN_FULL, [rules.table(result, listed), *_other_inputs(result, listed), *explained])


def _no_baseline(result: Result) -> Iterator[Fold]:
    problem = result.evidence.base_problem
    if problem and result.decision:
        cause, _, rest = problem.message.partition("\n")
        body = [Paragraph([cause]), *_verbatim(rest), *_verbatim(problem.detail)]
        yield Fold("Why there is no baseline", body)


def _explained(noted: Sequence[Verdict], most_items: int | None) -> Iterator[Block]:
    """The rules that have items, each over its list, and then a list of the others."""
    for rule in noted:
        if rule.decision is Decision.PASS:
            yield Paragraph(
                [Strong("Critical cases fail,"), " but no more than on the base, so do not block:"]
            )
        elif rule.items:
            yield Paragraph(_explanation(rule))
        yield from _items(rule, most_items)
    without_items = [_explanation(rule) for rule in noted if not rule.items]
    if without_items:
        yield Bullets(without_items)


def _explanation(rule: Verdict) -> Line:
    effect = ""
    if rule.lifted:
        effect = " (approved)"
    elif rule.action is not Action.BLOCK:
        effect = " (does not block)"
    words = f"{effect}: {rule.explanation} {rule.remedy}"
    return blocks.Mark(rule.decision), " ", Code(rule.id), words


def _items(rule: Verdict, most: int | None) -> Iterator[Block]:
    already_said = len(rule.items) == 1 and rule.items[0] in rule.explanation
    if rule.items and not already_said:
        yield Bullets([_item(item) for item in rule.details[:most]])


def _item(item: Item) -> Line:
    if not item.case_id:
        return [item.text]
    return item.opening, CaseId(item.case_id), item.text
