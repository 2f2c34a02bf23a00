"""The limits on what we read. Each lies well above real use, so that only accidents meet it."""

import math

from oloproof_action.base.values import Json

MAX_CASES = 1_000_000
MAX_CASE_BYTES = 10_000_000
MAX_CASE_FILE_BYTES = 50_000_000
MAX_OUTPUT_BYTES = 10_000_000
MAX_RECORDED_BYTES = 10_000_000  # a request to a model, or its reply
MAX_DEPTH = 100
MAX_CONFIG_BYTES = 1_000_000
MAX_ALIASED_BYTES = 50_000_000  # what the aliases of one YAML file may stand for
MAX_REPEATS = 1_000  # of one case in another tool's results
MAX_JUDGMENTS = 20_000_000  # cases × criteria × repeats in another tool's results


def is_finite(value: Json) -> bool:
    """Return whether every number in a value is finite. A parser reads 1e999 as infinity."""
    if isinstance(value, dict):
        return all(map(is_finite, value.values()))
    if isinstance(value, list):
        return all(map(is_finite, value))
    return not isinstance(value, float) or math.isfinite(value)


def too_deep(value: Json) -> bool:
    """Return whether lists and objects nest more than MAX_DEPTH deep."""
    level = [value]
    for _ in range(MAX_DEPTH + 1):
        containers = [item for item in level if isinstance(item, dict | list)]
        if not containers:
            return False
        level = []
        for container in containers:
            level += container.values() if isinstance(container, dict) else container
    return True
