"""What the reports say of replay."""

import json
import re

import pytest
import yaml
from msgspec.structs import replace

from oloproof_action.explain.notices import replay_notices
from oloproof_action.records import (
    Case,
    CaseRequests,
    Evidence,
    RequestCounts,
    RequestDifference,
    Requests,
    Touch,
)
from oloproof_action.replay.differences import pattern_for
from oloproof_action.report import html, markdown, terminal, trace
from oloproof_action.report import json as json_report
from oloproof_action.report.blocks import Diff
from oloproof_action.report.diffs import lines_of
from support.project import NO_REGRESSION
from support.replaying import APP, KEY, add_comment, reword, set_up
from support.scenarios import concluded


def with_requests(touches, broken, holdout=(), **facts):
    """Case n is untouched for None, and otherwise has its prompt's last word changed to the given one."""
    cases = [Case(f"c{n}", split="holdout" if n in holdout else None) for n in range(len(touches))]
    result = concluded(
        cases, lambda case, side: side, {f"c{n}" for n in broken}, [{"id": "none", "max_regressions": 0}]
    )
    per_case = {case.id: CaseRequests(touch=Touch.UNTOUCHED) for case in cases}
    for case, word in zip(cases, touches, strict=True):
        if word:
            difference = RequestDifference(
                1, "messages[0].content", "Be kind.", f"Be {word}.", edit=str(len(word))
            )
            per_case[case.id] = CaseRequests({}, Touch.TOUCHED, difference)
    requests = Requests({"head": RequestCounts(3, 1, 0.25)}, per_case, any_seen=True, **facts)
    return replace(result, evidence=replace(result.evidence, requests=requests))


@pytest.mark.parametrize(
    ("touches", "broken", "said"),
    [
        (
            ["rude"] * 3 + [None],
            [0, 1, 2],
            "3 cases that scored worse had this edit in a request to the model, at `messages[0].content`:",
        ),
        (
            ["rude"] * 3 + [None],
            [0],
            "Scored worse with this edit, which 2 other cases had: `c0`",
        ),
        (["brief", "rude", "rude", None], [0, 1, 2], "2 of the 3 cases that scored worse had this edit"),
        (
            ["rude", None, None],
            [1, 2],
            "Both cases that scored worse sent the same requests as on the base and got the same",
        ),
        (["rude", None, None], [], "Where the requests first differ"),
        (["rude", None, None], [], "The change touched the requests of 1 of 3 cases."),
    ],
)
def test_the_comment_traces_broken_cases_to_their_requests(touches, broken, said):
    assert said in markdown.render(with_requests(touches, broken))


def test_holdout_cases_are_counted_and_their_requests_never_shown():
    stray = RequestDifference(1, "input", "", "a secretive question", "")
    result = with_requests(
        ["rude", "sulk", "secretive"], [0, 1, 2], holdout=[1, 2], unattributed_difference=stray
    )
    for report in (markdown, html, terminal, json_report):
        text = report.render(result)
        assert "rude" in text and "sulk" not in text and "secretive" not in text
    assert "2 of the 3 cases that scored worse had this edit" in markdown.render(result)
    assert "secretive" in markdown.render(result, reveal_holdout=True)


def test_a_prompt_edit_is_traced_to_its_line_without_its_secret(project, model):
    set_up(project, model, pricing=[{"model": "small", "input_per_mtok": 10_000, "output_per_mtok": 0}])
    project.write(
        "app.py", APP.replace('"content": prompt', '"content": prompt + os.environ["OPENAI_API_KEY"]')
    )
    project.commit()
    reword(project, dict.fromkeys("01", "You help shoppers.\nBe rude."))
    result = project.compare()
    document = json.loads(json_report.render(result))
    further = 2 * 2 * 7  # both sides of both cases, seven times
    assert (document["calls"]["model"], document["calls"]["replayed"]) == (8 + further, 4)
    assert (document["requests"]["touched"], document["requests"]["usd_saved"]) == (["c0", "c1"], 4)
    comment, shown = markdown.render(result), trace.render(result, "c1")
    assert "Both broken cases had this edit" in comment
    for text in (comment, shown):
        assert "Be rude.[redacted:OPENAI_API_KEY]" in text and "shoppers" not in text and KEY not in text


def test_a_timestamp_in_the_prompt_is_pointed_out(project, model):
    set_up(project, model, cases=2)
    project.write("app.py", APP + "import time\nanswer = lambda case: ask(f'It is now {time.time_ns()}')\n")
    project.commit()
    add_comment(project)
    result = project.compare()
    assert any("No request of the head matches" in notice for notice in result.notices)
    assert "It is now 1" in markdown.render(result)


def test_a_date_in_the_prompt_is_not_blamed_on_the_change_and_its_line_saves_the_calls(
    project, model, tmp_path
):
    today = tmp_path / "today"

    def next_day(year, **system):
        """Return the comparison of an edit to one case, on the day after main was stored."""
        set_up(project, model, cases=4, system=system)
        dated = f'"content": prompt + " Today is " + open({str(today)!r}).read()'
        project.write("app.py", APP.replace('"content": prompt', dated))
        project.commit()
        today.write_text(f"{year}-01-31")
        project.run()
        today.write_text(f"{year}-02-01")
        reword(project, {"2": "Be brief."})
        model.count()
        return project.compare()

    result = next_day(2027)
    assert (result.evidence.requests.cases_that_are(Touch.TOUCHED), model.count()) == (["c2"], 5)
    [line] = re.findall(r"`(replay_ignore: .*?)`", " ".join(result.notices))
    assert (next_day(2028, **yaml.safe_load(line)).evidence.requests.drift, model.count()) == ("", 1)


@pytest.mark.parametrize(
    ("before", "after", "pattern"),
    [
        (
            "Hi. Today is 2027-01-31. Be kind.",
            "Hi. Today is 2027-02-01. Be kind.",
            r"(?<=Today is )\d+-\d+-\d+\.",
        ),
        ("Date: Sunday, 31 January", "Date: Monday, 1 February", r"(?<=Date: )\w+, \w+ \w+"),
        ("Run (id) a-1", "Run (id) b_2.x", r"(?<=Run \(id\) )\S+"),
        ("2027-01-31", "2027-02-01", ""),  # it would swallow the message
        ("Be kind.", "Be kind. Today too.", ""),
    ],
)
def test_the_pattern_for_a_drift_matches_both_texts_alike(before, after, pattern):
    assert pattern_for(before, after) == pattern
    assert not pattern or re.sub(pattern, "", before) == re.sub(pattern, "", after)


def test_a_replay_that_saw_no_request_says_so():
    [notice] = replay_notices(Evidence(requests=Requests()))
    assert notice.startswith("Replay saw no request")
    assert list(replay_notices(Evidence(requests=Requests(any_seen=True)))) == []


@pytest.mark.parametrize(("replay", "notes"), [(None, 1), (False, 0)])
def test_a_system_with_a_providers_key_is_told_of_replay_until_it_declines(project, model, replay, notes):
    set_up(project, model, cases=2, system={"replay": replay})
    project.commit()
    add_comment(project)
    result = project.compare()
    assert markdown.render(result).count("pays for 2 answers again") == notes
    assert json.loads(json_report.render(result))["calls"] == {
        "system": 4,
        "judge": 0,
        "model": None,
        "replayed": 0,
    }


def test_a_crash_before_any_request_is_blamed_on_no_edit_of_one(project, model):
    set_up(project, model, cases=2)
    project.commit()
    project.write(
        "app.py", APP + "sound = answer\nanswer = lambda case: sound(case) if case['n'] else {}[0]\n"
    )
    comment = markdown.render(project.compare())
    assert "crashed" in comment and "had this edit" not in comment


@pytest.mark.heavy
def test_the_requests_made_include_those_of_a_run_that_lists_the_bases_cases(project, model):
    set_up(project, model, "results", cases=2)
    config = (project.root / "oloproof.yaml").read_text()
    project.write("oloproof.yaml", config.replace("- tool.py", "- tool.py\n- rows.jsonl"))
    project.write("rows.jsonl", '{"n": 0}\n')
    project.write("app.py", APP + "import time\nanswer = lambda case: ask(f'It is {time.time_ns()}')")
    project.commit()
    project.write("rows.jsonl", '{"n": 0}\n{"n": 1}\n')
    project.policy(NO_REGRESSION)
    assert project.compare().evidence.requests.total.made == model.count() == 4


@pytest.mark.parametrize(("removed", "shown"), [("a\nb", ["a", "b"]), ("a\nb\nc", ["a", "b …"])])
def test_the_first_screen_shows_a_second_edited_line(removed, shown):
    glimpse = lines_of(Diff("", removed, "A", is_glimpse=True))
    assert [line.text for line in glimpse] == [*shown, "A"]
