import pytest

from oloproof_action.errors import ConfigError
from oloproof_action.suite.formats.documents import read_config, read_policy

THEIRS = """\
version: 1
project: example
export_key: {fingerprint: "sha256:00", keyed: [raw_inputs]}
dataset: data/cases.jsonl
slices: [metadata.topic, first_tool, "trajectory_length:4,8"]
min_slice_support: 4
evaluators:
  - {type: exact_match, criterion: label, field: label}
system:
  name: support
  version: "1"
  callable: app:answer
  config: {}
  code_paths: [prompts]
"""
RULES = "rules: [{id: a, metric: label, min: 0.8}]\n"


def config(text):
    return read_config(text.encode(), "oloproof.yaml")


def test_idle_keys_give_one_notice():
    document = config(THEIRS)
    (notice,) = document.notices
    assert all(key in notice for key in ("export_key", "min_slice_support", "system.config", "first_tool"))
    assert document.value.slices == ["metadata.topic"]
    assert document.value.system.paths == []  # every file counts, so those in code_paths do


def test_strip_defaults_as_in_the_package_that_the_file_was_written_for():
    assert config(THEIRS).value.evaluators[0].strip
    assert not config(THEIRS.replace("  name: support\n", "")).value.evaluators[0].strip
    assert not config(THEIRS.replace("field: label", "strip: false")).value.evaluators[0].strip


def test_code_paths_join_declared_paths():
    assert config(THEIRS + "  paths: [app.py]\n").value.system.paths == ["app.py", "prompts"]


def test_http_artifacts_lie_outside_the_answer():
    http = "http: {url: 'http://a/', output_path: result, timeout_s: 5, artifacts: {retrieval/v1: found}}"
    value = config(THEIRS.replace("callable: app:answer", http)).value
    assert (value.system.timeout_s, value.system.http.output_path) == (5, None)
    assert list(value.system.artifacts.values()) == ["found"]
    assert (value.evaluators[0].field, value.evaluators[0].expected_field) == ("result.label", "label")


@pytest.mark.parametrize(
    ("text", "line", "feature"),
    [
        (THEIRS.replace("callable: app:answer", "rag: {object: app:Rag}"), 12, "rag"),
        (THEIRS.replace("exact_match", "agent_no_tool_loop"), 8, "agent_no_tool_loop"),
        (THEIRS + "metrics: [{id: a, type: every_replicate}]\n", 15, "every_replicate"),
        (THEIRS.replace("exact_match", "recall") + "  records: [retrieval/v1]\n", 15, "current_case()"),
    ],
    ids=range(4),
)
def test_a_lacking_feature_is_named(text, line, feature):
    with pytest.raises(ConfigError) as caught:
        config(text)
    assert caught.value.line == line
    assert f"{feature} is a feature of the oloproof package" in str(caught.value)


def test_policy():
    idle = "allow_approximate_methods: true\nrequire_approval: false\nfamilies: [{id: f, rules: [a]}]\n"
    document = read_policy((RULES + idle).encode(), "release.yaml")
    assert document.value == read_policy(RULES.encode(), "release.yaml").value
    (notice,) = document.notices
    assert "allow_approximate_methods" in notice and "Holm" in notice


def test_a_required_approval_is_never_dropped():
    with pytest.raises(ConfigError, match=r"release\.yaml:2: require_approval .*requires_manual_review"):
        read_policy((RULES + "require_approval: true\n").encode(), "release.yaml")
