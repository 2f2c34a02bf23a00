"""What lies folded under the first screen, most urgent first."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from oloproof_action.records import Decision, Factor, Result
from oloproof_action.report import (
    blocks,
    cards,
    case_pairs,
    metric_tables,
    preferences,
    provenance,
    replay,
    sentences,
)
from oloproof_action.report.added import AddedCases
from oloproof_action.report.blocks import Block, Bullets, Cards, Code, Fold, Line, Names, Paragraph
from oloproof_action.report.changes import CaseChanges, union
from oloproof_action.report.denominators import denominators, missing_cases, not_shown
from oloproof_action.report.holdout import named
from oloproof_action.report.provenance import usage

_MOST_DIFFS = 50  # of requests, in the whole report

# The words before and after a factor's label, by its kind.
_FACTORS = {
    "slice": ("In ", ""),
    "criterion": ("On ", ""),
    "error": ("With the error ", ""),
    "stability": ("Among ", " cases"),
    "policy_version": ("Under policy version ", ""),
    "stage": ("Where ", ""),
}


@dataclass(frozen=True)
class _CaseGroup:
    title: str
    ids: Sequence[str]
    meaning: str = ""
    gets_cards: bool = True


def sections(
    result: Result, changes: CaseChanges, added: AddedCases, most_cards: int, whole: bool
) -> Iterator[Fold]:
    brief = result.decision is Decision.PASS and not whole
    yield from _case_sections(result, _case_groups(result, changes, added), most_cards)
    yield from preferences.losses(result)
    if changes.troubled or result.diagnosis.factors:
        yield Fold("Where they cluster", list(_clusters(result)))
    yield from replay.section(result, changes, _MOST_DIFFS if whole else most_cards)
    yield from _other_cases(changes, added)
    if changes.advisory:
        yield Fold("Advisory metrics", list(metric_tables.advisory(result, changes)))
    slices = list(metric_tables.slices(result, changes, whole))
    if slices and (changes.troubled or not brief):
        yield Fold("Slices (exploratory)", slices)
    if result.attempts:
        yield Fold(f"Attempts ({len(result.attempts):,})", provenance.attempts(result))
    yield from _evidence(result, changes, brief)


def factor_line(factor: Factor) -> Line:
    before, after = _FACTORS[factor.kind]
    label = factor.label if factor.kind in ("stage", "stability") else Code(factor.label)
    outcome = "scored worse" if factor.outcome == "broke" else factor.outcome  # re-checked or not
    counts = f"{factor.count:,} of {factor.of:,} {outcome}"
    if factor.elsewhere:
        counts += ", against {:,} of {:,} elsewhere".format(*factor.elsewhere)
    return before, label, f"{after}, {counts}."


def _case_sections(result: Result, groups: Sequence[_CaseGroup], most_cards: int) -> Iterator[Fold]:
    views = case_pairs.views(
        result, union(named(group.ids)[:most_cards] for group in groups if group.gets_cards)
    )
    for group in groups:
        shown = named(group.ids)
        body: list[Block] = []
        if group.meaning:
            body.append(Paragraph([group.meaning]))
        if shown and most_cards and group.gets_cards:
            body.append(Cards([cards.card(views[id]) for id in shown[:most_cards]], len(shown)))
        elif shown:
            body.append(Names.of_cases("", shown))
        if len(shown) < len(group.ids):
            body.append(Paragraph([not_shown(len(group.ids) - len(shown))]))
        if shown and group is groups[0]:
            body += _how_to_reproduce(result, shown[0])
        yield Fold(f"{group.title} ({len(group.ids):,})", body)


def _case_groups(result: Result, changes: CaseChanges, added: AddedCases) -> list[_CaseGroup]:
    """The cases that get a card. Each stands in the first group that it belongs to."""
    counted = union(rule.cases for rule in result.blocking)
    advisory = union(metric.regressed for metric in changes.advisory)
    candidates = [
        _CaseGroup("Critical cases", changes.critical),
        *_troubled_groups(result, changes),
        _CaseGroup("Added cases that fail", added.failing),
        _CaseGroup("Other cases that count against a rule", counted),
        _CaseGroup("Worse on advisory criteria only", advisory),
    ]
    groups = []
    taken: set[str] = set()
    for candidate in candidates:
        untaken = [id for id in candidate.ids if id not in taken]
        taken.update(untaken)
        if untaken:
            groups.append(replace(candidate, ids=untaken))
    return groups


def _troubled_groups(result: Result, changes: CaseChanges) -> list[_CaseGroup]:
    def title(words: str, ids: Sequence[str]) -> str:
        if set(changes.critical).intersection(ids):
            return f"Other {words}"
        return words.capitalize()

    if not changes.compared:
        return [_CaseGroup(title("failing cases", changes.failing), changes.failing)]
    return [
        _CaseGroup(title("cases that broke every time", changes.broken), changes.broken),
        _CaseGroup(
            title("cases that scored worse, not re-checked", changes.unchecked),
            changes.unchecked,
            _why_unchecked(result, changes),
        ),
        _CaseGroup(
            title("cases that flipped and came back", changes.came_back),
            changes.came_back,
            "In some repeat the head did as well as the base, so none of these is a sure break.",
            gets_cards=result.decision is not Decision.PASS,
        ),
    ]


def _why_unchecked(result: Result, changes: CaseChanges) -> str:
    doubt = "Any of these may be chance."
    lost = union(metric.regressed for metric in changes.deciding if metric.preferences)
    if set(changes.unchecked).issubset(lost):
        return f"{doubt} A pairwise judge's losses get no re-checks."
    if result.evidence.cut_short:
        return f"{doubt} The run stopped drawing before their re-checks were done."
    return f"{doubt} Re-checks stop at `confirm_calls`, at an error, and at a judge that is not validated."


def _how_to_reproduce(result: Result, case_id: str) -> list[Block]:
    commands = sentences.reproduce(result.evidence.subject, case_id)
    if commands is None:
        return []
    return [Paragraph(["To see a case in full on your machine:"]), blocks.Verbatim(commands)]


def _clusters(result: Result) -> Iterator[Block]:
    diagnosis, files = result.diagnosis, result.evidence.subject.changed_files
    if diagnosis.factors:
        yield Paragraph(["These go together with the failures. That is association, not cause."])
        yield Bullets([[*factor_line(factor), " ", factor.assumption] for factor in diagnosis.factors])
    else:
        yield Paragraph(["Nothing stands out: no kind of case is hit more than chance would explain."])
    if files:
        yield Names(["Files of the system that changed:"], files)
    if diagnosis.breakdown:
        yield Paragraph(["Plain counts, which claim nothing:"])
        yield Bullets([factor_line(factor) for factor in diagnosis.breakdown])


def _other_cases(changes: CaseChanges, added: AddedCases) -> Iterator[Fold]:
    body: list[Block] = []
    if changes.fixed:
        label = "Fixed:" if changes.better_means_fixed else "Scored better:"
        body.append(Names.of_cases(label, changes.fixed))
    if changes.flaky:
        body.append(Names.of_cases("Flaky, since repeats on one side disagree:", changes.flaky))
    body += added.table()
    if body:
        better = "fixed" if changes.better_means_fixed else "better"
        sizes = {better: len(changes.fixed), "flaky": len(changes.flaky), "added": len(added.views)}
        title = ", ".join(f"{kind} cases ({size:,})" for kind, size in sizes.items() if size)
        yield Fold(title.capitalize(), body)


def _evidence(result: Result, changes: CaseChanges, brief: bool) -> Iterator[Fold]:
    missing = missing_cases(result)
    counted = list(denominators(result, changes))
    used = usage(result)
    spending = list(provenance.spending(result, used))
    evidence = [*spending, *provenance.evidence(result, used)]
    if counted and brief and not missing:
        yield Fold("Denominators and evidence", counted + evidence)
        return
    if missing:
        yield Fold(f"Denominators ({len(missing):,} missing)", counted)
    elif counted:
        yield Fold("Denominators", counted)
    if evidence:
        yield Fold("Latency, cost and evidence" if spending else "Evidence", evidence)
