"""A loopback model that speaks OpenAI's, Anthropic's and Gemini's protocols well enough for their SDKs."""

import itertools
import json

from support.provider import Provider, Reply


class ProtocolModel(Provider):
    """Each reply is a JSON text with a number of its own, and uses 100 tokens in and 10 out."""

    def __init__(self):
        super().__init__(self.draw)
        self._numbers = itertools.count()

    def draw(self, call):
        number = next(self._numbers)
        text = json.dumps({"label": "yes", "draw": number})
        if call.path.endswith("/chat/completions"):
            return _chat(call.body, text, number)
        if call.path.endswith("/responses"):
            return _response(call.body, text, number)
        if "/messages" in call.path:
            return _message(call.body, text, number)
        return _generated_content(call.path, text)


def _whole(body):
    return Reply(body, headers={"content-type": "application/json"})


def _stream(events, ending=""):
    text = ""
    for event in events:
        if "type" in event:
            text += f"event: {event['type']}\n"
        text += f"data: {json.dumps(event)}\n\n"
    return Reply((text + ending).encode(), headers={"content-type": "text/event-stream"})


def _chat(request, text, number):
    about = {"id": f"chat-{number}", "created": 1, "model": request["model"]}
    usage = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}
    if request.get("stream"):
        choices = [
            {"index": 0, "delta": {"role": "assistant", "content": text[:5]}},
            {"index": 0, "delta": {"content": text[5:]}, "finish_reason": "stop"},
        ]
        chunks = [{"choices": [choice]} for choice in choices] + [{"choices": [], "usage": usage}]
        return _stream(
            [about | {"object": "chat.completion.chunk"} | each for each in chunks], "data: [DONE]\n\n"
        )
    choice = {"index": 0, "finish_reason": "stop", "message": {"role": "assistant", "content": text}}
    if request.get("tools") and request["messages"][-1]["role"] != "tool":
        function = {"name": request["tools"][0]["function"]["name"], "arguments": "{}"}
        tool_call = {"id": f"call-{number}", "type": "function", "function": function}
        choice["message"] = {"role": "assistant", "content": None, "tool_calls": [tool_call]}
        choice["finish_reason"] = "tool_calls"
    return _whole(about | {"object": "chat.completion", "choices": [choice], "usage": usage})


def _response(request, text, number):
    item = {"id": f"item-{number}", "type": "message", "role": "assistant", "status": "completed"}
    item["content"] = [{"type": "output_text", "text": text, "annotations": []}]
    has_result = "function_call_output" in json.dumps(request["input"])
    if request.get("tools") and not has_result:
        item = {"id": f"item-{number}", "type": "function_call", "call_id": f"call-{number}"}
        item |= {"name": request["tools"][0]["name"], "arguments": "{}"}
    response = {
        "id": f"response-{number}",
        "object": "response",
        "created_at": 1,
        "model": request["model"],
        "status": "completed",
        "error": None,
        "output": [item],
        "usage": {"input_tokens": 100, "output_tokens": 10, "total_tokens": 110},
    }
    if not request.get("stream"):
        return _whole(response)
    begun = response | {"status": "in_progress", "output": [], "usage": None}
    return _stream(
        [
            {"type": "response.created", "response": begun},
            {"type": "response.output_text.delta", "delta": text},
            {"type": "response.completed", "response": response},
        ]
    )


def _message(request, text, number):
    message = {"id": f"message-{number}", "type": "message", "role": "assistant", "model": request["model"]}
    ending = {"stop_reason": "end_turn"}
    if not request.get("stream"):
        usage = {"input_tokens": 100, "output_tokens": 10}
        return _whole(message | ending | {"content": [{"type": "text", "text": text}], "usage": usage})
    begun = message | {"content": [], "usage": {"input_tokens": 100, "output_tokens": 1}}
    return _stream(
        [
            {"type": "message_start", "message": begun},
            {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
            {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": text}},
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "delta": ending, "usage": {"output_tokens": 10}},
            {"type": "message_stop"},
        ]
    )


def _generated_content(path, text):
    def part(words, **ending):
        candidate = {"content": {"role": "model", "parts": [{"text": words}]}, **ending}
        usage = {"promptTokenCount": 100, "candidatesTokenCount": 10, "totalTokenCount": 110}
        return {"candidates": [candidate], "usageMetadata": usage, "modelVersion": "small"}

    if ":streamGenerateContent" in path:
        return _stream([part(text[:5]), part(text[5:], finishReason="STOP")])
    return _whole(part(text, finishReason="STOP"))
