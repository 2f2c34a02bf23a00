"""A file's size is checked before it is read."""

import os
from pathlib import Path

import pytest

from oloproof_action.base.files import read_file
from oloproof_action.base.git import Repository
from oloproof_action.errors import ConfigError
from support.memory import peak_memory_under


@pytest.mark.parametrize("committed", [False, True])
def test_a_file_past_its_limit_is_refused_without_being_read(project, tmp_path_factory, committed):
    project.write("cases.jsonl", "x" * 5_000_000)
    project.commit()
    repository = Repository(project.root, tmp_path_factory.mktemp("git"), project.environ)
    tree = repository.at(repository.resolve("HEAD")) if committed else repository.working_tree()
    refused = pytest.raises(ConfigError, match=r"^cases\.jsonl: this file is over the limit of 4 MB")
    with peak_memory_under(1_000_000), refused:
        tree.read("cases.jsonl", limit=4_000_000)


def test_a_huge_dataset_is_refused_before_git_reads_the_working_tree(project, monkeypatch):
    os.truncate(project.root / "cases.jsonl", 2_000_000_000)  # sparse, so it takes no room
    monkeypatch.delattr(Repository, "working_tree")
    result = project.run()
    assert result.exit_code == 2
    assert result.problem.message.startswith("cases.jsonl: this file is over the limit of 1,000 MB")


def test_a_stream_without_an_end_is_refused():
    with pytest.raises(ConfigError, match="over the limit of 2 MB"):
        read_file(Path("/dev/zero"), limit=2_000_000)
