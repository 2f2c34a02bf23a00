"""The command line: arguments in, exit code out.

`commands` declares each command, and imports the module that does its work only when it runs.
"""

import atexit
import gc
import io
import os
import signal
import sys
import traceback

from oloproof_action.cli.commands import app
from oloproof_action.cli.printing import warn
from oloproof_action.errors import CannotRun, ConfigError


def main() -> None:
    """Run one command, and turn its errors into exit codes."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if signal.getsignal(signal.SIGHUP) is not signal.SIG_IGN:  # as it is under nohup
        signal.signal(signal.SIGHUP, signal.default_int_handler)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # NumPy's idle threads would spin
    gc.set_threshold(1_000_000)  # a large suite makes millions of records, and hardly any cycles
    atexit.register(gc.freeze)  # nor need they be searched for cycles on the way out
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
