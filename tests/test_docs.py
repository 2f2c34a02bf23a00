"""The manual's examples run, and its links lead somewhere."""

import re
import shlex
from pathlib import Path

import pytest
import yaml

from oloproof_action.cli.commands import app
from oloproof_action.suite.cases import read_cases
from oloproof_action.suite.config import Config
from oloproof_action.suite.formats.documents import read_config, read_policy
from oloproof_action.suite.policy import Policy

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *sorted(ROOT.glob("examples/*/README.md"))]


def blocks(language, start="", pages=PAGES):
    pattern = re.compile(rf"^```{language}\n({re.escape(start)}.*?)^```", re.DOTALL | re.MULTILINE)
    found = [(page, text) for page in pages for text in pattern.findall(page.read_text(encoding="utf-8"))]
    assert found
    return [pytest.param(text, id=f"{page.stem}-{number}") for number, (page, text) in enumerate(found)]


@pytest.mark.parametrize("example", blocks("yaml", "# oloproof.yaml"))
def test_config_examples_are_valid(example):
    written = yaml.safe_load(example)
    rest = {"system": {"callable": "app:answer"}}
    if "results" not in written.get("system", {}):
        rest |= {"dataset": "cases.jsonl", "evaluators": [{"type": "exact_match", "criterion": "label"}]}
    filled = example + "".join(yaml.safe_dump({key: rest[key]}) for key in rest.keys() - written.keys())
    assert read_config(filled.encode(), "oloproof.yaml").notices == []


@pytest.mark.parametrize("example", blocks("yaml", "# release.yaml"))
def test_policy_examples_are_valid(example):
    rules = "" if "rules" in yaml.safe_load(example) else "rules: [{id: floor, metric: label, min: 0.5}]"
    assert read_policy((example + rules).encode(), "release.yaml").notices == []


@pytest.mark.parametrize("example", blocks("json", '{"id"'))
def test_case_examples_are_valid(example):
    cases, notices = read_cases({"cases.jsonl": example.encode()})
    assert (len(cases), notices) == (example.count("\n"), [])


@pytest.mark.heavy
@pytest.mark.parametrize(
    "example", blocks("sh", "oloproof-action compare --base main --shard", [ROOT / "docs" / "evidence.md"])
)
def test_the_shards_example_runs(project, example):
    project.commit()
    project.behave(touched=[1])
    done = [project.cli(*shlex.split(line)[1:]) for line in example.splitlines()]
    assert [each.returncode for each in done] == [0, 0, 0] and done[-1].stdout.startswith("PASS")


@pytest.mark.parametrize("example", blocks("python", "import oloproof_action"))
def test_the_python_example_runs(project, example, monkeypatch, capsys):
    project.commit()
    project.behave(wrong=range(30))
    monkeypatch.chdir(project.root)
    exec(example)
    assert capsys.readouterr().out.startswith("COMPLETE FAIL BLOCK 1\nno-regression FAIL")


@pytest.mark.parametrize("page", ["README.md", "docs/github.md"])
def test_the_manual_shows_the_real_workflow(page):
    assert (ROOT / "examples/workflows/basic.yml").read_text() in (ROOT / page).read_text(encoding="utf-8")


def test_the_readme_lists_every_page():
    table = (ROOT / "README.md").read_text(encoding="utf-8").partition("\n## Manual\n")[2]
    assert [page.name for page in ROOT.glob("docs/*.md") if f"(docs/{page.name})" not in table] == []


def test_the_reference_has_every_command_and_key():
    reference = (ROOT / "docs/reference.md").read_text(encoding="utf-8")
    names = [*(command.callback.__name__ for command in app.registered_commands), *Config.model_fields]
    names += Policy.model_fields
    assert [name for name in names if f"`{name}" not in reference] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in headings]
