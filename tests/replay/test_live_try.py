"""Before a head passes on recorded replies, a few cases are tried on the provider."""

import json

import pytest

from oloproof_action.records import Decision, RunState
from support.project import NO_REGRESSION
from support.provider import Reply, chat
from support.replaying import APP, add_comment, draws, reword, set_up

pytestmark = pytest.mark.heavy

FLOOR = {"id": "floor", "metric": "label", "min": 0.001}
INDEX = 'ask("Index")\n'


def refactor_of_stored_main(project, model, kind="callable", cases=20, **config):
    set_up(project, model, kind, cases, **config)
    project.policy(NO_REGRESSION | {"margin": 0.5}, FLOOR, confirm_calls=0)
    project.commit()
    project.run()
    model.count()
    add_comment(project)


def asked(model):
    return {call.body["messages"][1]["content"] for call in model.calls}


@pytest.mark.parametrize(("cases", "tried"), [(8, 1), (29, 2), (70, 5)])
def test_a_tenth_of_the_cases_is_tried_but_at_least_one_and_at_most_five(project, model, cases, tried):
    refactor_of_stored_main(project, model, cases=cases)
    result = project.compare()
    assert (result.decision, model.count(), draws(result)) == (Decision.PASS, tried, draws(result, "base"))
    assert result.evidence.spending.model_requests == tried
    assert (project.compare().decision, model.count()) == (Decision.PASS, 0)


def test_only_cases_that_the_base_passed_are_tried(project, model):
    def mostly_wrong(call):
        is_right = call.body["messages"][1]["content"] in ("Question 3", "Question 11")
        return chat({"label": "yes" if is_right else "no"})

    model.answer = mostly_wrong
    refactor_of_stored_main(project, model)
    assert (project.compare().decision, asked(model)) == (Decision.PASS, {"Question 3", "Question 11"})


@pytest.mark.parametrize("kind", ["callable", "results", "http"])
def test_a_retired_model_does_not_pass_however_often_it_is_run(project, model, kind):
    refactor_of_stored_main(project, model, kind, cases=8)
    model.answer = lambda call: Reply({"error": "no such model"}, 404)
    assert [project.compare().run_state for _ in range(2)] == [RunState.RUN_ERROR] * 2


@pytest.mark.parametrize("kind", ["callable", "results"])
def test_a_head_that_is_wrong_live_is_decided_on_new_replies_alone(project, model, kind):
    refactor_of_stored_main(project, model, kind)
    add_header = APP.replace('{"Authorization"', '{"User-Agent": "banned", "Authorization"')
    project.write("app.py", add_header)
    answer = model.answer
    wrong = chat({"label": "no", "draw": "new"})
    model.answer = lambda call: wrong if call.headers["user-agent"] == "banned" else answer(call)
    result = project.compare()
    assert (result.exit_code != 0, set(draws(result))) == (True, {"new"})
    assert any("run again on new replies" in notice for notice in result.notices)
    model.answer = answer
    assert project.compare().exit_code != 0


def test_one_miss_in_five_is_taken_for_chance(project, model):
    refactor_of_stored_main(project, model, cases=50)
    labels = iter(["no"])
    model.answer = lambda call: chat({"label": next(labels, "yes")})
    assert (project.compare().decision, model.count()) == (Decision.PASS, 5)


def test_a_head_that_paid_for_all_its_replies_is_not_tried(project, model):
    refactor_of_stored_main(project, model)
    reword(project, {"all": "Be brief."})
    assert (project.compare().decision, model.count()) == (Decision.PASS, 20)


def test_a_try_that_the_budget_cuts_short_is_said_not_to_have_been_made(project, model):
    refactor_of_stored_main(project, model, cases=30)
    config = (project.root / "oloproof.yaml").read_text()
    project.write("oloproof.yaml", f"{config}budget: {json.dumps({'calls': 1})}\n")
    result = project.compare()
    assert model.count() == 1
    assert any("the budget was used up" in notice for notice in result.notices)


def test_a_try_that_goes_wrong_before_the_budget_ends_is_no_pass(project, model):
    refactor_of_stored_main(project, model, cases=30)
    config = (project.root / "oloproof.yaml").read_text()
    project.write("oloproof.yaml", f"{config}budget: {json.dumps({'calls': 2})}\n")
    model.answer = lambda call: Reply({"error": "no such model"}, 404)
    assert (project.compare().run_state, model.count()) == (RunState.PARTIAL, 2)


def test_a_tools_try_reaches_each_of_its_models(project, model):
    set_up(project, model, "results", cases=8)
    project.policy(NO_REGRESSION | {"margin": 0.5}, FLOOR, confirm_calls=0)
    project.write("app.py", APP.replace('"small"', '"embedder" if question == "Index" else "small"') + INDEX)
    project.commit()
    project.run()
    add_comment(project)
    answer, retired = model.answer, Reply({"error": "no such model"}, 404)
    model.answer = lambda call: retired if call.body["model"] == "small" else answer(call)
    assert project.compare().run_state is RunState.RUN_ERROR


def test_a_comment_does_not_choose_other_cases_to_try(project, model):
    refactor_of_stored_main(project, model, cases=30)
    project.compare()
    tried = asked(model)
    model.count()
    add_comment(project)
    project.compare()
    assert asked(model) == tried


def test_a_try_in_which_every_case_failed_leads_to_new_replies_on_every_run(project, model):
    refactor_of_stored_main(project, model, cases=8)
    answer = model.answer
    failures = iter([Reply({"error": "bad request"}, 400)])
    model.answer = lambda call: next(failures, None) or answer(call)
    for result in (project.compare(), project.compare()):
        assert any("run again on new replies" in notice for notice in result.notices)
