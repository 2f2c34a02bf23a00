"""A model provider on the loopback interface, which answers as a test tells it to."""

import json
import re
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Call:
    path: str
    headers: dict
    body: dict
    port: int = 0  # that it came from

    def part(self, name):
        """The input, the expected answer or the output that the judge was shown."""
        return re.search(rf"<({name}-\w+)>\n(.*)\n</\1>", self.body["messages"][-1]["content"], re.DOTALL)[2]


@dataclass
class Reply:
    body: object
    status: int = 200
    headers: dict = field(default_factory=dict)


def chat(content, finish_reason="stop", **message):
    text = json.dumps(content) if isinstance(content, dict) else content
    choice = {"finish_reason": finish_reason, "message": {"role": "assistant", "content": text, **message}}
    return Reply({"choices": [choice], "usage": {"prompt_tokens": 100, "completion_tokens": 10}})


def passes_good_outputs(call, mark="good"):
    return chat({"rationale": "As the rubric says.", "pass": mark in call.part("output")})


def prefers_good_answers(call, mark="good"):
    good = [name.upper() for name in "ab" if mark in call.part(f"answer_{name}")]
    return chat({"rationale": "As the rubric says.", "better": good[0] if len(good) == 1 else "tie"})


class Provider(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, answer=passes_good_outputs):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.answer = answer
        self.calls = []
        self.url = f"http://127.0.0.1:{self.server_port}/v1"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        """A client that has given up is no fault."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        call = Call(self.path, {name.lower(): value for name, value in self.headers.items()}, body)
        call.port = self.client_address[1]
        self.server.calls.append(call)
        reply = self.server.answer(call)
        content = reply.body if isinstance(reply.body, bytes) else json.dumps(reply.body).encode()
        self.send_response(reply.status)
        for name, value in {**reply.headers, "content-length": len(content)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *arguments):
        pass
