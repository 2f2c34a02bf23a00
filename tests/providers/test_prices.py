"""The cost is the real one, or there is none."""

import json
import subprocess
import sys

import pytest

from oloproof_action.providers.prices import cost_for_budget, cost_of
from oloproof_action.providers.usage import Usage, usage_of
from oloproof_action.suite.config import Price

HAIKU = (
    "claude-haiku-4-5"  # listed at $1, $0.10 to read the cache, $1.25 or $2 to write it, and $5 for output
)
PLAIN = Price(model="m", input_per_mtok=3, output_per_mtok=15)
WITH_CACHE = PLAIN.model_copy(update={"cache_read_per_mtok": 0.3, "cache_write_per_mtok": 4})
CACHED = {"input_tokens": 100, "cache_read_input_tokens": 1000, "output_tokens": 10}


def micro_dollars(answer, *pricing):
    stored = Usage(*json.loads(json.dumps(usage_of(answer))))
    cost = cost_of(stored, pricing)
    return cost and round(cost * 1e6, 6)


@pytest.mark.parametrize(
    "usage",
    [
        CACHED | {"cache_creation_input_tokens": 50},
        {"inputTokens": 100, "cacheReadInputTokens": 1000, "cacheWriteInputTokens": 50, "outputTokens": 10},
        {
            "prompt_tokens": 1150,
            "completion_tokens": 10,
            "prompt_tokens_details": {"cached_tokens": 1000, "cache_write_tokens": 50},
        },
        {
            "input_tokens": 1150,
            "output_tokens": 10,
            "input_token_details": {"cache_read": 1000, "cache_creation": 50},
        },
    ],
)
def test_reads_and_writes_of_the_cache_have_their_own_prices(usage):
    assert micro_dollars({"model": "m", "usage": usage}, WITH_CACHE) == 300 + 300 + 200 + 150
    assert micro_dollars({"model": "m", "usage": usage}, PLAIN) is None
    assert micro_dollars({"model": HAIKU, "usage": usage}) == 100 + 100 + 62.5 + 50


def test_a_cache_that_is_kept_for_an_hour_costs_more():
    written = {"cache_creation_input_tokens": 50, "cache_creation": {"ephemeral_1h_input_tokens": 50}}
    assert micro_dollars({"model": HAIKU, "usage": CACHED | written}) == 100 + 100 + 100 + 50


@pytest.mark.parametrize(
    ("stated", "cost"),
    [
        ({"cost": 2e-6}, 2),
        ({"cost": 0}, 0),
        ({"cost": {"total_cost": 2e-6}}, 2),
        ({"cost": 2e-6, "is_byok": True, "cost_details": {"upstream_inference_cost": 4e-5}}, 42),
    ],
)
def test_a_stated_cost_is_used(stated, cost):
    assert micro_dollars({"model": "m", "usage": CACHED | stated}, WITH_CACHE) == cost


def test_the_users_price_wins_and_borrows_the_caches_only_from_a_list_that_agrees():
    answer = {"model": f"{HAIKU}-20251001", "usage": CACHED}
    assert micro_dollars(answer, WITH_CACHE.model_copy(update={"model": HAIKU})) == 300 + 300 + 150
    assert micro_dollars(answer, Price(model=HAIKU, input_per_mtok=1, output_per_mtok=5)) == 100 + 100 + 50
    assert micro_dollars(answer, Price(model=HAIKU, input_per_mtok=2, output_per_mtok=5)) is None


@pytest.mark.parametrize(
    "answer",
    [
        {"model": "deepseek-r1:8b"},
        {"model": "gpt-oss-20b"},
        {"model": "gpt-unheard-of"},
        {"model": "gpt-4o", "service_tier": "priority"},
        {"model": HAIKU, "usage": CACHED | {"server_tool_use": {"web_search_requests": 1}}},
        {"model": HAIKU, "usage": {"input_tokens": 5, "output_tokens": 1, "cached_tokens": 9}},
    ],
)
def test_no_price_is_guessed(answer):
    assert micro_dollars({"usage": CACHED} | answer) is None


def test_each_call_of_an_answer_has_its_own_models_price():
    messages = [{"model": "m", "usage": CACHED}, {"model": HAIKU, "usage": CACHED}]
    assert micro_dollars({"messages": messages}, WITH_CACHE) == 750 + 250


def test_a_budget_still_counts_tokens_whose_cache_has_no_price():
    usage = usage_of([{"model": "m", "usage": CACHED}] * 2)
    assert cost_for_budget(usage, [PLAIN]) == pytest.approx(2 * (3300 + 150) / 1e6)


def test_the_table_is_loaded_only_for_a_model_that_it_may_list():
    program = (
        "import sys, oloproof_action.pipeline\n"
        "from oloproof_action.providers.prices import Usage, cost_of\n"
        "cost_of(Usage(1, 1, None, 'small'), [])\n"
        "sys.exit('genai_prices' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


@pytest.mark.parametrize("pricing", [[PLAIN], [WITH_CACHE]], ids=["no price", "its price"])
def test_a_change_that_defeats_the_cache_does_not_pass(project, pricing):
    app = "answer = lambda case: {'label': 'yes', 'model': 'm', 'usage': "
    project.cases(30)
    project.config(pricing=[price.model_dump(exclude_none=True) for price in pricing])
    project.policy({"id": "not-dearer", "metric": "cost_usd", "max_ratio": 1.2})
    project.write("app.py", app + repr(CACHED) + "}")
    project.commit()
    project.write("app.py", app + repr({"input_tokens": 1100, "output_tokens": 10}) + "}")
    [rule] = [rule for rule in project.compare().rules if rule.id == "not-dearer"]
    assert rule.decision != "PASS"


def test_to_replace_a_list_price_needs_a_review(project):
    project.cases(2)
    project.policy({"id": "not-dearer", "metric": "cost_usd", "max_ratio": 1.2})
    project.commit()
    project.config(
        pricing=[{"model": name, "input_per_mtok": 0, "output_per_mtok": 0} for name in ("m", HAIKU)]
    )
    [changes] = [rule for rule in project.compare().rules if rule.id == "suite-changes"]
    assert changes.items == (f"the price of {HAIKU} no longer is its list price",)
