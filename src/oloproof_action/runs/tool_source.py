"""The source for a `results` system: each repeat is one whole run of the team's own eval tool."""

import time
from contextlib import ExitStack, closing
from dataclasses import replace

from pydantic import TypeAdapter

from oloproof_action.errors import CannotRun, Cause, ConfigError
from oloproof_action.evidence.store import StoredReply
from oloproof_action.importers import formats
from oloproof_action.importers.files import paired
from oloproof_action.importers.rows import Imported
from oloproof_action.importers.runs import gaps_filled, has_gaps, pooled_runs
from oloproof_action.measure.combine import with_combined
from oloproof_action.observe.resources import Resources
from oloproof_action.observe.runners.tools import Tool
from oloproof_action.records import Draw, Evidence, Execution, Measurements, Side, Spending
from oloproof_action.runs.preparation import Prepared
from oloproof_action.runs.sources import Sides
from oloproof_action.suite.checks import check_rules
from oloproof_action.suite.suite import POLICY_FILE

_STORED_RUN = TypeAdapter(Imported)


class ToolSource:
    single_cases = False  # one case would cost a whole run

    def __init__(self, prepared: Prepared, resources: Resources) -> None:
        self._prepared = prepared
        self._resources = resources
        self._sides = Sides(prepared, resources)
        self._runs: dict[Side, list[Imported]] = {side: [] for side in self._sides.systems}
        self._looks: list[int] = []  # in runs of the tool
        self._cleanup = ExitStack()
        self._tools = {}
        for side, system in self._sides.systems.items():
            self._tools[side] = self._cleanup.enter_context(closing(Tool(system, resources)))

    def collect(self, draw: Draw) -> None:
        new_runs = self._sides.run(lambda side: [self._run(side, repeat) for repeat in draw.repeats])
        for side, runs in new_runs.items():
            self._runs[side] += runs
        self._looks.append(draw.repeats.stop)

    def evidence(self) -> Evidence:
        spending = Spending(system_calls=self._resources.budget.calls["system"])
        evidence = replace(self._sides.evidence(), spending=spending)
        if not self._looks:
            return evidence
        # A tool may itself repeat each case, as Inspect does with epochs.
        repeats = max(run.looks[0] for side in self._sides.systems for run in self._runs[side])
        head = pooled_runs(self._runs["head"], "head", repeats)
        base = None
        if self._sides.has_base:
            base = pooled_runs(self._runs.get("base", self._runs["head"]), "base", repeats)
        evidence = paired(evidence, base, head, self._prepared.policies.deciding)
        measured = replace(evidence.measurements, looks=tuple(runs * repeats for runs in self._looks))
        measured = with_combined(measured, self._prepared.suite.combined)
        self._check_rules(measured)
        return replace(evidence, measurements=measured)

    def close(self) -> None:
        self._cleanup.close()

    def _check_rules(self, measured: Measurements) -> None:
        """Raise a ConfigError for a rule that fits no criterion, which only the tool's file can show."""
        suite = self._prepared.suite
        policy_file = suite.locate(POLICY_FILE)
        check_rules(
            suite.policy, measured.criteria, suite.usage_metrics, lambda _, why: ConfigError(why, policy_file)
        )

    def _run(self, side: Side, repeat: int) -> Imported:
        """Return a stored run as it is. Only a new request for a rerun runs the tool to fill its gaps."""
        store = self._resources.store
        fingerprint = self._sides.systems[side].fingerprint
        reruns = self._prepared.request.reruns
        stored = store.replies(fingerprint, repeat).get("results")
        if stored is None:
            run, created_at = self._run_tool(side), time.time()
        else:
            earlier = _STORED_RUN.validate_python(stored.content)
            if stored.final or reruns <= stored.tries:  # of a tool's run, `tries` counts the reruns asked for
                return replace(
                    earlier, executions=[replace(each, reused=True) for each in earlier.executions]
                )
            run, created_at = gaps_filled(earlier, self._run_tool(side)), stored.created_at
        content = self._resources.redact(_STORED_RUN.dump_python(run, mode="json", exclude_defaults=True))
        store.keep_reply(
            fingerprint, repeat, "results", StoredReply(created_at, not has_gaps(run), reruns, content)
        )
        return _STORED_RUN.validate_python(content)

    def _run_tool(self, side: Side) -> Imported:
        if not self._resources.budget.allow("system"):
            raise CannotRun("The tool was not run as often as needed.", reason=Cause.BUDGET)
        tool = self._tools[side]
        content, printed, stopped = tool.run()
        try:
            file = formats.read(content, f"the {side}'s results", side, tool.spec.format, tool.spec.range)
        except ConfigError as error:
            raise CannotRun(
                self._resources.redact(f"The tool's file cannot be used: {error}"), printed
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
