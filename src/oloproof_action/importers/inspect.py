"""Inspect's logs, as JSON or as `.eval` archives."""

import io
import sys
import zlib
from collections.abc import Iterator

from oloproof_action.errors import ConfigError
from oloproof_action.importers.rows import (
    OVERALL,
    UNSCORED,
    Call,
    Row,
    Score,
    amount,
    case_of,
    crash_of,
    lowest,
    tokens,
)
from oloproof_action.importers.tool_json import tool_json
from oloproof_action.records import Case, Failure
from oloproof_action.suite.formats.syntax import NUMBER, decode
from oloproof_action.suite.formats.tables import truth
from oloproof_action.suite.limits import MAX_FILE_BYTES, MAX_REPEATS
from oloproof_action.values import Json, as_text

_GRADES: dict[str, Score] = {"C": True, "I": False, "N": False, "P": 0.5}
_KEPT = (
    "id",
    "epoch",
    "input",
    "target",
    "metadata",
    "output",
    "scores",
    "error",
    "model_usage",
    "total_time",
)


def unpacked(data: bytes, name: str) -> Json:
    """An archive's content, laid out as the JSON log is."""
    if sys.version_info >= (3, 14):
        import zipfile

        from compression.zstd import ZstdError
    else:
        from backports.zstd import ZstdError, zipfile

    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            names = dict.fromkeys(archive.namelist())  # a sample that was retried is there twice
            # A run that was killed has only its journal.
            header = next((each for each in ("header.json", "_journal/start.json") if each in names), None)
            if not header:
                raise ConfigError("this archive is not an Inspect log. Save a workbook as CSV UTF-8.", name)
            wanted = [header, *(each for each in names if each.startswith("samples/") and each[-1] != "/")]
            if sum(archive.getinfo(each).file_size for each in wanted) > MAX_FILE_BYTES:
                limit = f"{MAX_FILE_BYTES // 10**6:,} MB"
                raise ConfigError(f"this log unpacks to over {limit}: run with --no-log-images", name)
            parts = (tool_json(decode(archive.read(each), name), f"{name}/{each}") for each in wanted)
            return {**next(parts), "samples": [{key: part.get(key) for key in _KEPT} for part in parts]}
    except (
        zipfile.BadZipFile,
        ZstdError,
        zlib.error,
        EOFError,
        RuntimeError,
        ValueError,
        TypeError,
        AttributeError,
    ) as error:
        raise ConfigError(f"this archive is damaged ({error}): export it again", name) from None


def rows(log: Json) -> Iterator[Row]:
    samples = {(as_text(sample["id"]), sample["epoch"]): sample for sample in log.get("samples") or ()}
    planned = [as_text(each) for each in log["eval"].get("dataset", {}).get("sample_ids") or ()]
    order = {case_id: index for index, case_id in enumerate(planned)}
    for key in sorted(samples, key=lambda key: (order.get(key[0], 0), key)):
        yield _row(samples[key])
    # A run that stops early logs only the samples that it reached.
    unreached = Failure("not run", f"Inspect did not log it. The run's status is {log.get('status')}.")
    for case_id in planned:
        for epoch in range(1, min(log["eval"].get("config", {}).get("epochs") or 1, MAX_REPEATS + 1) + 1):
            if (case_id, epoch) not in samples:
                yield Row(Case(case_id), {OVERALL: unreached}, str(epoch), failure=unreached)


def _row(sample: Json) -> Row:
    asked = sample["input"]
    if isinstance(asked, list):  # chat messages get a new id on every run
        asked = [{"role": message["role"], "content": message["content"]} for message in asked]
    case = case_of(sample["id"], asked, sample.get("target") or None, sample.get("metadata"))
    usage = (sample.get("model_usage") or {}).values()
    call = Call(
        (sample.get("output") or {}).get("completion"),
        amount(sample.get("total_time"), 1000),
        tokens(sum(model.get("input_tokens") or 0 for model in usage)),
        tokens(sum(model.get("output_tokens") or 0 for model in usage)),
        sum(model.get("total_cost") or 0 for model in usage) or None,
    )
    repeat = str(sample["epoch"])
    if sample.get("error") or not sample.get("scores"):
        failure = crash_of(sample["error"]["message"]) if sample.get("error") else UNSCORED
        return Row(case, {OVERALL: failure}, repeat, failure=failure, call=call)
    scores: dict[str, Score] = {}
    reasons: dict[str, str] = {}
    for scorer, score in sample["scores"].items():
        value = score["value"]
        parts = (
            {f"{scorer}.{key}": value[key] for key in value} if isinstance(value, dict) else {scorer: value}
        )
        scores |= {name: _score(part) for name, part in parts.items()}
        reasons |= dict.fromkeys(parts, score.get("explanation") or "")
    overall = {OVERALL: lowest(scores.values())}
    return Row(case, overall | scores | overall, repeat, reasons=reasons, call=call)


def _score(value: Json) -> Score:
    if isinstance(value, int | float):
        return value
    text = as_text(value)
    if text in _GRADES:
        return _GRADES[text]
    if NUMBER.fullmatch(text):
        return float(text)
    return Failure("unscored", f"The score is {text[:60]}.") if truth(text) is None else truth(text)
