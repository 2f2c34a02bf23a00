"""The `evaluators` section of oloproof.yaml. measure/catalog.py pairs each spec with its evaluator."""

import posixpath
import re
from functools import reduce
from operator import or_
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, Self

from pydantic import (
    AfterValidator,
    Field,
    PositiveFloat,
    PositiveInt,
    field_validator,
    model_validator,
)

from oloproof_action.host import is_runner_credential
from oloproof_action.records import Criterion, Range
from oloproof_action.suite.model import Name, ScoreRange, Section
from oloproof_action.suite.rubrics import GROUNDEDNESS, NOT_APPLICABLE, Level
from oloproof_action.suite.targets import FunctionName, module_files
from oloproof_action.suite.variables import credential_headers, variables_in

USUAL_KEYS = {"openai": "OPENAI_API_KEY", "anthropic": "ANTHROPIC_API_KEY"}

Language = Literal["en", "pt", "es", "fr", "de", "it", "nl"]


def _is_language_code(code: str) -> str:
    language = code.replace("_", "-").partition("-")[0]
    if not (len(language) == 2 and language.isascii() and language.isalpha()):
        raise ValueError("give the language's two letters, such as en, pt or ja")
    return code


LanguageCode = Annotated[str, AfterValidator(_is_language_code)]

# Each spec below that declares a `type` enters itself here, and so can be written in a config.
TYPED_SPECS: list[type["EvaluatorSpec"]] = []


class EvaluatorSpec(Section):
    criterion: Name
    """The name of the metric that this evaluator yields."""
    requires: list[Name] = []
    """Earlier pass/fail criteria. Where one of them fails, so does this one, without a call."""
    on_execution_error: Literal["missing", "fail"] = "missing"
    """What a crash or a timeout of the system counts as."""

    @classmethod
    def __pydantic_init_subclass__(cls, **kwargs: Any) -> None:
        if "type" in cls.model_fields:
            TYPED_SPECS.append(cls)

    def declared(self) -> Criterion:
        """Return the metric that this evaluator yields, as far as the config alone tells."""
        return Criterion(self.criterion)

    @property
    def score_range(self) -> Range:
        return self.declared().range or (0.0, 1.0)

    def data_files(self) -> list[str]:
        """Return the evaluator's rubric and labels, from the config's folder. The system never sees them."""
        return []

    def code_files(self) -> list[str]:
        """Return where the evaluator's code may be, from the config's folder."""
        return []

    def secret_names(self) -> list[str]:
        """Return the environment variables that hold the evaluator's keys."""
        return []


class ReadsField(EvaluatorSpec):
    field: str | None = None
    """A dotted path into the output, such as answer.text. The default is all of it."""


class Compares(ReadsField):
    expected_field: str | None = None
    """A dotted path into the case's `expected`. The default is `field`."""


class AcceptsSeveral(Compares):
    any_of: bool = False
    """The expectation may be a list of accepted answers."""


class ExactMatchSpec(AcceptsSeveral):
    type: Literal["exact_match"]
    strip: bool = False
    casefold: bool = False


class ContainsSpec(AcceptsSeveral):
    type: Literal["contains"]
    anywhere: bool = False
    """Also finds 5 in 25, and a word of up to three letters inside a longer one."""


class RegexSpec(ReadsField):
    type: Literal["regex"]
    pattern: str
    pass_if: Literal["match", "no_match"] = "match"

    @field_validator("pattern")
    @classmethod
    def _compiles(cls, pattern: str) -> str:
        try:
            re.compile(pattern)
        except (re.error, OverflowError) as error:
            raise ValueError(f"not a regular expression ({error}): put \\ before a literal symbol") from None
        return pattern


class JsonSchemaSpec(ReadsField):
    type: Literal["json_schema"]
    json_schema: dict[str, Any] = Field(validation_alias="schema")


class FactsSpec(Compares):
    type: Literal["facts"]
    forbidden: list[Name] = []
    """Statements that no answer may contain. A case adds its own in `expected.forbidden`."""
    language: LanguageCode = "en"
    """Number words and negations are read in en, pt, es, fr, de, it and nl."""


class PythonSpec(EvaluatorSpec):
    type: Literal["python"]
    callable: FunctionName
    """module:function, called with the input, the output and the expected value."""
    range: ScoreRange | None = None
    """The lowest and highest score, if it returns a number and not a bool."""
    timeout_s: PositiveFloat = 60

    def declared(self) -> Criterion:
        if self.range:
            return Criterion(self.criterion, self.range, pass_fail=False)
        return Criterion(self.criterion)

    def code_files(self) -> list[str]:
        return module_files(self.callable.partition(":")[0])


def is_plain_address(url: str) -> bool:
    match = re.fullmatch(r"https?://(\[[\w:]+\]|[\w-]+(\.[\w-]+)*)(:(?P<port>\d{1,5}))?(/[^\s?#]*)?", url)
    if match is None:
        return False
    port = int(match["port"] or 80)
    return 0 < port < 2**16


class AsksModel(ReadsField):
    provider: str
    model: Name
    base_url: str | None = None
    """Needed for openai_compatible, as in http://localhost:11434/v1. ${VAR} is expanded."""
    api_key_env: Name | None = None
    """The variable that holds the key: by default OPENAI_API_KEY or ANTHROPIC_API_KEY, or none."""
    headers: dict[str, str] = {}
    """Sent with every request. ${VAR} is expanded."""
    timeout_s: PositiveFloat = 60
    """For one judgment, retries included."""

    @property
    def key_variable(self) -> str | None:
        return self.api_key_env or USUAL_KEYS.get(self.provider)

    def secret_names(self) -> list[str]:
        names = [self.key_variable] if self.key_variable else []
        return names + variables_in(credential_headers(self.headers))

    @field_validator("headers")
    @classmethod
    def _can_be_sent(cls, headers: dict[str, str]) -> dict[str, str]:
        for name in headers:
            if not re.fullmatch(r"[A-Za-z0-9_.-]+", name):
                raise ValueError(f"'{name}' is not a header's name: write each header as `name: value`")
            if name.lower() in ("content-length", "transfer-encoding"):
                raise ValueError(f"{name} is set for each request: remove it")
        return headers

    @field_validator("api_key_env")
    @classmethod
    def _is_not_the_runners(cls, name: str | None) -> str | None:
        # A pull request chooses both the variable and the address that its value is sent to.
        if name and is_runner_credential(name):
            raise ValueError(f"{name} belongs to the runner: keep the provider's key in a secret of its own")
        if name and not name.isidentifier():
            raise ValueError("give the variable's name, such as OPENAI_API_KEY, and not its value")
        return name

    @field_validator("base_url")
    @classmethod
    def _is_an_address(cls, url: str | None) -> str | None:
        if url is not None and not variables_in(url) and not is_plain_address(url):
            raise ValueError("give a plain address with no login or query, such as http://localhost:11434/v1")
        return url

    @model_validator(mode="after")
    def _has_an_address(self) -> Self:
        if self.provider == "openai_compatible" and not self.base_url:
            raise ValueError("openai_compatible needs base_url, such as http://localhost:11434/v1")
        return self


class SemanticMatchSpec(AsksModel, Compares):
    type: Literal["semantic_match"]
    provider: Literal["openai", "openai_compatible", "local"]
    threshold: float = Field(gt=0, le=1)
    """The cosine similarity that passes."""
    onnx_file: Name = "onnx/model.onnx"
    """For `local`: the weights, within the model's folder or Hugging Face repository."""
    language: Language = "en"

    def data_files(self) -> list[str]:
        if self.provider == "local" and self.model.startswith(("./", "../")):
            return [posixpath.join(self.model, name) for name in (self.onnx_file, "tokenizer.json")]
        return []


class JudgeSpec(AsksModel):
    """The keys that every kind of judge has."""

    parts: ClassVar[tuple[str, ...]]  # of its material: the tags in its prompt, and its labels file's columns

    provider: Literal["openai", "openai_compatible", "anthropic"]
    rubric: Literal["groundedness"] | None = None
    """A rubric that is built in."""
    rubric_text: Name | None = None
    rubric_file: Name | None = None
    rubric_version: Name = "1"
    """Raise it when the rubric's meaning changes. Labels count only for the version that they name."""
    labels: Name | None = None
    """The CSV file of people's labels. The default is labels/CRITERION.csv."""
    temperature: float | None = Field(None, ge=0)
    max_tokens: PositiveInt | None = None
    max_tokens_field: Literal["max_tokens", "max_completion_tokens"] | None = None
    """What an OpenAI-compatible server calls its limit."""

    @property
    def labels_file(self) -> str:
        return self.labels or "labels/" + re.sub(r"[^\w-]", "_", self.criterion) + ".csv"

    @property
    def validation_file(self) -> str:
        return f"{posixpath.splitext(self.labels_file)[0]}.validation.json"

    def data_files(self) -> list[str]:
        return [name for name in (self.rubric_file, self.labels_file, self.validation_file) if name]

    @model_validator(mode="after")
    def _has_one_rubric(self) -> Self:
        sources = [self.rubric, self.rubric_text, self.rubric_file]
        if sum(source is not None for source in sources) != 1:
            raise ValueError("give exactly one of rubric_text, rubric_file and `rubric: groundedness`")
        return self


class RubricJudgeSpec(JudgeSpec):
    parts = ("input", "expected", "output")

    type: Literal["rubric_judge"]
    levels: list[Level] = []
    """From worst to best. They score 0, 1, 2 and so on."""
    not_applicable: Name = "The rubric does not apply to this case."
    """With levels: when the case is to be left out."""
    pass_at: Name | None = None
    """The lowest level that passes. It makes the criterion pass/fail."""

    @property
    def level_names(self) -> list[str]:
        return [level.name for level in (GROUNDEDNESS.levels if self.rubric else self.levels)]

    def declared(self) -> Criterion:
        if self.level_names and not self.pass_at:
            return Criterion(self.criterion, (0.0, len(self.level_names) - 1.0), pass_fail=False, judge=True)
        return Criterion(self.criterion, judge=True)

    @model_validator(mode="after")
    def _has_sound_levels(self) -> Self:
        names = self.level_names
        if self.rubric and (self.levels or self.rubric_version != GROUNDEDNESS.version):
            raise ValueError("the built-in rubric has its own levels and version: remove yours")
        distinct = {name.casefold() for name in names} - {NOT_APPLICABLE}
        if len(names) == 1 or len(distinct) < len(names):
            raise ValueError(f"give two levels or more, with different names other than {NOT_APPLICABLE}")
        if self.pass_at and self.pass_at not in names[1:]:
            choices = ", ".join(names[1:]) or "add levels"
            raise ValueError(f"pass_at names a level above the worst: {choices}")
        return self


class PairwiseJudgeSpec(JudgeSpec):
    parts = ("input", "answer_a", "answer_b")

    type: Literal["pairwise_judge"]

    def declared(self) -> Criterion:
        return Criterion(self.criterion, pass_fail=False, judge=True, pairwise=True)


class ReadsArtifacts(EvaluatorSpec):
    usual_name: ClassVar[str]  # of its criterion, as a template

    criterion: str = ""
    """The name of the metric that this evaluator yields. The default is like recall_at_5."""

    def model_post_init(self, context: object) -> None:
        self.__dict__["criterion"] = self.criterion or self.usual_name.format(spec=self)


class RetrievalSpec(ReadsArtifacts):
    usual_name = "{spec.type}_at_{spec.depth}"

    type: Literal["hit_rate", "recall", "mrr", "ndcg"]
    k: PositiveInt | None = None
    """The ranks that count: by default 5 for hit_rate and recall, and 10 for mrr and ndcg."""
    relevance_unit: Literal["doc", "chunk"] = "doc"

    @property
    def depth(self) -> int:
        return self.k or (5 if self.type in ("hit_rate", "recall") else 10)

    def declared(self) -> Criterion:
        return Criterion(self.criterion, pass_fail=self.type == "hit_rate")


class CitationValiditySpec(ReadsArtifacts):
    usual_name = "citations_valid"

    type: Literal["citation_validity"]
    require_citations: bool = False


class ToolCalledSpec(ReadsArtifacts):
    usual_name = "agent_tool_{spec.tool_name}_called"

    type: Literal["agent_tool_called"]
    tool_name: Name
    min_calls: PositiveInt = 1
    arguments: dict[str, Any] = {}
    """A call counts only if these are among its arguments."""


class ToolSequenceSpec(ReadsArtifacts):
    usual_name = "agent_tool_sequence"

    type: Literal["agent_tool_sequence"]
    ordered: bool = True


class MaxStepsSpec(ReadsArtifacts):
    usual_name = "agent_steps_le_{spec.max_steps}"

    type: Literal["agent_max_steps"]
    max_steps: PositiveInt


if TYPE_CHECKING:
    AnyEvaluatorSpec = EvaluatorSpec
else:
    AnyEvaluatorSpec = Annotated[reduce(or_, TYPED_SPECS), Field(discriminator="type")]
