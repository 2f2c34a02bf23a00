"""The Dockerfile, built with buildah and started as GitHub's runner starts a container action."""

import csv
import json
import zipfile
from dataclasses import dataclass

import pytest

from support import replaying
from support.hosts import Hosts
from support.origin import Origin, shop_change, shop_files, suite_files
from support.provider import chat
from support.tools import ROOT, TOOLS, need, require, run

pytestmark = pytest.mark.heavy

RUNNER_UID = 1001
CERTIFICATES = "/etc/ssl/certs/ca-certificates.crt"
PAIRS = ROOT.parent / "shared/data/pairs"


@dataclass
class Image:
    buildah: tuple
    container: str
    config: dict

    def start(self, *arguments, options=(), exits=0):
        command = [*self.config["Entrypoint"], *(arguments or self.config["Cmd"])]
        return run(
            *self.buildah, "run", "--isolation=chroot", *options, self.container, *command, exits=exits
        )


@pytest.fixture(scope="module")
def storage(root, tmp_path_factory):
    """In memory, since buildah's portable driver copies the whole image at each step."""
    folder = tmp_path_factory.mktemp("buildah")
    run("mount", "--types=tmpfs", "tmpfs", folder)
    yield folder
    run("umount", "--lazy", folder)


@pytest.fixture(scope="module")
def image(storage):
    require((TOOLS / "base.tar").exists(), "the base image")
    buildah = need("buildah"), "--storage-driver=vfs", f"--root={storage}/root", f"--runroot={storage}/run"

    base = run(*buildah, "from", "scratch").strip()
    run(*buildah, "add", base, TOOLS / "base.tar")
    # The build trusts what this machine trusts, as it must behind a company's proxy.
    run(*buildah, "copy", base, CERTIFICATES, "/opt/certificates.crt")
    trust = (f"--env={name}=/opt/certificates.crt" for name in ("SSL_CERT_FILE", "PIP_CERT"))
    run(*buildah, "config", *trust, "--env=PATH=/usr/local/bin:/usr/sbin:/usr/bin", base)
    run(*buildah, "commit", "--rm", base, "localhost/base")

    options = "--isolation=chroot", "--pull=never", "--build-arg=BASE_IMAGE=localhost/base"
    run(*buildah, "build", *options, "--tag=localhost/action", ROOT)
    config = json.loads(run(*buildah, "inspect", "--type=image", "localhost/action"))["OCIv1"]["config"]
    return Image(buildah, run(*buildah, "from", "--pull=never", "localhost/action").strip(), config)


@pytest.fixture
def job(image, hub, tmp_path):
    """Runs the action on a pull request. Returns its last status and the JSON result."""

    def start(origin, files, exits):
        workspace, commands = tmp_path / "workspace", tmp_path / "file_commands"
        head = origin.propose("change", files)
        merge = origin.check_out_merge("change", workspace)
        event = hub.pull_event(hub.open_pull(head, origin.main))
        environ = hub.environ("pull_request", event, workspace, commands, sha=merge)
        run("chown", "-R", f"{RUNNER_UID}:{RUNNER_UID}", workspace, commands)
        options = [
            *(f"--volume={folder}:/github/{folder.name}" for folder in (workspace, commands)),
            *(f"--env={name}={value.replace(str(tmp_path), '/github')}" for name, value in environ.items()),
            "--env=ACTIONS_RUNTIME_TOKEN=runtime-secret",
            "--workingdir=/github/workspace",
        ]
        image.start(options=options, exits=exits)
        outputs = (commands / "outputs").read_text().splitlines()
        [result] = [line.removeprefix("result=") for line in outputs if line.endswith(".json")]
        return hub.status(head), json.loads((workspace / result).read_text())

    return start


def test_a_checkout_of_another_user_is_judged_and_can_be_deleted(job, hub, tmp_path):
    origin = Origin(tmp_path / "origin", shop_files())
    # Without -I, these would be imported in place of the real ones, as root.
    decoys = dict.fromkeys(["json.py", "oloproof_action.py"], "raise SystemExit(77)")

    status, result = job(origin, shop_change("FAIL") | decoys, exits=1)

    assert (status["state"], result["decision"]) == ("failure", "FAIL")
    [comment] = hub.comments[1]
    assert "auth-01" in comment["body"]
    workspace = tmp_path / "workspace"
    assert any((workspace / "oloproof-evidence").iterdir())
    as_runner = {"user": RUNNER_UID, "group": RUNNER_UID, "extra_groups": []}
    run("find", ".", "-mindepth", "1", "-delete", cwd=workspace, **as_runner)
    assert not any(workspace.iterdir())


PROBE = """
import importlib.util, os, pathlib, subprocess

def can_read(path):
    try:
        pathlib.Path(path).read_bytes()
    except PermissionError:
        return False
    return True

def answer(question):
    import greeting
    return {
        "user": lambda: [os.getuid(), os.getgid(), os.getgroups()],
        "secrets": lambda: [name for name, text in os.environ.items() if "ghs_" in text or "secret" in text],
        "reads the action's environment": lambda: can_read(f"/proc/{os.getppid()}/environ"),
        "writes the step's outputs": lambda: os.access("/github/file_commands/outputs", os.W_OK),
        "writes the checkout": lambda: os.access("/github/workspace", os.W_OK),
        "has our packages": lambda: importlib.util.find_spec("numpy") is not None,
        "has git-lfs": lambda: subprocess.run(["git", "lfs", "version"], capture_output=True).returncode == 0,
        "setup's user": lambda: int(pathlib.Path("setup-uid").read_text()),
        "setup's package": lambda: greeting.WORD,
    }[question]()
"""
PROBE_EXPECTS = {
    "user": [10001, 10001, []],
    "secrets": [],
    "reads the action's environment": False,
    "writes the step's outputs": False,
    "writes the checkout": False,
    "has our packages": False,
    "has git-lfs": True,
    "setup's user": 10001,
    "setup's package": "hello",
}


def write_wheel(folder):
    folder.mkdir(parents=True)
    with zipfile.ZipFile(folder / "greeting-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("greeting.py", "WORD = 'hello'")
        wheel.writestr("greeting-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: greeting\nVersion: 1\n")
        wheel.writestr("greeting-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        wheel.writestr("greeting-1.dist-info/RECORD", "")


@pytest.mark.parametrize("installer", ["pip", "uv pip"])
def test_the_system_and_its_setup_run_unprivileged_and_without_the_token(job, hub, tmp_path, installer):
    write_wheel(tmp_path / "origin/wheels")
    setup = f"{installer} install --no-index --find-links wheels greeting && id -u > setup-uid"
    files = suite_files(PROBE_EXPECTS, {"callable": "probe:answer", "setup": setup}, {"max_failures": 0})
    origin = Origin(tmp_path / "origin", files | {"probe.py": PROBE})

    status, result = job(origin, {"probe.py": PROBE + "# changed\n"}, exits=0)

    for side in ("base", "head"):
        summary = result["metrics"]["right"][side]
        assert (summary["observed"], summary["estimate"]) == (len(PROBE_EXPECTS), 1), hub.comments[1]
    assert status["state"] == "success"


REPLAY = """
import json, pathlib
SCORES = json.loads(pathlib.Path(__file__).with_name("scores.json").read_text())
def answer(case_id):
    return SCORES[case_id]
"""


@pytest.mark.skipif(not PAIRS.exists(), reason="the public CRUXEval results are not in this repository")
def test_two_real_samples_of_one_model_pass_with_the_known_interval(job, tmp_path):
    def scores(side):
        rows = csv.DictReader((PAIRS / f"cruxeval_same_system.{side}.csv").read_text().splitlines())
        return {row["case_id"]: int(row["score"]) for row in rows}

    files = suite_files(dict.fromkeys(scores("base"), 1), {"callable": "replay:answer"}, {"margin": 0.05})
    files |= {"replay.py": REPLAY, "scores.json": json.dumps(scores("base"))}
    origin = Origin(tmp_path / "origin", files)

    status, result = job(origin, {"scores.json": json.dumps(scores("head"))}, exits=0)

    metric = result["metrics"]["right"]
    assert (status["state"], result["decision"]) == ("success", "PASS")
    # Among 800 cases, each of the 25 worse ones takes 10 repeats a side to be shown broken.
    assert result["calls"]["system"] == 2 * 800 + 25 * 9 * 2
    assert (len(metric["fixed"]), len(metric["regressed"])) == (28, 25)
    interval = metric["difference"]["lower"], metric["difference"]["upper"]
    assert interval == pytest.approx((-0.0155, 0.0231), abs=1e-4)


def test_the_unprivileged_system_reaches_the_relay_and_pays_only_for_the_edited_case(job, tmp_path):
    cases = ({"id": f"c{n}", "input": {"n": n}, "expected": {"label": "yes"}} for n in range(4))
    with Hosts(lambda call: chat({"label": "yes"}), ["api.openai.com"], tmp_path) as model:
        env = {"OPENAI_BASE_URL": "https://api.openai.com/v1", "OPENAI_API_KEY": "none"}
        env |= {"HTTPS_PROXY": model.environ["HTTPS_PROXY"], "SSL_CERT_FILE": "hosts.pem"}
        config = {
            "dataset": "cases.jsonl",
            "system": {"callable": "app:answer", "replay": True, "env": env},
            "evaluators": [{"type": "exact_match", "criterion": "right", "field": "label"}],
        }
        files = {
            "oloproof.yaml": json.dumps(config),
            "release.yaml": json.dumps({"rules": [{"id": "rule", "metric": "right", "max_failures": 0}]}),
            "cases.jsonl": "\n".join(map(json.dumps, cases)),
            "app.py": replaying.APP,
            "hosts.pem": (tmp_path / "hosts.pem").read_text(),
            "prompts.json": json.dumps({"all": "Be kind."}),
        }
        edit = {"prompts.json": json.dumps({"all": "Be kind.", "3": "Be brief."})}

        status, result = job(Origin(tmp_path / "origin", files), edit, exits=0)

    # The base's four, the edited case, and one that is tried live.
    assert (status["state"], len(model.calls)) == ("success", 6)
    assert (result["calls"]["model"], result["calls"]["replayed"]) == (6, 3)
    assert result["requests"]["touched"] == ["c3"]


def test_the_image_holds_the_demo(image, offline):
    assert "auth-01" in image.start("demo")
