"""Two sides' imported results as one set of measurements."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from oloproof_action.errors import ConfigError
from oloproof_action.importers.rows import Imported, check_size, complete, united
from oloproof_action.records import Criterion, Measurements, Refusal, Side
from oloproof_action.values import Json, as_text
from oloproof_action.wording import some

# How Inspect, pydantic-evals and DeepEval name a case that the user left unnamed.
_POSITION = re.compile(r"(Case |(conversational_)?test_case_)?[0-9]+")


@dataclass(frozen=True)
class Paired:
    measurements: Measurements
    dropped: list[str]  # the head left them out
    added: list[str]
    notices: list[str]
    expected_before: dict[str, Json]  # the base's expectations, where the head has others


def pair(base: Imported | None, head: Imported) -> Paired:
    sides: dict[Side, Imported] = {"base": _renumbered(base, head), "head": head} if base else {"head": head}
    files = list(sides.values())
    before = {case.id: case for case in files[0].cases}
    cases = {case.id: united(case, before.get(case.id, case)) for case in head.cases}
    dropped = [case_id for case_id in before if case_id not in cases]
    added = [case_id for case_id in cases if case_id not in before]
    # A side with no score at all is a run that broke, which the caller reports as such.
    if len(added) == len(cases) and all(any(j.score is not None for j in file.judgments) for file in files):
        raise ConfigError(
            f"no case id is also in {files[0].name}, so nothing can be compared. This file has "
            f"{_quoted(added)}; that one has {_quoted(dropped)}. Give each case an id that stays the same.",
            head.name,
        )
    cases |= {case_id: before[case_id] for case_id in dropped}
    names = list(dict.fromkeys(criterion.name for file in reversed(files) for criterion in file.criteria))
    repeats = max(file.looks[0] for file in files)
    check_size(len(cases), len(names), repeats, head.name)
    stopped = {side: file.stopped for side, file in sides.items()}
    measurements = Measurements(
        cases=list(cases.values()),
        criteria=[_criterion(name, files) for name in names],
        executions=[execution for file in files for execution in file.executions],
        judgments=complete(
            {side: file.judgments for side, file in sides.items()}, [*cases], names, repeats, stopped
        ),
        looks=(repeats,),
    )
    notices = [notice for file in files for notice in file.notices]
    notices += [f"The {side}'s tool stopped early ({why.message})." for side, why in stopped.items() if why]
    notices += _differences(files[0], head, dropped, added) if base else []
    edited = {
        case.id: old
        for case in head.cases
        if case.expected is not None
        and (old := before.get(case.id, case).expected) is not None
        and old != case.expected
        and as_text(old) != as_text(case.expected)  # a table cannot tell 14 from "14"
    }
    return Paired(measurements, [] if head.stopped else dropped, added, list(dict.fromkeys(notices)), edited)


def _renumbered(base: Imported, head: Imported) -> Imported:
    """Where ids are only positions and cases have moved, the base's take the ids of the same inputs."""
    there, here = _by_input(head), _by_input(base)
    moved = {here[key]: there[key] for key in here.keys() & there.keys()}
    if all(old == new for old, new in moved.items()):
        return base
    inputs, taken = {case.id: case.input_key for case in head.cases}, set(moved.values())
    for case in base.cases:
        if case.id not in moved and (
            case.id in taken or inputs.get(case.id, case.input_key) != case.input_key
        ):
            moved[case.id] = f"{case.id} (base)"
    return replace(
        base,
        cases=[replace(case, id=moved.get(case.id, case.id)) for case in base.cases],
        executions=[replace(each, case_id=moved.get(each.case_id, each.case_id)) for each in base.executions],
        judgments=[replace(each, case_id=moved.get(each.case_id, each.case_id)) for each in base.judgments],
        notices=[*base.notices, "The cases are numbered and some have moved, so they were paired by input."],
    )


def _by_input(file: Imported) -> dict[str, str]:
    numbered = [case for case in file.cases if case.input_key and _POSITION.fullmatch(case.id)]
    counts = Counter(case.input_key for case in numbered)
    return {case.input_key: case.id for case in numbered if counts[case.input_key] == 1}


def _criterion(name: str, files: Sequence[Imported]) -> Criterion:
    scored = [
        (file, [j.score for j in file.judgments if j.criterion == name and j.score is not None])
        for file in files
    ]
    # A side without scores knows nothing about the scale.
    telling = [file for file, scores in scored if scores] or files
    declared = [criterion for file in telling for criterion in file.criteria if criterion.name == name]
    low, high = span = declared[-1].range or (0.0, 1.0)
    if any(criterion.range != span for criterion in declared):
        sentence = f"The base and the head score '{name}' on different scales. Score both on the same one."
        return Criterion(name, None, False, refusal=Refusal("scales_differ", sentence))
    for file, scores in scored:
        if outside := [score for score in scores if not low <= score <= high]:
            sentence = (
                f"{file.name} has a score of {outside[0]:g} for '{name}', outside its range of {low:g} to "
                f"{high:g}. Declare the real range, with --range LOW HIGH or `range` under system.results."
            )
            return Criterion(name, None, False, refusal=Refusal("score_out_of_range", sentence))
    judges = [", ".join(sorted(file.judges.get(name, ()))) or "an unnamed judge" for file in telling]
    refusal = None
    if judges[0] != judges[-1]:
        sentence = f"'{name}' was judged by {judges[0]} on the base and by {judges[-1]} on the head."
        refusal = Refusal("judges_differ", f"{sentence} Score both with the same judge.")
    elif all(file.stopped for file in files):
        sentence = (
            "The tool never ran to its end, so nobody knows what it left out. "
            "Have it run every case (for pytest, `--maxfail=0`) and end without a traceback."
        )
        refusal = Refusal("tool_stopped_early", sentence)
    return Criterion(name, span, all(criterion.pass_fail for criterion in declared), refusal=refusal)


def _differences(base: Imported, head: Imported, dropped: list[str], added: list[str]) -> Iterator[str]:
    for side, other, ids, has, lacks in (
        ("base", "head", dropped, base, head),
        ("head", "base", added, head, base),
    ):
        if ids:
            yield f"Only the {side} has {_quoted(ids)}, which the {other} counts as missing."
        known = {criterion.name for criterion in lacks.criteria}
        if names := [criterion.name for criterion in has.criteria if criterion.name not in known]:
            yield f"Only the {side} has scores for {_quoted(names)}, which the {other} counts as missing."
    if base.looks != head.looks:
        yield (
            f"Repeats differ: {base.looks[0]} on the base and {head.looks[0]} on the head. "
            "The absent ones count as missing, so run both sides equally often."
        )
    before = {case.id: (case.input_key, case.expected) for case in base.cases if case.input_key}
    asked = [(case.id, (case.input_key, case.expected)) for case in head.cases if case.input_key]
    if edited := [case_id for case_id, now in asked if before.get(case_id, now) != now]:
        yield f"The input or expectation of {_quoted(edited)} differs between the base and the head."


def _quoted(names: Sequence[str]) -> str:
    return some([f"'{name[:80]}'" for name in names], 5)
