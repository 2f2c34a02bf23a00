"""Gives text one spelling, whatever its capitals, dashes, spaces, digits and invisible characters."""

import re
import unicodedata

import regex

_INVISIBLE = regex.compile(r"[\p{Default_Ignorable_Code_Point}™®℠©]+")
# Normalising sorts a letter's marks in quadratic time, and no script stacks more than a few.
_TOO_MANY_MARKS = regex.compile(r"([\p{M}ﾞﾟ]{30})[\p{M}ﾞﾟ]+")
# Vowel signs that Arabic and Hebrew may leave out, and the dot that casefolding leaves on Turkish İ.
_OPTIONAL_MARKS = regex.compile(r"[\u064b-\u0652\u0670\u0640\u0591-\u05bd\u05c1\u05c2]+|(?<=i)\u0307")
_OTHER_DIGIT = re.compile(r"[^\D0-9]")
_GROUPED_DIGITS = re.compile(r"(?<![\d.,])\d{1,3}(?:[\u00a0\u2007\u2009\u202f]\d{3}(?!\d))++")
_RAISED = "¹²³⁰⁴-⁹"

# What normalising would run together: 1½ into 11/2, 10² into 102, and a word with its footnote.
_BEFORE_NORMALISING = (
    (re.compile(rf"(?<=\d)(?=[¼-¾⅐-⅞{_RAISED}])(?<![{_RAISED}])"), "+"),
    (re.compile(rf"(?<=[^\W\d{_RAISED}]{{3}})(?=[{_RAISED}])"), " "),
    (re.compile("，(?![0-9０-９]{3})"), ", "),
)
_SIGNS = str.maketrans(
    {
        **dict.fromkeys("’‘ʼ′`", "'"),
        **dict.fromkeys("−–‐‑‒⁃־", "-"),
        **dict.fromkeys("―⸺", "—"),
        **dict.fromkeys("。।॥۔։።။។", ". "),
        **dict.fromkeys("、،", ", "),
        **dict.fromkeys("\u2028\u2029\x85", "\n"),
        **{
            "º": "o",
            "ª": "a",
            "⁄": "/",
            "∕": "/",
            "؛": ";",
            "؟": "?",
            "٪": "%",
            "٫": ".",
            "٬": ",",
            "⩽": "≤",
            "⩾": "≥",
        },
    }
)
_AFTER_NORMALISING = (
    (re.compile(r"(?<=\d)(?:—|--|[~〜])(?=\d)"), "-"),  # a range
    (re.compile(r"(?<=\S) - |--"), "—"),  # a dash between clauses
    (re.compile(r"(?<=[^\W\d])\^(?=\d)"), ""),  # m^2 is m²
    (re.compile("<="), "≤"),
    (re.compile(">="), "≥"),
)


def normalised(text: str) -> str:
    """The text in Unicode's compatibility form, with plain signs and digits. Its capitals stay."""
    text = text.encode(errors="replace").decode()
    if not text.isascii():
        text = _without_typesetting(text)
    for pattern, plain in _AFTER_NORMALISING:
        text = pattern.sub(plain, text)
    return text


def caseless(text: str) -> str:
    return _OPTIONAL_MARKS.sub("", text.casefold())


def with_plain_signs(text: str) -> str:
    return text.translate(_SIGNS)


def _without_typesetting(text: str) -> str:
    text = _TOO_MANY_MARKS.sub(r"\1", _INVISIBLE.sub("", text))
    text = _GROUPED_DIGITS.sub(lambda number: "".join(number[0].split()), text)  # 1 200 with a narrow space
    for pattern, plain in _BEFORE_NORMALISING:
        text = pattern.sub(plain, text)
    text = with_plain_signs(unicodedata.normalize("NFKC", text))
    return _OTHER_DIGIT.sub(lambda digit: str(unicodedata.decimal(digit[0])), text)
