"""The way in for a function: hold it to the team's golden file, or else to starter cases."""

import math
from collections.abc import Sequence
from dataclasses import replace

from oloproof_action.base.files import read_file
from oloproof_action.base.text import brief, count
from oloproof_action.errors import CannotRun, ConfigError
from oloproof_action.host import Host
from oloproof_action.infer.groups import group_labels
from oloproof_action.records import Case
from oloproof_action.scaffold import checks, golden
from oloproof_action.scaffold.checks import Evaluator
from oloproof_action.scaffold.dialogue import Dialogue
from oloproof_action.scaffold.drafts import Draft, Drafter
from oloproof_action.scaffold.files.release import Gated
from oloproof_action.scaffold.files.starter_cases import DATASET, cases_text
from oloproof_action.scaffold.first_run import first_answers
from oloproof_action.scaffold.function import find_function
from oloproof_action.scaffold.project import File, Project, relative
from oloproof_action.scaffold.request import Destination, Options
from oloproof_action.suite.cases import read_cases
from oloproof_action.suite.suite import Layout

_SAMPLE = 8  # cases, which show the form of a function's answers


def with_a_function(
    place: Destination, options: Options, host: Host, dialogue: Dialogue
) -> tuple[Draft, list[Gated]]:
    project, folder = place.project, place.folder
    function = find_function(project, folder, options.system or "")
    draft = Drafter(project, folder, options.setup, dialogue).for_function(function)
    file = place.file(options.cases, "--cases") if options.cases else folder / DATASET
    columns = {}
    if options.cases:
        columns = golden.map_columns(project, file, function.input_keys, options.columns, dialogue)
    if project.has(file):
        data = read_file(project.root / file, str(file))
    else:
        draft = replace(draft, new_files={file: cases_text(function.input_keys)})
        data = draft.new_files[file].encode()
        dialogue.doubts.append(_about_the_starter_cases(project, folder))
    cases, _ = read_cases({str(file): data}, columns)
    settings = {"dataset": relative(file, folder), "columns": columns, "evaluators": [checks.ONLY_AN_ANSWER]}
    draft = replace(draft, settings=draft.settings | settings)
    expecting = [case for case in cases if case.expected is not None]
    if expecting:
        mapping = "".join(f", {key} from {name}" for key, name in columns.items())
        dialogue.took.append(f"the cases in {file}{mapping}")
        draft.settings["evaluators"] = _evaluators(place.layout(draft), expecting, host, dialogue)
    elif options.cases:
        raise ConfigError("no case has a right answer. Name their column: --columns expected=NAME", str(file))
    independent = len(set(group_labels(expecting or cases)))
    return draft, [Gated(evaluator["criterion"], independent) for evaluator in draft.settings["evaluators"]]


def _evaluators(layout: Layout, cases: Sequence[Case], host: Host, dialogue: Dialogue) -> list[Evaluator]:
    """Return the evaluators that fit the function's answers to a few of the cases."""
    sample = cases[:: math.ceil(len(cases) / _SAMPLE)]
    expectations = [case.expected for case in cases]
    unseen = checks.unseen_evaluators(expectations)
    dialogue.say(f"Calling the function on {count(len(sample), 'case')}, to see how it answers.")
    try:
        answers = first_answers(layout, [case.input for case in sample], host)
    except CannotRun as error:
        dialogue.doubts.append(f"how the function answers, so check `evaluators`. {error}\n{error.detail}")
        return unseen
    pairs = [(answer, sample[position].expected) for position, answer in answers.items()]
    evaluators = checks.evaluators_for(pairs, expectations)
    if not evaluators:
        answer, right = pairs[0]
        dialogue.doubts.append(
            f"how to check an answer such as {brief(answer)} against {brief(right)}. No case will pass, and "
            "every change will need a review, until `evaluators` has one that can, such as a judge."
        )
    return evaluators or unseen


def _about_the_starter_cases(project: Project, folder: File) -> str:
    text = (
        f"what a right answer is: the starter cases in {DATASET} check only that there is one. "
        "Before you merge, put in your own with an `expected`, and an evaluator that reads it."
    )
    for file in golden.golden_files(project, folder)[:1]:
        text += f" Or delete the new files, and add --cases {file}."
    return text
