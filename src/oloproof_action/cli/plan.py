"""`plan`: what a suite can and cannot decide."""

from pathlib import Path

from msgspec.structs import replace

from oloproof_action import outputs
from oloproof_action.cli.printing import local_host, warn
from oloproof_action.errors import ConfigError
from oloproof_action.measure import criteria, eligible_cases
from oloproof_action.plan.needs import plan_rules
from oloproof_action.plan.review import review
from oloproof_action.report.plan import as_json, as_text
from oloproof_action.suite.suite import working_suite


def plan(config: Path, drop: float | None, json: Path | None) -> None:
    if drop is not None and not drop > 0:
        raise ConfigError("--drop is how much worse the head is, as a number above 0: 0.03 is 3 points.")
    with working_suite(config, local_host()) as suite:
        suite = replace(suite, criteria=criteria(suite))  # with each judge's validation
        eligible = eligible_cases(suite)
    rules = plan_rules(suite, eligible, drop)
    planned_drops = [need.drop for rule in rules for need in rule.needs]
    if drop and drop not in planned_drops:
        raise ConfigError(
            f"no rule bounds a mean that can drop by {drop:g}. For 3 points, write --drop 0.03."
        )
    cases = None if suite.config.system.results else review(suite)
    for notice in suite.notices:
        warn(notice)
    print(as_text(rules, cases), end="")
    if json:
        outputs.save(json, as_json(rules, cases))
