"""`cases accept`: the head's last answers become their cases' expectations."""

from collections.abc import Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from oloproof_action import measure
from oloproof_action.base.text import brief, nearest
from oloproof_action.base.values import ABSENT, Json, digest
from oloproof_action.errors import ConfigError
from oloproof_action.grow.expectations import CannotAccept, expectation_for, written_by_hand
from oloproof_action.grow.jsonl import with_rows_replaced
from oloproof_action.grow.rows import with_keys
from oloproof_action.providers.redaction import was_redacted
from oloproof_action.records import Case, Measurements
from oloproof_action.suite.cases import KEYS, read_cases
from oloproof_action.suite.formats.columns import column_value
from oloproof_action.suite.formats.datasets import Dataset
from oloproof_action.suite.suite import Suite


class Acceptance(Struct, frozen=True):
    case: Case  # as the dataset has it
    expected: Json
    by_hand: Sequence[str]  # criteria that the answer still fails, and that no answer can settle

    @property
    def is_new(self) -> bool:
        return digest(self.expected) != digest(self.case.expected)


def acceptances(suite: Suite, ids: Sequence[str], runs: Sequence[Measurements]) -> list[Acceptance]:
    """Return each case's new expectation, from the first of the `runs` that has it. One refusal stops all."""
    cases = {case.id: case for case in suite.cases}
    accepted = []
    for case_id in dict.fromkeys(ids):
        if case_id not in cases:
            visible = [case.id for case in suite.cases if case.split != "holdout"]
            raise ConfigError(f"the suite has no case '{case_id}'.{nearest(case_id, visible)}")
        try:
            accepted.append(_acceptance(suite, cases[case_id], runs))
        except CannotAccept as why:
            raise ConfigError(f"'{case_id}' cannot be accepted: {why}. Nothing was changed.") from None
    edited = tuple(replace(each.case, expected=each.expected) for each in accepted)
    measure.criteria(replace(suite, cases=edited))  # raises if an evaluator could not grade with one
    return accepted


def new_keys(accepted: Acceptance, remarks: Mapping[str, str]) -> dict[str, Json]:
    """Return the keys to set. The id is one, since a case without it is named after its expectation."""
    return {"id": accepted.case.id, "expected": accepted.expected, **remarks}


def edited_dataset(
    suite: Suite, path: str, accepted: Sequence[Acceptance], remarks: Mapping[str, str]
) -> bytes:
    """Return a JSONL dataset's content with these cases' lines written anew."""
    content, columns = suite.datasets[path], suite.config.columns
    by_line = {each.case.line: each for each in accepted}
    rows = {}
    for line, row in Dataset(path, content, KEYS).rows():
        if line in by_line:
            keys = new_keys(by_line[line], remarks)
            if column_value(row, columns.get("id", "id")) not in (ABSENT, None, ""):
                del keys["id"]  # an id that is a number stays one
            rows[line] = with_keys(row, keys, columns)
    edited = with_rows_replaced(content, rows)
    read_cases({**suite.datasets, path: edited}, columns)  # nothing is written that would not load
    return edited


def _acceptance(suite: Suite, case: Case, runs: Sequence[Measurements]) -> Acceptance:
    if case.split == "holdout":
        raise CannotAccept("it is a holdout case, which must never be tuned to the system")
    run, graded = _last_run_of(case, runs)
    met, unmet = _criteria_met(run, case.id)
    if digest(graded.expected) != digest(case.expected):
        met = set()  # the verdicts are about an expectation that has been edited since
    first, *others = _outputs(run, case)
    expected = expectation_for(first, case.expected, suite.config, met, case.input)
    for output in others:
        other = expectation_for(output, case.expected, suite.config, met, case.input)
        if digest(other) != digest(expected):
            raise CannotAccept(f"its repeats disagree, {brief(expected)} and {brief(other)}. Edit it by hand")
    if was_redacted(expected):
        raise CannotAccept("its answer holds a secret")
    still_unmet = [name for name in written_by_hand(suite.config) if name in unmet]
    return Acceptance(case, expected, still_unmet)


def _last_run_of(case: Case, runs: Sequence[Measurements]) -> tuple[Measurements, Case]:
    """Return the first of the runs that has the case, and the case as that run had it."""
    for run in runs:
        for graded in run.cases:
            if graded.id != case.id:
                continue
            if graded.input_key == case.input_key and graded.files == case.files:
                return run, graded
    raise CannotAccept("it has not been run with its present input. Try it first, with `run --only ID`")


def _outputs(run: Measurements, case: Case) -> list[Json]:
    repeats = [each for each in run.executions if each.case_id == case.id and each.side == "head"]
    if not repeats:
        raise CannotAccept("the last run has no answer to it. Try it first, with `run --only ID`")
    for execution in repeats:
        if execution.failure:
            raise CannotAccept(f"the head gave no answer ({execution.failure.summary})")
        if execution.malformed:
            raise CannotAccept("its answer is not JSON")
    return [execution.output for execution in repeats]


def _criteria_met(run: Measurements, case_id: str) -> tuple[set[str], set[str]]:
    """Return the criteria on which every repeat of the head had the top score, and those where not."""
    top = {criterion.name: criterion.range[1] for criterion in run.criteria if criterion.range}
    met = set()
    unmet = set()
    for judgment in run.judgments:
        if judgment.case_id == case_id and judgment.side == "head" and judgment.applies:
            if judgment.score == top.get(judgment.criterion):
                met.add(judgment.criterion)
            else:
                unmet.add(judgment.criterion)
    return met - unmet, unmet
