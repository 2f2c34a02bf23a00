"""Gives text one spelling, whatever its capitals, dashes, spaces, digits and invisible characters."""

import re
import unicodedata

import regex

_INVISIBLE = regex.compile(r"[\p{Default_Ignorable_Code_Point}™®℠©]+")
# Normalising sorts a letter's marks in quadratic time, and no script stacks more than a few.
_TOO_MANY_MARKS = regex.compile(r"([\p{M}ﾞﾟ]{30})[\p{M}ﾞﾟ]+")
# Vowel signs that Arabic and Hebrew may leave out, and the dot that casefolding leaves on Turkish İ.
_OPTIONAL_MARKS = regex.compile(r"[\u064b-\u0652\u0670\u0640\u0591-\u05bd\u05c1\u05c2]+|(?<=i)\u0307")
_GROUPED_DIGITS = re.compile(r"(?<![\d.,])\d{1,3}(?:[\u00a0\u2007\u2009\u202f]\d{3}(?!\d))++")
_RAISED = "¹²³⁰⁴-⁹"

# Signs whose meaning depends on their neighbours. Each group's name is a key of _PLAIN.
_RUN_TOGETHER_BY_NORMALISING = re.compile(
    rf"""(?P<further_number> (?<=\d) (?<![{_RAISED}]) (?=[¼-¾⅐-⅞{_RAISED}]) )  # 1½ is not 11/2, nor 10² 102
       | (?P<footnote> (?<=[^\W\d{_RAISED}]{{3}}) (?=[{_RAISED}]) )
       | (?P<comma> ，(?![0-9０-９]{{3}}) )""",
    re.VERBOSE,
)
_TYPED_SIGN = re.compile(
    r"""(?P<range> (?<=\d) (?:—|--|[~〜]) (?=\d) )
      | (?P<dash> (?<=\S)\ -\  | -- )
      | (?P<power> (?<=[^\W\d]) \^ (?=\d) )  # m^2 is m²""",
    re.VERBOSE,
)
_PLAIN = {"further_number": "+", "footnote": " ", "comma": ", ", "range": "-", "dash": "—", "power": ""}

_SIGNS = str.maketrans(
    {
        **dict.fromkeys("’‘ʼ′`", "'"),
        **dict.fromkeys("−–‐‑‒⁃־", "-"),
        **dict.fromkeys("―⸺", "—"),
        **dict.fromkeys("。।॥۔։።။។", ". "),
        **dict.fromkeys("、،", ", "),
        **dict.fromkeys("\u2028\u2029\x85", "\n"),
    }
) | str.maketrans("ºª⁄∕؛؟٪٫٬⩽⩾", "oa//;?%.,≤≥")


def normalised(text: str) -> str:
    """Return the text in Unicode's compatibility form, with plain signs and digits. Its capitals stay."""
    text = text.encode(errors="replace").decode()
    if not text.isascii():
        text = _without_typesetting(text)
    text = _TYPED_SIGN.sub(_plain_sign, text)
    return text.replace("<=", "≤").replace(">=", "≥")


def caseless(text: str) -> str:
    return _OPTIONAL_MARKS.sub("", text.casefold())


def with_plain_signs(text: str) -> str:
    return text.translate(_SIGNS)


def _without_typesetting(text: str) -> str:
    text = _TOO_MANY_MARKS.sub(r"\1", _INVISIBLE.sub("", text))
    text = _GROUPED_DIGITS.sub(lambda number: "".join(number[0].split()), text)  # 1 200 with a narrow space
    text = _RUN_TOGETHER_BY_NORMALISING.sub(_plain_sign, text)
    text = with_plain_signs(unicodedata.normalize("NFKC", text))
    digits = {ord(digit): str(int(digit)) for digit in set(text) if digit.isdecimal()}
    return text.translate(digits)


def _plain_sign(sign: re.Match[str]) -> str:
    return _PLAIN[str(sign.lastgroup)]
