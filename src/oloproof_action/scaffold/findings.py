"""Says what a survey took, what it left out and what it could not tell, so that no guess is silent."""

from collections.abc import Iterable, Iterator

from oloproof_action.base.text import some
from oloproof_action.scaffold.project import ROOT, File
from oloproof_action.scaffold.survey import Survey
from oloproof_action.scaffold.toolchain import IMAGE_PYTHON, Toolchain
from oloproof_action.scaffold.tools import TOOL_NAMES

_MOST_NAMES = 8


def findings(survey: Survey) -> dict[str, list[str]]:
    """The sentences under each heading."""
    return {
        "Took": list(_taken(survey)),
        "Left out": list(_left_out(survey)),
        "Could not tell": list(_doubts(survey)),
    }


def _taken(survey: Survey) -> Iterator[str]:
    if survey.function:
        yield f"the function {survey.function.target}, in {survey.function.file}"
    if evals := survey.evals:
        yield f"the {evals.tool} suite in {_some(evals.choices())}, to run on both sides"
        yield f"the files that grade: {_some(evals.suite_paths())}"
        if own_copy := evals.own_copy():
            yield f"each side's own copy of {_some(own_copy)}, for the prompt or the model in it"
    for install in survey.installs:
        if install.read_from:
            yield f"dependencies by {install.installer}, from {_some(install.read_from)}"
    if survey.paths.taken != [ROOT]:
        yield f"the system's files: {_some(survey.paths.taken)}"
    yield from _toolchain(survey.toolchain)
    variables = survey.variables
    names = [*variables.secrets, *variables.optional_secrets, *variables.env]
    if names:
        sources = ", ".join([*map(str, variables.read_from), "the code"])
        yield f"variables that {sources} or its SDKs name: {', '.join(names)}"


def _toolchain(toolchain: Toolchain) -> Iterator[str]:
    for language, version in (("Python", toolchain.python), ("Node.js", toolchain.node)):
        if version and version.read_from:
            yield f"{language} {version.number} on GitHub, going by {version.read_from}"
        elif version:
            yield f"{language} {version.number} on GitHub, since the project names no version"
    if toolchain.fits_the_image:
        yield f"the action's container, which has Python {IMAGE_PYTHON} and no compiler"
    else:
        yield f"the runner itself, since the container has only Python {IMAGE_PYTHON}"


def _left_out(survey: Survey) -> Iterator[str]:
    for suite in survey.other_suites:
        yield f"{_some(suite.choices())} ({suite.tool}). If these are your evals, use --tests PATH."
    if survey.paths.unit_tests:
        yield f"unit tests, from the system's files: {', '.join(survey.paths.unit_tests)}"
    if survey.documents_left_out:
        yield f"documents that the system does not seem to read: {', '.join(survey.documents_left_out)}"
    if survey.paths.others:
        yield f"what the system does not seem to use: {_some(survey.paths.others)}"
    if survey.variables.left_out:
        yield f"variables that are the machine's or GitHub's: {', '.join(survey.variables.left_out)}"


def _doubts(survey: Survey) -> Iterator[str]:
    if not survey.function and not survey.evals:
        yield (
            f"what your system is: there are no evals for any of {TOOL_NAMES}. The config has a stand-in. "
            "To start again, delete the new files, and use --system MODULE:FUNCTION or --tests PATH."
        )
        return
    if survey.evals:
        yield from survey.evals.doubts()
        if survey.evals.plain_part() is None and not survey.was_chosen:
            yield "whether these tests are evals. They are the only ones; if not, start again with --system."
    if survey.other_manifests:
        yield f"how to install from {_some(survey.other_manifests)}. Check `setup` in the config."
    elif not any(install.read_from for install in survey.installs):
        yield "what the system depends on, since no file lists it. Add any packages to `setup` in the config."


def _some(paths: Iterable[File | str]) -> str:
    return some([str(path) for path in paths], _MOST_NAMES)
