"""A stand-in for a provider. It prints its address, and serves chat completions there until it is stopped.

It follows the prompt's lines of `queue: word, word`. Where several queues fit it picks one at random, so
that its answers vary as a real model's do.
"""

import json
import random
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def choose_queue(prompt, ticket):
    fitting = []
    for line in prompt.splitlines():
        queue, colon, words = line.partition(": ")
        if colon and any(word in ticket.lower() for word in words.split(", ")):
            fitting.append(queue)
    return random.choice(fitting or ["other"])


class Completions(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        prompt, ticket = (message["content"] for message in request["messages"])
        message = {"role": "assistant", "content": choose_queue(prompt, ticket)}
        choice = {"index": 0, "message": message, "finish_reason": "stop"}
        body = json.dumps({"object": "chat.completion", "model": "stand-in", "choices": [choice]}).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 64  # both sides call at once


if __name__ == "__main__":
    server = Server(("127.0.0.1", 0), Completions)
    print(f"http://127.0.0.1:{server.server_port}/v1", flush=True)
    server.serve_forever()
