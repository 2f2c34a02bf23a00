"""Text as a row of words, signs and numbers, in which 14, 14.0 and "fourteen" are the same token."""

import re
import unicodedata
from decimal import Decimal

from oloproof_action.values import Json, as_text

Token = str | Decimal

_TOKEN = re.compile(
    r"""(?P<number> (?:(?<![\w)%])-)? (?:(?<![\w.])\.)? \d+ (?:[-.,:/]\d+)* )  # also 7-14, 3.1.2 and 9:30
      | [^\W\d_] (?:[^\W_] | (?<=\d)\.(?=\d))*                                 # a word, or v3.1
      | [.,;:!?()\n—%$€£¥<>≤≥]""",
    re.VERBOSE,
)
PAUSES = frozenset(".,;:!?()\n—")
_SCALES = frozenset(Decimal(10) ** power for power in (2, 3, 6, 9, 12))
_PLAIN_SIGNS = str.maketrans("’−–⁄", "'--/")
_CONTRACTIONS = (("cannot", "can not"), ("can't", "can not"), ("won't", "will not"), ("n't", " not"))


def prose(value: Json) -> str:
    """All that a JSON value says, without its keys and quotes."""
    if isinstance(value, dict | list):
        return "\n".join(map(prose, value.values() if isinstance(value, dict) else value))
    return "" if value is None else as_text(value)


def tokens(text: str, language: str, *, spelled_from: int = 0) -> list[Token]:
    """A lone number word below `spelled_from` stays a word, as in "no one" and "um reembolso"."""
    from text_to_num import alpha2digit  # type: ignore[import-untyped]

    text = re.sub("(?=[¼-¾⅐-⅞])", "+", text)  # or 1½ would become 11/2
    text = unicodedata.normalize("NFKC", text).casefold()
    text = text.encode(errors="replace").decode().translate(_PLAIN_SIGNS)
    for short, long in _CONTRACTIONS:
        text = text.replace(short, long)
    text = re.sub(r"(?<=[^\W\d])-(?=[^\W\d])", " ", text) if language == "en" else text  # fourteen-day
    text = re.sub(r"(?<![\w)%])-([$€£¥])(?=\d)", r"\1-", text)  # -$5
    if language != "en":
        text = re.sub(r"(?<=\d) (?=\d{3}\b)", ".", text)  # 1 500
    found: list[Token] = []
    for match in _TOKEN.finditer(alpha2digit(text, language, spelled_from)):
        token = _number(match[0], language) if match["number"] else match[0]
        if token in _SCALES and found and isinstance(found[-1], Decimal) and match[0] not in text:
            found[-1] *= Decimal(token)  # "14 million" arrives as two numbers
        else:
            found.append(token)
    return found


def _number(digits: str, language: str) -> Token:
    """Digits that are not one amount, such as a date or a range, stay text and match only themselves."""
    group, point = (",", ".") if language == "en" else (".", ",")
    if re.fullmatch(rf"-?[1-9]\d{{0,2}}([{group}]\d{{3}})+([{point}]\d+)?", digits):
        digits = digits.replace(group, "")
    digits = digits.replace(point, ".")
    return Decimal(digits) if re.fullmatch(r"-?\d*\.?\d+", digits) else digits


def numbers(text: str, language: str, *, spelled_from: int = 0) -> set[Token]:
    found = tokens(text, language, spelled_from=spelled_from)
    return {token for token in found if isinstance(token, Decimal) or any(map(str.isdigit, token))}
