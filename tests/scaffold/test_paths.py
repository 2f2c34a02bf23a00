import pytest

from oloproof_action.scaffold.findings import findings

MONOREPO = {
    "services/support/app.py": "",
    "libs/core/pyproject.toml": '[project]\nname = "acme-core"\ndependencies = ["acme-text"]',
    "libs/text/pyproject.toml": '[project]\nname = "acme-text"',
    "prompts/search.txt": "",
    "common.py": "",
    "requirements.txt": "",
}


@pytest.mark.parametrize(
    ("files", "shared"),
    [
        ({}, []),
        ({"services/search/app.py": "import common"}, ["common.py"]),
        ({"services/search/app.py": "open('../../prompts/search.txt')"}, ["prompts"]),
        ({"services/search/app.py": "ROOT / 'prompts' / name"}, ["prompts"]),
        ({"services/search/app.py": "from services.support import app"}, ["services/support"]),
        ({"services/search/app.py": "root.joinpath('prompts', name)"}, ["prompts"]),
        ({"services/search/app.py": "open(f'{root}/prompts/{name}')"}, ["prompts"]),
        ({"services/search/settings.yaml": "folder: prompts  # shared"}, ["prompts"]),
        ({"services/search/answer.j2": '{% include "prompts/search.txt" %}'}, ["prompts"]),
        ({"services/search/settings.ini": "folder = prompts"}, ["prompts"]),
        ({"services/search/app.py": "PROMPT = 'You give support with prompts.'"}, []),
        ({"services/search/cases.jsonl": '{"category": "support"}'}, []),
        (
            {"services/search/pyproject.toml": '[project]\ndependencies = ["acme_core>=1"]'},
            ["libs/core", "libs/text"],
        ),
    ],
)
def test_a_service_consists_of_its_folder_and_what_it_uses(surveyed, files, shared):
    files = {**MONOREPO, "services/search/app.py": "", **files}
    paths = surveyed(files, folder="services/search", system="app:answer").paths
    assert list(map(str, paths.taken)) == ["services/search", *shared, "requirements.txt"]


@pytest.mark.parametrize(
    ("root", "manifests"), [("[tool.ruff]", []), ('[tool.uv.workspace]\nmembers = ["*"]', ["pyproject.toml"])]
)
def test_only_a_workspace_needs_the_other_members_manifests(surveyed, root, manifests):
    files = {"pyproject.toml": root, "a/app.py": "", "template/pyproject.toml": "{% if x %}"}
    assert surveyed(files, folder="a", system="app:answer").paths.workspace_manifests == manifests


def test_another_services_data_of_the_same_name_is_not_this_suites(config_for):
    files = {
        "a/test_evals.py": "def test_it(): open('golden.json')",
        "a/golden.json": "",
        "b/golden.json": "",
    }
    assert config_for(files, folder="a").suite_paths == ["test_evals.py", "golden.json"]


def test_a_config_in_a_folder_of_evals_covers_the_system_above_it(config_for):
    config = config_for({"app.py": "", "evals/test_bot.py": "import app\ndef test_it(): ..."}, folder="evals")
    assert config.system.paths[0] == ":/"
    assert config.system.results.command.startswith("(cd .. && python -m pytest evals ")


@pytest.mark.parametrize(
    ("files", "left_out"),
    [
        ({"tests/test_a.py": "", "web/a.spec.ts": ""}, ["tests/**", "*.spec.*"]),
        ({"app.py": "import test_writer", "test_writer.py": ""}, []),
        ({"app.py": "open('tests/examples.json')", "tests/examples.json": ""}, []),
        ({"pyproject.toml": "testpaths = ['tests']", "tests/test_a.py": ""}, ["tests/**"]),
    ],
)
def test_unit_tests_are_left_out_unless_the_system_uses_them(surveyed, files, left_out):
    assert surveyed({"app.py": "", **files}, system="app:answer").paths.unit_tests == left_out


@pytest.mark.parametrize(("requirements", "is_left_out"), [("six", True), ("-e .", False)])
def test_a_package_that_is_built_keeps_its_readme(config_for, requirements, is_left_out):
    config = config_for({"app.py": "", "requirements.txt": requirements}, system="app:answer")
    assert any("README" in path for path in config.system.paths) == is_left_out


@pytest.mark.parametrize(
    ("code", "document", "is_left_out"),
    [
        ("Path('docs').glob('*.md')", "docs", False),
        ("open('./docs/refunds.md')", "docs", False),
        ("glob(f'{HERE}/docs/*.md')", "docs", False),
        ("glob(HERE + '/docs/*')", "docs", False),
        ("HERE.rglob('*.md')", "docs", False),
        ("[name for name in names if name.endswith('.md')]", "README", False),
        ("open('README.md')", "README", False),
        ("area = 2 * side  # see the docs", "docs", True),
        ("HELP = 'https://a.example/docs/'", "docs", True),
    ],
)
def test_documents_are_left_out_aloud_unless_the_code_names_them(
    surveyed, config_for, code, document, is_left_out
):
    files = {"app.py": code, "docs/refunds.md": "", "README.md": ""}
    assert (document in str(config_for(files, system="app:answer").system.paths)) == is_left_out
    assert (document in str(findings(surveyed(files, system="app:answer"))["Left out"])) == is_left_out


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("settings.toml", 'knowledge = "docs"'),
        ("settings.yaml", "folders:\n  - docs\n"),
        (".env.example", "KNOWLEDGE=docs"),
        ("settings.yaml", "folders: [faq, docs]"),
        (".env.example", "FOLDERS=docs,faq"),
        ("index.sh", "python index.py --folder docs"),
        ("package.json", '{"scripts": {"index": "node index.js docs"}}'),
        ("Dockerfile", "COPY docs knowledge"),
        ("index.js", 'glob("**/*.{mdx,md}")'),
    ],
)
def test_documents_that_a_setting_names_are_kept(surveyed, name, text):
    files = {"app.py": "", "docs/refunds.md": "", name: text}
    assert "docs" not in surveyed(files, system="app:answer").documents_left_out
