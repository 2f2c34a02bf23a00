"""A change of dependencies that no `setup` applies asks for a review."""

import pytest

from oloproof_action.change.weakenings import weakenings
from support.systems import located

PYPROJECT = "[project]\nversion = '%s'\ndependencies = ['dep==%s']"


@pytest.mark.parametrize(
    ("path", "before", "after", "system", "is_reviewed"),
    [
        ("Pipfile", "dep = '==1'", "dep = '==2'", {}, True),
        ("Pipfile", "dep = '==1'", "dep = '==2'", {"setup": "pipenv sync"}, False),
        ("requirements.txt", "dep==1", "dep==2", {"paths": ["app.py"]}, True),
        ("requirements.txt", "dep==1", "# pinned\ndep==1\n", {}, False),
        ("web/pnpm-lock.yaml", "a", "b", {"paths": ["app.py"]}, False),
        ("web/pnpm-lock.yaml", "a", "b", {}, True),
        ("pyproject.toml", PYPROJECT % (1, 1), PYPROJECT % (1, 2), {}, True),
        ("pyproject.toml", PYPROJECT % (1, 1), PYPROJECT % (2, 1), {}, False),
        ("package.json", "{}", '{"dependencies": {"dep": "2"}}', {}, True),
        ("package.json", "{}", '{"scripts": {"lint": "eslint"}}', {}, False),
        ("requirements/prod.txt", "dep==1", "dep==2", {"paths": ["app.py"]}, True),
        ("dev-requirements.txt", "dep==1", "dep==2", {}, True),
        ("prompts/system.txt", "a", "b", {}, False),
        ("prompts/extract_requirements.txt", "List the skills.", "List all skills.", {}, False),
        ("requirements.txt", "dep @ file:one  # for now", "dep @ file:two  # for now", {}, True),
        ("app/db/setup.py", "POOL = 1", "POOL = 2", {}, False),
        ("setup.py", "import setuptools", "import setuptools\nNEEDS = ['dep']", {}, True),
        ("setup.cfg", "[flake8]\nmax-line-length = 88", "[flake8]\nmax-line-length = 99", {}, False),
        ("setup.cfg", "[options]\ninstall_requires =\n  a", "[options]\ninstall_requires =\n  b", {}, True),
        ("go.mod", "a", "b", {}, False),
    ],
)
def test_only_other_packages_for_the_system_need_a_review(project, path, before, after, system, is_reviewed):
    project.config(system)
    project.write(path, before)
    project.commit()
    project.write(path, after)
    with located(project) as (change, _):
        found = list(weakenings(change, None))
    assert [path in each and "system.setup" in each for each in found] == [True] * is_reviewed


@pytest.mark.parametrize(
    ("path", "is_measured"),
    [
        ("requirements/prod.txt", True),
        ("uv.lock", True),
        ("tools/packages.list", True),
        ("web/package.json", False),
    ],
)
def test_what_decides_the_install_is_part_of_the_system_outside_paths_too(project, path, is_measured):
    project.config({"setup": "pip install -r tools/packages.list", "paths": ["app.py"]})
    project.write(path, "dep==1")
    project.commit()
    project.write(path, "dep==2")
    with located(project) as (_, systems):
        assert (systems["base"].fingerprint != systems["head"].fingerprint) is is_measured
        assert (path in systems["head"].files) is is_measured
