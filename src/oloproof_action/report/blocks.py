"""The parts of a report, before it has a format.

Every string is plain text, which each format escapes in its own way.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from oloproof_action.records import Verdict
from oloproof_action.report.holdout import count_stand_ins, named


class Code(str):
    """A name or a value, to be set apart. In ordinary strings a pair of backticks does the same."""


class CaseId(Code):
    """A case's id, which the HTML report links to its case."""


class Strong(str):
    """Words to be set in bold."""


class Mark(str):
    """A decision, to be drawn as its symbol."""


Line = Sequence[str]  # its parts, or a string that is its only part
Field = tuple[str, Line]  # a label in our own words, and a value


def parts(line: Line) -> Sequence[str]:
    return [line] if isinstance(line, str) else line


@dataclass(frozen=True)
class Paragraph:
    line: Line


class Provisional(Paragraph):
    """A paragraph that a later approval outdates: the next step, or an earlier approval."""


@dataclass(frozen=True)
class Bullets:
    items: Sequence[Line]


@dataclass(frozen=True)
class Names:
    """Case ids or file names, run together after a label."""

    label: Line
    names: Sequence[str]
    holdout: int = 0

    @classmethod
    def of_cases(cls, label: str, ids: Sequence[str]) -> "Names":
        return cls(label, [CaseId(id) for id in named(ids)], count_stand_ins(ids))

    def remainder(self, shown: int) -> list[str]:
        """Return counts of what is not named, to end a list of the first `shown` names."""
        counts = []
        if len(self.names) > shown:
            counts.append(f"{len(self.names) - shown:,} more")
        if self.holdout:
            counts.append(f"{self.holdout:,} in the holdout")
        return counts


@dataclass(frozen=True)
class Table:
    header: Sequence[str]
    rows: Sequence[Sequence[Line]]


@dataclass(frozen=True)
class Verbatim:
    """Text whose lines stay as they are, such as a traceback or a command."""

    text: str


@dataclass(frozen=True)
class Diff:
    """Two whole texts, of which a format shows what differs. `diffs.comparable` makes them from JSON."""

    caption: str  # what is compared, such as `answer: base → head`
    before: str
    after: str
    is_glimpse: bool = False  # only its first changes are shown, and no caption


@dataclass(frozen=True)
class Plots:
    """Each rule's interval against its bar. Only the HTML report draws these."""

    rules: Sequence[Verdict]


@dataclass(frozen=True)
class Card:
    """One case, or one answer, as labelled fields under a title."""

    title: Line
    fields: Sequence[Field]
    diffs: Sequence[Diff] = ()


@dataclass(frozen=True)
class Cards:
    cards: Sequence[Card]
    total: int  # only the first few cases get a card


Block = Paragraph | Bullets | Names | Table | Verbatim | Diff | Plots | Cards


@dataclass(frozen=True)
class Fold:
    title: str  # our own words only
    blocks: Sequence[Block]
    is_provisional: bool = False  # an approval outdates it


@dataclass(frozen=True)
class Report:
    outcome: str
    heading: str  # what follows the outcome
    first_screen: Sequence[Block]
    folds: Sequence[Fold] = ()


@dataclass(frozen=True)
class SizeLimits:
    """How much of each list and each text a format shows."""

    rows: int
    cards: int
    characters: int


def clip(text: str, characters: int) -> str:
    """Shorten a text by leaving out its middle.

    Both ends stay, since a message ends with its fix and a traceback with its error.
    """
    if len(text) <= characters + 40:
        return text
    tail = characters // 3
    return f"{text[: characters - tail]} … [{len(text) - characters:,} more characters] … {text[-tail:]}"


def left_out(total: int, shown: int) -> str:
    """Return the sentence that ends a shortened list, or nothing if the list is whole."""
    if total <= shown:
        return ""
    return f"… and {total - shown:,} more, left out here."


def separated(names: Sequence[str]) -> list[str]:
    """Return a line of names with commas between them."""
    line: list[str] = []
    for name in names:
        line += [", ", name]
    return line[1:]


def verbatim(*texts: str) -> list[Block]:
    """Return a block for each text that is not blank."""
    return [Verbatim(text.strip("\n")) for text in texts if text.strip()]
