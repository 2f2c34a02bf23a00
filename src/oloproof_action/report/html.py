"""The whole result as one page that needs no network. page.js filters the cases and marks differences."""

import json
import re
from base64 import b64encode
from collections.abc import Sequence
from hashlib import sha256
from html import escape
from importlib.resources import files
from string import Template

from oloproof_action.records import Result
from oloproof_action.report import blocks, cases, diffs, plots
from oloproof_action.report.blocks import Block, Line, Plot, clip
from oloproof_action.report.changes import case_changes, case_outcomes
from oloproof_action.report.holdout import conceal, count_stand_ins, named
from oloproof_action.report.outline import outline
from oloproof_action.values import Json, as_text
from oloproof_action.version import REPORT_MARK, VERSION
from oloproof_action.wording import printable

_MOST_CHARACTERS = 20_000
_MOST_NAMES = 200
_MOST_PLOTS = 50


def render(result: Result, reveal_holdout: bool = False) -> str:
    result = conceal(result, reveal_holdout)
    report = outline(result, on_github=False, cards=0, whole=True)
    template, style, script = (
        files(__package__).joinpath(f"page.{kind}").read_text(encoding="utf-8")
        for kind in ("html", "css", "js")
    )
    data = json.dumps(_cases(result), ensure_ascii=False, separators=(",", ":"))
    return Template(template).substitute(
        mark=REPORT_MARK,
        version=VERSION,
        policy=f"default-src 'none'; style-src {_hash(style)}; script-src {_hash(script)}",
        style=style,
        script=script,
        project=_text(result.evidence.subject.project or "Oloproof"),
        outcome=report.outcome,
        consequence=report.consequence,
        first_screen=_blocks(report.first_screen),
        sections="\n".join(
            f"<details><summary>{section.title}</summary>\n{_blocks(section.blocks)}</details>"
            for section in report.sections
        ),
        data=data.replace("<", "\\u003c"),
    )


def _hash(source: str) -> str:
    """The browser runs our own style and script, and nothing else."""
    return f"'sha256-{b64encode(sha256(source.encode()).digest()).decode()}'"


def _cases(result: Result) -> Json:
    """What page.js shows, most urgent first. It sets every string as text, never as markup."""
    changes = case_changes(result)
    everyone = [case.id for case in result.evidence.measurements.cases]
    views = cases.views(result, named(everyone) if result.metrics else ())
    urgent = (
        *changes.critical,
        *changes.broken,
        *changes.missing,
        *changes.failing,
        *changes.fixed,
        *everyone,
    )
    happened, added = case_outcomes(result), set(result.evidence.suite_changes.added_cases)

    def row(view: cases.CaseView) -> Json:
        case = view.case
        return {
            "id": _plain(case.id),
            "tags": view.tags + ["added"] * (case.id in added),
            "slices": list(map(_plain, cases.slices(case, result))),
            "facts": {
                key: _plain(as_text(fact)) for key, fact in cases.facts(case).items() if fact is not None
            },
            "outputs": [
                None if (text := view.output(side)) is None else _plain(text) for side in cases.SIDES
            ],
            "criteria": [
                {
                    "name": _plain(criterion.name),
                    "outcomes": happened.get((case.id, criterion.name), []),
                    "verdicts": _plain(" → ".join(view.verdicts(criterion))),
                    "reason": _plain(view.reason(criterion)),
                }
                for criterion in view.criteria
                if view.is_eligible(criterion)
            ],
        }

    return {
        "holdout": count_stand_ins(everyone),
        "cases": [row(views[id]) for id in dict.fromkeys(urgent) if id in views],
    }


def _plain(text: str) -> str:
    return printable(clip(text, _MOST_CHARACTERS))


def _text(text: str) -> str:
    return escape(_plain(text))


def _line(line: Line) -> str:
    def span(part: str) -> str:
        if isinstance(part, blocks.Mark):
            return f'<span class="badge {part}">{part}</span>'
        if isinstance(part, blocks.Code):
            return f"<code>{_text(part)}</code>"
        if isinstance(part, blocks.Strong):
            return f"<strong>{_text(part)}</strong>"
        return re.sub("`([^`]+)`", r"<code>\1</code>", _text(part))

    return "".join(map(span, line))


def _blocks(some: Sequence[Block]) -> str:
    return "\n".join(map(_block, some))


def _block(block: Block) -> str:
    match block:
        case blocks.Paragraph(line):
            return f"<p>{_line(line)}</p>"
        case blocks.Bullets(items):
            return f"<ul>{''.join(f'<li>{_line(item)}</li>' for item in items)}</ul>"
        case blocks.Names(label, names):
            listed = [f"<code>{_text(name)}</code>" for name in names[:_MOST_NAMES]]
            return f"<p>{_line(label)} {', '.join(listed + block.remainder(_MOST_NAMES))}</p>"
        case blocks.Table(header, rows):
            head = "".join(f"<th>{title}</th>" for title in header)
            body = "".join(f"<tr>{''.join(f'<td>{_line(cell)}</td>' for cell in row)}</tr>\n" for row in rows)
            return (
                f'<div class="table"><table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table></div>'
            )
        case blocks.Verbatim(text):
            return f"<pre>{_text(text)}</pre>"
        case blocks.Plots(drawn):
            more = blocks.left_out(len(drawn), _MOST_PLOTS)
            return f'{"".join(map(_plot, drawn[:_MOST_PLOTS]))}<p class="quiet">{plots.KEY} {more}</p>'
        case blocks.Diff(caption, before, after):
            return f"<figure><figcaption>{_text(caption)}</figcaption>{_diff(before, after)}</figure>"
        case blocks.Cards():
            return ""  # the list of cases shows each of them in full


def _diff(before: str, after: str) -> str:
    tags = {"-": "del", "+": "ins", " ": "span"}
    rows = []
    for line in diffs.by_line(before, after):
        tag = tags[line.sign]
        rows.append(f"<{tag}>{line.sign} {_text(line.text)}</{tag}>")
    return "<pre>" + "\n".join(rows) + "</pre>"


def _plot(plot: Plot) -> str:
    low, high = plot.minimum or 0, plot.maximum or 1
    shapes = [f'<rect class="passes" x="{low:.2%}" width="{high - low:.2%}" height="44"/>']
    for bar, inward in ((plot.minimum, 1), (plot.maximum, -1)):
        if bar is not None:
            shapes.append(f'<line class="bar" x1="{bar:.2%}" x2="{bar:.2%}" y2="44"/>')
            for word, way in (("passes", inward), ("fails", -inward)):
                anchor = "start" if way > 0 else "end"
                shapes.append(
                    f'<text x="{bar:.2%}" dx="{6 * way}" y="39" text-anchor="{anchor}">{word}</text>'
                )
    shapes.append(
        f'<line class="span" x1="{plot.lower or 0:.2%}" x2="{plot.upper or 1:.2%}" y1="16" y2="16"/>'
    )
    if plot.estimate is not None:
        shapes.append(f'<circle cx="{plot.estimate:.2%}" cy="16" r="7"/>')
    caption = f"<figcaption><strong>{_text(plot.label)}:</strong> {plot.caption}</figcaption>"
    svg = f'<svg width="100%" height="44" aria-hidden="true">{"".join(shapes)}</svg>'
    return f'<figure class="{plot.decision}">{caption}{svg}</figure>'
