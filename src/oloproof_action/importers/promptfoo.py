"""promptfoo's `--output` file, as JSON or JSONL."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace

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
    name_of,
    tokens,
)
from oloproof_action.records import Failure
from oloproof_action.values import Json, digest


def rows(file: Json) -> Iterator[Row]:
    """Each provider and prompt has its own cases and its own verdict, and a test's cases form one group."""
    results = file["results"]["results"] if isinstance(file["results"], dict) else file["results"]
    results = sorted(results, key=lambda result: (result.get("testIdx", 0), result.get("promptIdx", 0)))
    variants = _variants(results)
    verdicts = dict.fromkeys(f"{OVERALL}[{variant}]" for variant in variants if variant)
    seen: Counter[str] = Counter()
    for result, name, variant in zip(results, _names(results), variants, strict=True):
        test, response = result.get("testCase") or {}, result.get("response") or {}
        equals = [check.get("value") for check in test.get("assert") or () if check.get("type") == "equals"]
        case = case_of(name, _vars(result), next(iter(equals), None), test.get("metadata"))
        failure = _failure(result)
        scores, reasons = ({OVERALL: failure}, {}) if failure else _scores(result)
        if variant:
            metadata = {**case.metadata, "variant": variant}
            case = replace(case, id=f"{name} [{variant}]", group_id=case.group_id or name, metadata=metadata)
            scores = {**scores, **verdicts, f"{OVERALL}[{variant}]": scores[OVERALL]}
        usage = response.get("tokenUsage") or {}
        used = (
            tokens(usage.get("prompt")),
            tokens(usage.get("completion")),
            amount(result.get("cost")) or None,
        )
        call = Call(response.get("output"), amount(result.get("latencyMs")), *used)
        seen[case.id] += 1
        yield Row(case, scores, str(seen[case.id]), failure=failure, reasons=reasons, call=call)


def _vars(result: Json) -> Json:
    variables = (result.get("testCase") or {}).get("vars") or result.get("vars") or {}
    return {key: value for key, value in variables.items() if not key.startswith("__")}


def _failure(result: Json) -> Failure | None:
    # `error` also holds the reason for an ordinary failure.
    errored = result.get("failureReason") == 2 or (result.get("error") and not result.get("gradingResult"))
    return crash_of(result.get("error") or "error") if errored else None


def _scores(result: Json) -> tuple[dict[str, Score], dict[str, str]]:
    grading = result.get("gradingResult") or {}
    named = result.get("namedScores") or {}
    scores: dict[str, Score] = {name: UNSCORED if value is None else value for name, value in named.items()}
    reasons = {OVERALL: grading.get("reason", "")}
    verdict: Score = result["success"] is True
    failed = [check for check in grading.get("componentResults") or () if not check.get("pass")]
    broken = [check for check in failed if (check.get("metadata") or {}).get("graderError")]
    for check in failed:
        if metric := (check.get("assertion") or {}).get("metric"):
            reasons[metric] = check.get("reason", "")
            if check in broken and metric in scores:
                scores[metric] = failure_of(check.get("reason"))
    if broken and broken == failed and not verdict:
        verdict = failure_of(broken[0].get("reason"))
    return {OVERALL: None, **scores} | {OVERALL: verdict}, reasons


def _names(results: list[Json]) -> list[str]:
    """A test's description, or its variables. Tests that share one are told apart by their content."""
    tests = [result.get("testCase") or {} for result in results]
    names = [str(t.get("description") or name_of(_vars(r))) for t, r in zip(tests, results, strict=True)]
    for contents in [_vars(result) for result in results], [test.get("assert") for test in tests]:
        marked = [(name, digest(content)[:8]) for name, content in zip(names, contents, strict=True)]
        kinds = Counter(name for name, _ in set(marked))
        names = [f"{name} #{mark}" if kinds[name] > 1 else name for name, mark in marked]
    return names


def _variants(results: list[Json]) -> list[str]:
    """What tells each result's column from the others; nothing, if there is one provider and one prompt."""
    columns: dict[str, dict[int, str]] = defaultdict(dict)
    places = []
    for result in results:
        provider, index = result.get("provider") or {}, result.get("promptIdx", 0)
        places.append((str(provider.get("label") or provider.get("id")), index))
        columns[places[-1][0]].setdefault(index, _prompt_name(result.get("prompt") or {}))
    variants = {}
    for provider, prompts in columns.items():
        for number, (index, name) in enumerate(sorted(prompts.items()), 1):
            prompt = name if name and list(prompts.values()).count(name) == 1 else f"prompt {number}"
            parts = [provider] * (len(columns) > 1) + [prompt] * (len(prompts) > 1)
            variants[provider, index] = ", ".join(parts)
    return [variants[place] for place in places]


def _prompt_name(prompt: Json) -> str:
    """Its label or file. Without either the label is the prompt's text, which the change may have edited."""
    label = prompt.get("label") or ""
    if file := re.match(r"(\S+\.\w+): ", label):
        return file[1]
    return "" if "{{" in label or label == prompt.get("raw") else label
