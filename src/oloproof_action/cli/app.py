"""The `oloproof-action` command and its subcommands."""

import atexit
import gc
import io
import os
import signal
import sys
import traceback
from typing import Annotated

from typer import Exit, Option, Typer

from oloproof_action.cli import bundles, demo, gate, init, judge, plan, show
from oloproof_action.cli.options import warn
from oloproof_action.errors import CannotRun, ConfigError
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


def github() -> None:
    """The action's entry point. Reads GITHUB_* and INPUT_*."""
    from oloproof_action.github import main

    raise Exit(main(dict(os.environ)))


for command in (
    *(demo.demo, init.init, gate.run, gate.compare, gate.scores, plan.plan, show.show),
    *(bundles.merge, bundles.verify, github),
):
    app.command()(command)
app.add_typer(judge.app, name="judge")


def _shorten_the_run() -> None:
    # A run makes many records and hardly any cycles, so collecting often, or at exit, only costs time.
    gc.set_threshold(1_000_000, 50, 100)
    atexit.register(gc.freeze)
    # Our small arrays need none of NumPy's threads, and our models none of pydantic's plugins.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")


def main() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    _shorten_the_run()
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")  # a narrow locale must not turn a decision into a crash
    try:
        app(prog_name="oloproof-action")
    except ConfigError as error:
        warn(f"Error: {error}")
        sys.exit(2)
    except CannotRun as error:
        warn(f"Error: {error}\n{error.detail}".strip())
        sys.exit(5)
    except Exception:  # Python would exit with 1, which means FAIL
        warn(f"{traceback.format_exc()}oloproof-action itself failed. This says nothing about the change.")
        sys.exit(5)
