"""A user's Python function, called concurrently in a child process. A bad call costs only itself."""

import os
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial
from itertools import islice

from oloproof_action.base.git import Tree
from oloproof_action.base.values import Json
from oloproof_action.records import Failure
from oloproof_action.resources import Resources
from oloproof_action.sandbox.sandbox import Sandbox
from oloproof_action.suite.system import SystemSpec
from oloproof_action.systems.runners.culprits import CulpritSearch
from oloproof_action.systems.runners.runner import Call, CallResult, timed_out
from oloproof_action.systems.runners.worker import Role, WorkerProcess

_READS = "reads"  # in a grader's sandbox: the log that `boot/sitecustomize.py` keeps
_WAIT_FOR_ONE_S = 0.05
_WAIT_FOR_SEVERAL_S = 0.002  # workers are heard in turn, so none may keep the others waiting


class FunctionRunner:
    """Calls share one process, as they do in most servers.

    A thread cannot be killed, so a process with a hung call takes no more and is ended once its other
    calls are in. If a process dies or freezes, nobody knows which call did it: see culprits.py.
    """

    def __init__(
        self, sandbox: Sandbox, target: str, role: Role, threads: int, timeout_s: float, seed: int = 0
    ) -> None:
        self._stopping = sandbox.resources.stopping
        self._timeout_s = timeout_s
        self._start_worker = partial(WorkerProcess, sandbox, target, role, threads, seed)
        self._current: WorkerProcess | None = self._start_worker()  # the one that takes new calls
        self._workers = [self._current]

    def run(self, calls: Iterable[Call], width: int) -> Iterator[tuple[Call, CallResult]]:
        waiting = iter(calls)
        while not self._stopping.is_set():
            in_flight = sum(len(worker.in_flight) for worker in self._workers)
            for call in islice(waiting, width - in_flight):
                self._send(call)
            busy = [worker for worker in self._workers if worker.in_flight]
            if not busy:
                return
            seconds = _WAIT_FOR_ONE_S if len(busy) == 1 else _WAIT_FOR_SEVERAL_S
            for worker in busy:
                yield from self._attend(worker, seconds)

    def close(self) -> None:
        for worker in list(self._workers):
            self._end(worker)

    def _send(self, call: Call) -> None:
        if self._current is None:
            self._current = self._start_worker()
            self._workers.append(self._current)
        self._current.send(call)

    def _attend(self, worker: WorkerProcess, seconds: float) -> list[tuple[Call, CallResult]]:
        """Return the worker's calls that have ended, in any way."""
        was_pinged = worker.awaits_pong
        finished = worker.receive(seconds)
        if finished is None:
            return worker.fail_all(self._end(worker))
        if worker.is_frozen and not finished:
            self._end(worker)
            return worker.fail_all(timed_out(self._timeout_s))
        is_responsive = was_pinged and not worker.awaits_pong
        finished += self._time_out(worker, is_responsive)
        if worker is not self._current and not worker.in_flight:
            self._end(worker)
        return finished

    def _time_out(self, worker: WorkerProcess, is_responsive: bool) -> list[tuple[Call, CallResult]]:
        overdue = worker.sent_before(time.monotonic() - self._timeout_s)
        if not overdue:
            return []
        if worker is self._current:
            self._current = None
        if worker.is_shared and not is_responsive:
            worker.ping()  # the fault is these calls' own only if the process still answers
            return []
        result = CallResult(failure=timed_out(self._timeout_s))
        return [(worker.in_flight.pop(ticket).call, result) for ticket in overdue]

    def _end(self, worker: WorkerProcess) -> Failure:
        if worker is self._current:
            self._current = None
        self._workers.remove(worker)
        return worker.stop()


class Function:
    """A function that grades. Its calls are free, and a crash that does not repeat is forgiven."""

    def __init__(self, sandbox: Sandbox, runner: FunctionRunner, width: int) -> None:
        self._sandbox = sandbox
        self._runner = runner
        self._width = width

    def call_each(self, argument_lists: Sequence[Sequence[Json]]) -> Iterator[tuple[int, Json | Failure]]:
        """Yield each call's index with what it returned, as they finish."""
        calls = (Call(index, list(arguments)) for index, arguments in enumerate(argument_lists))
        for call, result in CulpritSearch(self._runner, needs_culprit=False).run(calls, self._width):
            yield call.number, self._returned(result)

    def paths_read(self) -> set[str]:
        """Return what the function has opened or listed of its checkout so far, from the checkout's root."""
        log = self._sandbox.home / _READS
        logged = os.fsdecode(log.read_bytes()).split("\0") if log.is_file() else []
        root = f"{self._sandbox.checkout.resolve()}/"
        inside = [path for path in logged if f"{path}/".startswith(root)]
        return {path[len(root) :] for path in inside}

    def _returned(self, result: CallResult) -> Json | Failure:
        if result.failure:
            return self._sandbox.clean_failure(result.failure)
        return self._sandbox.resources.redact(result.output)


@contextmanager
def open_function(
    tree: Tree,
    folder: str,
    target: str,
    resources: Resources,
    width: int,
    timeout_s: float,
    system: SystemSpec,
) -> Iterator[Function]:
    """Start a function that grades. It gets the whole tree and the system's `setup`."""
    with closing(Sandbox(system, folder, resources)) as sandbox:
        with resources.outside_state.lock:  # `setup` may load state, which must not happen in a side's turn
            if system.setup:
                resources.outside_state.loaded_by = sandbox
            sandbox.fill((tree, tree.files()))
        sandbox.environ["OLOPROOF_READS"] = str(sandbox.home / _READS)
        with closing(FunctionRunner(sandbox, target, Role.GRADER, width, timeout_s)) as runner:
            yield Function(sandbox, runner, width)
