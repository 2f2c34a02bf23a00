"""A new config's settings, for a command or for a function. Nothing is run or written here."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from oloproof_action.base.text import some
from oloproof_action.base.values import Json
from oloproof_action.providers.known import ProviderVariables
from oloproof_action.scaffold import installers, tools
from oloproof_action.scaffold.ci_jobs import CiStep
from oloproof_action.scaffold.dialogue import Dialogue
from oloproof_action.scaffold.files.saver import SAVER_TEXT
from oloproof_action.scaffold.function import FoundFunction
from oloproof_action.scaffold.installers import Install
from oloproof_action.scaffold.paths import not_the_system, suite_files
from oloproof_action.scaffold.project import JAVASCRIPT, ROOT, File, Project, relative, run_in, words
from oloproof_action.scaffold.toolchain import Toolchain, Version, node_version, python_version
from oloproof_action.scaffold.tools import Evals
from oloproof_action.scaffold.variables import find_variables, providers_in

_NODE = {"node", "npm", "npx", "pnpm", "yarn", "tsx"}
_PYTHON = {"python", "pip", "uv", "uvx"}
_INSPECTS_SDKS = {"OpenAI": "openai", "Anthropic": "anthropic", "Gemini": "google-genai"}


@dataclass(frozen=True)
class Draft:
    settings: dict[str, Json]
    toolchain: Toolchain
    new_files: Mapping[File, str] = field(default_factory=dict)  # that the config needs, with their texts
    expressions: Mapping[str, str] = field(default_factory=dict)  # by which the team's job sets variables


@dataclass(frozen=True)
class Drafter:
    project: Project
    folder: File  # of the config
    setup: str | None  # as the user gave it
    dialogue: Dialogue

    def for_function(self, function: FoundFunction) -> Draft:
        home = tools.home_of(self.project, self.folder, function.file)
        self.dialogue.took.append(f"the function {function.target}, in {function.file}")
        installs = installers.for_python(self.project, self.folder, [], is_for_evals=False)
        system = {"callable": function.target} | self._system(
            home, installs, self.project.text(function.file), {}
        )
        toolchain = replace(toolchain_for(self.project, home, [system["setup"]]), node=None)
        return Draft(self._settings(system), toolchain)

    def for_evals(
        self, evals: Evals, step: CiStep | None, tests: Sequence[File], timeout_s: float | None
    ) -> Draft:
        project = self.project
        suite = suite_files(project, self.folder, evals, tests)
        files = project.within(*suite.paths)
        home = tools.home_of(project, self.folder, (evals.named or files)[0])
        text = project.texts(files)
        languages = _languages(evals, files, text)
        installs = self._installs(evals, step, home, languages, providers_in(text))
        system = self._system(home, installs, text, step.env if step else {})
        if "python" in languages:
            system["env"].setdefault("PYTHONPATH", self._python_path(home, evals.folder))
        if evals.tool:
            system["env"] = {**evals.tool.env, **system["env"]}
        results = {"command": evals.command, "timeout_s": timeout_s, "own_copy": self._listed(suite.own_copy)}
        settings = self._settings({"results": results} | system)

        new_files = {evals.saver: SAVER_TEXT} if evals.saver else {}
        grading = suite.paths + [file for file in new_files if set(suite.paths).isdisjoint(file.parents)]
        excluded = [f":(exclude){path}" for path in self._listed(suite.of_the_system)]
        settings["suite_paths"] = self._listed(grading) + excluded
        self.dialogue.took.append(f"the files that grade: {some(self._listed(grading), 8)}")

        toolchain = toolchain_for(project, home, [system["setup"], evals.command, *languages])
        of_job = {language: Version(number) for language, number in step.versions.items()} if step else {}
        python = of_job.get("python", toolchain.python if "python" in languages else None)
        toolchain = Toolchain(python, of_job.get("node", toolchain.node), toolchain.uv)
        return Draft(settings, toolchain, new_files, step.from_the_repository if step else {})

    def _settings(self, system: Mapping[str, Json]) -> dict[str, Json]:
        return {"version": 1, "project": (self.project.root / self.folder).name, "system": system}

    def _system(
        self, home: File, installs: Sequence[Install], of_evals: str, of_job: Mapping[str, str]
    ) -> dict[str, Json]:
        """Return the keys of `system` that do not depend on its kind."""
        variables = find_variables(self.project, home, of_evals, of_job)
        if names := [*variables.secrets, *variables.optional_secrets, *variables.env]:
            self.dialogue.took.append(f"the variables {', '.join(names)}")
        left_out = not_the_system(self.project, self.folder)
        self.dialogue.left_out.append(f"from the system's files: {', '.join(left_out)}")
        return {
            "replay": variables.model_addresses or True,
            "setup": self._setup(home, installs),
            "secrets": variables.secrets,
            "optional_secrets": variables.optional_secrets,
            "env": variables.env,
            "paths": [":/", *(f":(top,exclude,glob){pattern}" for pattern in left_out)],
        }

    def _setup(self, home: File, installs: Sequence[Install]) -> str | None:
        if self.setup is not None:
            return self.setup or None
        steps = []
        for install in installs:
            step = run_in(install.folder, " && ".join(install.commands), self.folder)
            steps.append(step if install.folder == self.folder else f"({step})")
        if unknown := self.project.nearest(home, *installers.UNKNOWN_MANIFESTS):
            self.dialogue.doubts.append(f"how to install from {unknown}. Check `setup`, or give --setup.")
        if not steps:
            self.dialogue.doubts.append(
                "what the system depends on, since no file lists it. --setup can say."
            )
            return None
        self.dialogue.took.append(f"its dependencies by `{' && '.join(steps)}`")
        return " && ".join(steps)

    def _installs(
        self,
        evals: Evals,
        step: CiStep | None,
        home: File,
        languages: Sequence[str],
        providers: Sequence[ProviderVariables],
    ) -> list[Install]:
        """Return the install steps of the team's job, and our own for a language that those leave out."""
        installs = list(step.installs) if step else []
        of_job = {word for install in installs for word in words(" ".join(install.commands))}
        tool = evals.tool or tools.KnownTool("")
        if "python" in languages and of_job.isdisjoint(_PYTHON):
            packages = tool.python_package.split()
            if tool is tools.INSPECT:  # which leaves each provider's SDK to its user
                packages += filter(None, (_INSPECTS_SDKS.get(each.name) for each in providers))
            if "pytest" in evals.command and "pytest" not in packages:
                packages.append("pytest")
            installs += installers.for_python(self.project, home, packages, is_for_evals=True)
        if "node" in languages and of_job.isdisjoint(_NODE):
            packages = [] if f"{tool.node_package}@" in evals.command else tool.node_package.split()
            installs += installers.for_node(
                self.project, evals.named[0] if evals.named else evals.folder, packages
            )
        return installs

    def _python_path(self, home: File, start: File) -> str:
        """Return where the project's own modules are, since `setup` installs only its dependencies."""
        roots = [home, ROOT]
        if home / "src" in self.project.folders and not self.project.has(home / "src/__init__.py"):
            roots.insert(1, home / "src")
        return ":".join(dict.fromkeys(relative(root, start) for root in roots))

    def _listed(self, paths: Sequence[File]) -> list[str]:
        return [relative(path, self.folder) for path in paths]


def toolchain_for(project: Project, home: File, commands: Sequence[Json]) -> Toolchain:
    """Return what must be installed before these commands can run."""
    programs = set(words(str(commands)))
    node = node_version(project, home) if programs & _NODE else None
    needs_uv = not programs.isdisjoint({"uv", "uvx"}) and "pip install uv" not in str(commands)
    return Toolchain(python_version(project, home), node, uv=needs_uv and ".uv/bin" not in str(commands))


def _languages(evals: Evals, files: Sequence[File], text: str) -> list[str]:
    """Return which of `python` and `node` the evals need."""
    tool = evals.tool or tools.KnownTool("")
    programs = set(words(evals.command))
    suffixes = {file.suffix for file in evals.named or files}
    in_node = tool.node_package or programs & _NODE or suffixes.intersection(JAVASCRIPT)
    in_python = tool.python_package or programs & _PYTHON or ".py" in suffixes
    if tool is tools.PROMPTFOO:
        in_python = in_python or ".py" in text or "type: python" in text
    if in_node:
        return ["python", "node"] if in_python else ["node"]
    return ["python"]
