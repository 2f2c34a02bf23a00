import random

import pytest

from oloproof_action.base.alignment import by_word, split_words
from oloproof_action.report import blocks, diffs, terminal


def changes(before, after):
    return [(each.before, each.after) for each in by_word(before, after) if each.changed]


def lines(before, after):
    return [f"{line.sign}{line.text}" for line in diffs.by_line(before, after)]


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ("within 14 days", "within 40 days", [("14", "40")]),
        ("It costs 1,250.75.", "It costs 1,250.57.", [("1,250.75", "1,250.57")]),
        ("We can refund it.", "We will never replace it.", [("can refund", "will never replace")]),
        ("返品は十四日以内に可能です。", "返品は三十日以内に可能です。", [("", "三"), ("四", "")]),
        ("返品は14日以内です。", "交換は14日以内です。", [("返品", "交換")]),
        ("คืนได้ภายในสิบวัน", "คืนได้ภายในสามวัน", [("สิบ", "สาม")]),
        ("वापसी संभव है", "वापसी असंभव है", [("संभव", "असंभव")]),
        ("يمكنك الإرجاع اليوم", "يمكنك الإرجاع غدا", [("اليوم", "غدا")]),
        ("ok 👍🏽!", "ok 👍🏿!", [("👍🏽", "👍🏿")]),
        ("", "new", [("", "new")]),
        ("same", "same", []),
    ],
)
def test_only_the_words_that_changed_are_marked_in_any_script(before, after, expected):
    assert changes(before, after) == expected


@pytest.mark.parametrize("length", [700, 60_000])
def test_three_changed_words_are_found_in_a_text_of_any_length(length):
    words = random.Random(0).choices(
        ["the", "a", "we", "can", "refund", "your", "order", "in", "days"], k=length
    )
    edited = list(words)
    for place in (3, length // 2, length - 4):
        edited[place] = "CHANGED"
    assert [after for _, after in changes(" ".join(words), " ".join(edited))] == ["CHANGED"] * 3


def test_two_long_texts_with_nothing_in_common_are_one_change():
    assert changes("一" * 60_000, "二" * 60_000) == [("一" * 60_000, "二" * 60_000)]


def test_the_stretches_of_any_two_texts_add_up_to_them_and_take_turns():
    draw = random.Random(0)
    for _ in range(2_000):
        before, after = ("".join(draw.choices("ab  \n字é\u0301,1", k=draw.randrange(12))) for _ in "ab")
        stretches = by_word(before, after)
        assert "".join(each.before for each in stretches) == before
        assert "".join(each.after for each in stretches) == after
        assert (before == after) == all(line[0] == " " for line in lines(before, after))


def test_a_change_on_line_61_comes_with_one_line_on_each_side():
    before = "\n".join(f"line {n}" for n in range(1, 101))
    assert lines(before, before.replace("line 61", "row 61")) == [
        " line 60",
        "-line 61",
        "+row 61",
        " line 62",
    ]


def test_lines_between_two_far_changes_are_left_out():
    assert lines("a\n1\n2\n3\n4\nb", "A\n1\n2\n3\n4") == ["-a", "+A", " 1", " ⋮", " 4", "-b"]


def test_a_long_line_is_cut_down_to_the_words_around_its_change():
    filler = "some other words " * 50
    assert lines(f"{filler}14 days {filler}", f"{filler}40 days {filler}") == [
        "-… some other words some other words 14 days some other words some other …",
        "+… some other words some other words 40 days some other words some other …",
    ]


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ({"a": 1}, '{"a":2}', ('{\n  "a": 1\n}', '{\n  "a": 2\n}')),
        (14, "14", ("14", '"14"')),
        ("[see] this", "{", ("[see] this", "{")),
        ("[1,2]", "[1, 2]", ('"[1,2]"', '"[1, 2]"')),
    ],
)
def test_json_is_laid_out_without_hiding_a_difference(before, after, expected):
    assert diffs.comparable(before, after) == expected


def test_a_diff_that_is_too_long_keeps_both_sides_and_counts_the_rest():
    diff = blocks.Diff("answer", "\n".join("a" * 30), "\n".join("b" * 30))
    text = terminal.write(blocks.Report("FAIL", "x", [diff], []), blocks.SizeLimits(8, 0, 99), colour=False)
    assert text.split("\n")[2:-1] == [
        "  @@ answer @@",
        *["  - a"] * 4,
        "  - … 26 more lines",
        *["  + b"] * 4,
        "  + … 26 more lines",
    ]


@pytest.mark.parametrize(
    ("before", "after", "shown"), [("", "new", ["+new"]), ("old", "", ["-old"]), ("", "", [])]
)
def test_a_text_that_is_only_added_or_removed_has_no_blank_line_beside_it(before, after, shown):
    assert lines(before, after) == shown


@pytest.mark.parametrize(("head", "added"), [("yes\n", "↵"), ("yes ", "yes·"), ("\tyes", "→yes")])
def test_white_space_is_spelled_out_where_nothing_else_differs(head, added):
    assert [line.text for line in diffs.by_line("yes", head) if line.sign == "+"] == [added]


def test_ascii_text_splits_into_the_same_words_as_any_other():
    draw = random.Random(0)
    characters = [*map(chr, range(128)), *"  ..,,1122ab\r\n" * 8]
    for _ in range(300):
        text = "".join(draw.choices(characters, k=30)) + "!"
        assert split_words(f"{text}é") == [*split_words(text), "é"]


@pytest.mark.parametrize(
    ("text", "shown"), [("got twelve apples", "got twelve …"), ("got " + "7" * 400, "got 7777777777 …")]
)
def test_an_opening_ends_with_a_word_unless_little_would_be_left(text, shown):
    assert diffs.opening(text, 14) == shown
