"""The command line: arguments in, exit code out.

`commands` declares each command, and imports the module that does its work only when it runs.
"""

from oloproof_action.cli.app import main

__all__ = ["main"]
