import pytest

from oloproof_action.errors import ConfigError
from oloproof_action.scaffold.toolchain import IMAGE_PYTHON
from support.tools import ROOT

APP = {"app.py": "def answer(question): ..."}
PYTEST = {"evals/test_bot.py": "def test_it(): ..."}
VITEST = {"evals/bot.test.ts": 'import { test } from "vitest"'}
PROJECT = '[project]\nname = "bot"\ndependencies = ["six"]\n'
HAS_VITEST = '{"devDependencies": {"vitest": "*"}}'
UV_SYNC = "uv sync --no-install-project --frozen"
POETRY = "pip install uv && uv tool run poetry install --no-root --no-interaction"


def inside(folder, files):
    return {f"{folder}/{path}": text for path, text in files.items()}


@pytest.mark.parametrize(
    ("files", "setup"),
    [
        ({}, None),
        ({"requirements.txt": "six", "requirements-dev.txt": "ruff"}, "pip install -r requirements.txt"),
        ({"pyproject.toml": PROJECT}, "pip install uv && uv pip install -r pyproject.toml"),
        ({"pyproject.toml": "[tool.ruff]", "setup.py": "import setuptools"}, "pip install -e ."),
        ({"pyproject.toml": PROJECT, "uv.lock": "", "requirements.txt": ""}, UV_SYNC),
        (
            {"pyproject.toml": '[tool.uv.workspace]\nmembers = ["libs/*"]', "uv.lock": ""},
            f"{UV_SYNC} --all-packages",
        ),
        ({"pyproject.toml": '[tool.poetry.dependencies]\nsix = "^1"'}, POETRY),
        ({"pyproject.toml": PROJECT, "poetry.lock": ""}, POETRY),
    ],
)
def test_a_functions_setup_uses_the_projects_installer(config_for, files, setup):
    assert config_for(APP | files, system="app:answer").system.setup == setup


@pytest.mark.parametrize(
    ("files", "setup"),
    [
        (PYTEST, "pip install pytest"),
        (
            PYTEST | {"evals/requirements.txt": ""},
            "pip install -r evals/requirements.txt && pip install pytest",
        ),
        (
            PYTEST | {"Pipfile": ""},
            "pip install uv && uv tool run pipenv install --dev && uv pip install pytest",
        ),
        (
            PYTEST | {"requirements.txt": "", "evals/requirements.txt": "", "requirements-docs.txt": ""},
            "pip install -r requirements.txt -r evals/requirements.txt && pip install pytest",
        ),
        (
            PYTEST
            | {"pyproject.toml": f"{PROJECT}[dependency-groups]\nevals = []\ndocs = []", "uv.lock": ""},
            f"{UV_SYNC} --group=evals && uv pip install pytest",
        ),
        (
            PYTEST | {"pyproject.toml": "[tool.poetry.group.test]\noptional = true"},
            f"{POETRY} --with=test && uv pip install pytest",
        ),
        (
            inside("api", PYTEST | {"requirements.txt": ""}),
            "(cd api && pip install -r requirements.txt && pip install pytest)",
        ),
        (
            inside("apps/bot", PYTEST | {"pyproject.toml": PROJECT})
            | {"pyproject.toml": '[tool.uv.workspace]\nmembers = ["apps/*"]', "uv.lock": ""},
            f"(cd apps/bot && {UV_SYNC} && uv pip install pytest)",
        ),
        (VITEST | {"package.json": HAS_VITEST}, "npm install"),
        (VITEST | {"package.json": HAS_VITEST, "package-lock.json": "{}"}, "npm ci"),
        (inside("web", VITEST | {"package.json": HAS_VITEST}) | {"package-lock.json": "{}"}, "npm ci"),
        (
            VITEST | {"package.json": HAS_VITEST, "pnpm-lock.yaml": "lockfileVersion: '6.0'"},
            "npx --yes pnpm@8 install --frozen-lockfile",
        ),
        (
            {
                "promptfooconfig.yaml": "prompts: [hi]",
                "package.json": '{"packageManager": "pnpm@9.1.0+sha", "dependencies": {"promptfoo": "1"}}',
                "pnpm-lock.yaml": "",
            },
            "npx --yes pnpm@9.1.0 install --frozen-lockfile",
        ),
        (
            {"promptfooconfig.yaml": "prompts: [hi]", "requirements.txt": ""},
            "npm install --no-save promptfoo",
        ),
        (
            {"promptfooconfig.yaml": "providers: [file://bot.py]", "bot.py": "", "requirements.txt": ""},
            "pip install -r requirements.txt && npm install --no-save promptfoo",
        ),
    ],
)
def test_a_tools_setup_also_installs_what_its_tests_need(config_for, files, setup):
    assert config_for(files).system.setup == setup


def test_a_missing_uv_is_installed_outside_the_virtualenv_that_it_may_replace(config_for):
    config = config_for(PYTEST | {"pyproject.toml": PROJECT, "uv.lock": ""}, environ={"PATH": ""})
    assert config.system.setup.startswith("pip install --target .uv uv && .uv/bin/uv sync")


@pytest.mark.parametrize("manifest", ["environment.yml", "yarn.lock"])
def test_an_unknown_installer_is_named(drafted, dialogue, manifest):
    drafted(APP | {manifest: ""}, system="app:answer")
    assert manifest in dialogue.doubts[0]


def test_a_manifest_that_cannot_be_read_is_named(drafted):
    with pytest.raises(ConfigError, match=r"pyproject\.toml: .*line 1"):
        drafted(APP | {"pyproject.toml": "[project\n"}, system="app:answer")


@pytest.mark.parametrize(
    ("file", "text", "python"),
    [
        (".python-version", "3.10\n", "3.10"),
        (".python-version", "\ufeff# ours\r\ncpython@3.12.4\r\n", "3.12.4"),
        (".python-version", "3.13.2", "3.13.2"),
        (".tool-versions", "nodejs 22.1.0\npython 3.11.9\n", "3.11.9"),
        ("pyproject.toml", '[project]\nrequires-python = ">=3.10"', "3.13"),
        ("pyproject.toml", '[project]\nrequires-python = "==3.10.*"', "3.10"),
        ("pyproject.toml", '[project]\nrequires-python = ">=3.10, <3.13"', "3.12"),
        ("pyproject.toml", '[project]\nrequires-python = "~=3.11.2"', "3.11"),
        ("pyproject.toml", '[project]\nrequires-python = "==3.12.3"', "3.12.3"),
        ("pyproject.toml", '[project]\nrequires-python = ">=3.14"', "3.14"),
        ("pyproject.toml", '[tool.poetry.dependencies]\npython = "^3.10"', "3.13"),
        ("pyproject.toml", '[tool.poetry.dependencies]\npython = "~3.10"', "3.10"),
        ("pyproject.toml", '[tool.poetry.dependencies]\npython = "3.11"', "3.11"),
        ("pyproject.toml", '[tool.poetry.dependencies]\npython = ">=3.9 <3.12"', "3.11"),
        ("pyproject.toml", '[tool.poetry.dependencies]\npython = "~2.7 || ~3.9"', "3.9"),
        ("pyproject.toml", '[tool.poetry.dependencies]\npython = "*"', "3.13"),
    ],
)
def test_the_container_is_chosen_only_if_its_python_will_do(drafted, file, text, python):
    toolchain = drafted(APP | {file: text}, system="app:answer").toolchain
    assert toolchain.python == python
    assert toolchain.fits_the_image == python.startswith("3.13")


@pytest.mark.parametrize(
    ("files", "node"),
    [
        ({}, "24"),
        ({".nvmrc": "v22.3.0\n"}, "22.3.0"),
        ({"package.json": '{"engines": {"node": "22.x"}}'}, "22.x"),
    ],
)
def test_node_never_fits_the_container(drafted, files, node):
    toolchain = drafted(VITEST | files).toolchain
    assert (toolchain.node, toolchain.python, toolchain.fits_the_image) == (node, None, False)


def test_the_images_python_is_the_dockerfiles():
    assert f"python:{IMAGE_PYTHON}-slim" in (ROOT / "Dockerfile").read_text()
