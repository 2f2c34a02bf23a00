"""Inspect's logs, as JSON or as `.eval` archives."""

import io
import sys
import zlib
from collections.abc import Iterator
from datetime import datetime
from itertools import dropwhile

from msgspec.structs import replace
from pydantic import AliasChoices, AliasPath, Field

from oloproof_action.base.files import MAX_FILE_BYTES
from oloproof_action.base.limits import MAX_REPEATS
from oloproof_action.base.values import Json, as_text
from oloproof_action.errors import ConfigError
from oloproof_action.importers.result_file import Amount, ResultFile, Text, Tokens, ToolModel, tool_json
from oloproof_action.importers.rows import (
    NOT_RUN,
    UNSCORED,
    ImportedAnswer,
    Row,
    Score,
    imported_case,
    milliseconds,
    system_failure,
    unanswered,
    with_overall,
    worst_of,
)
from oloproof_action.records import Case, Failure
from oloproof_action.suite.formats.syntax import NUMBER, decode
from oloproof_action.suite.formats.tables import truth

if sys.version_info >= (3, 14):
    import zipfile

    from compression.zstd import ZstdError
else:
    from backports.zstd import ZstdError, zipfile

_GRADES: dict[str, Score] = {"C": True, "I": False, "N": False, "P": 0.5}
_GRADER_FAILURES = ("grader_failed", "scoring_failed")  # as a score's `reason`
_NO_GRADE = "Grade not found in model output"  # earlier versions say only this, and score it as incorrect
_TIME_LIMITS = ("time", "working", "operator")
_HEADERS = ("header.json", "_journal/start.json")  # a run that was killed has only its journal
_DAMAGE = (zipfile.BadZipFile, ZstdError, zlib.error, EOFError, RuntimeError, ValueError)


class _Message(ToolModel):
    """A chat message without its id, which is new on every run."""

    role: str
    content: Json = None


class _Output(ToolModel):
    completion: Json = Field(
        None, validation_alias=AliasChoices("completion", AliasPath("choices", 0, "message", "content"))
    )
    error: Text = ""


class _Grade(ToolModel):
    value: Json = None
    explanation: Text = ""
    reason: Text = ""

    @property
    def failure(self) -> Failure | None:
        """Why the scorer gave no grade, if it gave none."""
        if self.reason in _GRADER_FAILURES or self.explanation.startswith(_NO_GRADE):
            return Failure("unscored", self.explanation or self.reason)
        return UNSCORED if self.value is None else None


class _Error(ToolModel):
    message: Text


class _Usage(ToolModel):
    input_tokens: Tokens = None  # without the cached ones
    input_tokens_cache_read: Tokens = None
    input_tokens_cache_write: Tokens = None
    output_tokens: Tokens = None
    total_cost: Amount = None

    @property
    def all_input_tokens(self) -> int:
        parts = (self.input_tokens, self.input_tokens_cache_read, self.input_tokens_cache_write)
        return sum(part or 0 for part in parts)


class _Event(ToolModel):
    event: Text = ""
    type: Text = ""
    timestamp: datetime | None = None
    cache: Text = ""
    usage: _Usage | None = Field(None, validation_alias=AliasPath("output", "usage"))

    @property
    def begins_scoring(self) -> bool:
        return (self.event, self.type) in (("span_begin", "scorers"), ("step", "scorer"))


class _Sample(ToolModel):
    id: Text
    epoch: int
    input: str | list[_Message]
    target: Json = None
    metadata: Json = None
    output: _Output = _Output()
    scores: dict[str, _Grade] = {}
    score: _Grade | None = None  # from before a task could have several scorers
    error: _Error | None = None
    error_retries: list[_Error] = []  # the tries before this one
    events: list[_Event] = []
    limit: Text = Field("", validation_alias=AliasPath("limit", "type"))  # the one that ended it
    model_usage: dict[str, _Usage] = {}
    total_time: Amount = None


class _Dataset(ToolModel):
    sample_ids: list[Text] = []


class _Settings(ToolModel):
    epochs: int = 1


class _Scorer(ToolModel):
    name: Text
    options: dict[str, Json] = {}


class _Task(ToolModel):
    model: Text = ""
    model_roles: Json = None
    scorers: list[_Scorer] = []
    dataset: _Dataset = _Dataset()
    config: _Settings = _Settings()


class _Log(ToolModel):
    eval: _Task
    status: Text = "unknown"
    samples: list[_Sample] = []


def rows(file: ResultFile) -> Iterator[Row]:
    logs = [_unpacked(file)] if file.syntax == "archive" else file.parsed(_Log)
    for log in logs:
        if log.status != "success" and not log.eval.dataset.sample_ids:
            file.stops.append(Failure("tool stopped early", f"the run's status is {log.status}"))
        grader = _grader(log.eval)
        for row in _log_rows(log):
            yield replace(row, grader=grader)


def _grader(task: _Task) -> Json:
    """Return the scorers with their options. A scorer that names no model of its own asks the task's."""
    described: list[Json] = []
    for scorer in task.scorers:
        described.append([scorer.name, scorer.options])
        if scorer.name.startswith("model_graded") and not scorer.options.get("model"):
            described.append([task.model, task.model_roles])
    return described


def _unpacked(file: ResultFile) -> _Log:
    """Return the log in an archive. Samples are parsed one by one, so no two transcripts are in memory."""
    parts = _archived_parts(file)
    header = _Log.model_validate(next(parts))
    return header.model_copy(update={"samples": [_Sample.model_validate(part) for part in parts]})


def _archived_parts(file: ResultFile) -> Iterator[Json]:
    """Yield the header, and then each sample."""
    try:
        with zipfile.ZipFile(io.BytesIO(file.data)) as archive:
            names = dict.fromkeys(archive.namelist())  # a sample that was retried is there twice
            headers = [name for name in _HEADERS if name in names]
            if not headers:
                message = "this archive is not an Inspect log. Save a workbook as CSV UTF-8."
                raise ConfigError(message, file.name)
            samples = [name for name in names if name.startswith("samples/") and not name.endswith("/")]
            wanted = [headers[0], *samples]
            unpacked_bytes = sum(archive.getinfo(name).file_size for name in wanted)
            if unpacked_bytes > MAX_FILE_BYTES:
                limit = f"{MAX_FILE_BYTES // 10**6:,} MB"
                raise ConfigError(f"this log unpacks to over {limit}: run with --no-log-images", file.name)
            for name in wanted:
                text = decode(archive.read(name), file.name)
                yield tool_json(text, f"{file.name}/{name}")
    except _DAMAGE as error:
        raise ConfigError(f"this archive is damaged ({error}): export it again", file.name) from None


def _log_rows(log: _Log) -> Iterator[Row]:
    samples = {(sample.id, sample.epoch): sample for sample in log.samples}
    planned = log.eval.dataset.sample_ids
    order = {case_id: index for index, case_id in enumerate(planned)}
    as_planned = sorted(samples.values(), key=lambda each: (order.get(each.id, 0), each.id, each.epoch))
    for sample in as_planned:
        yield _row(sample)
    # A run that stops early logs only the samples that it reached.
    unreached = Failure(NOT_RUN, f"Inspect did not log it. The run's status is {log.status}.")
    epochs = min(log.eval.config.epochs or 1, MAX_REPEATS + 1)  # one too many is enough to be refused
    for case_id in planned:
        for epoch in range(1, epochs + 1):
            if (case_id, epoch) not in samples:
                yield unanswered(Case(case_id), unreached, str(epoch))


def _row(sample: _Sample) -> Row:
    asked = sample.model_dump(include={"input"})["input"]
    case = imported_case(sample.id, asked, sample.target or None, sample.metadata)
    repeat, answer = str(sample.epoch), _answer(sample)
    grades = {"score": sample.score} if sample.score else sample.scores
    failure = _system_failure(sample)
    if failure or not grades:
        return unanswered(case, failure or UNSCORED, repeat, answer)
    scores: dict[str, Score] = {}
    reasons: dict[str, str] = {}
    directions = {}
    grader_failure = None
    for scorer, grade in grades.items():
        grader_failure = grader_failure or grade.failure
        for criterion, value in _by_criterion(scorer, grade.value).items():
            scores[criterion] = grade.failure or _score(value)
            reasons[criterion] = grade.explanation
            if as_text(value) in _GRADES:
                directions[criterion] = False  # it is graded as correct or not
    scores = with_overall(worst_of(scores), scores)
    return Row(
        case,
        scores,
        repeat,
        reasons=reasons,
        answer=answer,
        grader_failure=grader_failure,
        lower_is_better=directions,
    )


def _system_failure(sample: _Sample) -> Failure | None:
    """Return why the sample has no whole answer. Inspect may have scored it all the same."""
    for error in sample.error_retries:
        failure = system_failure(error.message)
        if failure.is_own:  # only an outage excuses a try
            return failure
    if sample.error:
        return system_failure(sample.error.message)
    if sample.output.error:
        return system_failure(sample.output.error)
    if sample.limit in _TIME_LIMITS:
        return Failure("timeout", f"Inspect ended it at its {sample.limit} limit.")
    return None


def _answer(sample: _Sample) -> ImportedAnswer:
    """Return the answer. Inspect's totals include the scorers' work, which is not the system's."""
    events = sample.events
    scoring = list(dropwhile(lambda event: not event.begins_scoring, events))
    seconds = sample.total_time
    if scoring and scoring[0].timestamp and events[0].timestamp:
        seconds = (scoring[0].timestamp - events[0].timestamp).total_seconds()
    in_all = list(sample.model_usage.values())
    of_scorers = [event.usage for event in scoring if event.usage and event.cache != "read"]

    def of_system(field: str) -> Json:
        total = sum(getattr(usage, field) or 0 for usage in in_all)
        scorers = sum(getattr(usage, field) or 0 for usage in of_scorers)
        return max(round(total - scorers, 12), 0) or None

    return ImportedAnswer(
        output=sample.output.completion,
        latency_ms=milliseconds(seconds),
        input_tokens=of_system("all_input_tokens"),
        output_tokens=of_system("output_tokens"),
        cost_usd=of_system("total_cost"),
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
    return Failure("unscored", f"The score is {text}.")
