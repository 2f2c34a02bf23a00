from support.provider import Reply

VECTORS = {
    "near": [4, 3],
    "far": [0, 1],
    "null": [0, 0],
    "short": [1],
    "nan": [float("nan"), 1],
    "text": "ab",
}


def embeddings(call):
    data = [{"embedding": VECTORS.get(text, [2, 0])} for text in call.body["input"]]
    return Reply({"data": data, "usage": {"prompt_tokens": 4}})


def evaluator(provider, threshold):
    provider.answer = embeddings
    address = {"provider": "openai_compatible", "base_url": provider.url, "model": "embed"}
    return {"type": "semantic_match", "threshold": threshold, **address}


def test_the_threshold_decides_and_a_new_one_costs_nothing(grader, provider):
    grader.check(evaluator(provider, 0.8), [("a", "near", 1), ("a", "far", 0), (None, "near", None)])
    grader.check(evaluator(provider, 0.81), [("a", "near", 0)])
    assert [call.path for call in provider.calls] == ["/v1/embeddings"] * 2


def test_differing_numbers_fail_whatever_the_similarity(grader, provider):
    table = [
        ("in 14 days", "in fourteen days", 1),
        ("in 1 day", "in one day", 1),
        ("nobody may", "no one may", 1),
        ("in 14 days", "1. Wait a second.\n2. It takes 14 days.", 1),
        ("14. That is the limit.", "30. That is the limit.", 0),
        ("the first floor", "the second floor", 0),
        ("one item", "zero items", 0),
        ("in 21 days", "in twenty days", 0),
        ("$20", "$20k", 0),
        ("in 14 days", "in 40 days", 0),
        ("in one day", "in two days", 0),
        ("in 14 days", "soon", 0),
        ("policy v3", "policy v4", 0),
        ("soon", " ", 0),
    ]
    grader.check(evaluator(provider, 0.5), table)
    assert len(provider.calls) == 4


def test_a_bad_embedding_is_missing(grader, provider):
    table = [("a", name, "judge invalid reply") for name in ("null", "short", "nan", "text")]
    grader.check(evaluator(provider, 0.5), table)
