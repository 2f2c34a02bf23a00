"""A DeepEval test run, as it is saved in DEEPEVAL_RESULTS_FOLDER."""

import re
from collections import Counter
from collections.abc import Iterator

from oloproof_action.importers.rows import (
    OVERALL,
    UNSCORED,
    Call,
    Row,
    Score,
    case_of,
    failure_of,
    lowest,
    name_of,
)
from oloproof_action.values import Json


def rows(run: Json) -> Iterator[Row]:
    run = run.get("testRunData", run)
    tests = [*run["testCases"], *run.get("conversationalTestCases", ())]
    inputs = [test["input"] if "input" in test else _said(test) for test in tests]
    # Cases that one test function asserts share its name.
    uses = Counter(
        name for name, _ in {(test["name"], name_of(each)) for test, each in zip(tests, inputs, strict=True)}
    )
    seen: Counter[str] = Counter()
    for test, asked in zip(tests, inputs, strict=True):
        name = test["name"] if uses[test["name"]] == 1 else f"{test['name']}: {name_of(asked)}"
        tags = {"tags": test["tags"]} if test.get("tags") else {}
        metadata = tags | (test.get("metadata") or test.get("additionalMetadata") or {})
        scores: dict[str, Score] = {}
        reasons: dict[str, str] = {}
        times: Counter[str] = Counter()
        for metric in test.get("metricsData") or ():
            key = re.sub(r"\W+", "_", metric["name"]).strip("_").lower()
            times[key] += 1
            key = f"{key}_{times[key]}" if times[key] > 1 else key  # two metrics of one class share a name
            if metric.get("error") or metric.get("score") is None:
                failure = failure_of(metric["error"]) if metric.get("error") else UNSCORED
                scores |= dict.fromkeys((key, f"{key}_passed"), failure)
            else:
                scores |= {key: metric["score"], f"{key}_passed": metric.get("success")}
            reasons |= dict.fromkeys((key, f"{key}_passed"), metric.get("reason"))
        overall = {OVERALL: lowest(score for key, score in scores.items() if key.endswith("_passed"))}
        seen[name] += 1
        yield Row(
            case_of(name, asked, test.get("expectedOutput"), metadata),
            overall | scores | overall,
            str(seen[name]),
            reasons=reasons,
            call=Call(test.get("actualOutput", test.get("turns"))),
        )


def _said(conversation: Json) -> list[Json]:
    return [turn["content"] for turn in conversation["turns"] if turn["role"] == "user"]
