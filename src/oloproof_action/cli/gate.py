"""`run`, `compare` and `scores`: the commands that reach a decision."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from oloproof_action.cli.finish import finish
from oloproof_action.cli.options import (
    DEFAULT_CONFIG,
    ConfigOption,
    EvidenceOption,
    HtmlOption,
    JsonOption,
    MarkdownOption,
    RevealOption,
    StoreOption,
    local_host,
)
from oloproof_action.cli.progress import with_progress
from oloproof_action.errors import ConfigError
from oloproof_action.records import Result, RunState, parse_shard

if TYPE_CHECKING:
    from oloproof_action.pipeline import Request

RerunsOption = Annotated[
    int,
    Option(metavar="K", min=0, max=50, help="Reruns so far: each adds repeats while a rule is undecided."),
]
FreshOption = Annotated[
    bool, Option("--fresh", help="Discard the stored answers, if a provider served garbage.")
]
ShardOption = Annotated[str | None, Option(metavar="I/N", help="Only share I of N; `merge` then decides.")]


def run(
    config: ConfigOption = DEFAULT_CONFIG,
    store: StoreOption = None,
    reruns: RerunsOption = 0,
    fresh: FreshOption = False,
    json: JsonOption = None,
    markdown: MarkdownOption = None,
    html: HtmlOption = None,
    evidence: EvidenceOption = None,
    reveal_holdout: RevealOption = False,
) -> None:
    """Evaluate the working tree alone. Only the rules that need no base apply."""
    from oloproof_action.pipeline import Request

    result = _evaluate(Request(config, store=store, reruns=reruns, fresh=fresh))
    finish(result, json, markdown, html, evidence, reveal_holdout)


def compare(
    base: Annotated[str, Option(metavar="REF", help="The base side is its merge base with the head.")],
    head: Annotated[str | None, Option(metavar="REF", help="The working tree, unless given.")] = None,
    config: ConfigOption = DEFAULT_CONFIG,
    store: StoreOption = None,
    reruns: RerunsOption = 0,
    fresh: FreshOption = False,
    shard: ShardOption = None,
    json: JsonOption = None,
    markdown: MarkdownOption = None,
    html: HtmlOption = None,
    evidence: EvidenceOption = None,
    reveal_holdout: RevealOption = False,
) -> None:
    """Evaluate the base and the head, pair their cases, and decide."""
    from oloproof_action.pipeline import Request

    if not base or head == "":
        raise ConfigError("--base and --head each take a branch, tag or commit, and one of them is empty.")
    share = parse_shard(shard or "", "--shard")
    result = _evaluate(Request(config, base, head, store, reruns, fresh, share))
    finish(result, json, markdown, html, evidence, reveal_holdout)


def scores(
    base_file: Annotated[Path, Argument(metavar="BASE_FILE")],
    head_file: Annotated[Path, Argument(metavar="HEAD_FILE")],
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
    from oloproof_action import pipeline

    if margin is not None and policy:
        raise ConfigError("give --margin or --policy, not both.")
    if margin is not None and not 0 <= margin < math.inf:
        raise ConfigError("--margin is the drop that you can live with, such as 0.05.")
    if score_range and not -math.inf < score_range[0] < score_range[1] < math.inf:
        raise ConfigError("--range takes the lowest score and then the highest, such as 0 10.")
    given = {file.resolve() for file in (base_file, head_file, policy) if file}
    if clash := next((file for file in (json, markdown, html) if file and file.resolve() in given), None):
        raise ConfigError(f"{clash} is an input, and a report would overwrite it. Choose another name.")
    result = pipeline.scores(base_file, head_file, policy, 0.05 if margin is None else margin, score_range)
    finish(result, json, markdown, html, evidence, reveal_holdout)


def _evaluate(request: "Request") -> Result:
    from oloproof_action import pipeline
    from oloproof_action.evidence import last

    with with_progress(local_host()) as host:
        result = pipeline.evaluate(request, host)
    if result.run_state in (RunState.COMPLETE, RunState.PARTIAL):
        last.keep(result, request.config, request.store)
    return result
