"""What counts as a command, and whose."""

import pytest

from oloproof_action.github.bot import find_command


@pytest.mark.parametrize(
    ("body", "command"),
    [
        ("/oloproof rerun", ("rerun", "")),
        ("Flaky again.\r\n/oloproof Rerun  --fresh \r\nThanks", ("rerun", "--fresh")),
        ("> it said no\n\n/oloproof approve *see* `a_b` [x](y) <b>", ("approve", "*see* `a_b` [x](y) <b>")),
        ("- one point\n/oloproof help\n/oloproof rerun", ("help", "")),
        ("```\ncode\n```\n/oloproof", ("", "")),
        ("Try /oloproof rerun", None),
        ("/oloproofs rerun", None),
        ("> /oloproof approve quoted", None),
        ("> a quote that\n/oloproof approve runs on", None),
        ("```\n/oloproof rerun\n```", None),
        ("~~~\n/oloproof rerun", None),
        ("    /oloproof rerun", None),
        ("`/oloproof rerun`", None),
        ("`code that\n/oloproof rerun`", None),
        ("- /oloproof rerun", None),
        ("- item\n  /oloproof rerun", None),
        ("<!--\n/oloproof approve hidden\n-->", None),
        ("Nice <!--\n/oloproof approve hidden\n-->", None),
        ("<pre>\n\n/oloproof rerun\n</pre>", None),
    ],
)
def test_a_command_starts_a_line_of_prose(body, command):
    assert find_command(body) == command


def test_only_a_writers_new_comment_on_a_pull_request_is_heard(scene, hub):
    scene.open({})
    hub.people["helper[bot]"] = "write"
    edited, on_an_issue, by_a_reader, by_a_bot, by_a_ghost = (
        hub.comment_event(1, "/oloproof rerun", by)
        for by in ("admin", "admin", "stranger", "helper[bot]", "ghost")
    )
    edited["action"] = "edited"
    del on_an_issue["issue"]["pull_request"]
    by_a_reader["comment"]["author_association"] = "MEMBER"
    hub.fail("GET", "/ghost/", 404)
    for event in (edited, on_an_issue, by_a_reader, by_a_bot, by_a_ghost):
        assert scene.answer(event).code == 0
    assert hub.writes == []


def test_a_writer_is_acknowledged_and_told_what_was_wrong(scene, hub):
    scene.open({})
    for body, inputs, said in [
        ("/oloproof help", {}, "`/oloproof approve REASON`"),
        ("/oloproof rerunn", {}, "Did you mean `/oloproof rerun`?"),
        ("/oloproof @everyone", {}, "`@everyone` is not a command"),
        ("/oloproof rerun --frsh", {}, "`/oloproof rerun --fresh`"),
        ("/oloproof approve", {}, "needs a reason"),
        ("/oloproof approve early", {}, "no result yet"),
        ("/oloproof rerun", {"check": "none"}, "`check: none`"),
        ("/oloproof rerun", {"check": "off"}, "status, check-run or none"),
    ]:
        event = hub.comment_event(1, body)
        scene.answer(event, **inputs)
        assert said in scene.replies[-1] and hub.reactions[-1] == (event["comment"]["id"], "eyes")
        assert find_command(scene.replies[-1]) is None
    scene.pull["state"] = "closed"
    scene.say("/oloproof rerun")
    assert "closed" in scene.replies[-1]
    assert (hub.reruns, scene.shown()) == ([], None)
