"""What commit 1dc86d0 stored still opens, whole. Never make these fixtures again to pass."""

import json
import shutil
from collections import Counter

import pytest

from oloproof_action.history.files import read_runs
from oloproof_action.report import json as json_report
from support.released import RELEASED, change_of, hosts_in

FIXTURES = RELEASED / "1dc86d0"


@pytest.fixture
def hosts(tmp_path):
    with hosts_in(tmp_path) as hosts:
        yield hosts


def with_store(name, tmp_path, hosts=None):
    project = change_of(name, tmp_path / name, hosts)
    shutil.copytree(FIXTURES / "stores" / name, project.root / ".oloproof-action")
    return project


def released_result(name):
    return json.loads((FIXTURES / "bundles" / name / "result.json").read_text())


def released_answers(name):
    """How many answers the release paid for, by side and case, whatever it drew them for."""
    lines = (FIXTURES / "bundles" / name / "executions.jsonl").read_text().splitlines()
    return Counter((row["side"], row["case_id"]) for row in map(json.loads, lines))


def answers(result):
    return Counter((each.side, each.case_id) for each in result.evidence.measurements.executions)


def assert_paid_only_for_further_repeats(name, result):
    """Today's tests of single cases may read more repeats than the release drew, or fewer."""
    evidence = result.evidence
    stored = [each for each in evidence.measurements.executions if each.created_at < evidence.created_at]
    assert Counter((each.side, each.case_id) for each in stored) == answers(result) & released_answers(name)
    assert max(each.repeat for each in stored) > 0


@pytest.mark.parametrize("name", ["desk", "gateway"])
def test_no_stored_answer_is_paid_for_again(name, tmp_path, hosts):
    """The desk has confirmations, re-checks and a judge."""
    result = with_store(name, tmp_path, hosts).compare("HEAD~", head="HEAD")
    assert_paid_only_for_further_repeats(name, result)
    today, released = json.loads(json_report.render(result)), released_result(name)
    assert today["spending"]["judge_reused"] >= (name == "desk") * 12
    for key in ("fingerprints", "suite_hash", "decision"):
        assert today[key] == released[key]


@pytest.mark.parametrize("name", ["desk", "gateway"])
def test_an_edit_that_alters_no_request_is_answered_by_the_recordings(name, tmp_path, hosts):
    """The desk asked OpenAI's default address, and the gateway one of its own."""
    project = with_store(name, tmp_path, hosts)
    project.write("app.py", (project.root / "app.py").read_text() + "# A comment.\n")
    result = project.compare("HEAD~")
    assert_paid_only_for_further_repeats(name, result)
    assert result.decision == released_result(name)["decision"]


def test_a_request_that_is_not_on_record_would_be_noticed(tmp_path, hosts):
    project = with_store("gateway", tmp_path, hosts)
    project.write("rushed.json", "[4]")
    project.compare("HEAD~")
    assert "Hurry: question 4" in {call.body["messages"][0]["content"] for call in hosts.calls}


def test_a_tools_runs_and_their_rerun_are_not_made_again(tmp_path):
    result = with_store("graded", tmp_path).compare("HEAD~", head="HEAD")
    assert (result.evidence.spending.system_calls, answers(result)) == (0, released_answers("graded"))
    today, released = json.loads(json_report.render(result)), released_result("graded")
    assert (today["decision"], today["reruns"]) == (released["decision"], 1)
    for criterion in ("right", "tone"):
        for key in ("base", "head", "regressed"):
            assert today["metrics"][criterion][key] == pytest.approx(released["metrics"][criterion][key])


@pytest.mark.parametrize("name", ["desk", "graded"])
def test_the_history_holds_the_push_to_main(name):
    [run] = read_runs(FIXTURES / "stores" / name, "oloproof.yaml")
    assert len(run.case_ids) == 12


def test_shards_merge_and_their_critical_case_still_blocks(project, tmp_path):
    shards = [FIXTURES / "bundles" / f"shard_{n}" for n in (1, 2)]
    done = project.cli("merge", *shards, "--json", tmp_path / "merged.json")
    today, released = (json.loads((folder / "merged.json").read_text()) for folder in (tmp_path, FIXTURES))
    # Its four repeats a side are too few for today's test to prove the break.
    vetoes = [
        rule for result in (today, released) for rule in result["rules"] if rule["id"] == "critical-cases"
    ]
    assert (done.returncode, vetoes[0]["cases"]) == (4, vetoes[1]["cases"])
    assert today["metrics"]["label"]["regressed"] == released["metrics"]["label"]["regressed"]


@pytest.mark.heavy
@pytest.mark.parametrize("name", ["desk", "gateway", "graded", "shard_1"])
def test_a_bundle_verifies(name, project):
    done = project.cli("verify", FIXTURES / "bundles" / name)
    assert (done.returncode, done.stderr) == (0, "")
