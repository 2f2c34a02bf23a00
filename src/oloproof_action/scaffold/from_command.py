"""The way in for evals that a team already has: find their command, run it once, and read what it wrote."""

import fnmatch
from collections.abc import Iterator

from oloproof_action.base.text import count, some
from oloproof_action.errors import CannotRun, Cause, ConfigError
from oloproof_action.importers.rows import OVERALL
from oloproof_action.records import Failure, Origin
from oloproof_action.sandbox.processes import ending
from oloproof_action.scaffold import drafts, tools
from oloproof_action.scaffold.ci_jobs import NO_STEP, steps_that_run_evals
from oloproof_action.scaffold.dialogue import Dialogue
from oloproof_action.scaffold.drafts import Draft
from oloproof_action.scaffold.first_run import FirstRun, run_once
from oloproof_action.scaffold.golden import ways_with_a_function
from oloproof_action.scaffold.markers import find_command
from oloproof_action.scaffold.paths import less_what_is_written
from oloproof_action.scaffold.policy import Score
from oloproof_action.scaffold.project import File, Project, has_word
from oloproof_action.scaffold.results import OUTPUT, Results, find_results, pattern_of
from oloproof_action.scaffold.toolchain import NODE_PROGRAMS
from oloproof_action.scaffold.variables import withheld_tokens
from oloproof_action.systems.runners.tools import early_stop

HOW_TO_EXPORT = "From a .env file: set -a; . ./.env; set +a"
SCORES_UNSEEN = (
    "which scores there are, so only the tool's own verdict has a rule. "
    "`rehearse` will give the rule to add for any other score."
)

_HOW_TO_WRITE_RESULTS = (
    "\nIf it has a flag for a file of results, add that to the command, with {output} as the file. "
    "If its file names cases in another way, give --id COLUMN. Or else have it end with:\n"
)
_LINES_IN_PYTHON = """\
    import json
    with open("results.jsonl", "w") as file:
        for case in results:  # your own list, with one entry for each case
            print(json.dumps({"id": case["id"], "passed": case["passed"]}), file=file)"""
_LINES_IN_NODE = """\
    import { writeFileSync } from "node:fs";
    // `results` is your own list, with one entry for each case.
    writeFileSync("results.json", JSON.stringify(results.map(({ id, passed }) => ({ id, passed }))));"""


class _EvalsAtFault(CannotRun):
    """The evals are of no use, and no key, package or provider that this machine lacks explains that."""


def with_a_command(project: Project, dialogue: Dialogue) -> Draft:
    draft, evals = draft_of_evals(project, dialogue)
    dialogue.say(f"Running `{evals.command}` once, in a checkout of its own.")
    try:
        run = run_once(draft.layout(project), draft.new_files, project.host)
        results = _usable_results(project, draft, evals.tool, run, dialogue)
        _take(project, draft, run, results, dialogue)
    except CannotRun as error:
        if isinstance(error, _EvalsAtFault) and run.code is not None and evals.second_try:
            dialogue.say("That gave no usable results. Its paths may start beside its config.")
            dialogue.start_again(evals.second_try)
            return with_a_command(project, dialogue)
        advice = f" {HOW_TO_EXPORT}" if error.reason is Cause.MISSING_SECRETS else ""
        why = f"{error}{advice}\n{error.detail}".strip() + withheld_tokens(project)
        # A tool's own verdict on a case can be gated on unseen. That of pydantic-evals leaves scores out.
        has_a_verdict = evals.tool not in (tools.SCRIPT, tools.PYDANTIC_EVALS)
        if isinstance(error, _EvalsAtFault) or dialogue.options.command or not has_a_verdict:
            raise ConfigError(f"nothing was written. {why}") from None
        dialogue.doubts.append(f"{SCORES_UNSEEN} {why}")
        draft.scores = [Score(OVERALL)]
    return draft


def draft_of_evals(project: Project, dialogue: Dialogue) -> tuple[Draft, tools.Evals]:
    """Return the draft as far as the project's files tell it, and what its command runs."""
    tests = [project.named(path, "--tests") for path in dialogue.options.tests]
    steps = list(steps_that_run_evals(project))
    command = dialogue.options.command or find_command(project, steps, tests, dialogue)
    if "${{" in command:
        raise ConfigError(f"only GitHub can fill in `{command}`. Give it as --command, with its values.")
    step = next((step for step in steps if step.command == command), NO_STEP)
    evals = tools.read_command(project, command)
    is_our_guess = step is NO_STEP and not dialogue.options.command
    if evals.tool is tools.PROMPTFOO and is_our_guess:
        config = evals.named[0]
        if config.parent != evals.folder:
            evals.second_try = project.run_in(config.parent, tools.promptfoo_command(config.name))
    source = "" if step is NO_STEP else f", from {step.workflow}"
    dialogue.took.append(f"the command `{evals.command}`{source}")
    return drafts.for_evals(project, evals, step, tests, dialogue), evals


def _usable_results(
    project: Project, draft: Draft, tool: tools.KnownTool, run: FirstRun, dialogue: Dialogue
) -> Results:
    """Return the results of a first run. Raise CannotRun, with the cause, if no gate can rest on them."""
    printed = f"\nIt ended by printing:\n{run.printed}" if run.printed else ""
    if run.code is None:
        raise _EvalsAtFault(f"The command ran out of time. Give it longer with --timeout SECONDS.{printed}")
    ended = f"The command {ending(run.code)}"
    stop = early_stop(run.code, run.printed)
    if stop or run.code < 0:
        raise _refusal(project, draft, f"{ended} before it had run every case.{printed}", stop)

    results = find_results(project, run, dialogue)
    dialogue.check_answered()
    if results is None:
        written = [str(file) for file in run.written]
        wrote = f"wrote only {some(written, 5)}" if written else "wrote no file"
        why = f"{ended}, and {wrote}. A gate needs each case's id and score.{printed}"
        if tool is tools.SCRIPT:
            in_node = has_word(draft.results["command"], NODE_PROGRAMS)
            why += _HOW_TO_WRITE_RESULTS + (_LINES_IN_NODE if in_node else _LINES_IN_PYTHON)
            why += "".join(f"\nOr leave the script aside: {way}" for way in ways_with_a_function(project))
        raise _refusal(project, draft, why, None)
    if all(score.is_at_worst for score in results.scores):
        failures = (judgment.failure for judgment in results.run.judgments if judgment.failure)
        failure = next(failures, None)
        cause = f" The first error is: {failure.message}" if failure else printed
        raise _refusal(project, draft, f"Every case fails already, so none could get worse.{cause}", failure)
    return results


def _refusal(project: Project, draft: Draft, why: str, failure: Failure | None) -> CannotRun:
    """Return the error that blames the evals, unless they had none of their keys or no provider."""
    system = draft.settings["system"]
    secrets = system["secrets"] + system["optional_secrets"]
    set_here = [name for name, value in project.host.environ.items() if value]
    has_no_key = secrets and not any(fnmatch.filter(set_here, secret) for secret in secrets)
    if has_no_key or (failure and failure.origin is Origin.PROVIDER):
        return CannotRun(why)
    return _EvalsAtFault(why)


def _take(project: Project, draft: Draft, run: FirstRun, results: Results, dialogue: Dialogue) -> None:
    """Add to the draft where its results are and how to read them. What the run writes does not grade."""
    columns = results.columns
    patterns = [File(pattern) for pattern in results.patterns if pattern != OUTPUT]
    files = project.from_config(patterns)
    draft.scores = results.scores
    keys = {
        "file": files[0] if len(files) == 1 else files,
        "rows": columns.rows,
        "id": columns.ids[0] if len(columns.ids) == 1 else columns.ids,
        "score": columns.scores,
        "optional": columns.optional,
        "passing": columns.passing,
        "range": {score.name: score.range for score in results.scores if score.range != (0, 1)},
    }
    draft.results.update(keys)
    written = {file: pattern_of(project, file) for file in run.written}
    draft.settings["suite_paths"] = less_what_is_written(project, draft.settings["suite_paths"], written)
    dialogue.took += _described(results)


def _described(results: Results) -> Iterator[str]:
    where = " and ".join(results.patterns)
    if results.columns.rows:
        where += f", under `{results.columns.rows}`"
    if results.columns.ids:
        where += f", named by {' and '.join(results.columns.ids)}"
    yield f"{count(len(results.run.cases), 'case')} from {where}"
    for score in results.scores:
        low, high = score.range
        better = "lower" if score.lower_is_better else "higher"
        scale = f"from {low:g} to {high:g}; {better} is better"
        if score.passing:
            scale = f"which passes if it is {' or '.join(score.passing)}"
        yield f"the score {score.name} of {count(score.cases, 'case')}, {scale}"
