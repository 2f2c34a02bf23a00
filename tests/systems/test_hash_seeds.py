"""Python orders a set by a seed that each process draws. That must not pass for a change, nor hide one."""

import shutil
from types import SimpleNamespace

import pytest

from support import replaying
from support.answers import FLOOR, outputs

pytestmark = pytest.mark.heavy

# The hash of a text shows the seed, on which the order of any set of texts rests.
ORDERED_BY_HASH = """
def answer(case):
    reply = ask(f"Question {case['n']}", f"Tools: {hash('search')}")
    return {"label": reply["label"], "draw": reply["draw"], "order": hash("refund")}
"""
SAME_IN_ONE_PROCESS = """
def answer(case):
    return {"label": "yes", "order": hash("refund")}
"""


def orders(result, side):
    executions = [each for each in result.evidence.measurements.executions if each.side == side]
    return {(each.case_id, each.repeat): each.output["order"] for each in executions}


@pytest.mark.parametrize("kind", replaying.KINDS)
def test_both_sides_order_a_set_alike_so_a_refactor_replays_and_moves_nothing(project, kind):
    with replaying.Model() as model:
        replaying.set_up(project, model, kind, cases=2, replicates=2)
        project.write("app.py", replaying.APP + ORDERED_BY_HASH)
        project.commit()
        replaying.add_comment(project)
        result = project.compare()
    assert orders(result, "head") == orders(result, "base")
    assert replaying.draws(result, "head") == replaying.draws(result, "base")


def run_without_a_model(project, kind, repeats, **system):
    system = {"replay": None, "secrets": None, "env": {}} | system
    replaying.set_up(project, SimpleNamespace(url=""), kind, cases=1, system=system, replicates=repeats)
    project.policy(FLOOR)
    project.write("app.py", SAME_IN_ONE_PROCESS)
    return [output["order"] for output in outputs(project.run())]


@pytest.mark.parametrize("kind", replaying.KINDS)
def test_each_repeat_of_a_steady_system_has_its_own_order_whichever_run_draws_it(project, kind):
    """So an answer that rests on an order varies, and a stored base has the orders of a new head."""
    run_without_a_model(project, kind, repeats=2)
    in_two_runs = run_without_a_model(project, kind, repeats=4)
    shutil.rmtree(project.root / ".oloproof-action")
    assert run_without_a_model(project, kind, repeats=4) == in_two_runs
    assert len(set(in_two_runs)) == 4


def test_a_seed_in_the_config_stands(project):
    assert len(set(run_without_a_model(project, "command", repeats=3, env={"PYTHONHASHSEED": "7"}))) == 1


def test_a_process_that_serves_many_repeats_has_one_order_wherever_it_begins(project):
    """The base's stored repeats and its new ones come from processes that began at different repeats."""
    with replaying.Model() as model:
        replaying.set_up(project, model, cases=6, system={"replay": None})
        project.write("app.py", replaying.APP + ORDERED_BY_HASH)
        project.run()
        replaying.set_up(project, model, cases=6, system={"replay": None}, replicates=6)
        project.write("app.py", replaying.APP + ORDERED_BY_HASH)
        result = project.run()
    assert any(each.reused for each in result.evidence.measurements.executions)
    by_repeat = [orders(result, "head")["c0", repeat] for repeat in range(6)]
    # Repeats 1 and 2 have processes of their own, and show that the answers vary.
    assert [order == by_repeat[0] for order in by_repeat] == [True, False, False, True, True, True]
