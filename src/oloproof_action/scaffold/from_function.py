"""The way in for a function: hold it to the team's own cases, with an evaluator for every expectation."""

import ast
import json
import math
import re
from collections import defaultdict

from oloproof_action.base.text import count
from oloproof_action.base.values import Json, dig
from oloproof_action.errors import CannotRun, ConfigError
from oloproof_action.records import Case
from oloproof_action.scaffold import checks, drafts, golden
from oloproof_action.scaffold.dialogue import Dialogue
from oloproof_action.scaffold.drafts import Draft
from oloproof_action.scaffold.first_run import first_answers
from oloproof_action.scaffold.policy import Score, independent
from oloproof_action.scaffold.project import ROOT, File, Project, relative
from oloproof_action.scaffold.variables import withheld_tokens
from oloproof_action.suite import targets
from oloproof_action.suite.cases import read_cases

_SAMPLE = 8  # cases, which show the form of a function's answers
_FACTS = "facts"  # the key that one evaluator checks together with `forbidden`
_UNTIL_ANSWERS_ARE_SEEN = {"type": "contains", "criterion": "correct"}
_STARTER_FILE = "cases.jsonl"
_STARTER_QUESTION = "Do you ship to Portugal?"


def with_a_function(project: Project, target: str, dialogue: Dialogue) -> Draft:
    module = _module_of(project, target)
    input_keys = _input_keys(project.text(module), target.partition(":")[2])
    file = project.folder / _STARTER_FILE
    if dialogue.options.cases:
        file = project.named(dialogue.options.cases, "--cases")
    elif not project.has(file):
        return _with_a_starter_case(project, target, module, input_keys, dialogue)
    columns = golden.map_columns(project, file, input_keys, dialogue)
    cases, _ = read_cases({str(file): project.read(file)}, columns)
    by_key = _by_expectation(list(cases))
    if not by_key:
        raise ConfigError("no case has a right answer. Name their column: --columns expected=NAME", str(file))

    draft = drafts.for_function(project, target, module, dialogue)
    mapping = "".join(f", {key} from {name}" for key, name in columns.items())
    dialogue.took.append(f"the cases in {file}{mapping}")
    draft.settings |= {"dataset": relative(file, project.folder), "columns": columns}
    draft.settings["evaluators"] = [_UNTIL_ANSWERS_ARE_SEEN]
    answers = _sample_answers(project, draft, by_key, dialogue)
    draft.settings["evaluators"] = []
    for key, with_key in by_key.items():
        evaluator = _evaluator(key, with_key, answers, dialogue)
        draft.settings["evaluators"].append(evaluator)
        draft.scores.append(Score(evaluator["criterion"], cases=independent(with_key)))
    return draft


def _with_a_starter_case(
    project: Project, target: str, module: File, input_keys: list[str], dialogue: Dialogue
) -> Draft:
    """Return a gate that has no right answer yet, and so cannot pass a change."""
    draft = drafts.for_function(project, target, module, dialogue)
    draft.settings |= {"dataset": _STARTER_FILE, "evaluators": [_UNTIL_ANSWERS_ARE_SEEN]}
    case = {"id": "starter", "input": dict.fromkeys(input_keys, _STARTER_QUESTION) or _STARTER_QUESTION}
    draft.new_files[project.folder / _STARTER_FILE] = json.dumps(case) + "\n"
    draft.scores.append(Score("correct", has_floor=True))
    example = json.dumps(case | {"expected": "yes"})
    advice = f"Put about 50 cases in {_STARTER_FILE}, one a line, such as {example}."
    if ways := golden.ways_with_a_function(project, target):
        advice += f" Or delete the new files, and run init with {ways[0]}"
    dialogue.left_out.append(f"the right answers, without which no change can pass. {advice}")
    return draft


def _module_of(project: Project, target: str) -> File:
    if not targets.is_target(target):
        raise ConfigError(f"write --system {targets.HOW}.")
    module = target.partition(":")[0]
    places = targets.module_files(module)
    for start in (project.folder, ROOT):
        for place in places:
            if project.has(start / place):
                return start / place
    raise ConfigError(f"--system names the module {module}, but there is no {places[0]} here or in src/.")


def _input_keys(source: str, name: str) -> list[str]:
    """Return the parameters that a function needs if there are several, or else the keys that it reads."""
    try:
        body = ast.parse(source).body
    except (SyntaxError, ValueError):
        return []  # the first run will report it
    for node in body:
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) and node.name == name:
            return _keys_of_function(node)
    return []


def _keys_of_function(function: ast.FunctionDef | ast.AsyncFunctionDef) -> list[str]:
    signature = function.args
    parameters = [parameter.arg for parameter in signature.posonlyargs + signature.args]
    required = parameters[: len(parameters) - len(signature.defaults)]
    if len(required) > 1 or not parameters:
        return required
    keys = re.findall(rf"\b{parameters[0]}(?:\[|\.get\()'(\w+)'", ast.unparse(function))
    if keys:
        return list(dict.fromkeys(keys))
    takes_an_object = "dict" in ast.unparse(signature).partition(",")[0].lower()
    return ["question"] if takes_an_object else []


def _by_expectation(cases: list[Case]) -> dict[str | None, list[Case]]:
    """Return the cases that have each key of an expectation. The key is None where no expectation has any."""
    by_key: dict[str | None, list[Case]] = defaultdict(list)
    for case in cases:
        if isinstance(case.expected, dict):
            keys = [_FACTS if key == "forbidden" else key for key in case.expected]
            for key in dict.fromkeys(keys):
                by_key[key].append(case)
    if by_key:
        return by_key
    expecting = [case for case in cases if case.expected not in (None, {})]
    return {None: expecting} if expecting else {}


def _sample_answers(
    project: Project, draft: Draft, by_key: dict[str | None, list[Case]], dialogue: Dialogue
) -> dict[str, Json]:
    """Return the function's answers by case id, for a few of the cases that have each key."""
    sample: dict[str, Json] = {}
    for_each_key = math.ceil(_SAMPLE / len(by_key))
    for cases in by_key.values():
        for case in cases[:: math.ceil(len(cases) / for_each_key)]:
            sample[case.id] = case.input
    dialogue.say(f"Calling the function on {count(len(sample), 'case')}, to see how it answers.")
    try:
        answers = first_answers(draft.layout(project), list(sample.values()), project.host)
    except CannotRun as error:
        why = f"{error}\n{error.detail}".strip() + withheld_tokens(project)
        dialogue.doubts.append(f"how the function answers, so check `evaluators`. {why}")
        return {}
    ids = list(sample)
    return {ids[position]: answer for position, answer in answers.items()}


def _evaluator(key: str | None, cases: list[Case], answers: dict[str, Json], dialogue: Dialogue) -> Json:
    """Return the evaluator of one key of the expectations."""
    criterion = key or "correct"
    if key == _FACTS:
        return {"criterion": key, "type": "facts", "expected_field": key}
    rights = {case.id: dig(case.expected, key) for case in cases}
    pairs = []
    for case_id, right in rights.items():
        if case_id in answers:
            pairs.append((answers[case_id], right))
    expectations = list(rights.values())
    evaluator = checks.fitting_evaluator(pairs, key, expectations)
    if evaluator is None:
        evaluator = checks.likely_evaluator(key, expectations)
        if answers:
            dialogue.doubts.append(
                f"how to check `{criterion}`, since no answer met its expectation. While no case passes, "
                "every change will need a review. Give it an evaluator that can pass, such as a judge."
            )
    keys = {"criterion": criterion, **evaluator, "expected_field": key}
    return {name: value for name, value in keys.items() if value}
