"""Two sides' imported results as one set of measurements."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import compress
from typing import NamedTuple

from msgspec.structs import replace

from oloproof_action.base.text import some
from oloproof_action.base.values import Json, as_text
from oloproof_action.errors import ConfigError
from oloproof_action.importers.collecting import ABSENT_KIND, UNIT_RANGE, check_size, complete, merged_case
from oloproof_action.importers.rows import LOAD_ERROR, Imported
from oloproof_action.records import Case, Criterion, Drawn, Measurements, Reason, Refusal, Side
from oloproof_action.records.measurements import Record
from oloproof_action.suite import directions

# How Inspect, pydantic-evals, DeepEval and promptfoo name a case that the user left unnamed.
_POSITION = re.compile(r"(Case |(conversational_)?test_case_|Row #)?[0-9]+(?P<variant> \[.*\])?")


class Paired(NamedTuple):
    measurements: Measurements
    notices: list[str]
    dropped: Sequence[str] = ()  # the ids of the cases that the head left out
    added: Sequence[str] = ()
    expected_before: dict[str, Json] = {}  # the base's expectations, where the head has others


def pair(base: Imported | None, head: Imported) -> Paired:
    """Return both sides joined by their cases' ids. Whatever one side lacks is missing there."""
    if base is None:
        [head] = _without_idle_auxiliaries([head])
        return _joined({"head": head})
    base, head = _without_idle_auxiliaries([base, head])
    base = _renumbered(base, head)
    before = {case.id: case for case in base.cases}
    after = {case.id: case for case in head.cases}
    dropped = [case_id for case_id in before if case_id not in after]
    added = [case_id for case_id in after if case_id not in before]
    # A side with no score at all is a run that broke, which the caller reports as such.
    if len(added) == len(after) and base.has_scores and head.has_scores:
        raise ConfigError(
            f"no case id is also in {base.name}, so nothing can be compared. This file has "
            f"{_quoted(added)}; that one has {_quoted(dropped)}. Give each case an id that stays the same.",
            head.name,
        )
    joined = _joined({"base": base, "head": head})
    edited, expected_before = _edits(before, head.cases)
    notices = [
        *joined.notices,
        *_only_on("base", dropped, base, head),
        *_only_on("head", added, head, base),
    ]
    if base.repeats != head.repeats:
        notices.append(
            f"Repeats differ: {base.repeats} on the base and {head.repeats} on the head. "
            "The absent ones count as missing, so run both sides equally often."
        )
    if edited:
        notices.append(
            f"The input or expectation of {_quoted(edited)} differs between the base and the head."
        )
    # To mend a file of tests that did not load removes no case, and neither does a head that broke off.
    unloaded = {each.case_id for each in base.judgments if each.failure and each.failure.kind == LOAD_ERROR}
    removed = [] if head.stopped else [case_id for case_id in dropped if case_id not in unloaded]
    return Paired(joined.measurements, notices, removed, added, expected_before)


def _without_idle_auxiliaries(files: list[Imported]) -> list[Imported]:
    """Return the files without the auxiliary tests that no side has as a case, and no side failed."""
    idle = {case_id for file in files for case_id in file.auxiliary}
    if not idle:
        return files
    for file in files:
        auxiliary = set(file.auxiliary)
        for judgment in file.judgments:
            has_error = judgment.failure and judgment.failure.kind != ABSENT_KIND
            if judgment.case_id not in auxiliary or has_error or judgment.score == 0:
                idle.discard(judgment.case_id)
    without_idle = []
    for file in files:
        kept_ids = {case.id: case.id for case in file.cases if case.id not in idle}
        without_idle.append(_with_ids(file, kept_ids))
    return without_idle


def _renumbered(base: Imported, head: Imported) -> Imported:
    """Return the base with the head's ids for the same inputs, if ids are positions and cases have moved."""
    base_ids = _positions_by_input(base)
    head_ids = _positions_by_input(head)
    on_both_sides = base_ids.keys() & head_ids.keys()
    new_ids = {base_ids[key]: head_ids[key] for key in on_both_sides}
    if all(old == new for old, new in new_ids.items()):
        return base
    head_inputs = {case.id: case.input_key for case in head.cases}
    taken = set(new_ids.values())
    for case in base.cases:
        has_another_input = head_inputs.get(case.id, case.input_key) != case.input_key
        names_another = case.id in taken or has_another_input
        new_ids.setdefault(case.id, f"{case.id} (base)" if names_another else case.id)
    notice = "The cases are numbered and some have moved, so they were paired by input."
    return replace(_with_ids(base, new_ids), notices=[*base.notices, notice])


def _positions_by_input(file: Imported) -> dict[tuple[str, str, int], str]:
    """Return the ids that are only positions, by input, variant, and how many like them came before."""
    ids = {}
    seen: Counter[tuple[str, str]] = Counter()
    for case in file.cases:
        if case.input_key and (position := _POSITION.fullmatch(case.id)):
            asked = (case.input_key, position["variant"])
            ids[*asked, seen[asked]] = case.id
            seen[asked] += 1
    return ids


def _with_ids(file: Imported, ids: dict[str, str]) -> Imported:
    """Return a file with only the cases that `ids` names, under their new ids."""

    def renamed(records: Sequence[Record]) -> list[Record]:
        return [replace(each, case_id=ids[each.case_id]) for each in records if each.case_id in ids]

    cases = [replace(case, id=ids[case.id]) for case in file.cases if case.id in ids]
    return replace(file, cases=cases, executions=renamed(file.executions), judgments=renamed(file.judgments))


def _edits(before: dict[str, Case], after: Sequence[Case]) -> tuple[list[str], dict[str, Json]]:
    """Return the ids of the cases that differ, and the base's expectation where the head has another."""
    edited = []
    expected_before = {}
    for new in after:
        old = before.get(new.id, new)
        if old.input_key == new.input_key and old.expected == new.expected:
            continue
        if old.input_key and new.input_key:
            edited.append(new.id)
        both_expect = old.expected is not None and new.expected is not None
        if not both_expect or old.expected == new.expected:
            continue
        if as_text(old.expected) != as_text(new.expected):  # a table's 14 is also "14"
            expected_before[new.id] = old.expected
    return edited, expected_before


def _joined(sides: dict[Side, Imported]) -> Paired:
    files = list(sides.values())
    first, head = files[0], files[-1]
    cases = {case.id: case for case in head.cases}
    for case in first.cases:
        cases[case.id] = merged_case(cases.get(case.id, case), case)
    criteria = (*head.criteria, *first.criteria)
    names = dict.fromkeys(criterion.name for criterion in criteria)
    repeats = max(first.repeats, head.repeats)
    check_size(len(cases), len(names), repeats, head.name)
    judgments = {side: file.judgments for side, file in sides.items()}
    stopped = {side: file.stopped for side, file in sides.items()}
    measurements = Measurements(
        cases=list(cases.values()),
        criteria=[_criterion(name, files) for name in names],
        executions=[execution for file in files for execution in file.executions],
        judgments=complete(judgments, cases, names, repeats, stopped),
        draws=(Drawn(repeats),),
    )
    notices = [*first.notices, *head.notices]
    for side, stop in stopped.items():
        if stop:
            notices.append(f"The {side}'s tool stopped early ({stop.message}).")
    return Paired(measurements, list(dict.fromkeys(notices)))


def _criterion(name: str, files: Sequence[Imported]) -> Criterion:
    """Return a criterion as both sides declare it, with a refusal if their scores cannot be compared."""
    scores = [_scores(file, name) for file in files]
    scored = list(compress(files, scores)) or files  # the others know no scale
    declared = []
    for file in scored:
        declared += [criterion for criterion in file.criteria if criterion.name == name]
    ranges = {criterion.range for criterion in declared}
    shown = {file.lower_is_better[name] for file in scored if name in file.lower_is_better}
    if len(ranges) > 1 or len(shown) > 1:
        sentence = f"The base and the head score '{name}' on different scales."
        refusal = Refusal(Reason.SCALES_DIFFER, sentence, "Score both on the same one.")
        return Criterion(name, None, pass_fail=False, refusal=refusal)
    for file, of_file in zip(files, scores, strict=True):
        if out_of_range := _out_of_range(declared[0], of_file, file.name):
            return Criterion(name, None, pass_fail=False, refusal=out_of_range)
    return replace(
        declared[-1],
        pass_fail=all(criterion.pass_fail for criterion in declared),
        refusal=_judges_differ(name, scored) or _left_out(files[0], files[-1]),
        lower_is_better=any(shown) if shown else directions.lower_is_better(name),
    )


def _scores(file: Imported, name: str) -> list[float]:
    return [each.score for each in file.judgments if each.criterion == name and each.score is not None]


def _out_of_range(criterion: Criterion, scores: Sequence[float], file_name: str) -> Refusal | None:
    low, high = criterion.range or UNIT_RANGE
    outside = [score for score in scores if not low <= score <= high]
    if not outside:
        return None
    return Refusal(
        Reason.SCORE_OUT_OF_RANGE,
        f"{file_name} has a score of {outside[0]:g} for '{criterion.name}', "
        f"outside its range of {low:g} to {high:g}.",
        "Declare the real range, with --range LOW HIGH or `range` under system.results.",
    )


def _judges_differ(name: str, files: Sequence[Imported]) -> Refusal | None:
    on_base = _judges_of(files[0], name)
    on_head = _judges_of(files[-1], name)
    if on_base == on_head:
        return None
    sentence = f"'{name}' was judged by {on_base} on the base and by {on_head} on the head."
    return Refusal(Reason.JUDGES_DIFFER, sentence, "Score both with the same judge.")


def _judges_of(file: Imported, name: str) -> str:
    judges = sorted(file.judges.get(name, ()))
    return ", ".join(judges) or "an unnamed judge"


def _left_out(base: Imported, head: Imported) -> Refusal | None:
    """Return why nobody knows how the head does on a part of the suite, if that is so."""
    if head.refusal:
        return head.refusal
    if base.stopped and head.stopped:
        return Refusal(
            Reason.TOOL_STOPPED_EARLY,
            "The tool never ran to its end, so nobody knows what it left out.",
            "Have it load and run every case (for pytest, `--maxfail=0`) and end without a crash.",
        )
    only_the_head_failed = base.exit_code == 0 and head.exit_code
    if only_the_head_failed and not head.stopped and head.failings <= base.failings:
        return Refusal(
            Reason.FAILURE_NOT_IN_RESULTS,
            f"The tool exited with {head.exit_code} on the head and 0 on the base, "
            "but its file shows no case that did worse.",
            "Run the command to see what failed, and have the file record it.",
        )
    return None


def _only_on(side: Side, case_ids: Sequence[str], file: Imported, other: Imported) -> Iterator[str]:
    """Yield notices of the cases and the criteria that only this side has."""
    consequence = f"which the {'head' if side == 'base' else 'base'} counts as missing"
    if case_ids:
        yield f"Only the {side} has {_quoted(case_ids)}, {consequence}."
    shared = {criterion.name for criterion in other.criteria}
    names = [criterion.name for criterion in file.criteria if criterion.name not in shared]
    if names:
        yield f"Only the {side} has scores for {_quoted(names)}, {consequence}."


def _quoted(names: Sequence[str]) -> str:
    return some([f"'{name[:80]}'" for name in names], 5)
