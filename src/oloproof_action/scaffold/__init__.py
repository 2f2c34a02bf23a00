"""What `init` does: it observes what it can, asks about the rest, and then writes a gate.

`setting_up` has the steps in order. The team's evals are one command: given, read from one of their
`ci_jobs`, or chosen by the `markers` of the `tools` that we know. Its `first_run` shows the `scores`.
Without a command, a `function` is held to a `golden` file.
"""
