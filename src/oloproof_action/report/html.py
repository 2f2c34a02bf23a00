"""The whole result as one page that needs no network. The files in page/ give it its list of cases."""

import json
import re
import zlib
from base64 import b64encode
from collections.abc import Sequence, Set
from hashlib import sha256
from html import escape
from importlib.resources import files
from string import Template
from urllib.parse import urlencode

from msgspec import Struct

from oloproof_action.base.values import Json
from oloproof_action.records import Result, Trend
from oloproof_action.report import blocks, charts, diffs, history
from oloproof_action.report.blocks import Block, Line
from oloproof_action.report.outline import outline
from oloproof_action.report.page_data import page_data, plain
from oloproof_action.report.shown import as_shown
from oloproof_action.version import REPORT_MARK, VERSION

_SCRIPTS = ("text.js", "address.js", "case.js", "list.js")
_LARGE = 10_000_000  # characters of data, from which a browser is quicker to unpack than to read them
_MOST_NAMES = 200
_DIFF_TAGS = {"-": "del", "+": "ins", " ": "span"}


def render(result: Result, reveal_holdout: bool = False) -> str:
    result = as_shown(result, reveal_holdout)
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
    """Return the data as JSON that cannot end its element; or, if large, deflated in a JSON string."""
    text = json.dumps(data, ensure_ascii=False, separators=(",", ":"))
    if len(text) < _LARGE:
        return text.replace("<", "\\u003c")
    return json.dumps(b64encode(zlib.compress(text.encode())).decode())


def _asset(name: str) -> str:
    return files(__package__).joinpath("page", name).read_text(encoding="utf-8")


def _allowance(source: str) -> str:
    """Return the hash by which the browser runs our own style or script, and no other."""
    return f"'sha256-{b64encode(sha256(source.encode()).digest()).decode()}'"


def _text(text: str) -> str:
    return escape(plain(text))


def _link(content: str, **view: str) -> str:
    """Return a link to a view of the list of cases, as page/address.js reads it."""
    return f'<a href="#{escape(urlencode(view))}">{content}</a>'


class _Writer(Struct, frozen=True):
    """Writes blocks, with a link on each of the ids and slices that the list of cases holds."""

    ids: Set[str]
    slices: Set[str]
    lists: list[list[str]] = []  # the ids behind each "Show in the list" so far

    def fold(self, fold: blocks.Fold) -> str:
        return f"<details><summary>{fold.title}</summary>\n{self.all_of(fold.blocks)}</details>"

    def trend(self, trend: Trend | None) -> str:
        if trend is None or len(trend.points) < 2:
            return ""
        branch = trend.branch or "this branch"
        title = _text(f"Trend of {branch} ({len(trend.points):,} runs)")
        content = charts.of_trend(trend) + self._table(history.timeline(trend))
        opened = " open" if trend.slides else ""
        return f"<details{opened}><summary>{title}</summary>\n{content}</details>"

    def all_of(self, content: Sequence[Block]) -> str:
        return "\n".join(filter(None, map(self._block, content)))

    def _block(self, block: Block) -> str:
        match block:
            case blocks.Paragraph(line):
                return f"<p>{self._line(line)}</p>"
            case blocks.Bullets(items):
                listed = "".join(f"<li>{self._line(item)}</li>" for item in items)
                return f"<ul>{listed}</ul>"
            case blocks.Names():
                return self._names(block)
            case blocks.Table():
                return self._table(block)
            case blocks.Verbatim(text):
                return f"<pre>{_text(text)}</pre>"
            case blocks.Diff():
                return _diff(block)
            case blocks.Plots(rules):
                return charts.of_rules(rules)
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
        """Return a cell with its heading, which a phone shows beside it."""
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
        spans = []
        for index, piece in enumerate(re.split("`([^`]+)`", plain(part))):
            in_backticks = index % 2 == 1
            if in_backticks:
                spans.append(self._code(blocks.CaseId(piece)))
            else:
                spans.append(escape(piece))
        return "".join(spans)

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
    for sign, line in diffs.lines_of(diff):
        tag = _DIFF_TAGS[sign]
        rows.append(f"<{tag}>{sign} {_text(line)}</{tag}>")
    lines = "\n".join(rows)
    return f"<figure><figcaption>{_text(diff.caption)}</figcaption><pre>{lines}</pre></figure>"
