"""Stands in for GitHub's cache and artifact actions under act: storage_actions.py STEP.

It keeps their documented rules: a cache belongs to one ref and one path, and is looked for under the
run's own ref before main's, newest first. Inputs come as JSON in INPUTS, and all is kept under STORAGE.
"""

import json
import os
import shutil
import sys
import time
from pathlib import Path
from urllib.parse import quote

INPUTS = json.loads(os.environ["INPUTS"])
STORAGE = Path(os.environ["STORAGE"])
PATH = Path(INPUTS["path"])


def caches(ref):
    return STORAGE / "caches" / quote(ref, safe="") / PATH


def set_output(name, value):
    with Path(os.environ["GITHUB_OUTPUT"]).open("a") as outputs:
        print(f"{name}={value}", file=outputs)


def restore():
    set_output("cache-primary-key", INPUTS["key"])
    for ref in (os.environ["CACHE_REF"], "main"):
        matches = list(caches(ref).glob(quote(INPUTS["restore-keys"], safe="") + "*"))
        if matches:
            newest = max(matches, key=lambda folder: folder.stat().st_mtime_ns)
            shutil.copytree(newest, PATH, dirs_exist_ok=True)
            set_output("cache-matched-key", newest.name)
            set_output("cache-hit", json.dumps(newest.name == quote(INPUTS["key"], safe="")))
            return


def save():
    if PATH.exists():
        saved = shutil.copytree(PATH, caches(os.environ["CACHE_REF"]) / quote(INPUTS["key"], safe=""))
        os.utime(saved, ns=(time.time_ns(),) * 2)


def upload():
    artifact = STORAGE / "artifacts" / os.environ["GITHUB_RUN_ID"] / INPUTS["name"]
    artifact.parent.mkdir(parents=True, exist_ok=True)
    if PATH.is_file():
        shutil.copy(PATH, artifact)
    elif PATH.exists():
        shutil.copytree(PATH, artifact)


def download():
    artifacts = STORAGE / "artifacts" / (INPUTS["run-id"] or os.environ["GITHUB_RUN_ID"])
    if INPUTS["name"]:
        shutil.copytree(artifacts / INPUTS["name"], PATH)
    else:
        for artifact in artifacts.glob(INPUTS["pattern"]):
            shutil.copytree(artifact, PATH / artifact.name)


if __name__ == "__main__":
    {"restore": restore, "save": save, "upload": upload, "download": download}[sys.argv[1]]()
