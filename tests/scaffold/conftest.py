import pytest

from oloproof_action.scaffold.files.config import config_text
from oloproof_action.scaffold.project import File, Project
from oloproof_action.scaffold.survey import survey
from oloproof_action.scaffold.tools import Chosen
from oloproof_action.suite.formats.documents import read_config


@pytest.fixture
def surveyed(tmp_path):
    """Surveys a folder of these files, without git. uv is on its PATH."""

    def read(files, folder=".", system=None, tests=(), environ={}):  # noqa: B006
        for path, text in {**files, "../bin/uv": ""}.items():
            file = (tmp_path / "project" / path).resolve()
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(text)
        (tmp_path / "bin/uv").chmod(0o755)
        project = Project(tmp_path / "project", files, {"PATH": str(tmp_path / "bin"), **environ})
        chosen = [Chosen(File(path.partition("@")[0]), path.partition("@")[2]) for path in tests]
        return survey(project, File(folder), system, chosen)

    return read


@pytest.fixture
def config_for(surveyed):
    """The config that `init` would write for these files."""
    return lambda *args, **options: read_config(config_text(surveyed(*args, **options)).encode(), "new").value
