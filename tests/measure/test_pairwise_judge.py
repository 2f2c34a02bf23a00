"""The judge itself, on answers that a test supplies."""

import csv

import pytest
from typer.testing import CliRunner

from oloproof_action import measure, pipeline
from oloproof_action.cli.commands import judge_app
from oloproof_action.decide.trust import Flaw, flaw
from oloproof_action.errors import ConfigError
from oloproof_action.evidence import last
from oloproof_action.host import Host
from oloproof_action.measure.judge.export import draw_sample
from oloproof_action.measure.judge.validation import find_judge
from oloproof_action.records import Execution, Failure, Measurements, outage
from oloproof_action.resources import open_resources
from oloproof_action.suite.formats.tables import write_table
from oloproof_action.suite.policy import Policy
from support.provider import chat, prefers_good_answers

MARGIN = {"margin": 0.1}
CRASH = Failure("KeyError", permanent=True)
PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="


@pytest.fixture
def pairwise(judge, provider):
    provider.answer = prefers_good_answers
    return judge | {"type": "pairwise_judge"}


def executions_of(suite, pairs):
    """The nth pair of the base's and the head's output answers the nth case, going round."""
    executions = []
    for n, pair in enumerate(pairs):
        repeat, place = divmod(n, len(suite.cases))
        for side, output in zip(("base", "head"), pair, strict=True):
            outcome = {"failure" if isinstance(output, Failure) else "output": output}
            executions.append(Execution(side, suite.cases[place].id, repeat, **outcome))
    return executions


def compare(grader, *pairs):
    with (
        grader.suite() as suite,
        open_resources(suite, Host(grader.environ), None) as resources,
        measure.Measurer(suite, resources, suite.policy) as measurer,
    ):
        executions = executions_of(suite, pairs)
        return measurer.compare(executions, measurer.measure(executions))


def preferences(grader, *pairs):
    """Each pair's preference for the head or, if it is missing, whose failure that is."""
    judgments = compare(grader, *pairs)
    outcomes = []
    for base, head in zip(judgments[::2], judgments[1::2], strict=True):
        failures = [f"{each.side}: {each.failure.kind}" for each in (base, head) if each.failure]
        outcomes.append(", ".join(failures) or head.score - base.score)
    return outcomes


def says(as_b, as_a):
    """A judge's verdicts when the answer `new` is B, and when it is A."""
    return lambda call: chat({"rationale": "So.", "better": as_b if call.part("answer_b") == "new" else as_a})


@pytest.mark.parametrize(
    ("as_b", "as_a", "preference"),
    [
        ("B", "A", 1),
        ("b", "Tie", 0.5),
        ("tie", "tie", 0),
        ("A", "A", 0),
        ("tie", "B", -0.5),
        ("A", "B", -1),
        ("B", "both", "head: judge invalid reply"),
        (None, "A", "head: judge invalid reply"),
    ],
)
def test_both_orders_are_averaged_and_one_alone_is_missing(
    grader, pairwise, provider, as_b, as_a, preference
):
    provider.answer = says(as_b, as_a)
    assert preferences(grader.set_up(pairwise, rule=MARGIN), ("old", "new")) == [preference]


def test_a_loss_has_the_reason_of_the_order_in_which_it_lost(grader, pairwise, provider):
    provider.answer = says("tie", "B")
    _, head = compare(grader.set_up(pairwise, rule=MARGIN), ("old", "new"))
    assert head.reason == "With the head as A: So."


def test_the_judge_is_asked_the_same_whichever_side_gave_which_answer(grader, pairwise, provider):
    grader.set_up(pairwise, expected=["the reference"] * 2, rule=MARGIN)
    assert preferences(grader, ("poor", "good"), ("good", "poor")) == [1, -1]
    assert len(provider.calls) == 2
    for word in ("base", "head", "the reference"):
        assert word not in str([call.body["messages"] for call in provider.calls])


def test_identical_answers_tie(grader, pairwise, provider):
    grader.set_up(pairwise | {"field": "text"}, rule=MARGIN)
    assert preferences(grader, ({"text": "Yes", "id": 1}, {"text": "Yes\n", "id": 2})) == [0]
    assert not provider.calls


@pytest.mark.parametrize(("over", "calls"), [("traffic", 2), ("suite", 6)])
def test_only_over_the_suite_is_each_repeat_judged_again(grader, pairwise, provider, over, calls):
    grader.set_up(pairwise, rule=MARGIN | {"over": over})
    for _ in range(2):
        compare(grader, *[("poor", "good")] * 3)
    assert len(provider.calls) == calls


def test_an_error_leaves_the_pair_missing_on_the_side_that_had_it(grader, pairwise):
    grader.set_up(pairwise, rule=MARGIN)
    assert preferences(grader, (CRASH, "good"), ("good", CRASH)) == ["base: KeyError", "head: KeyError"]


def test_an_answer_that_cannot_be_judged_forfeits_without_a_call(grader, pairwise, provider):
    polite = {"criterion": "polite", "type": "regex", "pattern": "please"}
    forfeits = {"criterion": "it", "field": "text", "requires": ["polite"], "on_execution_error": "fail"}
    grader.set_up([polite, pairwise | forfeits], rule=MARGIN)
    sound, rude, fieldless = {"text": "please"}, {"text": "good"}, {"other": "please"}
    pairs = [(sound, rude), (sound, fieldless), (sound, CRASH), (rude, sound), (rude, fieldless)]
    assert preferences(grader, *pairs) == [-1, -1, -1, 1, 0]
    assert not provider.calls


def test_an_image_in_an_answer_reaches_the_judge_as_an_image(grader, pairwise, provider):
    provider.answer = lambda call: chat({"rationale": "", "better": "tie"})
    compare(grader.set_up(pairwise, rule=MARGIN), ("No picture.", f"data:image/png;base64,{PIXEL}"))
    for call in provider.calls:
        assert [part["type"] for part in call.body["messages"][-1]["content"]].count("image_url") == 1
    assert len(provider.calls) == 2


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ({"min": 0.5}, "takes no min"),
        ({"max": 0.5}, "takes no max"),
        ({"max_failures": 0}, "takes no max_failures"),
        ({"max_regressions": 0}, "takes no max_regressions"),
        ({"max_ratio": 2}, "takes no max_ratio"),
        ({"margin": 0.1, "direction": "max"}, "more is better"),
        ({"margin": 1}, "lets every case lose"),
    ],
)
def test_a_rule_that_is_not_about_the_preference_is_a_config_error(grader, pairwise, rule, message):
    with pytest.raises(ConfigError, match=message):
        grader.set_up(pairwise, rule=rule).criteria()


@pytest.mark.parametrize("setting", ["review", "fail"])
def test_blocking_on_confirmed_breaks_is_allowed(grader, pairwise, setting):
    grader.set_up(pairwise)
    grader.write("release.yaml", f"rules: [{{id: r, metric: it, margin: 0.1}}]\nconfirmed_breaks: {setting}")
    assert [criterion.name for criterion in grader.criteria()] == ["it"]


def export(grader, pairs, size=100):
    with grader.suite() as suite:
        measured = Measurements(suite.cases, executions=executions_of(suite, pairs))
        table = draw_sample(find_judge(suite, None), measured, size, seed=1).table
    grader.write("labels/it.csv", table)
    return list(csv.DictReader(table.splitlines()))


def test_export_gives_each_differing_pair_once_in_an_order_that_hides_the_sides(grader, pairwise):
    grader.set_up(pairwise, rule=MARGIN)
    pairs = [(f"old {n}", f"new {n}") for n in range(40)] + [("same", "same"), (CRASH, "alone")]
    rows = export(grader, pairs)
    assert list(rows[0]) == ["rubric", "input", "answer_a", "answer_b", "label", "second_label", "note"]
    assert len(rows) == 40 and 10 < sum("new" in row["answer_a"] for row in rows) < 30

    exchanged = [(head, base) for base, head in pairs]
    assert export(grader, exchanged) == rows  # which adds nothing
    (grader.folder / "labels/it.csv").unlink()
    assert export(grader, exchanged) == rows


def test_export_leaves_out_holdout_cases(grader, pairwise):
    grader.set_up(pairwise, rule=MARGIN)
    grader.write("cases.jsonl", '{"id": 1, "input": "x", "split": "holdout"}\n{"id": 2, "input": "y"}')
    assert [row["input"] for row in export(grader, [("a", "b"), ("c", "d")])] == ["y"]


def command(grader, *arguments):
    config = str(grader.folder / "oloproof.yaml")
    return CliRunner().invoke(judge_app, [*arguments, "--config", config], catch_exceptions=False)


def validate(grader, preferred, ties):
    rows = [(f"good {n}", "poor", "a") if n % 2 else ("poor", f"good {n}", "B") for n in range(preferred)]
    rows += [(f"poor {n}", "poor", "Tie") for n in range(ties)]
    header = ["rubric", "input", "answer_a", "answer_b", "label"]
    grader.write("labels/it.csv", write_table(header, (["it v1", "Why?", *row] for row in rows)))
    return command(grader, "validate")


def flaw_of(grader):
    return flaw(grader.criteria()[0].validation, Policy(rules=[{"id": "r", "metric": "it", **MARGIN}]))


def test_a_judge_that_shares_peoples_preferences_is_validated(grader, pairwise):
    report = validate(grader.set_up(pairwise, rule=MARGIN), preferred=12, ties=3)
    assert (report.exit_code, flaw_of(grader)) == (0, None)
    assert "15 pairs" in report.output and "12 of 12 labelled failures" in report.output


def test_a_judge_that_goes_by_position_is_not_validated(grader, pairwise, provider):
    provider.answer = lambda call: chat({"rationale": "It came first.", "better": "A"})
    report = validate(grader.set_up(pairwise, rule=MARGIN), preferred=4, ties=1)
    assert (report.exit_code, flaw_of(grader)) == (4, Flaw.BLIND)
    assert "contradict each other on 5 of 5" in report.output


def test_agreeing_on_ties_does_not_validate_a_judge_that_misses_the_worse_answer(grader, pairwise, provider):
    def sees_one_difference(call):
        return prefers_good_answers(call) if "good 0" in str(call.body) else chat({"better": "tie"})

    provider.answer = sees_one_difference
    validate(grader.set_up(pairwise, rule=MARGIN), preferred=6, ties=34)
    assert flaw_of(grader) is Flaw.FAILURES_CAUGHT


def test_it_decides_only_after_export_labelling_and_validation(grader, pairwise, provider):
    config = grader.set_up(pairwise, rule={"margin": 0.5}).folder / "oloproof.yaml"
    grader.write("cases.jsonl", "\n".join(f'{{"id": {n}, "input": "Question {n}"}}' for n in range(12)))
    grader.write("app.py", "def answer(question):\n    return 'poor'")
    grader.commit()
    grader.write("app.py", "def answer(question):\n    return 'good'")
    result = pipeline.evaluate(pipeline.Request(config, "HEAD"), Host(grader.environ))
    assert result.rules[0].reason == "evaluator_not_validated"

    last.keep(result, config, None)
    assert "Added 12 pairs" in command(grader, "export", "--seed", "1").output
    rows = list(csv.DictReader((grader.folder / "labels/it.csv").read_text("utf-8-sig").splitlines()))
    labelled = [row | {"label": "A" if row["answer_a"] == "good" else "B"} for row in rows]
    grader.write("labels/it.csv", write_table(list(rows[0]), (list(row.values()) for row in labelled)))
    assert command(grader, "validate").exit_code == 0
    result = pipeline.evaluate(pipeline.Request(config, "HEAD"), Host(grader.environ))
    assert (result.rules[0].decision, len(provider.calls)) == ("PASS", 24)


def test_one_error_of_the_head_against_a_silent_base_is_no_outage_of_the_head(grader, pairwise):
    grader.set_up(pairwise, expected=[None, None], rule=MARGIN)
    pairs = [(CRASH, CRASH), (CRASH, "good")]
    judgments = compare(grader, *pairs)
    with grader.suite() as suite:
        measured = Measurements(suite.cases, suite.criteria, executions_of(suite, pairs), judgments)
    assert outage(measured, "base", range(1)) and not outage(measured, "head", range(1))
