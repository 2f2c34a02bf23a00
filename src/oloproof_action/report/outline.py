"""A result as a report, which every format prints: its first screen, and the folds that hold the rest."""

import shlex
from collections.abc import Iterator, Sequence

from oloproof_action.explain.steps import other_ways
from oloproof_action.records import Caveat, Decided, Factor, Move, Result, Subject, Trial
from oloproof_action.report import (
    cards,
    case_pairs,
    headings,
    metric_tables,
    preferences,
    provenance,
    replay,
    rules,
    trial,
)
from oloproof_action.report.added import added_cases
from oloproof_action.report.blocks import (
    Block,
    Bullets,
    Cards,
    Code,
    Fold,
    Line,
    Names,
    Note,
    Paragraph,
    Report,
    Verbatim,
    verbatim,
)
from oloproof_action.report.changes import CaseChanges, case_changes, union
from oloproof_action.report.first_screen import LAST_LINES, cases_in_trouble, first_screen, urgent_notes
from oloproof_action.report.holdout import named, not_shown

OTHER_WAYS = "Other ways forward"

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


def outline(result: Result, *, on_github: bool, most_cards: int, whole: bool = False) -> Report:
    """Return the blocks of a concealed result, with up to `most_cards` cases in full in a fold.

    Unless the `whole` report is wanted, leave out what only an investigation needs.
    """
    if isinstance(result.ending, Trial):
        return trial.outline(result, result.ending, most_cards)
    changes = case_changes(result)
    screen = first_screen(result, changes, on_github)
    ways = other_ways(result, on_github)
    folds = [
        Fold(OTHER_WAYS, [Bullets(ways)] if ways else []),
        *_errors(result),
        _notes(result, changes, screen),
        *_cases(result, changes, most_cards),
        *preferences.losses(result),
        Fold("What they have in common", list(_in_common(result, changes))),
        _rules(result, whole),
        Fold("Other metrics and slices", list(metric_tables.undeciding(result, changes, whole))),
        *replay.section(result, changes, _MOST_DIFFS if whole else most_cards),
        provenance.attempts(result),
        provenance.evidence(result, changes),
    ]
    filled = [fold for fold in folds if fold.blocks]
    return Report(result.outcome, headings.heading(result, changes), screen, filled)


def _errors(result: Result) -> Iterator[Fold]:
    if result.problem and result.problem.detail.strip().count("\n") >= LAST_LINES:
        yield Fold("The whole error", verbatim(result.problem.detail))
    problem = result.evidence.base_problem
    if problem and result.decision:
        cause, _, rest = problem.message.partition("\n")
        yield Fold("Why there is no baseline", [Paragraph(cause), *verbatim(rest), *verbatim(problem.detail)])


def _notes(result: Result, changes: CaseChanges, screen: Sequence[Block]) -> Fold:
    """Return the notes that are not on the first screen."""
    urgent = urgent_notes(result, changes)
    shown = sum(isinstance(block, Note) for block in screen)
    notes = [*urgent[shown:], *(notice for notice in result.notices if not isinstance(notice, Caveat))]
    return Fold(f"Notes ({len(notes):,})", [Bullets(notes)] if notes else [])


def _rules(result: Result, whole: bool) -> Fold:
    if not isinstance(result.ending, Decided) or result.evidence.subject.nothing_changed:
        files = result.evidence.subject.other_changed_files if result.decision else ()
        return Fold("Changed files", [Names("Outside `system.paths`:", files)] if files else [])
    title = "The rule" if len(result.rules) == 1 else f"All {len(result.rules):,} rules"
    return Fold(title, [*rules.in_full(result, with_plots=whole), *preferences.records(result)])


def _cases(result: Result, changes: CaseChanges, most_cards: int) -> Iterator[Fold]:
    """Yield a fold of the cases in trouble, one of the others that moved, and one of those that are added."""
    in_trouble = cases_in_trouble(result, changes)
    if not changes.compared:
        in_trouble = union([in_trouble, changes.failing])
    if in_trouble:
        title = (
            "Cases that broke"
            if in_trouble and set(in_trouble) <= set(changes.broken)
            else "Cases to look at"
        )
        body = [*_in_full(result, in_trouble, most_cards), *_how_to_reproduce(result, named(in_trouble))]
        yield Fold(f"{title} ({len(in_trouble):,})", body)
    yield _other_cases(result, changes, set(in_trouble), most_cards)
    added = added_cases(result)
    yield Fold(
        f"Added cases ({len(added.views):,})", [*added.table(), *_in_full(result, added.failing, most_cards)]
    )


def _other_cases(result: Result, changes: CaseChanges, said: set[str], most_cards: int) -> Fold:
    title = "Other cases that moved" if said else "Cases that moved"
    groups = {
        "May have broken, but the run ended before it could tell:": changes.ids(Move.UNCHECKED),
        "Worse, may be chance:": changes.ids(Move.WORSE),
        "Worse on advisory criteria only:": union(metric.regressed for metric in changes.advisory),
        "Fixed:": changes.ids(Move.FIXED),
        "Better:": changes.ids(Move.BETTER),
        "Flaky, since repeats on one side disagree:": changes.flaky,
    }
    body: list[Block] = []
    moved: list[str] = []
    for label, ids in groups.items():
        unsaid = [case_id for case_id in ids if case_id not in said]
        said = said.union(unsaid)
        moved += unsaid
        if unsaid:
            body.append(Names.of_cases(label, unsaid))
    worse = set(union([changes.worse, *(metric.regressed for metric in changes.advisory)]))
    if most_cards:
        body += _in_full(result, [case_id for case_id in named(moved) if case_id in worse], most_cards)
    return Fold(f"{title} ({len(moved):,})", body)


def _in_full(result: Result, ids: Sequence[str], most_cards: int) -> Iterator[Block]:
    """Yield a card for each of the first cases. A format without cards gets their names."""
    shown = named(ids)
    if shown and most_cards:
        views = case_pairs.views(result, shown[:most_cards])
        yield Cards([cards.card(views[case_id]) for case_id in shown[:most_cards]], len(shown))
    elif shown:
        yield Names.of_cases("", shown)
    if len(shown) < len(ids):
        yield Paragraph(not_shown(len(ids) - len(shown)))


def _how_to_reproduce(result: Result, ids: Sequence[str]) -> Iterator[Block]:
    subject = result.evidence.subject
    if ids and subject.command != "scores":
        yield Paragraph("To see a case in full on your machine:")
        yield Verbatim(reproduce(subject, ids[0]))


def reproduce(subject: Subject, case_id: str) -> str:
    """Return the shell commands that bring a case up on the reader's own machine."""
    config = [] if subject.config in (None, "oloproof.yaml") else ["--config", str(subject.config)]
    evaluate = ["run", *config]
    if subject.commits.get("base"):
        evaluate = ["compare", "--base", subject.commits["base"][:12], *config]
    for name, value in subject.head_env.items():
        evaluate += ["--env", f"{name}={value}"]
    if not case_id.isprintable() or len(case_id) > 200:
        case_id = "CASE_ID"
    show = ["show", case_id, *config]
    if case_id.startswith("-"):
        show = ["show", *config, "--", case_id]
    return "\n".join(shlex.join(["oloproof-action", *words]) for words in (evaluate, show))


def _in_common(result: Result, changes: CaseChanges) -> Iterator[Block]:
    diagnosis, files = result.diagnosis, result.evidence.subject.changed_files
    if diagnosis.factors:
        yield Paragraph("These go together with the failures. That is association, not cause.")
        yield Bullets([[*factor_line(factor), " ", factor.assumption] for factor in diagnosis.factors])
    elif changes.troubled:
        yield Paragraph("Nothing stands out: no kind of case is hit more than chance would explain.")
    else:
        return
    if files:
        yield Names("Files of the system that changed:", files)
    if diagnosis.breakdown:
        yield Paragraph("Plain counts, which claim nothing:")
        yield Bullets([factor_line(factor) for factor in diagnosis.breakdown])


def factor_line(factor: Factor) -> Line:
    before, after = _FACTORS[factor.kind]
    label = factor.label if factor.kind in ("stage", "stability") else Code(factor.label)
    outcome = "scored worse" if factor.outcome == "broke" else factor.outcome  # shown to, or not
    counts = f"{factor.count:,} of {factor.of:,} {outcome}"
    if factor.elsewhere:
        counts += ", against {:,} of {:,} elsewhere".format(*factor.elsewhere)
    return before, label, f"{after}, {counts}."
