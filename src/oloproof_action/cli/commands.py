"""Every command, with its arguments and its help.

Each imports the module that does its work only when it runs, so that `--help` loads nothing heavy.
"""

import os
from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Exit, Option, Typer

from oloproof_action.cli.options import (
    DEFAULT_CONFIG,
    ConfigOption,
    EvidenceOption,
    FailedOption,
    FreshOption,
    HtmlOption,
    JsonOption,
    MarkdownOption,
    OnlyOption,
    Reports,
    RerunsOption,
    RevealOption,
    StoreOption,
)
from oloproof_action.errors import ConfigError
from oloproof_action.version import VERSION

app = Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)


def _print_version(asked: bool) -> None:
    if asked:
        print(VERSION)
        raise Exit


@app.callback()
def about(
    version: Annotated[bool, Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Decide whether a change to an AI system may merge, and how sure that is."""


@app.command()
def demo() -> None:
    """Evaluate five pull requests against bundled examples. Needs no key and no network."""
    from oloproof_action.cli import demo

    demo.demo()


@app.command()
def init(
    command: Annotated[
        str | None, Option("--command", metavar="COMMAND", help="What runs your evals. It is run once.")
    ] = None,
    tests: Annotated[
        list[Path] | None, Option(metavar="PATH", help="A file or folder of your evals. May be repeated.")
    ] = None,
    results: Annotated[
        str | None, Option(metavar="FILE[:KEY]", help="Which file has the results, if it writes several.")
    ] = None,
    id: Annotated[list[str] | None, Option(metavar="COLUMN", help="What names a case there.")] = None,
    score: Annotated[
        list[str] | None,
        Option(metavar="COLUMN", help="A score; more is better. COLUMN=WORD if WORD passes."),
    ] = None,
    lower_is_better: Annotated[
        list[str] | None, Option(metavar="COLUMN", help="A score; less is better.")
    ] = None,
    no_score: Annotated[
        list[str] | None, Option("--no-score", metavar="COLUMN", help="Gets no rule.")
    ] = None,
    timeout: Annotated[
        float | None, Option(metavar="SECONDS", min=1, help="How long the command may run; 3600.")
    ] = None,
    system: Annotated[
        str | None, Option(metavar="MODULE:FUNCTION", help="Or your function, such as app:answer.")
    ] = None,
    cases: Annotated[Path | None, Option(metavar="FILE", help="Its inputs and their right answers.")] = None,
    columns: Annotated[
        list[str] | None, Option(metavar="KEY=NAME,...", help="That file's own names, as in input=question.")
    ] = None,
    setup: Annotated[str | None, Option(metavar="COMMAND", help="What installs the dependencies.")] = None,
    action: Annotated[
        str | None, Option(metavar="OWNER/REPO", help="Where this action is hosted, for the workflow.")
    ] = None,
    config: ConfigOption = DEFAULT_CONFIG,
) -> None:
    """Turn your evals into a gate: write its config, its policy and the workflow. Overwrites nothing."""
    from oloproof_action.cli import init

    options = init.Options(
        config=config,
        command=command,
        tests=tests or (),
        results=results,
        id=id or (),
        score=score or (),
        lower_is_better=lower_is_better or (),
        no_score=no_score or (),
        timeout=timeout,
        system=system,
        cases=cases,
        columns=init.parse_columns(columns or ()),
        setup=setup,
        action=action,
    )
    init.init(options)


@app.command()
def rehearse(config: ConfigOption = DEFAULT_CONFIG, store: StoreOption = None) -> None:
    """Show that the gate can fail, how noisy it is and what it will cost. Takes about two passes."""
    from oloproof_action.cli import rehearse

    rehearse.rehearse(config, store)


@app.command()
def run(
    config: ConfigOption = DEFAULT_CONFIG,
    store: StoreOption = None,
    reruns: RerunsOption = 0,
    fresh: FreshOption = False,
    only: OnlyOption = None,
    failed: FailedOption = False,
    json: JsonOption = None,
    markdown: MarkdownOption = None,
    html: HtmlOption = None,
    evidence: EvidenceOption = None,
    reveal_holdout: RevealOption = False,
) -> None:
    """Evaluate the working tree alone. Only the rules that need no base apply."""
    from oloproof_action.cli import deciding
    from oloproof_action.pipeline import Request

    request = Request(config, store=store, reruns=reruns, fresh=fresh)
    reports = Reports(json, markdown, html, evidence, reveal_holdout)
    deciding.evaluate(request, only or (), failed, reports)


@app.command()
def compare(
    base: Annotated[str, Option(metavar="REF", help="The base side is its merge base with the head.")],
    head: Annotated[str | None, Option(metavar="REF", help="The working tree, unless given.")] = None,
    config: ConfigOption = DEFAULT_CONFIG,
    store: StoreOption = None,
    reruns: RerunsOption = 0,
    fresh: FreshOption = False,
    only: OnlyOption = None,
    failed: FailedOption = False,
    env: Annotated[
        list[str] | None, Option(metavar="NAME=VALUE", help="Set this in the head's `env`. May be repeated.")
    ] = None,
    shard: Annotated[
        str | None, Option(metavar="I/N", help="Only share I of N; `merge` then decides.")
    ] = None,
    json: JsonOption = None,
    markdown: MarkdownOption = None,
    html: HtmlOption = None,
    evidence: EvidenceOption = None,
    reveal_holdout: RevealOption = False,
) -> None:
    """Evaluate the base and the head, pair their cases, and decide."""
    from oloproof_action.cli import deciding
    from oloproof_action.pipeline import Request
    from oloproof_action.records import parse_shard

    if "" in (base, head):
        raise ConfigError("--base and --head each take a branch, tag or commit, and one of them is empty.")
    share = parse_shard(shard or "", "--shard")
    head_env = deciding.parse_env(env or ())
    request = Request(config, base, head, store, reruns, fresh, share, head_env=head_env)
    reports = Reports(json, markdown, html, evidence, reveal_holdout)
    deciding.evaluate(request, only or (), failed, reports)


@app.command()
def scores(
    base_file: Annotated[Path, Argument(metavar="BASE_FILE")],
    head_file: Annotated[Path, Argument(metavar="HEAD_FILE")],
    # An option takes one value, so the further ones in `--score a b` arrive as arguments.
    more_scores: Annotated[list[str] | None, Argument(hidden=True, metavar="COLUMN")] = None,
    ids: Annotated[
        list[str] | None, Option("--id", metavar="COLUMN", help="In a wide table, what names each case.")
    ] = None,
    score_columns: Annotated[
        list[str] | None, Option("--score", metavar="COLUMN...", help="In a wide table, the scores.")
    ] = None,
    margin: Annotated[
        float | None, Option(help="The drop you can live with, in the score's units; 0.05 unless given.")
    ] = None,
    policy: Annotated[
        Path | None, Option(metavar="FILE", help="A release.yaml, in place of --margin.")
    ] = None,
    score_range: Annotated[
        tuple[float, float] | None,
        Option("--range", metavar="LOW HIGH", help="Of the scores; 0 1 unless given."),
    ] = None,
    json: JsonOption = None,
    markdown: MarkdownOption = None,
    html: HtmlOption = None,
    evidence: EvidenceOption = None,
    reveal_holdout: RevealOption = False,
) -> None:
    """Decide from two files of results that another tool wrote."""
    from oloproof_action.cli import deciding

    reports = Reports(json, markdown, html, evidence, reveal_holdout)
    if more_scores and not score_columns:
        raise BadParameter(f"scores takes two files, and {more_scores[0]} is a third.")
    score_columns = [*(score_columns or []), *(more_scores or [])]
    deciding.scores(base_file, head_file, margin, policy, score_range, ids or [], score_columns, reports)


@app.command()
def plan(
    config: ConfigOption = DEFAULT_CONFIG,
    drop: Annotated[
        float | None,
        Option(metavar="SIZE", help="Also plan for a head that is this much worse: 0.03 is 3 points."),
    ] = None,
    json: Annotated[Path | None, Option(metavar="FILE", help="Write the plan as JSON.")] = None,
) -> None:
    """Say what this suite can and cannot decide, and review its cases. Makes no calls."""
    from oloproof_action.cli import plan

    plan.plan(config, drop, json)


@app.command()
def show(
    case_id: Annotated[str, Argument(metavar="CASE_ID", help="The case's id.")],
    config: ConfigOption = DEFAULT_CONFIG,
    store: StoreOption = None,
    reveal_holdout: RevealOption = False,
) -> None:
    """Show one case of the last comparison. Gives both answers, their judgments and its rules."""
    from oloproof_action.cli import bundles

    bundles.show(case_id, config, store, reveal_holdout)


@app.command()
def history(
    case_id: Annotated[str | None, Argument(metavar="[CASE_ID]", help="Only this case.")] = None,
    config: ConfigOption = DEFAULT_CONFIG,
    store: StoreOption = None,
    reveal_holdout: RevealOption = False,
) -> None:
    """Show this branch's trend by commit, and the cases that are flaky or fail. Makes no calls."""
    from oloproof_action.cli import history

    history.history(case_id, config, store, reveal_holdout)


@app.command()
def merge(
    folders: Annotated[list[Path], Argument(metavar="DIR...", help="Each shard's --evidence folder.")],
    json: JsonOption = None,
    markdown: MarkdownOption = None,
    html: HtmlOption = None,
    evidence: EvidenceOption = None,
    reveal_holdout: RevealOption = False,
) -> None:
    """Decide from the bundles of all shards."""
    from oloproof_action.cli import deciding

    deciding.merge(folders, Reports(json, markdown, html, evidence, reveal_holdout))


@app.command()
def verify(folder: Annotated[Path, Argument(metavar="DIR", help="An --evidence folder.")]) -> None:
    """Check a bundle's hashes and recompute its decision. Exits 0 if it holds, whatever it decided."""
    from oloproof_action.cli import bundles

    bundles.verify(folder)


@app.command()
def github() -> None:
    """The action's entry point. Reads GITHUB_* and INPUT_*."""
    from oloproof_action import github

    raise Exit(github.main(dict(os.environ)))


cases_app = Typer(help="Grow the suite: add cases, and accept answers.", no_args_is_help=True)
app.add_typer(cases_app, name="cases")


@cases_app.command()
def add(
    file: Annotated[Path, Argument(metavar="FILE", help="A log or a table: JSONL, JSON, YAML, CSV or TSV.")],
    source: Annotated[str, Option(metavar="TEXT", help="Where these came from, kept with each case.")],
    columns: Annotated[
        list[str] | None, Option(metavar="KEY=NAME", help="The file's name for a key, as in input=Question.")
    ] = None,
    sample: Annotated[int | None, Option(metavar="N", min=1, help="Add only N, drawn at random.")] = None,
    seed: Annotated[int, Option(help="Of the sample.")] = 0,
    to: Annotated[
        Path | None, Option(metavar="FILE", help="Which dataset, if the suite has several.")
    ] = None,
    config: ConfigOption = DEFAULT_CONFIG,
) -> None:
    """Append a file's inputs to the dataset. Skips what the suite has, and invents no expectation."""
    from oloproof_action.cli import growing

    growing.add(file, source, columns or (), sample, seed, to, config)


@cases_app.command()
def accept(
    ids: Annotated[list[str], Argument(metavar="ID...")],
    rationale: Annotated[str, Option(metavar="TEXT", help="Why the new answer is right.")],
    policy_version: Annotated[
        str | None, Option(metavar="VERSION", help="Of the business policy that changed.")
    ] = None,
    config: ConfigOption = DEFAULT_CONFIG,
    store: StoreOption = None,
) -> None:
    """Make the head's last answer each case's expectation, and show it. The edit is still reviewed."""
    from oloproof_action.cli import growing

    growing.accept(ids, rationale, policy_version, config, store)


judge_app = Typer(help="Measure a judge against people's labels.", no_args_is_help=True)
app.add_typer(judge_app, name="judge")

CriterionOption = Annotated[
    str | None, Option("--criterion", metavar="NAME", help="Which judge, if the suite has several.")
]


@judge_app.command()
def export(
    criterion: CriterionOption = None,
    size: Annotated[int, Option(min=1, help="How many outputs to add.")] = 100,
    seed: Annotated[int | None, Option(help="Makes the sample repeatable.")] = None,
    config: ConfigOption = DEFAULT_CONFIG,
    store: StoreOption = None,
) -> None:
    """Add a blind sample of the last comparison's outputs to the CSV that people label."""
    from oloproof_action.cli import judge

    judge.export(criterion, size, seed, config, store)


@judge_app.command()
def validate(
    criterion: CriterionOption = None, config: ConfigOption = DEFAULT_CONFIG, store: StoreOption = None
) -> None:
    """Judge the labelled outputs and record the agreement. Exits 4 if it is below the policy's bar."""
    from oloproof_action.cli import judge

    judge.validate(criterion, config, store)
