"""A pytest plugin that makes a test's first failure stand, whichever plugin retries the test. Python 3.9+.

Most such plugins leave no trace in pytest's results. So a later try is not run: it fails as the first did.
Only after an outage does a retry run. pytest finds this module by the entry point beside it.
"""

from __future__ import annotations

from collections.abc import Generator
from typing import Any

import pytest

# The plainest outages. The gate knows more, and has a later run make up for those.
OUTAGES = ("APIConnectionError", "RateLimitError", "OverloadedError")
EXCUSED = ("oloproof_retried_after", "outage")  # a property, which `importers/junit.py` reads

first_errors: dict[pytest.Item, BaseException] = {}


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, Any, None]:
    if item in first_errors:
        raise first_errors[item]
    outcome = yield
    if outcome.excinfo:
        note(item, outcome.excinfo[1])


def pytest_runtest_makereport(item: pytest.Item, call: pytest.CallInfo[None]) -> None:
    """Note the errors that pass no call: those of fixtures, and of unittest's tests."""
    if call.excinfo:
        note(item, call.excinfo.value)


def note(item: pytest.Item, error: BaseException) -> None:
    if type(error) is ConnectionError or type(error).__name__ in OUTAGES:
        item.user_properties.append(EXCUSED)
    else:
        first_errors.setdefault(item, error)
