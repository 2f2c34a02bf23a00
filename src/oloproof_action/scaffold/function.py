"""The function that `--system` names: its file, and the input that it takes."""

import ast
import re
from dataclasses import dataclass

from oloproof_action.errors import ConfigError
from oloproof_action.scaffold.project import File, Project
from oloproof_action.suite import targets


@dataclass(frozen=True)
class FoundFunction:
    target: str
    file: File
    input_keys: list[str]  # none if it seems to take a text


def find_function(project: Project, folder: File, target: str) -> FoundFunction:
    if not targets.is_target(target):
        raise ConfigError(f"write --system {targets.HOW}.")
    module, _, name = target.partition(":")
    places = targets.module_files(module)
    for start in (folder, File()):
        for place in places:
            if (project.root / start / place).is_file():
                return FoundFunction(target, start / place, _input_keys(project.text(start / place), name))
    raise ConfigError(f"--system names the module {module}, but there is no {places[0]} here or in src/.")


def _input_keys(source: str, name: str) -> list[str]:
    try:
        module = ast.parse(source)
    except (SyntaxError, ValueError):
        return []  # the first run will report it
    for node in module.body:
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) and node.name == name:
            return _keys_of(node)
    return []


def _keys_of(function: ast.FunctionDef | ast.AsyncFunctionDef) -> list[str]:
    """The parameters that a function needs if there are several, or else the keys that it reads."""
    parameters = function.args.posonlyargs + function.args.args
    required = parameters[: len(parameters) - len(function.args.defaults)]
    if len(required) > 1:
        return [parameter.arg for parameter in required]
    if not parameters:
        return []
    first = parameters[0]
    keys = re.findall(rf"\b{first.arg}(?:\[|\.get\()'(\w+)'", ast.unparse(function))
    if not keys and "dict" in ast.unparse(first).lower():
        return ["question"]
    return list(dict.fromkeys(keys))
