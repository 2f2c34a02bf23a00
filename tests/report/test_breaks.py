"""Reports keep apart the cases that broke every time, that came back, and that were not re-checked."""

import json
import re
from dataclasses import replace

import pytest

from oloproof_action.explain.prices import price, price_of_repeats
from oloproof_action.report import json as json_report
from oloproof_action.report import markdown, terminal, trace
from oloproof_action.report.annotations import annotations
from oloproof_action.report.page_data import page_data
from oloproof_action.report.sentences import headline
from support.drawn import MARGIN, concluded, evidence
from support.scripted import Scripted, breaking, flipping


def located(n):
    return {"file": "cases.jsonl", "line": n + 1}


def one_of_each(case=located):
    """c0 flips and c1 breaks. The allowance ends before c2, which breaks too."""
    source = Scripted(50, lambda *draw: flipping(0)(*draw) * breaking(1, 2)(*draw), case)
    return source.decide(MARGIN, confirm_calls=20)


def test_the_headline_leads_with_the_case_that_broke_every_time():
    assert headline(one_of_each()) == (
        "1 case broke every time, 1 more scored worse (not re-checked), 1 flipped and came back."
    )


def test_the_json_result_lists_each_kind_of_case():
    breaks = json.loads(json_report.render(one_of_each()))["breaks"]
    assert (breaks["confirmed"], breaks["unchecked"], breaks["came_back"]) == (["c1"], ["c2"], ["c0"])


def test_the_json_result_only_counts_a_holdout_case_that_broke():
    result = one_of_each(lambda n: {"split": "holdout" if n == 1 else None})
    breaks = json.loads(json_report.render(result))["breaks"]
    assert (breaks["confirmed"], breaks["counts"]["confirmed"]) == ([], 1)


def test_the_page_labels_each_kind_of_case_and_puts_the_surest_first():
    rows = page_data(one_of_each())["cases"][:3]
    assert [(row["id"], row["labels"][0]) for row in rows] == [
        ("c1", "broke"),
        ("c2", "not re-checked"),
        ("c0", "came back"),
    ]


def test_a_case_that_came_back_gets_no_annotation():
    titles = [note.title for note in annotations(one_of_each())]
    assert titles == ["Case c1 broke every time", "Case c2 scored worse, and was not re-checked"]


def test_show_labels_a_recheck_as_such():
    shown = trace.render(one_of_each(), "c1")
    assert "Head, re-check 1" in shown and "confirming" not in shown


@pytest.mark.parametrize("render", [markdown.render, terminal.render])
@pytest.mark.parametrize("rule", [MARGIN, {"id": "count", "metric": "label", "max_regressions": 0}])
def test_cases_that_were_not_rechecked_are_never_called_broken(render, rule):
    noise = evidence(["1 0"] * 20 + ["0 1"] * 20 + ["1 1"] * 160, lambda n: {"critical": n == 0})
    assert not re.search("broke|fixed", render(concluded(noise, rule)), re.IGNORECASE)


@pytest.mark.parametrize(
    ("rules", "reach"),
    [
        ([MARGIN], "these 100 cases and on other inputs like them:"),
        ([MARGIN | {"over": "suite"}], "these 100 cases:"),
        ([MARGIN | {"over": "suite"}, {"id": "floor", "metric": "label", "min": 0.5}], "these 100 cases:"),
        ([{"id": "count", "metric": "label", "max_regressions": 0}], "these 100 cases:"),
    ],
)
def test_a_pass_reaches_as_far_as_its_narrowest_rule(rules, reach):
    assert headline(Scripted(100, breaking()).decide(*rules)).startswith(f"The change passes on {reach}")


def test_an_eval_tool_is_priced_in_whole_runs():
    of_a_tool = replace(evidence(["1 1"] * 50), repeats_a_tool_run=1)
    assert price(3, of_a_tool) == "1 run of your eval tool, which is 50 calls"
    assert price_of_repeats(3, of_a_tool) == "6 runs of your eval tool, which is 300 calls"
