"""A project's two systems, located but not run."""

from contextlib import contextmanager

from oloproof_action.change.change import read_change
from oloproof_action.suite.suite import open_repository
from oloproof_action.systems.systems import locate_systems


@contextmanager
def located(project, base="main"):
    with open_repository(project.root / "oloproof.yaml", project.host) as (repository, path):
        change = read_change(repository, path, base, None)
        yield change, locate_systems(change, project.host)
