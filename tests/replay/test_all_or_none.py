"""A head gets all of an earlier head's replies or none, so that no edit can keep only the lucky ones."""

import json

import pytest

from oloproof_action.gather.trials import Selection
from oloproof_action.records import RunState, Touch
from support.replaying import APP, add_comment, draws, reword, set_up

ONE_AT_A_TIME = {"system": 1}
# The last case also asks about a conversation that the provider holds.
CONTINUING = """
first_step = answer

def answer(case):
    if case["n"] == 1:
        body = json.dumps({"previous_response_id": "1", "messages": []}).encode()
        urllib.request.urlopen(os.environ["OPENAI_BASE_URL"] + "/responses", body).read()
    return first_step(case)
"""
# It asks a second time after the replies that `doubted.json` lists.
DOUBTING = """
DOUBTED = json.loads(pathlib.Path(__file__).with_name("doubted.json").read_text())
first_try = answer

def answer(case):
    reply = first_try(case)
    return ask("Try again") if reply["draw"] in DOUBTED else reply
"""
FALLING_BACK = """
first_try = answer

def answer(case):
    try:
        return first_try(case)
    except OSError:
        return ask("Anybody?")
"""
FORGIVING = FALLING_BACK.replace('ask("Anybody?")', '{"label": "no"}')


def first_head(project, model, kind="callable", cases=2, app=APP, **config):
    """Return the comparison of a head that rewords every case's prompt."""
    set_up(project, model, kind, cases, **config)
    project.write("app.py", app)
    project.commit()
    reword(project, {"all": "Be brief."})
    return project.compare()


def test_a_request_that_cannot_be_recorded_is_a_difference(project, model):
    first = first_head(project, model, app=APP + CONTINUING, concurrency=ONE_AT_A_TIME)
    add_comment(project)
    assert set(draws(project.compare())).isdisjoint(draws(first))


def test_a_request_that_is_dropped_from_a_later_repeat_is_a_difference(project, model):
    set_up(project, model, cases=1, replicates=2)
    project.write("app.py", APP + DOUBTING)
    project.write("doubted.json", "[]")
    project.commit()
    add_comment(project)
    of_base = draws(project.compare(), "base")
    project.write("doubted.json", json.dumps(of_base))
    first = project.compare()
    project.write("doubted.json", json.dumps(of_base[:1]))
    assert draws(project.compare())[0] not in (*of_base, *draws(first))


def test_a_server_that_alters_its_last_request_keeps_none_of_the_replies(project, model):
    first = first_head(project, model, "http", cases=8, concurrency={"system": 2})
    reword(project, {"all": "Be brief.", "7": "Be briefer."})
    assert set(draws(project.compare())).isdisjoint(draws(first))


def test_a_run_that_the_budget_cuts_short_stops_there_and_mixes_no_replies(project, model):
    def allow(**config):
        set_up(project, model, "results", 2, replicates=3, **config)
        project.write("app.py", APP + FORGIVING + "# A comment.")

    first = first_head(project, model, "results", app=APP + FORGIVING)
    allow()
    project.commit()
    project.run()
    allow(budget={"calls": 1})
    reword(project, {"all": "Be brief."})
    cut_short = project.compare()
    assert cut_short.run_state is RunState.PARTIAL
    assert cut_short.evidence.spending.system_calls == 2 * 3  # no repeat of either side was run twice
    allow()
    reword(project, {"all": "Be brief."})
    kept = set(draws(project.compare())) & set(draws(first))
    assert kept in (set(), set(draws(first)))


def test_a_run_without_a_key_leaves_no_trace_for_later_runs(project, model):
    set_up(project, model, "http", cases=2)
    project.write("app.py", APP + FALLING_BACK)
    project.commit()
    key = project.environ.pop("OPENAI_API_KEY")
    assert project.run().run_state is RunState.RUN_ERROR
    project.environ["OPENAI_API_KEY"] = key
    add_comment(project)
    assert project.compare().evidence.requests.cases_that_are(Touch.UNTOUCHED) == ["c0", "c1"]


@pytest.mark.parametrize("picker", ["trial", "run"])
def test_neither_a_trial_nor_a_run_picks_lucky_replies_for_the_comparison(project, model, picker):
    first = first_head(project, model)
    reword(project, {"all": "Be brief.", "0": "Be briefer."})
    if picker == "trial":
        project.compare(trial=Selection(["c1"]))
    else:
        project.run()
    model.count()
    assert set(draws(project.compare())).isdisjoint(draws(first))
    assert model.count() == 1  # the reply that was paid for meanwhile is used
