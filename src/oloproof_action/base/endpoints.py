"""The paths at which a model answers, whoever serves it."""

_ENDPOINTS = (
    *("/chat", "/completion", "/completions", "/responses", "/messages", "/generate", "/interactions"),
    *("/embed", "/embedding", "/embeddings", "/rerank", "/reranking"),
    *(":generateContent", ":streamGenerateContent", ":embedContent", ":batchEmbedContents"),
    *(":rawPredict", ":streamRawPredict"),
)
_BEDROCKS_ENDPOINTS = ("/converse", "/converse-stream", "/invoke", "/invoke-with-response-stream")


def is_model_endpoint(path: str) -> bool:
    """Return whether a model gives text or embeddings at a URL's path."""
    return path.endswith(_ENDPOINTS) or ("/model/" in path and path.endswith(_BEDROCKS_ENDPOINTS))
