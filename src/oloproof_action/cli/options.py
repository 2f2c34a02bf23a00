"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from msgspec import Struct
from typer import Option

DEFAULT_CONFIG = Path("oloproof.yaml")

ConfigOption = Annotated[Path, Option("--config", metavar="FILE", help="The suite's config.")]
StoreOption = Annotated[
    Path | None,
    Option("--store", metavar="DIR", help="Where answers are kept; .oloproof-action beside the config."),
]
RerunsOption = Annotated[
    int,
    Option(metavar="K", min=0, max=50, help="Reruns so far: each adds repeats while a rule is undecided."),
]
FreshOption = Annotated[
    bool, Option("--fresh", help="Discard the stored answers, if a provider served garbage.")
]
OnlyOption = Annotated[
    list[str] | None,
    Option("--only", metavar="CASES", help="A trial of these: ids, patterns or KEY=VALUE. Decides nothing."),
]
FailedOption = Annotated[
    bool, Option("--failed", help="A trial of what failed or broke in the last full result.")
]
RevealOption = Annotated[bool, Option("--reveal-holdout", help="Show holdout cases too.")]
JsonOption = Annotated[Path | None, Option("--json", metavar="FILE", help="Write the result as JSON.")]
MarkdownOption = Annotated[Path | None, Option("--markdown", metavar="FILE", help="Write the comment.")]
HtmlOption = Annotated[Path | None, Option("--html", metavar="FILE", help="Write the report on every case.")]
EvidenceOption = Annotated[Path | None, Option("--evidence", metavar="DIR", help="Write an evidence bundle.")]


class Reports(Struct, frozen=True):
    """The files that a deciding command was asked to write."""

    json: Path | None
    markdown: Path | None
    html: Path | None
    evidence: Path | None
    reveal_holdout: bool
