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
