"""A trial runs some cases and decides nothing; `--env` changes the head alone."""

import json
from pathlib import Path

import pytest

from oloproof_action import Decision, pipeline
from oloproof_action.cli.deciding import with_trial
from oloproof_action.cli.options import Reports
from oloproof_action.errors import ConfigError
from oloproof_action.evidence import last
from oloproof_action.gather.trials import Selection, select
from oloproof_action.records import Case

CASES = [
    Case("auth-1", metadata={"category": "login, reset"}),
    Case("auth-10", metadata={"category": "login"}, critical=True),
    Case("test[a,b]", source="BUG-1"),
    Case("auth-held", split="holdout", metadata={"category": "logout"}),
]
NO_REPORTS = Reports(None, None, None, None, False)


@pytest.mark.parametrize(
    ("selection", "ids"),
    [
        (Selection(["auth-1"]), ["auth-1"]),
        (Selection(["auth-*"]), ["auth-1", "auth-10"]),
        (Selection(["auth-*"], reveal_holdout=True), ["auth-1", "auth-10", "auth-held"]),
        (Selection(["test[a,b]"]), ["test[a,b]"]),
        (Selection(["auth-10, auth-1"]), ["auth-1", "auth-10"]),
        (Selection(["category=login, reset"]), ["auth-1"]),
        (Selection(["metadata.category=login", "source=BUG-*"]), ["auth-10", "test[a,b]"]),
        (Selection(["critical=true"]), ["auth-10"]),
        (Selection(["auth-*"], among={"auth-10", "test[a,b]"}), ["auth-10"]),
        (Selection(among={"auth-held", "gone"}), []),
    ],
)
def test_cases_are_chosen_by_id_pattern_or_value(selection, ids):
    assert [case.id for case in select(CASES, selection)[0]] == ids


@pytest.mark.parametrize(
    ("only", "message"),
    [
        ("auth-1,auht-10", "'auht-10' matches no case. Did you mean 'auth-10'"),
        ("category=logot", "Did you mean 'login'"),
        ("topic=login", "No case has the key 'topic'"),
        ("auth-held", "nothing but holdout cases"),
        (" ", "is empty"),
    ],
)
def test_a_choice_of_no_case_is_an_error(only, message):
    with pytest.raises(ConfigError, match=message):
        select(CASES, Selection([only]))


@pytest.mark.parametrize("option", [{"fresh": True}, {"reruns": 1}, {"shard": (1, 2)}])
def test_a_trial_refuses_what_would_draw_again_or_decide(option):
    with pytest.raises(ConfigError, match=f"--{next(iter(option))}"):
        with_trial(pipeline.Request(Path("oloproof.yaml"), **option), ["a"], False, NO_REPORTS)


@pytest.mark.heavy
def test_a_trial_of_what_failed_leaves_nothing_behind_but_its_answers(project):
    project.cases(10)
    project.policy({"id": "none-fail", "metric": "label", "max_failures": 0})
    project.behave(wrong=[1], crash=[2])
    assert project.cli("run").returncode == 1
    store = project.root / ".oloproof-action"
    last_result = (store / "last-result/manifest.json").read_bytes()
    project.behave(wrong=[1])
    project.commit()
    trial = project.cli("run", "--failed", "--json", store / "trial.json")
    written = json.loads((store / "trial.json").read_text())
    assert (trial.returncode, written["decision"], written["problem"]["reason"]) == (0, None, "trial")
    assert trial.stdout.startswith("TRIAL · no decision") and sorted(project.calls[10:]) == [1, 2]
    assert (store / "last-result/manifest.json").read_bytes() == last_result
    assert not (store / "history").exists()
    assert project.run().evidence.spending.system_calls == 8


def test_a_crash_in_a_trial_is_not_drawn_again_and_leaves_no_receipt(project):
    project.cases(3)
    project.commit()
    project.behave(crash=[1])
    first, second = (project.compare(trial=Selection(["c1"])) for _ in range(2))
    assert (first.exit_code, first.receipt, first.metrics["label"].missing) == (0, "", ("c1",))
    assert (first.evidence.spending.system_calls, second.evidence.spending.system_calls) == (2, 0)


def test_a_trial_whose_only_case_crashes_shows_that_case(project):
    project.behave(crash=[1])
    result = project.run(trial=Selection(["c1"]))
    assert [execution.failure.kind for execution in result.evidence.measurements.executions] == ["KeyError"]


def test_env_changes_the_head_alone_and_the_same_edit_then_reuses_its_answers(project):
    project.cases(3)
    project.write("app.py", "import os\nanswer = lambda case: {'label': os.environ['SAYS']}")
    project.config({"env": {"SAYS": "yes"}})
    project.policy({"id": "none-break", "metric": "label", "max_regressions": 0})
    project.commit()
    weighed = project.compare(head_env={"SAYS": "no"})
    assert weighed.decision is Decision.FAIL and not (project.root / ".oloproof-action/history").exists()
    project.config({"env": {"SAYS": "no"}})
    assert project.compare().evidence.spending.system_calls == 0


@pytest.mark.parametrize(("name", "message"), [("KEY", "the secret KEY"), ("two words", "--env: ")])
def test_env_refuses_a_secret_and_what_the_config_would_refuse(project, name, message):
    project.config({"secrets": ["KEY"]})
    project.commit()
    result = project.compare(head_env={name: "sk-12345"})
    assert result.exit_code == 2 and message in result.problem.message and "sk-12345" not in str(result)


@pytest.fixture
def one_case_fails(project):
    """A full run in which c1 failed, of a system that says what its `env` tells it to."""
    project.cases(3)
    project.write(
        "app.py", "import os\nanswer = lambda case: {'label': os.environ['SAYS'].split()[case['n']]}"
    )
    project.config({"env": {"SAYS": "yes no yes"}})
    project.policy({"id": "none-fail", "metric": "label", "max_failures": 0})
    project.commit()
    assert project.cli("run").returncode == 1
    return project


def failed_ids(project, **options):
    return with_trial(
        pipeline.Request(project.root / "oloproof.yaml", **options), [], True, NO_REPORTS
    ).trial.among


def last_answers(project):
    """Return the answer that `cases accept` would take for each case."""
    runs = last.measurements(project.root / "oloproof.yaml", None)
    return {each.case_id: each.output["label"] for run in reversed(runs) for each in run.executions}


@pytest.mark.heavy
def test_a_comparison_that_ran_nothing_leaves_the_last_full_result(one_case_fails):
    for _ in range(2):
        assert "nothing was run" in one_case_fails.cli("compare", "--base", "main").stdout
    assert failed_ids(one_case_fails) == {"c1"}
    assert last_answers(one_case_fails) == {"c0": "yes", "c1": "no", "c2": "yes"}


@pytest.mark.heavy
def test_what_another_setting_answered_is_not_the_heads(one_case_fails):
    one_case_fails.cli("compare", "--base", "main", "--env", "SAYS=yes yes other")
    assert failed_ids(one_case_fails) == {"c1"}
    assert failed_ids(one_case_fails, head_env={"SAYS": "yes yes other"}) == {"c2"}
    assert last_answers(one_case_fails) == {"c0": "yes", "c1": "no", "c2": "yes"}


@pytest.mark.heavy
def test_a_trial_keeps_the_answers_of_the_trials_before_it(one_case_fails):
    one_case_fails.config({"env": {"SAYS": "first second third"}})
    for case_id in ("c0", "c1"):
        one_case_fails.cli("run", "--only", case_id)
    assert last_answers(one_case_fails) == {"c0": "first", "c1": "second", "c2": "yes"}
