"""`setup` with the real pip, uv and npm, and no registry."""

import json
import sys
import zipfile
from base64 import urlsafe_b64encode
from hashlib import sha256

import pytest

from support.answers import FLOOR, outputs
from support.tools import TOOLS, need, require, run

pytestmark = pytest.mark.heavy

BUILDS_ITSELF = """
    [build-system]
    requires = ["hatchling"]
    build-backend = "hatchling.build"
    [project]
    name = "bot"
    version = "1"
"""


def write_wheel(folder, name):
    files = {
        f"{name}.py": f"WORD = '{name}'\ndef main(): print(WORD)\n",
        f"{name}-1.dist-info/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: 1\n",
        f"{name}-1.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{name}-1.dist-info/entry_points.txt": f"[console_scripts]\n{name} = {name}:main\n",
    }
    record = f"{name}-1.dist-info/RECORD,,\n"
    with zipfile.ZipFile(folder / f"{name}-1-py3-none-any.whl", "w") as wheel:
        for path, text in files.items():
            wheel.writestr(path, text)
            digest = urlsafe_b64encode(sha256(text.encode()).digest()).decode().rstrip("=")
            record += f"{path},sha256={digest},{len(text)}\n"
        wheel.writestr(f"{name}-1.dist-info/RECORD", record)


@pytest.fixture
def wheels(tmp_path):
    require((TOOLS / "wheels").exists(), "the pinned wheels")
    folder = tmp_path / "wheels"
    folder.mkdir()
    for name in ("alpha", "beta"):
        write_wheel(folder, name)
    return folder


@pytest.fixture
def project(project, wheels):
    project.environ |= {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": f"{wheels} {TOOLS / 'wheels'}"}
    project.environ |= {"UV_OFFLINE": "1", "UV_NO_INDEX": "1", "UV_FIND_LINKS": str(wheels)}
    project.cases(1)
    project.policy(FLOOR)
    return project


def answer_of(project, setup, command):
    """Runs the head alone, and never from the store."""
    project.config({"callable": None, "command": command, "setup": setup, "version": project.commit()})
    [output] = outputs(project.run())
    return output


def test_a_second_run_reuses_other_peoples_packages_but_builds_its_own(project, wheels):
    setup = "pip install -r lists/main.list && pip wheel -qw dist . && pip install -f dist bot"
    command = "alpha && cd / && python -c 'import bot; print(bot.WORD)'"
    project.write("pyproject.toml", BUILDS_ITSELF)
    project.write("lists/main.list", "-r more.list")
    project.write("lists/more.list", "alpha")
    project.write("bot/__init__.py", "WORD = 'old'")
    assert answer_of(project, setup, command) == "alpha\nold"
    (wheels / "alpha-1-py3-none-any.whl").unlink()
    project.write("bot/__init__.py", "WORD = 'new'")
    assert answer_of(project, setup, command) == "alpha\nnew"
    project.write("lists/more.list", "beta")
    assert answer_of(project, setup, "alpha 2>/dev/null || echo gone") == "gone"


@pytest.mark.parametrize("when", ["setup", "call"])
def test_a_package_that_a_run_wrote_to_is_installed_again(project, when):
    patch = 'echo "WORD += \'!\'" >> "$(python -c "import alpha; print(alpha.__file__)")"'
    setup, command = f"pip install alpha && {patch}", "alpha"
    if when == "call":
        setup, command = "pip install alpha", f"{patch} && alpha"
    assert [answer_of(project, setup, command) for _ in range(2)] == ["alpha!", "alpha!"]


@pytest.fixture
def users_packages(project, tmp_path):
    """The user's own virtualenv, activated."""
    venv = tmp_path / "users"
    run(sys.executable, "-m", "venv", venv)
    project.environ |= {"VIRTUAL_ENV": str(venv), "UV_PYTHON": str(venv)}
    project.environ["PATH"] = f"{venv}/bin:{project.environ['PATH']}"
    [site] = venv.glob("lib/*/site-packages")
    before = set(site.iterdir())
    yield venv
    assert set(site.iterdir()) == before


def test_a_project_that_pins_another_python_installs_into_its_own(project, users_packages):
    old_python = TOOLS / "python3.9/bin"
    require(old_python.exists(), "Python 3.9")
    project.environ["PATH"] += f":{old_python}"
    project.environ["UV_PYTHON_DOWNLOADS"] = "never"
    project.write("pyproject.toml", '[project]\nname = "bot"\nversion = "1"\nrequires-python = "==3.9.*"')
    setup = "uv sync && pip install alpha && uv pip install --system beta"
    command = "alpha && beta && python -V"
    for _ in ("installed", "reused"):
        assert answer_of(project, setup, command).startswith("alpha\nbeta\nPython 3.9")


def test_the_users_own_pip_is_refused(project, users_packages):
    project.config({"setup": f"{users_packages}/bin/pip install alpha"})
    assert "would install into your own" in project.run().problem.detail


def test_node_modules_are_reused_until_a_manifest_changes(project, tmp_path):
    project.environ |= {"npm_config_offline": "true", "npm_config_update_notifier": "false"}
    (tmp_path / "word").mkdir()
    (tmp_path / "word/package.json").write_text('{"name": "word", "version": "1.0.0"}')
    (tmp_path / "word/index.js").write_text("module.exports = 'hello '")
    run(need("npm"), "pack", tmp_path / "word", cwd=tmp_path, env=project.environ)
    archive = tmp_path / "word-1.0.0.tgz"
    project.write("package.json", json.dumps({"dependencies": {"word": str(archive)}}))
    setup = "npm install --no-audit && cp source.js built.js"
    for version in ("old", "new"):
        project.write("source.js", f"console.log(require('word') + '{version}')")
        assert answer_of(project, setup, "node built.js") == f"hello {version}"
        archive.unlink(missing_ok=True)
        run("rm", "-rf", tmp_path / ".npm")
    project.write("package.json", "{}")
    assert answer_of(project, setup, "node built.js 2>/dev/null || echo gone") == "gone"
