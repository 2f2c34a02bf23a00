"""Text as a row of words, signs and numbers, in which 14, 14.0 and "fourteen" are the same token."""

import re
from collections.abc import Sequence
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
_CURRENCY = r"(?:[a-z]{0,2}\$|[£¥₠-₿])"
_GROUPED_AMOUNT = re.compile(r"-?[1-9]\d{0,2}(,\d{3})++(\.\d+)?")
_SWAPPED_MARKS = str.maketrans(",.", ".,")
_FRACTIONS = frozenset(("1/2", "1/3", "1/4", "1/8", "2/3", "3/4", "3/8", "5/8", "7/8"))
_SCALES = frozenset(Decimal(10) ** power for power in (2, 3, 6, 9, 12))
_SHORT_SCALES = {"k": 10**3, "m": 10**6, "mn": 10**6, "mi": 10**6, "b": 10**9, "bn": 10**9, "bi": 10**9}
_LARGEST_SCALED = 10**15
_MOST_DIGITS = 100  # in an amount; a longer row of them is text
_VERSION = frozenset(("v", "version", "versão", "versión", "versione", "versie"))

_CONTRACTIONS = {
    "cannot": "can not",
    "can't": "can not",
    "won't": "will not",
    "n't": " not",
    "no longer": "not",
}
_AUXILIARIES = "is are was were do does did has have had could should would"
_SPELLINGS = {
    "%": "percent, per cent, percento, per cento, por cento, por ciento, pour cent, prozent, procent",
    "$": "us$",
    "+1/2": " and a half,  e meio,  e meia",
    "can not": "cant",
    "will not": "wont",
    INSTEAD: "instead of, rather than, au lieu de, anstatt, invece di, in plaats van, "
    "em vez de, em vez do, em vez da, en vez de, en vez do, en vez da",
}
# Each phrase with the one spelling that we read it in.
_PHRASES = {"não se ": "não ", "no se ": "no "}
for plain, phrases in _SPELLINGS.items():
    _PHRASES |= dict.fromkeys(phrases.split(", "), plain)
for verb in _AUXILIARIES.split():
    _PHRASES[f"{verb}nt"] = f"{verb} not"
for verb in ("worry", "hesitate", "forget"):  # "do not worry" denies nothing that follows
    _PHRASES[f"do not {verb}"] = _PHRASES[f"dont {verb}"] = f"donot {verb}"
_PHRASE = re.compile(rf"\b(?:{'|'.join(map(re.escape, _PHRASES))})(?:\b|(?<!\w))")

_ABBREVIATION = re.compile(r"\b(?:(?:[a-z]\.){2,}+|(?:mrs?|ms|dra?|sra?|vs|approx|incl)\.)")
_MINUS = re.compile(rf"(?:\b((?:at|is|was|to) )minus |(?<![\w)%])-({_CURRENCY}))(?=\d)")  # also -$5
_HYPHEN = re.compile(r"(?<=[^\W\d])-(?=[^\W\d])")
_SPACED_AMOUNT = re.compile(r"\b\d{1,3}(?: \d{3}\b)++")
_SPACE_BEFORE_DIGITS = re.compile(r" (?=\d)")
# A line that stops in the middle of its sentence. The items of a list are short and have no punctuation.
_WRAPPED = re.compile(
    r"(?<=[^\W\d_]) *+\r?\n *+(?=[a-zà-ÿ]|\d+ )(?=.{0,50}[.,!?]|.{50})"
    r"|(?<=\bnot|n't)(?<!\bor not) *+\r?\n *+(?=[a-z\d])"
)
_ABBREVIATION_AT_END = re.compile(r"(?<=\.[a-zA-Z]\.)(?= [A-Z][a-z])")
# text2num is quadratic in the number words that it is given at once. A piece ends where no number can span.
_PIECE = re.compile(r".{1,1000}\Z|.{500,1000}[.!?;\n]\s|.{500,1000}\s|.{1000}", re.DOTALL)


def prose(value: Json) -> str:
    """Return all that a JSON value says, without its keys and quotes."""
    if isinstance(value, dict):
        return prose(list(value.values()))
    if isinstance(value, list):
        return "\n\n".join(map(prose, value))
    return "" if value is None else as_text(value)


def has_decimal_comma(language: str) -> bool:
    return language in LANGUAGES and language != "en"


def tokens(text: str, language: str, *, spelled_from: int = 0) -> list[Token]:
    """Return the text's tokens. A lone number word below `spelled_from` stays a word, as in "no one"."""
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
        elif previous in _VERSION and _has_a_telling_zero(written):
            token = written  # version 1.10 is not version 1.1
        row.append(token)
    return row


def numbers(text: str, language: str, *, spelled_from: int = 0) -> set[Token]:
    """Return the amounts in the text, and the other tokens that have a digit."""
    row = tokens(text, language, spelled_from=spelled_from)
    return {token for token in row if isinstance(token, Decimal) or any(map(str.isdigit, token))}


def _joined(before: Sequence[Token], written: str, token: Token, was_spelled: bool) -> Decimal | None:
    """Return the amount that the last number in `before` makes with the next token, if they are one."""
    amount = Decimal(before[-1])
    if abs(amount) > _LARGEST_SCALED:
        return None
    if was_spelled and token in _SCALES:
        return amount * Decimal(token)  # "14 million" arrives as two numbers
    if written in _SHORT_SCALES and _is_currency(str(before[0])):
        return amount * _SHORT_SCALES[written]  # $20k
    if written in _FRACTIONS:
        fraction = Decimal(written[0]) / Decimal(written[2])
        return amount + fraction.copy_sign(amount)  # 2½
    return None


def _is_currency(token: str) -> bool:
    return token[-1] in "$£¥" or "₠" <= token <= "₿"


def _has_a_telling_zero(written: str) -> bool:
    """Return whether these digits end as 1.10 does, and not as 1.0."""
    whole, _, decimals = written.partition(".")
    if not (whole.isdecimal() and decimals.isdecimal()):
        return False
    return decimals.endswith("0") and decimals.strip("0") != ""


def _plain(text: str, language: str) -> str:
    """Return the text with one spelling for everything that means the same."""
    text = normalised(without_markup(text))
    text = _ABBREVIATION_AT_END.sub(";", _WRAPPED.sub(" ", text))
    text = caseless(text)
    for contraction, in_full in _CONTRACTIONS.items():
        text = text.replace(contraction, in_full)
    text = _PHRASE.sub(lambda phrase: _PHRASES[phrase[0]], text)
    text = _ABBREVIATION.sub(lambda dotted: dotted[0].replace(".", " "), text)
    text = _MINUS.sub(r"\1\2-", text)
    if language == "en":
        text = _HYPHEN.sub(" ", text)  # fourteen-day
    elif has_decimal_comma(language):
        text = _SPACED_AMOUNT.sub(lambda amount: amount[0].replace(" ", "."), text)  # 1 500
    # From here on a space before digits shows that they were spelled out, which tells 2 thousand from 2 1000.
    return _SPACE_BEFORE_DIGITS.sub("\t", text)


@lru_cache(maxsize=1024)
def _number(digits: str, language: str) -> Token:
    """Return the amount. Digits that are no amount, such as a date, stay text and match only themselves."""
    in_english = digits
    if has_decimal_comma(language):
        in_english = digits.translate(_SWAPPED_MARKS)
        digits = digits.replace(",", ".")
    if language in LANGUAGES and _GROUPED_AMOUNT.fullmatch(in_english):
        digits = in_english.replace(",", "")
    if "/" in digits or ":" in digits:
        return "/".join(map(_without_leading_zero, digits.split("/")))  # 03/04/2026 and 09:30
    if len(digits) > _MOST_DIGITS:
        return digits
    is_amount = digits.removeprefix("-").replace(".", "", 1).isdecimal()
    return Decimal(digits) if is_amount else digits


def _without_leading_zero(digits: str) -> str:
    return digits.removeprefix("0") if digits[1:2].isdecimal() else digits
