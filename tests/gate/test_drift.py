"""A provider's model that changes after main was stored is not blamed on the next pull request."""

import json
import random
from dataclasses import replace

import pytest

from oloproof_action import bundles, outputs
from oloproof_action.decide.drift import examine_drift
from oloproof_action.records import Criterion, Decision, Draw, Move
from support.drawn import MARGIN, policy, with_criterion
from support.project import NO_REGRESSION
from support.scripted import Scripted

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


def dated(given, stored):
    """Have the base's first repeats come from an earlier run."""
    executions = [
        replace(each, created_at=1.0 if each.side == "base" and each.repeat < stored else 3.0)
        for each in given.measurements.executions
    ]
    return replace(given, created_at=2.0, measurements=replace(given.measurements, executions=executions))


def with_stored_base(source, stored):
    plain = source.evidence
    source.evidence = lambda: dated(plain(), stored)
    return source


@pytest.mark.parametrize("chance", [0.2, 0.5])
def test_a_base_that_was_only_lucky_has_not_moved(chance):
    for seed in range(10):
        luck = random.Random(seed)
        source = with_stored_base(
            Scripted(100, lambda *_, luck=luck: float(luck.random() < chance)), stored=1
        )
        result = source.decide({"id": "rule", "metric": "label", "max_regressions": 0}, confirm_calls=0)
        assert result.blocking and ("base",) in [draw.sides for draw in source.draws]
        assert not examine_drift(result.evidence, policy()).has_moved


def test_criteria_that_fail_together_are_one_coincidence():
    """One flaky case passed twice, and has failed since. That is no likelier a change under three names."""
    source = Scripted(10, lambda side, n, repeat: float(n > 0 or (side == "base" and repeat < 2)))
    source.collect(Draw(source.evidence().measurements.cases, range(6)))
    given = source.evidence()
    for name in ("tone", "safe"):
        given = with_criterion(given, ["110000 000000", *["111111 111111"] * 9], Criterion(name))
    rules = [MARGIN | {"id": name, "metric": name} for name in ("label", "tone", "safe")]
    assert not examine_drift(dated(given, stored=2), policy(*rules)).has_moved


def test_nothing_is_asked_where_nothing_blocks():
    source = with_stored_base(Scripted(200, lambda side, n, repeat: float(side == "base" or n > 0)), stored=1)
    assert (source.decide(MARGIN, confirm_calls=0).decision, source.calls) == (Decision.PASS, 400)
