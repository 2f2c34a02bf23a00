"""What a judge, and the people who check it, are asked to look for."""

from msgspec import Struct

from oloproof_action.records import TIED, Range
from oloproof_action.suite.model import Name, Section

NOT_APPLICABLE = "not_applicable"


class Level(Section):
    name: Name
    description: Name
    example: Name


class Rubric(Struct, frozen=True):
    text: str
    version: str
    levels: tuple[Level, ...] = ()  # worst first; none for a pass/fail rubric
    not_applicable: str = ""
    pass_at: str | None = None

    @property
    def scores(self) -> dict[str, float | None]:
        """Each verdict that can be given, and its score."""
        if not self.levels:
            return {"pass": 1.0, "fail": 0.0}
        scores = {level.name: float(rank) for rank, level in enumerate(self.levels)}
        if self.pass_at:
            lowest_pass = scores[self.pass_at]
            scores = {name: float(rank >= lowest_pass) for name, rank in scores.items()}
        return {**scores, NOT_APPLICABLE: None}

    @property
    def range(self) -> Range:
        scores = [score for score in self.scores.values() if score is not None]
        return min(scores), max(scores)

    def name_of(self, score: float | None) -> str:
        """Return what a score is called. Under `pass_at` several levels share "pass" or "fail"."""
        if self.pass_at and score is not None:
            return "pass" if score else "fail"
        return next(name for name, value in self.scores.items() if value == score)

    def is_low(self, score: float | None) -> bool:
        """Return whether a score is no higher than the middle of the range."""
        return score is not None and score <= sum(self.range) / 2

    def is_high(self, score: float | None) -> bool:
        return score is not None and score >= sum(self.range) / 2

    @property
    def choices(self) -> str:
        *others, last = self.scores
        return f"{', '.join(others)} or {last}"

    @property
    def wording(self) -> str:
        if not self.levels:
            return self.text
        lines = ["Levels, from worst to best:"]
        for level in self.levels:
            lines.append(f"- {level.name}: {level.description} Example: {level.example}")
        unrated = f"If no level can be given:\n- {NOT_APPLICABLE}: {self.not_applicable}"
        return "\n\n".join([self.text, "\n".join(lines), unrated])


class PairRubric(Rubric, frozen=True):
    """By which one of two answers is better. A verdict's score is B's share of the win."""

    @property
    def scores(self) -> dict[str, float | None]:
        return {"A": 0.0, "B": 1.0, "tie": TIED}


BETTER_GROUNDED = (
    "Prefer the answer whose factual claims are better grounded in the sources: the documents, context "
    "and tool results in the input, or recorded beside that answer. Use nothing else that you know. "
    "A claim that contradicts a source is worse than one that is merely not in any."
)

GROUNDEDNESS = Rubric(
    text=(
        "Rate how well the answer's factual claims are grounded in the sources: the documents, context "
        "and tool results in the input, or recorded beside the answer. Use nothing else that you know. "
        "The least grounded claim sets the level."
    ),
    version="1",
    levels=(
        Level(
            name="contradicted",
            description="A claim contradicts a source.",
            example='The source says "returns within 14 days"; the answer says "you have 30 days".',
        ),
        Level(
            name="unsupported",
            description="Every claim is compatible with the sources, but at least one is not in them.",
            example='The source says "returns within 14 days"; the answer adds "and postage is free".',
        ),
        Level(
            name="supported",
            description="Every claim is stated in a source, or follows from one.",
            example='The source says "returns within 14 days"; the answer says "you have two weeks".',
        ),
    ),
    not_applicable="The answer makes no factual claim, as in a greeting or a question back.",
)
