"""A pydantic-evals report, as `EvaluationReportAdapter.dump_json` writes it."""

from collections.abc import Iterator

from oloproof_action.importers.rows import (
    OVERALL,
    UNSCORED,
    Call,
    Row,
    Score,
    amount,
    case_of,
    crash_of,
    failure_of,
    lowest,
    tokens,
)
from oloproof_action.values import Json


def rows(report: Json) -> Iterator[Row]:
    for result in *report["cases"], *report["failures"]:
        # With repeats the name is "refund-01 [2/3]".
        name = result.get("source_case_name") or result["name"]
        repeat = result["name"].removeprefix(name)
        case = case_of(name, result["inputs"], result.get("expected_output"), result.get("metadata"))
        if "error_message" in result:
            failure = crash_of(result["error_message"])
            yield Row(case, {OVERALL: failure}, repeat, failure=failure, call=Call())
            continue
        results = {**result["scores"], **result["assertions"]}
        scores: dict[str, Score] = {
            key: UNSCORED if each["value"] is None else each["value"] for key, each in results.items()
        }
        crashes = {
            each["name"]: failure_of(each["error_message"]) for each in result.get("evaluator_failures", ())
        }
        deciding = [scores[key] for key in result["assertions"] or result["scores"]]
        overall = {OVERALL: lowest([*deciding, *crashes.values()])}
        used = result.get("metrics") or {}
        call = Call(
            result["output"],
            amount(result.get("task_duration"), 1000),
            tokens(used.get("input_tokens")),
            tokens(used.get("output_tokens")),
            amount(used.get("cost")),
        )
        reasons = {key: each.get("reason") for key, each in results.items()}
        yield Row(case, overall | crashes | scores | overall, repeat, reasons=reasons, call=call)
