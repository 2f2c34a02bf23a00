"""The report for a terminal or a CI log, laid out by Rich."""

import re
from collections.abc import Sequence
from io import StringIO

import rich.table
from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from oloproof_action.base.text import printable, safe_to_log
from oloproof_action.records import Result, Trial
from oloproof_action.report import blocks, diffs
from oloproof_action.report.blocks import Block, Line, Report, SizeLimits, clip, left_out
from oloproof_action.report.outline import outline
from oloproof_action.report.shown import as_shown

_PROSE_WIDTH = 100
_TABLE_WIDTH = 200  # a row is easier to read, and to search a log for, on one line
_SCREEN_HEIGHT = 40
_LIMITS = SizeLimits(rows=12, cards=5, characters=500)
_TRIAL_LIMITS = SizeLimits(rows=200, cards=25, characters=2_000)  # its cases are all that was asked for
_SYMBOLS = {"PASS": "✓", "FAIL": "✗", "INSUFFICIENT_EVIDENCE": "?", "MANUAL_REVIEW": "!"}
_COLOURS = {"PASS": "green", "FAIL": "red", "INSUFFICIENT_EVIDENCE": "yellow", "MANUAL_REVIEW": "magenta"}
_DIFF_COLOURS = {"-": "red", "+": "green", " ": "dim"}
_CODE = re.compile(r"`[^`\n]{1,100}`")
_HELD_SPACE = "\udfff"  # at which no line breaks. No printable text has it.


def render(result: Result, reveal_holdout: bool = False, colour: bool = False) -> str:
    result = as_shown(result, reveal_holdout)
    limits = _TRIAL_LIMITS if isinstance(result.ending, Trial) else _LIMITS
    report = outline(result, on_github=False, most_cards=limits.cards)
    text = write(report, limits, colour)
    if text.count("\n") > _SCREEN_HEIGHT:  # the decision has scrolled away
        heading_alone = Report(report.outcome, report.heading, [])
        text += "\n" + write(heading_alone, limits, colour)
    return text


def write(report: Report, limits: SizeLimits, colour: bool) -> str:
    """Return any report as lines that a CI runner cannot take for commands."""
    printer = _Printer(limits, colour)
    printer.report(report)
    lines = printer.output.getvalue().removesuffix("\n").split("\n")
    return "".join(safe_to_log(line).rstrip() + "\n" for line in lines)


class _Printer:
    """Prints blocks. Rich is given only Text objects, in which it looks for no markup."""

    def __init__(self, limits: SizeLimits, colour: bool) -> None:
        self.limits = limits
        self.output = StringIO()
        # All that Rich would take from the environment is given, so a report reads the same everywhere.
        self.console = Console(
            file=self.output,
            width=_TABLE_WIDTH,
            height=_SCREEN_HEIGHT,
            color_system="standard" if colour else None,
            no_color=False,
            force_jupyter=False,
            legacy_windows=False,
        )

    def report(self, report: Report) -> None:
        tint = _COLOURS.get(report.outcome, "cyan")
        heading = [report.outcome, " · ", report.heading]
        self._unwrapped(self._text(heading, f"bold {tint}"))
        if report.first_screen:
            self.console.line()
            self._spaced(report.first_screen)
        for fold in report.folds:
            self.console.line()
            title = f"── {fold.title} ".ljust(_PROSE_WIDTH // 2, "─")
            self._unwrapped(Text(title, "bold"))
            self._spaced(fold.blocks)

    def _spaced(self, content: Sequence[Block | blocks.Card]) -> None:
        """Print blocks or cards with a blank line between them."""
        drawn = [block for block in content if not isinstance(block, blocks.Plots)]
        for index, block in enumerate(drawn):
            if index:
                self.console.line()
            self._block(block)

    def _block(self, block: Block | blocks.Card) -> None:
        limits = self.limits
        match block:
            case blocks.Paragraph(line):
                self._wrapped(self._text(line))
            case blocks.Bullets(items):
                for item in items[: limits.rows]:
                    self._wrapped(self._text(item), prefix="  - ")
                self._left_out(len(items), limits.rows)
            case blocks.Names(label, names):
                listed = [self._text(name).plain for name in names[: limits.rows]]
                listed += block.remainder(limits.rows)
                self._wrapped(self._text(label) + f" {', '.join(listed)}")
            case blocks.Table():
                self._table(block)
            case blocks.Verbatim(text):
                for line in printable(clip(text, limits.characters * 8)).split("\n"):
                    self._unwrapped(Text(f"  {line}"))
            case blocks.Diff():
                self._diff(block)
            case blocks.Cards(cards, total):
                self._spaced(cards[: limits.cards])
                self._left_out(total, limits.cards)
            case blocks.Card(title, fields, changed):
                self._unwrapped(self._text(title, "bold"))
                for label, value in fields:
                    self._wrapped(self._text(value, newline="\n"), prefix=f"  {label:<10} ")
                for diff in changed:
                    self._diff(diff)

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
        for sign, line in diffs.excerpt(block, self.limits):
            coloured = Text.assemble((printable(line), _DIFF_COLOURS[sign]))
            self._wrapped(coloured, prefix=f"  {sign} ")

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
        """Print prose under a hanging prefix. What may be copied stays whole: code, and a long word."""
        text.plain = _CODE.sub(lambda code: code[0].replace(" ", _HELD_SPACE), text.plain)
        longest_word = max(map(cell_len, text.plain.split()), default=0)
        width = max(_PROSE_WIDTH - len(prefix), longest_word)
        for line in text.wrap(self.console, width):
            line.rstrip()
            line.plain = line.plain.replace(_HELD_SPACE, " ")
            self._unwrapped(Text(prefix) + line)
            prefix = " " * len(prefix)

    def _unwrapped(self, text: Text) -> None:
        self.console.print(text, soft_wrap=True)


def _colour_of(cell: Line) -> str:
    """Return the colour of the decision that a cell holds, if any."""
    for part in blocks.parts(cell):
        if isinstance(part, blocks.Mark):
            return _COLOURS[part]
    return ""
