"""The rows that every importer yields, and the measurements that one side's rows become."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from oloproof_action.base.values import Json, as_text, digest
from oloproof_action.failures.origins import origin_of_class
from oloproof_action.failures.printed import last_error
from oloproof_action.records import Case, Failure, Measurements, Origin, Range, Refusal
from oloproof_action.suite import directions
from oloproof_action.suite.formats.tables import truth

OVERALL = "pass"  # the criterion that holds a tool's own verdict on a case
LOAD_ERROR = "load error"  # the kind of failure of a file of tests that did not load
NOT_RUN = "not run"  # and of a case that the tool never reached
SUSPECTED_GRADER_ERROR = "grader error"  # and of a verdict whose words alone say that its grader broke
UNSCORED = Failure("unscored", "The file has no score for it.")

# A bool is a verdict, a Failure is missing, and None means that the criterion does not apply.
Score = bool | float | Failure | None


class ImportedAnswer(Struct, frozen=True):
    output: Json = None
    latency_ms: float | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost_usd: float | None = None


class Row(Struct, frozen=True):
    """The scores of one repeat of one case, by criterion."""

    case: Case
    scores: Mapping[str, Score]
    repeat: str = ""  # any label
    line: int | None = None
    failure: Failure | None = None  # the system gave no answer, so every other criterion is missing too
    reasons: Mapping[str, str] = {}
    answer: ImportedAnswer | None = None
    scale: Range | None = None
    judge: str = ""
    grader_failure: Failure | None = None  # a criterion that has no score here may be that grader's
    grader: Json = None  # all that the file tells of how the case was graded
    lower_is_better: Mapping[str, bool] = {}  # by criterion, where the row shows it
    is_auxiliary: bool = False  # a test around the cases, which is a case itself only if it fails


class Imported(Measurements, frozen=True):
    """One side's results. The store keeps this record, so its fields keep their names."""

    name: str = ""
    notices: Sequence[str] = ()
    judges: Mapping[str, set[str]] = {}  # by criterion, where the file names them
    stopped: Failure | None = None  # the tool broke off, so a case that is not here was never reached
    graders: Mapping[str, str] = {}  # a digest by case, where the file tells of them
    lower_is_better: Mapping[str, bool] = {}  # by criterion, where the file shows it
    auxiliary: Sequence[str] = ()  # the ids of the rows that are cases only if they fail
    exit_code: int | None = None  # of the tool, where we ran it
    refusal: Refusal | None = None  # why no criterion may pass on this run

    @property
    def has_scores(self) -> bool:
        return any(judgment.score is not None for judgment in self.judgments)

    @property
    def failings(self) -> set[tuple[str, str, float | None]]:
        """The case, criterion and score of all that could explain an exit code: errors, and scores but 1."""
        failed = [judgment for judgment in self.judgments if judgment.applies and judgment.score != 1]
        return {(each.case_id, each.criterion, each.score) for each in failed}


def imported_case(name: Json, input: Json, expected: Json, metadata: Json) -> Case:
    """Return a tool's case as ours. Its metadata may mark it as critical or put it in a group."""
    if not isinstance(metadata, dict):
        metadata = {}
    return Case(
        id=_text_or_empty(name) or name_from_input(input),
        input=input,
        input_key="" if input in (None, "") else digest(input),
        expected=expected,
        metadata=metadata,
        group_id=_text_or_empty(metadata.get("group_id")) or None,
        critical=bool(truth(as_text(metadata.get("critical")))),
    )


def _text_or_empty(value: Json) -> str:
    return "" if value is None else as_text(value)


def name_from_input(input: Json) -> str:
    """Return a readable id for a case that has none."""
    parts = input.values() if isinstance(input, dict) else [input]
    words = " ".join(map(as_text, parts)).split()
    opening = " ".join(words)[:40]
    return f"{opening} #{digest(input)[:8]}".strip()


def told_apart(names: list[str], contents: list[Json]) -> list[str]:
    """Return the names, with a hash of the content added to each name that stands for several contents."""
    marks = [digest(content)[:8] for content in contents]
    marked = list(zip(names, marks, strict=True))
    contents_per_name = Counter(name for name, _ in set(marked))
    return [name if contents_per_name[name] == 1 else f"{name} #{mark}" for name, mark in marked]


def failure_from(message: str) -> Failure:
    """Return the failure that a text tells of: `KeyError: 'a'` and `KeyError('a')` are a KeyError."""
    kind = heading_of(message).rpartition(".")[2]
    return Failure(kind if kind.isidentifier() else "error", message.strip())


def heading_of(message: str) -> str:
    """Return the start of an error's text, which may be the name of its class."""
    return message.partition(":")[0].partition("(")[0].strip()


def system_failure(message: str, raised: str = "", printed: str = "") -> Failure:
    """Return a failure of the system, with the origin of the class `raised` or of the `printed` stack."""
    origin = origin_of_class(raised or heading_of(message))
    last = last_error(printed)
    if last and last.origin is Origin.PROVIDER:  # Node prints a status or a code below the stack
        origin = Origin.PROVIDER
    elif last and last.origin is Origin.UNKNOWN and last.name == "TypeError":  # a failed `fetch`
        origin = Origin.UNKNOWN
    kind = failure_from(raised or message).kind
    return Failure(kind, message.strip(), permanent=origin is Origin.SYSTEM, origin=origin)


def worst_of(scores: Mapping[str, Score]) -> Score:
    """Return a case's verdict where the tool gives none. A share of which less is better is turned round."""
    turned = dict(scores)
    for name, score in scores.items():
        if isinstance(score, float) and 0 <= score <= 1 and directions.lower_is_better(name):
            turned[name] = 1 - score
    return lowest(turned.values())


def lowest(scores: Iterable[Score]) -> Score:
    """Return the lowest score. A missing score leaves that open, unless another score has failed."""
    scores = list(scores)
    numbers = [score for score in scores if isinstance(score, int | float)]
    worst = min(numbers, default=None)
    failures = [score for score in scores if isinstance(score, Failure)]
    if failures and worst != 0:
        return failures[0]
    return worst


def with_overall(verdict: Score, scores: Mapping[str, Score]) -> dict[str, Score]:
    """Return the tool's own verdict first, and then its other scores, none of which can replace it."""
    overall = {OVERALL: verdict}
    return {**overall, **scores, **overall}


def numbered(rows: Iterable[Row]) -> Iterator[Row]:
    """Yield the rows, with those of one case as its repeats, in their order."""
    seen: Counter[str] = Counter()
    for row in rows:
        seen[row.case.id] += 1
        yield replace(row, repeat=str(seen[row.case.id]))


def unanswered(case: Case, failure: Failure, repeat: str = "", answer: ImportedAnswer | None = None) -> Row:
    """Return the row of a case to which the system gave no answer."""
    return Row(case, {OVERALL: failure}, repeat, failure=failure, answer=answer)


def milliseconds(seconds: float | None) -> float | None:
    return None if seconds is None else seconds * 1000
