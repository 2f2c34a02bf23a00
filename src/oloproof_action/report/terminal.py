"""The report for a terminal or a CI log, laid out by Rich."""

from io import StringIO

import rich.table
from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from oloproof_action.base.text import printable, safe_to_log
from oloproof_action.records import Result, Trial
from oloproof_action.report import blocks, diffs
from oloproof_action.report.blocks import Block, Line, Report, SizeLimits, clip, left_out
from oloproof_action.report.holdout import conceal
from oloproof_action.report.outline import outline

_PROSE_WIDTH = 100
_TABLE_WIDTH = 200  # a row is easier to read, and to search a log for, on one line
_SCREEN_HEIGHT = 40
_LIMITS = SizeLimits(rows=12, cards=5, characters=500)
_TRIAL_LIMITS = SizeLimits(rows=200, cards=25, characters=2_000)  # its cases are all that was asked for
_SYMBOLS = {"PASS": "✓", "FAIL": "✗", "INSUFFICIENT_EVIDENCE": "?", "MANUAL_REVIEW": "!"}
_COLOURS = {"PASS": "green", "FAIL": "red", "INSUFFICIENT_EVIDENCE": "yellow", "MANUAL_REVIEW": "magenta"}
_DIFF_COLOURS = {"-": "red", "+": "green", " ": "dim"}


def render(result: Result, reveal_holdout: bool = False, colour: bool = False) -> str:
    result = conceal(result, reveal_holdout)
    limits = _TRIAL_LIMITS if isinstance(result.ending, Trial) else _LIMITS
    report = outline(result, on_github=False, most_cards=limits.cards)
    text = write(report, limits, colour)
    if text.count("\n") > _SCREEN_HEIGHT:  # the decision has scrolled away
        heading = Report(report.outcome, report.heading, [], [])
        text += "\n" + write(heading, _LIMITS, colour)
    return text


def write(report: Report, limits: SizeLimits, colour: bool) -> str:
    """Returns any report as lines that a CI runner cannot take for commands."""
    output = StringIO()
    # All that Rich would take from the environment is given, so a report reads the same everywhere.
    console = Console(
        file=output,
        width=_TABLE_WIDTH,
        height=_SCREEN_HEIGHT,
        color_system="standard" if colour else None,
        no_color=False,
        force_jupyter=False,
        legacy_windows=False,
    )
    _Printer(console, limits).report(report)
    lines = output.getvalue().removesuffix("\n").split("\n")
    return "".join(safe_to_log(line).rstrip() + "\n" for line in lines)


class _Printer:
    """Prints blocks. Rich is given only Text objects, in which it looks for no markup."""

    def __init__(self, console: Console, limits: SizeLimits) -> None:
        self.console = console
        self.limits = limits

    def report(self, report: Report) -> None:
        tint = _COLOURS.get(report.outcome, "cyan")
        self._unwrapped(self._text([report.outcome, " · ", report.heading], f"bold {tint}"))
        for block in report.first_screen:
            self.console.line()
            self._block(block)
        for fold in report.folds:
            self.console.line()
            self._unwrapped(Text(f"── {fold.title} ".ljust(_PROSE_WIDTH // 2, "─"), "bold"))
            for index, block in enumerate(fold.blocks):
                if index:
                    self.console.line()
                self._block(block)

    def _block(self, block: Block) -> None:
        match block:
            case blocks.Paragraph(line):
                self._wrapped(self._text(line))
            case blocks.Bullets(items):
                for item in items[: self.limits.rows]:
                    self._wrapped(self._text(item), prefix="  - ")
                self._left_out(len(items), self.limits.rows)
            case blocks.Names():
                self._names(block)
            case blocks.Table():
                self._table(block)
            case blocks.Verbatim(text):
                for text_line in printable(clip(text, self.limits.characters * 8)).split("\n"):
                    self._unwrapped(Text(f"  {text_line}"))
            case blocks.Diff():
                self._diff(block)
            case blocks.Cards(cards, total):
                for index, card in enumerate(cards[: self.limits.cards]):
                    if index:
                        self.console.line()
                    self._card(card)
                self._left_out(total, self.limits.cards)

    def _names(self, block: blocks.Names) -> None:
        names = [self._text(name).plain for name in block.names[: self.limits.rows]]
        listed = ", ".join(names + block.remainder(self.limits.rows))
        self._wrapped(self._text(block.label) + f" {listed}")

    def _table(self, block: blocks.Table) -> None:
        table = rich.table.Table(box=None, padding=(0, 0, 0, 2), header_style=None)
        for heading in block.header:
            table.add_column(self._text(heading, "dim"), overflow="fold")
        for row in block.rows[: self.limits.rows]:
            colour = _colour_of(row[0])
            table.add_row(*(self._text(cell, colour) for cell in row))
        self.console.print(table)
        self._left_out(len(block.rows), self.limits.rows)

    def _diff(self, block: blocks.Diff) -> None:
        if not block.is_glimpse:
            self._wrapped(self._text([f"@@ {block.caption} @@"], "dim"), prefix="  ")
        for line in diffs.excerpt(block, self.limits):
            text = Text.assemble((printable(line.text), _DIFF_COLOURS[line.sign]))
            self._wrapped(text, prefix=f"  {line.sign} ")

    def _card(self, card: blocks.Card) -> None:
        self._unwrapped(self._text(card.title, "bold"))
        for label, value in card.fields:
            self._wrapped(self._text(value, newline="\n"), prefix=f"  {label:<10} ")
        for diff in card.diffs:
            self._diff(diff)

    def _left_out(self, total: int, shown: int) -> None:
        if total > shown:
            self._unwrapped(Text(left_out(total, shown), "dim"))

    def _text(self, line: Line, style: str = "", newline: str = " ") -> Text:
        parts = [self._span(part) for part in blocks.parts(line)]
        plain = "".join(parts).replace("\n", newline).expandtabs(4).strip()
        return Text.assemble((plain, style))

    def _span(self, part: str) -> str:
        if isinstance(part, blocks.Mark):
            return _SYMBOLS[part]
        return printable(clip(part, self.limits.characters))

    def _wrapped(self, text: Text, prefix: str = "") -> None:
        """Prints prose under a hanging prefix. A long word, such as a path to copy, stays whole."""
        longest_word = max(map(cell_len, text.plain.split()), default=0)
        for line in text.wrap(self.console, max(_PROSE_WIDTH - len(prefix), longest_word)):
            line.rstrip()
            self._unwrapped(Text(prefix) + line)
            prefix = " " * len(prefix)

    def _unwrapped(self, text: Text) -> None:
        self.console.print(text, soft_wrap=True)


def _colour_of(cell: Line) -> str:
    """The colour of the decision that a cell holds, if any."""
    for part in blocks.parts(cell):
        if isinstance(part, blocks.Mark):
            return _COLOURS[part]
    return ""
