"""What a judge, and the people who check it, are asked to look for."""

from dataclasses import dataclass

from oloproof_action.suite.model import Name, Section

NOT_APPLICABLE = "not_applicable"


class Level(Section):
    name: Name
    description: Name
    example: Name


@dataclass(frozen=True)
class Rubric:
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
        names = [level.name for level in self.levels]
        ranks = range(len(names))
        scores = [rank >= names.index(self.pass_at) for rank in ranks] if self.pass_at else list(ranks)
        return {**dict(zip(names, map(float, scores), strict=True)), NOT_APPLICABLE: None}

    @property
    def choices(self) -> str:
        *others, last = self.scores
        return f"{', '.join(others)} or {last}"

    @property
    def wording(self) -> str:
        if not self.levels:
            return self.text
        lines = [f"- {level.name}: {level.description} Example: {level.example}" for level in self.levels]
        unrated = f"If no level can be given:\n- {NOT_APPLICABLE}: {self.not_applicable}"
        return "\n\n".join([self.text, "\n".join(["Levels, from worst to best:", *lines]), unrated])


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
