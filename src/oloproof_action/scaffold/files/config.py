"""The text of a new oloproof.yaml."""

import json
import re
from collections.abc import Iterable

from oloproof_action.scaffold.files.starter_cases import DATASET
from oloproof_action.scaffold.paths import DOCS
from oloproof_action.scaffold.project import ROOT, File, relative, run_in
from oloproof_action.scaffold.survey import Survey
from oloproof_action.scaffold.tools.evals import Evals

# It lives in the config, so that it runs on a base commit from before `init` too.
_STAND_IN = """\
  # A stand-in to try things with. Put yours in its place, as in `callable: app:answer`.
  command:
    - python3
    - -c
    - |
      import json, sys
      question = json.load(sys.stdin).lower()
      if "refund" in question or "money back" in question:
          print("refund")
      elif "ship" in question or "delivery" in question:
          print("shipping")
      else:
          print("other")
"""
_REPLAY = """\
  # A request that the model has already answered gets that reply, so a change pays only for what it changed.
  replay: true # for the usual SDKs; for an address of your own, name its variable: [LLM_URL]
"""
_LABEL = """\
evaluators:
  - {type: exact_match, criterion: correct}
"""
_ANSWERS = """\
evaluators:
  # This only checks that there is an answer. Give your cases an `expected`, enable one of the
  # lines below it, and write `correct` in place of `answers` in release.yaml.
  - {type: regex, criterion: answers, pattern: '\\S'}
  # - {type: exact_match, criterion: correct} # the answer equals `expected`
  # - {type: contains, criterion: correct} # `expected` is a text that the answer must hold
"""


def config_text(survey: Survey) -> str:
    name = (survey.project.root / survey.folder).name
    lines = ["version: 1", f"project: {quoted(name)}", "system:"]
    if survey.evals:
        lines += _results(survey.evals)
    elif survey.function:
        lines.append(f"  callable: {survey.function.target}")
    else:
        lines += _STAND_IN.splitlines()
    lines += _REPLAY.splitlines()
    lines += _setup(survey)
    lines += _variables(survey)
    lines += _paths(survey)
    if survey.evals:
        lines.append("# The files that grade. The head's copy judges both sides, and an edit needs a review.")
        lines.append(f"suite_paths: {_listed(survey.evals.suite_paths(), survey.folder)}")
    else:
        lines.append(f"dataset: {DATASET}")
        lines += (_ANSWERS if survey.function else _LABEL).splitlines()
    return "\n".join(lines) + "\n"


def quoted(value: object) -> str:
    """A value as YAML, which never reads it as another type."""
    return json.dumps(value, ensure_ascii=False)


def _results(evals: Evals) -> list[str]:
    command = run_in(evals.home, evals.command(), evals.folder)
    lines = ["  results:", f"    command: {quoted(command)}"]
    if own_copy := evals.own_copy():
        lines.append("    # These also hold the prompt or the model, so each side runs its own copy.")
        lines.append(f"    own_copy: {_listed(own_copy, evals.folder)}")
    return lines


def _setup(survey: Survey) -> list[str]:
    steps = [run_in(each.folder, " && ".join(each.commands), survey.folder) for each in survey.installs]
    if not steps:
        return ["  # setup: pip install -r requirements.txt"]
    return [f"  setup: {quoted(' && '.join(steps))}"]


def _variables(survey: Survey) -> list[str]:
    variables = survey.variables
    lines = []
    if variables.secrets:
        lines.append(f"  secrets: [{', '.join(variables.secrets)}]")
    elif not variables.optional_secrets:
        lines.append("  # secrets: [OPENAI_API_KEY]")
    if variables.optional_secrets:
        lines.append(f"  optional_secrets: {quoted(variables.optional_secrets)} # passed on if they are set")
    env = variables.env | (survey.evals.env() if survey.evals else {})
    if env:
        lines.append("  env:")
        lines += [f"    {name}: {quoted(value)}" for name, value in env.items()]
    return lines


def _paths(survey: Survey) -> list[str]:
    paths = survey.paths
    lines = [
        "  # The files that the system consists of. It sees no others, and a change to them costs no calls.",
        "  paths:",
    ]
    lines += [f"    - {quoted(_from_the_root(path))}" for path in paths.taken]
    lines += [f'    - ":(top,glob)**/{name}"' for name in paths.workspace_manifests]
    documents = survey.documents_left_out
    if DOCS in documents:
        lines.append(f'    - ":/!{DOCS}" # remove this line if your system reads them')
    if paths.taken == [ROOT]:
        lines.append('    - ":/!.github"')
    left_out = [*paths.unit_tests, *(pattern for pattern in documents if pattern != DOCS)]
    return lines + [f'    - ":(top,exclude,glob)**/{pattern}"' for pattern in left_out]


def _from_the_root(path: File) -> str:
    if path == ROOT:
        return ":/"
    if re.match(r"\w", str(path)):
        return f":/{path}"
    return f":(top){path}"  # git would read a sign after :/ as more magic


def _listed(paths: Iterable[File], folder: File) -> str:
    return quoted([relative(path, folder) for path in paths])
