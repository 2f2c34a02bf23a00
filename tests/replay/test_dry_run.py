"""A dry run reaches no provider, and finds a head the same whatever the pace of its replies."""

import time

import pytest

from support.replaying import APP, add_comment, draws, reword, set_up

pytestmark = pytest.mark.heavy

POST = """
def post(path):
    urllib.request.urlopen(os.environ["OPENAI_BASE_URL"] + path, b"{}")
"""
IMPATIENT = """
import socket
patient = answer

def answer(case):
    socket.setdefaulttimeout(0.2)
    try:
        return patient(case)
    except TimeoutError:
        socket.setdefaulttimeout(None)
        return ask("Be quick")
"""


def reworded(project, model, more, kind="callable"):
    """Return a first comparison, of a head that has paid for replies of its own."""
    set_up(project, model, kind, cases=1)
    project.write("app.py", APP + POST + more)
    project.commit()
    reword(project, {"all": "Be brief."})
    first = project.compare()
    add_comment(project)
    model.count()
    return first


@pytest.mark.parametrize("kind", ["callable", "http", "results"])
def test_a_system_that_cannot_start_without_its_provider_still_runs(project, model, kind):
    reworded(project, model, "post('/models/check')", kind)
    assert project.compare().problem is None
    assert sum("check" in call.path for call in model.calls) == 2


@pytest.mark.parametrize(("path", "is_taken_over"), [("/traces/ingest", True), ("/audio/speech", False)])
def test_only_a_models_unrecorded_reply_keeps_a_head_from_the_earlier_replies(
    project, model, path, is_taken_over
):
    wrapped = f"""
import contextlib
unwrapped = answer

def answer(case):
    with contextlib.suppress(OSError):
        post({path!r})
    return unwrapped(case)
"""
    first = reworded(project, model, wrapped)
    assert (draws(project.compare()) == draws(first)) is is_taken_over
    assert sum(call.path.endswith(path) for call in model.calls) == 2


def test_a_head_that_gave_up_on_a_slow_reply_keeps_its_replies(project, model):
    def slow(call):
        time.sleep(0.5 * ("Question" in str(call.body)))
        return model.draw(call)

    model.answer = slow
    set_up(project, model, cases=1)
    project.commit()
    project.write("app.py", APP + IMPATIENT)
    first = project.compare()
    assert draws(first) != draws(first, "base")
    add_comment(project)
    assert draws(project.compare()) == draws(first)


def test_a_server_that_leaves_out_a_request_gets_none_of_the_earlier_replies(project, model):
    twice = "def answer(case):\n    ask('First')\n    return ask('Second', PROMPTS['all'])"
    first = reworded(project, model, twice, "http")
    project.write("app.py", APP + twice.replace("ask('First')", "pass"))
    assert draws(project.compare()) != draws(first)


def test_a_tool_that_fails_in_its_dry_run_does_not_get_new_replies_for_it(project, model, tmp_path):
    first = reworded(project, model, "", "results")
    marker = str(tmp_path / "has-failed")
    fails_once = f"if not os.path.exists({marker!r}):\n    os.mkdir({marker!r})\n    sys.exit(1)"
    project.write("app.py", APP + fails_once)
    assert project.compare().problem is not None
    assert draws(project.compare()) == draws(first)


def test_a_dry_run_in_which_every_call_fails_is_no_error_of_its_own(project, model):
    reworded(project, model, "")
    project.write("app.py", APP + "def answer(case):\n    return ask('Another question')")
    assert project.compare().problem is None


def test_a_head_that_turns_replay_on_is_recorded(project, model):
    set_up(project, model, cases=1, system={"replay": None})
    project.commit()
    assert project.run().evidence.requests is None
    set_up(project, model, cases=1)
    assert project.compare().evidence.requests.counts["head"].made == 1
