"""The real programs behind the heavy tests, which `bash .ci/install` installs."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
TOOLS = ROOT / ".tools"


def require(present, what):
    """Skips the test without `what`, except in CI, where a skip would hide a broken set-up."""
    if not present:
        stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        stop(f"needs {what}; see .ci/install")


def need(program):
    found = shutil.which(program, path=TOOLS / "bin") or shutil.which(program)
    require(found, program)
    return found


def run(*command, exits=0, **options):
    """A program's standard output. All that it printed is shown if the test fails."""
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=600, **options)
    print(done.stdout, done.stderr, sep="", end="")
    assert done.returncode == exits, f"{command[0]} exited with {done.returncode}"
    return done.stdout
