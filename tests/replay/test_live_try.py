"""Before a head passes on recorded replies, a few cases are tried on the provider."""

import gzip
import json
import threading

import pytest

from oloproof_action.records import Decision, Reason, RunState
from support.project import NO_REGRESSION
from support.provider import Provider, Reply, chat, passes_good_outputs, prefers_good_answers
from support.replaying import APP, add_comment, draws, reword, set_up

pytestmark = pytest.mark.heavy

FLOOR = {"id": "floor", "metric": "label", "min": 0.001}
INDEX = 'ask("Index")\n'
BANNED = APP.replace('{"Authorization"', '{"User-Agent": "banned", "Authorization"')
# Only the last of a case's six requests decides its answer.
SIX_STEPS = """
last_step = answer

def answer(case):
    for step in range(5):
        ask(f"Step {step} of {case['n']}")
    return last_step(case)
"""
ONLY_ONE_CASE_ASKS = """
asking = answer

def answer(case):
    return asking(case) if case["n"] == %d else {"label": "yes"}
"""
EXACT = {"type": "exact_match", "criterion": "label", "field": "label"}


def refactor_of_stored_main(
    project, model, kind="callable", cases=20, app=APP, rules=None, is_push=False, **config
):
    set_up(project, model, kind, cases, **config)
    project.write("app.py", app)
    rules = rules or [NO_REGRESSION | {"margin": 0.5}, FLOOR]
    project.policy(*rules, confirm_calls=0, require_validated_evaluators=False)
    project.commit()
    project.run(warm=is_push)
    model.count()
    add_comment(project)


def asked(model):
    return {call.body["messages"][1]["content"] for call in model.calls}


@pytest.mark.parametrize(("cases", "tried"), [(8, 1), (29, 2), (70, 4)])
def test_a_tenth_of_the_cases_is_tried_but_at_least_one_and_at_most_four(project, model, cases, tried):
    refactor_of_stored_main(project, model, cases=cases)
    result = project.compare()
    assert (result.decision, model.count(), draws(result)) == (Decision.PASS, tried, draws(result, "base"))
    assert result.evidence.spending.model_requests == result.evidence.requests.total.made == tried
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


def wrong_if_banned(model):
    def answer(call):
        return chat({"label": "no", "draw": "new"}) if call.headers["user-agent"] == "banned" else draw(call)

    draw, model.answer = model.answer, answer


def went_live(result):
    return any("on new replies alone" in notice for notice in result.notices)


@pytest.mark.parametrize("kind", ["callable", "results", "http"])
def test_a_block_on_new_replies_outlasts_a_comment_and_ends_with_its_cause(project, model, kind):
    refactor_of_stored_main(project, model, kind, cases=8)
    project.write("app.py", BANNED)
    wrong_if_banned(model)
    result = project.compare()
    assert (result.exit_code != 0, set(draws(result)), went_live(result)) == (True, {"new"}, True)
    assert result.evidence.spending.model_requests == result.evidence.requests.total.made == model.count()

    model.answer = model.draw  # so any new try or draw would be lucky
    assert (project.compare().exit_code, model.count()) == (result.exit_code, 0)
    add_comment(project)
    commented = project.compare()
    assert (commented.exit_code, set(draws(commented)), model.count()) == (result.exit_code, {"new"}, 0)

    project.write("app.py", APP + "# Mended.")
    mended = project.compare()
    assert (mended.decision, went_live(mended), model.count()) == (Decision.PASS, False, 1)


def test_a_run_without_a_base_is_decided_on_new_replies_too_and_only_once(project, model):
    refactor_of_stored_main(project, model, cases=8)
    project.write("app.py", BANNED)
    wrong_if_banned(model)
    assert (set(draws(project.run())), model.count()) == ({"new"}, 1 + 8)
    assert (set(draws(project.run())), model.count()) == ({"new"}, 0)


def test_a_try_that_went_wrong_as_the_budget_ended_is_not_rolled_again(project, model):
    refactor_of_stored_main(project, model, cases=8, budget={"calls": 8})
    config = (project.root / "oloproof.yaml").read_text()
    project.write("oloproof.yaml", config.replace("calls: 8", "calls: 1"))
    model.answer = lambda call: chat({"label": "no"})
    assert project.compare().run_state is RunState.PARTIAL
    project.write("oloproof.yaml", config)
    model.answer = model.draw
    add_comment(project)
    assert went_live(project.compare())


def test_a_head_cannot_pass_on_the_recordings_of_replies_that_it_could_not_read(project, model):
    def compressed(call):
        body = gzip.compress(json.dumps(model.draw(call).body).encode())
        return Reply(body, headers={"Content-Encoding": "gzip"})

    refactor_of_stored_main(project, model, cases=8)
    reword(project, {"all": "Be brief."})
    model.answer = compressed
    assert [project.compare().run_state for _ in range(2)] == [RunState.RUN_ERROR] * 2


@pytest.mark.parametrize(("misses", "is_wrong"), [(1, False), (2, True)])
def test_a_lone_miss_is_asked_once_more(project, model, misses, is_wrong):
    def misses_one_case(call):
        is_that_case = call.body == model.calls[0].body
        return chat({"label": next(labels, "yes") if is_that_case else "yes"})

    refactor_of_stored_main(project, model, cases=50, concurrency={"system": 1})
    labels, model.answer = iter(["no"] * misses), misses_one_case
    result = project.compare()
    assert (went_live(result), model.count()) == (is_wrong, 5 + 7 + 50 if is_wrong else 5)


@pytest.mark.parametrize("kind", ["callable", "http"])
def test_a_flaky_case_that_misses_costs_a_few_repeats_and_not_a_whole_pass(project, model, kind):
    def flaky_in_one_case(call):
        is_that_case = call.body == model.calls[0].body
        return chat({"label": next(labels, "yes") if is_that_case else "yes"})

    refactor_of_stored_main(project, model, kind, cases=50, concurrency={"system": 1})
    labels, model.answer = iter(["no", "no", "yes", "no"]), flaky_in_one_case
    result = project.compare()
    assert (result.decision, went_live(result), model.count()) == (Decision.PASS, False, 5 + 7 + 5)
    assert (project.compare().decision, model.count()) == (Decision.PASS, 0)


def test_a_head_that_fails_live_is_not_excused_by_a_flaky_base(project, model):
    def answer(call):
        if call.headers["user-agent"] == "banned":
            return Reply({"error": "bad request"}, 400) if next(bans, False) else chat({"label": "yes"})
        times = sum(other.body == call.body for other in model.calls)
        return chat({"label": "no" if times % 2 else "yes"})

    refactor_of_stored_main(project, model, cases=8)
    project.write("app.py", BANNED)
    bans, model.answer = iter([True]), answer
    assert went_live(project.compare())


@pytest.mark.parametrize("kind", ["callable", "results", "http"])
def test_a_change_that_replaces_a_retired_model_has_no_baseline(project, model, kind):
    rules = [NO_REGRESSION | {"over": "suite", "margin": 0.2}, FLOOR]
    refactor_of_stored_main(project, model, kind, cases=8, rules=rules)
    project.write("app.py", APP.replace('"small"', '"successor"'))
    retired = Reply({"error": "no such model"}, 404)
    model.answer = lambda call: retired if call.body["model"] == "small" else model.draw(call)
    for _ in range(2):
        result = project.compare()
        assert result.decision is Decision.MANUAL_REVIEW, result.problem
        assert result.rules[0].reason is Reason.NO_BASELINE


def test_a_tools_try_reaches_a_case_that_the_base_passed_and_all_of_its_requests(project, model):
    def answer(call):
        question, is_banned = call.body["messages"][1]["content"], call.headers["user-agent"] == "banned"
        return chat({"label": "yes" if question == "Question 5" and not is_banned else "no"})

    model.answer = answer
    refactor_of_stored_main(project, model, "results", cases=8, app=APP + SIX_STEPS)
    held = project.compare()
    assert (held.decision, asked(model)) == (
        Decision.PASS,
        {"Question 5", *(f"Step {n} of 5" for n in range(5))},
    )
    project.write("app.py", BANNED + SIX_STEPS)
    assert went_live(project.compare())


@pytest.mark.parametrize("kind", ["callable", "results", "http"])
def test_an_outage_in_the_try_gives_no_pass_and_costs_only_the_requests_that_it_hit(project, model, kind):
    refactor_of_stored_main(project, model, kind)
    model.answer = lambda call: model.draw(call) if call.body == model.calls[0].body else Reply({}, 503)
    result = project.compare()
    assert (result.run_state, len(asked(model))) == (RunState.RUN_ERROR, 2)
    assert "could not be tried" in result.problem.message
    model.answer = model.draw
    model.count()
    again = project.compare()
    assert (again.decision, went_live(again), model.count()) == (Decision.PASS, False, 1)


def test_a_provider_that_hangs_in_the_try_buys_no_whole_pass(project, model):
    refactor_of_stored_main(project, model, cases=8, app=APP.replace("(request)", "(request, timeout=2)"))
    is_over = threading.Event()
    model.answer = lambda call: is_over.wait(30) and model.draw(call)
    result = project.compare()
    is_over.set()
    assert (result.run_state, len(asked(model))) == (RunState.RUN_ERROR, 1)


def test_a_brief_outage_in_the_try_is_made_up_for_in_the_same_run(project, model):
    refactor_of_stored_main(project, model)
    failures = iter([Reply({}, 503)])
    model.answer = lambda call: next(failures, None) or model.draw(call)
    assert (project.compare().decision, model.count()) == (Decision.PASS, 3)


def test_a_head_that_paid_for_all_its_replies_is_not_tried(project, model):
    refactor_of_stored_main(project, model)
    reword(project, {"all": "Be brief."})
    assert (project.compare().decision, model.count()) == (Decision.PASS, 20)


def test_a_try_that_the_budget_cuts_short_is_no_pass_and_the_next_run_goes_on(project, model):
    refactor_of_stored_main(project, model, cases=30)
    config = (project.root / "oloproof.yaml").read_text()
    project.write("oloproof.yaml", f"{config}budget: {json.dumps({'calls': 1})}\n")
    states = [project.compare().run_state for _ in range(3)]
    assert (states, model.count()) == ([RunState.PARTIAL, RunState.PARTIAL, RunState.COMPLETE], 3)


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
    assert went_live(project.compare()) and went_live(project.compare())


def test_a_try_goes_on_until_it_meets_a_case_that_asks_the_model(project, model):
    refactor_of_stored_main(project, model, "http", cases=8, app=APP + ONLY_ONE_CASE_ASKS % 3)
    model.answer = lambda call: Reply({}, 503)
    assert [project.compare().run_state for _ in range(2)] == [RunState.RUN_ERROR] * 2
    model.answer = model.draw
    model.count()
    result = project.compare()
    assert (result.decision, went_live(result), model.count()) == (Decision.PASS, False, 1)


def test_a_try_can_fail_though_no_case_always_passed(project, model):
    def wrong_at_the_fourth_time(call):
        times = sum(other.body == call.body for other in model.calls)
        return chat({"label": "no"}) if times == 4 else model.draw(call)

    model.answer = wrong_at_the_fourth_time
    refactor_of_stored_main(project, model, cases=8, replicates=4)
    held = project.compare()
    assert (held.decision, went_live(held), model.count()) == (Decision.PASS, False, 1)
    project.write("app.py", BANNED)
    wrong_if_banned(model)
    assert project.compare().exit_code != 0


def judged_by(judge, kind, criterion):
    settings = {
        "provider": "openai_compatible",
        "model": "big",
        "base_url": judge.url,
        "rubric_text": "Good?",
    }
    return {"type": kind, "criterion": criterion, **settings}


def test_a_suite_of_duels_alone_holds_in_the_try(project, model):
    with Provider(prefers_good_answers) as judge:
        evaluators = [judged_by(judge, "pairwise_judge", "label")]
        rules = [NO_REGRESSION | {"margin": 0.5}]
        refactor_of_stored_main(project, model, cases=8, rules=rules, is_push=True, evaluators=evaluators)
        result = project.compare()
    assert (result.exit_code, went_live(result), model.count()) == (0, False, 1)


@pytest.mark.parametrize("is_ruled", [True, False])
def test_a_judges_outage_in_the_try_matters_only_if_a_rule_reads_the_judge(project, model, is_ruled):
    def passes(call):
        return passes_good_outputs(call, mark="yes")

    with Provider(passes) as judge:
        evaluators = [judged_by(judge, "rubric_judge", "label")]
        if not is_ruled:
            evaluators = [EXACT, judged_by(judge, "rubric_judge", "tone")]
        refactor_of_stored_main(project, model, cases=8, evaluators=evaluators)
        judge.answer = lambda call: Reply({}, 503, {"retry-after": "0"})
        first = project.compare()
        judge.answer = passes
        second = project.compare()
    assert first.run_state is (RunState.RUN_ERROR if is_ruled else RunState.COMPLETE)
    assert (second.exit_code, went_live(second), model.count()) == (0, False, 1)


def test_a_budget_that_just_covers_the_try_is_enough(project, model):
    refactor_of_stored_main(project, model, cases=8)
    config = (project.root / "oloproof.yaml").read_text()
    project.write("oloproof.yaml", f"{config}budget: {json.dumps({'calls': 1})}\n")
    assert (project.compare().decision, model.count()) == (Decision.PASS, 1)


# As an embedded database does, it lets only one process have its file.
HOLDS_A_LOCK = """
import fcntl
LOCK = open(os.environ["LOCK"], "w")
fcntl.flock(LOCK, fcntl.LOCK_EX | fcntl.LOCK_NB)
"""


def test_no_side_runs_twice_at_once_in_a_try_or_after_one_that_went_wrong(project, model, tmp_path):
    env = {"OPENAI_BASE_URL": model.url, "LOCK": f"{tmp_path}/{{side}}"}
    refactor_of_stored_main(project, model, cases=8, app=APP + HOLDS_A_LOCK, system={"env": env})
    project.write("app.py", BANNED + HOLDS_A_LOCK)
    wrong_if_banned(model)
    result = project.compare()
    assert (went_live(result), result.problem, result.evidence.base_problem) == (True, None, None)


def test_a_tool_whose_whole_run_one_live_reply_ends_is_decided_on_new_replies(project, model):
    removes_its_file = """
plain = answer

def answer(case):
    try:
        return plain(case)
    except OSError:
        os.remove(sys.argv[1])
        raise
"""
    refactor_of_stored_main(project, model, "results", cases=8, app=APP + removes_its_file)
    first_is_refused = iter([Reply({"error": "too long"}, 400)])
    model.answer = lambda call: next(first_is_refused, None) or model.draw(call)
    result = project.compare()
    assert (result.decision, went_live(result)) == (Decision.PASS, True)


def test_a_head_that_cannot_start_for_its_try_is_an_error_and_buys_no_new_replies(project, model, tmp_path):
    refactor_of_stored_main(project, model, cases=8)
    project.write("app.py", f"{APP}\nos.mkdir({str(tmp_path / 'only-once')!r})")
    result = project.compare()
    assert (result.run_state, model.count()) == (RunState.RUN_ERROR, 0)
    assert "FileExistsError" in result.problem.message


def test_a_budget_that_ends_a_tools_try_buys_no_whole_pass(project, model):
    refactor_of_stored_main(project, model, "results", cases=30)
    reword(project, {"0": "Be brief."})  # which takes the one run that the budget allows
    config = (project.root / "oloproof.yaml").read_text()
    project.write("oloproof.yaml", f"{config}budget: {json.dumps({'calls': 1})}\n")
    assert project.compare().run_state is RunState.PARTIAL
    project.write("oloproof.yaml", config)
    result = project.compare()
    assert (result.decision, went_live(result), model.count()) == (Decision.PASS, False, 1 + 3)


def test_a_run_without_a_key_passes_on_recordings_and_says_that_it_was_not_tried(project, model):
    refactor_of_stored_main(project, model, cases=8)
    project.environ["OPENAI_API_KEY"] = ""
    result = project.compare()
    assert (result.decision, model.count()) == (Decision.PASS, 0)
    assert any("since this run has no key" in notice for notice in result.notices)


def test_sides_that_start_again_for_a_changed_model_first_end(project, model, tmp_path):
    env = {"OPENAI_BASE_URL": model.url, "LOCK": f"{tmp_path}/{{side}}"}
    refactor_of_stored_main(
        project, model, cases=12, app=APP + HOLDS_A_LOCK, system={"env": env}, is_push=True
    )
    model.answer = lambda call: chat({"label": "yes" if "Question 0" in json.dumps(call.body) else "no"})
    reword(project, {"all": "Be brief."})
    result = project.compare()
    assert (result.breaks.drifted, result.problem, result.evidence.base_problem) == (True, None, None)
