"""`rehearse`, through real checkouts and a loopback model."""

import re
from collections import Counter
from itertools import count

import pytest

from oloproof_action.errors import CannotRun
from oloproof_action.rehearsal.rehearsing import rehearse
from oloproof_action.rehearsal.wording import answers
from support.provider import Provider, chat, passes_good_outputs

pytestmark = pytest.mark.heavy

RULE = {"id": "no-regression", "metric": "right", "margin": 0.05, "over": "suite"}
CONTAINS = {"type": "contains", "criterion": "right"}
LIVE_TRY = 2  # requests that a replayed head makes anew
APP = """
import json, os, urllib.request

def answer(n):
    if os.environ.get("CANNED"):
        return f"answer {n}."
    body = json.dumps({"model": "small", "messages": [{"role": "user", "content": str(n)}]}).encode()
    request = urllib.request.Request(os.environ["OPENAI_BASE_URL"] + "/chat/completions", body)
    return json.load(urllib.request.urlopen(request))["choices"][0]["message"]["content"]
"""
SCRIPT = """
import json, sys
from app import answer
json.dump([{"id": n, "right": CHECK} for n in range(20)], open(sys.argv[1], "w"))
"""
RIGHT = 'answer(n) == f"answer {n}."'


@pytest.fixture
def model():
    """Answers rightly, but for every other answer to the numbers in `flaky`."""
    asked = Counter()

    def reply(call):
        n = call.body["messages"][-1]["content"]
        if not n.isdigit():
            return provider.judge(call)
        asked[n] += 1
        return chat("no idea" if int(n) in provider.flaky and asked[n] % 2 else f"answer {n}.")

    with Provider(reply) as provider:
        provider.flaky = ()
        provider.judge = lambda call: passes_good_outputs(call, mark="answer")
        yield provider


@pytest.fixture
def gate(project, model):
    def write(evaluators=(CONTAINS,), check=None, rule=RULE, env={}, replay=True, **keys):  # noqa: B006
        project.environ["OPENAI_API_KEY"] = "k3y-9f8e7d6c5b4a"
        project.write("app.py", APP)
        project.cases(20, lambda n: {"input": n, "expected": f"answer {n}."})
        system = {"seed_field": None, "replay": replay, "secrets": ["OPENAI_API_KEY"]}
        system["env"] = {"OPENAI_BASE_URL": model.url, **env}
        if check:
            project.write("run.py", SCRIPT.replace("CHECK", check))
            results = {"command": "python run.py {output}", "id": "id", "score": "right"}
            system |= {"callable": None, "results": results}
            project.config(system, dataset=None, evaluators=None, suite_paths=["run.py"], **keys)
        else:
            project.config(system, evaluators=list(evaluators), **keys)
        project.policy(rule)
        project.commit()
        return project

    return write


def judge_at(model):
    judge = {"type": "rubric_judge", "criterion": "right", "provider": "openai_compatible", "model": "large"}
    return judge | {"base_url": model.url, "rubric_text": "It answers."}


def rehearsed(project):
    rehearsal = rehearse(project.root / "oloproof.yaml", None, project.host)
    return rehearsal.exit_code, "\n".join(line for lines in answers(rehearsal).values() for line in lines)


@pytest.mark.parametrize("check", [None, RIGHT], ids=["a function", "a script"])
def test_a_sound_gate_costs_two_passes_which_a_later_run_reuses_unspoilt(gate, model, check):
    project = gate(check=check, pricing=[{"model": "small", "input_per_mtok": 100, "output_per_mtok": 0}])
    code, text = rehearsed(project)
    assert (code, len(model.calls)) == (0, 40)
    assert "no-regression FAIL" in text and "right went from 1.00 to 0.00" in text
    assert "blocked about 0% of the time at a margin of 0.05, and 0% at a margin of 0.1" in text
    assert "A refactor: about 2 calls, under a minute, $0.02" in text and "Each judge" not in text

    project.write("app.py", f"# A comment\n{APP}")
    project.policy(RULE | {"margin": 0.15})  # which two repeats settle
    project.commit()
    project.write("app.py", f"# Another\n{APP}")
    assert (project.compare().decision, len(model.calls)) == ("PASS", 40 + LIVE_TRY)

    project.write("app.py", APP)
    project.policy({"id": "all", "metric": "right", "max_failures": 0})
    assert (project.run().decision, len(model.calls)) == ("PASS", 40 + LIVE_TRY)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"evaluators": [{"type": "regex", "criterion": "right", "pattern": "."}]}, "no rule noticed"),
        ({"check": "bool(answer(n))"}, "no rule noticed"),
        ({"env": {"CANNED": "1"}}, "no model was asked"),
        ({"check": RIGHT, "env": {"CANNED": "1"}}, "no model was asked"),
        ({"check": RIGHT, "replay": False}, "system.replay: true"),
    ],
)
def test_a_gate_that_is_not_shown_to_fail_exits_4_and_says_why(gate, options, words):
    code, text = rehearsed(gate(**options))
    assert code == 4 and words in text


@pytest.mark.parametrize("bar", [{"min": 0.6}, {"max_failures": 0}])
def test_a_bar_for_the_head_alone_notices_too(gate, bar):
    code, text = rehearsed(gate(rule={"id": "bar", "metric": "right", **bar}))
    assert code == 0 and "bar FAIL" in text


def test_a_score_that_falls_without_a_rule_does_not_count(gate):
    form = {"type": "regex", "criterion": "form", "pattern": "."}
    code, text = rehearsed(gate([CONTAINS, form], rule=RULE | {"metric": "form"}))
    assert code == 4 and "right went from 1.00 to 0.00" in text
    assert '- {id: "no-regression/right", metric: "right", margin: 0.062, over: suite}' in text


def test_failures_of_form_that_only_change_places_do_not_count(gate):
    form = {"type": "regex", "criterion": "form", "pattern": "answer 1"}
    code, text = rehearsed(gate([CONTAINS, form], rule=RULE | {"metric": "form"}))
    assert code == 4 and "no rule noticed" in text


def test_a_check_of_form_is_no_proof_where_most_cases_expect_the_same(gate):
    project = gate([{"type": "regex", "criterion": "right", "pattern": "^answer"}])
    project.cases(20, lambda n: {"input": n, "expected": "yes" if n < 15 else "no"})
    code, text = rehearsed(project)
    assert code == 4 and "no rule noticed" in text


def test_a_tool_that_breaks_on_other_replies_is_no_proof(gate):
    code, text = rehearsed(gate(check=f"{RIGHT} or exit('lost the thread')"))
    assert code == 4 and "Not shown" in text


def test_an_unvalidated_judge_is_named_and_its_review_is_no_proof(gate, model):
    project = gate([judge_at(model)])
    code, text = rehearsed(project)
    assert code == 4 and "no rule noticed" in text and "judge validate" in text
    assert "Each judge adds up to one call for each answer." in text

    graded = len(model.calls)
    rehearsed(project)
    assert len(model.calls) - graded == 20  # the planted answers alone, since their verdicts were not kept


def test_a_judge_that_cannot_be_read_is_blamed_and_not_the_rules(gate, model):
    model.judge = lambda call: chat("I would rather not say.")
    form = {"type": "regex", "criterion": "form", "pattern": "."}
    code, text = rehearsed(gate([judge_at(model), form]))
    assert code == 4 and "could not be graded" in text and "40 answers got no score for right" in text
    assert "no rule noticed" not in text


def test_no_wider_margin_is_offered_for_answers_that_got_no_score(gate, model):
    sound = model.judge
    model.judge = lambda call: chat("Hm.") if re.search(r"answer [12]\.", str(call.body)) else sound(call)
    _, text = rehearsed(gate([judge_at(model)]))
    assert "no-regression cannot pass. First mend" in text


@pytest.mark.parametrize(("slips", "code"), [({3}, 4), ({3, 7}, 4), (set(range(10)), 0)])
def test_a_few_slips_of_a_judge_that_passes_anything_are_no_proof(gate, model, slips, code):
    project = gate([judge_at(model)])
    rehearsed(project)  # after which only the planted answers are graded
    asked = count()
    model.judge = lambda call: passes_good_outputs(call, mark="nothing" if next(asked) in slips else "answer")
    assert rehearsed(project)[0] == code


def test_a_rule_that_cannot_pass_gets_the_line_to_change(gate):
    code, text = rehearsed(gate(rule=RULE | {"over": "traffic"}))
    assert code == 0 and "no-regression cannot pass" in text
    assert re.search(r'- \{id: "no-regression", .*margin: 0\.2\b', text)


def test_flaky_cases_are_named_and_a_margin_that_blocks_too_often_is_widened(gate, model):
    model.flaky = range(4)
    _, text = rehearsed(gate())
    assert "4 of 20 cases scored differently in two runs: c0, c1, c2, c3" in text
    assert re.search(r"no-regression would block \d+% of harmless edits.*\n- \{.*margin: 0\.[1-3]", text)


def test_a_system_that_cannot_run_is_no_verdict(gate):
    project = gate()
    project.write("app.py", "import absent")
    with pytest.raises(CannotRun):
        rehearsed(project)


def test_the_command_shows_its_progress_and_exits_4(gate):
    done = gate(env={"CANNED": "1"}).cli("rehearse")
    assert done.returncode == 4 and "Can the gate fail?" in done.stdout and "2/3" in done.stderr
