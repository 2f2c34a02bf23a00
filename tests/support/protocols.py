"""A loopback model that speaks the providers' protocols well enough for their SDKs."""

import base64
import hashlib
import itertools
import json
import socket
import struct
import zlib

from support.hosts import Hosts
from support.provider import Reply, _Handler

PROVIDERS = [
    *("api.openai.com", "api.anthropic.com", "generativelanguage.googleapis.com"),
    *("shop.openai.azure.com", "bedrock-runtime.us-east-1.amazonaws.com", "aiplatform.googleapis.com"),
]
_AUTHORITIES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS")


class ProtocolModel(Hosts):
    """Each reply is a JSON text with a number of its own, and uses 100 tokens in and 10 out."""

    def __init__(self, folder):
        super().__init__(self.draw, PROVIDERS, folder)
        self._numbers = itertools.count()
        self._trust = dict.fromkeys(_AUTHORITIES, self.environ["SSL_CERT_FILE"])
        self.environ |= self._trust

    def leave_the_proxy_out(self):
        """Serve on HTTPS's own port, which only a test with a network of its own may do."""
        self.socket.close()
        self.socket = self.tls.wrap_socket(socket.create_server(("127.0.0.1", 443)), server_side=True)
        self.RequestHandlerClass = _WithWebSockets
        self.environ = self._trust

    def draw(self, call):
        number = next(self._numbers)
        text = json.dumps({"label": "yes", "draw": number})
        if "/chat/completions" in call.path:
            return _chat(call.body, text, number)
        if call.path.endswith("/responses"):
            return _response(call.body, text, number)
        if "/messages" in call.path:
            return _message(call.body, text, number)
        if call.path.endswith("/interactions"):
            return _interaction(call.body, text, number)
        if "/converse" in call.path:
            return _conversation(call.path, text)
        return _generated_content(call.path, text)


class _WithWebSockets(_Handler):
    def do_GET(self):
        """Answer one short message with a finished response (RFC 6455)."""
        key = self.headers["sec-websocket-key"] + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"
        self.send_response(101)
        self.send_header("Upgrade", "websocket")
        self.send_header("Connection", "Upgrade")
        self.send_header(
            "Sec-WebSocket-Accept", base64.b64encode(hashlib.sha1(key.encode()).digest()).decode()
        )
        self.end_headers()
        self.rfile.read1()
        response = _response({"model": "small", "input": ""}, json.dumps({"label": "yes"}), 0).body
        event = json.dumps(
            {"type": "response.completed", "sequence_number": 1, "response": response}
        ).encode()
        self.wfile.write(struct.pack(">BBH", 0x81, 126, len(event)) + event)
        self.rfile.read1()
        self.wfile.write(b"\x88\x00")
        self.close_connection = True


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


def _interaction(request, text, number):
    about = {"id": f"interaction-{number}", "object": "interaction", "model": request["model"]}
    usage = {"total_input_tokens": 100, "total_output_tokens": 10, "total_tokens": 110}
    ending = {"status": "completed", "usage": usage}
    content = {"type": "text", "text": text}
    if not request.get("stream"):
        return _whole(about | ending | {"steps": [{"type": "model_output", "content": [content]}]})
    return _stream(
        [
            {"event_type": "interaction.created", "interaction": about | {"status": "in_progress"}},
            {"event_type": "step.start", "index": 0, "step": {"type": "model_output"}},
            {"event_type": "step.delta", "index": 0, "delta": content},
            {"event_type": "step.stop", "index": 0},
            {"event_type": "interaction.completed", "interaction": about | ending},
        ]
    )


def _conversation(path, text):
    ending = {"stopReason": "end_turn"}
    used = {
        "usage": {"inputTokens": 100, "outputTokens": 10, "totalTokens": 110},
        "metrics": {"latencyMs": 1},
    }
    if not path.endswith("-stream"):
        return _whole(
            {"output": {"message": {"role": "assistant", "content": [{"text": text}]}}} | ending | used
        )
    events = {
        "messageStart": {"role": "assistant"},
        "contentBlockDelta": {"contentBlockIndex": 0, "delta": {"text": text}},
        "messageStop": ending,
        "metadata": used,
    }
    frames = b"".join(_amazon_frame(name, event) for name, event in events.items())
    return Reply(frames, headers={"content-type": "application/vnd.amazon.eventstream"})


def _amazon_frame(name, event):
    headers = b""
    for key, value in {":event-type": name, ":message-type": "event"}.items():
        headers += bytes([len(key)]) + key.encode() + struct.pack(">BH", 7, len(value)) + value.encode()
    payload = json.dumps(event).encode()
    lengths = struct.pack(">II", 16 + len(headers) + len(payload), len(headers))
    frame = lengths + struct.pack(">I", zlib.crc32(lengths)) + headers + payload
    return frame + struct.pack(">I", zlib.crc32(frame))
