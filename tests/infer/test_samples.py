"""From judgments and executions to the values that a rule sees."""

import numpy as np
import pytest
from msgspec.structs import replace

from oloproof_action.infer.groups import group_labels
from oloproof_action.infer.inference import infer
from oloproof_action.infer.schedule import distance_to_bar
from oloproof_action.records import WHOLE_SUITE, Case, Criterion, Drawn, Execution, Failure, Subject
from support.drawn import LABEL, MARGIN, evidence, finding, policy

STARS = Criterion("label", (1, 5), pass_fail=False)
NAN = float("nan")


def values(sample):
    return np.column_stack([sample.low, sample.observed, sample.high])


@pytest.mark.parametrize(
    ("text", "change", "on_head"),
    [
        ("42 53", (1, 1, 1), (4, 4, 4)),
        ("42 5?", (0, NAN, 2), (3, NAN, 5)),
        ("4? 53", (-0.5, NAN, 1.5), (4, 4, 4)),
        ("42 --", (-2, NAN, 2), (1, NAN, 5)),
        ("-- 53", (-1, NAN, 3), (4, 4, 4)),
        ("?? !!", (-4, NAN, 4), (1, NAN, 5)),
    ],
)
def test_repeats_are_averaged_and_each_missing_one_is_at_either_end(text, change, on_head):
    given = evidence([text, "33 33"], criterion=STARS)
    for bar, expected, span in ((MARGIN, change, (-4, 4)), ({"min": 2}, on_head, (1, 5))):
        sample = finding(given, bar).sample
        np.testing.assert_array_equal(values(sample)[0], expected)
        assert (sample.span, sample.missing) == (span, ("c0",) * (expected[1] is NAN))


def test_a_group_is_one_unit_whose_estimate_leaves_out_what_is_missing():
    texts = ["1 0", "1 0", "1 1", "1 ?", "0 1", "? ?"]
    sample = finding(evidence(texts, lambda n: {"group_id": "aaaabc"[n]}), MARGIN).sample
    np.testing.assert_allclose(values(sample), [(-3 / 4, -2 / 3, -2 / 4), (1, 1, 1), (-1, NAN, 1)])
    assert (sample.cases, sample.groups, sample.observed_cases, sample.missing) == (6, 3, 4, ("c3", "c5"))
    assert sample.mean == pytest.approx(1 / 6)


@pytest.mark.parametrize(("groups", "units"), [("ab", [0, -1, -1, 1, 0, 0]), ("aa", [0.5, -0.5, -0.5])])
def test_over_the_suite_each_repeat_of_a_group_is_a_unit(groups, units):
    given = evidence(["111 100", "011 111"], lambda n: {"group_id": groups[n]})
    sample = finding(given, MARGIN | {"over": "suite"}).sample
    assert (sample.low.tolist(), sample.repeats, sample.groups) == (units, 3, len(set(groups)))
    assert sample.grouped == (groups == "aa")


@pytest.mark.parametrize("bar", [MARGIN, MARGIN | {"over": "suite"}, {"min": 0.5}])
def test_the_further_repeats_of_one_case_enter_no_interval(bar):
    assert (
        finding(evidence(["1000 0111", "1 1"]), bar).interval
        == finding(evidence(["1 0", "1 1"]), bar).interval
    )


def test_each_look_and_each_claim_has_a_table_of_its_own():
    samples = infer(evidence(["11 10"]))
    traffic, suite = policy(MARGIN, MARGIN | {"id": "suite", "over": "suite"}).rules
    asked = [(traffic, 1), (suite, 1), (traffic, 2), (suite, 2)]
    lows = [samples.for_interval(rule, LABEL, WHOLE_SUITE, repeats).low.tolist() for rule, repeats in asked]
    assert lows == [[0], [0], [-0.5], [0, -1]]


@pytest.mark.parametrize(
    ("group_ids", "inputs", "labels"),
    [
        ("...", "...", [0, 1, 2]),
        ("aba", "xyz", [0, 1, 0]),
        ("...", "xyy", [0, 1, 1]),
        ("abab", "wxyy", [0, 0, 0, 0]),
        (".aa.", "xyzz", [0, 1, 1, 1]),
        ("ab", "ba", [0, 1]),
    ],
)
def test_cases_that_share_a_group_or_an_input_are_one_group(group_ids, inputs, labels):
    keys = zip(group_ids, inputs, strict=True)
    cases = [Case("c", group_id=group.strip(".") or None, input_key=key.strip(".")) for group, key in keys]
    assert group_labels(cases) == labels


STEPS = {"steps": [{"kind": "tool_call", "tool_name": "search"}, {"kind": "message", "content": "Hi"}]}


@pytest.mark.parametrize(
    ("source", "call", "amount"),
    [
        ("latency_ms", {"latency_ms": 7}, 7),
        ("latency_ms", {"latency_ms": 7, "failure": Failure("timeout")}, NAN),
        ("total_tokens", {"input_tokens": 5, "output_tokens": 2}, 7),
        ("total_tokens", {"input_tokens": 5}, NAN),
        ("total_tokens", {"output_tokens": 2}, NAN),
        ("cost_usd", {}, NAN),
        ("agent_steps", {"output": STEPS}, 2),
        ("agent_steps", {"output": {}}, NAN),
        ("agent_tool_calls", {"output": STEPS}, 1),
        ("agent_tool_calls", {"output": {}}, NAN),
    ],
)
def test_usage_that_is_not_known_is_missing_and_never_zero(source, call, amount):
    given = evidence(["1 1"], subject=Subject(artifacts={"agent_trajectory": "steps"}))
    executions = [Execution("head", "c0", 0, **call)]
    samples = infer(replace(given, measurements=replace(given.measurements, executions=executions)))
    table = samples.table(samples.measure(source), 1)
    np.testing.assert_array_equal(table.head.mean, [amount])
    assert table.eligible.all()


@pytest.mark.parametrize(("bar", "share"), [({"min": 4}, 0.25), ({"max": 2}, 0.25), ({"margin": 2}, 0.5)])
def test_a_bars_distance_is_a_share_of_the_range_wherever_that_begins(bar, share):
    [rule] = policy({"id": "rule", "metric": "label"} | bar).rules
    assert distance_to_bar(rule, (1, 5)) == share


@pytest.mark.parametrize("change", ["draws", "cases", "sides"])
def test_evidence_that_did_more_than_grow_gets_new_tables(change):
    before = evidence(["1 1"])
    measured = replace(before.measurements, judgments=evidence(["0 0"]).measurements.judgments)
    changed = {
        "draws": replace(before, measurements=replace(measured, draws=[Drawn(1, rerun=1)])),
        "cases": replace(before, measurements=replace(measured, cases=list(measured.cases))),
        "sides": replace(before, measurements=measured, subject=Subject("run")),
    }
    samples = infer(before)
    assert samples.table(LABEL, 1).head.mean == [1]
    assert samples.renewed(changed[change]).table(LABEL, 1).head.mean == [0]
