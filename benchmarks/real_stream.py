"""Twenty pull requests of the stream through the real command, against a model on the loopback interface."""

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

import numpy as np
from pull_request_stream import FLAKY, TWENTY, pull_request
from simulated_source import chances
from tables import table

from oloproof_action import pipeline
from oloproof_action.host import Host
from oloproof_action.records import Decision

CASES = 50
APP = """
import json, os, pathlib, urllib.request

PROMPTS = json.loads(pathlib.Path(__file__).with_name("prompts.json").read_text())
send = urllib.request.build_opener(urllib.request.ProxyHandler({})).open

def answer(case):
    body = {"model": "coin", "messages": [{"role": "user", "content": PROMPTS[case["n"]]}]}
    url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
    request = urllib.request.Request(url, json.dumps(body).encode(), {"Content-Type": "application/json"})
    with send(request) as reply:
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


def prompts(wording, pass_chances):
    return [f"Case {n}, wording {wording}, passes at {chance}" for n, chance in enumerate(pass_chances)]


def push_to_main(main, model, base, over, replay):
    """Commit the project, and fill its store as the action does on a push."""
    system = {"callable": "app:answer", "replay": replay}
    system["env"] = {"OPENAI_BASE_URL": f"http://127.0.0.1:{model.server_port}/v1"}
    evaluators = [{"type": "exact_match", "criterion": "it"}]
    cases = [{"id": f"c{n}", "input": {"n": n}, "expected": "yes"} for n in range(CASES)]
    documents = {
        "oloproof.yaml": {"dataset": "cases.json", "system": system, "evaluators": evaluators},
        "release.yaml": {"rules": [{"id": "gate", "metric": "it", "margin": 0.05, "over": over}]},
        "cases.json": cases,
        "prompts.json": prompts("main", base),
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


def compare(branch, number, new_prompts):
    """Edit the code and the prompts, and return what the command decides."""
    (branch / "app.py").write_text(f"{APP}# Pull request {number}\n")
    (branch / "prompts.json").write_text(json.dumps(new_prompts))
    report = branch.with_suffix(".json")
    command = [sys.executable, "-m", "oloproof_action", "compare", "--base", "main", "--json", report]
    done = subprocess.run(command, cwd=branch, capture_output=True, text=True)
    if done.returncode not in (0, 1, 3):
        sys.exit(done.stdout + done.stderr)
    return json.loads(report.read_text())["decision"]


def play(folder, model, over, replay):
    """Return each pull request's decision, and the mean calls. Each starts from main's store alone."""
    rng = np.random.default_rng(1)
    base = chances(rng, CASES, FLAKY)
    push_to_main(folder / "main", model, base, over, replay)
    calls_of_main = model.asked.total()
    decisions = []
    for number, kind in enumerate(TWENTY):
        head, touched = pull_request(rng, base, kind)
        new_prompts = np.where(touched, prompts(number, head), prompts("main", base)).tolist()
        decisions.append(compare(shutil.copytree(folder / "main", folder / str(number)), number, new_prompts))
    return decisions, (model.asked.total() - calls_of_main) / len(TWENTY)


def command():
    rows, kept = [], True
    for over, replay in (("traffic", False), ("suite", True)):
        with tempfile.TemporaryDirectory() as folder, Model() as model:
            threading.Thread(target=model.serve_forever, daemon=True).start()
            decisions, calls = play(Path(folder), model, over, replay)
            model.shutdown()
        counts = [decisions.count(each) for each in ("PASS", "INSUFFICIENT_EVIDENCE", "FAIL")]
        of_drop = decisions[-1]
        rows.append([over, replay, *counts, of_drop, f"{calls:.0f}"])
        kept &= of_drop != Decision.PASS
    table(["Over", "Replay", "PASS", "Undecided", "FAIL", "The 15-point drop", "Calls for each"], rows)
    return kept
