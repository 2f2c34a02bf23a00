import csv
import json

import pytest
from typer.testing import CliRunner

from oloproof_action import pipeline
from oloproof_action.cli.commands import judge_app
from oloproof_action.decide.trust import Flaw, distrust, flaw
from oloproof_action.errors import CannotRun, ConfigError
from oloproof_action.evidence import last
from oloproof_action.host import Host
from oloproof_action.measure.judge.export import draw_sample
from oloproof_action.measure.judge.validation import find_judge
from oloproof_action.records import Criterion, Execution, Judgment, Measurements, Validation
from oloproof_action.suite.formats.tables import write_table
from oloproof_action.suite.labels import labels_digest, labels_table, read_labels
from oloproof_action.suite.policy import Policy
from support.provider import chat, passes_good_outputs

HEADER = ["rubric", "input", "output", "label", "second_label"]


def command(grader, *arguments):
    config = str(grader.folder / "oloproof.yaml")
    return CliRunner().invoke(judge_app, [*arguments, "--config", config], catch_exceptions=False)


def compare(grader, base="HEAD", head=None):
    config = grader.folder / "oloproof.yaml"
    result = pipeline.evaluate(pipeline.Request(config, base, head), Host(grader.environ))
    last.keep(result, config, None)
    return result


def label(grader, rows, rubric="it v1"):
    """Rows of an output and its labels."""
    grader.write("labels/it.csv", write_table(HEADER, ([rubric, "Why?", *row] for row in rows)))


def agreeing(count):
    return [(f"good {n}", "pass") if n % 2 else (f"poor {n}", "fail") for n in range(count)]


def validation(grader):
    return grader.criteria()[0].validation


def test_a_judge_decides_only_after_export_labelling_and_validation(grader, judge, provider):
    grader.set_up(judge, rule={"min": 0.3})
    cases = [{"id": n, "input": f"={n},\né", "split": "holdout" if n < 5 else None} for n in range(20)]
    grader.write("cases.jsonl", "\n".join(map(json.dumps, cases)))
    grader.write("app.py", "def answer(question):\n    return {'says': 'poor', 'about': question}")
    grader.commit()
    grader.write("app.py", "def answer(question):\n    return {'says': 'good', 'about': question}")
    assert compare(grader).rules[0].reason == "evaluator_not_validated"

    assert "Added 10 outputs" in command(grader, "export", "--size", "10").output
    assert "Added 20 outputs" in command(grader, "export").output
    labels = grader.folder / "labels/it.csv"
    with labels.open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert list(rows[0]) == ["rubric", "input", "expected", "output", "label", "second_label", "note"]
    assert sorted(row["input"] for row in rows) == sorted([f"'={n},\né" for n in range(5, 20)] * 2)
    with labels.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, rows[0], delimiter=";")
        writer.writeheader()
        writer.writerows({**row, "label": "Yes" if "good" in row["output"] else "no"} for row in rows)

    paid = len(provider.calls)
    report = command(grader, "validate")
    assert (report.exit_code, len(provider.calls)) == (0, paid)
    assert "100.0% (30 of 30), at least 88.4%" in report.output
    grader.commit()
    result = compare(grader, "HEAD~", "HEAD")
    [floor] = (rule for rule in result.rules if rule.id == "floor")
    assert (floor.decision, len(provider.calls)) == ("PASS", paid)


def test_the_report_drops_no_disagreement(grader, judge, provider):
    provider.answer = lambda call: chat("?") if "odd" in call.part("output") else passes_good_outputs(call)
    disputed = [("good?", "pass", "fail"), ("good!", "fail", "fail"), ("odd\x1b[2J", "pass")]
    label(grader.set_up(judge), [*agreeing(6), *disputed, ("good 1", "pass"), ("unseen", "")])
    report = command(grader, "validate")
    assert report.exit_code == 4
    for line in (
        "9 outputs (1 more have no label yet)",
        "66.7% (6 of 9), at least 29.9%",
        "Kappa      0.38",
        "Labelled fail: the judge missed 3 of 6 (50%), 3 pass",
        "Labelled pass: the judge missed 1 of 6 (17%), 1 missing",
        'The labellers agree on 2 of 3; kappa 0.40\n  line 8, labelled pass / fail: "good?"',
        'line 10, labelled pass: "odd\\x1b[2J"\n    judge: missing.',
        "Not validated. The judge agrees too seldom.",
    ):
        assert line in report.output
    assert validation(grader) == Validation(9, 6, 1.5 / 8, failures=5, caught=3)


def test_too_few_labels_say_how_many_would_do(grader, judge):
    label(grader.set_up(judge), agreeing(8)[1::2])
    report = command(grader, "validate").output
    assert "too few labels to tell; about" in report and "every output the same verdict" in report


def test_a_judge_that_passes_everything_is_refused_however_often_it_agrees(grader, judge):
    label(grader.set_up(judge), [(f"good {n}", "pass" if n else "fail") for n in range(30)])
    assert command(grader, "validate").exit_code == 4
    assert (validation(grader).agreed, validation(grader).blind) == (29, True)
    criterion = Criterion("it", judge=True, validation=validation(grader))
    policy = Policy(rules=[{"id": "floor", "metric": "it", "min": 0.5}])
    assert distrust("it", [criterion], policy).reason == "evaluator_not_validated"


def test_a_judge_that_misses_most_failures_is_refused_however_often_it_agrees(grader, judge):
    missed = [(f"good but wrong {n}", "fail") for n in range(14)]
    label(grader.set_up(judge), [("poor", "fail"), *missed, *((f"good {n}", "pass") for n in range(85))])
    report = command(grader, "validate")
    assert report.exit_code == 4
    assert "caught only 1 of 15 labelled failures" in report.output
    grader.write("app.py", "answer = str")
    grader.commit()
    [floor] = (rule for rule in compare(grader, base=None).rules if rule.id == "floor")
    assert floor.reason == "evaluator_not_validated"
    assert floor.remedy.startswith("Improve its rubric")


def test_too_few_labelled_failures_say_how_many_more_are_needed(grader, judge):
    label(grader.set_up(judge), [*agreeing(4), *((f"good at {n}", "pass") for n in range(12))])
    assert "label 4 more" in command(grader, "validate").output


def test_under_a_ceiling_the_failures_are_the_outputs_that_pass(grader, judge):
    label(grader.set_up(judge, rule={"max": 0.1}), [("good", "pass"), ("poor!", "pass"), ("poor", "fail")])
    command(grader, "validate")
    assert (validation(grader).failures, validation(grader).caught) == (2, 1)


def test_a_record_that_did_not_count_failures_asks_to_be_made_again(grader, judge):
    label(grader.set_up(judge), [(f"text {n}", "fail" if n < 15 else "pass") for n in range(100)])
    with grader.suite() as suite:
        found = find_judge(suite, None)
        rows = read_labels(labels_table(suite, found.spec), found.spec, found.rubric)
        assert found.notices() == []
    record = {"model": "small", "rubric_version": "1", "labels": 100, "agreed": 100, "bias": 0}
    record |= {"judge_digest": found.fingerprint, "labels_digest": labels_digest(rows)}
    grader.write("labels/it.validation.json", json.dumps(record))
    assert flaw(validation(grader), suite.policy) is Flaw.UNMEASURED
    with grader.suite() as suite:
        [notice] = find_judge(suite, None).notices()
    assert "Run `oloproof-action judge validate --criterion it` again" in notice


def test_the_export_prefers_what_others_failed_and_ignores_the_judge(grader, judge):
    form = {"type": "regex", "criterion": "form", "pattern": "."}
    after = {**form, "criterion": "after", "requires": ["it"]}
    grader.set_up([form, {**judge, "criterion": "it"}, after], [None] * 100)
    with grader.suite() as suite:
        found = find_judge(suite, None)
        executions = [Execution("head", f"c{n}", 0, f"answer {n}.") for n in range(100)]
        samples = []
        for judge_fails in (range(0), range(50, 60)):
            failing = {"form": range(5), "it": judge_fails, "after": judge_fails}
            judgments = [
                Judgment("head", f"c{n}", 0, name, float(n not in failing[name]))
                for name in failing
                for n in range(100)
            ]
            measured = Measurements(suite.cases, suite.criteria, executions, judgments)
            samples.append(draw_sample(found, measured, size=12, seed=1))
    assert samples[0] == samples[1]
    assert all(f"answer {n}." in samples[0].table for n in range(5))


def test_labellers_get_the_images_and_validation_finds_them_again(grader, judge, provider):
    provider.answer = lambda call: chat({"pass": True})
    with grader.set_up(judge).suite() as suite:
        executions = [Execution("head", "c0", 0, "data:image/png;base64,AAEC")]
        sample = draw_sample(find_judge(suite, None), Measurements(suite.cases, (), executions), 1, None)
    [(path, content)] = sample.images.items()
    assert (content, "AAEC" in sample.table) == (b"\0\1\2", False)
    label(grader, [(f"[image {path.removeprefix('labels/')}]", "pass")])
    with pytest.raises(CannotRun, match=f"{path} does not exist"):
        command(grader, "validate")
    grader.write(path, content.decode())
    command(grader, "validate")
    assert provider.calls[0].body["messages"][-1]["content"][-1]["image_url"]["url"].endswith("AAEC")


def test_a_budget_or_a_bad_moment_is_not_blamed_on_the_rubric(grader, judge, provider):
    label(grader.set_up(judge, budget={"calls": 8}), agreeing(12))
    with pytest.raises(CannotRun, match="reached its budget"):
        command(grader, "validate")
    assert validation(grader) is None
    provider.answer = lambda call: chat("?")
    assert "no verdict on 4 of the outputs" in command(grader, "validate").output
    provider.answer = passes_good_outputs
    assert command(grader, "validate").exit_code == 0


def test_a_validation_is_tied_to_the_rubric_the_model_and_the_labels(grader, judge, provider):
    judge = {**judge, "rubric_text": None, "rubric_file": "rubric.md"}
    grader.write("rubric.md", "Be good.\nVery.\n")
    label(grader.set_up(judge), agreeing(12))
    assert validation(grader) is None
    command(grader, "validate")
    label(grader, agreeing(12)[::-1])
    grader.write("rubric.md", "Be good.\r\nVery.\r\n")
    assert validation(grader) == Validation(12, 12, 0, failures=6, caught=6)
    for change in ({"model": "large"}, {"rubric_version": "2"}, {"field": "text"}):
        assert validation(grader.set_up({**judge, **change})) is None
    grader.set_up(judge)
    record = (grader.folder / "labels/it.validation.json").read_text()
    for name, text in [
        ("rubric.md", "Be kind."),
        ("labels/it.csv", write_table(HEADER, [["it v1", "Why?", row[0], "pass"] for row in agreeing(12)])),
        ("labels/it.csv", "no header"),
        ("labels/it.validation.json", record.replace('"format": 1', '"format": 2')),
        ("labels/it.validation.json", record.replace(": 12,", ": 500,")),
    ]:
        before = (grader.folder / name).read_text()
        grader.write(name, text)
        assert validation(grader) is None
        grader.write(name, before)
    assert validation(grader) and len(provider.calls) == 12


def test_levels_are_labelled_by_name(grader, judge, provider):
    provider.answer = lambda call: chat({"level": call.part("output")})
    grounded = {**judge, "rubric_text": None, "rubric": "groundedness"}
    label(grader, [("supported", "Supported"), ("contradicted", "unsupported"), ("not_applicable", "N/A")])
    command(grader.set_up(grounded), "validate")
    assert validation(grader) == Validation(3, 2, -0.25, failures=1, caught=1)
    command(grader.set_up({**grounded, "pass_at": "supported"}), "validate")
    assert validation(grader) == Validation(3, 3, 0, failures=1, caught=1)


def test_labels_that_cannot_be_used(grader, judge):
    label(grader.set_up(judge), [("a", "pass"), ("b", "maybe")])
    with pytest.raises(ConfigError, match=r"it\.csv:3: the label is 'maybe': write pass or fail"):
        command(grader, "validate")
    label(grader, agreeing(4), rubric="it v0")
    with pytest.raises(ConfigError, match="no row of the rubric 'it v1' is labelled"):
        command(grader, "validate")
    with pytest.raises(ConfigError, match="Choose a judge with --criterion: it"):
        command(grader, "validate", "--criterion", "other")


def test_not_applicable_on_one_side_cannot_shrink_the_denominator(grader, judge, provider):
    provider.answer = lambda call: chat({"level": call.part("output")})
    grader.set_up({**judge, "rubric_text": None, "rubric": "groundedness"})
    grader.write("app.py", "def answer(question):\n    return 'contradicted' if question else 'supported'")
    grader.write("cases.jsonl", '{"id": "a", "input": 0}\n{"id": "b", "input": 1}')
    grader.commit()
    grader.write("app.py", "def answer(question):\n    return 'not_applicable' if question else 'supported'")
    head = compare(grader).metrics["it"].head
    assert (head.eligible, head.observed, head.missing) == (2, 1, 1)
