"""Plays a workflow file, as it is, with act. That covers its conditions, matrices, inputs and cache keys.

Local stand-ins replace the container, the caches and the artifacts. act copies a prepared checkout.
Each test starts its runs itself, so event filters and `concurrency` are not covered.
"""

import json
import os
import sys

import yaml

from support.origin import Origin
from support.tools import ROOT, TOOLS, need, run

_STORAGE_INPUTS = ["path", "key", "restore-keys", "name", "pattern", "run-id"]
_RESTORE_OUTPUTS = ["cache-matched-key", "cache-primary-key", "cache-hit"]


def _storage_action(step):
    return {
        "name": step,
        "inputs": {name: {"default": ""} for name in _STORAGE_INPUTS},
        "outputs": {name: {"value": f"${{{{ steps.it.outputs.{name} }}}}"} for name in _RESTORE_OUTPUTS},
        "runs": {
            "using": "composite",
            "steps": [
                {
                    "id": "it",
                    "shell": "bash",
                    "run": f"{sys.executable} -I {ROOT}/tests/support/storage_actions.py {step}",
                    "env": {"INPUTS": "${{ toJSON(inputs) }}"},
                }
            ],
        },
    }


def _installed_action():
    """act runs a container action only with a Docker daemon, so this runs the same entry point without."""
    action = yaml.safe_load((ROOT / ".github/actions/runner/action.yml").read_text())
    step = action["runs"]["steps"][-1]
    action["runs"]["steps"] = [step | {"run": f"{sys.executable} -I -m oloproof_action github"}]
    return action


def released_gate():
    """gate/, with the stand-in for the container where the release puts its image."""
    action = (ROOT / "gate/action.yml").read_text().replace("uses: $/. ", "uses: OWNER/oloproof-action@v1 ")
    return {"gate/action.yml": action, "gate/names": (ROOT / "gate/names").read_text()}


class Act:
    def __init__(self, folder, hub):
        self.folder, self.hub = folder, hub
        (folder / "home").mkdir(parents=True)
        stand_ins = {
            "OWNER/oloproof-action@v1": {"action.yml": _installed_action()},
            "actions/cache@v6": {
                "action.yml": _storage_action("restore"),
                "restore/action.yml": _storage_action("restore"),
                "save/action.yml": _storage_action("save"),
            },
            "actions/upload-artifact@v7": {"action.yml": _storage_action("upload")},
            "actions/download-artifact@v8": {"action.yml": _storage_action("download")},
        }
        self.repositories = {}
        for name, actions in stand_ins.items():
            files = {path: yaml.dump(action) for path, action in actions.items()}
            if name.startswith("OWNER"):
                files |= released_gate()
            self.repositories[name] = Origin(folder / name.replace("/", "-"), files).folder

    def play(self, workflow, event_name, event, workspace, run_id, exits=0, **variables):
        """Returns act's log."""
        hub, folder = self.hub, self.folder
        if "pull_request" in event:
            event = event | {"number": event["pull_request"]["number"]}
        (folder / "event.json").write_text(json.dumps(event))
        variables |= {
            "GITHUB_API_URL": hub.url,
            "GITHUB_SERVER_URL": hub.server_url,
            "GITHUB_REPOSITORY": hub.repository,
            "GITHUB_RUN_ID": run_id,
            "STORAGE": folder,
            "CACHE_REF": event.get("number", "queue" if event_name == "merge_group" else "main"),
            "PIP_NO_INDEX": 1,
            "UV_OFFLINE": 1,
            **dict.fromkeys(["PIP_FIND_LINKS", "UV_FIND_LINKS"], TOOLS / "wheels"),
        }
        options = [
            f"--workflows={workflow}",
            f"--eventpath={folder}/event.json",
            f"--secret=GITHUB_TOKEN={hub.token}",
            *(f"--local-repository={name}={path}" for name, path in self.repositories.items()),
            *(f"--env={name}={value}" for name, value in variables.items()),
            *("--platform=ubuntu-latest=-self-hosted", "--action-offline-mode", "--pull=false"),
            *("--no-cache-server", "--artifact-server-addr=127.0.0.1", "--container-daemon-socket=-"),
        ]
        environ = {"PATH": os.environ["PATH"], "HOME": folder / "home", "ACT_DISABLE_VERSION_CHECK": "1"}
        environ["DOCKER_HOST"] = f"unix://{folder}/none.sock"
        return run(need("act"), event_name, *options, cwd=workspace, env=environ, exits=exits)

    def result(self, ref):
        """The JSON result in the store that was last saved under this ref."""
        saved = (self.folder / "caches" / str(ref) / ".oloproof-action").iterdir()
        newest = max(saved, key=lambda folder: folder.stat().st_mtime_ns)
        return json.loads((newest / "oloproof.result.json").read_text())
