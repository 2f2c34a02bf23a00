"""Arguments in, exit code out. Commands import what is heavy only when they run."""

from oloproof_action.cli.app import main

__all__ = ["main"]
