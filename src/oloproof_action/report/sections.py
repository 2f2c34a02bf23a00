"""What lies folded under the first screen, most urgent first."""

from collections.abc import Iterator, Set

from oloproof_action.records import Factor, Metric, Result
from oloproof_action.report import blocks, cases, provenance, sentences
from oloproof_action.report.blocks import Block, Bullets, Cards, Code, Line, Names, Paragraph, Section, Table
from oloproof_action.report.changes import Changes, changes, union
from oloproof_action.report.denominators import denominators
from oloproof_action.report.numbers import NOTHING, level, scale_of
from oloproof_action.wording import count

_FACTORS = {
    "slice": ("In ", ""),
    "criterion": ("On ", ""),
    "error": ("With the error ", ""),
    "stability": ("Among ", " cases"),
    "policy_version": ("Under policy version ", ""),
    "stage": ("Where ", ""),
}


def sections(result: Result, hidden: Set[str], cards: int, brief: bool) -> Iterator[Section]:
    found = changes(result)
    troubled = found.broken if found.compared else found.failing
    yield from _case_sections(result, found, hidden, cards)
    if troubled or result.diagnosis.factors:
        yield Section("Where they cluster", list(_clusters(result)))
    if others := list(_other_cases(result, found, hidden)):
        counts = {
            "fixed": found.fixed,
            "flaky": found.flaky,
            "added": result.evidence.suite_changes.added_cases,
        }
        yield Section(
            ", ".join(f"{n} cases ({len(ids):,})" for n, ids in counts.items() if ids).capitalize(), others
        )
    if found.advisory:
        note = Paragraph(["No rule names these, so they are shown and never block."])
        rows = [[[Code(metric.name)], *_figures(metric, found.compared)] for metric in found.advisory]
        yield Section("Advisory metrics", [note, Table(["Metric", *_headings(result, found)], rows)])
    if result.slices and (troubled or not brief):
        yield Section("Slices (exploratory)", _slices(result, found))
    if result.attempts:
        yield Section(f"Attempts ({len(result.attempts):,})", provenance.attempts(result))
    counted, spending = list(denominators(result, found, hidden)), list(provenance.spending(result))
    evidence = [*spending, *provenance.evidence(result)]
    if counted and brief and not found.missing:
        yield Section("Denominators and evidence", counted + evidence)
        return
    if counted:
        yield Section(
            f"Denominators ({len(found.missing):,} missing)" if found.missing else "Denominators", counted
        )
    if evidence:
        yield Section("Latency, cost and evidence" if spending else "Evidence", evidence)


def _case_sections(result: Result, found: Changes, hidden: Set[str], cards: int) -> Iterator[Section]:
    if not found.compared:
        title, ids = "Failing cases", found.failing
    else:
        title, ids = "Broken cases" if found.pass_fail else "Cases that scored worse", found.broken
    if set(found.critical).intersection(ids):
        title = f"Other {title.lower()}"
    groups = {
        "Critical cases": found.critical,
        title: ids,
        "Other cases that count against a rule": union(rule.cases for rule in result.blocking),
        "Worse on advisory criteria only": union(metric.regressed for metric in found.advisory),
    }
    taken: set[str] = set()
    for title, ids in groups.items():
        groups[title] = [id for id in ids if id not in taken]
        taken.update(ids)
    shown = {title: [id for id in ids if id not in hidden] for title, ids in groups.items()}
    views = cases.views(result, (id for ids in shown.values() for id in ids[:cards]))
    for title, ids in shown.items():
        body: list[Block] = []
        if ids and cards:
            body.append(Cards([cases.card(views[id]) for id in ids[:cards]], len(ids)))
        elif ids:
            body.append(Names([], ids))
        if holdout := len(groups[title]) - len(ids):
            body.append(
                Paragraph(
                    [f"{count(holdout, 'holdout case is', 'holdout cases are')} counted but not shown."]
                )
            )
        if ids and (commands := sentences.reproduce(result.evidence.subject, ids[0])):
            body += [Paragraph(["To see a case in full on your machine:"]), blocks.Verbatim(commands)]
        if body:
            yield Section(f"{title} ({len(groups[title]):,})", body)


def _other_cases(result: Result, found: Changes, hidden: Set[str]) -> Iterator[Block]:
    if found.fixed:
        yield Names.of("Fixed:" if found.pass_fail else "Scored better:", found.fixed, hidden)
    if found.flaky:
        yield Names.of("Flaky, since repeats on one side disagree:", found.flaky, hidden)
    if added := set(result.evidence.suite_changes.added_cases):
        listed = [
            case for case in result.evidence.measurements.cases if case.id in added and case.id not in hidden
        ]
        if listed:
            yield Table(
                ["Added case", "Source"], [[[Code(c.id)], [c.source or "none given"]] for c in listed]
            )
        if holdout := len(added & hidden):
            yield Paragraph([f"Added and not shown: {count(holdout, 'holdout case')}."])


def factor_line(factor: Factor) -> Line:
    before, after = _FACTORS[factor.kind]
    elsewhere = ", against {:,} of {:,} elsewhere".format(*factor.elsewhere) if factor.elsewhere else ""
    label = factor.label if factor.kind in ("stage", "stability") else Code(factor.label)
    return before, label, f"{after}, {factor.count:,} of {factor.of:,} {factor.outcome}{elsewhere}."


def _clusters(result: Result) -> Iterator[Block]:
    if factors := result.diagnosis.factors:
        yield Paragraph(["These go together with the failures. That is association, not cause."])
        yield Bullets([[*factor_line(factor), " ", factor.assumption] for factor in factors])
    else:
        yield Paragraph(["Nothing stands out: no kind of case is hit more than chance would explain."])
    if files := result.evidence.subject.changed_files:
        yield Names(["Files of the system that changed:"], files)
    if breakdown := result.diagnosis.breakdown:
        yield Paragraph(["Plain counts, which claim nothing:"])
        yield Bullets([factor_line(factor) for factor in breakdown])


def _headings(result: Result, found: Changes) -> list[str]:
    interval = f"({level(result.confidence)} interval)"
    return (
        ["Base", "Head", f"Change {interval}", "Worse", "Better"] if found.compared else [f"Head {interval}"]
    )


def _figures(metric: Metric, compared: bool) -> list[Line]:
    scale = scale_of(metric)
    if not compared:
        return [[scale.interval(metric.head)]]
    change = scale_of(metric, change=True).interval(metric.difference)
    moved = (f"{len(ids):,}" if metric.difference else NOTHING for ids in (metric.regressed, metric.fixed))
    sides = (scale.value(side.estimate if side else None) for side in (metric.base, metric.head))
    return [[text] for text in (*sides, change, *moved)]


def _slices(result: Result, found: Changes) -> list[Block]:
    several = len({row.metric.name for row in result.slices}) > 1
    rows: list[list[Line]] = [
        [
            [Code(f"{row.key.removeprefix('metadata.')}={row.value}")],
            *([[Code(row.metric.name)]] if several else []),
            [f"{row.metric.head.eligible:,}"],
            *_figures(row.metric, found.compared),
        ]
        for row in sorted(result.slices, key=lambda row: len(row.metric.fixed) - len(row.metric.regressed))
    ]
    note = "These decide nothing, and one among many will look bad by chance. A rule's `scope` gates on one."
    return [
        Paragraph([note]),
        Table(["Slice", *["Metric"] * several, "Cases", *_headings(result, found)], rows),
    ]
