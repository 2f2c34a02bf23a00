import numpy as np
import pytest
from scipy.stats import binom, hypergeom

from oloproof_action.diagnose import diagnose
from oloproof_action.infer.exact import chance_of_clustering, chance_of_imbalance
from oloproof_action.infer.inference import infer
from oloproof_action.infer.metrics import overview
from oloproof_action.records import (
    Case,
    Criterion,
    Diagnosis,
    Drawn,
    Evidence,
    Execution,
    Failure,
    Judgment,
    Look,
    Measurements,
    Subject,
)
from oloproof_action.suite.policy import Policy

LOST = np.nan
POLICY = Policy(rules=[{"id": name, "metric": name, "max_failures": 0} for name in ("label", "format")])


def diagnosis(base, head, extra=lambda n: {}, other=None, **subject):
    """Scores are cases × repeats, in ten categories. `other` is a second criterion's, on both sides."""
    cases = [Case(f"c{n}", **{"metadata": {"category": f"k{n % 10}"}, **extra(n)}) for n in range(len(head))]
    executions, judgments = [], []
    for side, scores in (("base", base), ("head", head)):
        for n, repeats in enumerate([] if scores is None else np.reshape(scores, (len(cases), -1)).tolist()):
            for repeat, score in enumerate(repeats):
                failure = Failure("HTTP 503") if np.isnan(score) else None
                executions.append(Execution(side, f"c{n}", repeat, score, failure))
                judgments.append(
                    Judgment(side, f"c{n}", repeat, "label", None if failure else score, failure)
                )
                judgments += [Judgment(side, f"c{n}", repeat, "format", other)] if other else []
    criteria = [Criterion("label"), *([Criterion("format")] if other else [])]
    measured = Measurements(cases, criteria, executions, judgments, [Drawn(np.size(head) // len(cases))])
    evidence = Evidence(Subject("run" if base is None else "compare", **subject), measured)
    samples = infer(evidence)
    return diagnose(samples, overview(samples, POLICY, Look(measured.repeats, 0.025), ()).metrics, POLICY)


def told(factors):
    return [(factor.label, factor.count, factor.of, factor.outcome) for factor in factors]


PERFECT = np.ones(100)
ONE_CATEGORY_FAILS = (np.arange(100) % 10 != 3) * 1.0


@pytest.mark.parametrize(
    "counts", [(12, 15, 14, 200), (3, 10, 9, 50), (5, 5, 5, 5000), (600, 10_000, 5000, 100_000)]
)
def test_both_tests_are_exact(counts):
    hits, inside, all_hits, everyone = counts
    assert chance_of_clustering(*counts) == pytest.approx(hypergeom.sf(hits - 1, everyone, all_hits, inside))
    assert chance_of_imbalance(inside, hits - 1) == pytest.approx(
        binom.sf(inside - 1, inside + hits - 1, 0.5)
    )


def test_nothing_wrong_needs_no_diagnosis():
    assert diagnosis(PERFECT, PERFECT) == Diagnosis()


def test_a_factor_has_its_counts_and_those_of_everything_else():
    head = np.where(np.arange(100) == 0, 0, ONE_CATEGORY_FAILS)
    [factor] = diagnosis(PERFECT, head).factors
    assert (*told([factor]), factor.elsewhere) == (("k3", 10, 10, "broke"), (1, 90))


def test_a_declared_slice_is_named_with_its_key():
    found = diagnosis(
        PERFECT,
        ONE_CATEGORY_FAILS,
        lambda n: {"metadata": {"language": "pt" if n % 10 == 3 else "en"}},
        slices=["metadata.language"],
    )
    assert told(found.factors) == [("language=pt", 10, 10, "broke")]


def test_old_failures_are_a_factor_only_without_a_base():
    compared = diagnosis(ONE_CATEGORY_FAILS, ONE_CATEGORY_FAILS)
    assert compared.factors == ()
    assert (
        told(compared.breakdown)
        == told(diagnosis(None, ONE_CATEGORY_FAILS).factors)
        == [("k3", 10, 10, "fail")]
    )


def test_one_criterion_can_stand_out():
    assert told(diagnosis(PERFECT, 1.0 * (np.arange(100) >= 20), other=1.0).factors) == [
        ("label", 20, 100, "broke")
    ]


def test_an_outage_on_both_sides_stands_out_and_a_stray_error_does_not():
    outage, stray = (np.where(np.arange(100) < lost, LOST, 1) for lost in (30, 2))
    assert told(diagnosis(outage, outage).factors) == [("HTTP 503", 30, 100, "went missing")]
    assert diagnosis(PERFECT, stray).factors == ()


def test_flaky_cases_are_counted_apart_from_consistent_ones():
    head = np.ones((100, 3))
    head[:4], head[4:6, 0] = 0, 0
    stability = [
        factor for factor in diagnosis(np.ones((100, 3)), head).breakdown if factor.kind == "stability"
    ]
    assert told(stability) == [("consistent", 4, 98, "broke"), ("flaky", 2, 2, "broke")]


def test_one_group_that_breaks_is_one_coincidence():
    found = diagnosis(PERFECT, ONE_CATEGORY_FAILS, lambda n: {"group_id": "one" if n % 10 == 3 else None})
    assert found.factors == ()


def test_holdout_cases_count_but_lend_no_label():
    wholly = diagnosis(PERFECT, ONE_CATEGORY_FAILS, lambda n: {"split": "holdout" if n % 10 == 3 else None})
    partly = diagnosis(PERFECT, ONE_CATEGORY_FAILS, lambda n: {"split": "holdout" if n > 20 else None})
    assert "k3" not in repr(wholly)
    assert told(partly.factors) == [("k3", 10, 10, "broke")]


@pytest.mark.heavy
@pytest.mark.parametrize(
    ("passing", "most"),
    [(np.full(200, 0.85), 2), (np.where(np.arange(200) % 10 == 3, 0.5, 1), 5)],
    ids=["everywhere", "in one category"],
)
def test_noise_rarely_yields_a_factor(passing, most):
    rng = np.random.default_rng(1)
    assert sum(bool(diagnosis(*(rng.random((2, 200)) < passing)).factors) for _ in range(100)) <= most


def test_an_answer_differs_when_it_only_became_more_frequent():
    found = diagnosis(np.tile([1.0, 1.0, 0.0], (4, 1)), np.tile([1.0, 0.0, 0.0], (4, 1)))
    assert ("only the answer differs", 4, 4, "broke") in told(found.breakdown)
