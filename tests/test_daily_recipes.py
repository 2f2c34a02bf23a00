"""The recipes for an author's everyday work run as they are printed."""

import json

import pytest

from support.recipes import Recipe

CONTAINS = [{"type": "contains", "criterion": "label"}]


@pytest.fixture
def shop(project):
    rows = [
        {"id": "returns-01", "input": "How long can I return this?", "expected": "14 days"},
        {"id": "hours-01", "input": "When do you open?", "expected": "9 am"},
    ]
    project.write("cases.jsonl", "".join(json.dumps(row) + "\n" for row in rows))
    project.write("app.py", "answer = lambda question: '14 days' if 'return' in question else '9 am'")
    project.config({"seed_field": None}, evaluators=CONTAINS)
    project.policy({"id": "none-break", "metric": "label", "max_regressions": 0})
    project.commit()
    return project


@pytest.mark.heavy
def test_a_changed_policy_fails_until_it_is_accepted_and_is_then_reviewed(shop):
    shop.write("app.py", "answer = lambda question: '30 days' if 'return' in question else '9 am'")
    done = Recipe("Changing a business policy").run_shell(shop)
    before, after = done.stdout.split("Accepted 1 answer")
    assert before.startswith("FAIL") and 'Now       "30 days"' in before
    assert done.returncode == 4 and "This run made 0 calls" in after
    assert '"policy_version": "4"' in (shop.root / "cases.jsonl").read_text()


@pytest.mark.heavy
def test_a_bug_report_becomes_a_case_that_fails_for_one_call(shop):
    done = Recipe("Turning a bug report into a case").run_shell(shop)
    assert done.returncode == 0 and "Tried 1 of 3 cases: 1 failed. A trial makes no decision." in done.stdout
    assert "gift receipt" in done.stdout and "This run made 1 call " in done.stdout


@pytest.mark.heavy
def test_a_swapped_model_is_decided_on_with_its_price_beside_its_quality(shop):
    shop.write(
        "app.py",
        """
        import os

        def answer(question):
            model = os.environ["MODEL"]
            text = "14 days, from 9 am" if model == "large" else "14 days"
            return {"text": text, "model": model, "usage": {"input_tokens": 1000, "output_tokens": 100}}
        """,
    )
    recipe = Recipe("Swapping a model")
    recipe.configure(shop)
    shop.commit()
    done = recipe.run_shell(shop)
    first_screen = " ".join(done.stdout.partition("──")[0].split())
    assert done.returncode == 1 and "MODEL=small" in first_screen
    assert "label 100.0% 50.0%" in first_screen and "Median latency" in first_screen
    assert "Cost of an answer $0.00450 $0.000450 0.10×" in first_screen


@pytest.mark.heavy
def test_a_conversation_is_graded_on_its_next_turn_and_shown_turn_by_turn(shop):
    recipe = Recipe("A conversation")
    shop.write("cases.jsonl", recipe.block("json"))
    shop.write("app.py", "answer = lambda turns: 'What is your order number?'")
    shop.policy({"id": "none-fail", "metric": "next_step", "max_failures": 0})
    recipe.configure(shop)
    printed = " ".join(recipe.run_shell(shop).stdout.split())
    assert "kettle-2 fail kettle-1 pass" in printed and "Turn 3 user: A-17" in printed
