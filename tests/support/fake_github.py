"""One repository on a stateful fake GitHub, served on loopback. Needs only the standard library."""

import base64
import itertools
import json
import re
import threading
import time
from collections import defaultdict
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

ACTIONS_BOT = "github-actions[bot]"
WORKFLOW = ".github/workflows/oloproof.yml"
REPO = "/repos/{owner}/{repo}"
ROUTES = []


def route(method, template, permission):
    """Templates are spelled as in GitHub's API description, so that requests can be held against it."""

    def register(handler):
        pattern = re.sub(r"{\w+}", "([^/]+)", template.replace("{path}", "(.+)"))
        ROUTES.append((method, template, re.compile(pattern), permission, handler))
        return handler

    return register


def now(offset=0):
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() + offset))


def user(login):
    return {"login": login, "type": "Bot" if login.endswith("[bot]") else "User"}


class Rejected(Exception):
    def __init__(self, status, message, headers=None):
        self.reply = status, {"message": message}, headers or {}


@dataclass
class Call:
    method: str
    path: str
    query: dict
    body: object
    template: str | None = None


@dataclass
class Fault:
    method: str
    pattern: str
    status: int | None  # None: the connection is dropped
    times: int
    applied: bool  # the request takes effect, and only its reply is lost
    message: str
    headers: dict = field(default_factory=dict)


class FakeGitHub:
    repository = "acme/shop"
    token = "ghs_fake0123456789abcdefghijklmnop"

    def __init__(self, prefix="", port=0):
        self.login = ACTIONS_BOT  # whom the token acts as
        self.denied = set()  # permissions that the token lacks, such as "statuses: write"
        self.people = {"admin": "admin", "maintainer": "write", "author": "write"}
        self.page_size, self.longest_link = 100, 1024
        self.reshape = lambda reply: reply  # for a forge that answers with less; None is an empty body
        self.pulls, self.runs, self.files = {}, {}, {}
        self.commits = defaultdict(list)  # pull request -> its commits, oldest first
        self.comments, self.statuses = defaultdict(list), defaultdict(list)
        self.check_runs, self.reactions, self.reruns, self.calls, self.faults = [], [], [], [], []
        self.before = lambda call: None  # lets a test change the world in the middle of a job
        self.ids = itertools.count(1001)
        self._lock = threading.RLock()
        self._server = ThreadingHTTPServer(("127.0.0.1", port), _Handler)
        self._server.hub = self
        self.prefix = prefix  # "/api/v3" on GitHub Enterprise Server
        self.server_url = f"http://127.0.0.1:{self._server.server_port}"
        self.url = self.server_url + prefix

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self._server.shutdown()
        self._server.server_close()

    # Setting the scene

    def open_pull(self, head_sha, base_sha, author="author", fork=False, base="main", branch="change"):
        number = len(self.pulls) + 1
        home = f"{author}/shop" if fork else self.repository
        self.pulls[number] = {
            "url": f"{self.url}/repos/{self.repository}/pulls/{number}",
            "number": number,
            "state": "open",
            "mergeable": True,
            "user": user(author),
            "head": {"sha": head_sha, "ref": branch, "repo": {"full_name": home}},
            "base": {"sha": base_sha, "ref": base, "repo": {"full_name": self.repository}},
        }
        self.commits[number].append(head_sha)
        return number

    def push(self, number, head_sha, force=False):
        self.pulls[number]["head"]["sha"] = head_sha
        self.commits[number] = [head_sha] if force else [*self.commits[number], head_sha]

    def add_run(self, head_sha, **fields):
        run_id = next(self.ids)
        self.runs[run_id] = {
            "url": f"{self.url}/repos/{self.repository}/actions/runs/{run_id}",
            "id": run_id,
            "head_sha": head_sha,
            "event": "pull_request",
            "path": WORKFLOW,
            "status": "completed",
            "conclusion": "failure",
            "run_attempt": 1,
            "created_at": now(-60),
            "run_started_at": now(-60),
        } | fields
        return run_id

    def add_comment(self, number, body, by):
        comment_id = next(self.ids)
        url = f"{self.url}/repos/{self.repository}/issues/comments/{comment_id}"
        comment = {"url": url, "id": comment_id, "body": body, "user": user(by), "created_at": now()}
        self.comments[number].append(comment)
        return comment

    def add_status(self, sha, by, **fields):
        status = {"id": next(self.ids), "creator": user(by), "created_at": now(), "target_url": None}
        self.statuses[sha].append(status | fields)
        return self.statuses[sha][-1]

    def read_only(self):
        self.denied |= {f"{scope}: write" for scope in ("statuses", "pull-requests", "checks", "actions")}

    def omit(self, *names):
        def without(value):
            if isinstance(value, dict):
                return {name: without(part) for name, part in value.items() if name not in names}
            return [*map(without, value)] if isinstance(value, list) else value

        self.reshape = without

    def fail(self, method, pattern, status=502, times=1, applied=False, message="Server Error", headers=None):
        self.faults.append(Fault(method, pattern, status, times, applied, message, headers or {}))

    # What the runner would hand to a job

    def pull_event(self, number, action="opened", **fields):
        return json.loads(json.dumps({"action": action, "pull_request": self.pulls[number], **fields}))

    def comment_event(self, number, body, by="maintainer"):
        issue = {"number": number, "state": self.pulls[number]["state"], "pull_request": {}}
        issue["pull_request"]["url"] = self.pulls[number]["url"]
        return {"action": "created", "issue": issue, "comment": dict(self.add_comment(number, body, by))}

    def environ(self, event_name, payload, workspace, folder, sha="", run_id=1, **inputs):
        """The variables of one job. Its event, outputs and summary are files in `folder`."""
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "event.json").write_text(json.dumps(payload))
        for name in ("outputs", "summary"):
            (folder / name).write_text("")
        return {
            "GITHUB_API_URL": self.url,
            "GITHUB_SERVER_URL": self.server_url,
            "GITHUB_REPOSITORY": self.repository,
            "GITHUB_EVENT_NAME": event_name,
            "GITHUB_EVENT_PATH": str(folder / "event.json"),
            "GITHUB_OUTPUT": str(folder / "outputs"),
            "GITHUB_STEP_SUMMARY": str(folder / "summary"),
            "GITHUB_WORKSPACE": str(workspace),
            "GITHUB_WORKFLOW_REF": f"{self.repository}/{WORKFLOW}@refs/heads/main",
            "GITHUB_SHA": sha,
            "GITHUB_RUN_ID": str(run_id),
            "GITHUB_RUN_ATTEMPT": str(self.runs.get(run_id, {}).get("run_attempt", 1)),
            "INPUT_GITHUB_TOKEN": self.token,
        } | {f"INPUT_{name.upper()}": value for name, value in inputs.items()}

    # What a reviewer would see

    def checks_list(self, sha):
        return {status["context"]: status for status in self.statuses[sha]}

    def status(self, sha, context="oloproof"):
        return self.checks_list(sha).get(context)

    @property
    def writes(self):
        return [call for call in self.calls if call.method != "GET"]

    # The API

    def answer(self, call, authorization):
        with self._lock:
            self.calls.append(call)
            self.before(call)
            matching = (f for f in self.faults if f.method == call.method and re.search(f.pattern, call.path))
            fault = next((fault for fault in matching if fault.times), None)
            reply = self._serve(call, authorization, dry=bool(fault and not fault.applied))
            if not fault:
                return reply
            fault.times -= 1
            return fault.status, {"message": fault.message}, fault.headers

    def _serve(self, call, authorization, dry):
        for method, template, pattern, permission, handler in ROUTES:
            found = pattern.fullmatch(call.path)
            if method != call.method or not found or not call.path.startswith(("/user", self._root)):
                continue
            call.template = template
            try:
                if authorization.split()[-1:] != [self.token]:
                    raise Rejected(401, "Bad credentials")
                if permission in self.denied or dry:
                    raise Rejected(403, "Resource not accessible by integration")
                reply = handler(self, call, *map(unquote, found.groups()[2:]))
                return reply if isinstance(reply, tuple) else (201 if method == "POST" else 200, reply, {})
            except Rejected as rejection:
                return rejection.reply
        return 404, {"message": "Not Found"}, {}

    @property
    def _root(self):
        return f"/repos/{self.repository}/"

    def _page(self, call, items, key=None):
        size, page = min(int(call.query.get("per_page", 30)), self.page_size), int(call.query.get("page", 1))
        link = f'<{self.url}{call.path}?{urlencode(call.query | {"page": page + 1})}>; rel="next"'
        shown = items[(page - 1) * size : page * size]
        body = {"total_count": len(items), key: shown} if key else shown
        return 200, body, {"Link": link} if page * size < len(items) else {}

    @staticmethod
    def _one(items, item_id):
        found = next((item for item in items if item.get("number", item.get("id")) == int(item_id)), None)
        if found is None:
            raise Rejected(404, "Not Found")
        return found

    @staticmethod
    def _require(condition, message):
        if not condition:
            raise Rejected(422, f"Validation Failed: {message}")

    @route("GET", "/user", None)
    def _user(self, call):
        if self.login.endswith("[bot]"):
            raise Rejected(403, "Resource not accessible by integration")
        return user(self.login)

    @route("GET", REPO + "/collaborators/{username}/permission", None)
    def _permission(self, call, login):
        return {"permission": self.people.get(login, "read"), "user": user(login)}

    @route("GET", REPO + "/contents/{path}", "contents: read")
    def _contents(self, call, path):
        if (call.query["ref"], path) not in self.files:
            raise Rejected(404, "Not Found")
        content = base64.b64encode(self.files[call.query["ref"], path].encode()).decode()
        return {"type": "file", "path": path, "encoding": "base64", "content": content}

    @route("GET", REPO + "/pulls", "pull-requests: read")
    def _list_pulls(self, call):
        def label(head):
            return f"{head['repo']['full_name'].split('/')[0]}:{head['ref']}"

        pulls = [pull for pull in self.pulls.values() if pull["state"] == call.query.get("state", "open")]
        return self._page(
            call, [pull for pull in pulls if call.query.get("head") in (None, label(pull["head"]))]
        )

    @route("GET", REPO + "/pulls/{pull_number}", "pull-requests: read")
    def _pull(self, call, number):
        return self._one(self.pulls.values(), number)

    @route("GET", REPO + "/pulls/{pull_number}/commits", "pull-requests: read")
    def _pull_commits(self, call, number):
        return self._page(call, [{"sha": sha} for sha in self.commits[int(number)]])

    @route("GET", REPO + "/issues/{issue_number}/comments", "pull-requests: read")
    def _list_comments(self, call, number):
        return self._page(call, self.comments[int(number)])

    @route("POST", REPO + "/issues/{issue_number}/comments", "pull-requests: write")
    def _create_comment(self, call, number):
        self._require(len(call.body["body"].encode()) <= 65_536, "body is too long")
        return self.add_comment(int(number), call.body["body"], self.login)

    @route("PATCH", REPO + "/issues/comments/{comment_id}", "pull-requests: write")
    def _edit_comment(self, call, comment_id):
        self._require(len(call.body["body"].encode()) <= 65_536, "body is too long")
        comment = self._one(itertools.chain(*self.comments.values()), comment_id)
        comment["body"] = call.body["body"]
        return comment

    @route("POST", REPO + "/issues/comments/{comment_id}/reactions", "pull-requests: write")
    def _react(self, call, comment_id):
        self.reactions.append((int(comment_id), call.body["content"]))
        return {"id": next(self.ids), "content": call.body["content"], "user": user(self.login)}

    @route("GET", REPO + "/commits/{ref}/statuses", "statuses: read")
    def _list_statuses(self, call, sha):
        return self._page(call, self.statuses[sha][::-1])

    @route("POST", REPO + "/statuses/{sha}", "statuses: write")
    def _create_status(self, call, sha):
        description = call.body.get("description", "")
        self._require(len(description) <= 140, "description is too long (maximum is 140 characters)")
        self._require(max(description, default="") <= "\uffff", "description doesn't accept 4-byte Unicode")
        self._require(len(call.body.get("target_url", "")) <= self.longest_link, "target_url is too long")
        return self.add_status(sha, self.login, **call.body)

    @route("GET", REPO + "/commits/{ref}/check-runs", "checks: read")
    def _list_check_runs(self, call, sha):
        wanted = sha, call.query["check_name"]
        runs = [run for run in self.check_runs if (run["head_sha"], run["name"]) == wanted]
        return self._page(call, runs[-1:], "check_runs")

    @route("POST", REPO + "/check-runs", "checks: write")
    def _create_check_run(self, call):
        self._check_check_run(call.body)
        run_id = next(self.ids)
        self.check_runs.append({"id": run_id, "url": f"{self.url}{call.path}/{run_id}", **call.body})
        return self.check_runs[-1]

    @route("PATCH", REPO + "/check-runs/{check_run_id}", "checks: write")
    def _edit_check_run(self, call, run_id):
        self._check_check_run(call.body)
        self._one(self.check_runs, run_id).update(call.body)
        return self._one(self.check_runs, run_id)

    def _check_check_run(self, body):
        self._require(("conclusion" in body) == (body["status"] == "completed"), "conclusion")
        self._require(len(body["output"]["summary"].encode()) <= 65_535, "summary is too long")

    @route("GET", REPO + "/actions/runs", "actions: read")
    def _list_runs(self, call):
        wanted = call.query["head_sha"], call.query["event"]
        runs = [run for run in self.runs.values() if (run["head_sha"], run["event"]) == wanted]
        return self._page(call, runs[::-1], "workflow_runs")

    @route("GET", REPO + "/actions/runs/{run_id}", "actions: read")
    def _run(self, call, run_id):
        return self._one(self.runs.values(), run_id)

    @route("POST", REPO + "/actions/runs/{run_id}/rerun", "actions: write")
    def _rerun(self, call, run_id):
        run = self._one(self.runs.values(), run_id)
        if run["status"] != "completed":
            raise Rejected(403, "This workflow is already running")
        run.update(status="queued", conclusion=None, run_attempt=run["run_attempt"] + 1, run_started_at=now())
        self.reruns.append(run["id"])
        return {}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        hub, url = self.server.hub, urlsplit(self.path)
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "null")
        path = url.path.removeprefix(hub.prefix) if url.path.startswith(hub.prefix) else "/unknown"
        call = Call(self.command, path, dict(parse_qsl(url.query)), body)
        status, reply, headers = hub.answer(call, self.headers.get("Authorization", ""))
        if status is None:
            return
        reply = hub.reshape(reply)
        content = b"" if reply is None else json.dumps(reply).encode()
        self.send_response(status)
        for name, value in {
            "Content-Type": "application/json",
            "Content-Length": len(content),
            **headers,
        }.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)

    do_POST = do_PATCH = do_GET

    def log_message(self, *arguments):
        pass
