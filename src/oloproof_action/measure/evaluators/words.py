"""Text as a row of words, signs and numbers, in which 14, 14.0 and "fourteen" are the same token."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from decimal import Decimal

from text_to_num import alpha2digit  # type: ignore[import-untyped]

from oloproof_action.values import Json, as_text

Token = str | Decimal

_TOKEN = re.compile(
    r"""(?P<number> (?:(?<![\w)%])-)? (?:(?<![\w.])\.)? \d+ (?:[-.,:/]\d+)* )  # also 7-14, 3.1.2 and 9:30
      | [a-z]{1,2}\$                                                           # R$ is not $
      | [^\W\d_] (?:[^\W_] | (?<=\d)\.(?=\d))*                                 # a word, or v3.1
      | [.,;:!?()\n—%$¢£¥₠-₿<>≤≥]""",
    re.VERBOSE,
)
PAUSES = frozenset(".,;:!?()\n—")
INSTEAD = "insteadof"
_CURRENCY = re.compile(r"(?:[a-z]{0,2}\$|[£¥₠-₿])")
_FRACTION = re.compile("1/[2348]|2/3|3/4|[357]/8")
_SCALES = frozenset(Decimal(10) ** power for power in (2, 3, 6, 9, 12))
_SHORT_SCALES = (
    {"k": 10**3} | dict.fromkeys(("m", "mn", "mi"), 10**6) | dict.fromkeys(("b", "bn", "bi"), 10**9)
)
_VERSION = frozenset(("v", "version", "versão", "versión", "versione", "versie"))
_PERCENT = re.compile(r"\b(per ?cento?|por ci?ento|pour cent|pro[zc]ent)\b")
_PLAIN_SIGNS = str.maketrans("’‘ʼ−–⁄ºª", "'''--/oa")
_REWRITES: Sequence[tuple[str, str | Callable[[re.Match[str]], str]]] = (
    (r"cannot|can't|\bcant\b", "can not"),
    (r"won't|\bwont\b", "will not"),
    ("n't", " not"),
    ("no longer", "not"),
    ("(não|no) se ", r"\1 "),
    (r"\b(is|are|was|were|do|does|did|has|have|had|could|should|would)nt\b", r"\1 not"),
    (r"\bdo not (?=worry|hesitate|forget)", "donot "),  # which denies nothing that follows
    (r"\b(instead of|rather than|e[mn] vez d[eoa]|au lieu de|anstatt|invece di|in plaats van)\b", INSTEAD),
    (r"\b(?:[a-z]\.){2,}|\b(?:mrs?|ms|dra?|sra?|vs|approx|incl)\.", lambda dots: dots[0].replace(".", " ")),
    (r"\bus\$", "$"),
    (r"\b(at|is|was|to) minus (?=\d)", r"\1 -"),
    (r" (and a half|e mei[oa])\b", "+1/2"),
)
# A line that stops in the middle of its sentence. The items of a list are short and have no punctuation.
_WRAPPED = re.compile(r"(?<=[^\W\d_]) *\r?\n *(?=[a-zà-ÿ]|\d+ )(?=.{0,50}[.,!?]|.{50})")
_ABBREVIATION_AT_END = re.compile(r"(?<=\.[a-zA-Z]\.)(?= [A-Z][a-z])")


def prose(value: Json) -> str:
    """All that a JSON value says, without its keys and quotes."""
    if isinstance(value, dict | list):
        return "\n\n".join(map(prose, value.values() if isinstance(value, dict) else value))
    return "" if value is None else as_text(value)


def tokens(text: str, language: str, *, spelled_from: int = 0) -> list[Token]:
    """A lone number word below `spelled_from` stays a word, as in "no one" and "um reembolso"."""
    found: list[Token] = []
    text = alpha2digit(_plain(text, language), language, spelled_from).translate(_PLAIN_SIGNS)
    for match in _TOKEN.finditer(text):
        token = _number(match[0], language) if match["number"] else match[0]
        sign, last = ["", "", *found[-2:]][-2:]
        if isinstance(last, Decimal) and token in _SCALES and text[match.start() - 1] == " ":
            found[-1] = last * Decimal(token)  # "14 million" arrives as two numbers
        elif isinstance(last, Decimal) and match[0] in _SHORT_SCALES and _CURRENCY.match(str(sign)):
            found[-1] = last * _SHORT_SCALES[match[0]]  # $20k
        elif isinstance(last, Decimal) and _FRACTION.fullmatch(match[0]):
            found[-1] = last + (Decimal(match[0][0]) / Decimal(match[0][2])).copy_sign(last)  # 2½
        elif last in _VERSION and re.fullmatch(r"\d+\.\d*[1-9]0+", match[0]):
            found.append(match[0])  # version 1.10 is not version 1.1
        else:
            found.append(token)
    return found


def _plain(text: str, language: str) -> str:
    text = re.sub(r"(?=[¼-¾⅐-⅞])|(?<=\d)(?=[¹²³⁰-⁹])", "+", text)  # or 1½ would become 11/2, and 10² 102
    text = _ABBREVIATION_AT_END.sub(";", _WRAPPED.sub(" ", text))
    text = unicodedata.normalize("NFKC", text).casefold()
    text = _PERCENT.sub("%", text.encode(errors="replace").decode().translate(_PLAIN_SIGNS))
    for pattern, plain in _REWRITES:
        text = re.sub(pattern, plain, text)
    text = re.sub(rf"(?<![\w)%])-({_CURRENCY.pattern})(?=\d)", r"\1-", text)  # -$5
    if language == "en":
        text = re.sub(r"(?<=[^\W\d])-(?=[^\W\d])", " ", text)  # fourteen-day
    else:
        text = re.sub(r"\b\d{1,3}( \d{3}\b)+", lambda found: found[0].replace(" ", "."), text)  # 1 500
    # From here on a space before digits shows that they were spelled out, which tells 2 thousand from 2 1000.
    return re.sub(r" (?=\d)", "\t", text)


def _number(digits: str, language: str) -> Token:
    """Digits that are not one amount, such as a date or a range, stay text and match only themselves."""
    group, point = (",", ".") if language == "en" else (".", ",")
    if re.fullmatch(rf"-?[1-9]\d{{0,2}}([{group}]\d{{3}})+([{point}]\d+)?", digits):
        digits = digits.replace(group, "")
    digits = digits.replace(point, ".")
    if "/" in digits or ":" in digits:
        return re.sub(r"(^|/)0(?=\d)", r"\1", digits)  # 03/04/2026 and 09:30
    return Decimal(digits) if re.fullmatch(r"-?\d*\.?\d+", digits) else digits


def numbers(text: str, language: str, *, spelled_from: int = 0) -> set[Token]:
    found = tokens(text, language, spelled_from=spelled_from)
    return {token for token in found if isinstance(token, Decimal) or any(map(str.isdigit, token))}
