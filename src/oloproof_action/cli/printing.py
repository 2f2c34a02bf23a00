"""The terminal that a command runs in. What we print may quote the user's files, so it is made inert."""

import os
import sys
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TextIO

from msgspec.structs import replace

from oloproof_action.base.text import inert
from oloproof_action.host import Host

_WIDTH = 120


def say_under(sentences: Mapping[str, Sequence[str]]) -> None:
    """Print each heading that has sentences, and then its sentences."""
    for heading, listed in sentences.items():
        if listed:
            print(f"\n{heading}")
        for sentence in listed:
            say(sentence, "  - ")


def say(text: str, mark: str = "") -> None:
    indent = " " * len(mark)
    first, *quoted = text.splitlines()
    wrapped = textwrap.fill(
        mark + first, _WIDTH, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False
    )
    indented = [indent + line for line in quoted]
    print(inert("\n".join([wrapped, *indented])), flush=True)


def show(*lines: str) -> None:
    print(inert("\n".join(lines)))


def wants_colour(stream: TextIO) -> bool:
    return stream.isatty() and not os.environ.get("NO_COLOR")


def warn(message: str) -> None:
    print(inert(message), file=sys.stderr)


def local_host() -> Host:
    return Host(dict(os.environ), log=warn)


@contextmanager
def host_with_progress() -> Iterator[Host]:
    """Yield the local host, with a progress bar for each side and each judge if a terminal can show it."""
    if not sys.stderr.isatty():
        yield local_host()
        return
    from rich.console import Console  # slow to import, and of no use in CI
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TaskID, TextColumn, TimeRemainingColumn

    name = TextColumn("{task.description}", markup=False)
    columns = name, BarColumn(), MofNCompleteColumn(), TimeRemainingColumn()
    tasks: dict[str, TaskID] = {}
    with Progress(*columns, console=Console(stderr=True), transient=True) as bars:

        def advance(task: str, done: int, total: int) -> None:
            if task not in tasks:
                tasks[task] = bars.add_task(task)
            bars.update(tasks[task], completed=done, total=total)

        yield replace(local_host(), progress=advance)
