"""A side's turns at being called, and the state that is loaded for them."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import TYPE_CHECKING

from oloproof_action.errors import CannotRun
from oloproof_action.resources import Resources
from oloproof_action.sandbox.hints import with_hint
from oloproof_action.sandbox.sandbox import Sandbox
from oloproof_action.systems.systems import System

if TYPE_CHECKING:
    from oloproof_action.replay.side import SideReplay


class Turns:
    """Hands out one side's sandbox, ready for calls. It is made when it is first needed.

    Both sides' turns run at once, and each side is loaded once. If they could share state, a turn waits for
    the other side's to end, and begins by loading the side again, if the other has had a turn since.
    """

    def __init__(self, system: System, resources: Resources, replay: "SideReplay | None" = None) -> None:
        self._replay = replay
        self._system = system
        self._resources = resources
        self._sandbox: Sandbox | None = None
        self._is_prepared = False

    @contextmanager
    def turn(self) -> Iterator[None]:
        """Hold the turn while calls are made. A side that shares state leaves nothing running after it."""
        if not self._system.takes_turns:
            with self._hints():
                yield
            return
        state = self._resources.outside_state
        with state.lock, self._hints():
            if state.loaded_by is not self:
                self._is_prepared = False
                state.loaded_by = self
            try:
                yield
            finally:
                if self._sandbox:
                    self._sandbox.stop_all()

    def sandbox(self) -> Sandbox:
        system = self._system
        spec = system.spec
        is_remote = spec.http and not spec.http.start
        if self._sandbox and not self._is_prepared and not self._sandbox.set_up_again():
            self.close()
        if self._sandbox is None:
            self._sandbox = self._new_sandbox()
            if spec.prepare or not is_remote:
                self._sandbox.fill(*system.sources, other_side=system.other_tree)
            if self._replay:
                self._replay.connect(self._sandbox)
        if not self._is_prepared:
            self._sandbox.prepare()
            self._is_prepared = True
        return self._sandbox

    def close(self) -> None:
        if self._sandbox:
            self._sandbox.close()
            self._sandbox = None

    def _new_sandbox(self) -> Sandbox:
        system = self._system
        replay = self._replay
        resources = replay.resources if replay else self._resources
        self._sandbox = Sandbox(system.spec, system.folder, resources, system.side)
        return self._sandbox

    @contextmanager
    def _hints(self) -> Iterator[None]:
        try:
            with self._replay.turn() if self._replay else nullcontext():
                yield
        except CannotRun as error:
            outside = self._resources.host.environ
            raise with_hint(error, outside, self._sandbox.environ if self._sandbox else {}) from None
