"""Links 1 and 2 together: both sides' answers, and the judgments of them, gathered look by look."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import replace
from typing import TypeVar

from oloproof_action.errors import CannotRun
from oloproof_action.measure.combine import with_combined
from oloproof_action.measure.measurer import Measurer
from oloproof_action.observe.observer import Observer
from oloproof_action.observe.resources import Resources
from oloproof_action.observe.systems import System
from oloproof_action.records import (
    Case,
    Draw,
    Evidence,
    Execution,
    Judgment,
    Problem,
    Purpose,
    RunState,
    Side,
    Spending,
)
from oloproof_action.suite.policy import Policy
from oloproof_action.suite.suite import Suite

Outcome = TypeVar("Outcome")


class Collector(ABC):
    def __init__(
        self, known: Evidence, suite: Suite, systems: Mapping[Side, System], resources: Resources
    ) -> None:
        self.known, self.suite, self.resources = known, suite, resources
        # One system on both sides is called once.
        self.systems = {
            s: system for s, system in systems.items() if s == "head" or not known.subject.system_unchanged
        }
        self.cleanup = ExitStack()

    @abstractmethod
    def look(self, repeats: int) -> None:
        """Add this many repeats of every case, on both sides."""

    @abstractmethod
    def confirm(self, case_ids: Collection[str]) -> None:
        """Repeat these critical cases, outside any interval."""

    @abstractmethod
    def evidence(self) -> Evidence: ...

    def spending(self) -> Spending:
        return Spending(system_calls=self.resources.budget.calls["system"])

    def close(self) -> None:
        self.cleanup.close()

    def on_each_side(self, work: Callable[[Side], Outcome]) -> dict[Side, Outcome]:
        """Both at once. A head that cannot run ends the run; a base that cannot leaves no baseline."""
        with ThreadPoolExecutor() as threads:
            started = {side: threads.submit(work, side) for side in self.systems}
            try:
                done: dict[Side, Outcome] = {"head": started.pop("head").result()}
                for base in started.values():
                    if isinstance(error := base.exception(), CannotRun) and error.reason != "budget":
                        problem = Problem(RunState.RUN_ERROR, "no_baseline", str(error), error.detail)
                        self.known = replace(self.known, base_problem=problem)
                        del self.systems["base"]
                    else:
                        done = {"base": base.result(), **done}
            except BaseException:
                self.resources.stopping.set()
                raise
        return done


class Answers(Collector):
    """For a system that we call case by case, and evaluators of our own."""

    def __init__(
        self,
        known: Evidence,
        suite: Suite,
        systems: Mapping[Side, System],
        resources: Resources,
        cases: Sequence[Case],
        policy: Policy,
    ) -> None:
        super().__init__(known, suite, systems, resources)
        self._cases = cases
        self._executions: list[Execution] = []
        self._judgments: list[Judgment] = []
        self._looks: list[int] = []
        self._confirmed: set[str] = set()
        self._measurer = self.cleanup.enter_context(Measurer(suite, resources, policy))
        whole_suite = known.subject.shard is None
        ruled = {criterion.name for criterion in policy.ruled((*suite.criteria, *suite.combined))}
        scored = any(e.criterion in ruled and e.on_execution_error == "fail" for e in suite.config.evaluators)
        self._observers = {
            side: self.cleanup.enter_context(
                closing(Observer(system, suite.config, resources, whole_suite, failures_scored=scored))
            )
            for side, system in self.systems.items()
        }

    def look(self, repeats: int) -> None:
        so_far = self._looks[-1] if self._looks else 0
        self._collect(Draw(self._cases, range(so_far, so_far + repeats)))
        self._looks.append(so_far + repeats)

    def confirm(self, case_ids: Collection[str]) -> None:
        if new := set(case_ids) - self._confirmed:
            self._confirmed |= new
            self._collect(
                Draw([case for case in self._cases if case.id in new], range(3), Purpose.CONFIRMATION)
            )

    def evidence(self) -> Evidence:
        executions, judgments = list(self._executions), list(self._judgments)
        if self.known.base_problem:
            executions = [execution for execution in executions if execution.side == "head"]
            judgments = [judgment for judgment in judgments if judgment.side == "head"]
        measured = replace(
            self.known.measurements, executions=executions, judgments=judgments, looks=(*self._looks,)
        )
        return replace(
            self.known, measurements=with_combined(measured, self.suite.combined), spending=self.spending()
        )

    def spending(self) -> Spending:
        return replace(self._measurer.spending, system_calls=super().spending().system_calls)

    def _collect(self, draw: Draw) -> None:
        observed = self.on_each_side(lambda side: self._observers[side].observe(draw))
        executions = [execution for side in observed.values() for execution in side]
        judgments = self._measurer.measure(executions)
        if self.known.subject.system_unchanged:
            executions = [replace(execution, side="base") for execution in executions] + executions
            judgments = [replace(judgment, side="base") for judgment in judgments] + judgments
        self._executions += executions
        self._judgments += judgments
