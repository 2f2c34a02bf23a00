import random

import pytest

from oloproof_action.report.markdown import code, marker, text
from support.comments import PARSERS, TRAPS, Page, acts_in_a_log

PIECES = [*TRAPS, *"`*_\\<>[]()!#@&;:|~$.-+='\"/ \n\t", " ", " ", "a", "word", "1", "é", "com"]


@pytest.mark.parametrize("parser", list(PARSERS))
@pytest.mark.parametrize("inert", [text, code])
def test_any_mixture_of_traps_stays_one_paragraph_of_text(parser, inert):
    draw = random.Random(0)
    for _ in range(1_500):
        value = "".join(draw.choices(PIECES, k=draw.randint(1, 6))) + draw.choice(["x", " x"])
        value = value if draw.random() < 0.5 else "x" + value[:-1]
        page = Page(PARSERS[parser](inert(value)))
        assert (page.structure, page.linked, acts_in_a_log(inert(value))) == (["p", "/p"], [], []), value


@pytest.mark.parametrize("parser", list(PARSERS))
@pytest.mark.parametrize("inert", [text, code])
@pytest.mark.parametrize(
    "value",
    ["a*b* [c](d) <i> &amp; \\n", "1. first", "# top", "- item", "ask @ana (see #12).", "a``b`", "__init__"],
)
def test_the_reader_sees_the_characters_that_were_written(parser, inert, value):
    assert Page(PARSERS[parser](inert(value))).text.strip() == value


@pytest.mark.parametrize(
    "sentence",
    [
        "50 cases cannot tell this from a drop of more than 5 points (−12.4 to +8.0).",
        "margin 0.05 → 0.20, e.g. for max_regressions; it costs $0.12 & 3 < 4!",
        "Run `oloproof-action judge validate`, then push.",
    ],
)
def test_ordinary_sentences_are_left_as_they_are(sentence):
    assert text(sentence) == sentence


def test_a_suite_name_cannot_end_the_marker():
    assert marker("oloproof") == "<!-- oloproof-action:report oloproof -->"
    assert Page(marker("a --> <img>\nb")).tags == ["!--"]
