"""oloproof.yaml: the cases, the system and how its answers are judged."""

from typing import Annotated, Literal, Self, get_args

from pydantic import (
    AfterValidator,
    Field,
    NonNegativeFloat,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from oloproof_action.base.values import Json
from oloproof_action.suite.evaluators import AnyEvaluatorSpec
from oloproof_action.suite.model import Name, Names, ScoreRange, Section, listed
from oloproof_action.suite.system import SystemSpec

Source = Literal[
    "latency_ms",
    "input_tokens",
    "output_tokens",
    "total_tokens",
    "cost_usd",
    "agent_steps",
    "agent_tool_calls",
]
SOURCES: tuple[str, ...] = get_args(Source)


class Concurrency(Section):
    system: int = Field(8, ge=1, le=1024)
    """Calls in flight on each side."""
    judge: int = Field(4, ge=1, le=1024)


class BudgetSpec(Section):
    """Limits on one run, for both sides and the judges together. Reaching one ends it as PARTIAL."""

    calls: PositiveInt | None = None
    minutes: PositiveFloat | None = None
    usd: PositiveFloat | None = None
    tokens: PositiveInt | None = None

    @model_validator(mode="before")
    @classmethod
    def _takes_dollars(cls, written: Json) -> Json:
        if isinstance(written, dict) and "usd" not in written:
            return {"usd" if key == "dollars" else key: value for key, value in written.items()}
        return written


class Price(Section):
    """Dollars for a million tokens. They take the place of the model's list price."""

    model: Name
    input_per_mtok: NonNegativeFloat
    output_per_mtok: NonNegativeFloat
    cache_read_per_mtok: NonNegativeFloat | None = None
    """For input that is read from the provider's cache. Without it, an answer with such input has no cost."""
    cache_write_per_mtok: NonNegativeFloat | None = None
    """Likewise for input that is written to the cache."""


class Quantile(Section):
    id: Name
    type: Literal["quantile"]
    source: Source
    quantile: float = Field(gt=0, lt=1)


class Mean(Section):
    id: Name
    type: Literal["mean"]
    source: Source
    range: ScoreRange | None = None
    """No case may lie outside it. Without one the mean is shown, but cannot decide."""


class EveryCriterion(Section):
    """Passes where all of its pass/fail criteria do."""

    id: Name
    type: Literal["every_criterion"]
    criteria: list[Name] = Field(min_length=2)


MetricSpec = Annotated[Quantile | Mean | EveryCriterion, Field(discriminator="type")]


def is_case_key(key: str) -> bool:
    """Return whether `columns` can map a column to this key, such as `id` or `input.question`."""
    first, dot, rest = key.partition(".")
    if first in ("input", "expected", "metadata"):
        return bool(rest) or not dot
    return key in ("id", "group_id", "critical", "split", "source", "policy_version", "rationale", "files")


def _checked_case_key(key: str) -> str:
    if not is_case_key(key):
        raise ValueError("a case's key comes first and the dataset's name second, as in {input: Question}")
    return key


CaseKey = Annotated[str, AfterValidator(_checked_case_key)]


class Config(Section):
    version: Literal[1] = 1
    """The version of this file's format."""
    project: str | None = None
    dataset: Names = []
    """One file of cases, or several. Patterns such as cases/*.jsonl work."""
    columns: dict[CaseKey, Name] = {}
    """The dataset's own names for a case's keys, such as {input: Question, expected: Answer}."""
    system: SystemSpec
    evaluators: list[AnyEvaluatorSpec] = []
    suite_paths: list[Name] = []
    """Code and files that grade. The head's copy judges both sides."""
    metrics: list[MetricSpec] = []
    replicates: int = Field(1, ge=1, le=100)
    """Calls for each case on each side."""
    concurrency: Concurrency = Concurrency()
    slices: list[Name] = []
    pricing: list[Price] = []
    budget: BudgetSpec = BudgetSpec()
    expire_days: PositiveFloat = 7
    """How long a stored answer is reused."""

    @property
    def datasets(self) -> list[str]:
        return listed(self.dataset)

    @model_validator(mode="after")
    def _has_a_suite(self) -> Self:
        if self.system.results:
            if not self.suite_paths:
                raise ValueError("a results system needs suite_paths: the files that hold your tool's tests")
            if self.datasets or self.evaluators:
                raise ValueError("a results system brings its own cases: remove dataset and evaluators")
            if self.columns:
                raise ValueError("columns maps a dataset. For a tool's table, set id and score under results")
        elif not self.datasets:
            raise ValueError("dataset is missing: name the file of cases, such as `dataset: cases.jsonl`")
        elif not self.evaluators:
            raise ValueError(
                "evaluators is missing: add one, such as {type: exact_match, criterion: correct}"
            )
        return self
