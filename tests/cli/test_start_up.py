"""Imports are half of a small run's time, so a run loads only the libraries that it uses."""

import subprocess
import sys

SLOW = {
    "scipy",
    "httpx",
    "regex",
    "jsonschema",
    "h11",
    "cryptography",
    "github",
    "genai_prices",
    "markdown_it",
}


def libraries(project, *arguments):
    command = [sys.executable, "-X", "importtime", "-m", "oloproof_action", *arguments]
    done = subprocess.run(command, cwd=project.root, env=project.environ, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
    return {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}


def test_a_plain_comparison_loads_no_slow_library(project):
    project.commit()
    project.behave(touched=[1])
    loaded = libraries(project, "compare", "--base", "main")
    assert "numpy" in loaded and loaded & SLOW == set()


def test_help_loads_no_models_or_numbers(project):
    loaded = libraries(project, "--help")
    assert "typer" in loaded and loaded & {"numpy", "pydantic", *SLOW} == set()
