import random

import pytest
import yaml

from oloproof_action.errors import ConfigError
from oloproof_action.suite.formats.documents import read_config, read_policy
from oloproof_action.suite.formats.yaml_values import parse_yaml

CONFIG = """\
dataset: cases.jsonl
system:
  callable: app:answer
evaluators:
  - type: exact_match
    criterion: label
"""
POLICY = "rules:\n  - {id: floor, metric: label, min: 0.80}\n"
BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [{f'*a{n - 1}, ' * 9}]\n" for n in range(1, 30))


def config(text):
    return read_config(text.encode(), "oloproof.yaml")


def with_system(line):
    return CONFIG.replace("system:\n", f"system:\n  {line}\n")


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        (CONFIG + "replicats: 2\n", 7, "unknown key 'replicats'. Did you mean 'replicates'?"),
        (CONFIG.replace("callable", "calable"), 3, "Did you mean 'callable'?"),
        (CONFIG.replace("criterion", "Criterion"), 6, "Did you mean 'criterion'?"),
        (CONFIG + "    casefld: true\n", 7, "Did you mean 'casefold'?"),
        (CONFIG + "  - {type: json_schema, criterion: b, shema: {}}\n", 7, "Did you mean 'schema'?"),
        (CONFIG + "concurrency: {zzz: 1}\n", 7, "The keys here are system, judge"),
        (CONFIG.replace("exact_match", "exact-match"), 5, "Did you mean 'exact_match'?"),
        (CONFIG.replace("type: exact_match", "field: a"), 5, "'type' is missing"),
        (CONFIG.replace("    criterion: label\n", ""), 5, "'criterion' is missing"),
        (CONFIG + "  - {type: json_schema, criterion: b,\n     schema: 3}\n", 8, "key: value"),
        (CONFIG + "dataset: other.jsonl\n", 7, "'dataset' is already set on line 1"),
        (CONFIG + "replicates: 0\n", 7, "greater than or equal to 1"),
        (CONFIG + "slices: metadata.topic\n", 7, "should be a list"),
        (CONFIG + "expire_days: .nan\n", 7, "should be a number"),
        (CONFIG + "slices: [a, b\nreplicates: 2\n", 7, "not valid YAML"),
        (CONFIG + "slices: [*.md]\n", 7, "YAML"),
        (CONFIG + "project: *other\n", 7, "alias"),
        (CONFIG + "project: !!python/object:os.system x\n", 7, "tag"),
        (CONFIG + "project: {{name}}\n", 7, "in quotes"),
        (CONFIG + 'project: "\\ud800"\n', 7, "not valid YAML"),
        (CONFIG + "project: a\x00\n", 7, "control characters"),
        (CONFIG + "project: ! urgent\n", 7, "as a tag"),
        (CONFIG + "project: " + "[" * 900 + "]" * 900, 7, "levels deep"),
        (CONFIG + "---\nproject: a\n", 8, "second YAML document"),
        (CONFIG.replace("  callable", "\tcallable"), 3, "tabs"),
        (CONFIG + "project: " + "[" * 100_000, 7, "levels deep"),
        (f"```yaml\n{CONFIG}```\n", 1, "copied from Markdown"),
        (CONFIG + "budget: {usd: 1, dollars: 2}\n", 7, "unknown key 'budget.dollars'"),
        (BOMB, 8, "aliases expand"),
        ("", 1, "needs dataset, system and evaluators"),
        ("#" * 1_000_001, None, "over the limit of 1 MB"),
    ],
    ids=lambda value: str(value)[-30:].encode("unicode_escape").decode(),
)
def test_a_fault_names_its_line_and_fix(text, line, words):
    with pytest.raises(ConfigError) as caught:
        config(text)
    assert (caught.value.file, caught.value.line) == ("oloproof.yaml", line)
    assert words in str(caught.value)


@pytest.mark.parametrize("word", ["no", "on", "true", "007", "1.10", "1e3", "2026-01-02", "12:30", "1_000"])
def test_text_stays_text(word):
    system = config(with_system(f"version: {word}\n  env: {{A: {word} }}")).value.system
    assert (system.version, system.env) == (word, {"A": word})


def test_yes_and_no_are_truth_values_where_one_is_meant():
    text = POLICY + "require_validated_evaluators: no\napprovals: {allow_author: yes}\n"
    policy = read_policy(text.encode(), "release.yaml").value
    assert (policy.require_validated_evaluators, policy.approvals.allow_author) == (False, True)
    assert policy.rules[0].min == 0.8


def test_a_file_saved_on_windows_reads_the_same():
    assert config("\ufeff" + CONFIG.replace("\n", "\r\n")).value == config(CONFIG).value


def test_another_encoding_is_named():
    with pytest.raises(ConfigError, match=r"release\.yaml:3: this is not UTF-8"):
        read_policy((POLICY + "# café\n").encode("latin-1"), "release.yaml")


def test_anchors_and_merges():
    text = "rules:\n  - &first {id: a, metric: label, min: 0.5}\n  - {<<: *first, id: b}\n"
    assert [(r.id, r.min) for r in read_policy(text.encode(), "p").value.rules] == [("a", 0.5), ("b", 0.5)]


def test_a_later_error_finds_the_nearest_written_key():
    assert config(CONFIG).error(("evaluators", 0, "criterion"), "x").line == 6
    assert config(CONFIG).error(("evaluators", 0, "field"), "x").line == 5


def test_whatever_pyyaml_writes_is_read_back():
    rng = random.Random(1)

    def value(depth):
        if depth and rng.random() < 0.6:
            parts = [value(depth - 1) for _ in range(rng.randrange(4))]
            return parts if rng.random() < 0.5 else {f"k{n}": part for n, part in enumerate(parts)}
        return rng.choice([None, True, 0, -14, 0.25, "", "no", "007", "1.5", "true", "a: b", "é\nx", "null"])

    for _ in range(300):
        document = {"top": value(4)}
        assert parse_yaml(yaml.safe_dump(document, default_flow_style=rng.random() < 0.5), "f")[0] == document


def test_a_mangled_config_never_crashes():
    rng = random.Random(2)
    original = with_system("http: {url: http://a, artifacts: {a: b}, output_path: x}\n  name: n")
    pieces = ["[", "]", "{", "}", ": ", "- ", "\n", "  ", "true", "&a ", "*a", "null", "<<: ", "1", "'", "? "]
    refused = 0
    for _ in range(1500):
        text = rng.choice([CONFIG, original])
        for _ in range(rng.randint(1, 3)):
            at = rng.randrange(len(text))
            text = text[:at] + rng.choice(pieces) + text[at + rng.randrange(12) :]
        try:
            config(text)
        except ConfigError as error:
            refused += 1
            assert error.line
    assert refused > 1000


def test_an_anchor_may_be_set_again_as_in_two_joined_dumps():
    assert parse_yaml("[&id001 a, *id001, &id001 b, *id001]", "cases.yaml")[0] == ["a", "a", "b", "b"]
