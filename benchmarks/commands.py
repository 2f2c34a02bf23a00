"""Times every command, and the action's entry point, on a small suite and a large one.

python benchmarks/commands.py [CASES ...]
"""

import csv
import json
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.fake_github import FakeGitHub
from support.project import Project
from support.provider import Provider, passes_good_outputs
from support.pull_requests import Scene

WORDS = "refund parcel invoice café größe address late broken voucher 14 days order lamp Lisbon €25 warranty"
# One answer in ten is wrong whatever the change, and the head breaks one more in fifty.
APP = """
import zlib

def answer(question):
    luck = zlib.crc32(question.encode())
    is_wrong = luck % 10 == 0 or (BREAKS and luck % 50 == 1)
    words = question.split()
    return " ".join(["Sorry, no." if is_wrong else f"A good choice is {words[0]}.", *reversed(words), *words])
"""
EVALUATORS = [
    {"type": "contains", "criterion": "correct"},
    {"type": "regex", "criterion": "polite", "pattern": r"^\w+"},
]
RULES = [
    {"id": "no-regression", "metric": "correct", "margin": 0.05, "over": "suite"},
    {"id": "floor", "metric": "polite", "min": 0.5},
]


def questions(size, seed):
    luck = random.Random(seed)
    for number in range(size):
        words = luck.choices(WORDS.split(), k=luck.randint(5, 40))
        yield {
            "id": f"{seed}-{number}",
            "input": " ".join([*words, f"#{number}"]),
            "expected": f"choice is {words[0]}",
            "metadata": {"category": luck.choice(WORDS.split())},
        }


def write_rows(file, rows):
    with file.open("w", newline="", encoding="utf-8") as stream:
        writer = csv.DictWriter(stream, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)


def timed(project, line, environ=None):
    command = [sys.executable, "-m", "oloproof_action", *line.split()]
    started = time.perf_counter()
    done = subprocess.run(command, cwd=project.root, env=environ or project.environ, capture_output=True)
    assert done.returncode in (0, 1, 3, 4), (done.stdout + done.stderr).decode()
    return time.perf_counter() - started


def commands(folder, size):
    """Yield each command's name and time, in the order in which a team would meet them."""
    project = Project(folder / "project")
    project.write("cases.jsonl", "".join(json.dumps(row) + "\n" for row in questions(size, "old")))
    project.write("app.py", f"BREAKS = False\n{APP}")
    for name in ("oloproof.yaml", "release.yaml"):
        (project.root / name).unlink()
    project.commit()
    yield "--help", timed(project, "--help")
    yield "init", timed(project, "init --system app:answer --cases cases.jsonl")
    system = {"env": None, "seed_field": None, "paths": ["app.py"]}
    project.config(system, evaluators=EVALUATORS)
    project.policy(*RULES)
    project.commit()
    on_main = {name: (project.root / name).read_text() for name in project.git("ls-files").split()}
    yield "plan", timed(project, "plan")
    yield "rehearse", timed(project, "rehearse --store ../rehearsal")
    yield "run", timed(project, "run")
    yield "history", timed(project, "history")

    change = {"app.py": f"BREAKS = True\n{APP}"}
    project.write("app.py", change["app.py"])
    yield "compare", timed(project, "compare --base main")
    yield "compare, again, with every report", timed(project, "compare --base main --evidence ../bundle")
    yield "show", timed(project, "show old-7")
    yield "verify", timed(project, "verify ../bundle")
    for shard in (1, 2):
        timed(project, f"compare --base main --shard {shard}/2 --evidence ../shard{shard}")
    yield "merge", timed(project, "merge ../shard1 ../shard2")
    yield "scores", scores(project, size)
    yield "github", action(folder, on_main, change)
    yield from judge_commands(project, system)
    new = [{"input": row["input"], "expected": row["expected"]} for row in questions(size, "new")]
    write_rows(folder / "new.csv", new)
    yield "cases add", timed(project, "cases add ../new.csv --source sheet")


def scores(project, size):
    luck = random.Random(size)
    for side in ("base", "head"):
        rows = [{"case_id": number, "score": round(luck.betavariate(5, 1), 4)} for number in range(size)]
        write_rows(project.root.parent / f"{side}.csv", rows)
    return timed(project, "scores ../base.csv ../head.csv --range 0 1")


def action(folder, on_main, change):
    """Time a pull request's whole job, with nothing stored."""
    (folder / "github").mkdir()
    with FakeGitHub() as hub:
        scene = Scene(folder / "github", hub, on_main).open(change)
        scene.check_out(scene.merge)
        environ = scene.environ("pull_request", scene.event, scene.merge, scene.run_id)
        scene.root = scene.workspace
        seconds = timed(scene, "github", environ)
        assert scene.reports
    return seconds


def judge_commands(project, system):
    with Provider(passes_good_outputs) as provider:
        judge = {"type": "rubric_judge", "criterion": "helpful", "rubric_text": "Is it helpful?"}
        judge |= {"provider": "openai_compatible", "model": "mock", "base_url": provider.url}
        project.config(system, evaluators=[*EVALUATORS, judge])
        yield "compare, with a new judge", timed(project, "compare --base main")
        yield "judge export", timed(project, "judge export")
        labels = project.root / "labels" / "helpful.csv"
        with labels.open(newline="", encoding="utf-8-sig") as stream:
            rows = list(csv.DictReader(stream))
        write_rows(labels, [row | {"label": "pass" if "good" in row["output"] else "fail"} for row in rows])
        yield "judge validate", timed(project, "judge validate")
    yield "cases accept", timed(project, "cases accept old-7 --rationale right")


def main():
    for size in map(int, sys.argv[1:] or [50, 20_000]):
        with tempfile.TemporaryDirectory() as folder:
            for name, seconds in commands(Path(folder), size):
                print(f"| {size:,} cases | {name} | {seconds:.2f} s |", flush=True)


if __name__ == "__main__":
    main()
