"""Under replay, neither a later look, a re-check nor a lost store lets an edit draw again by choice."""

import json
import shutil

import pytest

from oloproof_action.errors import Cause
from oloproof_action.records import Decision, Touch
from support.project import NO_REGRESSION
from support.provider import chat
from support.replaying import APP, add_comment, draws, reword, set_up

pytestmark = pytest.mark.heavy

OVER_SUITE = NO_REGRESSION | {"over": "suite"}
# It asks a second time only after the one reply that `repair.json` names.
REPAIRING = """
REPAIR = json.loads(pathlib.Path(__file__).with_name("repair.json").read_text())
first_try = answer

def answer(case):
    reply = first_try(case)
    if reply["draw"] == REPAIR:
        ask("Try again")
    return reply
"""
# Its first request is the same on both sides, as the embedding of a question is.
RETRIEVING = """
generate = answer

def answer(case):
    ask(f"Embed {case['n']}")
    return generate(case)
"""


def reasons(result):
    return [rule.reason for rule in result.blocking]


def lose_store(project):
    shutil.rmtree(project.root / ".oloproof-action")


def blocked_by_chance(project, model):
    """Return the block of a reworded prompt, for which the model has since become lucky."""
    project.policy(NO_REGRESSION | {"margin": 0.9}, confirm_calls=0)
    project.commit()
    reword(project, {"all": "Be rude."})
    blocked = project.compare()
    assert blocked.exit_code != 0
    model.answer = lambda call: chat({"label": "yes", "draw": 0})
    return blocked


def test_a_refactor_after_a_push_to_main_passes_fifty_cases_with_four_requests(project, model):
    set_up(project, model, cases=50)
    project.policy(OVER_SUITE)
    project.commit()
    project.run(warm=True)
    model.count()
    add_comment(project)
    result = project.compare()
    assert (result.decision, model.count()) == (Decision.PASS, 4)
    assert result.evidence.measurements.repeats > 1

    project.environ["OPENAI_API_KEY"] = ""
    add_comment(project)
    keyless = project.compare()
    assert keyless.decision is Decision.PASS
    assert any("could not be tried" in notice for notice in keyless.notices)


@pytest.mark.parametrize("kind", ["callable", "results"])
def test_a_request_that_is_first_new_in_a_later_repeat_redraws_the_earlier_repeats(project, model, kind):
    set_up(project, model, kind, cases=2, replicates=2)
    project.write("app.py", APP + REPAIRING)
    project.write("repair.json", "null")
    project.commit()
    reword(project, {"all": "Be brief."})
    first = project.compare()
    assert (model.count(), len(draws(first))) == (8, 4)

    project.write("repair.json", json.dumps(draws(first)[1]))  # the second repeat of the first case
    repaired = project.compare()
    assert set(draws(repaired)).isdisjoint(draws(first))
    assert (draws(repaired, "base"), repaired.evidence.replaced) == (draws(first, "base"), False)

    model.count()
    assert (draws(project.compare()), model.count()) == (draws(repaired), 0)


def test_a_head_may_take_more_looks_than_the_one_whose_draws_it_keeps(project, model):
    set_up(project, model, cases=2)
    project.commit()
    reword(project, {"all": "Be brief."})
    first = project.compare()
    add_comment(project)
    assert draws(project.compare(reruns=1))[::4] == draws(first)


def test_an_edit_that_alters_no_request_keeps_the_repeats_of_cases_in_doubt(project, model):
    def repeated(result):
        executions = result.evidence.measurements.executions
        return [each.output for each in executions if each.repeat > 0]

    set_up(project, model, cases=2)
    project.commit()
    reword(project, {"0": "Be rude."})
    first = project.compare()
    assert repeated(first)
    model.count()
    add_comment(project)
    assert (repeated(project.compare()), model.count()) == (repeated(first), 0)


@pytest.mark.parametrize("loss", ["fresh", "store"])
def test_an_edit_that_alters_no_request_cannot_hide_the_loss_of_the_replies_that_blocked(
    project, model, loss
):
    set_up(project, model)
    receipts = [blocked_by_chance(project, model).receipt]
    add_comment(project)
    if loss == "fresh":
        redrawn = project.compare(fresh=True)
    else:
        lose_store(project)
        redrawn = project.compare(receipts=receipts)
    assert reasons(redrawn) == ["evidence_replaced"]
    add_comment(project)
    assert reasons(project.compare()) == ["evidence_replaced"]
    reword(project, {"all": "Be brief."})
    assert project.compare().decision is Decision.PASS


def test_a_fix_that_lies_after_the_model_passes_on_the_replies_that_blocked(project, model):
    set_up(project, model)
    blocked_by_chance(project, model)
    project.write("app.py", APP + "ask = lambda *words, ask=ask: ask(*words) | {'label': 'yes'}")
    assert project.compare().decision is Decision.PASS


def test_lost_replies_are_noticed_though_each_call_still_has_an_older_one_from_main(project, model, tmp_path):
    store = project.root / ".oloproof-action"
    set_up(project, model)
    project.write("app.py", APP + RETRIEVING)
    project.commit()
    project.run()
    shutil.copytree(store, tmp_path / "main")
    blocked = blocked_by_chance(project, model)
    lose_store(project)
    shutil.copytree(tmp_path / "main", store)
    assert reasons(project.compare(receipts=[blocked.receipt])) == ["evidence_replaced"]


def test_without_a_key_a_head_that_drops_a_request_gets_none_of_an_earlier_heads_draws(project, model):
    set_up(project, model, cases=2)
    project.commit()
    project.write("app.py", APP + RETRIEVING)
    reword(project, {"all": "Be brief."})
    project.compare()
    project.write("app.py", APP)
    project.environ["OPENAI_API_KEY"] = ""
    assert project.compare().problem.reason is Cause.MISSING_SECRETS


def test_a_case_with_files_is_known_to_be_untouched(project, model):
    set_up(project, model)
    project.write("receipt.txt", "One pear.")
    project.cases(1, lambda n: {"files": ["receipt.txt"]})
    project.commit()
    add_comment(project)
    assert project.compare().evidence.requests.cases["c0"].touch is Touch.UNTOUCHED
