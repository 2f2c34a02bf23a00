"""Two sides' imported results as one set of measurements."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from oloproof_action.base.text import some
from oloproof_action.base.values import Json, as_text, digest
from oloproof_action.errors import ConfigError
from oloproof_action.importers import directions
from oloproof_action.importers.collecting import ABSENT_KIND, check_size, complete, merged_case
from oloproof_action.importers.rows import LOAD_ERROR, Imported
from oloproof_action.records import Criterion, Drawn, Measurements, Range, Reason, Refusal, Side

# How Inspect, pydantic-evals, DeepEval and promptfoo name a case that the user left unnamed.
_POSITION = re.compile(r"(Case |(conversational_)?test_case_|Row #)?[0-9]+(?P<variant> \[.*\])?")


@dataclass(frozen=True)
class Paired:
    measurements: Measurements
    dropped: list[str]  # the head left them out
    added: list[str]
    notices: list[str]
    expected_before: dict[str, Json]  # the base's expectations, where the head has others


def pair(base: Imported | None, head: Imported) -> Paired:
    """Join the two sides by their cases' ids. Whatever one side lacks is missing there."""
    idle = _idle_auxiliaries([base, head] if base else [head])
    head = _without_cases(head, idle)
    if base is None:
        sides: dict[Side, Imported] = {"head": head}
        return Paired(_joined(sides), [], [], _notices(sides), {})
    base = _renumbered(_without_cases(base, idle), head)
    dropped, added = _only_in(base, head), _only_in(head, base)
    # A side with no score at all is a run that broke, which the caller reports as such.
    if len(added) == len(head.cases) and _has_scores(base) and _has_scores(head):
        raise ConfigError(
            f"no case id is also in {base.name}, so nothing can be compared. This file has "
            f"{_quoted(added)}; that one has {_quoted(dropped)}. Give each case an id that stays the same.",
            head.name,
        )
    sides = {"base": base, "head": head}
    return Paired(
        _joined(sides),
        dropped=[] if head.stopped else _without_load_errors(dropped, base),
        added=added,
        notices=[*_notices(sides), *_differences(base, head)],
        expected_before=_edited_expectations(base, head),
    )


def _idle_auxiliaries(files: Sequence[Imported]) -> set[str]:
    """Return the auxiliary tests that are no cases, since no side has them as one, or failed them."""
    idle = {case_id for file in files for case_id in file.auxiliary}
    for file in files if idle else ():
        auxiliary = set(file.auxiliary)
        for judgment in file.judgments:
            has_error = judgment.failure is not None and judgment.failure.kind != ABSENT_KIND
            if judgment.case_id not in auxiliary or has_error or judgment.score == 0:
                idle.discard(judgment.case_id)
    return idle


def _without_cases(file: Imported, ids: set[str]) -> Imported:
    if not ids:
        return file
    return replace(
        file,
        cases=[case for case in file.cases if case.id not in ids],
        executions=[each for each in file.executions if each.case_id not in ids],
        judgments=[each for each in file.judgments if each.case_id not in ids],
    )


def show_same_tests(base: Imported, head: Imported) -> bool:
    """Whether both files tell of each case's graders, and agree on them and on the cases."""
    if any(case.id not in file.graders for file in (base, head) for case in file.cases):
        return False
    return _tests(base) == _tests(head)


def _tests(file: Imported) -> dict[str, str]:
    return {
        case.id: digest([case.input_key, case.expected, case.metadata, file.graders[case.id]])
        for case in file.cases
    }


def _only_in(file: Imported, other: Imported) -> list[str]:
    shared = {case.id for case in other.cases}
    return [case.id for case in file.cases if case.id not in shared]


def _without_load_errors(ids: list[str], file: Imported) -> list[str]:
    """These ids, less those that stand for a file which did not load. Mending it removes no case."""
    unloaded = {each.case_id for each in file.judgments if each.failure and each.failure.kind == LOAD_ERROR}
    return [case_id for case_id in ids if case_id not in unloaded]


def _has_scores(file: Imported) -> bool:
    return any(judgment.score is not None for judgment in file.judgments)


def _joined(sides: dict[Side, Imported]) -> Measurements:
    files, head = list(sides.values()), sides["head"]
    cases = {case.id: case for case in head.cases}
    if "base" in sides:
        for case in sides["base"].cases:
            cases[case.id] = merged_case(cases.get(case.id, case), case)
    names = list(dict.fromkeys(criterion.name for criterion in (*head.criteria, *files[0].criteria)))
    repeats = max(file.repeats for file in files)
    check_size(len(cases), len(names), repeats, head.name)
    judgments = {side: file.judgments for side, file in sides.items()}
    stopped = {side: file.stopped for side, file in sides.items()}
    return Measurements(
        cases=list(cases.values()),
        criteria=[_criterion(name, files) for name in names],
        executions=[execution for file in files for execution in file.executions],
        judgments=complete(judgments, list(cases), names, repeats, stopped),
        draws=(Drawn(repeats),),
    )


def _edited_expectations(base: Imported, head: Imported) -> dict[str, Json]:
    before = {case.id: case.expected for case in base.cases if case.expected is not None}
    edited = {}
    for case in head.cases:
        old, new = before.get(case.id, case.expected), case.expected
        if new is not None and old != new and as_text(old) != as_text(new):  # a table's 14 is also "14"
            edited[case.id] = old
    return edited


def _renumbered(base: Imported, head: Imported) -> Imported:
    """The base with the head's ids for the same inputs, where ids are only positions and cases have moved."""
    base_ids, head_ids = _positions_by_input(base), _positions_by_input(head)
    new_ids = {base_ids[key]: head_ids[key] for key in base_ids.keys() & head_ids.keys()}
    if all(old == new for old, new in new_ids.items()):
        return base
    head_inputs = {case.id: case.input_key for case in head.cases}
    taken = set(new_ids.values())
    for case in base.cases:
        names_another = case.id in taken or head_inputs.get(case.id, case.input_key) != case.input_key
        new_ids.setdefault(case.id, f"{case.id} (base)" if names_another else case.id)
    return replace(
        base,
        cases=[replace(case, id=new_ids[case.id]) for case in base.cases],
        executions=[replace(each, case_id=new_ids[each.case_id]) for each in base.executions],
        judgments=[replace(each, case_id=new_ids[each.case_id]) for each in base.judgments],
        notices=[*base.notices, "The cases are numbered and some have moved, so they were paired by input."],
    )


def _positions_by_input(file: Imported) -> dict[tuple[str, str, int], str]:
    """The ids that are only positions, by their input, their variant, and how many like them came before."""
    ids = {}
    seen: Counter[tuple[str, str]] = Counter()
    for case in file.cases:
        position = _POSITION.fullmatch(case.id)
        if position and case.input_key:
            asked = (case.input_key, position["variant"])
            ids[*asked, seen[asked]] = case.id
            seen[asked] += 1
    return ids


def _criterion(name: str, files: Sequence[Imported]) -> Criterion:
    """A criterion as both sides declare it, with a refusal if their scores cannot be compared."""
    scored = [file for file in files if _scores(file, name)] or files  # the others know no scale
    declared = [criterion for file in scored for criterion in file.criteria if criterion.name == name]
    scale = declared[-1].range or (0.0, 1.0)
    if refusal := _scales_differ(name, scored, declared) or _out_of_range(name, scale, scored):
        return Criterion(name, None, pass_fail=False, refusal=refusal)
    pass_fail = all(criterion.pass_fail for criterion in declared)
    refusal = _judges_differ(name, scored) or _left_out(files)
    return Criterion(name, scale, pass_fail, refusal=refusal, lower_is_better=lower_is_better(name, scored))


def lower_is_better(name: str, files: Sequence[Imported]) -> bool | None:
    """Return a criterion's direction as the files show it, or else as its name tells. None is a doubt."""
    shown = [file.lower_is_better[name] for file in files if name in file.lower_is_better]
    if shown:
        return any(shown)
    return directions.lower_is_better(name)


def _scores(file: Imported, name: str) -> list[float]:
    return [each.score for each in file.judgments if each.criterion == name and each.score is not None]


def _scales_differ(name: str, files: Sequence[Imported], declared: Sequence[Criterion]) -> Refusal | None:
    ranges = {criterion.range for criterion in declared}
    directions = {file.lower_is_better[name] for file in files if name in file.lower_is_better}
    if len(ranges) == 1 and len(directions) < 2:
        return None
    sentence = f"The base and the head score '{name}' on different scales."
    return Refusal(Reason.SCALES_DIFFER, sentence, "Score both on the same one.")


def _out_of_range(name: str, scale: Range, files: Sequence[Imported]) -> Refusal | None:
    low, high = scale
    for file in files:
        for score in _scores(file, name):
            if not low <= score <= high:
                sentence = (
                    f"{file.name} has a score of {score:g} for '{name}', outside its range of {low:g} to "
                    f"{high:g}."
                )
                remedy = "Declare the real range, with --range LOW HIGH or `range` under system.results."
                return Refusal(Reason.SCORE_OUT_OF_RANGE, sentence, remedy)
    return None


def _judges_differ(name: str, files: Sequence[Imported]) -> Refusal | None:
    judges = [", ".join(sorted(file.judges.get(name, ()))) or "an unnamed judge" for file in files]
    if judges[0] == judges[-1]:
        return None
    sentence = f"'{name}' was judged by {judges[0]} on the base and by {judges[-1]} on the head."
    return Refusal(Reason.JUDGES_DIFFER, sentence, "Score both with the same judge.")


def _left_out(files: Sequence[Imported]) -> Refusal | None:
    """Return why nobody knows how the head does on a part of the suite, if that is so."""
    base, head = files[0], files[-1]
    if head.refusal:
        return head.refusal
    if all(file.stopped for file in files):
        return Refusal(
            Reason.TOOL_STOPPED_EARLY,
            "The tool never ran to its end, so nobody knows what it left out.",
            "Have it load and run every case (for pytest, `--maxfail=0`) and end without a crash.",
        )
    if base.exit_code == 0 and head.exit_code and not head.stopped and _shows_no_failure(head, base):
        return Refusal(
            Reason.FAILURE_NOT_IN_RESULTS,
            f"The tool exited with {head.exit_code} on the head and 0 on the base, "
            "but its file shows no case that did worse.",
            "Run the command to see what failed, and have the file record it.",
        )
    return None


def _shows_no_failure(head: Imported, base: Imported) -> bool:
    """Return whether the head has no error or low score that the base lacks."""

    def outcomes(file: Imported) -> set[tuple[str, str, float | None]]:
        return {(each.case_id, each.criterion, each.score) for each in file.judgments if each.applies}

    return all(score == 1 for _, _, score in outcomes(head) - outcomes(base))


def _notices(sides: dict[Side, Imported]) -> list[str]:
    notices = [notice for file in sides.values() for notice in file.notices]
    for side, file in sides.items():
        if file.stopped:
            notices.append(f"The {side}'s tool stopped early ({file.stopped.message}).")
    return list(dict.fromkeys(notices))


def _differences(base: Imported, head: Imported) -> Iterator[str]:
    """Notices about what the two sides do not share."""
    yield from _one_sided("base", base, "head", head)
    yield from _one_sided("head", head, "base", base)
    if base.repeats != head.repeats:
        yield (
            f"Repeats differ: {base.repeats} on the base and {head.repeats} on the head. "
            "The absent ones count as missing, so run both sides equally often."
        )
    before = {case.id: (case.input_key, case.expected) for case in base.cases if case.input_key}
    after = {case.id: (case.input_key, case.expected) for case in head.cases if case.input_key}
    if edited := [case_id for case_id, now in after.items() if before.get(case_id, now) != now]:
        yield f"The input or expectation of {_quoted(edited)} differs between the base and the head."


def _one_sided(side: Side, file: Imported, other_side: Side, other: Imported) -> Iterator[str]:
    if ids := _only_in(file, other):
        yield f"Only the {side} has {_quoted(ids)}, which the {other_side} counts as missing."
    shared = {criterion.name for criterion in other.criteria}
    if names := [criterion.name for criterion in file.criteria if criterion.name not in shared]:
        yield f"Only the {side} has scores for {_quoted(names)}, which the {other_side} counts as missing."


def _quoted(names: Sequence[str]) -> str:
    return some([f"'{name[:80]}'" for name in names], 5)
