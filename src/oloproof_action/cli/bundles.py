"""`merge` and `verify`: the commands that work from evidence bundles, and make no call."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit

from oloproof_action.cli.finish import finish
from oloproof_action.cli.options import (
    EvidenceOption,
    HtmlOption,
    JsonOption,
    MarkdownOption,
    RevealOption,
    warn,
)


def merge(
    folders: Annotated[list[Path], Argument(metavar="DIR...", help="Each shard's --evidence folder.")],
    json: JsonOption = None,
    markdown: MarkdownOption = None,
    html: HtmlOption = None,
    evidence: EvidenceOption = None,
    reveal_holdout: RevealOption = False,
) -> None:
    """Decide from the bundles of all shards."""
    from oloproof_action import bundles

    finish(bundles.merge(folders), json, markdown, html, evidence, reveal_holdout)


def verify(folder: Annotated[Path, Argument(metavar="DIR", help="An --evidence folder.")]) -> None:
    """Check a bundle's hashes and recompute its decision. Exits 0 if it holds, whatever it decided."""
    from oloproof_action import bundles

    result, faults = bundles.verify(folder)
    if faults or result is None:
        warn("\n".join(["This bundle does not hold:", *(f"- {fault}" for fault in faults)]))
        raise Exit(2)
    print(f"Verified: no file was changed, and the evidence gives {result.outcome} ({result.action}).")
