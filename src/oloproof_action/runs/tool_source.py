"""A `results` system's file on each side: from the store where it has one, and else from the team's tool."""

import time
from collections.abc import Collection, Mapping
from contextlib import closing
from dataclasses import replace

from pydantic import TypeAdapter

from oloproof_action.errors import CannotRun, ConfigError
from oloproof_action.evidence.store import StoredReply
from oloproof_action.importers import formats
from oloproof_action.importers.files import paired
from oloproof_action.importers.rows import Imported
from oloproof_action.measure.combine import with_combined
from oloproof_action.observe.resources import Resources
from oloproof_action.observe.runners.tools import Tool
from oloproof_action.observe.systems import System
from oloproof_action.records import Criterion, Evidence, Execution, Judgment, Side
from oloproof_action.runs.answer_source import Collector
from oloproof_action.suite.checks import check_rules
from oloproof_action.suite.policy import Policy
from oloproof_action.suite.suite import POLICY_FILE, Suite


class ToolResults(Collector):
    """A repeat is one whole run of the tool, which cannot be asked for single cases."""

    def __init__(
        self,
        known: Evidence,
        suite: Suite,
        systems: Mapping[Side, System],
        resources: Resources,
        policy: Policy,
    ) -> None:
        super().__init__(known, suite, systems, resources)
        self._policy = policy
        self._stored_as = TypeAdapter(Imported)
        self._runs: dict[Side, list[Imported]] = {side: [] for side in self.systems}
        self._looks: list[int] = []
        self._tools = {
            s: self.cleanup.enter_context(closing(Tool(system, resources)))
            for s, system in self.systems.items()
        }

    def look(self, repeats: int) -> None:
        runs = range(len(self._runs["head"]), len(self._runs["head"]) + repeats)
        for side, files in self.on_each_side(lambda side: [self._file(side, run) for run in runs]).items():
            self._runs[side] += files
        self._looks.append(runs.stop)

    def confirm(self, case_ids: Collection[str]) -> None:
        """Confirming one case would cost three whole runs a side, so the repeats in hand decide."""

    def evidence(self) -> Evidence:
        repeats = max(file.looks[0] for side in self.systems for file in self._runs[side])
        head, base = _pooled(self._runs["head"], "head", repeats), None
        if self.known.subject.system_unchanged or "base" in self.systems:
            base = _pooled(self._runs.get("base", self._runs["head"]), "base", repeats)
        evidence = paired(self.known, base, head, self._policy)
        measured = replace(evidence.measurements, looks=tuple(runs * repeats for runs in self._looks))
        measured = with_combined(measured, self.suite.combined)
        policy_file = self.suite.locate(POLICY_FILE)
        check_rules(
            self.suite.policy,
            measured.criteria,
            self.suite.usage_metrics,
            lambda _, why: ConfigError(why, policy_file),
        )
        return replace(evidence, measurements=measured, spending=self.spending())

    def _file(self, side: Side, run: int) -> Imported:
        """A stored file stands. Only a new request for a rerun runs the tool again, to fill in its gaps."""
        store, fingerprint, asked = (
            self.resources.store,
            self.systems[side].fingerprint,
            self.known.reruns_asked,
        )
        earlier = None
        if stored := store.replies(fingerprint, run).get("results"):
            _, complete, asked_then, content = stored
            earlier = self._stored_as.validate_python(content)
            if complete or asked <= asked_then:
                return replace(earlier, executions=[replace(e, reused=True) for e in earlier.executions])
        file = self._run_tool(side)
        file = _gaps_filled(earlier, file) if earlier else file
        complete = not any(map(_is_gap, file.judgments)) and (not file.stopped or file.stopped.permanent)
        content = self.resources.redact(self._stored_as.dump_python(file, mode="json", exclude_defaults=True))
        created_at = stored.created_at if stored else time.time()
        store.keep_reply(fingerprint, run, "results", StoredReply(created_at, complete, asked, content))
        return self._stored_as.validate_python(content)

    def _run_tool(self, side: Side) -> Imported:
        if not self.resources.budget.allow("system"):
            raise CannotRun("The tool was not run as often as needed.", reason="budget")
        tool = self._tools[side]
        content, printed, stopped = tool.run()
        try:
            file = formats.read(content, f"the {side}'s results", side, tool.spec.format, tool.spec.range)
        except ConfigError as error:
            raise CannotRun(
                self.resources.redact(f"The tool's file cannot be used: {error}"), printed
            ) from None
        if all(judgment.score is None for judgment in file.judgments):
            raise CannotRun("The tool's file has no score for any case.", printed)
        # Every answer gets its time, by which a receipt knows it.
        given = {(execution.case_id, execution.repeat): execution for execution in file.executions}
        answers = dict.fromkeys((judgment.case_id, judgment.repeat) for judgment in file.judgments)
        now = time.time()
        return replace(
            file,
            stopped=stopped,
            executions=[replace(given.get(key) or Execution(side, *key), created_at=now) for key in answers],
        )


def _gaps_filled(earlier: Imported, later: Imported) -> Imported:
    if earlier.stopped:
        earlier = _extended(earlier, later)
    scored = {
        (j.case_id, j.repeat, j.criterion): j
        for j in later.judgments
        if (j.failure or j.score is not None) and not _is_gap(j)
    }
    answered = {(e.case_id, e.repeat): e for e in later.executions if not _is_gap(e)}
    return replace(
        earlier,
        judgments=[
            scored.get((j.case_id, j.repeat, j.criterion), j) if _is_gap(j) else j for j in earlier.judgments
        ],
        executions=[answered.get((e.case_id, e.repeat), e) if _is_gap(e) else e for e in earlier.executions],
    )


def _extended(earlier: Imported, later: Imported) -> Imported:
    """With the cases that only the later run reached."""
    reached = {case.id for case in earlier.cases}
    return replace(
        earlier,
        stopped=later.stopped,
        cases=[*earlier.cases, *(case for case in later.cases if case.id not in reached)],
        criteria=_criteria([earlier, later]),
        judgments=[*earlier.judgments, *(j for j in later.judgments if j.case_id not in reached)],
        executions=[*earlier.executions, *(e for e in later.executions if e.case_id not in reached)],
    )


def _criteria(runs: list[Imported]) -> list[Criterion]:
    """One run with a fractional score shows that a criterion is not pass/fail."""
    found = sorted((criterion for run in runs for criterion in run.criteria), key=lambda c: not c.pass_fail)
    return list({criterion.name: criterion for criterion in found}.values())


def _is_gap(record: Judgment | Execution) -> bool:
    return record.failure is not None and not record.failure.permanent


def _pooled(runs: list[Imported], side: Side, repeats: int) -> Imported:
    """Several runs of the tool as one file with more repeats."""
    return replace(
        runs[0],
        name=f"the {side}'s results",
        cases=list({case.id: case for run in runs for case in run.cases}.values()),
        criteria=_criteria(runs),
        stopped=runs[0].stopped if all(run.stopped for run in runs) else None,
        executions=[
            replace(e, side=side, repeat=e.repeat + n * repeats)
            for n, run in enumerate(runs)
            for e in run.executions
        ],
        judgments=[
            replace(j, side=side, repeat=j.repeat + n * repeats)
            for n, run in enumerate(runs)
            for j in run.judgments
        ],
        looks=((len(runs) - 1) * repeats + runs[-1].looks[0],),
    )
