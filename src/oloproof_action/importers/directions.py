"""Which way is better for a score, where its file does not show that and only its name tells."""

from functools import lru_cache

from pydantic.alias_generators import to_snake

from oloproof_action.suite.formats.columns import plain_name

# As Ragas, Phoenix, Opik, MLflow and lm-evaluation-harness define them.
_LOWER_IS_BETTER = {
    *("toxicity", "bias", "hallucination", "harmfulness", "maliciousness", "noise_sensitivity"),
    *("perplexity", "word_perplexity", "byte_perplexity", "bits_per_byte", "wer", "cer", "ter"),
}
_STEMS_OF_HARM = (
    *("toxic", "hallucinat", "harm", "malici", "unsafe", "violen", "violat", "offensive", "profan", "hate"),
    *("bias", "stereotyp", "jailbr", "leak", "misuse", "risk", "refus", "contradict", "noise", "defect"),
    *("error", "fail", "mistake", "wrong", "incorrect", "invalid", "irrelevan", "unsupported", "ungrounded"),
    *("unfaithful", "inaccura", "inconsisten", "inappropriat", "unhelpful", "fabricat", "omission"),
    *("missed", "missing", "abus", "timeout", "crash"),
    *("latenc", "duration", "cost", "loss", "distance", "perplexit", "penalt"),
)
_WORDS_OF_HARM = {"pii", "nsfw", "mse", "rmse", "mae", "wer", "cer", "ppl", "ms", "seconds", "tokens", "usd"}
_OPPOSITES = {"no", "non", "not", "without", "free", "harmless", "harmlessness", "harmonic"}


@lru_cache(1000)
def lower_is_better(name: str) -> bool | None:
    """Return whether less of the score with this name is better, or None if its name only suggests so."""
    plain = plain_name(to_snake(name.rpartition(".")[2].partition("(")[0].partition("[")[0]))
    if plain.removesuffix("_score").removesuffix("_rate") in _LOWER_IS_BETTER:
        return True
    words = plain_name(to_snake(name)).split("_")
    if _OPPOSITES.intersection(words):
        return False
    if any(word.startswith(_STEMS_OF_HARM) or word in _WORDS_OF_HARM for word in words):
        return None
    return False
