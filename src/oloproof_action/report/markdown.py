"""The pull request's comment, in GitHub's Markdown."""

import re
import textwrap
from collections.abc import Iterator, Sequence
from urllib.parse import quote

from oloproof_action.records import Approval, Result
from oloproof_action.report import blocks, diffs, first_screen, headings, provenance
from oloproof_action.report.blocks import Block, Line, Report, SizeLimits, clip, left_out
from oloproof_action.report.escaping import code, fenced, opening, prose, text
from oloproof_action.report.outline import outline
from oloproof_action.report.shown import as_shown
from oloproof_action.version import REPORT_MARK, VERSION

__all__ = ["code", "marker", "render", "text", "with_approval"]

_SYMBOLS = {"PASS": "✅", "FAIL": "❌", "INSUFFICIENT_EVIDENCE": "❔", "MANUAL_REVIEW": "🔍"}
_NO_DECISION = "⚠️"

# Tried in turn until the comment fits.
_LIMITS = (
    SizeLimits(rows=40, cards=20, characters=600),
    SizeLimits(rows=20, cards=10, characters=400),
    SizeLimits(rows=10, cards=4, characters=300),
    SizeLimits(rows=4, cards=2, characters=120),
    SizeLimits(rows=2, cards=1, characters=40),
)
# A pair of these hidden lines encloses what an approval outdates. Users' text cannot hold REPORT_MARK.
_PROVISIONAL = f"<!-- {REPORT_MARK}:provisional -->"
_PROVISIONAL_PART = re.compile(f"{_PROVISIONAL}.*?{_PROVISIONAL}\n+", re.DOTALL)
_DIFF_WIDTH = 96  # GitHub scrolls a longer line of code out of view


def marker(name: str) -> str:
    """Return the hidden first line by which the bot finds a suite's comment again."""
    return f"<!-- {REPORT_MARK} {quote(name, safe=' /()', errors='replace')} -->"


def render(
    result: Result,
    *,
    name: str = "oloproof",
    on_github: bool = False,
    run_url: str | None = None,
    report_url: str | None = None,
    reveal_holdout: bool = False,
    limit: int = 60_000,
) -> str:
    """Return the comment in at most `limit` bytes. The marker and the decision stay whatever the limit."""
    result = as_shown(result, reveal_holdout)
    report = outline(result, on_github=on_github, most_cards=_LIMITS[0].cards)
    heading = _heading(report, name)
    footer = _footer(provenance.bill(result.evidence.spending), run_url, report_url)
    for body in _ever_shorter_bodies(report):
        comment = "\n\n".join([heading, *body, footer]) + "\n"
        if len(comment.encode()) <= limit:
            return comment
    return heading + "\n"


def with_approval(comment: str, approval: Approval, outcome: str) -> str:
    """Return a posted comment as it reads once approved: the same decision, and no way forward.

    The job that answers an approval has only the comment, and not the result behind it.
    """
    top, _, body = comment.replace("\r\n", "\n").partition("\n\n")
    # The last of a heading's own parts tells what becomes of the merge. A suite's name follows as code.
    own_parts, separator, name = top.partition(" · `")
    title = own_parts.rpartition(" · ")[0]
    heading = f"{title} · {headings.approved(outcome)}{separator}{name}"
    approved = _paragraphs([first_screen.approval(approval)], _LIMITS[0])
    return "\n\n".join([heading, *approved, _PROVISIONAL_PART.sub("", body)])


def _heading(report: Report, name: str) -> str:
    symbol = _SYMBOLS.get(report.outcome, _NO_DECISION)
    title = f"## {symbol} {report.outcome} · {report.heading}"
    if name != "oloproof":
        title += f" · {code(clip(name, 60))}"
    return f"{marker(name)}\n{title}"


def _footer(bill: str, run_url: str | None, report_url: str | None) -> str:
    parts = [bill] if bill else []
    for label, url in (("full report", report_url), ("run", run_url)):
        if url:
            parts.append(f"[{label}]({quote(url, safe=':/?=&%#')})")
    parts.append(f"oloproof-action {VERSION}")
    return f"<sub>{' · '.join(parts)}</sub>"


def _ever_shorter_bodies(report: Report) -> Iterator[list[str]]:
    for limits in _LIMITS:
        body = _paragraphs(report.first_screen, limits)
        if report.folds:
            body.append("\n".join(_folded(fold, limits) for fold in report.folds))
        yield body
    titles = "; ".join(fold.title for fold in report.folds)
    shortest = _paragraphs(report.first_screen, _LIMITS[-1])
    yield [*shortest, f"Left out for lack of room: {titles}."]
    yield ["The rest is left out for lack of room."]


def _folded(fold: blocks.Fold, limits: SizeLimits) -> str:
    summary = f"<details><summary>{fold.title}</summary>"
    folded = "\n\n".join([summary, *_paragraphs(fold.blocks, limits), "</details>"])
    return _provisional(folded) if fold.is_provisional else folded


def _provisional(markdown: str) -> str:
    return f"{_PROVISIONAL}\n{markdown}\n{_PROVISIONAL}"


def _paragraphs(content: Sequence[Block], limits: SizeLimits) -> list[str]:
    paragraphs: list[str] = []
    for block in content:
        paragraphs += filter(None, _block(block, limits))
    return paragraphs


def _block(block: Block, limits: SizeLimits) -> Iterator[str]:
    match block:
        case blocks.Provisional(line):
            yield _provisional(_line(line, limits))
        case blocks.Paragraph(line):
            yield opening(_line(line, limits))
        case blocks.Bullets(items):
            lines = [_line(item, limits) for item in items[: limits.rows]]
            yield "\n".join(f"- {opening(line)}" for line in lines)
            yield left_out(len(items), limits.rows)
        case blocks.Names(label, names):
            characters = limits.characters // 4
            listed = [code(clip(name, characters)) for name in names[: limits.rows]]
            listed += block.remainder(limits.rows)
            yield f"{_line(label, limits)} {', '.join(listed)}"
        case blocks.Table():
            yield _table(block, limits)
            yield left_out(len(block.rows), limits.rows)
        case blocks.Verbatim(value):
            yield fenced(clip(value, limits.characters * 5))
        case blocks.Diff():
            yield _diff(block, limits)
        case blocks.Cards(cards, total):
            for card in cards[: limits.cards]:
                yield from _card(card, limits)
            yield left_out(total, limits.cards)


def _table(table: blocks.Table, limits: SizeLimits) -> str:
    rows = [table.header, ["---"] * len(table.header)]
    for row in table.rows[: limits.rows]:
        rows.append([_line(cell, limits).replace("|", "\\|") for cell in row])
    return "\n".join(f"| {' | '.join(cells)} |" for cells in rows)


def _diff(diff: blocks.Diff, limits: SizeLimits) -> str:
    caption = " ".join(clip(diff.caption, limits.characters).split())
    rows = [] if diff.is_glimpse else [f"@@ {caption} @@"]
    for sign, line in diffs.excerpt(diff, limits):
        for piece in textwrap.wrap(line, _DIFF_WIDTH, break_on_hyphens=False) or [""]:
            rows.append(f"{sign} {piece}")
    return fenced("\n".join(rows), "diff")


def _card(card: blocks.Card, limits: SizeLimits) -> Iterator[str]:
    most = limits.rows + 6  # the input, the expectation and the leading criterion always fit
    lines = [f"#### {_line(card.title, limits)}"]
    for label, value in card.fields[:most]:
        lines.append(f"- {label}: {_line(value, limits)}")
    yield "\n".join(lines)
    yield left_out(len(card.fields), most)
    for diff in card.diffs[: limits.cards]:
        yield _diff(diff, limits)


def _line(line: Line, limits: SizeLimits) -> str:
    return "".join(_span(part, limits) for part in blocks.parts(line)).strip()


def _span(part: str, limits: SizeLimits) -> str:
    if isinstance(part, blocks.Mark):
        return _SYMBOLS[part]
    shortened = clip(part, limits.characters)
    if isinstance(part, blocks.Code):
        return code(shortened)
    if isinstance(part, blocks.Strong):
        return f"**{prose(shortened).strip()}**"
    return prose(shortened)
