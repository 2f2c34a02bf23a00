"""Carries a store of format 1 or 2 into today's table. No other module knows how they spelled anything.

Both had the tables `replies`, of answers and of tools' runs, and `notes`. Format 2 added checksums, and the
table `recordings`.
"""

import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from pydantic_core import from_json

from oloproof_action.base.values import Json, digest, to_json
from oloproof_action.failures.origins import origin_of_released
from oloproof_action.providers.usage import NO_USAGE, usage_of
from oloproof_action.store.shelves import answers_shelf, notes_shelf, replay_shelf, tool_answer_key
from oloproof_action.store.table import COLUMNS, TableRow, checksum, new_row
from oloproof_action.suite.directions import lower_is_better

_TOOL_RUN = "results"  # in the place of an input
_FAILURE_FIELDS = ("kind", "message", "permanent", "detail")
_USAGE_FIELDS = ("input_tokens", "output_tokens", "cost_usd", "model")
_VERDICT_FIELDS = {"score", "reason", "input_tokens", "output_tokens"}
_RUN_FIELDS = {"cases", "criteria", "judgments"}


def migrate(db: sqlite3.Connection, old_format: int) -> bool:
    """Move every sound row into `entries`, and drop the old tables. Return whether any row was damaged."""
    old = _OldStore(db, has_checksums=old_format > 1)
    rows = [*old.answers(), *old.notes(), *old.recordings()]
    # Of two rows for one answer, the first that was final stood, and otherwise the last.
    db.executemany(
        f"INSERT OR REPLACE INTO entries ({COLUMNS}) SELECT ?1, ?2, ?3, ?4, ?5, ?6, ?7"
        " WHERE NOT EXISTS (SELECT 1 FROM entries WHERE shelf = ?1 AND key = ?2 AND final)",
        rows,
    )
    for table in ("replies", "notes", "recordings"):
        db.execute(f"DROP TABLE IF EXISTS {table}")
    return old.is_damaged


class _OldStore:
    def __init__(self, db: sqlite3.Connection, has_checksums: bool) -> None:
        self._db = db
        self._has_checksums = has_checksums
        self._further = self._further_repeats()
        self.is_damaged = False

    def answers(self) -> Iterator[TableRow]:
        columns = "input, final, tries, fingerprint, repeat, created_at, expires_at"
        for row in self._rows("replies", columns, 3):
            content, key, final, tries, fingerprint, repeat, created_at, expires_at = row
            repeat = self._further.get((fingerprint, key, repeat), repeat)
            try:
                old = from_json(content)
                if key == _TOOL_RUN:
                    answers = _tool_run(old, tries)
                else:
                    answers = {key: _answer(old, final, tries)}
            except (ValueError, TypeError, KeyError):
                self.is_damaged = True
                continue
            shelf = answers_shelf(fingerprint, repeat)
            for key, answer in answers.items():
                yield new_row(shelf, key, to_json(answer), created_at, expires_at, final)

    def notes(self) -> Iterator[TableRow]:
        for content, key, kind, expires_at in self._rows("notes", "key, kind, expires_at", 1, "value"):
            if not _is_sound_note(kind, content):
                self.is_damaged = True
                continue
            if kind == "looks":  # the count of reruns, which is now a part of a receipt
                reruns = from_json(content)
                kind = "receipt"
                content = to_json(f"{'0' * 18}p0.{reruns}.0.0")
            yield new_row(notes_shelf(kind), key, content, 0, expires_at)  # notes had no date

    def recordings(self) -> Iterator[TableRow]:
        if not self._has_checksums:
            return
        columns = "key, owner, config, kind, created_at, expires_at"
        slots = {}
        for (owner, key, old), new in self._further.items():
            slots[owner, _slot(key, old)] = _slot(key, new)
        for content, key, owner, config, kind, *times in self._rows("recordings", columns, 2):
            key = _with_slots(key, owner, slots)
            if kind == "reply":
                yield new_row(replay_shelf(config, kind, key), owner, content, *times)
            elif kind in ("request", "template"):
                yield new_row(replay_shelf(config, kind), key, content, *times)
                yield new_row(replay_shelf(config, "released"), key, b"", *times)
            elif kind == "trace":
                given, was_picked_freely, _, _, newest = from_json(content)
                given = {_with_slots(reply_key, owner, slots): payer for reply_key, payer in given.items()}
                trace = to_json({"given": given, "newest": newest})
                yield new_row(replay_shelf(config, kind, f"free-{owner}"), key, trace, *times)
                if not was_picked_freely:
                    yield new_row(replay_shelf(config, kind, owner), key, trace, *times)
                    yield new_row(replay_shelf(config, "head"), owner, to_json([owner]), *times)

    def _further_repeats(self) -> dict[tuple[str, str, int], int]:
        """Number the further repeats of an input after its others. They were counted down from −1."""
        query = (
            "SELECT DISTINCT fingerprint, input, repeat FROM replies"
            " WHERE typeof(repeat) = 'integer' ORDER BY repeat DESC"
        )
        highest: dict[tuple[str, str], int] = {}
        numbers = {}
        for fingerprint, key, repeat in self._db.execute(query):
            highest.setdefault((fingerprint, key), max(repeat, -1))
            if repeat < 0:
                highest[fingerprint, key] += 1
                numbers[fingerprint, key, repeat] = highest[fingerprint, key]
        return numbers

    def _rows(self, table: str, columns: str, checked: int, content: str = "content") -> Iterator[Any]:
        """Yield the content and `columns` of each row. Its checksum covers the first `checked` of them."""
        checksums = "checksum" if self._has_checksums else "NULL"
        query = f"SELECT {checksums}, CAST({content} AS BLOB), {columns} FROM {table} ORDER BY rowid"
        for written, *row in self._db.execute(query).fetchall():
            if self._has_checksums and written != checksum(*row[: 1 + checked]):
                self.is_damaged = True
            else:
                yield row


def _slot(input_key: str, repeat: int) -> str:
    return digest([input_key, repeat])[:20]


def _with_slots(key: str, owner: str, slots: dict[tuple[str, str], str]) -> str:
    """Return the key of a trace or a reply, with the new name of a slot whose repeat was renumbered."""
    return ".".join(slots.get((owner, part), part) for part in key.split("."))


def _answer(old: Json, final: bool, tries: int) -> Json:
    """Return an answer as `systems/answers.py` stores it. `tries` included a last one that may be retried."""
    output, failure, latency_ms, *spent = old
    answer = {"output": output, "latency_ms": latency_ms, "failed_attempts": tries if final else tries - 1}
    if failure:
        answer["failure"] = dict(zip(_FAILURE_FIELDS, failure, strict=True))
        _add_origin(answer["failure"])
    # Read anew where the answer holds it, so that both sides are counted by the same release.
    usage = usage_of(output)
    if usage is NO_USAGE:
        answer["usage"] = dict(zip(_USAGE_FIELDS, spent, strict=False))
        if answer["usage"].get("model"):
            # They were not told apart, so the tokens have no price.
            answer["usage"]["cache_read_tokens"] = None
    else:
        answer["usage"] = usage._asdict()
    return answer


def _tool_run(run: Json, reruns: int) -> dict[str, Json]:
    """Return a tool's run as `systems/tool_observer.py` stores it, by key, or nothing if it has expired.

    The releases misread tools' own formats, which all have the criterion `pass`. They missed retries and
    stops, and booked Inspect's grader to the system. They kept no file to read again, nor the tool's name.
    Nor did they keep whether `toxicity` was a score or a check that passed, which point opposite ways.
    """
    if not set(run) >= _RUN_FIELDS:
        raise ValueError("not a run")
    run.pop("reading", None)
    names = [criterion["name"] for criterion in run["criteria"]]
    if "pass" in names or any(lower_is_better(name) is not False for name in names):
        return {}
    answers: dict[str, Json] = defaultdict(lambda: {"usage": {}, "judgments": []})
    for judgment in run.pop("judgments"):
        _add_origin(judgment.get("failure"))
        answer = answers[tool_answer_key(judgment["case_id"], judgment["repeat"])]
        answer["judgments"].append(judgment)
    for execution in run.pop("executions", ()):
        _add_origin(execution.get("failure"))
        answer = answers[tool_answer_key(execution["case_id"], execution["repeat"])]
        answer |= {field: execution.get(field) for field in ("output", "failure", "latency_ms")}
        answer["usage"] = {field: execution[field] for field in _USAGE_FIELDS if field in execution}
    _add_origin(run.get("stopped"))
    run["draws"] = [{"repeats": run.pop("looks", [1])[0]}]
    outline = {"run": run, "answers": list(answers), "reruns": reruns}
    return answers | {_TOOL_RUN: {"output": outline, "usage": {}}}


def _add_origin(failure: Json) -> None:
    if failure:
        failure["origin"] = origin_of_released(failure["kind"], failure.get("permanent", False))


def _is_sound_note(kind: str, content: bytes) -> bool:
    """Return whether a note still has the shape that it was given, which is all that format 1 can show."""
    try:
        value = from_json(content)
    except (ValueError, TypeError):
        return False
    if kind == "verdict":
        return isinstance(value, dict) and set(value) == _VERDICT_FIELDS
    return isinstance(value, {"looks": int, "receipt": str}.get(kind, object))
