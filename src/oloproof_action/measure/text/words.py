"""Text as a row of words, signs and numbers, in which 14, 14.0 and "fourteen" are the same token."""

import re
from collections.abc import Callable, Sequence
from decimal import Decimal
from functools import lru_cache

import regex
from text_to_num import alpha2digit  # type: ignore[import-untyped]

from oloproof_action.base.values import Json, as_text
from oloproof_action.measure.text.markup import without_markup
from oloproof_action.measure.text.typography import caseless, normalised, with_plain_signs

Token = str | Decimal

LANGUAGES = ("en", "pt", "es", "fr", "de", "it", "nl")  # those whose number words and negations we read
PAUSES = frozenset(".,;:!?()\n—|")
INSTEAD = "insteadof"

# In a script without spaces each character that a reader sees (a grapheme cluster) is a token.
_SCRIPTS_WITHOUT_SPACES = ("Han", "Hiragana", "Katakana", "Thai", "Lao", "Khmer", "Myanmar", "Tibetan")
_IN_THOSE_SCRIPTS = "".join(rf"\p{{Script={script}}}" for script in _SCRIPTS_WITHOUT_SPACES)
UNSPACED = rf"[[{_IN_THOSE_SCRIPTS}ー]&&[\p{{L}}〇]]"
_LETTER = rf"[\p{{L}}--{UNSPACED}--\p{{Hangul}}]"
_IN_A_WORD = rf"[{_LETTER}\p{{M}}\d]"
# Repeated groups are bounded, since `regex` keeps memory for each repeat and gives up on a very long row.
_TOKEN = regex.compile(
    rf"""(?P<number> (?:(?<![{_IN_A_WORD}_)%])-)? (?:(?<![\w.])\.)? \d++
           (?:[-.,:/]\d++){{0,999}}+ )                                    # or 7-14, 9:30
      | [a-z]{{1,2}}\$                                                    # R$ is not $
      | [a-z] (?: \+\+ | [+\#-](?![\w+\#-]) )                             # C++, C# and A- are not C and A
      | {_LETTER} {_IN_A_WORD}*+ (?: (?<=\d)\.(?=\d) {_IN_A_WORD}++ ){{0,999}}+  # a word, or v3.1
      | (?<=\p{{L}}) \+ (?!\w)                                            # Disney+
      | \p{{Hangul}}++
      | [〇零一二两兩三四五六七八九十百千万萬亿億]++                            # so that 二十四 holds no 四
      | (?={UNSPACED}) \X
      | [.,;:!?()\n—|%<>≤≥\p{{Sc}}]""",
    regex.VERBOSE | regex.VERSION1,
)
_CURRENCY = re.compile(r"(?:[a-z]{0,2}\$|[£¥₠-₿])")
_FRACTION = re.compile("1/[2348]|2/3|3/4|[357]/8")
_SCALES = frozenset(Decimal(10) ** power for power in (2, 3, 6, 9, 12))
_SHORT_SCALES = {"k": 10**3, "m": 10**6, "mn": 10**6, "mi": 10**6, "b": 10**9, "bn": 10**9, "bi": 10**9}
_LARGEST_SCALED = 10**15
_MOST_DIGITS = 100  # in an amount; a longer row of them is text
_VERSION = frozenset(("v", "version", "versão", "versión", "versione", "versie"))
_PERCENT = re.compile(r"\b(per ?cento?|por ci?ento|pour cent|pro[zc]ent)\b")
_REWRITES: Sequence[tuple[str, str | Callable[[re.Match[str]], str]]] = (
    (r"cannot|can't|\bcant\b", "can not"),
    (r"won't|\bwont\b", "will not"),
    ("n't", " not"),
    ("no longer", "not"),
    ("(não|no) se ", r"\1 "),
    (r"\b(is|are|was|were|do|does|did|has|have|had|could|should|would)nt\b", r"\1 not"),
    (r"\bdo not (?=worry|hesitate|forget)", "donot "),  # which denies nothing that follows
    (r"\b(instead of|rather than|e[mn] vez d[eoa]|au lieu de|anstatt|invece di|in plaats van)\b", INSTEAD),
    (r"\b(?:[a-z]\.){2,}+|\b(?:mrs?|ms|dra?|sra?|vs|approx|incl)\.", lambda dots: dots[0].replace(".", " ")),
    (r"\bus\$", "$"),
    (r"\b(at|is|was|to) minus (?=\d)", r"\1 -"),
    (r" (and a half|e mei[oa])\b", "+1/2"),
    (rf"(?<![\w)%])-({_CURRENCY.pattern})(?=\d)", r"\1-"),  # -$5
)
# A line that stops in the middle of its sentence. The items of a list are short and have no punctuation.
_WRAPPED = re.compile(
    r"(?<=[^\W\d_]) *+\r?\n *+(?=[a-zà-ÿ]|\d+ )(?=.{0,50}[.,!?]|.{50})"
    r"|(?<=\bnot|n't)(?<!\bor not) *+\r?\n *+(?=[a-z\d])"
)
_ABBREVIATION_AT_END = re.compile(r"(?<=\.[a-zA-Z]\.)(?= [A-Z][a-z])")
# text2num is quadratic in the number words that it is given at once. A piece ends where no number can span.
_PIECE = re.compile(r".{1,1000}\Z|.{500,1000}[.!?;\n]\s|.{500,1000}\s|.{1000}", re.DOTALL)


def prose(value: Json) -> str:
    """All that a JSON value says, without its keys and quotes."""
    if isinstance(value, dict):
        return prose(list(value.values()))
    if isinstance(value, list):
        return "\n\n".join(map(prose, value))
    return "" if value is None else as_text(value)


def has_decimal_comma(language: str) -> bool:
    return language in LANGUAGES and language != "en"


def tokens(text: str, language: str, *, spelled_from: int = 0) -> list[Token]:
    """The text's tokens. A lone number word below `spelled_from` stays a word, as in "no one"."""
    text = _plain(text, language)
    if language in LANGUAGES:
        pieces = (alpha2digit(piece, language, spelled_from) for piece in _PIECE.findall(text))
        text = with_plain_signs("".join(pieces))
    row: list[Token] = []
    for match in _TOKEN.finditer(text):
        written = match[0]
        token = _number(written, language) if match.lastgroup else written
        previous = row[-1] if row else ""
        if isinstance(previous, Decimal):
            was_spelled = text[match.start() - 1] == " "
            joined = _joined(row[-2:], written, token, was_spelled)
            if joined is not None:
                row[-1] = joined
                continue
        elif previous in _VERSION and re.fullmatch(r"\d+\.\d{0,5}[1-9]0+", written):
            token = written  # version 1.10 is not version 1.1
        row.append(token)
    return row


def numbers(text: str, language: str, *, spelled_from: int = 0) -> set[Token]:
    """The amounts in the text, and the other tokens that have a digit."""
    row = tokens(text, language, spelled_from=spelled_from)
    return {token for token in row if isinstance(token, Decimal) or any(map(str.isdigit, token))}


def _joined(before: Sequence[Token], written: str, token: Token, was_spelled: bool) -> Decimal | None:
    """The amount that the number at the end of `before` makes with the next token, if they are one."""
    amount = Decimal(before[-1])
    if abs(amount) > _LARGEST_SCALED:
        return None
    if was_spelled and token in _SCALES:
        return amount * Decimal(token)  # "14 million" arrives as two numbers
    if written in _SHORT_SCALES and _CURRENCY.match(str(before[0])):
        return amount * _SHORT_SCALES[written]  # $20k
    if _FRACTION.fullmatch(written):
        return amount + (Decimal(written[0]) / Decimal(written[2])).copy_sign(amount)  # 2½
    return None


def _plain(text: str, language: str) -> str:
    """The text with one spelling for everything that means the same."""
    text = normalised(without_markup(text))
    text = _ABBREVIATION_AT_END.sub(";", _WRAPPED.sub(" ", text))
    text = _PERCENT.sub("%", caseless(text))
    for pattern, plain in _REWRITES:
        text = re.sub(pattern, plain, text)
    if language == "en":
        text = re.sub(r"(?<=[^\W\d])-(?=[^\W\d])", " ", text)  # fourteen-day
    elif has_decimal_comma(language):
        text = re.sub(r"\b\d{1,3}(?: \d{3}\b)++", lambda number: number[0].replace(" ", "."), text)  # 1 500
    # From here on a space before digits shows that they were spelled out, which tells 2 thousand from 2 1000.
    return re.sub(r" (?=\d)", "\t", text)


@lru_cache(maxsize=1024)
def _number(digits: str, language: str) -> Token:
    """The amount. Digits that are not one, such as a date or a range, stay text and match only themselves."""
    group, point = (".", ",") if has_decimal_comma(language) else (",", ".")
    if language in LANGUAGES and re.fullmatch(
        rf"-?[1-9]\d{{0,2}}([{group}]\d{{3}})++([{point}]\d+)?", digits
    ):
        digits = digits.replace(group, "")
    digits = digits.replace(point, ".")
    if "/" in digits or ":" in digits:
        return re.sub(r"(^|/)0(?=\d)", r"\1", digits)  # 03/04/2026 and 09:30
    is_amount = len(digits) <= _MOST_DIGITS and re.fullmatch(r"-?\d*\.?\d+", digits)
    return Decimal(digits) if is_amount else digits
