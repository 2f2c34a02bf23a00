"""How soon a second local run is ready when the code has changed and its dependencies have not.

python benchmarks/second_run.py [PACKAGE ...]
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

TARGET_S = 5
FILES = {
    "oloproof.yaml": (
        "dataset: cases.jsonl\n"
        "system: {callable: 'app:answer', setup: pip install -r requirements.txt}\n"
        "evaluators: [{type: exact_match, criterion: correct}]\n"
    ),
    "release.yaml": "rules: [{id: none-fail, metric: correct, max_failures: 0}]\n",
    "cases.jsonl": '{"id": "a", "input": "hello", "expected": "hello"}\n',
}


def seconds_for_run(project: Path, version: int) -> float:
    """Times a whole run of one instant case, with code that no stored answer fits."""
    (project / "app.py").write_text(f"VERSION = {version}\nanswer = str\n")
    environ = os.environ | {"XDG_CACHE_HOME": str(project.with_name("cache"))}
    command = [sys.executable, "-m", "oloproof_action", "run"]
    started = time.perf_counter()
    subprocess.run(command, cwd=project, env=environ, check=True, capture_output=True)
    return time.perf_counter() - started


def main() -> int:
    packages = sys.argv[1:] or ["openai", "anthropic", "numpy"]
    with tempfile.TemporaryDirectory() as folder:
        project = Path(folder, "project")
        project.mkdir()
        for name, text in (FILES | {"requirements.txt": "\n".join(packages)}).items():
            (project / name).write_text(text)
        first = seconds_for_run(project, 1)
        second = seconds_for_run(project, 2)
    print(f"{', '.join(packages)}: first run {first:.1f} s, second {second:.1f} s (target {TARGET_S} s)")
    return int(second > TARGET_S)


if __name__ == "__main__":
    sys.exit(main())
