"""The pull request's comment, in GitHub's Markdown."""

import re
from collections.abc import Iterator, Sequence
from urllib.parse import quote

from oloproof_action.records import Approval, Result
from oloproof_action.report import blocks, rules, sentences
from oloproof_action.report.blocks import Block, Line, Report, Room, clip, left_out
from oloproof_action.report.outline import outline
from oloproof_action.version import REPORT_MARK, VERSION
from oloproof_action.wording import inert

SYMBOLS = {"PASS": "✅", "FAIL": "❌", "INSUFFICIENT_EVIDENCE": "🟡", "MANUAL_REVIEW": "🔍"}
NO_DECISION = "⚠️"

# Tried in turn until the comment fits.
_ROOMS = (Room(40, 20, 600), Room(20, 10, 400), Room(10, 4, 300), Room(4, 2, 120), Room(2, 1, 40))
_MOST_PLOTS = 3

# GitHub finds mentions, references, links, emoji and formulas after it has removed backslashes.
# Only code stops it, so a word that could be one of them is set as code.
_LIVE = re.compile(r"@|#\d|gh-\d|//|www\.|\.[^\W\d_]{2}|[0-9a-f]{7}|:[\w+-]+:|\$(?!\d)", re.IGNORECASE)
_WORD = re.compile(r"(?<!\S)(\(?)`([^`]+)`([.,;:)]*)(?!\S)|\S+")
_MARKUP = re.compile(r"[\\`*\[\]~]|<(?!$)|&(?=[#\w])|(?<![^\W_])_|_(?![^\W_])")
_BLOCK_START = re.compile(
    r"^(\d+(?=[.)](?: |$))|(?=[#>+=/-]))"
)  # a list, a heading, a quote or a bot command


def marker(name: str) -> str:
    return f"<!-- {REPORT_MARK} {quote(name, safe=' /()', errors='replace')} -->"


def code(value: str) -> str:
    """Users' text as inline code, on one line."""
    value = _defused(value).replace("\n", " ↵ ")
    if not value.strip():
        return "*(empty)*"
    ticks = _longer_than_backticks_in(value, 1)
    padding = " " if value[0] in "` " or value[-1] in "` " else ""
    return f"{ticks}{padding}{value}{padding}{ticks}"


def text(value: str) -> str:
    """Users' text as prose, on one line."""
    return _BLOCK_START.sub(r"\1\\", _prose(value).strip())


def _prose(value: str) -> str:
    def word(match: re.Match[str]) -> str:
        if match[2]:
            return match[1] + code(match[2]) + match[3]
        if not _LIVE.search(match[0]):
            return _MARKUP.sub(r"\\\g<0>", match[0])
        core = match[0].lstrip("('\"").rstrip(".,;:)'\"")
        before, _, after = match[0].partition(core)
        return before + code(core) + after

    return _WORD.sub(word, re.sub(r"\s+", " ", _defused(value)))


def _defused(value: str) -> str:
    value = inert(value).replace(REPORT_MARK, REPORT_MARK.replace(":", ": "))
    return re.sub("`{30}(?=`)", r"\g<0> ", value)  # GitHub's parser gives up on very long delimiters


def _longer_than_backticks_in(value: str, at_least: int) -> str:
    return "`" * max([at_least, *(len(run) + 1 for run in re.findall("`+", value))])


def render(
    result: Result,
    *,
    name: str = "oloproof",
    on_github: bool = False,
    run_url: str | None = None,
    reveal_holdout: bool = False,
    limit: int = 60_000,
) -> str:
    """At most `limit` bytes of UTF-8. The marker and the decision stay whatever the limit."""
    report = outline(result, on_github=on_github, reveal_holdout=reveal_holdout, cards=_ROOMS[0].cards)
    suite = "" if name == "oloproof" else f" · {code(clip(name, 60))}"
    symbol = SYMBOLS.get(report.outcome, NO_DECISION)
    top = f"{marker(name)}\n## {symbol} {report.outcome} · {report.consequence}{suite}"
    link = f" · [Run and full report]({quote(run_url, safe=':/?=&%#')})" if run_url else ""
    footer = f"<sub>oloproof-action {VERSION}{link}</sub>"
    for body in _ever_shorter(report, sentences.headline(result)):
        comment = "\n\n".join([top, *body, footer]) + "\n"
        if len(comment.encode()) <= limit:
            return comment
    return top + "\n"


def _ever_shorter(report: Report, headline: str) -> Iterator[list[str]]:
    for room in _ROOMS:
        folded = [
            f"<details><summary>{section.title}</summary>\n\n"
            + "\n\n".join(_blocks(section.blocks, room))
            + "\n\n</details>"
            for section in report.sections
        ]
        yield [*_blocks(report.first_screen, room), *(["\n".join(folded)] if folded else [])]
    titles = "; ".join(section.title for section in report.sections)
    yield [*_blocks(report.first_screen, _ROOMS[-1]), f"Left out for lack of room: {titles}."]
    yield [f"**{headline}** The rest is left out for lack of room."]


def with_approval(comment: str, approval: Approval, outcome: str) -> str:
    """A posted comment as it reads once approved: the same decision, and no next step."""
    paragraphs = comment.replace("\r\n", "\n").split("\n\n")
    top = paragraphs[0].replace(sentences.BLOCKED, sentences.approved(outcome), 1)
    stale = (f"**{sentences.NEXT_STEP}**", f"**{sentences.APPROVED}**")
    kept = [part for part in paragraphs[1:] if "\n" in part or not part.startswith(stale)]
    return "\n\n".join([top, _line(sentences.approval(approval), _ROOMS[0]), *kept])


def _line(line: Line, room: Room) -> str:
    def span(part: str) -> str:
        if isinstance(part, blocks.Mark):
            return SYMBOLS[part]
        short = clip(part, room.characters)
        if isinstance(part, blocks.Code):
            return code(short)
        return f"**{_prose(short).strip()}**" if isinstance(part, blocks.Strong) else _prose(short)

    return "".join(map(span, line)).strip()


def _start(line: Line, room: Room) -> str:
    """A line that opens a paragraph or a list item, where it could pass for a heading or a list."""
    return _BLOCK_START.sub(r"\1\\", _line(line, room))


def _fenced(value: str) -> str:
    value = _defused(value)
    fence = _longer_than_backticks_in(value, 3)
    return f"{fence}text\n{value}\n{fence}"


def _blocks(some: Sequence[Block], room: Room) -> list[str]:
    return [part for block in some for part in _block(block, room) if part]


def _block(block: Block, room: Room) -> Iterator[str]:
    match block:
        case blocks.Paragraph(line):
            yield _start(line, room)
        case blocks.Bullets(items):
            yield "\n".join(f"- {_start(item, room)}" for item in items[: room.rows])
            yield left_out(len(items), room.rows)
        case blocks.Names(label, names):
            listed = [code(clip(name, room.characters // 4)) for name in names[: room.rows]]
            yield f"{_line(label, room)} {', '.join(listed + blocks.unnamed(block, room.rows))}"
        case blocks.Table(header, rows):
            cells = [[_line(cell, room).replace("|", "\\|") for cell in row] for row in rows[: room.rows]]
            yield "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *cells))
            yield left_out(len(rows), room.rows)
        case blocks.Verbatim(value):
            yield _fenced(clip(value, room.characters * 5))
        case blocks.Plots(plots):
            drawn = [
                "\n".join([" ".join(clip(p.label, 40).split()), *rules.draw(p)]) for p in plots[:_MOST_PLOTS]
            ]
            yield _fenced("\n".join(drawn))
            yield f"<sub>{rules.PLOT_KEY}</sub>"
        case blocks.Cards(cards, total):
            for card in cards[: room.cards]:
                most = room.rows + 4  # the input, the expectation and both outputs always fit
                fields = [f"- {label}: {_line(value, room)}" for label, value in card.fields[:most]]
                yield "\n".join([f"#### {_line(card.title, room)}", *fields])
                yield left_out(len(card.fields), most)
            yield left_out(total, room.cards)
