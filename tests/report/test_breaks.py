"""Reports keep apart the cases that are shown to have moved, and those that may have by chance."""

import json
import re

import pytest
from msgspec.structs import replace

from oloproof_action.explain.prices import price, price_of_repeats
from oloproof_action.records import Capabilities
from oloproof_action.report import json as json_report
from oloproof_action.report import markdown, terminal, trace
from oloproof_action.report.annotations import annotations
from oloproof_action.report.headings import headline
from oloproof_action.report.page_data import page_data
from oloproof_action.report.shown import as_shown
from support.drawn import MARGIN, concluded, evidence
from support.scripted import Scripted, breaking

FIVE = ["11111 11111"] * 50


def located(n):
    return {"file": "cases.jsonl", "line": n + 1}


def one_of_each(case=located):
    """c0 slips, c1 breaks, c2 does better once, and c3 is mended."""
    always, never = "1" * 16, "0" * 16
    texts = ["11 01", f"{always} {never}", "00 10", f"{never} {always}", *["11 11"] * 46]
    return concluded(evidence(texts, case), MARGIN)


def labels(result):
    return {row["id"]: row["labels"] for row in page_data(as_shown(result))["cases"]}


def test_the_headline_is_about_the_case_that_broke():
    assert headline(one_of_each()) == "1 case broke."


def test_the_json_result_lists_each_kind_of_case():
    breaks = json.loads(json_report.render(one_of_each()))["breaks"]
    assert (breaks["confirmed"], breaks["unchecked"], breaks["came_back"]) == (["c1"], [], ["c0"])


def test_the_json_result_only_counts_a_holdout_case_that_broke():
    result = one_of_each(lambda n: {"split": "holdout" if n == 1 else None})
    breaks = json.loads(json_report.render(result))["breaks"]
    assert (breaks["confirmed"], breaks["counts"]["confirmed"]) == ([], 1)


def test_the_page_has_the_comments_words_and_puts_the_surest_first():
    first = [(case_id, own[0]) for case_id, own in labels(one_of_each()).items() if own]
    assert first == [("c1", "broke"), ("c0", "worse, may be chance"), ("c2", "better"), ("c3", "fixed")]
    assert "Worse, may be chance: `c0`\n\nFixed: `c3`\n\nBetter: `c2`" in markdown.render(one_of_each())


def test_a_case_that_still_fails_is_better_and_not_fixed():
    assert labels(concluded(evidence(["00000 01100", *FIVE])))["c0"] == ["better", "failing", "flaky"]


def test_a_fall_from_three_of_five_to_none_may_be_chance():
    result = concluded(evidence(["11100 00000", *FIVE]))
    assert labels(result)["c0"][0] == "worse, may be chance"
    assert trace.render(result, "c0").startswith("c0 · worse, may be chance")


def test_a_case_that_may_be_chance_gets_no_annotation():
    assert [note.title for note in annotations(one_of_each())] == ["Case c1 broke"]


@pytest.mark.parametrize("render", [markdown.render, terminal.render])
@pytest.mark.parametrize("rule", [MARGIN, {"id": "count", "metric": "label", "max_regressions": 0}])
def test_cases_that_were_never_repeated_are_not_called_broken_or_sound(render, rule):
    noise = evidence(["1 0"] * 20 + ["0 1"] * 20 + ["1 1"] * 160)
    assert not re.search("broke|fixed", render(concluded(noise, rule)), re.IGNORECASE)


@pytest.mark.parametrize(
    ("rule", "reach"),
    [(MARGIN, "these 100 cases and inputs like them,"), (MARGIN | {"over": "suite"}, "these 100 cases,")],
)
def test_a_pass_says_how_far_its_figure_reaches(rule, reach):
    assert f"On {reach} the pass rate of `label` moved" in markdown.render(
        Scripted(100, breaking()).decide(rule)
    )


def test_an_eval_tool_is_priced_in_whole_runs():
    of_a_tool = replace(evidence(["1 1"] * 50), capabilities=Capabilities(repeats_a_tool_run=1))
    assert price(3, of_a_tool) == "1 run of your eval tool, which is 50 calls"
    assert price_of_repeats(3, of_a_tool) == "6 runs of your eval tool, which is 300 calls"
