"""The base of judges: a model reads a rubric and some material, and replies with a reason and a verdict."""

import posixpath
import shlex
from collections.abc import Sequence
from contextlib import ExitStack
from typing import TypeVar

from msgspec.structs import replace

from oloproof_action.base.text import brief
from oloproof_action.base.values import Json, digest
from oloproof_action.measure.endpoint import Endpoint
from oloproof_action.measure.evaluator import CannotGrade, Grade
from oloproof_action.measure.judge.chat import AnthropicChat, OpenAiChat, Prompt
from oloproof_action.measure.judge.images import Images, has_image_suffix, without_markers
from oloproof_action.measure.judge.material import as_cell, tagged, with_attachments
from oloproof_action.measure.judge.verdicts import find_verdict
from oloproof_action.measure.paid import NoVerdict, PaidEvaluator
from oloproof_action.providers.replies import Reply
from oloproof_action.records import Case, CaseFile, Criterion
from oloproof_action.resources import Resources
from oloproof_action.suite.case_files import is_too_large
from oloproof_action.suite.evaluators import JudgeSpec
from oloproof_action.suite.formats.syntax import decode
from oloproof_action.suite.labels import Material
from oloproof_action.suite.rubrics import Rubric
from oloproof_action.suite.suite import Suite
from oloproof_action.suite.validation import read_validation

Judging = TypeVar("Judging", bound=JudgeSpec)


class Judge(PaidEvaluator[Judging]):
    """Its questions are Material. A kind of judge sets the four attributes below, and defines `score`."""

    trivial_question = ("Say hello.", "Hello.", "Hello.")

    rubric: Rubric
    instructions: str  # the system prompt. It is part of every verdict's key, and of the validation's.
    verdict_key: str  # of the reply's object, beside "rationale"
    verdict_choices: Sequence[str]  # none if the verdict is true or false

    def __init__(self, spec: Judging, suite: Suite) -> None:
        super().__init__(spec, suite)
        self.images = Images(lambda name: suite.tree.read(self.beside_labels(name)))
        self._attachments: dict[CaseFile, str | None] = {}

    def score(self, verdict: str | bool, rationale: str) -> Grade:
        """Return the grade for a valid verdict."""
        raise NotImplementedError

    @property
    def fingerprint(self) -> str:
        """Return a digest of the judge that a validation is about. It outlives a change of address or key."""
        spec = self.spec
        rubric = [self.rubric.version, self.instructions, self.rubric.pass_at]
        return digest([rubric, spec.provider, spec.model, spec.temperature, spec.field])

    def criterion(self) -> Criterion:
        validation = read_validation(self.suite, self.spec, self.rubric, self.fingerprint)
        return replace(self.spec.declared(), validation=validation)

    def notices(self) -> list[str]:
        record = self.spec.validation_file
        content = self.suite.tree.read(self.suite.locate(record))
        if not content or self.criterion().validation:
            return []
        command = f"oloproof-action judge validate --criterion {shlex.quote(self.spec.criterion)}"
        return [
            f"{record} no longer counts: the judge or its labels have changed, or it is from before the "
            f"failures caught were counted. Run `{command}` again."
        ]

    def rubric_text(self) -> str:
        """Return the rubric as the user wrote it, in the config or in its file."""
        if not self.spec.rubric_file:
            return (self.spec.rubric_text or "").strip()
        path = self.suite.locate(self.spec.rubric_file)
        content = self.suite.tree.read(path) or b""
        text = decode(content, path).replace("\r\n", "\n").strip()
        if not text:
            fix = "Write the rubric there, and commit it."
            raise CannotGrade(f"{path} is absent or empty. {fix}", "rubric_file")
        return text

    def material(self, case: Case, *outputs: Json) -> Material:
        """Return the case's input and expectation, then the outputs, as text with markers for images."""
        expected = "" if case.expected is None else case.expected
        cells = [without_markers(as_cell(part)) for part in (case.input, expected, *outputs)]
        given, *others = map(self.images.with_markers, cells)
        attached = filter(None, map(self._attachment, case.files))
        return (with_attachments(given, list(attached)), *others)

    def grade_material(self, materials: Sequence[Material]) -> list[Grade]:
        """Grade rows of the labels file. One that a person added may hold an image as base64."""
        marked = [tuple(map(self.images.with_markers, cells)) for cells in materials]
        return self.look_up_or_ask(marked)

    def beside_labels(self, name: str) -> str:
        """Return the path, from the repository's root, of a file in the labels file's folder."""
        folder = posixpath.dirname(self.spec.labels_file)
        return self.suite.locate(posixpath.join(folder, name))

    def open(self, resources: Resources, stack: ExitStack) -> None:
        super().open(resources, stack)
        self._endpoint = Endpoint(self.spec, self.suite.config.system, resources, stack)
        protocol = AnthropicChat if self.spec.provider == "anthropic" else OpenAiChat
        self._chat = protocol(self.spec, self._endpoint)

    def identity(self) -> Json:
        return [self.fingerprint, *self._endpoint.route]

    def call(self, question: Material) -> Reply:
        try:
            images = self.images.named_in(question)
        except FileNotFoundError as name:
            raise NoVerdict("lacks an image", f"{self.beside_labels(str(name))} does not exist") from None
        message = tagged(self.spec.parts, question)
        return self._chat.ask(Prompt(self.instructions, message, images, self._reply_schema()))

    def read(self, question: Material, reply: Reply) -> Grade:
        said = find_verdict(self._chat.text(reply), self.verdict_key, question)
        verdict = self._valid_verdict(said.get(self.verdict_key))
        if verdict is None:
            shown = brief(said | {"rationale": "…"})
            raise NoVerdict("invalid reply", f'the reply has no valid "{self.verdict_key}": {shown}')
        rationale = said.get("rationale")
        return self.score(verdict, rationale if isinstance(rationale, str) else "")

    def _attachment(self, file: CaseFile) -> str | None:
        """Return the line that stands for a case's file in its material, if the file is an image."""
        if file not in self._attachments and has_image_suffix(file.path) and not is_too_large(file):
            content = self.suite.tree.read(file.path) or b""
            image = self.images.add_file(content)
            name = posixpath.basename(file.path)
            self._attachments[file] = f"{name}: {image.marker}" if image else None
        return self._attachments.get(file)

    def _valid_verdict(self, given: Json) -> str | bool | None:
        """Return the verdict as we spell it, or None. Claude may change the capitals of an enum's value."""
        if not self.verdict_choices:
            return given if isinstance(given, bool) else None
        if not isinstance(given, str):
            return None
        choices = {choice.casefold(): choice for choice in self.verdict_choices}
        return choices.get(given.casefold())

    def _reply_schema(self) -> Json:
        verdict: Json = {"type": "boolean"}
        if self.verdict_choices:
            verdict = {"type": "string", "enum": list(self.verdict_choices)}
        return {
            "type": "object",
            "properties": {"rationale": {"type": "string"}, self.verdict_key: verdict},
            "required": ["rationale", self.verdict_key],
            "additionalProperties": False,
        }
