"""A user's Python function, called concurrently in a child process. A bad call costs only itself."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import islice

from oloproof_action.git import Tree
from oloproof_action.observe.resources import Resources
from oloproof_action.observe.runners.replies import Reply, timed_out
from oloproof_action.observe.runners.worker import Call, Worker
from oloproof_action.observe.sandbox.sandbox import Sandbox
from oloproof_action.records import UNATTEMPTED, Failure
from oloproof_action.suite.system import SystemSpec
from oloproof_action.values import Json

Request = tuple[int, list[Json]]


class Function:
    """Calls share one process, as they do in most servers.

    A thread cannot be killed, so a process with a hung call takes no more and is ended once its other
    calls are in. If a process dies or freezes, nobody knows which call did it: each is made again, alone.
    """

    def __init__(
        self, sandbox: Sandbox, target: str, width: int, timeout_s: float, may_repeat: Callable[[], bool]
    ) -> None:
        self._sandbox, self._target, self._width, self._timeout_s = sandbox, target, width, timeout_s
        self._may_repeat = may_repeat
        self._retired: list[Worker] = []
        self._current: Worker | None = Worker(sandbox, target, width)

    def run(self, inputs: Iterable[tuple[int, Json]]) -> Iterator[tuple[int, Reply]]:
        return self._call_each((key, [value]) for key, value in inputs)

    def call_all(self, argument_lists: Sequence[Sequence[Json]]) -> list[Json | Failure]:
        replies = dict(self._call_each(enumerate(map(list, argument_lists))))
        outcomes = (
            replies.get(key, Reply(failure=Failure(UNATTEMPTED))) for key in range(len(argument_lists))
        )
        redact = self._sandbox.resources.redact
        return [self._sandbox.clean_failure(r.failure) if r.failure else redact(r.output) for r in outcomes]

    def close(self) -> None:
        for worker in self._workers:
            self._end(worker)

    @property
    def _workers(self) -> list[Worker]:
        return [*self._retired, self._current] if self._current else list(self._retired)

    def _call_each(self, requests: Iterable[Request]) -> Iterator[tuple[int, Reply]]:
        suspects: list[Request] = []
        yield from self._pump(iter(requests), self._width, suspects)
        yield from self._pump((request for request in suspects if self._may_repeat()), 1, [])

    def _pump(
        self, requests: Iterator[Request], width: int, suspects: list[Request]
    ) -> Iterator[tuple[int, Reply]]:
        while not self._sandbox.resources.stopping.is_set():
            for key, arguments in islice(requests, width - sum(len(w.calls) for w in self._workers)):
                self._current = self._current or Worker(self._sandbox, self._target, self._width)
                self._current.send(Call(key, arguments, time.monotonic() + self._timeout_s))
            busy = [worker for worker in self._workers if worker.calls]
            if not busy:
                return
            for worker in busy:
                yield from self._attend(worker, 0.05 if len(busy) == 1 else 0.002, suspects)

    def _attend(self, worker: Worker, seconds: float, suspects: list[Request]) -> list[tuple[int, Reply]]:
        pinged = worker.awaits_pong
        replies = worker.receive(seconds)
        if replies is None or (worker.wedged and not replies):
            crash = self._end(worker)
            if worker.shared:
                suspects += [(call.key, call.arguments) for call in worker.calls.values()]
                return []
            outcome = Reply(failure=crash) if replies is None else timed_out(self._timeout_s)
            return [(call.key, outcome) for call in worker.calls.values()]
        now = time.monotonic()
        overdue = [number for number, call in worker.calls.items() if call.deadline < now]
        if overdue and worker is self._current:
            self._retired.append(worker)
            self._current = None
        if overdue and (not worker.shared or (pinged and not worker.awaits_pong)):
            replies += [(worker.calls.pop(number).key, timed_out(self._timeout_s)) for number in overdue]
        elif overdue:
            worker.ping()  # the fault is these calls' own only if the process still answers
        if worker is not self._current and not worker.calls:
            self._end(worker)
        return replies

    def _end(self, worker: Worker) -> Failure:
        if worker is self._current:
            self._current = None
        else:
            self._retired.remove(worker)
        return worker.stop()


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
    """A function that grades. It gets the whole tree and the system's `setup`, and its calls are free."""
    with closing(Sandbox(system, folder, resources)) as sandbox:
        sandbox.fill((tree, tree.files()))
        with closing(Function(sandbox, target, width, timeout_s, lambda: True)) as function:
            yield function
