"""Twenty harmless prompt edits through the real command, against a model on the loopback interface."""

import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
import threading
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from tables import table
from whole_gate import CRITICAL, MILD

from oloproof_action import pipeline
from oloproof_action.host import Host

EDITS = 20
APP = """
import json, os, pathlib, urllib.request

PROMPTS = json.loads(pathlib.Path(__file__).with_name("prompts.json").read_text())

def answer(case):
    body = {"model": "coin", "messages": [{"role": "user", "content": PROMPTS[case["n"]]}]}
    url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
    request = urllib.request.Request(url, json.dumps(body).encode(), {"Content-Type": "application/json"})
    with urllib.request.urlopen(request) as reply:
        return json.load(reply)["choices"][0]["message"]["content"]
"""


class Model(ThreadingHTTPServer):
    """Says yes with the chance that ends the prompt."""

    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.asked = Counter()
        self._lock = threading.Lock()

    def answer(self, prompt):
        with self._lock:
            self.asked[prompt] += 1
            luck = random.Random(f"{prompt} {self.asked[prompt]}").random()
        return "yes" if luck < float(prompt.split()[-1]) else "no"


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        message = {"role": "assistant", "content": self.server.answer(request["messages"][0]["content"])}
        body = json.dumps({"choices": [{"finish_reason": "stop", "message": message}]}).encode()
        self.send_response(200)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", len(body))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


def prompts(wording):
    return [f"Case {n}, wording {wording}, passes at {chance}" for n, chance in enumerate(MILD)]


def push_to_main(main, model):
    """Commit the project, and fill its store as the action does on a push."""
    system = {"callable": "app:answer", "replay": True}
    system["env"] = {"OPENAI_BASE_URL": f"http://127.0.0.1:{model.server_port}/v1"}
    evaluators = [{"type": "exact_match", "criterion": "it"}]
    cases = [
        {"id": f"c{n}", "input": {"n": n}, "expected": "yes", "critical": n < CRITICAL}
        for n in range(len(MILD))
    ]
    documents = {
        "oloproof.yaml": {"dataset": "cases.json", "system": system, "evaluators": evaluators},
        "release.yaml": {"rules": [{"id": "gate", "metric": "it", "margin": 0.05, "over": "suite"}]},
        "cases.json": cases,
        "prompts.json": prompts("main"),
    }
    main.mkdir()
    (main / "app.py").write_text(APP)
    for name, document in documents.items():
        (main / name).write_text(json.dumps(document))
    git = ["git", "-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.invalid"]
    for arguments in ("init --initial-branch=main", "add --all", "commit --message=Main"):
        subprocess.run([*git, *arguments.split()], cwd=main, check=True, capture_output=True)
    result = pipeline.evaluate(pipeline.Request(main / "oloproof.yaml", None, warm=True), Host(os.environ))
    if result.problem:
        sys.exit(result.problem.message)


def compare(branch, wording):
    """Reword every case's prompt, and return what the command decides."""
    (branch / "prompts.json").write_text(json.dumps(prompts(wording)))
    report = branch.with_suffix(".json")
    command = [sys.executable, "-m", "oloproof_action", "compare", "--base", "main", "--json", report]
    done = subprocess.run(command, cwd=branch, capture_output=True, text=True)
    if done.returncode not in (0, 1, 3, 4):
        sys.exit(done.stdout + done.stderr)
    return json.loads(report.read_text())["decision"]


def command():
    """Each edit starts from main's store alone."""
    with tempfile.TemporaryDirectory() as folder, Model() as model:
        threading.Thread(target=model.serve_forever, daemon=True).start()
        main = Path(folder, "main")
        push_to_main(main, model)
        calls_of_main = model.asked.total()
        decisions = [compare(shutil.copytree(main, Path(folder, str(edit))), edit) for edit in range(EDITS)]
        model.shutdown()
    calls = (model.asked.total() - calls_of_main) / EDITS
    passed = decisions.count("PASS")
    table(
        ["Edits", "PASS", "Calls of main's push", "Calls for each edit"],
        [[EDITS, passed, calls_of_main, f"{calls:.0f}"]],
    )
    return passed >= EDITS - 1
