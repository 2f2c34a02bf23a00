"""Replay through real repositories, child processes and a loopback model."""

import json
import socket
import sqlite3
import time
from contextlib import closing

import pytest

from oloproof_action import bundles, outputs, pipeline
from oloproof_action.errors import Cause
from oloproof_action.records import Decision, Origin, RequestCounts, RunState, Touch
from oloproof_action.replay import server
from support.project import NO_REGRESSION
from support.provider import Provider, Reply, chat
from support.replaying import APP, KEY, KINDS, add_comment, draws, reword, set_up

pytestmark = pytest.mark.heavy

PRICING = [{"model": "small", "input_per_mtok": 10_000, "output_per_mtok": 0}]  # a dollar a reply
# It swallows the provider's error, and trips over what it has instead.
CARELESS = """
careful = answer

def answer(case):
    try:
        reply = careful(case)
    except OSError:
        reply = {}
    return {"label": reply["label"]}
"""


@pytest.fixture
def judging():
    with Provider() as provider:
        yield provider


def slow(value):
    """Left to the heavy run, since the quick one has a test of the same mechanism."""
    return pytest.param(value, marks=pytest.mark.heavy)


def committed(project, model, kind="callable", **settings):
    set_up(project, model, kind, **settings)
    project.commit()


def store_file(project):
    return project.root / ".oloproof-action" / "store.sqlite"


@pytest.mark.parametrize("kind", ["callable", *(slow(kind) for kind in KINDS if kind != "callable")])
def test_a_change_pays_only_for_its_new_requests_and_keeps_its_draws_all_or_not_at_all(project, model, kind):
    committed(project, model, kind, cases=4)
    reword(project, {"0": "Be brief.", "1": "Be brief."})
    first = project.compare()
    assert (model.count(), draws(first)[2:]) == (6, draws(first, "base")[2:])

    add_comment(project)
    same = project.compare()
    assert (model.count(), draws(same)) == (0, draws(first))

    reword(project, {"0": "Be brief.", "1": "Be very brief."})
    reworded = project.compare()
    assert (model.count(), draws(reworded)[2:]) == (2, draws(first, "base")[2:])
    assert set(draws(reworded)[:2]).isdisjoint(draws(first))
    assert reworded.evidence.requests.counts["head"] == RequestCounts(made=2, replayed=2)


def test_a_refactor_of_a_stored_main_is_free_and_still_has_its_tokens_and_cost(project, model):
    committed(project, model, replicates=2, pricing=PRICING)
    project.run()
    assert model.count() == 12
    add_comment(project)
    result = project.compare()
    assert (model.count(), draws(result), len(set(draws(result)))) == (0, draws(result, "base"), 12)
    executions = result.evidence.measurements.executions
    assert {(each.input_tokens, each.output_tokens, each.cost_usd) for each in executions} == {(100, 10, 1)}
    requests = result.evidence.requests
    assert requests.counts == dict.fromkeys(["base", "head"], RequestCounts(0, 12, 12.0))
    assert len(requests.cases_that_are(Touch.UNTOUCHED)) == 6
    assert KEY.encode() not in store_file(project).read_bytes()


def test_requests_from_a_systems_own_threads_belong_to_their_case_and_start_up_is_shared(project, model):
    set_up(project, model, cases=8)
    project.write(
        "app.py",
        APP
        + """
from concurrent.futures import ThreadPoolExecutor
INDEX, POOL = ask("Index this")["draw"], ThreadPoolExecutor(3)

def answer(case):
    votes = [vote["draw"] for vote in POOL.map(ask, ["The same question"] * 2)]
    return {"label": "yes", "draw": [INDEX, *sorted(votes)]}
""",
    )
    project.commit()
    add_comment(project)
    result = project.compare()
    assert (model.count(), draws(result)) == (17, draws(result, "base"))
    assert {case.counts["head"].replayed for case in result.evidence.requests.cases.values()} == {2}


def test_fresh_discards_the_recordings_and_the_receipt_notices(project, model):
    committed(project, model)
    add_comment(project)
    before = project.compare()
    after = project.compare(fresh=True)
    assert (model.count(), draws(after), after.evidence.replaced) == (12, draws(after, "base"), True)
    assert set(draws(after)).isdisjoint(draws(before))


def test_an_answer_is_as_old_as_its_reply_and_both_are_pruned(project, model):
    committed(project, model)
    project.run()
    with closing(sqlite3.connect(store_file(project))) as db:
        with db:
            db.execute("UPDATE entries SET created_at = created_at - 6 * 86400 WHERE shelf LIKE 'replay/%'")
        add_comment(project)
        ages = {time.time() - each.created_at for each in project.run().evidence.measurements.executions}
        assert min(ages) > 6 * 86400
        with db:
            db.execute("UPDATE entries SET expires_at = 1 WHERE shelf LIKE 'replay/%'")
        project.run()
        assert db.execute("SELECT count(*) FROM entries WHERE expires_at = 1").fetchone() == (0,)


def test_a_damaged_recording_is_asked_again(project, model):
    committed(project, model)
    project.run()
    with closing(sqlite3.connect(store_file(project))) as db, db:
        first = "SELECT min(rowid) FROM entries WHERE shelf LIKE '%/reply/%'"
        db.execute(f"UPDATE entries SET content = x'00' WHERE rowid = ({first})")
    add_comment(project)
    result = project.compare()
    assert (model.count(), any("damaged" in notice for notice in result.notices)) == (7, True)


@pytest.mark.parametrize("budget", [{"calls": 2}, slow({"usd": 2}), slow({"tokens": 220})])
def test_a_budget_counts_only_what_was_really_spent(project, model, budget):
    committed(project, model, pricing=PRICING)
    project.run()
    set_up(project, model, pricing=PRICING, budget=budget, concurrency={"system": 1})
    reword(project, {"0": "Be brief.", "1": "Be brief."})
    assert (project.compare().run_state, model.count()) == (RunState.COMPLETE, 8)
    reword(project, {"all": "Be brief."})
    assert (project.compare().run_state, model.count()) == (RunState.PARTIAL, 2)


@pytest.mark.parametrize(
    ("kind", "replay", "budget", "pricing", "said"),
    [
        (
            "callable",
            True,
            {"usd": 5},
            None,
            "`budget.usd` does not count some of the system's calls, whose model",
        ),
        (
            "callable",
            False,
            {"tokens": 5000},
            None,
            "`budget.tokens` does not count some of the system's calls",
        ),
        ("results", False, {"usd": 5}, PRICING, "`budget.usd` does not count a tool's runs"),
        ("callable", True, {"usd": 5, "tokens": 5000}, PRICING, None),
    ],
)
def test_a_budget_that_cannot_be_counted_says_so(project, model, kind, replay, budget, pricing, said):
    committed(project, model, kind, cases=2, system={"replay": replay}, budget=budget, pricing=pricing)
    about_budget = [notice for notice in project.run().notices if "budget." in notice]
    assert [notice.startswith(said) for notice in about_budget] == ([True] if said else [])


@pytest.mark.parametrize(("status", "origin"), [(503, Origin.PROVIDER), (400, Origin.SYSTEM)])
def test_an_error_that_follows_the_providers_outage_is_the_providers(project, model, status, origin):
    model.answer = lambda call: Reply({}, status) if "Question 0" in str(call.body) else model.draw(call)
    set_up(project, model, cases=2)
    project.write("app.py", APP + CARELESS)
    project.commit()
    failures = [each.failure for each in project.run().evidence.measurements.executions if each.failure]
    assert [(failure.kind, failure.origin) for failure in failures] == [("KeyError", origin)]


def test_a_second_run_of_the_same_two_systems_is_no_new_roll_of_their_own_dice(project, model):
    set_up(project, model, cases=2)
    project.write(
        "app.py", APP + "import random\nanswer = lambda case: ask('Hi') | {'draw': random.random()}\n"
    )
    project.commit()
    add_comment(project)
    first, second = project.compare(), project.compare()
    assert (draws(second), draws(second, "base")) == (draws(first), draws(first, "base"))


def test_a_replayed_reply_takes_as_long_as_it_once_did(project, model):
    model.answer = lambda call: time.sleep(0.15) or model.draw(call)
    set_up(project, model)
    timed = (
        "import time\ndef answer(case):\n    t = time.time()\n    return ask('Hi') | {'s': time.time() - t}"
    )
    project.write("app.py", APP + timed)
    project.commit()
    add_comment(project)
    executions = project.compare().evidence.measurements.executions
    assert all(each.output["s"] >= 0.15 and each.latency_ms >= 150 for each in executions)
    assert model.count() == 6


def test_without_a_key_a_change_is_evaluated_only_if_every_request_is_on_record(project, model, judging):
    project.write("check.py", "agrees = lambda input, output, expected: output['label'] == 'yes'")
    judge = {"type": "rubric_judge", "provider": "openai", "model": "m", "rubric_text": "Good."}
    evaluators = [
        {"type": "python", "criterion": "label", "callable": "check:agrees"},
        judge | {"criterion": "good", "field": "label", "base_url": judging.url},
    ]
    committed(project, model, cases=25, evaluators=evaluators)
    project.run()
    model.count()
    project.environ["OPENAI_API_KEY"] = ""
    add_comment(project)
    result = project.compare()
    assert (result.run_state, draws(result)) == (RunState.COMPLETE, draws(result, "base"))

    reword(project, {str(n): "Be brief." for n in range(22)})
    problem = project.compare().problem
    assert (problem.reason, model.count()) == (Cause.MISSING_SECRETS, 0)
    assert "22 requests are new" in problem.message


def test_without_a_key_a_system_that_bypasses_the_relay_is_not_evaluated(project, model):
    set_up(project, model)
    project.write("app.py", "answer = lambda case: {'label': 'yes'}")
    project.commit()
    project.environ["OPENAI_API_KEY"] = ""
    assert project.run().problem.reason is Cause.MISSING_SECRETS


@pytest.mark.parametrize(
    "env", [{}, {"LLM_URL": ""}, {"LLM_URL": "${ABSENT:-}"}, {"LLM_URL": "localhost:80"}]
)
def test_a_relayed_variable_with_no_address_is_a_config_error(project, model, env):
    committed(project, model, system={"replay": ["LLM_URL"], "env": env})
    result = project.run()
    assert (result.run_state, "LLM_URL" in result.problem.message) == (RunState.CONFIG_ERROR, True)


def test_an_edit_that_alters_no_request_keeps_the_reruns_of_its_forerunner(project, model):
    def flaky(call):
        reply = model.draw(call)
        answer = json.loads(reply.body["choices"][0]["message"]["content"])
        return chat(answer | {"label": ["yes", "no"][answer["draw"] % 2]})

    model.answer = flaky
    committed(project, model, cases=4)
    reword(project, {"all": "Be brief."})
    rerun = project.compare(reruns=1)
    assert (rerun.rerun, model.count()) == (1, len(rerun.evidence.measurements.executions))
    add_comment(project)
    edited = project.compare()
    assert (edited.rerun, model.count(), draws(edited)) == (1, 0, draws(rerun))


def test_shards_keep_none_of_an_earlier_heads_replies(project, model, tmp_path):
    set_up(project, model)
    project.policy(NO_REGRESSION | {"margin": 0.9})
    project.commit()

    def merged():
        for n in (1, 2):
            result = project.compare(shard=(n, 2), store=tmp_path / f"store-{n}")
            outputs.write(result, evidence=tmp_path / str(n))
        return bundles.merge([tmp_path / "1", tmp_path / "2"])

    reword(project, {"all": "Be brief."})
    first = merged()
    assert (first.decision, first.evidence.requests.total.made) == (Decision.PASS, 12)
    reword(project, {"all": "Be brief.", "0": "Be briefer."})
    assert set(draws(merged())).isdisjoint(draws(first))


def test_a_relay_that_cannot_start_is_our_crash_and_not_the_systems(project, model, monkeypatch):
    def out_of_files(*arguments):
        raise OSError("too many open files")

    monkeypatch.setattr(server, "Server", out_of_files)
    set_up(project, model)
    project.write("app.py", APP + "ask('A question at start-up')")
    project.commit()
    problem = pipeline.evaluate(project.request(base=None), project.host).problem
    assert "itself crashed" in problem.message and "too many open files" in problem.detail


@pytest.fixture
def closed_port():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        yield unused.getsockname()[1]


def test_a_run_that_breaks_its_proxy_is_not_saved_by_recordings_and_is_told_why(project, model, closed_port):
    committed(project, model, cases=3)
    project.run()
    env = {"OPENAI_BASE_URL": model.url, "HTTP_PROXY": f"http://127.0.0.1:{closed_port}"}
    set_up(project, model, cases=3, system={"env": env})
    result = project.run()
    assert (result.run_state, result.evidence.spending.model_requests) == (RunState.RUN_ERROR, 0)
    assert "could not get a reply from the provider" in result.problem.message


@pytest.mark.parametrize("setting", [{"SSL_CERT_FILE": "certs/ca.pem"}, {"SSL_CERT_DIR": "./certs/"}])
def test_a_head_that_changes_its_certificates_reaches_the_model_with_its_own_client(project, model, setting):
    project.write("certs/ca.pem", "the base's")
    committed(project, model, cases=2, system={"env": {"OPENAI_BASE_URL": model.url, **setting}})
    project.write("certs/ca.pem", "the head's")
    result = project.compare()
    assert (model.count(), result.evidence.spending.model_requests) == (4, 2)
    assert any("ran without replay" in notice for notice in result.notices)


@pytest.mark.parametrize("kind", ["callable", slow("results")])
def test_a_model_that_has_changed_since_main_was_recorded_is_not_blamed_on_the_change(project, model, kind):
    set_up(project, model, kind, cases=12)
    project.policy(NO_REGRESSION | {"margin": 0.3})
    project.commit()
    project.run(warm=True)
    model.answer = lambda call: chat({"label": "yes" if "Question 0" in json.dumps(call.body) else "no"})
    reword(project, {"all": "Be brief."})
    result = project.compare()
    assert (result.decision, result.breaks.drifted) == (Decision.PASS, True)
    model.count()
    assert (project.compare().decision, model.count()) == (Decision.PASS, 0)


SWALLOWING = """
strict = answer

def answer(case):
    try:
        return strict(case)
    except OSError:
        return {"label": "sorry"}
"""


@pytest.mark.parametrize("kind", ["callable", "results"])
def test_an_outage_that_the_code_swallows_is_not_stored_as_a_wrong_answer(project, model, kind):
    model.answer = lambda call: Reply({}, 503) if "Question 0" in str(call.body) else model.draw(call)
    set_up(project, model, kind, cases=2)
    project.write("app.py", APP + SWALLOWING)
    project.commit()
    assert 0 not in [each.score for each in project.run().evidence.measurements.judgments]

    model.answer = model.draw
    model.count()
    scores = [each.score for each in project.run().evidence.measurements.judgments]
    assert (scores, model.count()) == ([1, 1], 1)
