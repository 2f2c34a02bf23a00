"""The `plan` command: what a suite can and cannot decide, known before any call. Pure."""
