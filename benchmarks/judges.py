"""Times 1,000 judgments against a provider that takes 100 ms for each, 32 at a time.

Run it as `python benchmarks/judges.py`. It exits 1 above 1.5 times the ideal.
"""

import multiprocessing
import statistics
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.grading import Grader
from support.provider import Provider, passes_good_outputs

JUDGMENTS, CONCURRENCY, LATENCY_S, TARGET = 1000, 32, 0.1, 1.5


def serve(addresses):
    """In a process of its own, as a real provider is."""
    provider = Provider(lambda call: time.sleep(LATENCY_S) or passes_good_outputs(call))
    addresses.put(provider.url)
    provider.serve_forever()


def seconds(url):
    """From reading the suite to the last verdict being stored, with an empty store."""
    judge = {"type": "rubric_judge", "provider": "openai_compatible", "base_url": url, "model": "mock"}
    with tempfile.TemporaryDirectory() as folder:
        grader = Grader(Path(folder))
        grader.set_up({**judge, "rubric_text": "It is good."}, concurrency={"judge": CONCURRENCY})
        started = time.perf_counter()
        scores = grader.scores([f"good answer {n}" for n in range(JUDGMENTS)])
        elapsed = time.perf_counter() - started
    assert scores == [1] * JUDGMENTS and grader.spending.judge_calls == JUDGMENTS
    return elapsed


def main():
    addresses = multiprocessing.Queue()
    multiprocessing.Process(target=serve, args=(addresses,), daemon=True).start()
    url = addresses.get()
    median = statistics.median(seconds(url) for _ in range(3))
    ideal = JUDGMENTS * LATENCY_S / CONCURRENCY
    print(f"{JUDGMENTS} judgments in {median:.2f} s (median of 3), {median / ideal:.2f}× the ideal")
    return median > TARGET * ideal


if __name__ == "__main__":
    sys.exit(main())
