"""Under replay, what the relay saw the provider do says whether a failure was an outage."""

import json
import threading

import pytest

from support.answers import failures
from support.replaying import APP, set_up

pytestmark = pytest.mark.heavy

FAILS_AFTER_ITS_REPLY = """
generate = answer

def answer(case):
    output = generate(case)
    if case["n"] == 5:
        raise ConnectionError("the database is gone")
    return output
"""


def test_a_failure_after_the_provider_has_answered_is_the_systems_own(project, model):
    set_up(project, model, concurrency={"system": 1})
    project.write("app.py", APP + FAILS_AFTER_ITS_REPLY)
    [failure] = [each.failure for each in project.run().evidence.measurements.executions if each.failure]
    assert failure.is_own and failure.permanent


def test_a_provider_that_stalls_costs_only_the_calls_that_it_kept_waiting(project, model):
    set_up(project, model, system={"timeout_s": 3})
    is_over, first = threading.Event(), []

    def stall_once(call):
        first.append(json.dumps(call.body))
        if len(first) == 1:
            is_over.wait(20)
        return model.draw(call)

    model.answer = stall_once
    assert list(failures(project.run()).values()) == ["timeout"]
    is_over.set()
    model.count()
    assert (failures(project.run()), model.count()) == ({}, 1)
