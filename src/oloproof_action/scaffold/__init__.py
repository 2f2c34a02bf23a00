"""What `init` does, in two halves.

`survey` reads a project: its evals (`tools/`), its dependencies (`installers/`), its `variables` and the
`paths` of its system. `gate` then writes the `files/`, and says what is left to do.
"""
