import pytest

from oloproof_action.errors import ConfigError
from oloproof_action.report import trace
from support.scenarios import result_of


@pytest.mark.heavy
def test_show_follows_a_case_of_the_last_comparison_without_a_call(project):
    project.cases(20, lambda n: {"critical": n == 3})
    project.commit()
    project.behave(wrong=[3])
    assert project.cli("compare", "--base", "main").returncode == 1
    calls = project.calls
    shown = project.cli("show", "c3")
    assert (shown.returncode, project.calls) == (0, calls)
    assert shown.stdout.startswith("c3 · broke, failing, critical\n\ncases.jsonl:4\n")
    for link in (
        '{"n": 3}',
        "Head, repeat 8",
        'expected "yes", got "no"',
        "critical-cases is FAIL",
    ):
        assert link in shown.stdout


def test_show_lists_only_the_rules_and_clusters_that_hold_the_case():
    assert "auth is FAIL" in trace.render(result_of("several_rules"), "c6")
    assert "auth is" not in trace.render(result_of("several_rules"), "c9")
    assert "no-regression is" not in trace.render(result_of("several_rules"), "c0")  # a dev case
    assert "22 of 25 scored worse" in trace.render(result_of("clustered_fail"), "c2")
    assert "22 of 25 scored worse" not in trace.render(result_of("clustered_fail"), "c3")


def test_show_gives_the_error_of_a_missing_case():
    assert "ConnectionError: the provider is down" in trace.render(result_of("missing_cases"), "c0")


def test_show_keeps_a_holdout_case_until_asked():
    with pytest.raises(ConfigError, match="--reveal-holdout"):
        trace.render(result_of("clustered_fail"), "c22")
    assert '{"n": 22}' in trace.render(result_of("clustered_fail"), "c22", reveal_holdout=True)


def test_show_suggests_the_nearest_id():
    with pytest.raises(ConfigError, match="Did you mean 'c86'"):
        trace.render(result_of("clustered_fail"), "c-86")
