"""Removes Markdown, HTML and LaTeX markup, and leaves what a reader sees.

These are bounded patterns and no parser. A parser drops what plain text means too, such as the number in
"14. That is the limit", and takes minutes over a long answer full of brackets.
"""

import html
import re
import unicodedata

_LINK = re.compile(r"!?\[([^\[\]\n]{0,500})\]\(((?:[^()\n]|\([^()\n]{0,200}\)){0,2000}+)\)")
_ANCHOR = re.compile(r"<a [^<>]{0,2000}>")
_INLINE_TAG = re.compile(
    r"</?(?:a|b|i|u|s|ins|del|strike|em|strong|code|mark|span|small|sub|font)(?: [^<>]{0,2000})?>|</sup>"
)
_LINE_BREAK = re.compile(r"<br ?/?>")
# At the very start, <s> is a model's own first token.
_STRUCK_OUT = re.compile(
    r"~~[^~\n]{1,500}+~~|<(del|strike|(?<!^<)s)(?: [^<>]{0,200})?>(?:[^<]|<(?!/?\1\b)){0,500}+</\1>"
)
_BLOCK_TAG = re.compile(r"</?(?:br|hr|p|div|[ou]l|li|h\d|table|t[rdh])(?: [^<>]{0,2000})?/?>")
_COMMENT = re.compile(r"<!--[^<>]{0,2000}-->")
_ENTITY = re.compile(r"&#?\w{1,8};")
_QUOTED_LINES = re.compile(r"^>.*+(?:\n>.*+)++", re.MULTILINE)
_ESCAPED = re.compile(r"\\([$%&#_*.!+\-<>|`~])")

# As in Pandoc, a formula touches both its dollar signs and no digit follows it, so "$5 to $10" is none.
_FORMULA = re.compile(r"\$\$|(?:(?<![\w\\])|(?=\$[_^]))\$(?!\s)((?:[^$\\\n]|\\.){1,500}+)(?<!\s)\$(?!\d)")
_FRACTION = re.compile(r"\\[dtc]?frac *(\{[^{}]{1,100}\}|\d) *(\{[^{}]{1,100}\}|\d)")
_STYLE = re.compile(
    r"\\(?:text[a-z]{0,6}|math[a-z]{2,4}|boxed|[fm]box|emph|underline|operatorname|left|right|displaystyle)\b"
    r"|\\[()\[\]!]|[{}]"
)
_COMMAND = re.compile(r"\\([A-Za-z]+|[,;: ])")
_SYMBOLS = {
    **dict.fromkeys(("le", "leq"), "≤"),
    **dict.fromkeys(("ge", "geq"), "≥"),
    **dict.fromkeys((";", ":", " ", "quad", "qquad", "times", "cdot", "approx", "circ", "degree"), " "),
    **{",": "\N{THIN SPACE}", "lt": "<", "gt": ">", "euro": "€", "pounds": "£", "lambda": "λ"},
}

# The ends of a run of emphasis or code. Between two digits, or alone between letters, it is arithmetic.
_OPERATOR = re.compile(r"(?<=\d)\*++(?=\d)|(?<=\w)\*(?=\w)")
_EMPHASIS = re.compile(r"\*++|`++|~~|(?<!\w)_++|(?<!_)_++(?!\w)")


def without_markup(text: str) -> str:
    text = _without_html(_LINK.sub(r"\1", text))
    text = _without_latex(text)
    text = _QUOTED_LINES.sub(lambda quote: re.sub(r"\n[> ]+", "\n", quote[0]), text)
    text = _ESCAPED.sub(r"\1", text)
    return _EMPHASIS.sub("", _OPERATOR.sub(" ", text))


def without_struck_out(text: str) -> str:
    return _STRUCK_OUT.sub("", text)


def link_targets(text: str) -> list[str]:
    """The addresses behind the text's links, which `without_markup` drops."""
    return [target for _, target in _LINK.findall(text)] + _ANCHOR.findall(text)


def _without_html(text: str) -> str:
    text = _LINE_BREAK.sub("\n", _COMMENT.sub("", text)).replace("<sup>", "^")
    text = _BLOCK_TAG.sub("\n\n", _INLINE_TAG.sub("", text))
    return _ENTITY.sub(lambda entity: html.unescape(entity[0]), text)


def _without_latex(text: str) -> str:
    text = _FORMULA.sub(_formula, text)
    text = _FRACTION.sub(r"\1⁄\2", re.sub(r"(?<=\d)(?=\\[dtc]?frac)", "+", text))
    return _COMMAND.sub(_symbol, _STYLE.sub("", text))


def _formula(match: re.Match[str]) -> str:
    """The formula without its dollar signs. If it has plain words, the signs are two amounts' own."""
    inside = match[1] or ""
    if "\\" not in inside and re.search(r"[^\W\d]{2} | [^\W\d]{2}", inside):
        return match[0]
    return re.sub(r"_(?=[\d{])", "", inside)  # H_2O is H₂O


def _symbol(command: re.Match[str]) -> str:
    name = command[1]
    if name in _SYMBOLS:
        return _SYMBOLS[name]
    try:
        return unicodedata.lookup(f"GREEK SMALL LETTER {name}")
    except KeyError:
        return command[0]
