"""Inspect's logs, as JSON or as `.eval` archives."""

import io
import sys
import zlib
from collections.abc import Iterator

from oloproof_action.errors import ConfigError
from oloproof_action.importers.result_file import Amount, ResultFile, Text, Tokens, ToolModel, tool_json
from oloproof_action.importers.rows import (
    OVERALL,
    UNSCORED,
    ImportedAnswer,
    Row,
    Score,
    imported_case,
    lowest,
    milliseconds,
    system_failure,
    with_overall,
)
from oloproof_action.records import Case, Failure
from oloproof_action.suite.formats.syntax import NUMBER, decode
from oloproof_action.suite.formats.tables import truth
from oloproof_action.suite.limits import MAX_FILE_BYTES, MAX_REPEATS
from oloproof_action.values import Json, as_text

if sys.version_info >= (3, 14):
    import zipfile

    from compression.zstd import ZstdError
else:
    from backports.zstd import ZstdError, zipfile

MARKS = ({"eval", "status"},)

_GRADES: dict[str, Score] = {"C": True, "I": False, "N": False, "P": 0.5}
_HEADERS = ("header.json", "_journal/start.json")  # a run that was killed has only its journal
_DAMAGE = (zipfile.BadZipFile, ZstdError, zlib.error, EOFError, RuntimeError, ValueError)


class _Message(ToolModel):
    """A chat message without its id, which is new on every run."""

    role: str
    content: Json = None


class _Output(ToolModel):
    completion: Json = None


class _Grade(ToolModel):
    value: Json = None
    explanation: Text = ""


class _Error(ToolModel):
    message: Text


class _Usage(ToolModel):
    input_tokens: Tokens = None
    output_tokens: Tokens = None
    total_cost: Amount = None


class _Sample(ToolModel):
    id: Text
    epoch: int
    input: str | list[_Message]
    target: Json = None
    metadata: Json = None
    output: _Output = _Output()
    scores: dict[str, _Grade] = {}
    error: _Error | None = None
    model_usage: dict[str, _Usage] = {}
    total_time: Amount = None


class _Dataset(ToolModel):
    sample_ids: list[Text] = []


class _Settings(ToolModel):
    epochs: int = 1


class _Task(ToolModel):
    dataset: _Dataset = _Dataset()
    config: _Settings = _Settings()


class _Log(ToolModel):
    eval: _Task
    status: Text = "unknown"
    samples: list[_Sample] = []


def rows(file: ResultFile) -> Iterator[Row]:
    logs = [_unpacked(file)] if file.syntax == "archive" else file.parsed(_Log)
    for log in logs:
        yield from _log_rows(log)


def _unpacked(file: ResultFile) -> _Log:
    """The log in an archive. Samples are parsed one by one, so their transcripts never add up in memory."""
    parts = _archived_parts(file)
    header = _Log.model_validate(next(parts))
    return header.model_copy(update={"samples": [_Sample.model_validate(part) for part in parts]})


def _archived_parts(file: ResultFile) -> Iterator[Json]:
    """The header, and then each sample."""
    try:
        with zipfile.ZipFile(io.BytesIO(file.data)) as archive:
            names = dict.fromkeys(archive.namelist())  # a sample that was retried is there twice
            headers = [name for name in _HEADERS if name in names]
            if not headers:
                message = "this archive is not an Inspect log. Save a workbook as CSV UTF-8."
                raise ConfigError(message, file.name)
            samples = [name for name in names if name.startswith("samples/") and not name.endswith("/")]
            wanted = [headers[0], *samples]
            if sum(archive.getinfo(name).file_size for name in wanted) > MAX_FILE_BYTES:
                limit = f"{MAX_FILE_BYTES // 10**6:,} MB"
                raise ConfigError(f"this log unpacks to over {limit}: run with --no-log-images", file.name)
            for name in wanted:
                yield tool_json(decode(archive.read(name), file.name), f"{file.name}/{name}")
    except _DAMAGE as error:
        raise ConfigError(f"this archive is damaged ({error}): export it again", file.name) from None


def _log_rows(log: _Log) -> Iterator[Row]:
    samples = {(sample.id, sample.epoch): sample for sample in log.samples}
    planned = log.eval.dataset.sample_ids
    order = {case_id: index for index, case_id in enumerate(planned)}
    for sample in sorted(samples.values(), key=lambda each: (order.get(each.id, 0), each.id, each.epoch)):
        yield _row(sample)
    # A run that stops early logs only the samples that it reached.
    unreached = Failure("not run", f"Inspect did not log it. The run's status is {log.status}.")
    epochs = min(log.eval.config.epochs or 1, MAX_REPEATS + 1)  # one too many is enough to be refused
    for case_id in planned:
        for epoch in range(1, epochs + 1):
            if (case_id, epoch) not in samples:
                yield Row(Case(case_id), {OVERALL: unreached}, str(epoch), failure=unreached)


def _row(sample: _Sample) -> Row:
    asked = sample.model_dump(include={"input"})["input"]
    case = imported_case(sample.id, asked, sample.target or None, sample.metadata)
    repeat, answer = str(sample.epoch), _answer(sample)
    if sample.error or not sample.scores:
        failure = system_failure(sample.error.message) if sample.error else UNSCORED
        return Row(case, {OVERALL: failure}, repeat, failure=failure, answer=answer)
    scores: dict[str, Score] = {}
    reasons: dict[str, str] = {}
    for scorer, grade in sample.scores.items():
        for criterion, value in _by_criterion(scorer, grade.value).items():
            scores[criterion] = _score(value)
            reasons[criterion] = grade.explanation
    return Row(case, with_overall(lowest(scores.values()), scores), repeat, reasons=reasons, answer=answer)


def _answer(sample: _Sample) -> ImportedAnswer:
    models = sample.model_usage.values()
    return ImportedAnswer(
        output=sample.output.completion,
        latency_ms=milliseconds(sample.total_time),
        input_tokens=sum(model.input_tokens or 0 for model in models) or None,
        output_tokens=sum(model.output_tokens or 0 for model in models) or None,
        cost_usd=sum(model.total_cost or 0 for model in models) or None,
    )


def _by_criterion(scorer: str, value: Json) -> dict[str, Json]:
    if isinstance(value, dict):
        return {f"{scorer}.{key}": part for key, part in value.items()}
    return {scorer: value}


def _score(value: Json) -> Score:
    if isinstance(value, int | float):
        return value
    text = as_text(value)
    if text in _GRADES:
        return _GRADES[text]
    if NUMBER.fullmatch(text):
        return float(text)
    if truth(text) is not None:
        return truth(text)
    return Failure("unscored", f"The score is {text[:60]}.")
