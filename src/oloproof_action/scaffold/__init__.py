"""What `init` does: it observes what it can, asks about the rest, and then writes a gate.

`setting_up` has the steps in order, and there are two ways in. `from_command` takes the team's evals as one
command: given, read from their `ci_jobs`, or chosen by the `markers` of the `tools` that we know. The
command's `first_run` shows the `results` and their `scores`. `from_function` holds a function to a `golden`
file. Both fill in one of the `drafts`, from which the config, the `policy` and the `workflows` are written.
"""
