"""Wrote the fixtures beside it. It runs only with commit 1dc86d0 installed:

PYTHONPATH=tests <that commit's python> tests/released/1dc86d0/make.py
"""

import shutil
import tempfile
from pathlib import Path

from support.released import change_of, hosts_in

HERE = Path(__file__).resolve().parent
COMPARE = ("compare", "--base", "HEAD~", "--head", "HEAD")


def cli(project, *arguments, exits):
    done = project.cli(*arguments)
    assert done.returncode == exits, done.stdout + done.stderr


def make_store(project, name, *options, exits):
    """A push to main, which enters the history, and then the change."""
    store = HERE / "stores" / name
    project.git("reset", "--hard", "HEAD~")
    cli(project, "run", "--store", store, exits=0)
    project.git("reset", "--hard", "ORIG_HEAD")
    cli(project, *COMPARE, *options, "--store", store, "--evidence", HERE / "bundles" / name, exits=exits)


for made in ("stores", "bundles"):
    shutil.rmtree(HERE / made, ignore_errors=True)
with tempfile.TemporaryDirectory() as folder, hosts_in(Path(folder)) as hosts:
    desk = change_of("desk", Path(folder, "desk"), hosts)
    make_store(desk, "desk", exits=1)
    shards = [HERE / "bundles" / f"shard_{n}" for n in (1, 2)]
    for n, shard in enumerate(shards, 1):
        cli(desk, *COMPARE, "--shard", f"{n}/2", "--evidence", shard, exits=0)
    cli(desk, "merge", *shards, "--json", HERE / "merged.json", exits=1)
    make_store(change_of("gateway", Path(folder, "gateway"), hosts), "gateway", exits=3)
    make_store(change_of("graded", Path(folder, "graded")), "graded", "--reruns", 1, exits=3)
for file in [*HERE.glob("stores/**/.gitignore"), *HERE.glob("bundles/*/.gitignore")]:
    file.unlink()
