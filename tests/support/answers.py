"""Short ways to look at what a run observed."""

FLOOR = {"id": "floor", "metric": "label", "min": 0.5}


def outputs(result, side="head"):
    assert result.problem is None, result.problem
    return [
        execution.output for execution in result.evidence.measurements.executions if execution.side == side
    ]


def failures(result):
    assert result.problem is None, result.problem
    return {e.case_id: e.failure.kind for e in result.evidence.measurements.executions if e.failure}
