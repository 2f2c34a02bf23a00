"""The way in for evals that a team already has: find their command, run it once, and read what it wrote."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import replace
from fnmatch import fnmatch

from oloproof_action.base.text import count, some
from oloproof_action.base.values import Json
from oloproof_action.errors import CannotRun, Cause, ConfigError
from oloproof_action.host import Host
from oloproof_action.importers.rows import OVERALL
from oloproof_action.infer.groups import group_labels
from oloproof_action.scaffold.ci_jobs import CiStep, steps_that_run_evals
from oloproof_action.scaffold.dialogue import Dialogue, with_options
from oloproof_action.scaffold.drafts import Draft, Drafter
from oloproof_action.scaffold.files.release import Gated
from oloproof_action.scaffold.first_run import FirstRun, run_once
from oloproof_action.scaffold.golden import golden_files
from oloproof_action.scaffold.markers import Candidate, candidates
from oloproof_action.scaffold.project import File, Project, relative, resolve, upwards
from oloproof_action.scaffold.request import Destination, Options
from oloproof_action.scaffold.results import Results, find_results, pattern_of
from oloproof_action.scaffold.tools import PYDANTIC_EVALS, read_command

HOW_TO_EXPORT = "From a .env file: set -a; . ./.env; set +a"

_LINES_IN_PYTHON = """\
    import json
    with open("results.jsonl", "w") as file:
        for case in results:  # your own list, with one entry for each case
            print(json.dumps({"id": case["id"], "passed": case["passed"]}), file=file)"""
_LINES_IN_NODE = """\
    import { writeFileSync } from "node:fs";
    // `results` is your own list, with one entry for each case.
    writeFileSync("results.json", JSON.stringify(results.map(({ id, passed }) => ({ id, passed }))));"""


def with_a_command(
    place: Destination, options: Options, host: Host, dialogue: Dialogue
) -> tuple[Draft, list[Gated]]:
    project, folder = place.project, place.folder
    tests = [place.file(path, "--tests") for path in options.tests]
    steps = steps_that_run_evals(project, folder)
    tasks = [path.name for path in options.tests if not path.exists()]
    command = options.command or find_command(project, folder, steps, tests, tasks, dialogue)
    if "${{" in command:
        raise ConfigError(
            f"only GitHub can fill in `{command}`. Give it as --command, with the values written out."
        )
    step = next((step for step in steps if step.command == command), None)
    evals = read_command(project, folder, command)
    source = f", from {step.workflow}" if step else ""
    dialogue.took.append(f"the command `{evals.command}`{source}")
    draft = Drafter(project, folder, options.setup, dialogue).for_evals(evals, step, tests, options.timeout)

    # A known tool's own verdict on a case can be gated on unseen. That of pydantic-evals leaves scores out.
    may_go_unseen = evals.tool not in (None, PYDANTIC_EVALS) and not options.command and not step
    try:
        draft, results = _observed(place, draft, command, options, host, dialogue)
    except CannotRun as error:
        advice = f" {HOW_TO_EXPORT}" if error.reason is Cause.MISSING_SECRETS else ""
        why = f"{error}{advice}\n{error.detail}".strip()
        if not may_go_unseen:
            raise ConfigError(f"nothing was written. {why}") from None
        dialogue.doubts.append(f"which scores there are, so only the tool's own verdict has a rule. {why}")
        return draft, [Gated(OVERALL)]
    dialogue.took += _described(results)
    return draft, _gated(results)


def _observed(
    place: Destination, draft: Draft, command: str, options: Options, host: Host, dialogue: Dialogue
) -> tuple[Draft, Results]:
    """Return the draft with what a run of its command shows. Raise CannotRun if the run is of no use."""
    dialogue.say(f"Running `{command}` once, in a checkout of its own, to see what it writes.")
    run = run_once(place.layout(with_any_file(draft)), draft.new_files, host)
    results = None
    if run.is_complete:
        results = find_results(place.project, run, options.results, options.named, dialogue)
    dialogue.check_answered()
    why = _why_unusable(place.project, place.folder, command, run, results)
    if why or results is None:
        raise CannotRun(why)
    return _with_results(place.project, place.folder, draft, run, results), results


def _gated(results: Results) -> list[Gated]:
    applying = [judgment for judgment in results.run.judgments if judgment.applies]
    gated = []
    for score in results.scores:
        scored = {judgment.case_id for judgment in applying if judgment.criterion == score.name}
        cases = [case for case in results.run.cases if case.id in scored]
        gated.append(Gated(score.name, len(set(group_labels(cases))), score.range, score.lower_is_better))
    return gated


def find_command(
    project: Project,
    folder: File,
    steps: Sequence[CiStep],
    tests: Sequence[File],
    tasks: Sequence[str],
    dialogue: Dialogue,
) -> str:
    """Return the command of the team's own job, or else of the one tool whose marker is there, or ask."""
    files = project.within(*tests) if tests else _not_yet_gated(project, folder)
    found = candidates(project, folder, files, are_chosen=bool(tests))
    if tasks:
        found = [each for each in found if each.command.endswith(tuple(tasks))]
    of_jobs = [Candidate(step.command, str(step.workflow)) for step in steps if not tests]
    of_jobs = [each for each in of_jobs if not each.command.startswith("cd ../")]  # another service's
    plain = of_jobs or [each for each in found if each.is_plain]
    if not plain and len(found) == 1 and found[0].source != "a script":
        dialogue.doubts.append("whether these tests are evals. They are the only ones.")
        plain = found
    likely = [each for each in (*of_jobs, *found) if each.is_plain or each.source == "a script"]
    everything = {each.command: each.source for each in likely or found}
    options = [f"--command {shlex.quote(command)}  ({source})" for command, source in everything.items()]
    if len(plain) == 1:
        scripts = [each for each in found if each.source == "a script" and not of_jobs]
        dialogue.left_out += [
            f"`{each.command}`. If that runs your evals, give it as --command." for each in scripts
        ]
        return plain[0].command
    if options and dialogue.prompt:
        return list(everything)[dialogue.prompt("Which command runs your evals?", options)]
    options += _ways_with_a_function(project, folder) or [
        "--system MODULE:FUNCTION  (if you have no cases yet)"
    ]
    if not everything:
        options.insert(0, "--command COMMAND  (whatever runs your evals)")
    why = (
        "there are several suites of evals, and a config runs one"
        if plain
        else "no known tool's evals are here"
    )
    raise ConfigError(with_options(f"{why}. Nothing was written. Run init again with one of these:", options))


def _why_unusable(
    project: Project, folder: File, command: str, run: FirstRun, results: Results | None
) -> str:
    """Return why a first run cannot be gated on, with the fix, or nothing if it can."""
    printed = f"\nIt ended by printing:\n{run.printed}" if run.printed else ""
    if not run.is_complete:
        fix = " Give it longer with --timeout SECONDS." if "time" in run.ending else ""
        return f"`{command}` {run.ending} before it had run every case.{fix}{printed}"
    if results is None:
        wrote = (
            f"wrote only {some([str(file) for file in run.written], 5)}" if run.written else "wrote no file"
        )
        in_python = {"node", "npm", "npx", "tsx"}.isdisjoint(command.split())
        lines = _LINES_IN_PYTHON if in_python else _LINES_IN_NODE
        return "\n".join(
            [
                f"`{command}` {run.ending}, and {wrote}. A gate needs each case's id and score.{printed}",
                "If it has a flag for a file of results, add that to the command, with {output} as the file. "
                "If its file names cases in another way, give --id COLUMN. Or else have it end with:",
                lines,
                *(f"Or leave the script aside: {way}" for way in _ways_with_a_function(project, folder)),
            ]
        )
    judgments = results.run.judgments
    failure = next((each.failure for each in judgments if each.failure), None)
    cause = f" The first error is: {failure.message}" if failure else printed
    worst = {score.name: score.range[score.lower_is_better] for score in results.scores}
    if all(each.score in (None, worst.get(each.criterion, each.score)) for each in judgments):
        return f"every case of `{command}` fails already, so no change could make it worse.{cause}"
    return ""


def with_any_file(draft: Draft) -> Draft:
    """Return the draft as a config that is valid before anyone knows where the command writes."""
    return _with_results_keys(draft, {"file": "**"})


def _with_results_keys(draft: Draft, keys: Mapping[str, Json]) -> Draft:
    system = draft.settings["system"]
    return replace(
        draft, settings=draft.settings | {"system": system | {"results": system["results"] | keys}}
    )


def _with_results(project: Project, folder: File, draft: Draft, run: FirstRun, results: Results) -> Draft:
    """Return the draft with where its results are. What the run writes does not grade."""
    ranges = {score.name: score.range for score in results.scores if score.range != (0, 1)}
    found = {
        "file": _one_or_all([relative(File(pattern), folder) for pattern in results.patterns]),
        "rows": results.columns.rows,
        "id": _one_or_all(results.columns.ids),
        "score": list(results.columns.scores),
        "range": ranges,
    }
    suite_paths = draft.settings["suite_paths"]
    grading = [resolve(folder, path) for path in suite_paths if not path.startswith(":")]
    # A pattern such as evals/*.json is not excluded if that would hide edits to evals/golden.json.
    text = project.texts(file for file in project.within(*grading) if file not in run.written)
    named = [file for file in project.within(*grading) if file.name in text and file not in run.written]
    cases = golden_files(project, folder)
    excluded = []
    for file in run.written:
        pattern = pattern_of(project, file)
        is_needed = any(
            fnmatch(str(other), pattern) for other in (*named, *cases) if other not in run.written
        )
        if not set(grading).isdisjoint(upwards(file)) and not is_needed:
            excluded.append(f":(exclude,glob){relative(File(pattern), folder)}")
    written = [relative(file, folder) for file in run.written]
    suite_paths = [path for path in suite_paths if path not in written] + list(dict.fromkeys(excluded))
    return _with_results_keys(replace(draft, settings=draft.settings | {"suite_paths": suite_paths}), found)


def _described(results: Results) -> list[str]:
    """Return what was taken from a first run, in words."""
    where = " and ".join(results.patterns) or "{output}"
    if results.columns.rows:
        where += f", under `{results.columns.rows}`"
    if results.columns.ids:
        where += f", named by {' and '.join(results.columns.ids)}"
    taken = [f"{count(len(results.run.cases), 'case')} from {where}"]
    for score in results.scores:
        better = "lower" if score.lower_is_better else "higher"
        taken.append(
            f"the score {score.name}, from {score.range[0]:g} to {score.range[1]:g}; {better} is better"
        )
    return taken


def _one_or_all(names: Sequence[str]) -> Json:
    return names[0] if len(names) == 1 else list(names)


def _ways_with_a_function(project: Project, folder: File) -> list[str]:
    files = [shlex.quote(str(file)) for file in golden_files(project, folder)]
    return [f"--system MODULE:FUNCTION --cases {file}" for file in files[:3]]


def _not_yet_gated(project: Project, folder: File) -> list[File]:
    """Return the files in the config's folder, less those of suites further down and of hidden folders."""
    files = project.within(folder)
    gated = {file.parent for file in files if file.name == "oloproof.yaml"} - {folder}
    hidden = {above for above in project.folders if above.name.startswith(".")} - set(upwards(folder))
    left_out = gated | hidden
    return [file for file in files if left_out.isdisjoint(file.parents)]
