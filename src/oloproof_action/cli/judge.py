"""`judge export` and `judge validate`: measure a judge against people's labels."""

import os
from typing import Annotated

from typer import Exit, Option, Typer

from oloproof_action.cli.options import DEFAULT_CONFIG, ConfigOption, StoreOption, local_host
from oloproof_action.errors import ConfigError
from oloproof_action.wording import inert

app = Typer(help="Measure a judge against people's labels.", no_args_is_help=True)

CriterionOption = Annotated[
    str | None, Option("--criterion", metavar="NAME", help="Which judge, if the suite has several.")
]


@app.command()
def export(
    criterion: CriterionOption = None,
    size: Annotated[int, Option(min=1, help="How many outputs to add.")] = 100,
    seed: Annotated[int | None, Option(help="Makes the sample repeatable.")] = None,
    config: ConfigOption = DEFAULT_CONFIG,
    store: StoreOption = None,
) -> None:
    """Add a random, blind sample of the last comparison's outputs to the CSV that people label."""
    from oloproof_action import bundles, outputs
    from oloproof_action.measure.judge import validation
    from oloproof_action.suite.suite import working_suite

    host = local_host()
    with working_suite(config, host) as suite:
        judge = validation.find_judge(suite, criterion)
        measured = bundles.last_result(config, store).evidence.measurements
        table, added = validation.export(judge, measured, size, seed)
        path = suite.tree.root / suite.locate(judge.spec.labels_file)
    if not added:
        fix = "Holdout cases are never exported. Add cases, or compare another change, and export again."
        raise ConfigError(f"The last comparison has no output left to label. {fix}")
    outputs.save(path, table, "utf-8-sig")  # without the mark, Excel garbles accents
    name = os.path.relpath(path)
    _show(
        f"Added {added} outputs to {name}, in random order, with neither their side nor the judge's verdict.",
        f"\n{judge.rubric.wording}\n",
        f"Fill in the label column with {judge.rubric.choices}.",
        "A second person, if there is one, fills in second_label without looking at label.",
        f"Then run: oloproof-action judge validate --criterion {judge.spec.criterion}",
    )


@app.command()
def validate(
    criterion: CriterionOption = None, config: ConfigOption = DEFAULT_CONFIG, store: StoreOption = None
) -> None:
    """Judge the labelled outputs and record the agreement. Exits 4 if it is below the policy's bar."""
    from oloproof_action import outputs
    from oloproof_action.measure.judge.scorecard import scorecard, shortfall
    from oloproof_action.measure.judge.validation import find_judge, try_judge
    from oloproof_action.observe.resources import open_resources
    from oloproof_action.suite.suite import working_suite

    host = local_host()
    with working_suite(config, host) as suite:
        judge = find_judge(suite, criterion)
        with open_resources(suite, host, store) as resources:
            trial, record = try_judge(judge, resources)
    path = suite.tree.root / suite.locate(judge.spec.validation_file)
    outputs.save(path, record.model_dump_json(indent=2) + "\n")
    name = os.path.relpath(path)
    problem = shortfall(trial, suite.policy)
    done = f"The judge clears the policy's bar. Commit {name} with the labels beside it."
    _show(*scorecard(judge, trial), "", f"Not validated. {problem}" if problem else done)
    raise Exit(4 if problem else 0)


def _show(*lines: str) -> None:
    print(inert("\n".join(lines)))  # outputs and rationales are a model's text
