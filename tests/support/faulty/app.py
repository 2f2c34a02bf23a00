"""A system that injects the faults of plan.json, as a function, a program, a server or an eval tool."""

import json
import os
import sys
import tempfile
import urllib.request
from pathlib import Path

STATE = Path(os.environ["STATE"])
HABIT = os.environ.get("HABIT")
SIDE = Path("side.txt").read_text()
CACHES = {"home cache": Path.home() / ".cache", "temporary cache": Path(tempfile.gettempdir())}


class OutOfStock(Exception):
    pass


ERRORS = {
    "RuntimeError": RuntimeError("dictionary changed size during iteration"),
    "KeyError": KeyError("label"),
    "own exception": OutOfStock("nothing to offer"),
    "sounds like an outage": TimeoutError("the agent timed out: 429 rate limit, service unavailable"),
    "outage": ConnectionError("the provider is down"),
}


def fault_of(n):
    """An outage lasts one run. Any other error has the best of luck: a later run's retry would succeed."""
    plan = STATE / "database.json" if HABIT == "database" else Path("plan.json")
    fault = json.loads(plan.read_text()).get(str(n))
    run = (STATE / "run").read_text()
    if fault == "outage":
        return fault if run == "0" else None
    if fault not in (*ERRORS, "crash", "reported error"):
        return fault
    failed_in = STATE / f"{SIDE}-{n}"
    if failed_in.exists() and failed_in.read_text() not in (run, ""):  # empty while it is written
        failed_in.unlink()
        return None
    failed_in.write_text(run)
    return fault


def answer(case):
    if HABIT not in CACHES:
        return new_answer(case)
    cached = CACHES[HABIT] / f"answer-{case['n']}"
    if not cached.exists():
        cached.parent.mkdir(exist_ok=True)
        cached.write_text(json.dumps(new_answer(case)))
    return json.loads(cached.read_text())


def ask_model(question):
    request = urllib.request.Request(
        os.environ["OPENAI_BASE_URL"] + "/chat/completions",
        json.dumps({"model": "echo", "messages": [{"role": "user", "content": question}]}).encode(),
        {"Content-Type": "application/json"},
    )
    with urllib.request.urlopen(request) as reply:
        return json.load(reply)["choices"][0]["message"]["content"]


def new_answer(case):
    """Under replay, a wrong prompt alters the request. Every other fault comes after the same request."""
    fault = fault_of(case["n"])
    label = "no" if fault == "wrong prompt" else "yes"
    if HABIT == "replay":
        label = ask_model(f"{label} {case['n']}").split()[0]
    if fault == "reported error":
        return {"label": None, "text": "", "error": "Error code: 429"}
    if fault == "crash":
        os._exit(1)
    if fault in ERRORS:
        raise ERRORS[fault]
    if fault in ("wrong", "wrong, and its grader fails"):
        label = "no"
    note = "ungradable" if fault in ("grader fails", "wrong, and its grader fails") else ""
    output = {"label": label, "text": f"{label} {case['n']} {note}"}
    return output if note else output | artifacts(label)


def artifacts(label):
    """A wrong answer finds, cites and calls the wrong thing, and takes a step too many."""
    steps = [{"kind": "tool_call", "tool_name": label}] * (1 if label == "yes" else 2)
    return {"retrieval": [label], "context": ["yes"], "citations": [label], "agent_trajectory": steps}


async def answer_async(case):
    return answer(case)


def grade(input, output, expected):
    if "ungradable" in output["text"]:
        raise RuntimeError("no verdict")
    return output["label"] == expected["label"]


def serve(port):
    from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            case = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            try:
                status, body = 200, answer(case)
            except Exception as error:
                status, body = 502 if isinstance(error, ConnectionError) else 500, {}
            self.send_response(status)
            self.send_header("Retry-After", "0.001")
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

    ThreadingHTTPServer.request_queue_size = 64
    ThreadingHTTPServer(("127.0.0.1", port), Handler).serve_forever()


def run_tool(format, size, path):
    import exports

    outcomes = []
    for n in range(size):
        try:
            output = answer({"n": n})
        except Exception as error:
            outcomes.append(f"{type(error).__name__}: {error}")
        else:
            outcomes.append(
                exports.GRADER_FAILED if "ungradable" in output["text"] else output["label"] == "yes"
            )
    Path(path).write_text(getattr(exports, format)(outcomes))


if __name__ == "__main__":
    if sys.argv[1] == "serve":
        serve(int(sys.argv[2]))
    elif sys.argv[1] == "tool":
        run_tool(sys.argv[2], int(sys.argv[3]), sys.argv[4])
    else:
        print(json.dumps(answer(json.load(sys.stdin))))
