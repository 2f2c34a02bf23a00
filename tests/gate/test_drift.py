"""A provider's model that changes after main was stored is not blamed on the next pull request."""

import json

import pytest

from oloproof_action import bundles, outputs
from oloproof_action.records import Decision, Move
from support.project import NO_REGRESSION

pytestmark = pytest.mark.heavy

# The model gets the cases in a file wrong, which no commit shows.
MODEL = """
import json, os, pathlib, sys

WRONG = []

def label(n):
    with open(os.environ["CALLS"], "a") as calls:
        calls.write(f"{n}\\n")
    forgotten = pathlib.Path(os.environ["CALLS"] + ".forgotten")
    wrong = json.loads(forgotten.read_text()) if forgotten.exists() else []
    return "no" if n in wrong + WRONG else "yes"

def answer(case):
    return {"label": label(case["n"])}

if __name__ == "__main__":
    rows = [f"c{n},{int(label(n) == 'yes')}" for n in range(80)]
    pathlib.Path(sys.argv[1]).write_text("\\n".join(["case_id,score", *rows]))
"""


def write_app(project, wrong=(), comment=""):
    project.write("app.py", MODEL.replace("WRONG = []", f"WRONG = {list(wrong)}  # {comment}"))


def forget(project, numbers):
    file = project.calls_file.with_name(project.calls_file.name + ".forgotten")
    file.write_text(json.dumps(list(numbers)))


def store_main_and_edit(project, forgotten, wrong=()):
    write_app(project)
    project.commit()
    project.run(warm=True)
    forget(project, forgotten)
    write_app(project, wrong, "edited")


@pytest.fixture
def project(project):
    project.cases(80, lambda n: {"critical": n == 0})
    return project


@pytest.mark.parametrize("forgotten", [range(20), [0]], ids=["many cases", "one critical case"])
def test_the_base_is_drawn_again_and_the_change_passes(project, forgotten, tmp_path):
    store_main_and_edit(project, forgotten)
    result = project.compare()
    assert (result.decision, result.breaks.drifted, result.evidence.replaced) == (Decision.PASS, True, False)
    assert result.metrics["label"].base.estimate == 1 - len(forgotten) / 80
    outputs.write(result, evidence=tmp_path / "bundle")
    assert bundles.verify(tmp_path / "bundle").result.breaks == result.breaks
    again = project.compare()
    assert (again.decision, again.evidence.spending.system_calls) == (Decision.PASS, 0)


def test_a_real_break_still_blocks_on_the_new_base(project):
    project.policy(NO_REGRESSION, confirmed_breaks="fail")
    store_main_and_edit(project, range(1, 21), wrong=[50])
    result = project.compare()
    assert (result.decision, result.breaks.drifted) == (Decision.FAIL, True)
    assert result.breaks.ids(Move.BROKE) == ["c50"]


def test_a_head_that_was_stored_before_the_model_changed_is_drawn_again_too(project):
    """Its answers from the better model would hide its faults beside the new base."""
    store_main_and_edit(project, (), wrong=range(1, 31))
    assert project.compare().decision is Decision.FAIL
    forget(project, [*range(1, 11), *range(40, 80)])
    project.cases(81, lambda n: {"critical": n == 0})
    result = project.compare()
    assert (result.decision, result.breaks.drifted) == (Decision.FAIL, True)


def test_a_model_that_has_not_changed_costs_two_calls_for_each_worse_case_once(project):
    store_main_and_edit(project, (), wrong=range(1, 21))
    result = project.compare()
    assert (result.decision, result.breaks.drifted) == (Decision.FAIL, False)
    assert result.evidence.spending.system_calls == 80 + 20 * 2
    assert project.compare().evidence.spending.system_calls == 0


def test_a_tools_base_is_run_again(project):
    system = {"callable": None, "results": {"command": "python app.py {output}"}}
    project.config(system, dataset=None, evaluators=None, suite_paths=["cases.jsonl"])
    project.policy(NO_REGRESSION | {"metric": "score"})
    store_main_and_edit(project, range(20))
    result = project.compare()
    assert (result.decision, result.breaks.drifted) == (Decision.PASS, True)


def test_each_shard_draws_its_own_base_again(project, tmp_path):
    store_main_and_edit(project, range(1, 41))
    for number in (1, 2):
        outputs.write(project.compare(shard=(number, 2)), evidence=tmp_path / str(number))
    merged = bundles.merge([tmp_path / "1", tmp_path / "2"])
    assert (merged.decision, merged.breaks.drifted) == (Decision.PASS, True)
