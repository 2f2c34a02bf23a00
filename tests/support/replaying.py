"""A project whose system asks a loopback model, which never gives the same reply twice."""

import itertools
import json

from support.project import NO_REGRESSION
from support.provider import Provider, chat

# prompts.json holds the system prompt, and under a case's number any other that it gets.
APP = """
import json, os, pathlib, sys, urllib.request

PROMPTS = json.loads(pathlib.Path(__file__).with_name("prompts.json").read_text())

def ask(question, prompt="Be kind."):
    messages = [{"role": "system", "content": prompt}, {"role": "user", "content": question}]
    request = urllib.request.Request(
        os.environ["OPENAI_BASE_URL"] + "/chat/completions",
        json.dumps({"model": "small", "messages": messages}).encode(),
        {"Authorization": "Bearer " + os.environ["OPENAI_API_KEY"], "Content-Type": "application/json"},
    )
    with urllib.request.urlopen(request) as reply:
        return json.loads(json.load(reply)["choices"][0]["message"]["content"])

def answer(case):
    return ask(f"Question {case['n']}", PROMPTS.get(str(case["n"]), PROMPTS["all"]))
"""
COMMAND = """
import json, sys, app
print(json.dumps(app.answer(json.load(sys.stdin))))
"""
SERVER = """
import http.server, json, sys, app

class Handler(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        case = json.loads(self.rfile.read(int(self.headers["content-length"])))
        body = json.dumps(app.answer(case)).encode()
        self.send_response(200)
        self.send_header("content-length", len(body))
        self.end_headers()
        self.wfile.write(body)

http.server.ThreadingHTTPServer.request_queue_size = 64
http.server.ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
"""
TOOL = """
import json, sys, app
with open(sys.argv[1], "w") as file:
    for n in range(%d):
        output = app.answer({"n": n})
        row = {"case_id": f"c{n}", "criterion": "label", "output": output, "score": output["label"] == "yes"}
        file.write(json.dumps(row) + "\\n")
"""
KINDS = {
    "callable": {},
    "command": {"callable": None, "command": "python command.py"},
    "http": {
        "callable": None,
        "http": {"url": "http://127.0.0.1:{port}", "start": "python server.py {port}"},
    },
    "results": {"callable": None, "results": {"command": "python tool.py {output}"}},
}
KEY = "sk-a-real-key"


class Model(Provider):
    """Says no to a prompt that holds the word rude. Each reply has a number of its own, under `draw`."""

    def __init__(self):
        super().__init__(self.draw)
        self._numbers = itertools.count()

    def draw(self, call):
        label = "no" if "rude" in json.dumps(call.body) else "yes"
        return chat({"label": label, "draw": next(self._numbers)})

    def count(self):
        """How many requests came since this was last asked."""
        calls, self.calls = self.calls, []
        return len(calls)


def set_up(project, model, kind="callable", cases=6, system=None, **config):
    project.environ["OPENAI_API_KEY"] = KEY
    project.cases(cases)
    project.policy(NO_REGRESSION, {"id": "floor", "metric": "label", "min": 0.1})
    files = {"app.py": APP, "command.py": COMMAND, "server.py": SERVER, "tool.py": TOOL % cases}
    for name, text in files.items():
        project.write(name, text)
    reword(project)
    replaying = {"replay": True, "env": {"OPENAI_BASE_URL": model.url}, "secrets": ["OPENAI_API_KEY"]}
    if kind == "results":
        config |= {"dataset": None, "evaluators": None, "suite_paths": ["tool.py"]}
    project.config({"seed_field": None} | replaying | KINDS[kind] | (system or {}), **config)


def reword(project, prompts=None):
    project.write("prompts.json", json.dumps({"all": "You help shoppers.\nBe kind."} | (prompts or {})))


def add_comment(project):
    project.write("app.py", (project.root / "app.py").read_text() + "# A comment.\n")


def draws(result, side="head"):
    """The number of the reply behind each answer, by case and then by repeat."""
    executions = [each for each in result.evidence.measurements.executions if each.side == side]
    return [each.output["draw"] for each in sorted(executions, key=lambda e: (int(e.case_id[1:]), e.repeat))]
