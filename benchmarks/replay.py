"""Measures what the relay of `system.replay` costs, against a mock model in another process.

Run it as `python benchmarks/replay.py [SCALE]`. It exits 1 if it misses a target. A scale such as 0.1 makes
the two large suites smaller, to try the script; start-up then weighs too much for their targets.
"""

import asyncio
import json
import multiprocessing
import os
import random
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from aiohttp import web

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.project import NO_REGRESSION, Project
from support.replaying import add_comment, reword

RUNS = 3

# Each thread keeps its connection, as an SDK does wherever the server lets it.
APP = """
import http.client, json, os, pathlib, threading, time, urllib.parse

PROMPTS = json.loads(pathlib.Path(__file__).with_name("prompts.json").read_text())
URL = urllib.parse.urlsplit(os.environ["LLM_URL"])
thread = threading.local()

def answer(case):
    if not hasattr(thread, "connection"):
        thread.connection = http.client.HTTPConnection(URL.netloc)
    prompt = PROMPTS.get(str(case["n"]), PROMPTS["all"])
    messages = [{"role": "system", "content": prompt}, {"role": "user", "content": f"Question {case['n']}"}]
    body = json.dumps({"model": "small", "messages": messages}).encode()
    started = time.perf_counter()
    thread.connection.request("POST", URL.path + "/chat/completions", body)
    reply = thread.connection.getresponse()
    first_line = reply.readline()
    first_ms = (time.perf_counter() - started) * 1000
    reply.read()
    choice = json.loads(first_line.removeprefix(b"data: "))["choices"][0]
    return {"label": choice["message"]["content"], "first_ms": first_ms}
"""


class Model:
    """Says yes four times in five, at random. The path says how: instant, slow or stream."""

    def __init__(self):
        self._listener = socket.create_server(("127.0.0.1", 0), backlog=1024)
        self.url = f"http://127.0.0.1:{self._listener.getsockname()[1]}"
        processes = multiprocessing.get_context("fork")
        self._requests = processes.Value("i", 0)
        processes.Process(target=self._serve, daemon=True).start()

    def count(self):
        """Return how many requests came since this was last asked."""
        requests, self._requests.value = self._requests.value, 0
        return requests

    def _serve(self):
        app = web.Application()
        app.router.add_post("/{manner}/chat/completions", self._answer)
        web.run_app(app, sock=self._listener, backlog=1024, access_log=None, print=None)

    async def _answer(self, request):
        await request.read()
        self._requests.value += 1
        message = {"role": "assistant", "content": "yes" if random.random() < 0.8 else "no"}
        reply = {"choices": [{"message": message}], "usage": {"prompt_tokens": 100, "completion_tokens": 1}}
        if request.match_info["manner"] == "slow":
            await asyncio.sleep(0.1)
        if request.match_info["manner"] != "stream":
            return web.json_response(reply)
        stream = web.StreamResponse(headers={"content-type": "text/event-stream"})
        await stream.prepare(request)
        await stream.write(f"data: {json.dumps(reply)}\n\n".encode())
        await asyncio.sleep(0.05)  # longer than the target, so that a relay which waits for the end misses it
        await stream.write(b"data: [DONE]\n\n")
        return stream


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float


def new_project(folder, url, cases, at_once=32, replay=True):
    project = Project(tempfile.mkdtemp(dir=folder))
    project.write("app.py", APP)
    reword(project)
    project.cases(cases)
    system = {"seed_field": None, "env": {"LLM_URL": url}, "replay": replay and ["LLM_URL"]}
    project.config(system, concurrency={"system": at_once})
    project.policy(NO_REGRESSION, {"id": "floor", "metric": "label", "min": 0.1}, confirm_calls=0)
    project.commit()
    return project


def cost_of(project, *arguments):
    """Run a whole command, start-up included."""
    command = [sys.executable, "-m", "oloproof_action", *arguments]
    started = time.perf_counter()
    with subprocess.Popen(
        command, cwd=project.root, env=project.environ, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    ) as child:
        printed = child.stdout.read().decode()
        _, status, usage = os.wait4(child.pid, 0)
    assert status == 0, printed
    return Cost(time.perf_counter() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def report(is_met, text):
    print(f"{text}{'' if is_met else ' MISSED'}", flush=True)
    return is_met


def recording(folder, model, cases):
    costs = {True: [], False: []}
    for replay in (True, False) * RUNS:
        project = new_project(folder, f"{model.url}/slow", cases, replay=replay)
        model.count()
        costs[replay].append(cost_of(project, "run"))
        assert model.count() == cases
    relayed, direct = (statistics.median_low(costs[replay]) for replay in (True, False))
    ratio = relayed.seconds / direct.seconds
    return report(
        ratio <= 1.15,
        f"{cases:,} requests of 100 ms, recording: {relayed.seconds:.2f} s against {direct.seconds:.2f} s, "
        f"{ratio:.2f}× (CPU {relayed.cpu_seconds:.2f} s against {direct.cpu_seconds:.2f} s)",
    )


def replaying(folder, model, cases):
    project = new_project(folder, f"{model.url}/instant", cases)
    reword(project, {"all": random.Random(1).randbytes(4096).hex()})
    project.commit()
    cost_of(project, "run")
    assert model.count() == cases
    add_comment(project)
    cost = cost_of(project, "compare", "--base", "main")
    assert model.count() == 0
    store = sum(file.stat().st_size for file in project.root.glob(".oloproof-action/store.sqlite*")) / 1e6
    rate = cases / cost.seconds
    return report(
        rate >= 500 and cost.megabytes < 300 and 0 < store < 40,
        f"{cases:,} replayed requests of 8 KB: {rate:.0f} a second (CPU {cost.cpu_seconds:.2f} s), "
        f"{cost.megabytes:.0f} MB, store {store:.1f} MB",
    )


def first_chunk(folder, model):
    def median_ms(replay):
        project = new_project(folder, f"{model.url}/stream", cases=30, at_once=1, replay=replay)
        executions = project.run().evidence.measurements.executions
        return statistics.median(each.output["first_ms"] for each in executions)

    delay = median_ms(replay=True) - median_ms(replay=False)
    return report(delay < 20, f"A stream's first chunk: {delay:.1f} ms later")


def main():
    scale = float(sys.argv[1]) if sys.argv[1:] else 1
    model = Model()
    with tempfile.TemporaryDirectory() as folder:
        met = [
            recording(folder, model, round(1000 * scale)),
            replaying(folder, model, round(10_000 * scale)),
            first_chunk(folder, model),
        ]
    return not all(met)


if __name__ == "__main__":
    sys.exit(main())
