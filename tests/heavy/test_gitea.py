"""A real forge, whose branch protection decides from our status whether a merge goes through."""

import json
import os
import pwd
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import httpx
import pytest

from support.origin import Origin, git, shop_change, shop_files
from support.tools import need, run

pytestmark = pytest.mark.heavy

ADDRESS = "127.0.0.1:38300"  # free, since each test has a network of its own
SETTINGS = f"""
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = 38300
ROOT_URL = http://{ADDRESS}/
OFFLINE_MODE = true
DISABLE_SSH = true
[database]
DB_TYPE = sqlite3
[security]
INSTALL_LOCK = true
[cron.update_checker]
ENABLED = false
"""
MERGED, REFUSED = 200, 405


def eventually(attempt):
    for _ in range(300):
        if answer := attempt():
            return answer
        time.sleep(0.1)
    pytest.fail("Gitea did not get there")


@pytest.fixture
def tokens(offline):
    """Starts Gitea, and gives each account's token."""
    nobody = pwd.getpwnam("nobody")  # Gitea refuses root, and may not be able to read this checkout
    with tempfile.TemporaryDirectory(prefix="gitea-") as home:
        shutil.copy(need("gitea"), home)
        Path(home, "app.ini").write_text(SETTINGS)
        run("chown", "-R", f"{nobody.pw_uid}:{nobody.pw_gid}", home)
        gitea = f"{home}/gitea", "--work-path", home, "--config", f"{home}/app.ini"
        environ = {"PATH": os.defpath, "USER": "nobody", "HOME": home}
        as_nobody = {"user": nobody.pw_uid, "group": nobody.pw_gid, "cwd": home, "env": environ}
        run(*gitea, "migrate", **as_nobody)
        tokens = {}
        for name in ("bot", "author", "maintainer"):
            account = f"--username={name}", f"--email={name}@example.invalid", "--random-password"
            options = "--must-change-password=false", "--access-token", "--access-token-scopes=all"
            tokens[name] = run(*gitea, "admin", "user", "create", *account, *options, **as_nobody).split()[-1]
        with subprocess.Popen([*gitea, "web"], stdout=subprocess.DEVNULL, **as_nobody) as server:
            try:
                eventually(is_up)
                yield tokens
            finally:
                server.kill()


def is_up():
    try:
        return httpx.get(f"http://{ADDRESS}/api/healthz", trust_env=False).is_success
    except httpx.TransportError:
        return False


class Forge:
    """The shop example in a repository whose main branch requires the `oloproof` status."""

    def __init__(self, tokens, folder):
        self.tokens, self.folder = tokens, folder
        self.origin = Origin(folder / "origin", shop_files())
        self.send("POST", "user/repos", {"name": "shop", "default_branch": "main"}).raise_for_status()
        for name in ("author", "maintainer"):
            self.api("PUT", f"collaborators/{name}", {"permission": "write"})
        self.push("main")
        checks = {"enable_status_check": True, "status_check_contexts": ["oloproof"]}
        self.api("POST", "branch_protections", {"rule_name": "main", **checks})

    def send(self, method, path, body=None, by="bot"):
        headers = {"Authorization": f"token {self.tokens[by]}"}
        url = f"http://{ADDRESS}/api/v1/{path}"
        return httpx.request(method, url, json=body, headers=headers, timeout=60, trust_env=False)

    def api(self, method, path, body=None, by="bot"):
        reply = self.send(method, f"repos/bot/shop/{path}", body, by)
        assert reply.is_success, reply.text
        return reply.json() if reply.content else None

    def push(self, branch):
        git(self.origin.folder, "push", f"http://author:{self.tokens['author']}@{ADDRESS}/bot/shop", branch)
        eventually(lambda: self.send("GET", f"repos/bot/shop/branches/{branch}").is_success)

    def evaluate(self, decision, exits):
        """Opens the demo's pull request for this decision, and runs the action on it."""
        self.origin.propose(decision, shop_change(decision))
        self.push(decision)
        pull = self.api("POST", "pulls", {"title": decision, "base": "main", "head": decision}, by="author")
        merge = self.origin.check_out_merge(decision, self.folder / decision)
        self._job("pull_request", {"action": "opened", "pull_request": pull}, decision, merge, exits)
        return pull["number"]

    def comment(self, number, body, by):
        comment = self.api("POST", f"issues/{number}/comments", {"body": body}, by)
        event = {"action": "created", "issue": self.api("GET", f"issues/{number}"), "comment": comment}
        self._job("issue_comment", event, "no-checkout", self.origin.main, exits=0)

    def status(self, number):
        head = self.api("GET", f"pulls/{number}")["head"]["sha"]
        [status] = self.api("GET", f"commits/{head}/status")["statuses"]
        return status

    def merge(self, number):
        def attempt():
            reply = self.send("POST", f"repos/bot/shop/pulls/{number}/merge", {"Do": "merge"}, "maintainer")
            return "try again later" not in reply.text and reply  # it is still looking for conflicts

        reply = eventually(attempt)
        assert reply.is_success or "status checks" in reply.text, reply.text
        return reply.status_code

    def _job(self, event_name, event, workspace, sha, exits):
        (self.folder / workspace).mkdir(exist_ok=True)
        (self.folder / "event.json").write_text(json.dumps(event))
        environ = {
            "PATH": os.environ["PATH"],
            "GITHUB_API_URL": f"http://{ADDRESS}/api/v1",
            "GITHUB_SERVER_URL": f"http://{ADDRESS}",
            "GITHUB_REPOSITORY": "bot/shop",
            "GITHUB_EVENT_NAME": event_name,
            "GITHUB_EVENT_PATH": self.folder / "event.json",
            "GITHUB_WORKSPACE": self.folder / workspace,
            "GITHUB_SHA": sha,
            "GITHUB_RUN_ID": "1",
            "INPUT_GITHUB_TOKEN": self.tokens["bot"],
        }
        command = sys.executable, "-I", "-m", "oloproof_action", "github"
        run(*command, cwd=self.folder / workspace, env=environ, exits=exits)


@pytest.fixture
def forge(tokens, tmp_path):
    return Forge(tokens, tmp_path)


def test_only_a_pass_merges(forge):
    for decision, exits, answer in (
        ("FAIL", 1, REFUSED),
        ("MANUAL_REVIEW", 4, REFUSED),
        ("PASS", 0, MERGED),
    ):
        number = forge.evaluate(decision, exits)

        assert forge.status(number)["description"].startswith(decision)
        [comment] = forge.api("GET", f"issues/{number}/comments")
        assert decision in comment["body"]
        assert forge.merge(number) == answer


def test_a_maintainers_approval_lets_a_reviewed_change_merge_but_not_a_failing_one(forge):
    failing = forge.evaluate("FAIL", exits=1)
    forge.comment(failing, "/oloproof approve we are in a hurry", by="maintainer")
    assert forge.merge(failing) == REFUSED

    reviewed = forge.evaluate("MANUAL_REVIEW", exits=4)
    forge.comment(reviewed, "/oloproof approve trust me", by="author")
    assert forge.merge(reviewed) == REFUSED

    forge.comment(reviewed, "/oloproof approve both broken cases are harmless", by="maintainer")
    assert "maintainer" in forge.status(reviewed)["description"]
    assert forge.merge(reviewed) == MERGED
