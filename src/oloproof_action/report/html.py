"""The whole result as one page that needs no network. The files in page/ give it its list of cases."""

import json
import re
import zlib
from base64 import b64encode
from collections.abc import Sequence, Set
from dataclasses import dataclass, field
from hashlib import sha256
from html import escape
from importlib.resources import files
from string import Template
from urllib.parse import urlencode

from oloproof_action.base.values import Json
from oloproof_action.records import Result, Trend
from oloproof_action.report import blocks, diffs, trend_chart
from oloproof_action.report.blocks import Block, Line, Plot
from oloproof_action.report.holdout import conceal
from oloproof_action.report.outline import outline
from oloproof_action.report.page_data import page_data, plain
from oloproof_action.version import REPORT_MARK, VERSION

_SCRIPTS = ("text.js", "address.js", "case.js", "list.js")
_LARGE = 10_000_000  # characters of data, from which a browser is quicker to unpack than to read them
_MOST_NAMES = 200
_MOST_PLOTS = 50
_KEY = "The dot is the measurement. The truth may lie anywhere on the line, so all of the line must pass."
_DIFF_TAGS = {"-": "del", "+": "ins", " ": "span"}


def render(result: Result, reveal_holdout: bool = False) -> str:
    result = conceal(result, reveal_holdout)
    report = outline(result, on_github=False, most_cards=0, whole=True)
    data = page_data(result)
    writer = _Writer(
        ids={row["id"] for row in data["cases"]},
        slices={name for row in data["cases"] for name in row["slices"]},
    )
    style = _asset("style.css")
    script = "\n".join(['"use strict";', *map(_asset, _SCRIPTS)])
    return Template(_asset("index.html")).substitute(
        mark=REPORT_MARK,
        version=VERSION,
        policy=f"default-src 'none'; style-src {_allowance(style)}; script-src {_allowance(script)}",
        style=style,
        script=script,
        project=_text(result.evidence.subject.project or "Oloproof"),
        outcome=report.outcome,
        heading=report.heading,
        first_screen=writer.all_of(report.first_screen),
        folds="\n".join([*map(writer.fold, report.folds), writer.trend(result.trend)]),
        data=_embedded(data | {"lists": writer.lists}),
    )


def _embedded(data: Json) -> str:
    """The data as JSON that cannot end its element. If it is large, as a JSON string of it deflated."""
    text = json.dumps(data, ensure_ascii=False, separators=(",", ":"))
    if len(text) < _LARGE:
        return text.replace("<", "\\u003c")
    return json.dumps(b64encode(zlib.compress(text.encode())).decode())


def _asset(name: str) -> str:
    return files(__package__).joinpath("page", name).read_text(encoding="utf-8")


def _allowance(source: str) -> str:
    """The hash by which the browser runs our own style or script, and no other."""
    return f"'sha256-{b64encode(sha256(source.encode()).digest()).decode()}'"


def _text(text: str) -> str:
    return escape(plain(text))


def _link(content: str, **view: str) -> str:
    """A link to a view of the list of cases, as page/address.js reads it."""
    return f'<a href="#{escape(urlencode(view))}">{content}</a>'


@dataclass(frozen=True)
class _Writer:
    """Writes blocks, with a link on each of the ids and slices that the list of cases holds."""

    ids: Set[str]
    slices: Set[str]
    lists: list[list[str]] = field(default_factory=list)  # the ids behind each "Show in the list" so far

    def fold(self, fold: blocks.Fold) -> str:
        return f"<details><summary>{fold.title}</summary>\n{self.all_of(fold.blocks)}</details>"

    def trend(self, trend: Trend | None) -> str:
        if trend is None or len(trend.points) < 2:
            return ""
        title = _text(f"Trend of {trend.branch or 'this branch'} ({len(trend.points):,} runs)")
        key = f'<p class="quiet">{trend_chart.KEY}</p>'
        content = trend_chart.charts(trend) + key + self._table(trend_chart.table(trend))
        opened = " open" if trend.slides else ""
        return f"<details{opened}><summary>{title}</summary>\n{content}</details>"

    def all_of(self, content: Sequence[Block]) -> str:
        return "\n".join(map(self._block, content))

    def _block(self, block: Block) -> str:
        match block:
            case blocks.Paragraph(line):
                return f"<p>{self._line(line)}</p>"
            case blocks.Bullets(items):
                return "<ul>" + "".join(f"<li>{self._line(item)}</li>" for item in items) + "</ul>"
            case blocks.Names():
                return self._names(block)
            case blocks.Table():
                return self._table(block)
            case blocks.Verbatim(text):
                return f"<pre>{_text(text)}</pre>"
            case blocks.Diff():
                return _diff(block)
            case blocks.Plots():
                figures = "".join(map(_plot, block.plots[:_MOST_PLOTS]))
                more = blocks.left_out(len(block.plots), _MOST_PLOTS)
                return f'{figures}<p class="quiet">{_KEY} {more}</p>'
            case blocks.Cards():
                return ""  # the list of cases shows each of them in full

    def _names(self, block: blocks.Names) -> str:
        listed = [self._code(name) for name in block.names[:_MOST_NAMES]]
        listed += block.remainder(_MOST_NAMES)
        names = f"{self._line(block.label)} {', '.join(listed)}"
        ids = [plain(name) for name in block.names if isinstance(name, blocks.CaseId)]
        if len(ids) > 1:
            self.lists.append(ids)
            names += " · " + _link("Show in the list", list=str(len(self.lists)))
        return f"<p>{names}</p>"

    def _table(self, table: blocks.Table) -> str:
        headings = [_text(heading) for heading in table.header]
        rows = []
        for row in table.rows:
            cells = (self._cell(heading, cell) for heading, cell in zip(headings, row, strict=True))
            rows.append(f"<tr>{''.join(cells)}</tr>\n")
        head = "".join(f'<th scope="col">{heading}</th>' for heading in headings)
        return f"<table><thead><tr>{head}</tr></thead><tbody>{''.join(rows)}</tbody></table>"

    def _cell(self, heading: str, cell: Line) -> str:
        """A cell carries its heading, which a phone shows beside it."""
        content = self._line(cell)
        return f'<td data-heading="{heading}"><span>{content}</span></td>' if content else "<td></td>"

    def _line(self, line: Line) -> str:
        return "".join(map(self._span, blocks.parts(line)))

    def _span(self, part: str) -> str:
        if isinstance(part, blocks.Mark):
            return f'<span class="badge {part}">{part}</span>'
        if isinstance(part, blocks.Code):
            return self._code(part)
        if isinstance(part, blocks.Strong):
            return f"<strong>{_text(part)}</strong>"
        pieces = re.split("`([^`]+)`", plain(part))  # every second one stood in backticks
        pieces[0::2] = map(escape, pieces[0::2])
        pieces[1::2] = [self._code(blocks.CaseId(piece)) for piece in pieces[1::2]]
        return "".join(pieces)

    def _code(self, name: str) -> str:
        text = plain(name)
        code = f"<code>{escape(text)}</code>"
        if isinstance(name, blocks.CaseId) and text in self.ids:
            return _link(code, case=text)
        if text in self.slices:
            return _link(code, slice=text)
        return code


def _diff(diff: blocks.Diff) -> str:
    rows = []
    for line in diffs.lines_of(diff):
        tag = _DIFF_TAGS[line.sign]
        rows.append(f"<{tag}>{line.sign} {_text(line.text)}</{tag}>")
    lines = "\n".join(rows)
    return f"<figure><figcaption>{_text(diff.caption)}</figcaption><pre>{lines}</pre></figure>"


def _plot(plot: Plot) -> str:
    low, high = plot.minimum or 0, plot.maximum or 1
    shapes = [f'<rect class="passes" x="{low:.2%}" width="{high - low:.2%}" height="44"/>']
    if plot.minimum is not None:
        shapes.append(_bar(plot.minimum, left="fails", right="passes"))
    if plot.maximum is not None:
        shapes.append(_bar(plot.maximum, left="passes", right="fails"))
    lower, upper = plot.lower or 0, plot.upper or 1
    shapes.append(f'<line class="span" x1="{lower:.2%}" x2="{upper:.2%}" y1="16" y2="16"/>')
    if plot.estimate is not None:
        shapes.append(f'<circle cx="{plot.estimate:.2%}" cy="16" r="7"/>')
    caption = f"<figcaption><strong>{_text(plot.label)}:</strong> {plot.caption}</figcaption>"
    svg = f'<svg width="100%" height="44" aria-hidden="true">{"".join(shapes)}</svg>'
    return f'<figure class="{plot.decision}">{caption}{svg}</figure>'


def _bar(position: float, left: str, right: str) -> str:
    x = f"{position:.2%}"
    return (
        f'<line class="bar" x1="{x}" x2="{x}" y2="44"/>'
        f'<text x="{x}" dx="-6" y="39" text-anchor="end">{left}</text>'
        f'<text x="{x}" dx="6" y="39">{right}</text>'
    )
