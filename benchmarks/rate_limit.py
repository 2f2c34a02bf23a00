"""Times 600 calls to a provider that allows 60 requests in any 10 s, as judgments and as an HTTP system.

Run it as `python benchmarks/rate_limit.py [CALLS]`. It exits 1 above 1.2 times the least possible time,
or if a call is missing. The four runs wait side by side, so the whole takes under two minutes.
"""

import math
import sys
import tempfile
import threading
import time
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.grading import Grader
from support.project import Project
from support.provider import Provider, Reply, passes_good_outputs

ALLOWED, WINDOW_S, TARGET = 60, 10, 1.2


class Limited:
    """Answers as `answer` does, within a sliding window."""

    def __init__(self, answer, says_when):
        self.answer = answer
        self.says_when = says_when
        self.accepted = []
        self.window = deque()
        self.lock = threading.Lock()

    def __call__(self, call):
        with self.lock:
            now = time.monotonic()
            while self.window and self.window[0] <= now - WINDOW_S:
                self.window.popleft()
            if len(self.window) >= ALLOWED:
                wait = math.ceil(self.window[0] + WINDOW_S - now)
                return Reply({"error": "slow down"}, 429, {"retry-after": wait} if self.says_when else {})
            self.window.append(now)
            self.accepted.append(now)
        return self.answer(call)


def as_judgments(folder, url, calls):
    """Return how many were measured."""
    grader = Grader(folder)
    judge = {"type": "rubric_judge", "provider": "openai_compatible", "base_url": url, "model": "mock"}
    grader.set_up({**judge, "rubric_text": "It is good."})
    return grader.scores([f"good answer {n}" for n in range(calls)]).count(1)


def as_system(folder, url, calls):
    project = Project(folder / "project")
    project.cases(calls)
    project.config({"callable": None, "http": {"url": url}})
    project.policy({"id": "floor", "metric": "label", "min": 0.5})
    return project.run().metrics["label"].head.observed


def meets_target(make_calls, answer, says_when, calls):
    limited = Limited(answer, says_when)
    with tempfile.TemporaryDirectory() as folder, Provider(limited) as provider:
        measured = make_calls(Path(folder), provider.url, calls)
        seconds = time.monotonic() - limited.accepted[0]
    least = (math.ceil(calls / ALLOWED) - 1) * WINDOW_S
    hint = "with Retry-After" if says_when else "with no hint"
    print(
        f"{make_calls.__name__}, {hint}: {seconds:.1f} s, {seconds / least:.2f}× the least, "
        f"{calls - measured} missing, {len(provider.calls) - calls} refusals"
    )
    return measured == calls and seconds <= TARGET * least


def main():
    calls = int(sys.argv[1]) if sys.argv[1:] else 600
    kinds = [(as_judgments, passes_good_outputs), (as_system, lambda call: Reply({"label": "yes"}))]
    with ThreadPoolExecutor(4) as threads:
        runs = []
        for make_calls, answer in kinds:
            runs += [threads.submit(meets_target, make_calls, answer, hint, calls) for hint in (True, False)]
    return not all(run.result() for run in runs)


if __name__ == "__main__":
    sys.exit(main())
