"""A new config's settings, for a command or for a function. Nothing is run or written here."""

from msgspec import Struct

from oloproof_action.base.text import some
from oloproof_action.base.values import Json
from oloproof_action.scaffold import installers, tools
from oloproof_action.scaffold.ci_jobs import CiStep, from_the_repository
from oloproof_action.scaffold.dialogue import Dialogue
from oloproof_action.scaffold.paths import not_the_system, suite_files
from oloproof_action.scaffold.policy import Score
from oloproof_action.scaffold.project import JAVASCRIPT, ROOT, File, Project, has_word, relative
from oloproof_action.scaffold.saver import SAVER_TEXT
from oloproof_action.scaffold.toolchain import NODE_PROGRAMS, PYTHON_PROGRAMS, Toolchain, toolchain_for
from oloproof_action.scaffold.tools import Evals
from oloproof_action.scaffold.variables import find_variables, providers_in
from oloproof_action.scaffold.writer import quoted
from oloproof_action.suite.formats.documents import read_config
from oloproof_action.suite.suite import Layout

_INSPECTS_SDKS = {"OpenAI": "openai", "Anthropic": "anthropic", "Gemini": "google-genai"}
_COMMENTS = {
    "file": "Where the command writes its results. Only what a run itself wrote is read.",
    "optional": "These scores apply only to the cases that have them.",
    "passing": "These words pass, and any other fails.",
    "own_copy": "These may also hold the prompt or the model, so each side runs its own copy.",
    "replay": "A request that the model has already answered gets that reply, and costs nothing.",
    "optional_secrets": "These are passed on if they are set.",
    "paths": "The files that the system consists of. It sees no others, and a change to them costs no calls.",
    "suite_paths": "The files that grade. The head's copy judges both sides, and an edit needs a review.",
}


class Draft(Struct):
    """All that a gate's files are written from."""

    settings: dict[str, Json]
    toolchain: Toolchain
    new_files: dict[File, str] = {}  # that the config needs, with their texts
    expressions: dict[str, str] = {}  # by which the team's job sets variables
    scores: list[Score] = []

    @property
    def results(self) -> Json:
        return self.settings["system"]["results"]

    def layout(self, project: Project) -> Layout:
        config = read_config(config_text(self.settings).encode(), project.config).value
        return Layout(project.tree, project.config, config)


def config_text(settings: dict[str, Json], indent: str = "") -> str:
    """Return the settings as YAML, with a comment on each key that needs one. Empty ones are left out."""
    text = ""
    for key, value in settings.items():
        if value in (None, [], {}, ()):
            continue
        if key in _COMMENTS:
            text += f"{indent}# {_COMMENTS[key]}\n"
        if key in ("system", "results", "env"):
            text += f"{indent}{key}:\n{config_text(value, indent + '  ')}"
        elif key in ("paths", "evaluators"):
            text += f"{indent}{key}:\n"
            for item in value:
                text += f"{indent}  - {quoted(item)}\n"
        else:
            text += f"{indent}{key}: {quoted(value)}\n"
    return text


def for_function(project: Project, target: str, file: File, dialogue: Dialogue) -> Draft:
    home = tools.home_of(project, file)
    dialogue.took.append(f"the function {target}, in {file}")
    installs = installers.for_python(project, project.folder, [], is_for_evals=False)
    setup = _setup(project, home, installs, dialogue)
    variables = find_variables(project, home, project.text(file), of_job={}, of_tool=[])
    system = {"callable": target, "setup": setup or None} | variables
    toolchain = toolchain_for(project, home, setup)._replace(node=None)
    return Draft(_settings(project, system, dialogue), toolchain)


def for_evals(project: Project, evals: Evals, step: CiStep, tests: list[File], dialogue: Dialogue) -> Draft:
    suite = suite_files(project, evals, tests)
    files = project.within(*suite.paths)
    home = tools.home_of(project, (evals.named or files)[0])
    text = project.texts(files)
    in_python, in_node = _languages(evals, files, text)

    # The install steps of the team's job come first, and then our own for a language that those leave out.
    installs = list(step.installs)
    of_the_job = " ".join(step.installs)
    if in_python and not has_word(of_the_job, PYTHON_PROGRAMS):
        installs += installers.for_python(project, home, _python_packages(evals, text), is_for_evals=True)
    if in_node and not has_word(of_the_job, NODE_PROGRAMS):
        package = evals.tool.node_package
        packages = [] if f"{package}@" in evals.command else package.split()
        place = evals.named[0] if evals.named else evals.folder
        installs += installers.for_node(project, place, packages)
    setup = _setup(project, home, installs, dialogue)

    results = {
        "command": evals.command,
        "file": None if "{output}" in evals.command else "**",  # until a run shows where it writes
        "timeout_s": dialogue.options.timeout,
        "own_copy": project.from_config(suite.own_copy),
    }
    variables = find_variables(project, home, text, step.env, evals.tool.grader_key.split())
    variables["env"] = dict(evals.tool.env) | variables["env"]
    if in_python:
        variables["env"].setdefault("PYTHONPATH", _python_path(project, home, evals.folder))
    settings = _settings(project, {"results": results, "setup": setup or None} | variables, dialogue)
    grading = project.from_config(suite.paths)
    dialogue.took.append(f"the files that grade: {some(grading, 8)}")
    of_the_system = project.from_config(suite.of_the_system)
    settings["suite_paths"] = grading + [f":(exclude){path}" for path in of_the_system]

    commands = f"{setup} {evals.command}"
    toolchain = toolchain_for(project, home, f"{commands} node" if in_node else commands)
    if not in_python:
        toolchain = toolchain._replace(python=None)
    new_files = {evals.saver: SAVER_TEXT} if evals.saver else {}
    return Draft(settings, toolchain._replace(**step.versions), new_files, from_the_repository(step.env))


def _settings(project: Project, system: dict[str, Json], dialogue: Dialogue) -> dict[str, Json]:
    """Return the settings of a config with this system, to which the system's files are added."""
    if names := [*system["secrets"], *system["optional_secrets"], *system["env"]]:
        dialogue.took.append(f"the variables {', '.join(names)}")
    left_out = not_the_system(project)
    dialogue.left_out.append(f"from the system's files: {', '.join(left_out)}")
    system["paths"] = [":/", *(f":(top,exclude,glob){pattern}" for pattern in left_out)]
    return {"version": 1, "project": (project.root / project.folder).name, "system": system}


def _setup(project: Project, home: File, installs: list[str], dialogue: Dialogue) -> str:
    if dialogue.options.setup is not None:
        return dialogue.options.setup
    if unknown := project.nearest(home, *installers.UNKNOWN_MANIFESTS):
        dialogue.doubts.append(f"how to install from {unknown}. Check `setup`, or give --setup.")
    setup = " && ".join(installs)
    if setup:
        dialogue.took.append(f"its dependencies by `{setup}`")
    else:
        dialogue.doubts.append("what the system depends on, since no file lists it. --setup can say.")
    return setup


def _languages(evals: Evals, files: list[File], text: str) -> tuple[bool, bool]:
    """Return whether the evals need Python, and whether they need Node.js."""
    tool = evals.tool
    suffixes = {file.suffix for file in evals.named or files}
    in_node = tool.node_package or has_word(evals.command, NODE_PROGRAMS) or suffixes.intersection(JAVASCRIPT)
    if not in_node:
        return True, False
    if tool is tools.PROMPTFOO and (".py" in text or "type: python" in text):
        return True, True
    in_python = bool(tool.python_package) or has_word(evals.command, PYTHON_PROGRAMS) or ".py" in suffixes
    return in_python, True


def _python_packages(evals: Evals, text: str) -> list[str]:
    packages = evals.tool.python_package.split()
    if evals.tool is tools.INSPECT:  # which leaves each provider's SDK to its user
        for provider in providers_in(text):
            if provider.name in _INSPECTS_SDKS:
                packages.append(_INSPECTS_SDKS[provider.name])
    if "pytest" in evals.command and "pytest" not in packages:
        packages.append("pytest")
    return packages


def _python_path(project: Project, home: File, start: File) -> str:
    """Return where the project's own modules are, since `setup` installs only its dependencies."""
    roots = [home, ROOT]
    if project.has(home / "src") and not project.has(home / "src/__init__.py"):
        roots.insert(1, home / "src")
    return ":".join(dict.fromkeys(relative(root, start) for root in roots))
