"""Links 1 and 2 for one side of a `results` system. Each repeat is one whole run of the team's own tool.

A run is kept as ordinary answers, one for each case, with the judgments that the tool gave them. One more
entry is its outline: its cases and criteria, and how it ended.
"""

import time
from collections import defaultdict

from msgspec.structs import replace

from oloproof_action.base.values import from_plain, to_plain
from oloproof_action.errors import CannotRun, Cause
from oloproof_action.importers.rows import Imported
from oloproof_action.importers.runs import gaps, gaps_filled, with_faults_kept
from oloproof_action.providers.usage import Usage
from oloproof_action.records import Execution, Judgment, Origin
from oloproof_action.replay.side import SideReplay
from oloproof_action.replay.traces import WHOLE_RUN, Slot
from oloproof_action.resources import Resources
from oloproof_action.store.shelves import tool_answer_key
from oloproof_action.systems.answers import AnswerCache, CallRecord
from oloproof_action.systems.failed_calls import RetryRule
from oloproof_action.systems.runners.tools import Tool
from oloproof_action.systems.systems import System


class ToolObserver:
    def __init__(self, system: System, resources: Resources, replay: SideReplay | None, reruns: int) -> None:
        self._side = system.side
        self._resources = resources
        self._replay = replay
        self._reruns = reruns  # asked for so far
        self._rule = RetryRule(system.side)
        self._cache = AnswerCache(system, resources.store, self._rule)
        self._tool = Tool(system, resources, replay)

    def observe(self, repeat: int) -> Imported:
        """Return one run of the tool, from the store if it has the run. A new run only fills its gaps."""
        self._cache.begin_draw([(repeat, WHOLE_RUN)], may_fail_whole=True)
        earlier = self._recall(repeat)
        if earlier and not self._is_worth_another_run(repeat, earlier):
            return earlier
        run = self._call(repeat)
        if earlier:
            run = gaps_filled(earlier, with_faults_kept(run, self._rule.keeps))
        self._keep(repeat, run)
        return self._recall(repeat) or run

    def close(self) -> None:
        self._tool.close()

    def _is_worth_another_run(self, repeat: int, run: Imported) -> bool:
        """Return whether a whole run should fill the gaps: unasked after an outage, or else in a rerun."""
        outline = self._cache.get(repeat, WHOLE_RUN)
        assert outline
        if run.refusal and outline.output.get("unset") != self._tool.unset_secrets:
            return True
        is_asked_for = self._reruns > outline.output["reruns"]
        return any(is_asked_for or gap.origin is Origin.PROVIDER for gap in gaps(run))

    def _call(self, repeat: int) -> Imported:
        """Run the tool. Return its results without secrets, dated by the oldest reply that they rest on."""
        budget = self._resources.budget
        too_few = CannotRun("The tool was not run as often as needed.", reason=Cause.BUDGET)
        if not budget.allow("system", free=self._replay is not None):
            raise too_few
        if self._replay is None:
            for limit in ("usd", "tokens"):
                budget.note_uncounted(limit, "a tool's runs", "without `system.replay`.")
            run = self._tool.run(repeat)
            created_at = time.time()
        else:
            call_id, _ = self._replay.open_call(Slot(WHOLE_RUN, repeat))
            run = self._tool.run(repeat)
            relayed = self._replay.close_call(call_id)
            if relayed is None:
                raise too_few
            if relayed.refused_the_relay and relayed.asked:  # a run that asked no model decides nothing
                return self._call(repeat)
            _refuse_hidden_outage(run, relayed.lost_to_outage)
            created_at = relayed.created_at
        fields = to_plain(_dated(run, created_at))
        return from_plain(self._resources.redact(fields), Imported)

    def _keep(self, repeat: int, run: Imported) -> None:
        judgments = defaultdict(list)
        for judgment in run.judgments:
            judgments[judgment.case_id, judgment.repeat].append(judgment)
        records = {}
        for each in run.executions:
            records[tool_answer_key(each.case_id, each.repeat)] = CallRecord(
                each.created_at,
                each.output,
                each.failure,
                each.latency_ms,
                Usage(each.input_tokens, each.output_tokens, each.cost_usd),
                judgments=judgments[each.case_id, each.repeat],
            )
        without_rows = replace(run, executions=(), judgments=())
        outline = {
            "run": to_plain(without_rows),
            "answers": list(records),
            "reruns": self._reruns,
            "unset": self._tool.unset_secrets,
        }
        oldest = min(execution.created_at for execution in run.executions)
        records[WHOLE_RUN] = CallRecord(oldest, outline)
        may_store = not self._replay or self._replay.may_store
        for key, record in records.items():
            stored = self._cache.get(repeat, key)
            if stored == record:
                continue
            if stored:
                self._cache.forget(repeat, key)
            self._cache.add(repeat, key, record, may_store)

    def _recall(self, repeat: int) -> Imported | None:
        """Return a run under this side's retry rule, or None unless the store has all of its answers.

        The rule is applied only here, since main's run is stored as a head's and then serves as a base.
        """
        outline = self._cache.get(repeat, WHOLE_RUN)
        if outline is None:
            return None
        executions = []
        judgments: list[Judgment] = []
        for key in outline.output["answers"]:
            record = self._cache.get(repeat, key)
            if record is None:
                return None
            reused = not self._cache.is_new(repeat, key)
            executions.append(self._execution(record, reused))
            judgments += record.judgments
        run = from_plain(outline.output["run"], Imported)
        return with_faults_kept(replace(run, executions=executions, judgments=judgments), self._rule.keeps)

    def _execution(self, record: CallRecord, reused: bool) -> Execution:
        return Execution(
            self._side,
            record.judgments[0].case_id,
            record.judgments[0].repeat,
            record.output,
            record.failure,
            record.latency_ms,
            input_tokens=record.usage.input_tokens,
            output_tokens=record.usage.output_tokens,
            cost_usd=record.usage.cost_usd,
            created_at=record.created_at,
            reused=reused,
        )


def _refuse_hidden_outage(run: Imported, lost_requests: int) -> None:
    """Raise CannotRun if a tool has scored an outage as wrong answers, which nothing tells from real ones."""
    failed = {(judgment.case_id, judgment.repeat) for judgment in run.judgments if judgment.failure}
    if lost_requests > len(failed) and not run.stopped:
        raise CannotRun(
            f"The provider failed {lost_requests:,} of the tool's requests, which its results do not show as "
            "errors. Run again, which pays only for those requests. If your script catches a case's "
            "exception, write it under `error`."
        )


def _dated(run: Imported, created_at: float) -> Imported:
    """Return the run with an execution for every answer, and the time by which a receipt knows it."""
    given = {(execution.case_id, execution.repeat): execution for execution in run.executions}
    executions = {}
    for judgment in run.judgments:
        key = judgment.case_id, judgment.repeat
        execution = given.get(key) or Execution(judgment.side, *key)
        executions[key] = replace(execution, created_at=created_at)
    return replace(run, executions=list(executions.values()))
