"""Published results of real models, through the `scores` command, against independently computed bounds."""

import re
from pathlib import Path

import pytest

from support.wrapped import result_of

PAIRS = Path(__file__).parents[3] / "shared/data/pairs"

pytestmark = [pytest.mark.heavy, pytest.mark.skipif(not PAIRS.is_dir(), reason="needs the public pairs")]


@pytest.mark.parametrize(
    ("name", "top", "better", "worse", "interval", "decision"),
    [
        ("tau_airline_same_system", 1, 7, 10, (-0.1321, 0.0980), "INSUFFICIENT_EVIDENCE"),
        ("cruxeval_same_system", 1, 28, 25, (-0.0155, 0.0231), "PASS"),
        ("cruxeval_same_system_5_repeats", 1, 37, 51, (-0.0134, 0.0049), "PASS"),
        ("vicuna_rubric_vs_gpt35", 10, 14, 44, (-1.2680, -0.1107), "INSUFFICIENT_EVIDENCE"),
        ("vicuna_rubric_vs_alpaca", 10, 76, 3, (0.9434, 1.9787), "PASS"),
    ],
)
def test_the_interval(project, name, top, better, worse, interval, decision):
    files = (PAIRS / f"{name}.{side}.csv" for side in ("base", "head"))
    _, result = result_of(project, "scores", *files, "--margin", top / 20, "--range", 0, top)
    metric = result["metrics"]["score"]
    assert (metric["difference"]["lower"], metric["difference"]["upper"]) == pytest.approx(interval, abs=1e-4)
    assert (len(metric["fixed"]), len(metric["regressed"]), result["decision"]) == (better, worse, decision)
    if "same_system" in name:
        assert result["breaks"]["confirmed"] == []
        assert not re.search(r"\d cases? broke", result["headline"])
