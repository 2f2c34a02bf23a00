"""A slice in which most cases stopped working needs a review, whatever the average says."""

import pytest
from msgspec.structs import replace

from oloproof_action.records import Criterion, Decision, Execution, Failure, Origin, Reason
from support.drawn import LABEL, MARGIN, evidence, findings, repeats_in, verdict, with_criterion
from support.scripted import Scripted, breaking, flipping

PASS, UNDECIDED, REVIEW, FAIL = Decision
TONE = MARGIN | {"id": "tone", "metric": "tone"}
STARS = Criterion("label", (1, 5), pass_fail=False)


def ids(*numbers):
    return tuple(f"c{n}" for n in numbers)


def first(size):
    """Put the first so many cases in one slice, and the rest in another."""
    return lambda n: {"metadata": {"category": n < size}}


def broken_cases(texts, *rules, case=lambda n: {}, criterion=LABEL, **keys):
    given = evidence(texts, case, criterion, single_cases=True)
    return findings(given, *rules, **keys).get("broken-cases")


@pytest.mark.parametrize(
    ("size", "scores", "collapsed"),
    [
        (8, breaking(*range(8)), True),
        (12, breaking(*range(6)), True),
        (13, breaking(*range(6)), False),
        (3, breaking(*range(3)), False),
        (8, flipping(*range(8)), False),
    ],
)
def test_a_collapsed_slice_needs_a_review_under_any_setting(size, scores, collapsed):
    result = Scripted(
        600, scores, lambda n: {"metadata": {"category": "refunds" if n < size else n % 3}}
    ).decide()
    assert verdict(result).decision is PASS
    assert [rule.reason for rule in result.blocking] == [Reason.SLICE_COLLAPSED] * collapsed


KEY_ERROR, OWN_ERROR = Failure("KeyError", permanent=True), Failure("RuntimeError", "no handler")


def crashing(given, failure):
    """The same evidence, in which each missing answer is a call that ended in this failure."""
    executions = [
        Execution(each.side, each.case_id, each.repeat, failure=each.failure and failure)
        for each in given.measurements.judgments
    ]
    return replace(given, measurements=replace(given.measurements, executions=executions))


@pytest.mark.parametrize(
    ("inside", "failure", "collapsed"),
    [
        (["1 ?"] * 8, KEY_ERROR, 8),
        (["1 ?"] * 8, OWN_ERROR, 8),
        (["1 ?"] * 3 + ["1 0"] * 3, KEY_ERROR, 6),
        (["11 0?"] * 8, KEY_ERROR, 8),
        (["1 ?"] * 3, KEY_ERROR, 0),
        (["1 ?"] * 8, Failure("RateLimitError", origin=Origin.PROVIDER), 0),
        (["1 ?"] * 8, Failure("RuntimeError", "no handler for intent 'quota'"), 8),
        (["11 1?"] * 8, KEY_ERROR, 0),
        (["? ?"] * 8, KEY_ERROR, 0),
        (["1 ?"] * 4 + ["? 1"] * 4, KEY_ERROR, 0),
    ],
)
def test_a_slice_that_the_head_now_crashes_on_has_collapsed(inside, failure, collapsed):
    best = "1" * repeats_in(inside[0])
    given = evidence(inside + [f"{best} {best}"] * 200, first(len(inside)))
    decided = findings(crashing(given, failure)).get("broken-cases")
    assert (tuple(decided.cases) if decided else ()) == ids(*range(collapsed))


def test_a_crash_does_not_collapse_a_criterion_that_other_repeats_pass():
    given = evidence(["111 11?"] * 8 + ["111 111"] * 200, first(8))
    given = with_criterion(given, ["000 00?"] * 8 + ["111 111"] * 200, Criterion("tone"))
    assert "broken-cases" not in findings(crashing(given, KEY_ERROR), MARGIN, TONE)


def test_half_of_next_to_nothing_is_no_fall():
    percent = Criterion("label", (0, 100), pass_fail=False)
    assert broken_cases(["4 1"] * 8 + ["9 9"] * 60, case=first(8), criterion=percent) is None


def test_critical_cases_that_flip_once_collapse_no_slice():
    source = Scripted(600, flipping(*range(8)), lambda n: {"critical": n < 8, **first(8)(n)})
    assert Reason.SLICE_COLLAPSED not in [rule.reason for rule in source.decide().rules]


def test_the_errors_of_a_rerun_take_back_no_collapse():
    texts = ["11 ??"] * 5 + ["1? 11"] * 5 + ["11 11"] * 200
    given = crashing(evidence(texts, first(10), looks=(1, 2)), KEY_ERROR)
    decided = findings(given, MARGIN | {"margin": 0.01}, reruns={"repeats": 1})["broken-cases"]
    assert (decided.reason, tuple(decided.cases)) == (Reason.SLICE_COLLAPSED, ids(*range(5)))


@pytest.mark.parametrize(
    ("inside", "criterion", "broken"),
    [
        (["1 0"] * 5, LABEL, 5),
        (["1 0"] * 4 + ["11 01"] * 4, LABEL, 4),
        (["1 0"] * 4 + ["11 01"] * 5, LABEL, 0),
        (["1 0"] * 3 + ["11 01"] * 3, LABEL, 0),
        (["1 0"] * 5 + ["0 0", "? 0"] * 6, LABEL, 5),
        (["1111 0000"] * 3 + ["1101 0000"] * 5, LABEL, 8),
        (["1111 0000"] * 3 + ["1100 0000"] * 5, LABEL, 0),
        (["1110 0000"] * 5, LABEL, 5),
        (["1110 0001"] * 5, LABEL, 0),
        (["10 00"] * 5, LABEL, 0),
        (["1 0"] * 8, Criterion("label", judge=True), 0),
        (["5 1"] * 5, STARS, 5),
        (["5 2"] * 8, STARS, 8),
        (["5 3"] * 8, STARS, 0),
        (["3 2"] * 8, STARS, 0),
        (["54 22"] * 8, STARS, 8),
        (["5552 2222"] * 8, STARS, 8),
        (["5555 2444"] * 8, STARS, 0),
        (["55 23"] * 8, STARS, 0),
    ],
)
@pytest.mark.parametrize("direction", ["min", "max"])
def test_a_slice_collapses_when_four_and_half_of_what_passed_lost_most_of_their_score(
    inside, criterion, broken, direction
):
    best = "5" if criterion is STARS else "1"
    texts = inside + [f"{best} {best}"] * 60
    if direction == "max":
        mirror = str.maketrans("1245", "5421") if criterion is STARS else str.maketrans("01", "10")
        texts = [text.translate(mirror) for text in texts]
    decided = broken_cases(
        texts, MARGIN | {"direction": direction}, case=first(len(inside)), criterion=criterion
    )
    expected = (REVIEW, Reason.SLICE_COLLAPSED, ids(*range(broken))) if broken else None
    assert (decided and (decided.decision, decided.reason, tuple(decided.cases))) == expected


def test_four_broken_cases_in_all_are_enough_for_a_collapse():
    [collapse] = broken_cases(["11 00"] * 4 + ["11 01"] + ["1 1"] * 60, case=first(5)).collapses
    assert (collapse.criterion, collapse.broken, collapse.passed_on_base) == (
        "label",
        list(ids(0, 1, 2, 3)),
        5,
    )


def test_breaks_outside_a_slice_do_not_count_toward_its_collapse():
    texts = ["1 0"] * 3 + ["11 01"] * 3 + ["1 0"] + ["1 1"] * 60
    assert broken_cases(texts, case=first(6)) is None


def test_a_pairwise_loss_is_no_break_and_collapses_no_slice():
    preferred = Criterion("label", pass_fail=False, pairwise=True)
    texts = [f"{'1' * 16} {'0' * 16}"] * 8 + ["1 1"] * 60
    assert broken_cases(texts, case=first(8), criterion=preferred, confirmed_breaks="fail") is None


def test_a_criterion_without_a_range_does_not_hide_anothers_collapse():
    texts = ["1 0"] * 8 + ["1 1"] * 60
    given = with_criterion(evidence(texts, first(8), Criterion("tone", None, pass_fail=False)), texts, LABEL)
    [collapse] = findings(given, TONE, MARGIN)["broken-cases"].collapses
    assert collapse.criterion == "label"


def test_a_fall_to_the_worst_score_counts_however_short():
    tenths = Criterion("label", (0, 9), pass_fail=False)
    assert broken_cases(["2 0"] * 8 + ["9 9"] * 60, case=first(8), criterion=tenths).collapses


@pytest.mark.parametrize(("text", "collapsed"), [("3 1", False), ("4 1", True)])
def test_any_other_fall_must_be_a_quarter_of_the_range(text, collapsed):
    twelfths = Criterion("label", (0, 12), pass_fail=False)
    assert bool(broken_cases([text] * 8 + ["9 9"] * 60, case=first(8), criterion=twelfths)) is collapsed


@pytest.mark.parametrize(("others", "collapsed"), [(1, True), (20, False)])
def test_a_slice_must_stand_out_more_the_more_slices_there_are(others, collapsed):
    texts = ["1 0"] * 10 + ["1 1"] * 20

    def case(n):
        return {"metadata": {"category": "own" if n < 5 else n % others}}

    assert bool(broken_cases(texts, case=case)) is collapsed
