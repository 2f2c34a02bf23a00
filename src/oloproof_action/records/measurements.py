"""What link 2 hands on: every answer, judged under every criterion."""

from collections.abc import Iterator, Sequence, Set
from itertools import product
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import replace

from oloproof_action.records.case import Case
from oloproof_action.records.execution import Drawn, Execution, Failure, Side
from oloproof_action.records.reasons import Reason

Range = tuple[float, float]

TIED = 0.5  # each side's score where a pairwise judge prefers neither


class Refusal(Struct, frozen=True):
    """Why an imported criterion cannot be decided on, in the words of the importer that found it."""

    reason: Reason
    sentence: str  # the cause
    remedy: str = ""


class Validation(Struct, frozen=True):
    """How a judge compared with people's labels, as counts, so that any policy can set its bar."""

    labels: int
    agreed: int
    bias: float  # mean of judge − person, as a share of the range
    blind: bool = False  # it gave every output one verdict, where people told them apart
    failures: int | None = None  # outputs labelled as failing; None in a bundle that did not count them
    caught: int = 0  # those of them that the judge failed too


class Criterion(Struct, frozen=True, omit_defaults=True):
    """A metric that an evaluator grades."""

    name: str
    range: Range | None = (0.0, 1.0)  # None: no range was declared
    pass_fail: bool = True
    judge: bool = False  # a model gives the verdicts, so it must be validated before it decides
    validation: Validation | None = None
    refusal: Refusal | None = None
    parts: Sequence[str] = ()  # for `every_criterion`, the criteria that must all pass
    lower_is_better: bool | None = False  # of another tool's score; None if its name leaves a doubt
    field: str | None = None  # the dotted path into an output that its evaluator reads; None is all of it
    expected_field: str | None = None  # likewise, into a case's expectation
    pairwise: bool = False  # a side's score is its share of a win, so only their difference means anything

    @property
    def unit(self) -> str:
        if self.pairwise:
            return "preference"
        return "rate" if self.pass_fail else "score"

    @property
    def quantile(self) -> None:
        """A criterion's metric is always a mean."""


class UsageMetric(Struct, frozen=True):
    """A quantile of latency, tokens, cost or steps; or their mean, if `quantile` is None."""

    id: str
    source: str
    quantile: float | None = None
    range: Range | None = None

    @property
    def name(self) -> str:
        return self.id

    @property
    def unit(self) -> str:
        return self.source

    @property
    def pass_fail(self) -> bool:
        return False

    @property
    def pairwise(self) -> bool:
        return False


Measure = Criterion | UsageMetric  # what a rule's `metric` names


class Judgment(Struct, frozen=True, omit_defaults=True):
    """Observed if it has a score, missing if it has a failure, and otherwise not applicable."""

    side: Side
    case_id: str
    repeat: int
    criterion: str
    score: float | None = None  # pass is 1 and fail is 0
    failure: Failure | None = None
    reason: str = ""
    orders_contradict: bool | None = None  # on the head, of a pair that a judge saw in both orders

    @property
    def applies(self) -> bool:
        """Whether the criterion applies to this answer, observed or not."""
        return self.score is not None or self.failure is not None


Record = TypeVar("Record", Execution, Judgment)


def pooled(records: Sequence[Record], repeats: range) -> Iterator[Record]:
    """Yield the records of these repeats."""
    for record in records:
        if record.repeat in repeats:
            yield record


class Look(Struct, frozen=True):
    """One reading of the evidence: the repeats that it pools, and the chance of error that it spends."""

    repeats: int
    alpha: float  # on each side of an interval
    rerun: int = 0  # the rerun that drew its last repeats; 0 for a first run
    is_preview: bool = False  # it comes before a rule's first planned look, so its interval settles nothing

    @property
    def confidence(self) -> float:
        return round(1 - 2 * self.alpha, 12)


class Measurements(Struct, frozen=True):
    """One judgment for every side, case, repeat and criterion, and the executions behind them."""

    cases: Sequence[Case] = ()
    criteria: Sequence[Criterion] = ()
    executions: Sequence[Execution] = ()  # may be empty for an imported file that has only scores
    judgments: Sequence[Judgment] = ()
    draws: Sequence[Drawn] = (Drawn(1),)  # in the order in which they were made

    @property
    def graded_cases(self) -> list[Case]:
        """The cases to which a criterion applies. A test that was skipped is not among them."""
        graded = {judgment.case_id for judgment in self.judgments if judgment.applies}
        return [case for case in self.cases if case.id in graded]

    @property
    def records(self) -> list[Execution | Judgment]:
        return [*self.executions, *self.judgments]

    @property
    def whole_draws(self) -> list[Drawn]:
        return [draw for draw in self.draws if draw.case_ids is None]

    @property
    def first_repeats(self) -> int:
        """How many repeats the first draw gave every case."""
        return self.draws[0].repeats

    @property
    def repeats(self) -> int:
        """How many repeats every case has."""
        return max((draw.repeats for draw in self.whole_draws), default=0)

    @property
    def reruns(self) -> int:
        return max((draw.rerun for draw in self.draws), default=0)

    def cases_ahead(self) -> dict[tuple[Side, str], int]:
        """Return the repeats of each case that has more than the whole suite, by side and case id."""
        of_all = self.repeats
        ahead: dict[tuple[Side, str], int] = {}
        for draw in self.draws:
            for key in product(draw.sides, draw.case_ids or ()):
                if draw.repeats > ahead.get(key, of_all):
                    ahead[key] = draw.repeats
        return ahead

    def of_cases(self, case_ids: Set[str]) -> "Measurements":
        """Return the measurements with only these cases' executions and judgments."""
        executions = [each for each in self.executions if each.case_id in case_ids]
        judgments = [each for each in self.judgments if each.case_id in case_ids]
        return replace(self, executions=executions, judgments=judgments)

    def until(self, rerun: int) -> "Measurements":
        """Return the measurements as they stood when this rerun ended. The first run is rerun 0."""
        draws = [draw for draw in self.draws if draw.rerun <= rerun]
        then = replace(self, draws=draws)
        of_all = then.repeats
        ahead = then.cases_ahead()

        def drawn(records: Sequence[Record]) -> list[Record]:
            kept = []
            for record in records:
                repeats = ahead.get((record.side, record.case_id), of_all)
                if record.repeat < repeats:
                    kept.append(record)
            return kept

        return replace(then, executions=drawn(self.executions), judgments=drawn(self.judgments))
