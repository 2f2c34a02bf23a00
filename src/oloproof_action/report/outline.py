"""The report's first screen: the decision, why, and what to do. All three formats print this outline."""

from collections.abc import Iterator, Sequence

from oloproof_action.explain.steps import by_urgency, next_step
from oloproof_action.records import Action, Decision, FinishedShard, Problem, Result, Verdict
from oloproof_action.report import blocks, rules, sentences
from oloproof_action.report.blocks import Block, Bullets, Code, Line, Names, Paragraph, Section, Strong
from oloproof_action.report.changes import changes
from oloproof_action.report.holdout import conceal
from oloproof_action.report.sections import factor_line, sections

# What fits the first screen. The rest goes into a section of its own.
_RULES, _EXPLAINED, _ITEMS = 8, 4, 6
_IN_FULL = "Rules in full"


def outline(
    result: Result, *, on_github: bool, reveal_holdout: bool, cards: int, whole: bool = False
) -> blocks.Report:
    """Unless the `whole` report is wanted, a PASS leaves out what only an investigation needs."""
    result, hidden = conceal(result, reveal_holdout)
    brief = result.decision is Decision.PASS and not whole
    screen: list[Block] = [Paragraph(sentences.approval(result.approval))] if result.approval else []
    folded = list(sections(result, hidden, cards, brief))
    ranked = by_urgency(result)
    listed = [rule for rule in ranked if rule.kind != "built_in" or rule.decision is not Decision.PASS]
    noted = [rule for rule in ranked if rule.decision is not Decision.PASS or rule.items]
    if result.problem:
        screen.append(Paragraph([Strong(sentences.headline(result)), " This is no verdict on the change."]))
        screen += _message(result.problem)
    elif isinstance(result.ending, FinishedShard):
        screen.append(Paragraph([Strong(sentences.headline(result)), " This is no verdict on the change."]))
        screen.append(Paragraph([result.ending.message]))
    elif result.evidence.subject.nothing_changed or result.inherited:
        screen.append(Paragraph([Strong(sentences.headline(result))]))
        if files := result.evidence.subject.other_changed_files:
            screen.append(Names(["Changed, but outside `system.paths`:"], files))
    else:
        screen += _decision(result, listed, noted[:_EXPLAINED], whole)
        if listed[_RULES:] or noted[_EXPLAINED:] or any(rule.items[_ITEMS:] for rule in noted):
            screen.append(Paragraph([f"Only the most urgent are shown here; see “{_IN_FULL}” below."]))
            folded.insert(
                0, Section(_IN_FULL, [rules.table(result, listed), *_explained(result, noted, None)])
            )
    if steps := next_step(result, on_github):
        screen.append(Paragraph([Strong(sentences.NEXT_STEP), *(f" {step}" for step in steps)]))
    if result.problem:
        screen += _verbatim(result.problem.detail)
    elif lost := result.evidence.base_problem:
        folded.insert(0, Section("Why there is no baseline", [*_message(lost), *_verbatim(lost.detail)]))
    if result.notices:
        screen.append(Bullets([[Strong("Note:"), " ", notice] for notice in result.notices]))
    return blocks.Report(result.outcome, sentences.consequence(result), screen, folded)


def _message(problem: Problem) -> list[Block]:
    first, _, rest = problem.message.partition("\n")
    return [Paragraph([first]), *_verbatim(rest)]


def _verbatim(text: str) -> list[Block]:
    return [blocks.Verbatim(text.strip("\n"))] if text.strip() else []


def _decision(
    result: Result, listed: Sequence[Verdict], noted: Sequence[Verdict], whole: bool
) -> Iterator[Block]:
    opening: list[str] = [Strong(sentences.headline(result))]
    if noted and (lead := noted[0]).decision is not Decision.PASS:
        noted = noted[1:]
        one_of_several = lead.metric and any(rule.decision is not Decision.PASS for rule in noted)
        name = [Code(lead.id), ": "] if one_of_several and not rules.unnamed(result, lead) else []
        yield Paragraph([*opening, sentences.MEANING.get(lead.decision, " "), *name, lead.explanation])
        yield from _items(lead, _ITEMS)
    else:
        yield Paragraph([*opening, " Every rule passes." if listed else ""])
    for factor in result.diagnosis.factors[:1]:
        yield Paragraph([Strong("A pattern, not a proven cause:"), " ", *factor_line(factor)])
    if listed:
        yield rules.table(result, listed[:_RULES])
    plots = [plot for rule in listed if (plot := rules.plot(rule, rules.name(result, rule)))]
    if not whole:  # what does not pass; otherwise one plot, unless there is no doubt to dispel
        is_clean = result.decision is Decision.PASS and not changes(result).broken
        plots = [plot for plot in plots if plot.decision != Decision.PASS] or ([] if is_clean else plots[:1])
    if plots:
        yield blocks.Plots(plots)
    if later := [rule.id for rule in listed if rule.look]:
        yield Names(["Pooled with a rerun, and so held to a stricter level:"], later)
    yield from _explained(result, noted, _ITEMS)


def _explained(result: Result, some: Sequence[Verdict], items: int | None) -> Iterator[Block]:
    def line(rule: Verdict) -> Line:
        effect = " (approved)" if rule.lifted else "" if rule.action is Action.BLOCK else " (does not block)"
        words = f"{effect}: {rule.explanation} {rule.remedy}"
        return blocks.Mark(rule.decision), " ", *rules.name(result, rule), words

    for rule in some:
        if rule.decision is Decision.PASS:
            yield Paragraph(
                [Strong("Critical cases fail,"), " but no more than on the base, so do not block:"]
            )
        elif rule.items:
            yield Paragraph(line(rule))
        yield from _items(rule, items)
    if plain := [line(rule) for rule in some if not rule.items]:
        yield Bullets(plain)


def _items(rule: Verdict, most: int | None) -> Iterator[Block]:
    if rule.items and (len(rule.items) > 1 or rule.items[0] not in rule.explanation):
        yield Bullets([[item] for item in rule.items[:most]])
