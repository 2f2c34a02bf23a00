"""Files written for the `oloproof` package, reworded in place into ours.

A key that has no effect here is dropped with a notice. A feature that we lack is an error, since
carrying on without it could let through a change that the file's author meant to stop.
"""

from collections.abc import Callable, Iterable, Iterator
from fnmatch import fnmatchcase

from oloproof_action.base.values import Json
from oloproof_action.errors import ConfigError
from oloproof_action.suite.formats.syntax import Location

ErrorAt = Callable[[Location, str], ConfigError]

_IDLE_IN_CONFIG = ("export_key", "egress", "min_slice_support")
_IDLE_IN_SYSTEM = ("name", "config", "code_paths", "records")
_IDLE_IN_POLICY = (
    *("allow_approximate_methods", "min_clusters", "difference_method", "families", "block_on_partial_run"),
    *("early_stopping", "early_stopping_seed", "early_stopping_batch_size"),
    *("minimum_simulated_user_realism", "require_approval"),
)
_COMPUTED_SLICES = (
    *("relevant_position", "context_truncated", "first_tool", "repeated_action", "route"),
    *("trajectory_length:*", "tool_calls:*", "confidence:*"),
)
_LACKING_KEYS = (
    *("predictive", "metamorphic", "rag", "per_step", "simulated_user"),
    *("media", "audio", "transcriber", "video_frames"),
)
_LACKING_TYPES = (
    *("canary_absent", "cascade", "model_classifier", "fault_recovery", "every_turn", "goal_reached"),
    *("turns_to_goal", "every_replicate", "cost_per_accepted", "ranking"),
    *("groundedness_judge", "citation_support_judge", "probability_judge"),
    *("agent_no_tool_loop", "agent_no_undeclared_tool", "agent_constraints_satisfied", "agent_route"),
    *("agent_tool_permissions", "agent_max_handoffs"),
    *("state_*", "metamorphic_*", "predictive_*", "episode_*", "off_policy_*", "sequential_off_policy_*"),
    *("media_*", "image_*", "conversation_*", "human_*"),
)
_READ_THE_ANSWER = ("exact_match", "contains", "regex", "json_schema", "rubric_judge")


def adapt_config(config: Json, error: ErrorAt) -> Iterator[str]:
    """Reword a config in place, and yield a notice about what was dropped."""
    system = config["system"] if isinstance(config.get("system"), dict) else {}
    evaluators = _sections(config, "evaluators")
    metrics = _sections(config, "metrics")
    sections = {(): config, ("system",): system, **evaluators, **metrics}
    for location, section in sections.items():
        _refuse_lacking(section, location, error)
    if isinstance(system.get("http"), dict):
        _adapt_http(system, evaluators.values())
    if system.get("records") and "artifacts" not in system:
        _refuse_recorder(evaluators, error)
    if isinstance(system.get("paths"), list) and isinstance(system.get("code_paths"), list):
        system["paths"] += system.pop("code_paths")  # without `paths`, every file counts already
    is_theirs = "name" in system  # which only that package asks for
    idle = _drop(config, _IDLE_IN_CONFIG)
    idle += [f"system.{key}" for key in _drop(system, _IDLE_IN_SYSTEM)]
    for evaluator in evaluators.values():
        if is_theirs and evaluator.get("type") == "exact_match":
            evaluator.setdefault("strip", True)
    slices = config.get("slices")
    if is_theirs and isinstance(slices, list):
        config["slices"] = [key for key in slices if not _is_among(key, _COMPUTED_SLICES)]
        idle += [f"the slice {key}" for key in slices if key not in config["slices"]]
    if idle:
        yield _notice(idle)


def adapt_policy(policy: Json, error: ErrorAt) -> Iterator[str]:
    if policy.get("require_approval"):
        fix = "Set `requires_manual_review: true` on a rule instead, which waits for `/oloproof approve`."
        raise error(("require_approval",), f"{_lacking('require_approval')} {fix}")
    remark = " Each rule is decided alone, without Holm's correction." if policy.get("families") else ""
    if idle := _drop(policy, _IDLE_IN_POLICY):
        yield _notice(idle) + remark


def _is_among(name: Json, patterns: Iterable[str]) -> bool:
    return any(fnmatchcase(str(name), pattern) for pattern in patterns)


def _sections(config: Json, key: str) -> dict[Location, Json]:
    listed = config.get(key)
    if not isinstance(listed, list):
        return {}
    sections: dict[Location, Json] = {}
    for index, section in enumerate(listed):
        if isinstance(section, dict):
            sections[key, index] = section
    return sections


def _refuse_lacking(section: Json, location: Location, error: ErrorAt) -> None:
    for key in _LACKING_KEYS:
        if section.pop(key, None):
            fix = "Remove it, or run that part with its own tool as a `results` system."
            raise error((*location, key), f"{_lacking(key)} {fix}")
    if _is_among(section.get("type"), _LACKING_TYPES):
        fix = "Remove it and its rules, or write the check as an evaluator of type python or rubric_judge."
        raise error((*location, "type"), f"{_lacking(section['type'])} {fix}")


def _refuse_recorder(evaluators: dict[Location, Json], error: ErrorAt) -> None:
    kinds = ("hit_rate", "recall", "mrr", "ndcg", "citation_validity", "agent_")
    types = (str(evaluator.get("type")) for evaluator in evaluators.values())
    if any(name.startswith(kinds) for name in types):
        fix = "Return the records in the output, and say where: `artifacts: {retrieval: PATH}` under system."
        raise error(("system", "records"), f"{_lacking('recording through current_case()')} {fix}")


def _adapt_http(system: Json, evaluators: Iterable[Json]) -> None:
    http = system["http"]
    if "timeout_s" in http:
        system["timeout_s"] = http.pop("timeout_s")
    if "artifacts" not in http:
        return
    # Its paths start at the response and ours at the output, so the whole response becomes the output.
    system["artifacts"] = http.pop("artifacts")
    if answer := http.pop("output_path", None):
        for evaluator in evaluators:
            field = evaluator.get("field")
            if evaluator.get("type") in ("exact_match", "contains") and not evaluator.get("expected_field"):
                evaluator["expected_field"] = field or ""
            if evaluator.get("type") in _READ_THE_ANSWER:
                evaluator["field"] = f"{answer}.{field}" if field else answer


def _drop(section: Json, keys: Iterable[str]) -> list[str]:
    present = [key for key in keys if key in section]
    for key in present:
        del section[key]
    return present


def _notice(idle: list[str]) -> str:
    return f"these settings of the oloproof package have no effect here: {', '.join(idle)}."


def _lacking(feature: str) -> str:
    return f"{feature} is a feature of the oloproof package that this action lacks."
