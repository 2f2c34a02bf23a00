import json
import re
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator
from msgspec.structs import replace

from oloproof_action import pipeline
from oloproof_action.change.policies import Policies
from oloproof_action.errors import CannotRun, Cause
from oloproof_action.explain import steps
from oloproof_action.gather import stops
from oloproof_action.records import (
    Case,
    Criterion,
    Decision,
    Evidence,
    Execution,
    Failure,
    Judgment,
    Measurements,
    Problem,
    RunState,
    Spending,
    Subject,
    UsageMetric,
    Validation,
)
from oloproof_action.records.execution import Origin
from oloproof_action.report import annotations, blocks, html, markdown, terminal
from oloproof_action.report import json as json_report
from oloproof_action.suite.policy import Policy
from oloproof_action.version import REPORT_MARK
from support.comments import Page
from support.scenarios import SCENARIOS, concluded, result_of, with_ending

FORMATS = [markdown.render, terminal.render, html.render, json_report.render]


@pytest.mark.parametrize("name", list(SCENARIOS))
def test_every_format_gives_the_same_outcome_and_headline(name):
    result = result_of(name)
    document = json.loads(json_report.render(result), parse_constant=pytest.fail)
    assert (document["decision"] or document["run_state"]) == result.outcome
    for text in (markdown.render(result), terminal.render(result), Page(html.render(result)).text):
        assert f"{result.outcome} · {document['headline'].rstrip('.').lower()} · merge" in text
        assert "/oloproof rerun" not in text and "/oloproof approve" not in text
    for render in (markdown.render, html.render, json_report.render):
        assert REPORT_MARK.encode() in render(result).encode()[:200]


def test_the_json_result_has_its_documented_fields():
    document = json.loads(json_report.render(result_of("too_few_cases")))
    metric, rule = document["metrics"]["label"], document["rules"][0]
    assert (document["format"], document["action"]) == (1, "BLOCK")
    assert document["calls"] == {"system": 100 + 2 * 14, "judge": 0, "model": None, "replayed": 0}
    assert metric["difference"] == pytest.approx(
        {"estimate": -0.02, "lower": -0.124, "upper": 0.08}, abs=1e-3
    )
    assert [metric["head"][key] for key in ("total", "eligible", "observed", "missing")] == [50, 50, 50, 0]
    assert (metric["regressed"], metric["fixed"]) == (["c7", "c9"], ["c0"])
    assert (rule["reason"], rule["cases_needed"]) == ("interval_overlaps_margin", 310)
    assert "update those cases" in rule["explanation"]
    manual = (Path(__file__).parents[2] / "docs" / "reports.md").read_text(encoding="utf-8")
    assert [key for key in (*document, *metric, *rule) if f"`{key}`" not in manual] == []


@pytest.mark.parametrize("name", list(SCENARIOS))
def test_the_json_result_keeps_to_its_published_schema(name):
    schema = json.loads((Path(__file__).parents[2] / "schemas" / "result.json").read_text(encoding="utf-8"))
    validator, document = Draft202012Validator(schema), json.loads(json_report.render(result_of(name)))
    validator.validate(document)
    assert list(document) == list(schema["properties"])
    assert not validator.is_valid(document | {"decision": "MAYBE"})


def test_flaky_cases_come_with_their_dispersion():
    metric = json.loads(json_report.render(result_of("after_a_rerun")))["metrics"]["label"]
    assert {*metric["dispersion"]["base"], *metric["dispersion"]["head"]} == set(metric["flaky"]) != set()


def test_annotations_point_at_the_broken_cases_lines():
    notes = annotations.annotations(result_of("critical_fail"))
    assert [(note.file, note.line) for note in notes] == [
        ("cases.jsonl", 3),
        ("cases.jsonl", 7),
        ("cases.jsonl", 18),
    ]
    assert notes[0].message.endswith("+ no")


def next_step(result, on_github=True):
    return " ".join([*steps.next_step(result, on_github), *steps.other_ways(result, on_github)])


def test_commands_are_offered_only_where_they_can_unblock():
    missing, failed = result_of("missing_cases"), result_of("several_rules")
    assert "/oloproof rerun" in next_step(missing) and "/oloproof approve" in next_step(missing)
    assert "--reruns 1" in next_step(missing, on_github=False)
    assert "approve" not in next_step(with_ending(missing, liftable=()))
    assert "rerun" not in next_step(result_of("too_few_cases"))
    assert "/oloproof" not in next_step(failed)
    assert "approve" not in next_step(with_ending(failed, liftable=[Decision.FAIL]))
    assert "approve" in next_step(with_ending(failed, liftable=list(Decision)))


def test_an_approval_updates_a_posted_comment_as_a_new_run_would():
    approved = result_of("approved")
    posted = markdown.render(result_of("too_few_cases"), on_github=True)
    once = markdown.with_approval(posted, approved.approval, approved.outcome)
    assert once == markdown.render(approved, on_github=True)
    assert markdown.with_approval(once, approved.approval, approved.outcome) == once


def test_an_approval_goes_by_a_comment_s_structure_and_not_by_its_words():
    approved, blocked = result_of("approved"), result_of("too_few_cases")
    rules = [replace(rule, other_ways=["Wait."]) for rule in blocked.rules]
    posted = markdown.render(with_ending(blocked, rules=rules), on_github=True, name="a · b")
    for words in ("Next:", "Other ways forward", "merge blocked"):
        assert words in posted
        posted = posted.replace(words, "Reworded")
    updated = markdown.with_approval(posted, approved.approval, approved.outcome)
    assert updated == markdown.render(approved, on_github=True, name="a · b")


def test_a_comment_that_a_release_posted_gets_its_approval_and_loses_nothing():
    posted = (Path(__file__).parents[1] / "released/1dc86d0/bundles/desk/comment.md").read_text("utf-8")
    heading, _, body = posted.partition("\n\n")
    updated = markdown.with_approval(posted, result_of("approved").approval, Decision.FAIL)
    assert updated.startswith(heading.replace("merge blocked", "merge allowed by approval\n"))
    assert "**Approved** by `ana`" in updated and updated.endswith(body)


def test_an_approved_fork_reads_as_not_evaluated():
    fork = stops.stopped(Problem(RunState.RUN_ERROR, Cause.MISSING_SECRETS, "API_KEY is not set."))
    posted = markdown.render(fork, on_github=True)
    assert "/oloproof approve" in posted
    updated = markdown.with_approval(posted, result_of("approved").approval, fork.outcome)
    assert "RUN_ERROR · a secret is missing · merge allowed by approval, not evaluated" in updated


def test_scores_latency_and_cost_keep_their_own_units():
    cases = [Case(f"c{n}", n) for n in range(80)]
    sides = {"base": 4.0, "head": 3.5}
    executions = [
        Execution(side, c.id, 0, "a", None, 900.0 + c.input, 100, 20, 0.002, failed_attempts=c.input == 0)
        for side in sides
        for c in cases
    ]
    judgments = [Judgment(side, c.id, 0, "style", score) for side, score in sides.items() for c in cases]
    evidence = Evidence(
        Subject(commits={"head": "4ead" * 10}, usage_metrics=[UsageMetric("p50", "latency_ms", 0.5)]),
        Measurements(
            cases, [Criterion("style", (1, 5), False, True, Validation(60, 58, 0))], executions, judgments
        ),
        spending=Spending(160, 100, 5_000, 900, 0.25, 60, 0.15),
    )
    rules = [
        {"id": "style", "metric": "style", "margin": 0.25},
        {"id": "quick", "metric": "p50", "max": 1000},
        {"id": "cheap", "metric": "cost_usd", "max_ratio": 1.1},
    ]
    comment = markdown.render(pipeline.conclude(evidence, Policies(Policy(rules=rules))))
    for expected in (
        "`style` moved −0.50 (−0.66 to −0.29). A drop of up to 0.25 is allowed.",
        "| −0.50 (−0.66 to −0.29) | ≥ −0.25 | 4.00 | 3.50 |",
        "| ≤ 1,000 ms |",
        "| 1.00× (1.00 to 1.00) | ≤ 1.10× |",
        "| Cost | $0.160 | $0.160 |",
        "cost $0.250. Verdicts reused: 60, saving $0.150.",
        "agreed with 58 of 60 labels",
        "Retried after 1 failed attempt",
    ):
        assert expected in comment


def test_colour_is_all_that_colour_adds():
    result = result_of("several_rules")
    coloured = terminal.render(result, colour=True)
    assert coloured != terminal.render(result) == re.sub(r"\x1b\[[\d;]+m", "", coloured)


def test_the_terminal_report_reads_the_same_in_any_environment(monkeypatch):
    result = result_of("several_rules")
    usual = terminal.render(result), terminal.render(result, colour=True)
    for name, value in {"COLUMNS": "30", "TERM": "dumb", "FORCE_COLOR": "1", "NO_COLOR": "1"}.items():
        monkeypatch.setenv(name, value)
    assert (terminal.render(result), terminal.render(result, colour=True)) == usual


def test_terminal_columns_line_up_under_wide_characters_and_brackets_stay_text():
    table = blocks.Table(["Slice", "Cases"], [[["返品"], ["1"]], [["[bold]a"], ["2"]]])
    text = terminal.write(blocks.Report("PLAN", "x", [table], []), blocks.SizeLimits(5, 0, 99), colour=False)
    assert text.splitlines()[2:] == ["  Slice    Cases", "  返品     1", "  [bold]a  2"]


@pytest.mark.parametrize("words_before", range(10, 20))
def test_the_terminal_never_breaks_code_that_is_to_be_copied(words_before):
    code = r"`replay_ignore: ['(?<=Today is )\d+ \w+ \d+']`"
    advice = blocks.Paragraph(f"{'word ' * words_before}{code} under system.")
    text = terminal.write(
        blocks.Report("PLAN", "x", [advice], []), blocks.SizeLimits(5, 0, 500), colour=False
    )
    assert code in text
    assert max(map(len, text.splitlines())) <= 100


def test_the_terminal_never_breaks_a_long_path():
    path = "/very-long" * 15
    broken = stops.stopped(Problem(RunState.CONFIG_ERROR, "bad_config", f"There is no {path} here."))
    assert path in terminal.render(broken)


@pytest.mark.parametrize(
    ("reason", "detail", "step"),
    [
        ("cannot_run", "  def (\nSyntaxError: invalid syntax\n", "Fix that error and run the same"),
        ("cannot_run", "ImportError: no x\n\nConnectionError: refused", "If the cause was temporary"),
        ("crash", "NameError: name 'ours' is not defined", "To try once more"),
    ],
)
def test_a_broken_run_is_called_temporary_only_if_it_may_be(reason, detail, step):
    broken = stops.stopped(stops.problem_of(CannotRun("It stopped.", detail, Cause(reason))))
    assert f"Next: {step}" in terminal.render(broken)


def test_the_rules_that_scores_makes_are_named_by_their_metrics(tmp_path):
    files = [tmp_path / "base.csv", tmp_path / "head.csv"]
    for broken, file in enumerate(files):
        rows = (f"c{n},{name},{int(n >= broken)}\n" for n in range(20) for name in ("pass", "tone"))
        file.write_text("case_id,criterion,score\n" + "".join(rows))
    result = pipeline.scores(*files, None, 0.05, None)
    shown = terminal.render(result)
    assert "tone moved −5.0 points" in shown and "no-regression" not in shown.partition("── ")[0]
    assert [rule.id for rule in result.rules] == ["no-regression/pass", "no-regression/tone"]


@pytest.mark.parametrize(
    ("origin", "headline"),
    [
        (Origin.SYSTEM, "1 case ended in an error."),
        (Origin.PROVIDER, "1 case could not be measured."),
    ],
)
def test_the_headline_leads_with_a_crash_of_the_head_but_not_with_an_outage(origin, headline):
    cases = [Case(f"c{n}", n) for n in range(50)]
    result = concluded(cases, lambda case, side: "yes", (), errors={"c0": Failure("Error", origin=origin)})
    assert json.loads(json_report.render(result))["headline"] == headline
