"""A case of the suite, and the scope by which a rule or a report chooses cases."""

from collections.abc import Mapping

from msgspec import Struct

from oloproof_action.base.values import ABSENT, Json, as_text, dig

CATEGORY = "metadata.category"  # the slice that reports use unless the config names others


class CaseFile(Struct, frozen=True):
    """A file that a case names, such as an attachment."""

    path: str  # from the repository's root
    content_id: str = ""  # git's
    size: int = 0


class Case(Struct, frozen=True, omit_defaults=True):
    id: str
    input: Json = None
    input_key: str = ""  # digest of the input; empty where an imported file does not give the input
    expected: Json = None  # None: the case has no expectation
    metadata: Mapping[str, Json] = {}
    group_id: str | None = None
    critical: bool = False
    split: str | None = None  # `dev` and `holdout` have a meaning, and any other is only a slice
    source: str | None = None
    policy_version: str | None = None
    rationale: str | None = None
    file: str | None = None  # from the repository's root
    line: int | None = None
    untyped: bool = False  # came from a spreadsheet, whose cells cannot tell 14 from "14"
    files: tuple[CaseFile, ...] = ()

    @property
    def enters_intervals(self) -> bool:
        """Whether estimates count this case. Dev cases were tuned to, so only count rules see them."""
        return self.split != "dev"

    def slice_value(self, key: str) -> str | None:
        """Return this case's value for a slice such as `metadata.category` or `policy_version`."""
        if key in ("group_id", "split", "source", "policy_version", "critical"):
            value = getattr(self, key)
        elif self.metadata:
            value = self._metadata_at(key.removeprefix("metadata."))
        else:
            return None
        if value is ABSENT or value is None:
            return None
        return as_text(value)

    def _metadata_at(self, path: str) -> Json:
        value = dig(self.metadata, path)
        if value is ABSENT:
            return dig(self.metadata, path.lower())  # a spreadsheet's headers are read in lower case
        return value


class Scope(Struct, frozen=True):
    """The cases that are in every one of some slices. With no slices it is the whole suite."""

    slices: tuple[tuple[str, str], ...] = ()  # each a key and its value

    def covers(self, case: Case) -> bool:
        return all(case.slice_value(key) == value for key, value in self.slices)

    def narrowed(self, key: str, value: str) -> "Scope":
        return Scope((*self.slices, (key, value)))

    @property
    def text(self) -> str | None:
        """The scope as the JSON result spells it, or None for the whole suite."""
        if not self.slices:
            return None
        return " and ".join(f"{key}={value}" for key, value in self.slices)


WHOLE_SUITE = Scope()
