"""The report's first screen: the decision, why, and what to do. All three formats print this outline."""

from collections.abc import Iterator, Sequence

from oloproof_action.records import Action, Decision, Problem, Result, Verdict
from oloproof_action.report import rules, sentences
from oloproof_action.report.blocks import (
    Block,
    Bullets,
    Code,
    Line,
    Mark,
    Names,
    Paragraph,
    Plots,
    Report,
    Strong,
    Verbatim,
)
from oloproof_action.report.holdout import conceal
from oloproof_action.report.sections import sections


def outline(
    result: Result, *, on_github: bool, reveal_holdout: bool, cards: int, whole: bool = False
) -> Report:
    """Unless the `whole` report is wanted, a PASS leaves out what only an investigation needs."""
    result, hidden = conceal(result, reveal_holdout)
    brief = result.decision is Decision.PASS and not whole
    approval = [Paragraph(sentences.approval(result.approval))] if result.approval else []
    story = _broken_run(result, result.problem) if result.problem else _decision(result, brief)
    screen = [*approval, *story]
    if steps := sentences.next_step(result, on_github):
        screen.append(Paragraph([Strong(sentences.NEXT_STEP), *(f" {step}" for step in steps)]))
    if result.notices:
        screen.append(Bullets([[Strong("Note:"), " ", notice] for notice in result.notices]))
    folded = list(sections(result, hidden, cards, brief))
    return Report(result.outcome, sentences.consequence(result), screen, folded)


def _broken_run(result: Result, problem: Problem) -> Iterator[Block]:
    yield Paragraph(
        [Strong(sentences.headline(result)), " This says nothing about the quality of the change."]
    )
    first, _, rest = problem.message.partition("\n")
    yield Paragraph([first])
    for text in filter(None, (rest.strip("\n"), problem.detail.strip("\n"))):
        yield Verbatim(text)


def _decision(result: Result, brief: bool) -> Iterator[Block]:
    ranked = sentences.by_urgency(result)
    open_rules = [rule for rule in ranked if rule.decision is not Decision.PASS]
    opening = [Strong(sentences.headline(result))]
    if result.evidence.subject.nothing_changed:
        yield Paragraph(opening)
        if files := result.evidence.subject.other_changed_files:
            yield Names(["Changed, but outside `system.paths`:"], files)
        return
    if open_rules:
        lead = open_rules[0]
        meaning = sentences.MEANING.get(lead.decision)
        which = [" ", Code(lead.id), ":"] if len(open_rules) > 1 else []
        yield Paragraph([*opening, f" {meaning}" if meaning else "", *which, " ", lead.explanation])
        yield from _items(lead)
    else:
        yield Paragraph([*opening, " Every rule passes."])
    for rule in ranked:
        if rule.decision is Decision.PASS and rule.items:
            yield Paragraph([Strong("Not blocking, but worth a look:")])
            yield from _items(rule)
    if listed := [rule for rule in ranked if rule.kind != "built_in" or rule.decision is not Decision.PASS]:
        yield rules.table(result, listed)
    if not brief and (plots := [plot for rule in ranked if (plot := rules.plot(rule))]):
        yield Plots(plots)
    yield from _other_rules(open_rules[1:])
    if later := [rule.id for rule in ranked if rule.look]:
        yield Names(["Pooled with reruns, and so held to a stricter level:"], later)


def _items(rule: Verdict) -> Iterator[Block]:
    if rule.items:
        yield Bullets([[item] for item in rule.items])


def _other_rules(others: Sequence[Verdict]) -> Iterator[Block]:
    def line(rule: Verdict) -> Line:
        effect = " (approved)" if rule.lifted else "" if rule.action is Action.BLOCK else " (does not block)"
        return Mark(rule.decision), " ", Code(rule.id), f"{effect}: ", f"{rule.explanation} {rule.remedy}"

    for rule in others:
        if rule.items:
            yield Paragraph(line(rule))
            yield from _items(rule)
    if plain := [line(rule) for rule in others if not rule.items]:
        yield Bullets(plain)
