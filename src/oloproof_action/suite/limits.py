"""The limits on what we read. Each lies well above real use, so that only accidents meet it."""

from oloproof_action.values import Json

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


def too_deep(value: Json) -> bool:
    """Whether lists and objects nest more than MAX_DEPTH deep."""
    level = [value]
    for _ in range(MAX_DEPTH + 1):
        containers = [item for item in level if isinstance(item, dict | list)]
        if not containers:
            return False
        level = []
        for container in containers:
            level += container.values() if isinstance(container, dict) else container
    return True
