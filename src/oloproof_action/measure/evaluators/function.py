"""python: the user's own function, run in a child process in a checkout of the head.

A verdict depends on the files that the function reads, which only running it shows. So the store has a note
of their paths, and their content is part of each verdict's key.
"""

from collections.abc import Collection, Iterator, Mapping
from contextlib import ExitStack
from functools import cached_property

from msgspec.structs import replace

from oloproof_action.base.text import brief
from oloproof_action.base.values import Json, digest
from oloproof_action.measure.evaluator import INAPPLICABLE, PASSED, Answer, Grade, failed, missing
from oloproof_action.measure.stored import StoringEvaluator
from oloproof_action.records import Failure
from oloproof_action.resources import Resources
from oloproof_action.suite.evaluators import PythonSpec
from oloproof_action.suite.manifests import setup_files
from oloproof_action.suite.paths import files_read
from oloproof_action.suite.secrets import fingerprinted_values
from oloproof_action.suite.variables import variables_in
from oloproof_action.systems.runners.functions import Function, open_function


class Python(StoringEvaluator[PythonSpec]):
    def open(self, resources: Resources, stack: ExitStack) -> None:
        super().open(resources, stack)
        self._stack = stack
        self._function: Function | None = None
        self._note_key = digest(self.identity())
        self._data_id = ""  # of the files that it has read, less those in its identity
        stored_reads = resources.store.notes("reads", [self._note_key])
        self._add_reads(stored_reads.get(self._note_key, []))
        # An import error should come before any call, but not at the price of a `setup` that may be needless.
        if self.may_call and not self.suite.config.system.setup and not resources.replays_without_key:
            self._started()

    def _started(self) -> Function:
        suite, config = self.suite, self.suite.config
        self._function = self._function or self._stack.enter_context(
            open_function(
                suite.tree,
                suite.folder,
                self.spec.callable,
                self.resources,
                width=config.concurrency.judge,
                timeout_s=self.spec.timeout_s,
                system=config.system,
            )
        )
        return self._function

    @cached_property
    def _known_files(self) -> dict[str, str]:
        return self.suite.grading_files | self.suite.unlisted_helpers | self.suite.unlisted_data

    def identity(self) -> Json:
        system = self.suite.config.system
        identity: list[Json] = [self.spec.callable, self.spec.range, self._known_files, system.env]
        # What follows is added only where it is in use, so that other verdicts keep their keys.
        in_env = variables_in("\n".join(system.env.values()))
        variables = set(in_env) - set(system.secret_names)
        if variables:
            identity.append(fingerprinted_values(system, variables, self.resources.host.environ))
        if system.setup:
            files = setup_files(system.setup, self.suite.tree, self.suite.folder)
            identity.append([system.setup, files])
        return identity

    def question(self, answer: Answer) -> Json:
        arguments = [answer.case.input, answer.value, answer.case.expected]
        return arguments + [file.content_id for file in answer.case.files]  # it may read them

    def ask_all(self, questions: Mapping[str, Json]) -> Iterator[tuple[str, Grade]]:
        keys = list(questions)
        arguments = [question[:3] for question in questions.values()]
        function = self._started()
        grades = {}
        try:
            for position, returned in function.call_each(arguments):
                grades[keys[position]] = self._read(returned)
        finally:  # an interrupted run keeps what it got
            has_new_keys = self._add_reads(function.paths_read())
            self.resources.store.keep_note("reads", self._note_key, sorted(self.paths_read))
            for key, grade in (self._grades | grades if has_new_keys else grades).items():
                self.keep(key, grade)
        yield from grades.items()

    def key_in_store(self, key: str) -> str:
        return digest([key, self._data_id]) if self._data_id else key

    def _add_reads(self, paths: Collection[str]) -> bool:
        """Take in paths that the function has read. Return whether that changes its verdicts' keys."""
        if self.paths_read.issuperset(paths):
            return False
        self.paths_read.update(paths)
        read = files_read(self.paths_read, self.suite.tree.files())
        data = {path: content for path, content in read.items() if path not in self._known_files}
        before = self._data_id
        self._data_id = digest(data) if data else ""
        return self._data_id != before

    def _read(self, returned: Json) -> Grade:
        name = self.spec.callable
        bounds = self.spec.range
        if returned is None:
            return INAPPLICABLE
        if isinstance(returned, Failure):
            return Grade(failure=replace(returned, kind=f"evaluator {returned.kind}"))
        if isinstance(returned, bool) and bounds in (None, (0, 1)):
            return PASSED if returned else failed(f"{name} returned False")
        if bounds:
            low, high = bounds
            if type(returned) in (int, float) and low <= returned <= high:
                return Grade(float(returned))
            wanted = f"a number from {low:g} to {high:g}"
        else:
            wanted = "a bool, or declare `range`"
        return missing("evaluator invalid result", f"{name} returned {brief(returned)}: return {wanted}")
