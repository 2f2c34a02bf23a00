"""Checks of what a system recorded beside its answer, at the paths that `system.artifacts` gives."""

from typing import TYPE_CHECKING, ClassVar

from oloproof_action.measure.check import Answer, Check, Grade, Spec, Unusable, missing
from oloproof_action.values import Json, as_text, dig

if TYPE_CHECKING:
    from oloproof_action.suite.suite import Suite


class Unrecorded(Exception):
    """The record is absent, malformed or cut short, so it shows neither success nor failure."""


class ArtifactCheck(Check[Spec]):
    kinds: ClassVar[tuple[str, ...]]

    def __init__(self, spec: Spec, suite: "Suite") -> None:
        super().__init__(spec, suite)
        self.paths = {kind.removesuffix("/v1"): path for kind, path in suite.config.system.artifacts.items()}
        for kind in self.kinds:
            if kind not in self.paths:
                fix = f"Say where it is in the output: add `artifacts: {{{kind}: PATH}}` to system."
                raise Unusable(f"{spec.criterion} reads the system's {kind}. {fix}", "type")

    def grade(self, answer: Answer) -> Grade:
        try:
            return self.examine(answer.expected, answer.value)
        except Unrecorded as error:
            return missing("not recorded", str(error))

    def examine(self, expected: Json, output: Json) -> Grade:
        raise NotImplementedError

    def listed(self, output: Json, kind: str, key: str) -> list[Json]:
        """An artifact is a list, or an object that holds one under `key`."""
        record = dig(output, self.paths[kind])
        items = record.get(key) if isinstance(record, dict) else record
        if not isinstance(items, list):
            raise Unrecorded(f"the output has no list at {self.paths[kind]} or {self.paths[kind]}.{key}")
        return items

    def detail(self, output: Json, kind: str, key: str) -> Json:
        return dig(dig(output, self.paths[kind]), key)


def identifier(item: Json, key: str) -> str:
    """An id, given bare or under `key`."""
    value = item.get(key) if isinstance(item, dict) else item
    if not isinstance(value, str | int):
        raise Unrecorded(f"an entry has no {key}")
    return as_text(value)
