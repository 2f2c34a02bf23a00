"""`show`: one case of the last comparison."""

import sys
from typing import Annotated

from typer import Argument

from oloproof_action.cli.options import (
    DEFAULT_CONFIG,
    ConfigOption,
    RevealOption,
    StoreOption,
    wants_colour,
)


def show(
    case_id: Annotated[str, Argument(metavar="CASE_ID", help="The case's id.")],
    config: ConfigOption = DEFAULT_CONFIG,
    store: StoreOption = None,
    reveal_holdout: RevealOption = False,
) -> None:
    """Show one case of the last comparison. Gives both answers, their judgments and its rules."""
    from oloproof_action import bundles
    from oloproof_action.report import trace

    result = bundles.last_result(config, store)
    print(trace.render(result, case_id, reveal_holdout, wants_colour(sys.stdout)), end="")
