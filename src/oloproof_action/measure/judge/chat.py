"""The two chat protocols, OpenAI's and Anthropic's: how to ask for a JSON object, and where the text is."""

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from oloproof_action.base.values import Json
from oloproof_action.measure.endpoint import Endpoint, FormatRefused
from oloproof_action.measure.judge.images import Image
from oloproof_action.measure.paid import NoVerdict
from oloproof_action.providers.replies import Reply
from oloproof_action.suite.evaluators import JudgeSpec

Format = Literal["json_schema", "json_object", "text"]

_ANTHROPIC_MAX_TOKENS = 4096  # its API requires a limit


class Prompt(Struct, frozen=True):
    instructions: str
    message: str
    images: Sequence[Image]
    schema: Json  # of the reply. The instructions describe it too, for servers that take no schema.


class Chat:
    """One protocol. A setting is sent only if it is configured, since reasoning models refuse most."""

    path: str
    formats: Sequence[Format]  # the ways to ask for JSON, the strictest first

    def __init__(self, spec: JudgeSpec, endpoint: Endpoint) -> None:
        self.spec = spec
        self._endpoint = endpoint

    def ask(self, prompt: Prompt) -> Reply:
        """Return the provider's reply, to the strictest format that it takes."""
        formats = self.formats
        while True:
            body = self.body(prompt, formats[0])
            if self.spec.temperature is not None:
                body["temperature"] = self.spec.temperature
            try:
                reply = self._endpoint.post(self.path, body)
            except FormatRefused:
                formats = formats[1:]
                if not formats or not self._endpoint.may_try_again():
                    raise
            else:
                self.formats = min(self.formats, formats, key=len)  # later calls start with what worked
                return reply

    def text(self, reply: Reply) -> str:
        """Return what the model said, without the thoughts that the provider sets apart. Raises NoVerdict."""
        stop = reply.stop
        if stop in ("length", "max_tokens", "model_context_window_exceeded"):
            limit = (
                f"max_tokens ({self.spec.max_tokens})" if self.spec.max_tokens else "the model's token limit"
            )
            raise NoVerdict("truncated", f"the reply was cut off at {limit}: raise max_tokens")
        if reply.refusal:
            raise NoVerdict("refusal", f"the model declined to judge: {reply.refusal}")
        if stop in ("content_filter", "refusal"):
            raise NoVerdict("refusal", f"the model declined to judge ({stop})")
        if stop == "schema_enforcement_failed":
            raise NoVerdict("invalid reply", f"the reply did not keep to its schema ({stop})", ask_again=True)
        text = (reply.text or "").strip()
        if not text:
            raise NoVerdict("invalid reply", "the reply has no text")
        return text

    def body(self, prompt: Prompt, format: Format) -> Json:
        raise NotImplementedError

    def image_block(self, image: Image) -> Json:
        raise NotImplementedError

    def user_message(self, prompt: Prompt) -> Json:
        if not prompt.images:
            return {"role": "user", "content": prompt.message}
        blocks = [{"type": "text", "text": prompt.message}]
        for image in prompt.images:
            blocks += [{"type": "text", "text": f"{image.marker} is this one:"}, self.image_block(image)]
        return {"role": "user", "content": blocks}


class OpenAiChat(Chat):
    path = "/chat/completions"
    formats = ("json_schema", "json_object", "text")

    def body(self, prompt: Prompt, format: Format) -> Json:
        messages = [{"role": "system", "content": prompt.instructions}, self.user_message(prompt)]
        body: Json = {"model": self.spec.model, "messages": messages}
        if self.spec.max_tokens:
            usual = "max_completion_tokens" if self.spec.provider == "openai" else "max_tokens"
            body[self.spec.max_tokens_field or usual] = self.spec.max_tokens
        if format == "json_schema":
            shape = {"name": "verdict", "strict": True, "schema": prompt.schema}
            body["response_format"] = {"type": format, "json_schema": shape}
        elif format == "json_object":
            body["response_format"] = {"type": format}
        return body

    def image_block(self, image: Image) -> Json:
        url = f"data:{image.media_type};base64,{image.encoded}" if image.content else image.name
        return {"type": "image_url", "image_url": {"url": url}}


class AnthropicChat(Chat):
    path = "/messages"
    formats = ("json_schema", "text")

    def body(self, prompt: Prompt, format: Format) -> Json:
        body: Json = {
            "model": self.spec.model,
            "system": prompt.instructions,
            "messages": [self.user_message(prompt)],
            "max_tokens": self.spec.max_tokens or _ANTHROPIC_MAX_TOKENS,
        }
        if format == "json_schema":
            body["output_config"] = {"format": {"type": format, "schema": prompt.schema}}
        return body

    def image_block(self, image: Image) -> Json:
        if not image.content:
            return {"type": "image", "source": {"type": "url", "url": image.name}}
        source = {"type": "base64", "media_type": image.media_type, "data": image.encoded}
        return {"type": "image", "source": source}
