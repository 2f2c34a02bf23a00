"""Options that several commands share, and the local machine as a Host."""

import os
import sys
from pathlib import Path
from typing import Annotated, TextIO

from typer import Option

from oloproof_action.host import Host
from oloproof_action.wording import inert

DEFAULT_CONFIG = Path("oloproof.yaml")

ConfigOption = Annotated[Path, Option("--config", metavar="FILE", help="The suite's config.")]
StoreOption = Annotated[
    Path | None,
    Option("--store", metavar="DIR", help="Where answers are kept; .oloproof-action beside the config."),
]
RevealOption = Annotated[bool, Option("--reveal-holdout", help="Show holdout cases too.")]
JsonOption = Annotated[Path | None, Option("--json", metavar="FILE", help="Write the result as JSON.")]
MarkdownOption = Annotated[Path | None, Option("--markdown", metavar="FILE", help="Write the comment.")]
HtmlOption = Annotated[Path | None, Option("--html", metavar="FILE", help="Write the report on every case.")]
EvidenceOption = Annotated[Path | None, Option("--evidence", metavar="DIR", help="Write an evidence bundle.")]


def local_host() -> Host:
    return Host(dict(os.environ), log=warn)


def wants_colour(stream: TextIO) -> bool:
    return stream.isatty() and not os.environ.get("NO_COLOR")


def warn(message: str) -> None:
    print(inert(message), file=sys.stderr)
