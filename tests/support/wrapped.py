"""A repository that has a system, and perhaps another tool's evals, but no suite of ours yet."""

import json

from support.project import Project


def bare(root, files):
    project = Project(root)
    for file in project.root.glob("*.*"):
        if file.is_file():
            file.unlink()
    for path, content in files.items():
        project.write(path, content)
    project.commit("Start")
    return project


def result_of(project, *arguments):
    """The exit code and the JSON result of a deciding command."""
    file = project.root.with_name("result.json")
    done = project.cli(*arguments, "--json", file)
    print(done.stdout, done.stderr)
    return done.returncode, json.loads(file.read_text())
