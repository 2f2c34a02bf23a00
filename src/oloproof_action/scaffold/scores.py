"""Which of a results file's columns names the cases, and which hold scores."""

from oloproof_action.base.values import Json, as_text
from oloproof_action.importers.scores import NO_SCORE
from oloproof_action.scaffold.dialogue import Dialogue, Options, option
from oloproof_action.scaffold.policy import Score
from oloproof_action.scaffold.project import has_word, words
from oloproof_action.suite.directions import lower_is_better
from oloproof_action.suite.formats.columns import is_input
from oloproof_action.suite.formats.tables import truth

Row = dict[str, Json]  # flat: a nested value is under its dotted path

_OF_A_RUN = ("run", "trace", "request", "session", "response", "span", "uuid")
_VARIANTS = ("model", "variant", "provider", "mode")

# Each is how a word of a column's name begins.
_SCORES = ("score", "pass", "correct", "success", "accura", "rating", "faithful", "relevan", "grounded")
# These are whole words.
_VERDICTS = ("verdict", "grade", "status", "outcome", "result", "judgment", "judgement")
_NEVER_SCORES = (
    *("latency", "duration", "elapsed", "time", "timestamp", "ms", "s", "sec", "secs", "seconds"),
    *("tokens", "cost", "usd", "usage", "count", "length", "num", "n", "attempts", "retries", "cached"),
    *("id", "index", "idx", "repeat", "seed", "version", "temperature", "threshold", "weight", "critical"),
    *("reason", "explanation", "rationale"),
)
# A name that begins so is a part of the case or its answer, and one that ends so may be a check of that.
_PARTS = {"input", "inputs", "metadata", "expected", "actual", "predicted", "prediction", "target", "gold"}
_CHECKED = {"match", "matches", "matched", "found", "hit", "called", "cited", "recall"}
_NOT_ALONE = {"error", "output", "answer", "response", "label", "question", "difficulty", "total"}

_PASSING = ("pass", "passed", "correct", "success", "ok", "completed", "true", "yes", "✓", "✅")
_FAILING = (
    "fail",
    "failed",
    "failure",
    "incorrect",
    "wrong",
    "error",
    "partial",
    "skipped",
    "false",
    "no",
    "✗",
    "❌",
)
_MOST_VERDICTS = 5  # different words in one column; more are answers
_LONGEST_VERDICT = 3  # words
_TOPS = (1, 5, 10, 100)  # of the usual scales


def flat(row: Row) -> Row:
    flattened: Row = {}
    for name, value in row.items():
        if isinstance(value, dict):
            for key, inner in flat(value).items():
                flattened[f"{name}.{key}"] = inner
        else:
            flattened[name] = value
    return flattened


def possible_ids(rows: list[Row], options: Options) -> list[list[str]]:
    """Return the likeliest ways to tell the rows apart, each a column or several together."""
    names = []
    for name in rows[0]:
        is_always_filled = all(row.get(name) not in (None, "") for row in rows)
        if is_always_filled:
            names.append(name)
    if options.id:
        return [list(options.id)] if set(options.id) <= set(names) else []
    ranks = {name: rank for name in names if (rank := _rank_as_id(name))}
    variants = [name for name in names if has_word(name, _VARIANTS)]
    alone = [[name] for name in ranks]
    with_a_variant = [[name, variant] for name in ranks for variant in variants]
    for ways in (alone, with_a_variant):
        unique = [way for way in ways if are_unique(rows, [*way, "repeat"])]
        if unique:
            best = min(ranks[way[0]] for way in unique)
            return [way for way in unique if ranks[way[0]] == best]
    return []


def _rank_as_id(name: str) -> int | None:
    """Return how well a column names a case, from 1 for the best, or None if it does not."""
    parts = words(name)
    if not parts or has_word(name, _OF_A_RUN):
        return None
    if parts[-1] == "id":
        return 1 if parts[:-1] in ([], ["case"], ["test"]) else 2
    if parts[-1] in ("name", "case", "test", "scenario", "task"):
        return 3
    last_key = name.rpartition(".")[2]
    if is_input(last_key) or parts in (["input"], ["q"]):
        return 4
    return None


def are_unique(rows: list[Row], names: list[str]) -> bool:
    keys = {as_text([row.get(name) for name in names]) for row in rows}
    return len(keys) == len(rows)


def finished(rows: list[Row]) -> list[Row]:
    return [row for row in rows if not row.get("error")] or rows


def possible_scores(rows: list[Row], options: Options) -> dict[str, list[str]]:
    """Return the filled cells of each column that holds numbers or verdicts, and may be a score."""
    columns: dict[str, list[str]] = {}
    for row in finished(rows):
        for name, value in row.items():
            cell = as_text(value).strip().lower()
            if cell not in NO_SCORE:
                columns.setdefault(name, []).append(cell)
    possible = {}
    for name, cells in columns.items():
        if name in (*options.id, *options.no_score):
            continue
        could_be = _numbers(cells) or _may_be_verdicts(name, set(cells))
        if name in named(options) or (could_be and not _is_another_thing(name)):
            possible[name] = cells
    return possible


def named(options: Options) -> list[str]:
    """Return the columns that the user named as scores."""
    columns = [given.partition("=")[0] for given in options.score]
    return [*columns, *options.lower_is_better]


def of_cells(name: str, cells: list[str], dialogue: Dialogue) -> Score | None:
    """Return the score that a column holds, if it holds one. Ask where its name and cells leave doubt."""
    if given := _passing_words(name, dialogue.options):
        return Score(name, passing=given)
    if numbers := _numbers(cells):
        return of_numbers(name, numbers, dialogue)
    verdicts = sorted(set(cells))
    are_known = all(_plain(verdict) in _PASSING + _FAILING for verdict in verdicts)
    if are_known and lower_is_better(name) is False:
        passing = [verdict for verdict in verdicts if _plain(verdict) in _PASSING]
        return Score(name, passing=passing or _PASSING[:4])
    choices: dict[str, Score | None] = {}
    for verdict in verdicts:
        flag = option("--score", f"{name}={verdict}")
        choices[flag] = Score(name, passing=[verdict])
    choices[option("--no-score", name)] = None
    return dialogue.choose(f"Which word of {name} passes? --score may be given for several.", choices)


def of_numbers(name: str, values: list[float], dialogue: Dialogue) -> Score | None:
    """Return the score that has these values, on the smallest usual scale. Ask which way is better."""
    highest = max(values)
    top = next((top for top in _TOPS if highest <= top), highest)
    bottom = 0 if min(values) >= 0 else min(-top, *values)
    bounds = (bottom, top)
    higher = Score(name, bounds)
    lower = Score(name, bounds, lower_is_better=True)
    if name in named(dialogue.options):
        return lower if name in dialogue.options.lower_is_better else higher
    is_lower = lower_is_better(name)
    is_plain = bounds == (0, 1) and _PARTS.isdisjoint(words(name)[1:])
    if is_lower is not None and (is_plain or _is_named_as_score(name)):
        return lower if is_lower else higher
    if top not in _TOPS and not _is_named_as_score(name):
        return None
    choices = {
        option("--score", name): higher,
        option("--lower-is-better", name): lower,
        option("--no-score", name): None,
    }
    question = f"Is {name} a score, of which more is better? It ran up to {highest:g}."
    return dialogue.choose(question, choices)


def _is_another_thing(name: str) -> bool:
    parts = words(name)
    if not parts:
        return False
    first, last = parts[0], parts[-1]
    if last.startswith(_SCORES) or last in ("ok", "match", "matches"):
        return first in ("expected", "metadata", "input", "min", "max") and not name.endswith("match")
    keys = name.split(".")
    if any(_PARTS.intersection(words(key)[:1]) for key in keys):
        return last not in _CHECKED or first == "metadata"
    return has_word(name, _NEVER_SCORES) or keys[-1].lower() in _NOT_ALONE


def _is_named_as_score(name: str) -> bool:
    return any(word.startswith(_SCORES) for word in words(name))


def _numbers(cells: list[str]) -> list[float]:
    """Return the cells as numbers, of which true is 1, or none unless every cell is one."""
    numbers = []
    for cell in cells:
        verdict = truth(cell)
        try:
            numbers.append(float(cell if verdict is None else verdict))
        except ValueError:
            return []
    return numbers


def _passing_words(name: str, options: Options) -> list[str]:
    """Return the words that the user gave as in --score verdict=correct."""
    passing = []
    for given in options.score:
        if given.startswith(f"{name}="):
            passing.append(given.partition("=")[2])
    return passing


def _may_be_verdicts(name: str, cells: set[str]) -> bool:
    if len(cells) > _MOST_VERDICTS:
        return False
    for cell in cells:
        if len(cell.split()) > _LONGEST_VERDICT or cell.startswith("["):
            return False
    has_a_pass = any(_plain(cell) in _PASSING for cell in cells)
    return has_a_pass or has_word(name, _VERDICTS) or _is_named_as_score(name)


def _plain(cell: str) -> str:
    """Return a verdict's words, without a mark such as ✅ before them."""
    return " ".join(words(cell)) or cell
