"""The source for a `results` system: each repeat is one whole run of the team's own eval tool."""

import math
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import cache

from pydantic import TypeAdapter
from pydantic_core import to_json

from oloproof_action.change.tool_files import (
    added_rows,
    added_test_files,
    edited_test_files,
    edits_that_results_can_clear,
)
from oloproof_action.errors import CannotRun, Cause, ConfigError
from oloproof_action.gather.preparation import Prepared
from oloproof_action.gather.sources import Sides
from oloproof_action.importers.edited_tests import with_gains_in_doubt
from oloproof_action.importers.files import paired
from oloproof_action.importers.pairing import pair, show_same_tests
from oloproof_action.importers.rows import Imported
from oloproof_action.importers.runs import gaps_filled, has_gaps, pooled_runs, with_faults_kept
from oloproof_action.measure.combine import with_combined
from oloproof_action.records import Draw, Evidence, Execution, Measurements, Side, SuiteChanges, pooled
from oloproof_action.replay.traces import WHOLE_RUN, Slot
from oloproof_action.resources import Resources
from oloproof_action.store.shelves import answers_shelf
from oloproof_action.store.store import Stored
from oloproof_action.suite.checks import check_rules
from oloproof_action.suite.suite import POLICY_FILE
from oloproof_action.systems.runners.tools import Tool


@cache
def _stored_run() -> TypeAdapter[Imported]:
    return TypeAdapter(Imported)


class ToolSource:
    def __init__(self, prepared: Prepared, resources: Resources) -> None:
        self._prepared = prepared
        self._resources = resources
        self._sides = Sides(prepared, resources)
        self._runs: dict[Side, list[Imported]] = {side: [] for side in self._sides.systems}
        self._cleanup = ExitStack()
        self._cleanup.enter_context(closing(self._sides.replay))
        self._edited = edited_test_files(prepared.change)
        self._added = added_test_files(prepared.change)
        self._clearable = edits_that_results_can_clear(prepared.change)
        self._tools = {}
        for side, system in self._sides.systems.items():
            self._tools[side] = self._cleanup.enter_context(
                closing(Tool(system, resources, self._sides.replay.sides.get(side)))
            )

    def collect(self, draw: Draw) -> None:
        """Run the tool until each side of the draw has its repeats, of every case."""
        wanted = math.ceil(draw.repeats.stop / self._repeats_a_run)
        new_runs = self._sides.run(
            draw, lambda side: self._collect(side, range(len(self._runs[side]), wanted))
        )
        if self._sides.complete(replace(draw, repeats=range(wanted))):
            for side, runs in new_runs.items():
                self._runs[side] += [_as_run_of(side, run) for run in runs]

    def evidence(self) -> Evidence:
        spending = self._resources.budget.spending()
        evidence = replace(self._sides.evidence({WHOLE_RUN: WHOLE_RUN}), spending=spending)
        if not self._sides.draws:
            return evidence
        repeats = self._repeats_a_run
        head = pooled_runs(self._runs["head"], "head", repeats)
        base = None
        if self._sides.has_base:
            of_base = self._runs.get("base", self._runs["head"])
            base = pooled_runs(of_base[: len(self._runs["head"])], "base", repeats)
        evidence = paired(evidence, base, head, self._prepared.policies.deciding)
        draws = [replace(runs, repeats=runs.repeats * repeats) for runs in self._sides.draws]
        measured = self._with_further_base_runs(replace(evidence.measurements, draws=draws), head)
        measured = with_combined(measured, self._prepared.suite.combined)
        self._check_rules(measured)
        changes = evidence.suite_changes | self._edits_to_review(base, head) | self._added_rows(head)
        evidence = replace(evidence, measurements=measured, suite_changes=changes, repeats_a_tool_run=repeats)
        return with_gains_in_doubt(evidence, self._edited_tests(base, head), self._prepared.policies.deciding)

    def set_aside(self, before: float) -> None:
        self._sides.set_aside(before)

    def close(self) -> None:
        self._cleanup.close()

    @property
    def _repeats_a_run(self) -> int:
        """A tool may itself repeat each case, as Inspect does with epochs."""
        return max((run.repeats for side in self._sides.systems for run in self._runs[side]), default=1)

    def _with_further_base_runs(self, measured: Measurements, head: Imported) -> Measurements:
        """Add the runs that the base alone has had, which show whether the provider's model has changed."""
        runs = self._runs.get("base", ())
        if not self._sides.has_base or len(runs) <= len(self._runs["head"]):
            return measured
        every = pair(pooled_runs(runs, "base", self._repeats_a_run), head).measurements
        further = range(measured.repeats, every.repeats)
        executions = [each for each in pooled(every.executions, further) if each.side == "base"]
        judgments = [each for each in pooled(every.judgments, further) if each.side == "base"]
        return replace(
            measured,
            executions=[*measured.executions, *executions],
            judgments=[*measured.judgments, *judgments],
        )

    def _edits_to_review(self, base: Imported | None, head: Imported) -> SuiteChanges:
        """Return the edits that git alone does not show to need a review."""
        edits = []
        if not (base and show_same_tests(base, head)):
            why = "and the results do not show the same cases and graders"
            edits += [f"grading file {path} edited, {why}" for path in self._clearable]
        if not self._sides.share_one_system:  # its cases, or a hook in it, could carry the system's change
            edits += [f"grading file {path} added beside a change to the system" for path in self._added]
        return SuiteChanges(edits)

    def _edited_tests(self, base: Imported | None, head: Imported) -> list[str]:
        """Return the files through which the change may have altered what a case expects."""
        cleared = self._clearable if base and show_same_tests(base, head) else []
        return [path for path in (*self._edited, *self._added) if path not in cleared]

    def _added_rows(self, head: Imported) -> SuiteChanges:
        """Return the cases that new rows of data became. A row that skips a case adds none."""
        graded = {judgment.case_id for judgment in head.judgments if judgment.applies}
        return added_rows(self._prepared.change, [case for case in head.cases if case.id in graded])

    def _check_rules(self, measured: Measurements) -> None:
        """Raise a ConfigError for a rule that fits no criterion, which only the tool's file can show."""
        suite = self._prepared.suite
        policy_file = suite.locate(POLICY_FILE)
        check_rules(
            suite.policy, measured.criteria, suite.usage_metrics, lambda _, why: ConfigError(why, policy_file)
        )

    def _collect(self, side: Side, repeats: range) -> list[Imported]:
        """Return stored runs as they are. Only a new request for a rerun runs the tool to fill their gaps."""
        stored = {repeat: self._stored(side, repeat) for repeat in repeats}
        runs = {}
        for repeat, earlier in stored.items():
            if earlier is None:
                continue
            run = _stored_run().validate_python(earlier.value["run"])
            if self._prepared.request.reruns <= earlier.value["reruns"] or not has_gaps(
                _as_run_of(side, run)
            ):
                runs[repeat] = replace(
                    run, executions=[replace(each, reused=True) for each in run.executions]
                )
        for repeat, run, created_at in self._new_runs(
            side, [repeat for repeat in repeats if repeat not in runs]
        ):
            runs[repeat] = self._keep(side, repeat, run, created_at, stored[repeat])
        if len(runs) < len(repeats):
            raise CannotRun("The tool was not run as often as needed.", reason=Cause.BUDGET)
        return [runs[repeat] for repeat in repeats]

    def _stored(self, side: Side, repeat: int) -> Stored | None:
        shelf = answers_shelf(self._sides.systems[side].fingerprint, repeat)
        return self._resources.store.get(shelf).get(WHOLE_RUN)

    def _new_runs(self, side: Side, repeats: list[int]) -> Iterator[tuple[int, Imported, float]]:
        """Yield each repeat that the budget allows, with its run and the time of that run's oldest reply."""
        replay = self._sides.replay.sides.get(side)
        for repeat in repeats:
            if not self._resources.budget.allow("system", free=replay is not None):
                return
            if replay is None:
                for limit in ("usd", "tokens"):
                    self._resources.budget.note_uncounted(limit, "a tool's runs", "without `system.replay`.")
                yield repeat, self._tools[side].run(), time.time()
                continue
            call_id, _ = replay.open_call(Slot(WHOLE_RUN, repeat))
            run = self._tools[side].run()
            if relayed := replay.close_call(call_id):
                yield repeat, run, relayed.created_at

    def _keep(
        self, side: Side, repeat: int, run: Imported, created_at: float, earlier: Stored | None
    ) -> Imported:
        run = _dated(run, side, created_at)
        if earlier:
            before = _stored_run().validate_python(earlier.value["run"])
            run = gaps_filled(_as_run_of(side, before), _as_run_of(side, run))
            created_at = earlier.created_at
        content = self._resources.redact(_stored_run().dump_python(run, mode="json", exclude_defaults=True))
        replay = self._sides.replay.sides.get(side)
        if not run.refusal and (not replay or replay.may_store):
            shelf = answers_shelf(self._sides.systems[side].fingerprint, repeat)
            entry = to_json({"run": content, "reruns": self._prepared.request.reruns})
            self._resources.store.put(shelf, WHOLE_RUN, entry, created_at, final=not has_gaps(run))
        return _stored_run().validate_python(content)


def _as_run_of(side: Side, run: Imported) -> Imported:
    """Return the run under that side's retry rule. Main's run is stored as a head's, and serves as a base."""
    return with_faults_kept(run) if side == "head" else run


def _dated(run: Imported, side: Side, created_at: float) -> Imported:
    """Return the run with an execution for every answer, and the time by which a receipt knows it."""
    given = {(execution.case_id, execution.repeat): execution for execution in run.executions}
    answers = dict.fromkeys((judgment.case_id, judgment.repeat) for judgment in run.judgments)
    executions = [replace(given.get(key) or Execution(side, *key), created_at=created_at) for key in answers]
    return replace(run, executions=executions)
