"""Wrote the fixtures beside it. It runs only with commit 5389186 installed:

PYTHONPATH=<that commit>/tests <its python> tests/released/make.py
"""

import json
import runpy
import shutil
import tempfile
from pathlib import Path

from oloproof_action import outputs
from oloproof_action.decide.release import approve
from oloproof_action.github import entries
from oloproof_action.records import Action, Approval, Decision
from oloproof_action.report import json as json_report
from support import scenarios
from support.provider import Provider

HERE = Path(__file__).resolve().parent
released = runpy.run_path(str(HERE.parent / "support" / "released.py"))
change_of = released["change_of"]
COMPARE = ("compare", "--base", "HEAD~", "--head", "HEAD")


def cli(project, *arguments, exits):
    done = project.cli(*arguments)
    assert done.returncode == exits, done.stdout + done.stderr


def save(name, value):
    (HERE / name).parent.mkdir(exist_ok=True)
    (HERE / name).write_text(json.dumps(value, ensure_ascii=False) + "\n")


def make_stores_and_bundles(scratch, provider):
    validating = released["base_of"]("shop", scratch / "validating", provider)
    cli(validating, "judge", "validate", exits=0)
    shutil.copy(validating.root / "labels/helpful.validation.json", HERE / "projects/shop/base/labels")

    shop = change_of("shop", scratch / "shop", provider)
    for n in (1, 2):
        cli(shop, *COMPARE, "--shard", f"{n}/2", "--evidence", HERE / f"bundles/shard_{n}", exits=0)
    cli(
        shop,
        "merge",
        HERE / "bundles/shard_1",
        HERE / "bundles/shard_2",
        "--json",
        HERE / "merged.json",
        exits=1,
    )
    assert (scratch / "graded").exists()
    (scratch / "outage").touch()
    rerun = ("--reruns", 1, "--store", HERE / "stores/shop", "--evidence", HERE / "bundles/rerun")
    cli(shop, *COMPARE, *rerun, exits=1)

    tool = change_of("tool", scratch / "tool")
    cli(tool, *COMPARE, "--store", HERE / "stores/tool", "--evidence", HERE / "bundles/tool", exits=3)
    undecided = tool.compare("HEAD~", head="HEAD")
    approval = Approval("ana", "I read both broken answers.", tool.git("rev-parse", "HEAD"))
    approved = approve(undecided, approval, {"no-regression": undecided.decision})
    outputs.write(approved, evidence=HERE / "bundles/approved")
    for file in HERE.glob("stores/*/.gitignore"):
        file.unlink()


def make_hashes(scratch):
    hashes = {}
    for name in released["CONFIGS"]:
        result = released["configured"](name, scratch / name).compare("HEAD", head="HEAD")
        assert not result.problem, (name, result.problem)
        document = json.loads(json_report.render(result))
        hashes[name] = {key: document[key] for key in ("fingerprints", "suite_hash", "policy_hash")}
    save("hashes.json", hashes)


def make_ledger():
    about, job = {"pull": 7, "base": "main"}, {"run_id": 11, "run_attempt": 2}
    receipt = json.loads((HERE / "bundles/rerun/manifest.json").read_text())["receipt"]
    run = entries.Run(at=1.5, commit="a" * 40, outcome="FAIL", receipt=receipt, asked_by="ana", fresh=True)
    blocking = {"no-regression": Decision.INSUFFICIENT_EVIDENCE, "suite-changes": Decision.MANUAL_REVIEW}
    written = [
        entries.Started(pull=None, base="main", **job),
        entries.Finished(
            **about,
            **job,
            state="failure",
            run=run,
            carried=[entries.Run(at=0.5, commit="b" * 40, outcome="RUN_ERROR")],
            served=[31],
            config="evals/oloproof.yaml",
            approvals={"lift": ["FAIL"], "allow_author": False},
            looks=1,
            action=Action.BLOCK,
            blocking=blocking,
            lacked_secrets=True,
        ),
        entries.RerunAsked(**about, comment=31, by="ana", fresh=True, reruns=1),
        entries.RerunWithdrawn(**about, comment=32),
        entries.Approved(**about, approval=Approval("ana", "Lu et approuvé.", "a" * 40), lifted=blocking),
    ]
    save(
        "ledger.json",
        [{"entry": e.model_dump(mode="json"), "links": entries.encode(e, 300)} for e in written],
    )


with tempfile.TemporaryDirectory() as folder, Provider(released["judge"]) as mock:
    for made in ("stores", "bundles"):
        shutil.rmtree(HERE / made, ignore_errors=True)
    make_hashes(Path(folder))
    make_stores_and_bundles(Path(folder), mock)
make_ledger()
for scenario in scenarios.SCENARIOS:
    save(f"results/{scenario}.json", json.loads(json_report.render(scenarios.result_of(scenario))))
