"""The answer cache: what one side's calls gave, in earlier runs and in this one."""

from collections.abc import Iterable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from oloproof_action.base.values import Json, digest, exact_digest, to_json
from oloproof_action.providers.usage import NO_USAGE, Usage
from oloproof_action.records import Case, Failure, Judgment, Origin
from oloproof_action.store.shelves import answers_shelf
from oloproof_action.store.store import Store, Stored
from oloproof_action.systems.failed_calls import RetryRule
from oloproof_action.systems.systems import System


class CallRecord(Struct, frozen=True):
    """The latest call of one input and repeat. Its texts hold no secret."""

    created_at: float
    output: Json = None
    failure: Failure | None = None
    latency_ms: float | None = None  # beside a failure: what the next try starts from
    usage: Usage = NO_USAGE
    failed_attempts: int = 0  # tries that failed before the latest, in any run
    is_suspect: bool = False  # it went down with a process, and the search for the culprit is not over
    judgments: Sequence[Judgment] = ()  # if an eval tool graded the answer itself


class AnswerCache:
    """Records by repeat, and by the digest of the input.

    A failure is stored only once its draw has an answer, since a run that ends in RUN_ERROR keeps none.
    """

    def __init__(self, system: System, store: Store, rule: RetryRule) -> None:
        self._system = system
        self._store = store
        self._rule = rule
        self._records: dict[int, dict[str, CallRecord]] = {}
        self._new: set[tuple[int, str]] = set()
        self._answered_repeats: set[int] = set()
        self._unstored: list[tuple[int, str, CallRecord]] = []
        self._stores_failures = False

    @property
    def has_answer(self) -> bool:
        """Whether the system has ever answered, in the repeats that were asked for so far."""
        return bool(self._answered_repeats)

    def begin_draw(self, calls: list[tuple[int, str]], may_fail_whole: bool) -> None:
        """Read these calls from the store. A draw that `may_fail_whole` is no outage if it does."""
        for repeat, _ in calls:
            if repeat not in self._records:
                self._load(repeat)
        self._unstored.clear()
        records = (self.get(*call) for call in calls)
        self._stores_failures = may_fail_whole or any(each and not each.failure for each in records)

    def get(self, repeat: int, key: str) -> CallRecord | None:
        return self._records[repeat].get(key)

    def is_new(self, repeat: int, key: str) -> bool:
        """Return whether this run made the call."""
        return (repeat, key) in self._new

    def is_reusable(self, record: CallRecord | None) -> bool:
        if record is None or record.is_suspect:
            return False
        return record.failure is None or self._rule.keeps(record.failure)

    def forget(self, repeat: int, key: str) -> None:
        del self._records[repeat][key]
        self._store.discard(answers_shelf(self._system.fingerprint, repeat), key)

    def add(self, repeat: int, key: str, record: CallRecord, may_store: bool = True) -> None:
        self._records[repeat][key] = record
        self._new.add((repeat, key))
        if record.failure is None:
            self._answered_repeats.add(repeat)
            self._stores_failures = True
        if self._system.reusable and may_store:
            self._unstored.append((repeat, key, record))
        while self._stores_failures and self._unstored:
            self._put(*self._unstored.pop())

    def excuse(self, repeat: int, key: str, may_store: bool) -> None:
        """Note that a failed call turned out to have met an outage."""
        record = self._records[repeat][key]
        assert record.failure
        self.forget(repeat, key)
        failure = replace(record.failure, origin=Origin.PROVIDER)
        self.add(repeat, key, replace(record, failure=failure), may_store)

    def _put(self, repeat: int, key: str, record: CallRecord) -> None:
        shelf = answers_shelf(self._system.fingerprint, repeat)
        is_final = record.failure is None or record.failure.origin is Origin.SYSTEM
        self._store.put(shelf, key, _to_json(record), record.created_at, is_final)

    def _load(self, repeat: int) -> None:
        rows = {}
        if self._system.reusable:
            rows = self._store.get(answers_shelf(self._system.fingerprint, repeat))
        records = {key: _from_stored(stored) for key, stored in rows.items()}
        self._records[repeat] = records
        if any(record.failure is None for record in records.values()):
            self._answered_repeats.add(repeat)


def answer_keys(cases: Iterable[Case]) -> dict[str, str]:
    """Return what the store knows each case's answers by, by the case's id."""
    return {case.id: _answer_key(case) for case in cases}


def _answer_key(case: Case) -> str:
    if not case.files:
        return exact_digest(case.input)
    content_ids = {file.path: file.content_id for file in case.files}
    return digest([exact_digest(case.input), content_ids])


def _to_json(answer: CallRecord) -> bytes:
    """Return the answer as the store keeps it. Fields have names, so that a later one needs no migration."""
    fields = {
        "output": answer.output,
        "failure": answer.failure,
        "latency_ms": answer.latency_ms,
        "usage": _known_parts(answer.usage),
        "failed_attempts": answer.failed_attempts,
    }
    if answer.is_suspect:
        fields["in_doubt"] = True
    if answer.judgments:
        fields["judgments"] = answer.judgments
    return to_json(fields)


def _known_parts(usage: Usage) -> dict[str, Json]:
    if usage is NO_USAGE:
        return {}
    return {name: value for name, value in usage._asdict().items() if value is not None}


def _from_stored(stored: Stored) -> CallRecord:
    fields = stored.value
    fields["usage"] = Usage(**fields["usage"])
    fields["is_suspect"] = fields.pop("in_doubt", False)
    if "judgments" in fields:
        fields["judgments"] = [Judgment(**_with_failure(each)) for each in fields["judgments"]]
    return CallRecord(stored.created_at, **_with_failure(fields))


def _with_failure(fields: Json) -> Json:
    if failure := fields.get("failure"):
        fields["failure"] = Failure(**failure | {"origin": Origin(failure["origin"])})
    return fields
