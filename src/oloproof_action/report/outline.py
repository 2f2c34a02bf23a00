"""A result as a report, which every format prints: its first screen, and the folds that hold the rest."""

import shlex
from collections.abc import Iterator

from oloproof_action.diagnose.stages import ANSWER
from oloproof_action.explain.steps import other_ways
from oloproof_action.records import Caveat, Decided, Factor, Move, Subject, Trial
from oloproof_action.report import (
    cards,
    headings,
    history,
    metric_tables,
    preferences,
    provenance,
    replay,
    rules,
    trial,
)
from oloproof_action.report.added import AddedCases
from oloproof_action.report.blocks import (
    Block,
    Bullets,
    Code,
    Fold,
    Line,
    Names,
    Paragraph,
    Report,
    Verbatim,
    verbatim,
)
from oloproof_action.report.first_screen import LAST_LINES, first_screen
from oloproof_action.report.holdout import named
from oloproof_action.report.shown import ShownResult, union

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


def outline(result: ShownResult, *, on_github: bool, most_cards: int, whole: bool = False) -> Report:
    """Return the blocks of a result, with up to `most_cards` cases in full in a fold.

    Unless the `whole` report is wanted, leave out what only an investigation needs.
    """
    if isinstance(result.ending, Trial):
        return trial.outline(result, result.ending, most_cards)
    added = AddedCases(result)
    # These notes change what the reader should do, though none of them decides anything.
    notes: list[Line] = [notice for notice in result.notices if isinstance(notice, Caveat)]
    notes += metric_tables.advisory_drops(result)
    notes += added.warning()
    notes += history.slide_warnings(result.trend)
    screen, notes_shown = first_screen(result, notes, on_github)
    screen += metric_tables.side_by_side(result)
    notes = notes[notes_shown:]
    notes += [notice for notice in result.notices if not isinstance(notice, Caveat)]
    ways = other_ways(result, on_github)
    folds = [
        Fold("Other ways forward", [Bullets(ways)] if ways else [], is_provisional=True),
        *_errors(result),
        Fold(f"Notes ({len(notes):,})", [Bullets(notes)] if notes else []),
        *_cases(result, most_cards),
        added.fold(most_cards),
        preferences.losses(result),
        Fold("What they have in common", list(_in_common(result))),
        _rules(result),
        Fold(
            "Other metrics and slices",
            [*metric_tables.advisory(result), *metric_tables.slices(result, whole)],
        ),
        Fold(replay.TITLE, list(replay.of_run(result, _MOST_DIFFS if whole else most_cards))),
        provenance.attempts(result),
        provenance.evidence(result),
    ]
    filled = [fold for fold in folds if fold.blocks]
    return Report(result.outcome, headings.heading(result), screen, filled)


def _errors(result: ShownResult) -> Iterator[Fold]:
    if result.problem and result.problem.detail.strip().count("\n") >= LAST_LINES:
        yield Fold("The whole error", verbatim(result.problem.detail))
    problem = result.evidence.base_problem
    if problem and result.decision:
        cause, _, rest = problem.message.partition("\n")
        yield Fold("Why there is no baseline", [Paragraph(cause), *verbatim(rest, problem.detail)])


def _rules(result: ShownResult) -> Fold:
    subject = result.evidence.subject
    if not isinstance(result.ending, Decided) or subject.nothing_changed:
        files = result.decision and subject.other_changed_files
        return Fold("Changed files", [Names("Outside `system.paths`:", files)] if files else [])
    title = "The rule" if len(result.rules) == 1 else f"All {len(result.rules):,} rules"
    return Fold(title, [*rules.in_full(result), *preferences.records(result)])


def _cases(result: ShownResult, most_cards: int) -> Iterator[Fold]:
    """Yield a fold of the cases in trouble, and a fold of the other cases that moved."""
    subject = result.evidence.subject
    in_trouble = result.in_trouble if result.compared else union([result.in_trouble, result.failing])
    body = list(cards.of_cases(result, in_trouble, most_cards))
    if named(in_trouble) and subject.command != "scores":
        commands = reproduce(subject, named(in_trouble)[0])
        body += [Paragraph("To see a case in full on your machine:"), Verbatim(commands)]
    title = "Cases that broke" if set(in_trouble) <= set(result.broken) else "Cases to look at"
    yield Fold(f"{title} ({len(in_trouble):,})", body)
    yield _other_cases(result, set(in_trouble), most_cards)


def _other_cases(result: ShownResult, said: set[str], most_cards: int) -> Fold:
    title = "Other cases that moved" if said else "Cases that moved"
    groups = {
        "May have broken, but the run ended before it could tell:": result.moved(Move.UNCHECKED),
        "Worse, may be chance:": result.moved(Move.WORSE),
        "Worse on advisory criteria only:": result.worse_on_advisory,
        "Fixed:": result.moved(Move.FIXED),
        "Better:": result.moved(Move.BETTER),
        "Flaky, since repeats on one side disagree:": result.flaky,
    }
    body: list[Block] = []
    moved = []
    for label, ids in groups.items():
        unsaid = [case_id for case_id in ids if case_id not in said]
        if unsaid:
            said.update(unsaid)
            moved += unsaid
            body.append(Names.of_cases(label, unsaid))
    if most_cards:
        worse = {*result.worse, *result.worse_on_advisory}
        ids = [id for id in named(moved) if id in worse]
        body += cards.of_cases(result, ids, most_cards)
    return Fold(f"{title} ({len(moved):,})", body)


def reproduce(subject: Subject, case_id: str) -> str:
    """Return the shell commands that bring a case up on the reader's own machine."""
    config = []
    if subject.config not in (None, "oloproof.yaml"):
        config = ["--config", str(subject.config)]
    if base := subject.commits.get("base"):
        evaluate = ["compare", "--base", base[:12], *config]
    else:
        evaluate = ["run", *config]
    for name, value in subject.head_env.items():
        evaluate += ["--env", f"{name}={value}"]
    if not case_id.isprintable() or len(case_id) > 200:
        case_id = "CASE_ID"
    if case_id.startswith("-"):
        show = ["show", *config, "--", case_id]
    else:
        show = ["show", case_id, *config]
    return f"oloproof-action {shlex.join(evaluate)}\noloproof-action {shlex.join(show)}"


def _in_common(result: ShownResult) -> Iterator[Block]:
    diagnosis = result.diagnosis
    troubled = result.worse if result.compared else result.failing
    if diagnosis.factors:
        yield Paragraph("These go together with the failures. That is association, not cause.")
        yield Bullets([[*factor_line(factor), " ", factor.assumption] for factor in diagnosis.factors])
    elif troubled:
        yield Paragraph("Nothing stands out: no kind of case is hit more than chance would explain.")
    else:
        return
    if files := result.evidence.subject.changed_files:
        yield Names("Files of the system that changed:", files)
    counts = diagnosis.breakdown
    stages = [factor.label for factor in (*diagnosis.factors, *counts) if factor.kind == "stage"]
    # With no other stage beside it, this says only that the answers which scored worse have changed.
    if stages == [ANSWER]:
        counts = [factor for factor in counts if factor.kind != "stage"]
    if counts:
        yield Paragraph("Plain counts, which claim nothing:")
        yield Bullets(list(map(factor_line, counts)))


def factor_line(factor: Factor) -> Line:
    before, after = _FACTORS[factor.kind]
    label = factor.label if factor.kind in ("stage", "stability") else Code(factor.label)
    outcome = "scored worse" if factor.outcome == "broke" else factor.outcome  # shown to, or not
    counts = f"{factor.count:,} of {factor.of:,} {outcome}"
    if factor.elsewhere:
        counts += ", against {:,} of {:,} elsewhere".format(*factor.elsewhere)
    return before, label, f"{after}, {counts}."
