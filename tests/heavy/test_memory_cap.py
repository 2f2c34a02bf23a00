"""An answer that never ends costs only its own case, in processes that cannot grow past a cap."""

import json
import resource

import pytest

from support.answers import FLOOR

pytestmark = pytest.mark.heavy

CAP_BYTES = 800_000_000

GENERATOR = """
def answer(case):
    yield "yes"
    while case["n"] == 1:
        yield "x" * 100_000
"""

ASYNC_GENERATOR = GENERATOR.replace("def ", "async def ")

SERVER = """
import json, sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        n = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["n"]
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        self.wfile.write(b"data: yes\\n\\n")
        while n == 1:
            self.wfile.write(b"data: " + b"x" * 100_000 + %r)

ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
"""
HTTP = {"callable": None, "http": {"url": "http://127.0.0.1:{port}/", "start": "python app.py {port}"}}


def cap_memory():
    resource.setrlimit(resource.RLIMIT_DATA, (CAP_BYTES, CAP_BYTES))


@pytest.mark.parametrize(
    ("app", "system"),
    [
        pytest.param(GENERATOR, {}, id="generator"),
        pytest.param(ASYNC_GENERATOR, {}, id="async generator"),
        pytest.param(SERVER % b"\n\n", HTTP, id="endless events"),
        pytest.param(SERVER % b"\n", HTTP, id="one endless event"),
        pytest.param(SERVER % b"", HTTP, id="one endless line"),
    ],
)
def test_an_endless_answer_is_one_missing_case_under_a_memory_cap(project, app, system):
    project.environ["OPENBLAS_NUM_THREADS"] = "1"  # each of its threads reserves memory
    project.cases(20, lambda n: {"expected": "yes"})
    project.write("app.py", app)
    project.config(system, evaluators=[{"type": "exact_match", "criterion": "label"}])
    project.policy(FLOOR)

    done = project.cli("run", "--json", "result.json", preexec_fn=cap_memory)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "over the limit" in done.stdout
    head = json.loads((project.root / "result.json").read_text())["metrics"]["label"]["head"]
    assert (head["observed"], head["missing"]) == (19, 1)
