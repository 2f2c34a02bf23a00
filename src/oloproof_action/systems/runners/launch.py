"""Starts the runner for a system's kind."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

from oloproof_action.sandbox.sandbox import Sandbox
from oloproof_action.systems.runners.commands import CommandRunner
from oloproof_action.systems.runners.functions import FunctionRunner
from oloproof_action.systems.runners.runner import SystemRunner
from oloproof_action.systems.runners.worker import Role
from oloproof_action.systems.systems import System


@contextmanager
def launch(system: System, sandbox: Sandbox, width: int, seed: int) -> Iterator[SystemRunner]:
    """Start a system. A process that outlasts a call gets this hash seed."""
    spec = system.spec
    sandbox.clear_caches()
    runner: SystemRunner
    if spec.http:
        from oloproof_action.systems.runners.servers import ServerRunner  # httpx is slow to load

        runner = ServerRunner(sandbox, spec.http, spec.timeout_s, spec.output, seed)
    elif spec.command:
        runner = CommandRunner(sandbox, spec.command, spec.timeout_s, parses=spec.output is None)
    else:
        runner = FunctionRunner(sandbox, str(spec.callable), Role.SYSTEM, width, spec.timeout_s, seed)
    with closing(runner):
        yield runner
