"""A `results` system: the team's own eval tool, run on one side's checkout with the head's tests."""

from oloproof_action.errors import CannotRun
from oloproof_action.observe.hints import with_hint
from oloproof_action.observe.resources import Resources
from oloproof_action.observe.sandbox import Sandbox, ending, filled, shown
from oloproof_action.observe.systems import System


class Tool:
    def __init__(self, system: System, resources: Resources) -> None:
        assert system.spec.results
        self.spec = system.spec.results
        self._system, self._resources = system, resources
        self._sandbox: Sandbox | None = None
        self._runs = 0

    def run(self) -> tuple[bytes, str]:
        """Its file and what it printed. A non-zero exit may mean no more than that a case failed."""
        system = self._system
        if self._sandbox is None:
            self._sandbox = Sandbox(system.spec, system.folder, self._resources)
            self._sandbox.fill((system.tree, system.files), *filter(None, [system.graders]))
        self._runs += 1
        # Some tools choose their format by the name's ending.
        output = self._sandbox.home / f"results-{self._runs}.json"
        code, printed = self._sandbox.run(
            filled(self.spec.command, "{output}", str(output)), self.spec.timeout_s
        )
        # Others take a folder, and name the file in it themselves.
        files = [path for path in (output, *output.glob("*")) if path.is_file() and not path.is_symlink()]
        if code is None or code < 0 or len(files) != 1:
            wrote = (
                f"wrote {len(files)} files to {{output}}, where one is needed"
                if files
                else "wrote no {output}"
            )
            error = CannotRun(f"`{shown(self.spec.command)}` {ending(code)} and {wrote}.", printed)
            raise with_hint(error, self._resources.host.environ, self._sandbox.environ)
        return files[0].read_bytes(), printed

    def close(self) -> None:
        if self._sandbox:
            self._sandbox.close()
