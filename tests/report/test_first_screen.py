"""What a reader learns without unfolding anything, and what the sections leave out."""

import re

import pytest

from oloproof_action.records import Case, Criterion, Failure
from oloproof_action.report import html, markdown, trace
from support.results import CORRECT, NO_BREAKS, POLITE, decided, numbered, said
from support.scenarios import SCENARIOS, result_of

MARGIN = {"id": "margin", "metric": "correct", "margin": 0.05}
BREAKS, FIXED = (said(), said("wrong", correct=0)), (said("wrong", correct=0), said())
CRASHES = (said(), said(Failure("ConnectionError")))


def first_screen(result):
    return markdown.render(result, on_github=True).partition("<details>")[0]


def section(result, title):
    return re.search(f"<summary>{title}.*?</details>", markdown.render(result), re.DOTALL)[0]


def each(numbers, answers):
    return {f"c{n}": answers for n in numbers}


@pytest.mark.parametrize("name", list(SCENARIOS))
def test_the_next_step_comes_right_under_the_headline(name):
    paragraphs = first_screen(result_of(name)).split("\n\n")
    assert [place for place, text in enumerate(paragraphs) if "Next step:" in text] in ([], [2])


def test_a_rate_over_a_shrunken_denominator_never_stands_bare():
    cases = numbered(50, metadata={"category": "all"})
    result = decided(cases, each(range(10), CRASHES), [CORRECT, POLITE], [MARGIN])
    assert "| 100.0% | 100.0% (40 of 50 measured) |" in first_screen(result)
    assert "| 100.0% | 100.0% (40 of 50 measured) |" in section(result, "Advisory metrics")


def test_a_floor_s_figure_says_how_many_cases_are_missing_from_it():
    floor = {"id": "floor", "metric": "correct", "min": 0.9}
    result = decided(numbered(50), each(range(10), CRASHES), rules=[floor], command="run")
    assert "| 100.0% (66.2 to 100.0), 10 of 50 missing |" in first_screen(result)


def test_slices_show_the_rows_that_moved_and_count_the_rest():
    cases = [Case(f"c{n}", n, metadata={"category": f"k{n % 14}"}) for n in range(42)]
    result = decided(cases, each([7, 8], BREAKS))
    slices = section(result, "Slices")
    assert re.findall(r"category=\w+", slices) == ["category=k7", "category=k8"]
    assert "No case changed in 12 other rows." in slices
    assert "<code>category=k13</code>" in html.render(result)


@pytest.mark.parametrize("size", [3, 100])
def test_an_advisory_metric_that_collapses_gets_a_line_of_the_first_screen(size):
    result = decided(numbered(size), each(range(size), (said(), said(polite=0))), [CORRECT, POLITE])
    assert "**Advisory:** `polite` fell from 100.0% to 0.0%. No rule blocks on it." in first_screen(result)


def test_an_advisory_metric_that_only_wobbles_stays_folded():
    result = decided(numbered(50), each([1], (said(), said(polite=0))), [CORRECT, POLITE, Criterion("short")])
    assert "polite" not in first_screen(result)
    advisory = section(result, "Advisory metrics")
    assert "| `polite` |" in advisory and "`short` stays at 100.0%: no case changed." in advisory


@pytest.mark.parametrize(
    ("answers", "line"),
    [
        ({"c9": (said(correct=0), said(correct=0))}, "This change adds 2 cases, of which 1 fails: `c9`"),
        ({"c9": CRASHES}, "This change adds 2 cases, of which 1 got no verdict."),
        (
            {"c9": (said(correct=None), said(correct=None))},
            "This change adds 2 cases, of which 1 got no verdict.",
        ),
        ({}, "This change adds 2 cases, which the head passes."),
    ],
)
def test_the_first_screen_says_whether_added_cases_pass(answers, line):
    assert line in first_screen(decided(numbered(10), answers, added=["c8", "c9"]))


def test_an_added_case_that_fails_on_both_sides_gets_a_card():
    result = decided(numbered(10), {"c9": (said(correct=0), said(correct=0))}, added=["c8", "c9"])
    assert "#### `c9`" in section(result, "Added cases that fail")
    assert "| `c9` | fails | none given |\n| `c8` | passes | none given |" in markdown.render(result)


def test_a_certain_drop_leads_and_is_not_called_no_failure():
    result = decided(numbered(300), each(range(23), BREAKS) | each([23], FIXED), rules=[MARGIN])
    assert result.decision == "INSUFFICIENT_EVIDENCE"
    assert "(not re-checked), 1 scored better.** The drop in `correct` is certain" in first_screen(result)


def test_the_headline_counts_only_gaps_that_can_block():
    gaps = each(range(40), (said(), said(polite=Failure("HTTP 500"))))
    result = decided(numbered(80), gaps, [CORRECT, POLITE])
    assert "**The change passes on these 80 cases: no case broke.**" in first_screen(result)
    assert "`HTTP 500` on the head: 40 cases" in section(result, r"Denominators \(40 missing\)")


def test_show_lists_the_rule_of_a_slice_whose_value_holds_the_word_and():
    cases = numbered(3, metadata={"category": "terms and conditions"})
    result = decided(cases, each([1], BREAKS), rules=[NO_BREAKS | {"per": "metadata.category"}])
    assert "no-breaks/terms and conditions is FAIL" in trace.render(result, "c1")
