"""The two chat protocols: how to ask for a JSON object, and where the reply's text is."""

from oloproof_action.measure.paid import NoVerdict
from oloproof_action.suite.evaluators import RubricJudgeSpec
from oloproof_action.values import Json, dig

_ANTHROPIC_LIMIT = 4096  # its API requires one


def request(spec: RubricJudgeSpec, instructions: str, material: str, schema: Json) -> tuple[str, Json]:
    """The path and the body. A setting is sent only if configured, since reasoning models refuse most."""
    message = {"role": "user", "content": material}
    body: Json = {"model": spec.model}
    if spec.temperature is not None:
        body["temperature"] = spec.temperature
    if spec.provider == "anthropic":
        return "/messages", body | {
            "system": instructions,
            "messages": [message],
            "max_tokens": spec.max_tokens or _ANTHROPIC_LIMIT,
            "output_config": {"format": {"type": "json_schema", "schema": schema}},
        }
    if spec.max_tokens:
        usual = "max_completion_tokens" if spec.provider == "openai" else "max_tokens"
        body[spec.max_tokens_field or usual] = spec.max_tokens
    shape = {"name": "verdict", "strict": True, "schema": schema}
    return "/chat/completions", body | {
        "messages": [{"role": "system", "content": instructions}, message],
        "response_format": {"type": "json_schema", "json_schema": shape},
    }


def reply_text(spec: RubricJudgeSpec, reply: Json) -> str:
    if spec.provider == "anthropic":
        stop, refusal, blocks = dig(reply, "stop_reason"), None, dig(reply, "content")
        texts = [dig(block, "text") for block in blocks] if isinstance(blocks, list) else []
    else:
        stop, refusal = dig(reply, "choices.0.finish_reason"), dig(reply, "choices.0.message.refusal")
        texts = [dig(reply, "choices.0.message.content")]
    if stop in ("length", "max_tokens", "model_context_window_exceeded"):
        limit = f"max_tokens ({spec.max_tokens})" if spec.max_tokens else "the model's token limit"
        raise NoVerdict("truncated", f"the reply was cut off at {limit}: raise max_tokens")
    if isinstance(refusal, str) and refusal:
        raise NoVerdict("refusal", f"the model declined to judge: {refusal}")
    if stop in ("content_filter", "refusal"):
        raise NoVerdict("refusal", f"the model declined to judge ({stop})")
    if text := "".join(text for text in texts if isinstance(text, str)).strip():
        return text
    raise NoVerdict("invalid reply", "the reply has no text")
