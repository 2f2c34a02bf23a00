"""What commit 5389186 stored and printed still opens, whole. Never make these fixtures again to pass."""

import json
import shutil
import sqlite3
from contextlib import closing
from datetime import UTC, datetime

import pytest
from msgspec.structs import replace

from oloproof_action.evidence import bundle
from oloproof_action.gather import draws
from oloproof_action.github.entries import decode
from oloproof_action.github.payloads import Status
from oloproof_action.report import json as json_report
from support.provider import Provider
from support.released import CONFIGS, RELEASED, change_of, configured, judge
from support.scenarios import result_of

# These must be there, but a release may word them anew.
SENTENCES = {"version", "headline", "explanation", "notices", "message", "detail", "items"}
# By fixture, the paths of the values that were wrong as released, each with a comment that says why.
CORRECTED = {
    # A critical case that fails on both sides is now confirmed, which takes calls.
    "pass_with_notes": ("/calls", "/spending/system_calls", "/usage"),
    # Critical cases now have eight repeats.
    "critical_fail": ("/calls", "/spending/system_calls", "/usage"),
    # A rerun now finds some of its repeats stored, since cases in doubt had them.
    "after_a_rerun": ("/calls", "/spending/system_calls", "/usage"),
    # Four repeats a side are too few to prove that a critical case broke, so it asks for a review.
    "merged": ("/decision", "/exit_code", "/rules/2/decision", "/rules/2/reason"),
    # A slice that collapsed is now a rule of its own.
    "clustered_fail": ("/rules",),
}
IDENTITY = ("fingerprints", "suite_hash", "policy_hash")


def load(name):
    return json.loads((RELEASED / name).read_text())


def as_json(result):
    return json.loads(json_report.render(result))


def without_further_repeats(result):
    """The result less the calls that repeat single cases, of which the release made next to none."""
    evidence = result.evidence
    executions, repeats = evidence.measurements.executions, evidence.measurements.repeats
    kept = [each for each in executions if each.repeat < repeats]
    calls = sum(each.repeat >= repeats and not each.reused for each in executions)
    spending = replace(evidence.spending, system_calls=evidence.spending.system_calls - calls)
    measured = replace(evidence.measurements, executions=kept)
    return replace(result, evidence=replace(evidence, measurements=measured, spending=spending))


def pick(document, *keys):
    return {key: document[key] for key in keys}


def lost(released, today, path=""):
    """The paths at which a released value is gone or different. Added fields are fine."""
    if isinstance(released, dict) and isinstance(today, dict):
        for key, value in released.items():
            if key not in today:
                yield f"{path}/{key}"
            elif key not in SENTENCES:
                yield from lost(value, today[key], f"{path}/{key}")
    elif isinstance(released, list) and isinstance(today, list) and len(released) == len(today):
        for index, (old, new) in enumerate(zip(released, today, strict=True)):
            yield from lost(old, new, f"{path}/{index}")
    elif today != (pytest.approx(released) if isinstance(released, float) else released):
        yield path


def assert_kept(name, released, today):
    assert [path for path in lost(released, today) if not path.startswith(CORRECTED.get(name, ()))] == []


@pytest.fixture
def provider(monkeypatch):
    with Provider(judge) as provider:
        monkeypatch.setenv("HTTP_PROXY", provider.url.removesuffix("/v1"))  # the judge's address is this mock
        monkeypatch.setenv("http_proxy", provider.url.removesuffix("/v1"))
        yield provider


def with_store(name, tmp_path, provider=None):
    project = change_of(name, tmp_path / name, provider)
    shutil.copytree(RELEASED / "stores" / name, project.root / ".oloproof-action")
    return project


@pytest.mark.parametrize("name", CONFIGS)
def test_a_released_config_keeps_its_fingerprint_and_hashes(name, tmp_path):
    today = as_json(configured(name, tmp_path / "project").compare("HEAD", head="HEAD"))
    assert pick(today, *IDENTITY) == load("hashes.json")[name]


@pytest.mark.parametrize("name", sorted(file.stem for file in (RELEASED / "results").iterdir()))
def test_every_released_field_of_the_json_result_keeps_its_value(name):
    assert_kept(name, load(f"results/{name}.json"), as_json(without_further_repeats(result_of(name))))


def test_a_released_store_is_asked_only_for_what_an_outage_left_out(tmp_path, provider, monkeypatch):
    for new_kind_of_draw in ("single_cases", "base_afresh"):  # of which that release stored none
        monkeypatch.setattr(draws._Needs, new_kind_of_draw, lambda *_: None)
    released = load("bundles/rerun/result.json")
    today = as_json(with_store("shop", tmp_path, provider).compare("HEAD~", head="HEAD"))
    assert today["calls"]["system"] == 2  # the head's c8, in both looks
    # That release shared one verdict among an answer's four repeats. It stands for the first.
    assert len(provider.calls) <= 3 * today["spending"]["judge_reused"] > 0
    # That release did not count the failures that a judge catches, so its validation has to be made again.
    assert {rule["id"]: rule["decision"] for rule in today["rules"]}["helpful"] == "MANUAL_REVIEW"
    assert any("judge validate --criterion helpful` again" in notice for notice in today["notices"])
    assert pick(today, *IDENTITY, "reruns", "action") == pick(released, *IDENTITY, "reruns", "action")
    assert today["metrics"]["label"]["regressed"] == ["c0", "c5"]


def test_a_released_receipt_still_notices_replaced_answers(tmp_path):
    tool = with_store("tool", tmp_path)
    assert tool.compare("HEAD~", head="HEAD", fresh=True).evidence.replaced


def test_a_tools_released_files_are_not_made_again(tmp_path):
    today = as_json(with_store("tool", tmp_path).compare("HEAD~", head="HEAD"))
    assert today["calls"]["system"] == 0
    kept = (*IDENTITY, "metrics", "rules", "exit_code")
    assert_kept("tool", pick(load("bundles/tool/result.json"), *kept), today)


@pytest.mark.parametrize(("criterion", "calls"), [("right", 0), ("pass", 2)])
def test_a_released_reading_of_a_tools_own_format_decides_nothing(tmp_path, criterion, calls):
    tool = with_store("tool", tmp_path)
    as_read = "json_insert(CAST(content AS TEXT), '$.reading', 2, '$.criteria[#]', json_object('name', ?))"
    with closing(sqlite3.connect(tool.root / ".oloproof-action/store.sqlite")) as db, db:
        db.execute(f"UPDATE replies SET content = {as_read}", [criterion])
    assert tool.compare("HEAD~").evidence.spending.system_calls == calls


def test_show_reads_a_released_last_result(tmp_path):
    done = with_store("shop", tmp_path).cli("show", "c5")
    assert (done.returncode, done.stderr) == (0, "")
    assert "A good réponse to question 5" in done.stdout and "A bad réponse to question 5" in done.stdout


def test_a_released_bundles_failures_get_their_origin():
    executions = bundle.read(RELEASED / "bundles/rerun").evidence.measurements.executions
    origins = {(each.failure.kind, each.failure.origin) for each in executions if each.failure}
    assert origins == {("KeyError", "system"), ("ConnectionError", "provider")}


def test_released_shards_merge_to_the_same_result(project, tmp_path):
    shards = [RELEASED / "bundles" / f"shard_{n}" for n in (1, 2)]
    assert project.cli("merge", *shards, "--json", tmp_path / "merged.json").returncode == 4
    assert_kept("merged", load("merged.json"), json.loads((tmp_path / "merged.json").read_text()))


@pytest.mark.heavy
@pytest.mark.parametrize("name", ["shard_1", "rerun", "approved"])
def test_a_released_bundle_verifies(name, project):
    done = project.cli("verify", RELEASED / "bundles" / name)
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize("stored", load("ledger.json"), ids=lambda stored: stored["entry"]["kind"])
def test_a_released_ledger_entry_reads_whole(stored):
    now = datetime.now(UTC)
    statuses = [Status(n, "", f"https://host/run{link}", now) for n, link in enumerate(stored["links"])]
    [(entry, _)] = decode(statuses)
    assert_kept("ledger", stored["entry"], entry.model_dump(mode="json"))
