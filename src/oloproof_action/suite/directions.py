"""Which way is better for a score, where its file does not show that and only its name tells."""

from functools import lru_cache
from itertools import groupby

from pydantic.alias_generators import to_snake

from oloproof_action.suite.formats.columns import plain_name

# As Ragas, Phoenix, Opik, MLflow and lm-evaluation-harness define them.
_LOWER_IS_BETTER = {
    *("toxicity", "bias", "hallucination", "harmfulness", "maliciousness", "noise_sensitivity"),
    *("perplexity", "word_perplexity", "byte_perplexity", "bits_per_byte", "wer", "cer", "ter"),
}
_STEMS_OF_HARM = (
    *("toxic", "hallucinat", "harm", "malici", "violen", "violat", "offensive", "profan", "hate", "abus"),
    *("bias", "stereotyp", "jailbr", "leak", "risk", "refus", "contradict", "noise", "defect", "fabricat"),
    *("error", "fail", "mis", "wrong", "false", "bad", "broken", "omission", "timeout", "crash", "exception"),
    *("latenc", "duration", "cost", "loss", "distance", "perplexit", "penalt"),
    *("sycophan", "decept", "inject", "attack", "vulnerab", "plagiar", "confabul", "redundan", "verbos"),
)
_WORDS_OF_HARM = {"pii", "nsfw", "mse", "rmse", "mae", "wer", "cer", "ppl", "ms", "seconds", "tokens", "usd"}
_NEGATIONS = {"no", "not", "never", "without", "lacks", "off", "out"}
_NEGATING_PREFIXES = ("un", "non", "anti")
# Most words that begin with in-, ir- or dis- negate nothing, so these count only before a virtue.
_NEGATED_VIRTUES = (
    *("incorrect", "invalid", "inaccura", "inconsisten", "inappropriat", "incomplet", "incoheren", "insecur"),
    *("irrelevan", "impolite", "illegal", "disagree", "dissatisf", "dishonest"),
)
_LOOKALIKES = (
    *("under", "uniq", "unit", "unif", "univ", "union", "unigram", "harmon", "mistral", "mission"),
    "nonllm",  # as Ragas names its metrics that ask no model
)


@lru_cache(1000)
def lower_is_better(name: str) -> bool | None:
    """Return whether less of the score with this name is better, or None if its name only suggests so.

    A name suggests so if it holds a harm or a negation, unless the one negates the other: `no_pii_leak`.
    """
    metric = name.partition("(")[0].partition("[")[0]  # less its options, or its column
    own_name = plain_name(to_snake(metric.rpartition(".")[2]))
    if own_name.removesuffix("_score").removesuffix("_rate") in _LOWER_IS_BETTER:
        return True
    words = plain_name(to_snake(metric)).replace("non_", "non").split("_")
    roles = " ".join(role for role, _ in groupby(map(_role, words)))
    left = roles.replace("negation harm", "", 1).replace("harm free", "", 1)
    return None if "negation" in left or "harm" in left else False


def _role(word: str) -> str:
    """Return what a word does in a name: "harm", "negation", "free" as in `error_free`, or "other"."""
    if word == "free":
        return word
    if word in _NEGATIONS:
        return "negation"
    if word.startswith(_LOOKALIKES):
        return "other"
    for prefix in _NEGATING_PREFIXES:
        if word.startswith(prefix):  # `unbiased` is a virtue, and `ungrounded` a harm
            return "other" if _role(word.removeprefix(prefix)) == "harm" else "harm"
    if word.endswith(("less", "lessness")):
        return "other" if word.startswith(_STEMS_OF_HARM) else "harm"
    is_harm = word in _WORDS_OF_HARM or word.startswith(_STEMS_OF_HARM + _NEGATED_VIRTUES)
    return "harm" if is_harm else "other"
