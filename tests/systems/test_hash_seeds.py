"""Python orders a set by a seed that each process draws. That must not pass for a change, nor hide one."""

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
    with replaying.Model() as model:
        system |= {"replay": None, "secrets": None}
        replaying.set_up(project, model, kind, cases=1, system=system, replicates=repeats)
    project.policy(FLOOR)
    project.write("app.py", SAME_IN_ONE_PROCESS)
    return [output["order"] for output in outputs(project.run())]


# A function or a server first has to show that it is steady, and so is started for each repeat.
@pytest.mark.parametrize(
    ("kind", "different"), [("callable", 3), ("http", 3), ("command", 4), ("results", 4)]
)
def test_repeats_in_new_processes_have_new_orders_so_an_answer_that_rests_on_one_varies(
    project, kind, different
):
    assert len(set(run_without_a_model(project, kind, repeats=4))) == different


def test_a_seed_in_the_config_stands(project):
    assert len(set(run_without_a_model(project, "command", repeats=3, env={"PYTHONHASHSEED": "7"}))) == 1


def test_a_process_that_serves_many_repeats_has_one_order_wherever_it_begins(project):
    """The base's stored repeats and its new ones come from processes that began at different repeats."""
    with replaying.Model() as model:
        replaying.set_up(project, model, cases=6, system={"replay": None})
        project.write("app.py", replaying.APP + ORDERED_BY_HASH)
        project.run()
        replaying.set_up(project, model, cases=6, system={"replay": None}, replicates=4)
        project.write("app.py", replaying.APP + ORDERED_BY_HASH)
        result = project.run()
    assert any(each.reused for each in result.evidence.measurements.executions)
    assert len(orders(result, "head")) == 24
    assert len(set(orders(result, "head").values())) == 1
