"""Times whole commands beside their peers, and exits 1 if a target is missed.

python -m venv ../peers && ../peers/bin/pip install oloproof==0.1.0a20 pydantic-evals
python benchmarks/speed.py ../peers
"""

import compileall
import json
import os
import random
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from typing import NamedTuple

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.project import NO_REGRESSION, Project

RUNS = 5
QUIET = {"DO_NOT_TRACK": "1", "OLOPROOF_TELEMETRY": "0", "OLOPROOF_NO_UPDATE_CHECK": "1"}
OURS = [str(Path(sys.executable).with_name("oloproof-action"))]
COMPARE = [*OURS, "compare", "--base", "main", "--markdown", "../comment.md", "--json", "../result.json"]

INSTANT = 'def answer(case):\n    return {"label": "no" if case["n"] %% 100 == %d else "yes"}\n'
SLEEPS = (
    'import asyncio\nasync def answer(case):\n    await asyncio.sleep(0.1)\n    return {"label": "yes"}\n'
)
PYDANTIC_EVALS = """
import json
from pydantic_evals import Case, Dataset
from pydantic_evals.evaluators import EqualsExpected
from app import answer
rows = [json.loads(line) for line in open("cases.jsonl")]
cases = [Case(name=row["id"], inputs=row["input"], expected_output=row["expected"]) for row in rows]
report = Dataset(name="sleep", cases=cases, evaluators=[EqualsExpected()]).evaluate_sync(
    answer, max_concurrency=32, progress=False)
assert report.averages().assertions == 1
"""


class Cost(NamedTuple):
    seconds: float
    megabytes: float  # the peak of the largest process
    printed: str = ""


def timed(project, command):
    started = time.perf_counter()
    environ = project.environ | QUIET
    with subprocess.Popen(
        command, cwd=project.root, env=environ, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    ) as child:
        printed = child.stdout.read().decode()
        _, status, usage = os.wait4(child.pid, 0)
    assert status == 0, printed
    return Cost(time.perf_counter() - started, usage.ru_maxrss / 1024, printed)


def medians(*measures):
    """The rivals take turns, so that a slow spell of the machine hits them all."""
    rounds = [[measure() for measure in measures] for _ in range(RUNS)]
    return [
        Cost(statistics.median(cost.seconds for cost in costs), max(cost.megabytes for cost in costs))
        for costs in zip(*rounds, strict=True)
    ]


def suite(folder, cases, app, rules=(NO_REGRESSION,), concurrency=8):
    """One project that both `oloproof` and we can read."""
    project = Project(tempfile.mkdtemp(dir=folder))
    system = {"name": "bench", "env": None, "seed_field": None}
    project.config(system, project="bench", concurrency={"system": concurrency})
    project.cases(cases)
    project.policy(*rules)
    project.write("app.py", app)
    project.commit()
    return project


def cold(project, measure):
    for store in (".oloproof-action", ".oloproof"):
        shutil.rmtree(project.root / store, ignore_errors=True)
    return measure()


def our_comparison(project, calls, head=INSTANT % 1):
    project.write("app.py", head)
    cost = timed(project, COMPARE)
    made = json.loads((project.root.parent / "result.json").read_text())["calls"]["system"]
    assert calls <= made <= 2 * calls  # by default, cases in doubt may take two more calls for each case
    return cost


def their_comparison(project, oloproof):
    costs = []
    for version in (0, 1):
        project.write("app.py", INSTANT % version + "#" * version)
        costs.append(timed(project, [oloproof, "run"]))
    base, head = (re.search(r"run_\w+", cost.printed)[0] for cost in costs)
    costs.append(timed(project, [oloproof, "compare", head, base, "--summary", "markdown"]))
    return Cost(sum(cost.seconds for cost in costs), max(cost.megabytes for cost in costs))


def comparisons(folder, oloproof):
    rules = NO_REGRESSION, {"id": "floor", "metric": "label", "min": 0.5}
    for cases, factor in ((1000, 6), (10_000, 10)):
        project = suite(folder, cases, INSTANT % 0, rules)
        theirs, first, again, harmless = medians(
            lambda: cold(project, lambda: their_comparison(project, oloproof)),
            lambda: cold(project, lambda: our_comparison(project, 2 * cases)),
            lambda: our_comparison(project, 0),
            lambda: cold(project, lambda: our_comparison(project, 2 * cases, INSTANT % 0 + "#")),
        )
        ratio = theirs.seconds / first.seconds
        figures = f"{shown(first)}; oloproof {shown(theirs)}; {ratio:.1f}× faster"
        yield f"{cases:,} cases, cold", figures, ratio >= factor and first.megabytes < 200
        yield f"{cases:,} cases, warm", f"{shown(again)}, no calls", again.seconds < first.seconds
        figures = f"{shown(harmless)}; {theirs.seconds / harmless.seconds:.1f}× faster"
        yield f"{cases:,} cases, cold, with no break to confirm", figures, harmless.seconds < first.seconds
    larger = suite(folder, 100_000, INSTANT % 0, rules)
    small, large = medians(
        lambda: cold(project, lambda: our_comparison(project, 20_000)),
        lambda: cold(larger, lambda: our_comparison(larger, 200_000)),
    )
    growth = large.seconds / small.seconds
    yield (
        "100,000 cases, cold",
        f"{shown(large)}; {growth:.1f}× the time of 10,000",
        growth <= 11 and large.megabytes < 700,
    )


def sleeping(folder, peers):
    project = suite(folder, 1000, SLEEPS, [{"id": "floor", "metric": "label", "min": 0.5}], concurrency=32)
    commands = [*OURS, "run"], [peers / "oloproof", "run"], [peers / "python", "-c", PYDANTIC_EVALS]
    rivals = (partial(cold, project, partial(timed, project, command)) for command in commands)
    ours, *theirs = (cost.seconds for cost in medians(*rivals))
    ideal = 1000 * 0.1 / 32
    figures = f"{ours:.2f} s, {ours / ideal:.2f}× ideal"
    figures += f"; oloproof {theirs[0]:.2f} s; pydantic-evals {theirs[1]:.2f} s"
    yield "1,000 cases of 100 ms, 32 at a time", figures, ours < min(theirs) and ours <= 1.35 * ideal


def scores(folder):
    project, coin = Project(tempfile.mkdtemp(dir=folder)), random.Random(0)
    for side in ("base", "head"):
        rows = "".join(f"c{n},{int(coin.random() < 0.9)}\n" for n in range(100_000))
        project.write(f"{side}.csv", f"case_id,score\n{rows}")
    [cost] = medians(
        lambda: timed(project, [*OURS, "scores", "base.csv", "head.csv", "--markdown", "comment.md"])
    )
    yield "`scores`, two files of 100,000 rows", shown(cost), cost.seconds < 5


def shown(cost):
    return f"{cost.seconds:.2f} s, {cost.megabytes:.0f} MB"


def main():
    compileall.compile_dir(Path(__file__).parents[1] / "src", quiet=1)  # as an installer did for the peers
    peers, missed = Path(sys.argv[1]).absolute() / "bin", False
    with tempfile.TemporaryDirectory() as folder:
        for rows in (comparisons(folder, peers / "oloproof"), sleeping(folder, peers), scores(folder)):
            for work, figures, met in rows:
                print(f"| {work} | {figures} | {'met' if met else 'MISSED'} |", flush=True)
                missed |= not met
    return missed


if __name__ == "__main__":
    sys.exit(main())
