"""Which failures a later run tries again, and when a side that only fails is given up."""

import pytest

from oloproof_action.errors import CannotRun
from oloproof_action.records import Case, Execution, Failure, Origin
from oloproof_action.systems import failed_calls
from oloproof_action.systems.failed_calls import RetryRule
from oloproof_action.systems.runners.tools import early_stop
from support.drawn import concluded, evidence, verdict

RULES = {
    "base": RetryRule("base", failures_scored=True),
    "head": RetryRule("head"),
    "scored head": RetryRule("head", failures_scored=True),
}


@pytest.mark.parametrize(
    ("origin", "kept_by"),
    [
        (Origin.SYSTEM, ["base", "head", "scored head"]),
        (Origin.UNKNOWN, ["head", "scored head"]),
        (Origin.PROVIDER, ["scored head"]),
    ],
)
def test_a_failure_is_kept_where_a_retry_could_favour_the_head(origin, kept_by):
    failure = Failure("timeout", "rate limit: the provider is down", origin=origin)
    assert [name for name, rule in RULES.items() if rule.keeps(failure)] == kept_by


@pytest.mark.parametrize("cycle", [2, 3, 4, 5, 10])
def test_the_probe_never_sees_only_one_category_of_a_cycle(cycle):
    for count in range(21, 2000):
        probe = failed_calls.choose_probe(count)
        assert len(set(probe)) == 20 and len({number % cycle for number in probe}) > 1


def test_only_a_whole_probe_that_fails_alike_ends_the_run():
    alike = [(Case("c"), Failure("KeyError"))] * 19
    failed_calls.stop_if_probe_failed_alike(alike)
    failed_calls.stop_if_probe_failed_alike([*alike, (Case("c"), Failure("timeout"))])
    with pytest.raises(CannotRun, match="no answer in 20 calls"):
        failed_calls.stop_if_probe_failed_alike([*alike, alike[0]])


def test_the_remedy_for_an_error_that_is_kept_names_fresh_and_no_rerun():
    result = verdict(concluded(evidence(["1 !"] * 30 + ["1 1"] * 70)))
    assert "`--fresh`" in result.remedy and not result.rerun_could_help


def test_a_file_of_tests_that_jest_could_not_load_stops_its_run():
    assert early_stop(1, "FAIL faq.test.js\n  ● Test suite failed to run\n\nTests: 3 passed").permanent
    assert early_stop(1, "FAIL faq.test.js\n  ● faq refunds\n\nTests: 1 failed") is None


def calls(side, failed, kind="timeout", reused=False, latency_ms=1000):
    answered = [Execution(side, f"a{n}", 0, latency_ms=latency_ms) for n in range(10)]
    return answered + [
        Execution(side, f"c{n}", 0, failure=Failure(kind), reused=reused) for n in range(failed)
    ]


@pytest.mark.parametrize(
    ("head", "base", "silent_s", "excused"),
    [
        (calls("head", 5), calls("base", 0), 0, 0),
        (calls("head", 5), calls("base", 7), 0, 5),
        (calls("head", 5), calls("base", 2), 0, 2),
        (calls("head", 5), calls("base", 7, reused=True), 0, 0),
        (calls("head", 5, "RuntimeError"), calls("base", 7, "RuntimeError"), 0, 0),
        (calls("head", 5), [], 60, 5),
        (calls("head", 5, latency_ms=40_000), [], 60, 0),
    ],
)
def test_a_timeout_is_excused_only_beside_the_bases_or_after_an_unusual_silence(
    head, base, silent_s, excused
):
    silences = {(each.case_id, 0): silent_s for each in head}
    assert len(failed_calls.stalled(head, base, silences)) == excused
