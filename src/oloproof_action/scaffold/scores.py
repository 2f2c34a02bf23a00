"""Which of a results file's columns names the cases, and which hold scores."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from oloproof_action.base.values import Json, as_text
from oloproof_action.importers.directions import lower_is_better
from oloproof_action.importers.scores import NO_SCORE
from oloproof_action.records import Range
from oloproof_action.scaffold.dialogue import Dialogue
from oloproof_action.scaffold.project import words
from oloproof_action.suite.formats.columns import is_input
from oloproof_action.suite.formats.tables import truth

Row = Mapping[str, Json]  # flat: a nested value is under its dotted path

# Each is how a word of a column's name begins.
_SCORES = ("score", "pass", "correct", "success", "accura", "rating", "faithful", "relevan", "grounded")
# These are whole words.
_NEVER_SCORES = {
    *("latency", "duration", "elapsed", "time", "timestamp", "ms", "s", "sec", "secs", "seconds"),
    *("tokens", "cost", "usd", "usage", "count", "length", "num", "n", "attempts", "retries", "cached"),
    *("id", "index", "idx", "repeat", "seed", "version", "temperature", "threshold", "weight", "critical"),
}
# A name that begins so is a part of the case or its answer, and one that ends so may be a check of that.
_PARTS = {"input", "inputs", "metadata", "expected", "actual", "predicted", "prediction", "target", "gold"}
_CHECKED = {"match", "matches", "matched", "found", "hit", "called", "cited", "recall"}
_NOT_ALONE = {"error", "output", "answer", "response", "label", "question", "difficulty", "total"}
_TOPS = (1, 5, 10, 100)  # of the usual scales
_LARGEST_DOUBTFUL = 100


@dataclass(frozen=True)
class Named:
    """The columns that the user named."""

    ids: Sequence[str] = ()
    scores: Sequence[str] = ()
    penalties: Sequence[str] = ()
    others: Sequence[str] = ()


@dataclass(frozen=True)
class Score:
    name: str
    range: Range = (0, 1)
    lower_is_better: bool = False


def flat(row: Mapping[str, Json]) -> dict[str, Json]:
    flattened: dict[str, Json] = {}
    for name, value in row.items():
        if isinstance(value, dict):
            flattened |= {f"{name}.{key}": inner for key, inner in flat(value).items()}
        else:
            flattened[name] = value
    return flattened


def possible_ids(rows: Sequence[Row], named: Named) -> list[list[str]]:
    """Return the likeliest ways to tell the rows apart, each a column or several together."""
    names = [name for name in rows[0] if all(row.get(name) not in (None, "") for row in rows)]
    if named.ids:
        return [list(named.ids)] if set(named.ids) <= set(names) else []
    of_a_run = {"run", "trace", "request", "session", "response", "span", "uuid"}
    names = [name for name in names if of_a_run.isdisjoint(words(name))]
    ranks = [
        [name for name in names if words(name) in (["id"], ["case", "id"], ["test", "id"])],
        [name for name in names if words(name)[-1:] == ["id"]],
        [
            name
            for name in names
            if words(name)[-1:] in (["name"], ["case"], ["test"], ["scenario"], ["task"])
        ],
        [name for name in names if is_input(name.rpartition(".")[2]) or words(name) in (["input"], ["q"])],
    ]
    for rank in ranks:
        if unique := [[name] for name in rank if _are_unique(rows, [name, "repeat"])]:
            return unique
    variants = [
        name for name in names if not {"model", "variant", "provider", "mode"}.isdisjoint(words(name))
    ]
    for rank in ranks:
        pairs = [[name, variant] for name in rank for variant in variants]
        if unique := [pair for pair in pairs if _are_unique(rows, pair)]:
            return unique
    return []


def possible_scores(rows: Sequence[Row], named: Named) -> dict[str, list[float]]:
    """Return the values of each column that holds verdicts or numbers, and is not plainly something else."""
    finished = [row for row in rows if not row.get("error")] or rows
    columns = {}
    for name in dict.fromkeys(name for row in finished for name in row):
        if name in (*named.ids, *named.others):
            continue
        if name not in (*named.scores, *named.penalties) and is_something_else(name):
            continue
        values = [_as_number(row[name]) for row in finished if _is_filled(row, name)]
        if values and None not in values:
            columns[name] = [value for value in values if value is not None]
    return columns


def is_everywhere(rows: Sequence[Row], name: str) -> bool:
    """Return whether every finished row has the column. A row without it would count as missing for ever."""
    finished = [row for row in rows if not row.get("error")]
    filled = [row for row in finished if _is_filled(row, name)]
    return all(name in row for row in finished) and 5 * len(filled) >= 4 * len(finished)


def is_something_else(name: str) -> bool:
    parts = words(name)
    if any(word.startswith(_SCORES) or word in ("ok", "match", "matches") for word in parts[-1:]):
        return parts[0] in ("expected", "metadata", "input", "min", "max") and not name.endswith("match")
    if any(_PARTS.intersection(words(key)[:1]) for key in name.split(".")):
        return parts[-1] not in _CHECKED or parts[0] == "metadata"
    return not _NEVER_SCORES.isdisjoint(parts) or name.rpartition(".")[2].lower() in _NOT_ALONE


def as_score(name: str, values: Sequence[float], named: Named, dialogue: Dialogue) -> Score | None:
    """Return the score that a column holds, if it holds one. Ask where its name and values leave doubt."""
    top = next((top for top in _TOPS if max(values) <= top), max(values))
    bounds = (0 if min(values) >= 0 else min(-top, *values), top)
    higher, lower = Score(name, bounds), Score(name, bounds, lower_is_better=True)
    if name in named.scores:
        return higher
    if name in named.penalties:
        return lower
    is_lower = lower_is_better(name)
    is_named_as_score = any(word.startswith(_SCORES) for word in words(name))
    is_plain = bounds == (0, 1) and _PARTS.isdisjoint(words(name)[1:])
    if is_lower is not None and (is_plain or is_named_as_score):
        return lower if is_lower else higher
    if top > _LARGEST_DOUBTFUL and not is_named_as_score:
        dialogue.left_out.append(f"{name}, which ran up to {max(values):g}. --score can give it a rule.")
        return None
    column = shlex.quote(name)
    options = {
        f"--score {column}": higher,
        f"--lower-is-better {column}": lower,
        f"--no-score {column}": None,
    }
    return dialogue.choose(
        f"Is {name} a score, of which more is better? It ran up to {max(values):g}.", options
    )


def _is_filled(row: Row, name: str) -> bool:
    return row.get(name) is not None and as_text(row[name]).strip().lower() not in NO_SCORE


def _as_number(value: Json) -> float | None:
    if isinstance(value, str) and value.replace(".", "", 1).isdecimal():
        return float(value)
    if isinstance(value, str):
        value = truth(value) if value.isalpha() else None
    return float(value) if isinstance(value, int | float) else None


def _are_unique(rows: Sequence[Row], names: Sequence[str]) -> bool:
    keys = {as_text([row.get(name) for name in names]) for row in rows}
    return len(keys) == len(rows)
