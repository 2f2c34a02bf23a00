"""The parts of a report, before it has a format.

Every string is plain text, which each format escapes in its own way.
"""

from collections.abc import Sequence

from msgspec import Struct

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


class Paragraph(Struct, frozen=True):
    line: Line


class Provisional(Paragraph, frozen=True):
    """A paragraph that a later approval outdates: the next step, or an earlier approval."""


class Bullets(Struct, frozen=True):
    items: Sequence[Line]


class Names(Struct, frozen=True):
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


class Table(Struct, frozen=True):
    header: Sequence[str]
    rows: Sequence[Sequence[Line]]


class Verbatim(Struct, frozen=True):
    """Text whose lines stay as they are, such as a traceback or a command."""

    text: str


class Diff(Struct, frozen=True):
    """Two whole texts, of which a format shows what differs. `diffs.comparable` makes them from JSON."""

    caption: str  # what is compared, such as `answer: base → head`
    before: str
    after: str
    is_glimpse: bool = False  # only its first changes are shown, and no caption


class Plots(Struct, frozen=True):
    """Each rule's interval against its bar. Only the HTML report draws these."""

    rules: Sequence[Verdict]


class Card(Struct, frozen=True):
    """One case, or one answer, as labelled fields under a title."""

    title: Line
    fields: Sequence[Field]
    diffs: Sequence[Diff] = ()


class Cards(Struct, frozen=True):
    cards: Sequence[Card]
    total: int  # only the first few cases get a card


Block = Paragraph | Bullets | Names | Table | Verbatim | Diff | Plots | Cards


class Fold(Struct, frozen=True):
    title: str  # our own words only
    blocks: Sequence[Block]
    is_provisional: bool = False  # an approval outdates it


class Report(Struct, frozen=True):
    outcome: str
    heading: str  # what follows the outcome
    first_screen: Sequence[Block]
    folds: Sequence[Fold] = ()


class SizeLimits(Struct, frozen=True):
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
    start = text[: characters - tail]
    omitted = len(text) - characters
    return f"{start} … [{omitted:,} more characters] … {text[-tail:]}"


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
