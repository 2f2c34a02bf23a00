"""The text of each file that `init` writes."""

import json
import math
import textwrap
from collections.abc import Sequence

from oloproof_action import wording
from oloproof_action.infer.minimums import smallest_room
from oloproof_action.scaffold.survey import Existing, Survey

DATASET = "cases.jsonl"
STORE = ".oloproof-action/"

_ALPHA = 0.025
_WIDEST_MARGIN = 0.25  # beyond it a margin guards nothing, and counting broken cases is the honest rule

_QUESTIONS = {
    "refund": (
        *("Can I get a refund?", "I was charged twice, please refund me", "How long does a refund take?"),
        *("Is a refund possible after 30 days?", "Please send my money back", "Do you refund gift cards?"),
        "I want my money back for the lamp",
    ),
    "shipping": (
        *("Do you ship to Portugal?", "When will my order ship?", "How much is express shipping?"),
        *("My delivery is late", "Can I change the delivery address?", "Where is my parcel?"),
        "Is shipping free?",
    ),
    "other": (
        *("What are your opening hours?", "I forgot my password", "Do you have this in blue?"),
        *("Can I talk to a person?", "How do I close my account?", "Thank you for your help"),
    ),
}

# It lives in the config, so that it runs on a base commit from before `init` too.
_EXAMPLE = """\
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
_PATHS = """\
  # The files that the system consists of. It sees no others, and a change to the others costs no calls.
  paths:
    - ":/"
    - ":/!docs" # remove this line if your system reads them
    - ":/!.github"
    - ":(top,exclude,glob)**/README*"
    - ":/!CHANGELOG*"
    - ":/!CONTRIBUTING*"
    - ":/!LICENSE*"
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


def config(survey: Survey, target: str | None, existing: Existing | None) -> str:
    is_real = target or existing  # the stand-in needs no packages and no keys
    setup, secrets = (survey.setup(existing), survey.secrets()) if is_real else (None, [])
    if existing:
        system = f"  results:\n    command: {_quoted(existing.command)}\n"
        system += f"  env: {_quoted(survey.env())}\n" if survey.env() else ""
        suite = (
            "# The files that grade. The head's copy judges both sides, and changing one needs a review.\n"
        )
        suite += f"suite_paths: {_quoted(existing.suite_paths)}\n"
    else:
        system = f"  callable: {target}\n" if target else _EXAMPLE
        suite = f"dataset: {DATASET}\n{_ANSWERS if target else _LABEL}"
    system += f"  setup: {_quoted(setup)}\n" if setup else "  # setup: pip install -r requirements.txt\n"
    system += f"  secrets: [{', '.join(secrets)}]\n" if secrets else "  # secrets: [OPENAI_API_KEY]\n"
    return f"version: 1\nproject: {_quoted(survey.folder.name)}\nsystem:\n{system}{_PATHS}{suite}"


def cases(labelled: bool, input_keys: Sequence[str]) -> str:
    rows = (
        {
            "id": f"{topic}-{number}",
            "input": dict.fromkeys(input_keys, question) or question,
            **({"expected": topic} if labelled else {}),
            "metadata": {"category": topic},
            "source": "model-written starter",
        }
        for topic, questions in _QUESTIONS.items()
        for number, question in enumerate(questions, 1)
    )
    return "".join(f"{json.dumps(row)}\n" for row in rows)


def margin_for(count: int) -> float | None:
    """The tightest round margin that this many cases can pass, if it is of any use."""
    margin = math.ceil(smallest_room(count, _ALPHA) * 20) / 20
    return margin if margin <= _WIDEST_MARGIN else None


def policy(metric: str, count: int, floor: bool) -> str:
    """A floor needs a pass rate, which is known only for the starter cases."""
    if margin := margin_for(count):
        rule = f"kind: non_inferiority, margin: {margin:.2f}"
        why = f"{count:,} cases can rule out a drop of {margin * 100:.0f} points."
        why += " Tighten the margin as the suite grows: 36 cases can pass 0.10, and 72 can pass 0.05." * (
            margin > 0.05
        )
    else:
        rule = "max_regressions: 0"
        why = (
            "No case that passes on the base may fail on the head. If your answers vary between runs, "
            "write `margin: 0.10` (36 cases or more) or `margin: 0.05` (72 or more) in its place."
        )
    bar = "min: 0.60" if count and smallest_room(count, _ALPHA) <= 0.4 else "max_failures: 0"
    comment = textwrap.fill(why, 100, initial_indent="  # ", subsequent_indent="  # ")
    return (
        f"version: 1\nrules:\n{comment}\n  - {{id: no-regression, metric: {metric}, {rule}}}\n"
        "  # A bar for the head alone. `run`, which has no base, needs one.\n"
        f"  {'' if floor else '# '}- {{id: floor, metric: {metric}, {bar}}}\n"
    )


def reach(count: int) -> str:
    """What the policy written for this many cases can decide."""
    if not (margin := margin_for(count)):
        size = f"With {wording.count(count, 'case')}" if count else "As the cases could not be counted"
        return f"{size}, the policy sets no margin: any case that the change breaks is a FAIL."
    return (
        f"{count:,} cases can rule out a drop of {margin * 100:.0f} points in the pass rate (as from 100% "
        f"to {1 - margin:.0%}), so a change that breaks nothing passes. A smaller drop can slip through, "
        "and a few broken cases may leave it undecided."
    )


def workflow(template: str, config_path: str, branch: str, secrets: Sequence[str], needs_node: bool) -> str:
    if needs_node:  # only the first job, which evaluates
        template = template.replace("/oloproof-action@", "/oloproof-action/.github/actions/runner@", 1)
    if branch != "main":
        template = template.replace("branches: [main]", f"branches: [{_quoted(branch)}]")
    lines = []
    for line in template.splitlines():
        indent = " " * (len(line) - len(line.lstrip()))
        if secrets and line.lstrip().startswith("# env:"):
            lines += [f"{indent}env:", *(f"{indent}  {name}: ${{{{ secrets.{name} }}}}" for name in secrets)]
        else:
            lines.append(line)
        if "uses: OWNER/" in line and config_path != "oloproof.yaml":
            lines.append(f"{indent}  with: {{config: {_quoted(config_path)}}}")
    return "\n".join([*lines, ""])


def _quoted(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
