"""`judge export` and `judge validate`: measure a judge against people's labels."""

import os
import shlex
from pathlib import Path

from typer import Exit

from oloproof_action import bundles, outputs
from oloproof_action.base.text import count
from oloproof_action.cli.printing import local_host, show
from oloproof_action.errors import ConfigError
from oloproof_action.measure.judge.export import draw_sample
from oloproof_action.measure.judge.scorecard import scorecard, shortfall
from oloproof_action.measure.judge.validation import find_judge, record_of, try_judge
from oloproof_action.resources import open_resources
from oloproof_action.suite.suite import working_suite
from oloproof_action.suite.validation import validation_of


def export(criterion: str | None, size: int, seed: int | None, config: Path, store: Path | None) -> None:
    with working_suite(config, local_host()) as suite:
        judge = find_judge(suite, criterion)
        measured = bundles.last_result(config, store).evidence.measurements
        sample = draw_sample(judge, measured, size, seed)
    is_pairwise = judge.spec.declared().pairwise
    if not sample.added:
        fix = "Holdout cases are never exported. Add cases, or compare another change, and export again."
        lacking = "pair of differing answers" if is_pairwise else "output"
        raise ConfigError(f"The last comparison has no {lacking} left to label. {fix}")
    path = suite.tree.root / suite.locate(judge.spec.labels_file)
    for name, content in sample.images.items():
        outputs.save_bytes(suite.tree.root / name, content)
    outputs.save(path, sample.table, "utf-8-sig")  # without the mark, Excel garbles accents

    added = count(sample.added, "pair" if is_pairwise else "output")
    where = os.path.relpath(path)
    show(f"Added {added} to {where}, in random order, with neither their side nor the judge's verdict.")
    if sample.suspects:
        show(f"{sample.suspects} of them were chosen as likely failures, without asking the judge.")
    if sample.images:
        show("The images that they name are in the folder beside it. Commit those too.")
    show(
        f"\n{judge.rubric.wording}\n",
        f"Fill in the label column with {judge.rubric.choices}.",
        "A second person, if there is one, fills in second_label without looking at label.",
        f"Then run: oloproof-action judge validate --criterion {shlex.quote(judge.spec.criterion)}",
    )


def validate(criterion: str | None, config: Path, store: Path | None) -> None:
    host = local_host()
    with working_suite(config, host) as suite:
        judge = find_judge(suite, criterion)
        with open_resources(suite, host, store) as resources:
            trial = try_judge(judge, resources)
    record = record_of(judge, trial)
    path = suite.tree.root / suite.locate(judge.spec.validation_file)
    outputs.save(path, record.model_dump_json(indent=2) + "\n")

    validation = validation_of(record, suite.policy.lower_is_better(judge.spec.criterion))
    show(*scorecard(judge, trial, validation), "")
    problem = shortfall(trial, validation, suite.policy)
    if problem:
        show(f"Not validated. {problem}")
        raise Exit(4)
    show(f"The judge clears the policy's bar. Commit {os.path.relpath(path)} with the labels beside it.")
