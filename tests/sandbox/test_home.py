"""Each side has its own home and temporary folders, with the user's credentials and downloads in them."""

import os
import tempfile
import textwrap
from pathlib import Path

import pytest

from oloproof_action import Decision
from oloproof_action.host import SANDBOX_USER_VARIABLE, Host
from oloproof_action.sandbox.home import copy_private_files
from support.answers import FLOOR, outputs

CACHING_APP = """
import pathlib, tempfile
CACHE = FOLDER / "bot-cache"
CACHE.mkdir(parents=True, exist_ok=True)
def answer(case):
    file = CACHE / str(case["n"])
    if not file.exists():
        file.write_text("yes")
    return {"label": file.read_text()}
"""


@pytest.mark.parametrize("folder", ["pathlib.Path(tempfile.gettempdir())", "pathlib.Path.home() / '.cache'"])
def test_the_bases_cache_on_disk_does_not_answer_for_the_head(project, tmp_path, folder):
    project.environ["TMPDIR"] = str(tmp_path)
    project.cases(20)
    app = CACHING_APP.replace("FOLDER", folder)
    project.write("app.py", app)
    project.commit()
    project.run()
    project.write("app.py", app.replace('"yes"', '"no"'))
    assert project.compare().decision is Decision.FAIL


@pytest.mark.parametrize("folder", ["pathlib.Path.home() / '.cache'", "pathlib.Path('src')"])
def test_a_cache_on_disk_answers_no_repeat_but_what_was_prepared_stays(project, folder):
    project.write("src/committed.txt", "")
    project.cases(1)
    project.policy(FLOOR)
    project.config({"prepare": "echo yes > ~/index"}, replicates=3)
    app = CACHING_APP.replace("FOLDER", folder).replace('"yes"', "ask()")
    ask = """
        import os
        def ask():
            open(os.environ["CALLS"], "a").write("0 ")
            return (pathlib.Path.home() / "index").read_text().strip()
    """
    project.write("app.py", app + textwrap.dedent(ask))
    assert outputs(project.run()) == [{"label": "yes"}] * 3
    assert project.calls == [0, 0, 0]


def printed_by(project, command, **keys):
    project.cases(1)
    project.policy(FLOOR)
    project.config({"callable": None, "command": command, **keys})
    [output] = outputs(project.run())
    return output


def test_credentials_and_downloads_are_the_users_and_nothing_else_is(project):
    home = Path(project.environ["HOME"])
    for name in (".aws/credentials", ".config/gcloud/adc.json", ".config/bot/state"):
        (home / name).parent.mkdir(parents=True)
        (home / name).write_text(f"{name} ")
    command = "cat ~/.aws/* ~/.config/*/*; touch ~/.cache/huggingface/model"
    assert printed_by(project, command) == ".aws/credentials .config/gcloud/adc.json "
    assert (home / ".cache/huggingface/model").exists() and (home / ".aws/credentials").exists()


def test_a_config_can_ask_for_the_users_home(project):
    assert printed_by(project, "echo ~", env={"HOME": "${HOME}"}) == project.environ["HOME"]


@pytest.fixture
def key_file(tmp_path):
    file = tmp_path.resolve() / "key.json"
    file.write_text("key")
    file.chmod(0o640)
    return file


@pytest.mark.skipif(os.getuid() != 0, reason="only root can start a process as another user")
def test_the_containers_user_can_read_a_credentials_file_of_the_runners(project, key_file, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", "/tmp")
    project.environ |= {SANDBOX_USER_VARIABLE: "10001", "KEY_FILE": str(key_file)}
    assert printed_by(project, 'cat "$KEY_FILE"', secrets=["KEY_FILE"]) == "key"


def test_only_a_file_that_the_workflow_names_outright_is_copied(tmp_path, key_file):
    link = key_file.with_name("link")
    link.symlink_to(key_file)

    def copied(value, outside):
        return copy_private_files(tmp_path / "sandbox", {"KEY": str(value)}, Host(outside))

    assert not copied(key_file, {})
    assert not copied(key_file, {"GITHUB_ENV": str(key_file)})
    assert not copied(link, {"KEY": str(link)})
    assert Path(copied(key_file, {"KEY": str(key_file)})["KEY"]).read_text() == "key"
