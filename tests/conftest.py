import pytest

from support.project import Project


@pytest.fixture
def project(tmp_path):
    """100 passing cases and a 5-point margin, not yet committed."""
    return Project(tmp_path / "project")
