import json
import re
from collections import Counter

import pytest
import typer
from msgspec.structs import replace

from oloproof_action import pipeline
from oloproof_action.cli import demo
from oloproof_action.cli.bundled import example
from oloproof_action.records import Decision


def test_the_shop_has_50_distinct_documented_cases():
    cases = [json.loads(line) for line in example("shop/cases.jsonl").read_text().splitlines()]

    kinds = Counter((case["metadata"]["category"], case.get("critical", False)) for case in cases)
    assert kinds == {
        ("common", False): 20,
        ("ambiguous", False): 10,
        ("no_evidence", False): 10,
        ("authorization", True): 10,
    }
    assert len({case["input"]["question"] for case in cases}) == 50
    assert all(case["source"] and case["policy_version"] and case["rationale"] for case in cases)


@pytest.mark.heavy
def test_every_decision_whatever_the_users_git_settings(tmp_path, monkeypatch, capsys):
    (tmp_path / "pre-commit").write_text("#!/bin/sh\nexit 1\n")
    (tmp_path / "pre-commit").chmod(0o755)
    (tmp_path / ".gitconfig").write_text(f"[commit]\ngpgsign = true\n[core]\nhooksPath = {tmp_path}\n")
    (tmp_path / ".config/git").mkdir(parents=True)
    (tmp_path / ".config/git/ignore").write_text("*.jsonl\n")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("GIT_DIR", str(tmp_path / "another.git"))
    results, evaluate = [], pipeline.evaluate
    monkeypatch.setattr(pipeline, "evaluate", lambda *call: results.append(evaluate(*call)) or results[-1])

    demo.demo()

    *shop, refactor, prompt_edit = [
        result for result in results if result.evidence.subject.command == "compare"
    ]
    assert [result.decision for result in shop] == ["PASS", "MANUAL_REVIEW", "FAIL"]
    _, reviewed, failing = (result.metrics["right_action"] for result in shop)
    assert (len(reviewed.fixed), len(reviewed.regressed)) == (1, 2)
    assert failing.head.estimate > failing.base.estimate
    assert [(rule.id, list(rule.cases)) for rule in shop[-1].blocking] == [
        ("critical-cases", ["auth-01", "auth-02"]),
        ("broken-cases", ["auth-01", "auth-02"]),
    ]
    assert (refactor.decision, refactor.evidence.spending.model_requests) == ("PASS", 3)  # the live try
    assert not refactor.metrics["right_queue"].regressed and prompt_edit.decision == "FAIL"
    printed = capsys.readouterr().out
    assert re.search(r"Pull request 3.*auth-01", printed, re.DOTALL)
    assert "- billing: invoice, charge, refund\n  + billing: invoice, charge\n" in printed


def test_an_outcome_other_than_the_announced_one_fails_the_demo(monkeypatch, capsys):
    shop = demo.STORIES[0]
    mistaken = replace(shop.pulls[0], expected=Decision.FAIL)
    monkeypatch.setattr(demo, "STORIES", [replace(shop, pulls=[mistaken])])

    with pytest.raises(typer.Exit) as stop:
        demo.demo()

    assert stop.value.exit_code == 5
    assert "expected FAIL, but got PASS" in capsys.readouterr().err
