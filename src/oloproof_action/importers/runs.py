"""Several runs of a team's eval tool as one file: repeats pooled, and gaps filled by a later run."""

from collections.abc import Callable, Sequence

from msgspec.structs import replace

from oloproof_action.importers.collecting import ABSENT_KIND
from oloproof_action.importers.rows import NOT_RUN, SUSPECTED_GRADER_ERROR, UNSCORED, Imported
from oloproof_action.records import Criterion, Drawn, Execution, Failure, Judgment, Side

_NO_ERROR_KINDS = (UNSCORED.kind, ABSENT_KIND, NOT_RUN)


def pooled_runs(runs: Sequence[Imported], side: Side, repeats: int) -> Imported:
    """Return the runs as one file of this side, in which each run takes up `repeats` repeats."""
    executions: list[Execution] = []
    judgments: list[Judgment] = []
    for number, run in enumerate(runs):
        earlier = number * repeats
        executions += [replace(each, side=side, repeat=earlier + each.repeat) for each in run.executions]
        judgments += [replace(each, side=side, repeat=earlier + each.repeat) for each in run.judgments]
    cases = {case.id: case for run in runs for case in run.cases}
    repeats_in_all = (len(runs) - 1) * repeats + runs[-1].repeats
    return replace(
        runs[0],
        name=f"the {side}'s results",
        cases=list(cases.values()),
        criteria=_criteria(runs),
        lower_is_better={name: lower for run in runs for name, lower in run.lower_is_better.items()},
        auxiliary=[case_id for run in runs for case_id in run.auxiliary],
        refusal=next((run.refusal for run in runs if run.refusal), None),
        stopped=runs[0].stopped if all(run.stopped for run in runs) else None,
        executions=executions,
        judgments=judgments,
        draws=(Drawn(repeats_in_all),),
    )


def with_faults_kept(run: Imported, keeps: Callable[[Failure], bool]) -> Imported:
    """Return the run with those of the system's errors made permanent that its side's retry rule `keeps`."""

    def kept(failure: Failure | None) -> Failure | None:
        if failure and failure.kind not in _NO_ERROR_KINDS and keeps(failure):
            return replace(failure, permanent=True)
        return failure

    answered = {(each.case_id, each.repeat) for each in run.executions if each.output and not each.failure}
    judgments = []
    for judgment in run.judgments:
        is_graders = (judgment.case_id, judgment.repeat) in answered
        if judgment.failure and (not is_graders or judgment.failure.kind == SUSPECTED_GRADER_ERROR):
            judgment = replace(judgment, failure=kept(judgment.failure))
        judgments.append(judgment)
    executions = [replace(each, failure=kept(each.failure)) for each in run.executions]
    return replace(run, judgments=judgments, executions=executions, stopped=kept(run.stopped))


def gaps(run: Imported) -> list[Failure]:
    """Return the failures that running the tool again could make up for."""
    failures = [run.stopped, *(judgment.failure for judgment in run.judgments)]
    return [failure for failure in failures if failure and not failure.permanent]


def gaps_filled(earlier: Imported, later: Imported) -> Imported:
    """Return the earlier run, with what it was missing taken from the later run. No score is drawn again."""
    if earlier.refusal or (earlier.stopped and not earlier.stopped.permanent):
        earlier = _extended(earlier, later)
    scored = {_place(each): each for each in later.judgments if each.applies}
    answered = {(each.case_id, each.repeat): each for each in later.executions}
    judgments = []
    for judgment in earlier.judgments:
        if _is_gap(judgment) or (earlier.refusal and not judgment.applies):
            judgment = scored.get(_place(judgment), judgment)
        judgments.append(judgment)
    executions = []
    for execution in earlier.executions:
        if _is_gap(execution):
            execution = answered.get((execution.case_id, execution.repeat), execution)
        executions.append(execution)
    # The earlier run's exit code told of what is now made up for.
    return replace(earlier, judgments=judgments, executions=executions, exit_code=None, refusal=later.refusal)


def _place(judgment: Judgment) -> tuple[str, int, str]:
    return judgment.case_id, judgment.repeat, judgment.criterion


def _extended(earlier: Imported, later: Imported) -> Imported:
    """Return the earlier run, with the cases that only the later run reached."""
    reached = {case.id for case in earlier.cases}
    new_cases = [case for case in later.cases if case.id not in reached]
    new_judgments = [each for each in later.judgments if each.case_id not in reached]
    new_executions = [each for each in later.executions if each.case_id not in reached]
    return replace(
        earlier,
        stopped=later.stopped,
        auxiliary=later.auxiliary,
        notices=later.notices,
        cases=[*earlier.cases, *new_cases],
        criteria=_criteria([earlier, later]),
        judgments=[*earlier.judgments, *new_judgments],
        executions=[*earlier.executions, *new_executions],
    )


def _criteria(runs: Sequence[Imported]) -> list[Criterion]:
    """Return each criterion once. One run with a fractional score shows that it is not pass/fail."""
    every = [criterion for run in runs for criterion in run.criteria]
    scores_last = sorted(every, key=lambda criterion: not criterion.pass_fail)
    return list({criterion.name: criterion for criterion in scores_last}.values())


def _is_gap(record: Judgment | Execution) -> bool:
    return record.failure is not None and not record.failure.permanent
