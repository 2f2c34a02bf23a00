"""What lies folded under the first screen, most urgent first."""

from collections.abc import Iterator, Sequence

from oloproof_action.records import Decision, Factor, Result
from oloproof_action.report import blocks, cases, metric_tables, provenance, requests, sentences
from oloproof_action.report.blocks import Block, Bullets, Cards, Code, Line, Names, Paragraph, Section, Table
from oloproof_action.report.changes import CaseChanges, union
from oloproof_action.report.denominators import denominators, not_shown
from oloproof_action.report.holdout import count_stand_ins, named
from oloproof_action.wording import count

# The words before and after a factor's label, by its kind.
_FACTORS = {
    "slice": ("In ", ""),
    "criterion": ("On ", ""),
    "error": ("With the error ", ""),
    "stability": ("Among ", " cases"),
    "policy_version": ("Under policy version ", ""),
    "stage": ("Where ", ""),
}


def sections(result: Result, changes: CaseChanges, cards: int, whole: bool) -> Iterator[Section]:
    brief = result.decision is Decision.PASS and not whole
    yield from _case_sections(result, changes, cards)
    if changes.troubled or result.diagnosis.factors:
        yield Section("Where they cluster", list(_clusters(result)))
    yield from requests.section(result, changes, cards)
    yield from _other_cases(result, changes)
    if changes.advisory:
        yield Section("Advisory metrics", metric_tables.advisory(result, changes))
    if result.slices and (changes.troubled or not brief):
        yield Section("Slices (exploratory)", metric_tables.slices(result, changes))
    if result.attempts:
        yield Section(f"Attempts ({len(result.attempts):,})", provenance.attempts(result))
    yield from _evidence(result, changes, brief)


def factor_line(factor: Factor) -> Line:
    before, after = _FACTORS[factor.kind]
    label = factor.label if factor.kind in ("stage", "stability") else Code(factor.label)
    counts = f"{factor.count:,} of {factor.of:,} {factor.outcome}"
    if factor.elsewhere:
        counts += ", against {:,} of {:,} elsewhere".format(*factor.elsewhere)
    return before, label, f"{after}, {counts}."


def _case_sections(result: Result, changes: CaseChanges, cards: int) -> Iterator[Section]:
    groups = _case_groups(result, changes)
    views = cases.views(result, union(named(ids)[:cards] for ids in groups.values()))
    for title, ids in groups.items():
        shown = named(ids)
        body: list[Block] = []
        if shown and cards:
            body.append(Cards([cases.card(views[id]) for id in shown[:cards]], len(shown)))
        elif shown:
            body.append(Names([], shown))
        if len(shown) < len(ids):
            body.append(Paragraph([not_shown(len(ids) - len(shown))]))
        if shown:
            body += _how_to_reproduce(result, shown[0])
        yield Section(f"{title} ({len(ids):,})", body)


def _case_groups(result: Result, changes: CaseChanges) -> dict[str, list[str]]:
    """The cases that get a card, by the title of their section. Each stands in the first that fits."""
    candidates = {
        "Critical cases": changes.critical,
        _title_of_troubled(changes): changes.troubled,
        "Other cases that count against a rule": union(rule.cases for rule in result.blocking),
        "Worse on advisory criteria only": union(metric.regressed for metric in changes.advisory),
    }
    groups = {}
    taken: set[str] = set()
    for title, ids in candidates.items():
        untaken = [id for id in ids if id not in taken]
        taken.update(untaken)
        if untaken:
            groups[title] = untaken
    return groups


def _title_of_troubled(changes: CaseChanges) -> str:
    if not changes.compared:
        title = "failing cases"
    elif changes.pass_fail:
        title = "broken cases"
    else:
        title = "cases that scored worse"
    if set(changes.critical).intersection(changes.troubled):
        return f"Other {title}"
    return title.capitalize()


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


def _other_cases(result: Result, changes: CaseChanges) -> Iterator[Section]:
    added = result.evidence.suite_changes.added_cases
    body: list[Block] = []
    if changes.fixed:
        body.append(Names.of_cases("Fixed:" if changes.pass_fail else "Scored better:", changes.fixed))
    if changes.flaky:
        body.append(Names.of_cases("Flaky, since repeats on one side disagree:", changes.flaky))
    body += _added_cases(result, added)
    if body:
        kinds = {"fixed": changes.fixed, "flaky": changes.flaky, "added": added}
        title = ", ".join(f"{kind} cases ({len(ids):,})" for kind, ids in kinds.items() if ids)
        yield Section(title.capitalize(), body)


def _added_cases(result: Result, added: Sequence[str]) -> Iterator[Block]:
    shown = set(named(added))
    listed = [case for case in result.evidence.measurements.cases if case.id in shown]
    if listed:
        rows: list[list[Line]] = [[[Code(case.id)], [case.source or "none given"]] for case in listed]
        yield Table(["Added case", "Source"], rows)
    holdout = count_stand_ins(added)
    if holdout:
        yield Paragraph([f"Added and not shown: {count(holdout, 'holdout case')}."])


def _evidence(result: Result, changes: CaseChanges, brief: bool) -> Iterator[Section]:
    counted = list(denominators(result, changes))
    spending = list(provenance.spending(result))
    evidence = [*spending, *provenance.evidence(result)]
    if counted and brief and not changes.missing:
        yield Section("Denominators and evidence", counted + evidence)
        return
    if changes.missing:
        yield Section(f"Denominators ({len(changes.missing):,} missing)", counted)
    elif counted:
        yield Section("Denominators", counted)
    if evidence:
        yield Section("Latency, cost and evidence" if spending else "Evidence", evidence)
