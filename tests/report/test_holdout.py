import json
from functools import cache

import pytest
from msgspec.structs import replace

from oloproof_action.records import Case, Failure
from oloproof_action.report import annotations, html, markdown, terminal
from oloproof_action.report import json as json_report
from oloproof_action.report.holdout import conceal
from support.scenarios import concluded

FORMATS = [markdown.render, terminal.render, html.render, json_report.render]


@cache
def with_holdout():
    """The word "secret" is in every text of four holdout cases, and nowhere else."""

    def case(id, category, **keys):
        texts = dict.fromkeys(("expected", "source", "rationale", "policy_version", "group_id"), f"{id}-text")
        place = {"file": "cases.jsonl", "line": 1}
        return Case(id, f"{id}-input", metadata={"category": category}, **texts, **place, **keys)

    cases = [case(f"secret{n}", "secret-kind", split="holdout") for n in range(4)]
    cases += [case("veto", "vetoed", split="holdout", critical=True), case("public", "open")]
    return concluded(
        cases,
        lambda case, side: f"{case.id}-{side}",
        {"secret0", "secret1", "veto", "public"},
        [
            {"id": "none", "max_regressions": 0},
            {"id": "each", "max_regressions": 0, "per": "metadata.category"},
        ],
        errors={"secret2": Failure("KeyError", "secret2-input", detail="secret2-traceback")},
        added_cases=["secret3"],
    )


def test_a_concealed_result_holds_no_text_of_a_holdout_case():
    assert "secret" in repr(with_holdout())
    assert "secret" not in repr(conceal(with_holdout()))


def test_a_holdout_case_s_earlier_expectation_is_concealed_too():
    evidence = with_holdout().evidence
    edits = replace(evidence.suite_changes, earlier_expectations={"secret0": "secret-old", "public": "old"})
    result = replace(with_holdout(), evidence=replace(evidence, suite_changes=edits))
    assert "secret" not in repr(conceal(result))
    assert "- Expected before: `old`" in markdown.render(result)


def test_concealing_twice_changes_nothing():
    concealed = conceal(with_holdout())
    assert conceal(concealed) is concealed


def test_the_result_itself_keeps_its_holdout_cases():
    conceal(with_holdout())
    assert list(with_holdout().metrics["label"].regressed) == ["secret0", "secret1", "veto", "public"]


@pytest.mark.parametrize("render", FORMATS)
def test_holdout_cases_are_only_numbers_unless_revealed_or_critical(render):
    report = render(with_holdout())
    assert "secret" not in report and "(holdout case" not in report
    assert "veto" in report and "4 cases scored worse" in report
    assert "secret0" in render(with_holdout(), reveal_holdout=True)


def test_a_rule_for_each_slice_does_not_name_a_slice_of_holdout_cases():
    rules = json.loads(json_report.render(with_holdout()))["rules"]
    assert {rule["id"]: rule["count"] for rule in rules if rule["id"].startswith("each")} == {
        "each/(holdout slice 1)": 2,
        "each/vetoed": 1,
        "each/open": 1,
    }


def test_only_cases_that_may_be_shown_are_annotated():
    titles = [note.title for note in annotations.annotations(with_holdout())]
    assert titles == [
        "Critical case veto scored worse",
        "Case public scored worse",
    ]
