"""What a project's files tell about its dependencies, its keys and the evals that it already has."""

import ast
import csv
import posixpath
import re
import shlex
import shutil
import subprocess
import tomllib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from oloproof_action.errors import ConfigError
from oloproof_action.scaffold.graders import with_graders
from oloproof_action.suite.formats.syntax import parse_yaml
from oloproof_action.suite.targets import module_files
from oloproof_action.values import as_text

_READS_A_KEY = re.compile(r"(?:environ|getenv|env\.)[^\n]{0,8}?\b([A-Z][A-Z0-9_]*_API_KEY)\b")
_PROVIDERS = {"openai": "OPENAI_API_KEY", "anthropic": "ANTHROPIC_API_KEY"}
_USES_A_PROVIDER = re.compile(
    r"^\s*(?:import (?:\w+, )*|from )(?:langchain_)?(openai|anthropic)\b"
    r"|[\s\"'\[](openai|anthropic)[:/][a-z]",  # a model's name, as promptfoo and Inspect write it
    re.MULTILINE,
)


@dataclass(frozen=True)
class Existing:
    """An eval suite in another tool."""

    tool: str
    command: str
    suite_paths: list[str]
    cases: int  # 0 if they cannot be counted
    note: str = ""


@dataclass(frozen=True)
class Survey:
    folder: Path
    files: Sequence[str]  # within the folder
    environ: Mapping[str, str]

    def text(self, name: str) -> str:
        file = self.folder / name
        return file.read_text("utf-8-sig", "replace") if file.is_file() else ""

    @cached_property
    def code(self) -> dict[str, str]:
        return {name: self.text(name) for name in self.files if re.search(r"\.py$|^promptfooconfig", name)}

    def setup(self, existing: Existing | None) -> str | None:
        tool = existing.tool if existing else ""
        steps = []
        if "uv.lock" in self.files:
            steps.append("pip install uv && uv sync --frozen --inexact --no-install-project")
        elif "requirements.txt" in self.files:
            steps.append("pip install -r requirements.txt")
        elif self._has_dependencies():
            steps.append("pip install uv && uv pip install -r pyproject.toml")
        if tool == "promptfoo":
            steps.append("npm install --no-save --ignore-scripts promptfoo")
        elif tool:
            steps.append(f"pip install {'inspect-ai' if tool == 'Inspect' else tool}")
        return " && ".join(steps) or None

    def env(self) -> dict[str, str]:
        """Another tool would not look in src/ for a package that is not installed."""
        return {"PYTHONPATH": "src"} if any(name.startswith("src/") for name in self.code) else {}

    def _has_dependencies(self) -> bool:
        with suppress(tomllib.TOMLDecodeError):
            return bool(tomllib.loads(self.text("pyproject.toml")).get("project", {}).get("dependencies"))
        return False

    def secrets(self) -> list[str]:
        found = {name for text in self.code.values() for name in _READS_A_KEY.findall(text)}
        used = (match for text in self.code.values() for match in _USES_A_PROVIDER.findall(text))
        return sorted(found | {_PROVIDERS["".join(match)] for match in used})

    def input_keys(self, target: str) -> list[str]:
        """The keys that a function reads from its argument; none if it seems to take text."""
        module, _, name = target.partition(":")
        places = module_files(module)
        if not (place := next((place for place in places if (self.folder / place).is_file()), None)):
            raise ConfigError(
                f"--system names the module {module}, but there is no {places[0]} here or in src/."
            )
        with suppress(SyntaxError, ValueError):
            for node in ast.parse(self.text(place)).body:
                if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) and node.name == name:
                    for argument in (node.args.posonlyargs + node.args.args)[:1]:
                        keys = re.findall(rf"\b{argument.arg}(?:\[|\.get\()'(\w+)'", ast.unparse(node))
                        takes_dict = "dict" in ast.unparse(argument).lower()
                        return list(dict.fromkeys(keys)) or ["question"] * takes_dict
        return []

    def existing(self) -> Existing | None:
        found = self._promptfoo() or self._inspect() or self._pytest()
        return found and replace(found, suite_paths=with_graders(found.suite_paths, self.files, self.text))

    def _promptfoo(self) -> Existing | None:
        configs = (name for name in self.code if re.fullmatch(r"promptfooconfig\.(ya?ml|json)", name))
        if not (name := next(configs, None)):
            return None
        config, _ = parse_yaml(self.code[name], name)
        config = config if isinstance(config, dict) else {}
        grading = as_text([config.get(key) for key in ("tests", "defaultTest", "scenarios")])
        named = [
            posixpath.normpath(path) for path in re.findall(r'"(?:file://)?([\w./*-]+\.\w+)[":#]', grading)
        ]
        files = [path for path in dict.fromkeys(named) if path in self.files or ("*" in path and "/" in path)]
        tests = config.get("tests")
        inline = sum(isinstance(test, dict) for test in tests) if isinstance(tests, list) else 0
        note = (
            f"Both sides get the head's {name}, so keep prompts and providers in files of their own. "
            "The action's image has no Node.js, so the workflow evaluates on the runner itself."
        )
        command = f"npx promptfoo eval --config {name} --no-cache --no-write --output {{output}}"
        return Existing("promptfoo", command, [name, *files], inline + self._rows(files), note)

    def _inspect(self) -> Existing | None:
        tasks = [name for name, text in self.code.items() if "inspect_ai" in text and "\n@task" in text]
        if not tasks:
            return None
        name, text = tasks[0], self.code[tasks[0]]
        task = next(iter(re.findall(r"^@task\b.*?^def (\w+)", text, re.MULTILINE | re.DOTALL)), "")
        named = re.findall(r"[\w./-]+\.(?:jsonl?|csv)\b", text)
        near = [posixpath.normpath(posixpath.join(posixpath.dirname(name), path)) for path in named]
        data = [path for path in dict.fromkeys(near) if path in self.files]
        command = (
            f"inspect eval {shlex.quote(f'{name}@{task}')} --no-fail-on-error --display none "
            "--log-dir .inspect-logs; mv .inspect-logs/*.eval {output}"
        )
        note = f"It runs the task {task}. Unless the task names its model, add --model to the command."
        return Existing("Inspect", command, [name, *data], self._rows(data) or text.count("Sample("), note)

    def _pytest(self) -> Existing | None:
        every = [name for name in self.code if re.fullmatch(r"test_.*|.*_test\.py", posixpath.basename(name))]
        tests = [name for name in every if re.search(r"(?<![a-z])eval", name.lower())] or every
        if not tests:
            return None
        # A whole folder where it is plainly the tests' own, so that their data and helpers come along.
        folders = (re.match(r"(.*?/)?(tests?|evals?|evaluations?)(?=/)", name) for name in tests)
        paths = [
            *dict.fromkeys(found[0] if found else name for found, name in zip(folders, tests, strict=True))
        ]
        # Name folders where that picks no other tests, so that tests added later run too.
        inside = [name for name in every if any(name.startswith(f"{path}/") for path in paths)]
        chosen = paths if set(inside) <= set(tests) else tests
        settings = [name for name in ("conftest.py", "pytest.ini") if name in self.files]
        command = f"python -m pytest {shlex.join(chosen)} --junitxml {{output}} --maxfail=0"
        return Existing("pytest", command, [*paths, *settings], self._collected(chosen))

    def _collected(self, tests: list[str]) -> int:
        """Only pytest can count parametrised tests."""
        python = shutil.which("python", path=self.environ.get("PATH")) or "python3"
        command = [python, "-B", "-m", "pytest", "--collect-only", "-p", "no:cacheprovider", *tests]
        environ = {**self.environ, **self.env()}
        with suppress(OSError, subprocess.TimeoutExpired):
            done = subprocess.run(command, cwd=self.folder, env=environ, capture_output=True, timeout=30)
            if found := re.search(rb"(\d+)(?:/\d+)? tests? collected", done.stdout):
                return int(found[1])
        return 0

    def _rows(self, files: list[str]) -> int:
        """The cases in data files, counted low."""
        patterns = {".jsonl": r"^\s*\{", ".yaml": "^- ", ".yml": "^- "}
        return sum(
            max(0, sum(1 for _ in csv.reader(self.text(name).splitlines())) - 1)
            if name.endswith(".csv")
            else len(
                re.findall(patterns.get(posixpath.splitext(name)[1], "(?!)"), self.text(name), re.MULTILINE)
            )
            for name in files
        )
