import hashlib
import json
import resource
import shutil
from pathlib import Path

import pytest
from msgspec.structs import replace

from oloproof_action import bundles, outputs
from oloproof_action.decide.release import approve
from oloproof_action.errors import ConfigError
from oloproof_action.evidence import bundle
from oloproof_action.records import Action, Approval, Decision, RunState
from support import drawn
from support.project import NO_REGRESSION, rule
from support.scenarios import with_ending

FORMAT_1 = Path(__file__).parents[1] / "released" / "early_bundle"


@pytest.fixture
def project(project):
    project.cases(
        60, lambda n: {"group_id": f"g{n // 2}", "critical": n == 0, "metadata": {"category": n % 3}}
    )
    project.behave(wrong=[9], coin=[20, 21])
    project.commit()
    project.behave(wrong=[0, 5], crash=[7], coin=[20, 21])
    return project


def verified(folder):
    verification = bundles.verify(folder)
    return verification.result, verification.faults


def written(result, folder):
    outputs.write(result, evidence=folder)
    return folder


def edit(file, old, new):
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


def reseal(folder):
    manifest = bundle.read_manifest(folder)
    manifest["files"] = {
        name: hashlib.sha256((folder / name).read_bytes()).hexdigest() for name in manifest["files"]
    }
    (folder / "manifest.json").write_text(json.dumps(manifest | {"seal": bundle.seal(manifest)}))


def test_a_bundle_holds_the_whole_evidence(project, tmp_path):
    result = project.compare(reruns=1)
    recomputed, faults = verified(written(result, tmp_path / "evidence"))
    assert (faults, recomputed.rules, recomputed.metrics) == ([], result.rules, result.metrics)
    assert list(recomputed.evidence.measurements.executions) == list(result.evidence.measurements.executions)


def test_a_format_1_bundle_still_verifies(project):
    done = project.cli("verify", FORMAT_1)
    assert (done.returncode, done.stderr) == (0, "")
    assert "FAIL" in done.stdout


@pytest.mark.parametrize("name", bundle.BUNDLE_FILES)
def test_verify_names_any_file_that_was_changed(tmp_path, name):
    folder = shutil.copytree(FORMAT_1, tmp_path / "copy")
    if name == "manifest.json":
        edit(folder / name, '"margin": 0.05', '"margin": 0.5')
    else:
        with (folder / name).open("a") as file:
            file.write("\n")
    assert bundles.verify(folder).faults[0].startswith(f"{name} was ")


def test_verify_recomputes_even_if_the_hashes_were_renewed(tmp_path):
    folder = shutil.copytree(FORMAT_1, tmp_path / "copy")
    edit(folder / "judgments.jsonl", '"score":0.0', '"score":1.0')
    reseal(folder)
    assert "metrics.jsonl does not follow from the judgments." in bundles.verify(folder).faults


@pytest.mark.heavy
def test_approved_broken_and_unrun_results_verify_too(project, tmp_path):
    project.behave(wrong=[5])
    result = project.compare()
    approved = approve(result, Approval("someone", "fine", "abc"), {"no-regression": result.decision})
    assert approved.action is Action.ALLOW
    for number, each in enumerate([approved, project.compare("absent"), project.compare(head="main")]):
        recomputed, faults = verified(written(each, tmp_path / str(number)))
        assert (faults, recomputed.exit_code) == ([], each.exit_code)


@pytest.mark.parametrize("name", ["cases.jsonl", "manifest.json", "report.html"])
def test_a_bundle_never_overwrites_the_users_files(project, tmp_path, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(ConfigError, match=f"overwrite your {name}"):
        written(project.compare(head="main"), tmp_path)
    assert (tmp_path / name).read_text() == "mine"


def shards(project, folder, **options):
    results = [project.compare(shard=(n, 3), store=folder / f"store{n}", **options) for n in (1, 2, 3)]
    assert [(result.decision, result.exit_code) for result in results] == [(None, 0)] * 3
    return [written(result, folder / f"shard{n}") for n, result in enumerate(results)]


@pytest.mark.heavy
def test_merged_shards_give_exactly_the_unsharded_result(project, tmp_path):
    project.behave(wrong=[5], crash=[7], coin=[20, 21])  # no FAIL, at which only a whole run could stop
    project.policy(confirm_calls=0)  # each shard would have its own share
    project.git("commit", "--quiet", "--message", "No further repeats", "release.yaml")
    folders, whole = shards(project, tmp_path, reruns=1), project.compare(reruns=1)
    merged = bundles.merge(folders[::-1])
    assert replace(merged, evidence=None) == replace(whole, evidence=None, receipt="")
    assert merged.evidence.spending == whole.evidence.spending
    for folder in folders:
        numbers = {int(j.case_id[1:]) for j in bundle.read(folder).evidence.measurements.judgments}
        assert numbers and numbers == {n ^ 1 for n in numbers}  # groups stay together

    partial = bundles.merge(folders[:2])
    assert (partial.run_state, partial.decision, partial.exit_code) == (RunState.PARTIAL, None, 5)
    assert "repeats a shard" in bundles.merge([*folders, folders[0]]).problem.message
    project.commit()
    other = written(project.compare("HEAD~", shard=(3, 3)), tmp_path / "other")
    assert "different commits" in bundles.merge([*folders[:2], other]).problem.message


def test_a_publisher_takes_cases_and_policy_from_git_and_runs_nothing(project, tmp_path):
    project.behave(wrong=range(1, 40))
    project.commit()
    folder = written(project.compare("HEAD~", head="HEAD"), tmp_path / "evidence")
    calls, request = len(project.calls), project.request("HEAD~", head="HEAD")
    edit(folder / "manifest.json", '"margin": 0.05', '"margin": 0.99')
    reseal(folder)
    published = bundles.publish([folder], request, project.host)
    assert (rule(published).decision, len(project.calls)) == (Decision.FAIL, calls)

    judgments = folder / "judgments.jsonl"
    judgments.write_text(
        "".join(line for line in judgments.read_text().splitlines(True) if '"score":0.0' not in line)
    )
    reseal(folder)
    assert bundles.publish([folder], request, project.host).run_state is RunState.PARTIAL
    project.policy(NO_REGRESSION | {"margin": 0.04})
    project.commit()
    assert (
        "other commits"
        in bundles.publish([folder], project.request("HEAD~2", head="HEAD"), project.host).problem.message
    )


def as_if_an_earlier_release_had_passed_it(result, folder, revision):
    """Write a bundle whose one rule says PASS, with its hashes and its seal in order."""
    passed = replace(
        result.rules[0], decision=Decision.PASS, reason="lower_bound_above_margin", action="ALLOW"
    )
    bundle.write(with_ending(result, rules=[passed]), folder)
    manifest = bundle.read_manifest(folder) | {"rules_revision": revision}
    (folder / bundle.MANIFEST).write_text(json.dumps(manifest | {"seal": bundle.seal(manifest)}))
    return folder


@pytest.mark.heavy
def test_a_decision_that_a_later_release_corrects_is_still_sound(project, tmp_path):
    nothing_passes = drawn.concluded(drawn.evidence(["0 0"] * 80))
    done = project.cli("verify", as_if_an_earlier_release_had_passed_it(nothing_passes, tmp_path / "old", 1))
    assert done.returncode == 0
    assert "rule was PASS, and is now MANUAL_REVIEW (nothing_passes)" in done.stdout


@pytest.mark.parametrize("revision", [bundle.RULES_REVISION, bundle.RULES_REVISION + 1, 0, "1"])
def test_a_forged_decision_is_a_fault(tmp_path, revision):
    result = drawn.concluded(drawn.evidence(["1 0"] * 80))
    faults = bundles.verify(as_if_an_earlier_release_had_passed_it(result, tmp_path, revision)).faults
    assert "decisions.jsonl does not follow from the judgments." in faults


def test_a_forgery_that_claims_earlier_rules_is_shown_with_its_true_decision(tmp_path):
    result = drawn.concluded(drawn.evidence(["1 0"] * 80))
    verification = bundles.verify(as_if_an_earlier_release_had_passed_it(result, tmp_path, 1))
    assert verification.result.decision is Decision.FAIL
    assert any(line.startswith("rule was PASS, and is now FAIL") for line in verification.differences)


@pytest.mark.heavy
def test_a_full_disk_costs_the_bundle_but_not_the_decision(project, tmp_path):
    project.cases(200)
    project.commit()
    project.behave(wrong=range(200))
    command = ("compare", "--base", "main", "--evidence", tmp_path / "bundle")
    limit = (50_000, 50_000)  # above any file that a sandbox is given, compiled or not
    done = project.cli(*command, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, limit))
    assert done.returncode == 1
    assert f"{tmp_path / 'bundle'} cannot be written: File too large" in done.stderr
    assert project.cli(*command).returncode == 1
    assert bundles.verify(tmp_path / "bundle").faults == []
