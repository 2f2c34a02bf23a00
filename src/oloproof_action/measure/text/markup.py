"""Removes Markdown, HTML and LaTeX markup, and leaves what a reader sees.

These are bounded patterns and no parser. A parser drops what plain text means too, such as the number in
"14. That is the limit", and takes minutes over a long answer full of brackets.
"""

import html
import re
import unicodedata
from itertools import pairwise

_LINK = re.compile(r"!?\[([^\[\]\n]{0,500})\]\(((?:[^()\n]|\([^()\n]{0,200}\)){0,2000}+)\)")
# At the very start, <s> is a model's own first token.
_STRUCK_OUT = re.compile(
    r"~~[^~\n]{1,500}+~~|<(del|strike|(?<!^<)s)(?: [^<>]{0,200})?>(?:[^<]|<(?!/?\1\b)){0,500}+</\1>"
)
# The ends of a run of emphasis or code. Between two digits, or alone between letters, a star is arithmetic.
_EMPHASIS = re.compile(r"(?P<times>(?<=\d)\*++(?=\d)|(?<=\w)\*(?=\w))|\*++|`++|~~|(?<!\w)_++|(?<!_)_++(?!\w)")

_HTML = re.compile(r"<(?P<tag>/?\w{1,6})(?: [^<>]{0,2000})?/?>|<!--[^<>]{0,2000}-->|(?P<entity>&#?\w{1,8};)")
_INLINE_TAGS = "a b i u s ins del strike em strong code mark span small sub font"
_BLOCK_TAGS = "br hr p div ol ul li h1 h2 h3 h4 h5 h6 table tr td th"
_TAGS = dict.fromkeys(_INLINE_TAGS.split(), "")
_TAGS |= dict.fromkeys(_BLOCK_TAGS.split(), "\n\n")
_TAGS |= {"br": "\n", "sup": "^", "/sup": ""}

# As in Pandoc, a formula touches both its dollar signs and no digit follows it, so "$5 to $10" is none.
_FORMULA = re.compile(r"\$\$|(?:(?<![\w\\])|(?=\$[_^]))\$(?!\s)((?:[^$\\\n]|\\.){1,500}+)(?<!\s)\$(?!\d)")
_PLAIN_WORDS = re.compile(r"[^\W\d]{2} | [^\W\d]{2}")
_SUBSCRIPT = re.compile(r"_(?=[\d{])")
_FRACTION = re.compile(r"\\[dtc]?frac *(\{[^{}]{1,100}\}|\d) *(\{[^{}]{1,100}\}|\d)")
_COMMAND = re.compile(r"\\([A-Za-z]+|[^\\{}])|[{}]")
_STYLES = "boxed fbox mbox emph underline operatorname left right displaystyle ( ) [ ] !"
_COMMANDS = {
    **{sign: sign for sign in "$%&#_*.+-<>|`~"},  # Markdown escapes these too
    **dict.fromkeys(_STYLES.split(), ""),
    **dict.fromkeys((";", ":", " ", "quad", "qquad", "times", "cdot", "approx", "circ", "degree"), " "),
    **{"le": "≤", "leq": "≤", "ge": "≥", "geq": "≥", "lt": "<", "gt": ">"},
    **{",": "\N{THIN SPACE}", "euro": "€", "pounds": "£", "lambda": "λ"},
}


def without_markup(text: str) -> str:
    text = _LINK.sub(r"\1", text)
    text = _HTML.sub(_shown_html, text)
    text = _with_quotes_joined(text)
    text = _FORMULA.sub(_shown_formula, text)
    text = _FRACTION.sub(_shown_fraction, text)
    text = _COMMAND.sub(_shown_command, text)
    return _EMPHASIS.sub(lambda mark: " " if mark["times"] else "", text)


def without_struck_out(text: str) -> str:
    return _STRUCK_OUT.sub("", text)


def link_targets(text: str) -> list[str]:
    """Return the addresses behind the text's links, which `without_markup` drops."""
    anchors = [markup[0] for markup in _HTML.finditer(text) if markup[0].startswith("<a ")]
    targets = [target for _, target in _LINK.findall(text)]
    return targets + anchors


def _with_quotes_joined(text: str) -> str:
    """Return the text without the > that carries a quotation on to its next line."""
    if "\n>" not in text:
        return text
    lines = []
    for previous, line in pairwise(["", *text.split("\n")]):
        goes_on = previous.startswith(">") and line.startswith(">")
        lines.append(line.lstrip("> ") if goes_on else line)
    return "\n".join(lines)


def _shown_html(markup: re.Match[str]) -> str:
    tag = markup["tag"]
    if tag:
        return _TAGS.get(tag, _TAGS.get(tag.removeprefix("/"), markup[0]))
    return html.unescape(markup["entity"] or "")


def _shown_formula(formula: re.Match[str]) -> str:
    """Return the formula without its dollar signs. If it has plain words, the signs are two amounts' own."""
    inside = formula[1] or ""
    if "\\" not in inside and _PLAIN_WORDS.search(inside):
        return formula[0]
    return _SUBSCRIPT.sub("", inside)  # H_2O is H₂O


def _shown_fraction(fraction: re.Match[str]) -> str:
    before = fraction.string[fraction.start() - 1 : fraction.start()]
    plus = "+" if before.isdecimal() else ""  # 2½ is not 21/2
    return f"{plus}{fraction[1]}⁄{fraction[2]}"


def _shown_command(command: re.Match[str]) -> str:
    name = command[1]
    if not name or name.startswith(("text", "math")):  # a brace, or a font
        return ""
    if name in _COMMANDS:
        return _COMMANDS[name]
    try:
        return unicodedata.lookup(f"GREEK SMALL LETTER {name}")
    except KeyError:
        return command[0]
