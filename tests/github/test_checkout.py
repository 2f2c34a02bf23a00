"""Which commits are compared, whatever the workflow or the forge has checked out."""

import base64
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from oloproof_action import github
from support.pull_requests import FAILING, PASSING, POLICY, UNDECIDED, git


@pytest.mark.parametrize("depth", [1, 2])
def test_mains_own_change_is_not_blamed_on_the_author(scene, depth):
    scene.open({"notes.md": "docs"})
    main = scene.commit(FAILING)  # the payload's base.sha now lags
    scene.push({"notes.md": "more docs"})
    scene.check_out(scene.merge, depth)
    job = scene.gate(check_out=False)
    assert (job.code, job.result["commits"]) == (0, {"base": main, "head": scene.merge})


@pytest.mark.parametrize("own_server", [True, False])
def test_a_fetch_takes_the_token_only_to_our_server_and_its_failure_says_what_to_set(scene, hub, own_server):
    sent = []

    class Refusing(BaseHTTPRequestHandler):
        def do_GET(self):
            sent.append(self.headers.get_all("Authorization"))
            self.send_error(403)

    with HTTPServer(("127.0.0.1", 0), Refusing) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}"
        scene.open(PASSING).check_out(scene.merge, depth=1)
        git(scene.workspace, "remote", "set-url", "origin", f"{address}/acme/shop")
        if own_server:
            git(scene.workspace, "config", f"http.{address}/.extraheader", "Authorization: persisted")
        variables = {"GITHUB_SERVER_URL": address} if own_server else {}
        assert scene.gate(check_out=False, variables=variables).code == 2
    basic = base64.b64encode(f"x-access-token:{hub.token}".encode()).decode()
    assert sent == [[f"Basic {basic}"] if own_server else None]
    assert "fetch-depth: 2" in scene.reports[0]


def test_a_checkout_in_a_subfolder_is_found_from_the_config(scene, hub):
    scene.commit({"release.yaml": POLICY + "approvals: {lift: []}\n"})
    scene.open(UNDECIDED).check_out(scene.merge, depth=1)
    above = {"GITHUB_WORKSPACE": str(scene.folder)}
    assert github.main(scene.environ("pull_request", scene.event, variables=above, config="workspace")) == 3
    scene.say("/oloproof approve please", config="workspace")
    assert "allows nothing" in scene.replies[0]


def test_a_checkout_of_something_else_or_of_nothing_is_refused(scene):
    scene.open(FAILING)
    assert scene.gate(check_out=False).code == 2 and "Add actions/checkout" in scene.reports[0]
    scene.check_out("main")
    assert scene.gate(check_out=False).code == 2 and "Remove `ref:`" in scene.reports[0]


def test_a_workflow_that_checks_out_the_head_still_gets_the_test_merge(scene):
    scene.open({"notes.md": "docs"}).check_out(scene.head, depth=1)
    assert scene.gate(check_out=False).result["commits"]["head"] == scene.merge


def test_a_forge_with_no_test_merge_gets_one_under_the_bases_newest_policy(scene):
    scene.open(UNDECIDED)
    main = scene.commit(
        {"release.yaml": POLICY.replace("non_inferiority, margin: 0.3", "observed_count, max_failures: 0")}
    )
    scene.event["pull_request"]["base"]["sha"] = main
    scene.check_out(scene.head, depth=1)
    job = scene.job("pull_request", scene.event, scene.head)
    assert (job.code, job.result["commits"]["base"]) == (1, main)
    assert (
        git(scene.workspace, "log", "-1", "--format=%P", job.result["commits"]["head"])
        == f"{main} {scene.head}"
    )

    scene.event["pull_request"]["base"]["sha"] = scene.commit(FAILING)
    assert scene.job("pull_request", scene.event, scene.head).code == 2
    assert "Resolve the conflicts" in scene.reports[0]
