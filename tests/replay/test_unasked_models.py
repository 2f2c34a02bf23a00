"""An answer that asked no model is no evidence, and a repeat that came from a cache is no repeat."""

import json

import pytest

from oloproof_action.records import Decision, Reason
from support.project import NO_REGRESSION, rule
from support.provider import Provider, chat
from support.replaying import APP, add_comment, draws, reword, set_up

pytestmark = pytest.mark.heavy

CANNED = "answer = lambda case: {'label': 'yes'}"
IN_MEMORY = "import functools\nask = functools.cache(ask)\n"
# Only the second step is cached, as it is where a framework caches its model and not its embeddings.
PARTLY_IN_MEMORY = """
import functools
uncached, ask, generate = ask, functools.cache(ask), answer

def answer(case):
    uncached("Embed this")
    return generate(case)
"""
# A side's own folders are cleared between repeats, so this one lies beside its sandbox.
ON_DISK = """
uncached = answer
FOLDER = pathlib.Path.home().parent

def answer(case):
    file = FOLDER / f"cached-{case['n']}.json"
    if not file.exists():
        file.write_text(json.dumps(uncached(case)))
    return json.loads(file.read_text())
"""
IN_THE_HOME = ON_DISK.replace(".home().parent", ".home()")


def repeated(project, model, cache, kind="callable", replay=True):
    """Return the comparison of a reworded prompt, with three repeats of three cases."""
    set_up(project, model, kind, cases=3, system={"replay": replay}, replicates=3)
    project.write("app.py", APP + cache)
    project.commit()
    reword(project, {"all": "Be brief."})
    return project.compare()


@pytest.mark.parametrize("kind", ["callable", "results"])
def test_a_side_that_has_a_key_and_asks_no_model_cannot_pass(project, model, kind):
    set_up(project, model, kind, cases=8)
    project.policy(NO_REGRESSION | {"margin": 0.9})
    project.commit()
    project.write("app.py", CANNED)
    for result in (project.compare(), project.compare()):
        assert (result.decision, rule(result).reason) == (Decision.MANUAL_REVIEW, Reason.MODEL_NOT_ASKED)
        assert result.evidence.requests.asked_no_model == ["head"]


@pytest.mark.parametrize("system", [{"replay": False}, {"secrets": None}])
def test_no_request_is_needed_of_a_system_that_is_vouched_for_or_has_no_key(project, model, system):
    set_up(project, model, cases=8, system=system)
    project.policy(NO_REGRESSION | {"margin": 0.9})
    project.write("app.py", CANNED)
    project.commit()
    add_comment(project)
    assert project.compare().decision is Decision.PASS


def test_a_gateways_key_may_have_any_name(project, model):
    system = {"replay": ["LLM_URL"], "env": {"LLM_URL": model.url}, "secrets": ["LLM_KEY"]}
    set_up(project, model, cases=8, system=system)
    project.environ["LLM_KEY"] = project.environ.pop("OPENAI_API_KEY")
    project.policy(NO_REGRESSION | {"margin": 0.9})
    project.write("app.py", CANNED)
    project.commit()
    add_comment(project)
    assert rule(project.compare()).reason is Reason.MODEL_NOT_ASKED


def test_a_head_must_ask_the_model_that_its_base_asks_without_a_key(project, model):
    set_up(project, model, cases=8, system={"secrets": None})
    project.policy(NO_REGRESSION | {"margin": 0.9})
    project.write("app.py", APP.replace('os.environ["OPENAI_API_KEY"]', '"local"'))
    project.commit()
    project.write("app.py", CANNED)
    assert rule(project.compare()).reason is Reason.MODEL_NOT_ASKED


def test_the_hosts_that_it_reached_unseen_are_named_on_every_run(project, model):
    with Provider(model.draw) as gateway:
        proxied = {"OPENAI_BASE_URL": model.url, "HTTP_PROXY": gateway.url.removesuffix("/v1")}
        set_up(project, model, cases=2, system={"env": proxied})
        project.write("app.py", APP.replace('os.environ["OPENAI_BASE_URL"]', '"http://gateway.test"'))
        project.commit()
        add_comment(project)
        assert all("`gateway.test`" in rule(project.compare()).explanation for _ in range(2))
        assert len(gateway.calls) == 4


@pytest.mark.parametrize(
    ("cache", "kind", "replay"),
    [
        (IN_MEMORY, "callable", True),
        (PARTLY_IN_MEMORY, "callable", True),
        (IN_MEMORY, "callable", False),
        (IN_THE_HOME, "command", False),
        (IN_MEMORY, "http", True),
        (IN_MEMORY, "http", False),
    ],
    ids=["relayed", "partly", "unrelayed", "command", "relayed server", "unrelayed server"],
)
def test_a_cache_in_memory_or_in_the_home_answers_no_repeat(project, model, cache, kind, replay):
    result = repeated(project, model, cache, kind, replay)
    assert len({*draws(result), *draws(result, "base")}) == 18
    if replay:
        add_comment(project)
        assert draws(project.compare()) == draws(result)


@pytest.mark.parametrize("kind", ["callable", "results", "http"])
def test_repeats_from_a_cache_on_disk_decide_nothing(project, model, kind):
    result = repeated(project, model, ON_DISK, kind)
    assert (rule(result).reason, "cache" in rule(result).remedy) == (Reason.MODEL_NOT_ASKED, True)
    if kind == "callable":
        cached = [each for each in result.evidence.measurements.executions if each.failure]
        assert {(each.failure.kind, each.repeat) for each in cached} == {("cached", 1), ("cached", 2)}


def test_repeats_that_send_other_requests_are_not_taken_for_cached(project, model):
    result = repeated(project, model, "import time\nanswer = lambda case: ask(f'It is {time.time_ns()}')")
    assert (len(set(draws(result))), result.evidence.requests.cached_repeats) == (9, [])


# Answers are seen to vary in the second process. The third has the hash seed of any that is kept.
@pytest.mark.parametrize(
    ("replay", "varies", "processes"), [(True, False, 1), (False, True, 3), (False, False, 6)]
)
def test_a_process_is_kept_wherever_a_cache_would_show(project, model, tmp_path, replay, varies, processes):
    if not varies:
        model.answer = lambda call: chat({"label": "yes"})
    set_up(project, model, system={"replay": replay}, replicates=6)
    project.write("app.py", APP + f"open({json.dumps(str(tmp_path / 'starts'))}, 'a').write('.')")
    project.commit()
    project.run()
    assert ((tmp_path / "starts").read_text(), model.count()) == ("." * processes, 36)
