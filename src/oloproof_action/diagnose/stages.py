"""Where, on the way to an answer, the two sides first part."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import partial

from oloproof_action.base.values import Json
from oloproof_action.providers.artifacts import Artifacts, Unrecorded
from oloproof_action.records import Execution, Side

ANSWER = "only the answer differs"

# What a tool was asked and what it said. Ids and timings differ on every call.
_TOOL_KEYS = ("tool_name", "name", "arguments", "args", "result", "output", "error", "status")

Stage = Callable[[Json], Json]  # the part of an output that one stage made


def first_differences(executions: Sequence[Execution], paths: Mapping[str, str]) -> dict[str, set[str]]:
    """Return case ids by the first stage at which the head did something that no repeat of the base did.

    If it only gave the same outputs in other repeats, that counts as a difference in the answer.
    """
    outputs: dict[Side, dict[str, list[Json]]] = {"base": defaultdict(list), "head": defaultdict(list)}
    for execution in executions:
        if execution.failure is None:
            outputs[execution.side][execution.case_id].append(execution.output)
    stages = _stages(Artifacts(paths))
    cases = defaultdict(set)
    for case_id, base in outputs["base"].items():
        head = outputs["head"][case_id]
        if head and head != base:
            differing = (name for name, stage in stages.items() if _differs(stage, base, head))
            cases[next(differing, ANSWER)].add(case_id)
    return cases


def _stages(artifacts: Artifacts) -> dict[str, Stage]:
    """Return the stages that the outputs record, in their order, by the words for a difference in each."""
    stages: dict[str, Stage] = {}
    if "retrieval" in artifacts.paths:
        stages["retrieved documents differ"] = lambda output: artifacts.documents(output, "retrieval")
    if "context" in artifacts.paths:
        stages["documents in the context differ"] = lambda output: artifacts.documents(output, "context")
    if "agent_trajectory" in artifacts.paths:
        stages["tool calls or their results differ"] = partial(_tool_steps, artifacts)
    stages["output format differs"] = _shape
    return stages


def _tool_steps(artifacts: Artifacts, output: Json) -> Json:
    steps = []
    for step in artifacts.entries(output, "agent_trajectory"):
        if not isinstance(step, dict):
            continue
        kind = step.get("kind", step.get("type"))
        if str(kind).startswith("tool"):
            steps.append(list(map(step.get, _TOOL_KEYS)))
    return artifacts.tool_calls(output), steps


def _differs(stage: Stage, base: Sequence[Json], head: Sequence[Json]) -> bool:
    try:
        known = [stage(output) for output in base]
        return any(stage(output) not in known for output in head)
    except Unrecorded:  # a record that vanished shows as a change of format
        return False


def _shape(value: Json) -> Json:
    """Return keys and types without content. Text counts as prose, as JSON or as a fenced block."""
    if isinstance(value, dict):
        return {key: _shape(part) for key, part in value.items()}
    if isinstance(value, str):
        return next((mark for mark in ("```", "{") if value.lstrip().startswith(mark)), "text")
    return float if type(value) is int else type(value)
