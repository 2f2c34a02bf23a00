"""What git alone shows of a head that lowers its own bar. A row has main's files and the head's edits."""

import json
from contextlib import contextmanager

import pytest
import yaml

from oloproof_action.change import expectations, tool_files
from oloproof_action.change.change import read_change
from oloproof_action.change.weakenings import added_cases, weakenings
from oloproof_action.errors import ConfigError
from oloproof_action.suite.suite import open_repository
from support.project import NO_REGRESSION
from support.systems import located

CONFIG, POLICY, CASES = "oloproof.yaml", "release.yaml", "cases.jsonl"
LABEL = {"type": "exact_match", "criterion": "label"}
GRADER = {"type": "python", "criterion": "label", "callable": "grade:score"}
SLOW = {"id": "slow", "type": "quantile", "source": "latency_ms", "quantile": 0.9}
CHEAP = {"id": "cheap", "metric": "cost_usd", "max_ratio": 1.2}
FLOOR = {"id": "floor", "metric": "label", "min": 0.5}
CEILING = {"id": "rare", "metric": "label", "max": 0.2}
TASK = "@task\ndef evals(): ..."


def config(system=(), **keys):
    system = {"callable": "app:answer"} | dict(system)
    written = {"dataset": CASES, "evaluators": [LABEL]} | keys
    written["system"] = {key: value for key, value in system.items() if value is not None}
    return yaml.safe_dump({key: value for key, value in written.items() if value is not None})


def tool(*own_copy, command="run {output}", suite_paths=("tests",)):
    system = {"callable": None, "results": {"command": command, "own_copy": list(own_copy)}}
    return config(system, dataset=None, evaluators=None, suite_paths=list(suite_paths))


def policy(*rules, **keys):
    return yaml.safe_dump({"rules": list(rules or [NO_REGRESSION]), **keys})


def cases(*fields):
    rows = [{"id": f"c{n}", "input": n, "expected": "yes"} | each for n, each in enumerate(fields)]
    return "".join(json.dumps(row) + "\n" for row in rows)


def price(model, output=3):
    return {"model": model, "input_per_mtok": 1, "output_per_mtok": output}


@contextmanager
def changed(project, on_main, edits, base="main"):
    """A file that is None is absent."""

    def lay_down(files):
        for path, text in files.items():
            project.write(path, text or "")
            if text is None:
                (project.root / path).unlink()

    lay_down({CONFIG: config(), CASES: cases({})} | on_main)
    project.commit()
    lay_down(edits)
    with located(project, base) as (change, _):
        yield change


def graded_with_a_helper(system=()):
    return {CONFIG: config(system, evaluators=[GRADER]), "grade.py": "import words", "words.py": "A = 1"}


KINDER_HELPER = {"words.py": "A = 2"}
AS_A_COMMAND = {"callable": None, "command": "python app.py"}
WITH_PRICES = {POLICY: policy(CHEAP), CONFIG: config(pricing=[price("own")])}
WITH_TESTS = {CONFIG: tool(), "tests/a.py": "a", "tests/b.yaml": "b: 1"}

EDITS = {
    "a case stays critical": ({CASES: cases({"critical": True})}, {CASES: cases({"critical": True}, {})}, []),
    "a case is no longer critical": (
        {CASES: cases({"critical": True})},
        {CASES: cases({})},
        ["critical case c0 no longer critical"],
    ),
    "a holdout case goes unnamed": (
        {CASES: cases({}, {"split": "holdout"})},
        {CASES: cases({})},
        ["holdout cases removed or edited: 1"],
    ),
    "a case's file is deleted": (
        {CASES: cases({}, {"files": ["a.txt"]}), "a.txt": "one"},
        {"a.txt": None},
        ["case c1 edited (files)"],
    ),
    "a case's file, under a heading with a capital": (
        {CASES: cases({"Files": ["a.txt"]}), "a.txt": "one"},
        {"a.txt": "two"},
        ["case c0 edited (files)"],
    ),
    "an artifact is read from elsewhere": (
        {CONFIG: config({"artifacts": {"retrieval": "found"}})},
        {CONFIG: config({"artifacts": {"retrieval": "cited"}})},
        ["system.artifacts.retrieval changed"],
    ),
    "a rule turns the direction": (
        {POLICY: policy(CEILING)},
        {POLICY: policy(CEILING, FLOOR)},
        ["an added rule changes which way is better for label"],
    ),
    "the config is deleted": (
        {},
        {CONFIG: None},
        [f"{CONFIG} removed; if it moved, point the workflow's `config` input at its new place"],
    ),
    "a config of another project is gone": (
        {CONFIG: None, "old.yaml": config(project="desk")},
        {"old.yaml": None, CONFIG: config(project="shop")},
        [f"config moved from old.yaml to {CONFIG}"],
    ),
    "a case's file": (
        {CASES: cases({"files": ["a.txt"]}), "a.txt": "one"},
        {"a.txt": "two"},
        ["case c0 edited (files)"],
    ),
    "a new case takes the edited prompt": (
        {"prompt.txt": "kind"},
        {"prompt.txt": "rude", CASES: cases({}, {"files": ["prompt.txt"]})},
        ["a case's `files` takes the edit to prompt.txt out of the comparison"],
    ),
    "a new case names an unchanged file": ({"a.txt": "one"}, {CASES: cases({}, {"files": ["a.txt"]})}, []),
    "a metric": (
        {CONFIG: config(metrics=[SLOW])},
        {CONFIG: config(metrics=[SLOW | {"quantile": 0.5}])},
        ["metric slow changed (quantile)"],
    ),
    "a metric is removed": ({CONFIG: config(metrics=[SLOW])}, {CONFIG: config()}, ["metric slow removed"]),
    "more replicates": ({}, {CONFIG: config(replicates=2)}, []),
    "a grading file is removed, and one added": (
        {CONFIG: config(suite_paths=["checks"]), "checks/a": "a", "checks/b": "b"},
        {"checks/a": None, "checks/c": "c"},
        ["grading file checks/a removed"],
    ),
    "a package comes before the grader's module": (
        graded_with_a_helper(),
        {"grade/__init__.py": "def score(): ..."},
        ["grading file grade/__init__.py added"],
    ),
    "a helper of the grader alone": (graded_with_a_helper(), KINDER_HELPER, ["grading file words.py edited"]),
    "no helper is edited": (graded_with_a_helper(), {"app.py": "# A comment."}, []),
    "a helper that the function imports": (
        graded_with_a_helper() | {"app.py": "import words"},
        KINDER_HELPER,
        [],
    ),
    "a helper that a command imports": (
        graded_with_a_helper(AS_A_COMMAND) | {"app.py": "import words"},
        KINDER_HELPER,
        [],
    ),
    "a helper in the system's paths": (graded_with_a_helper({"paths": ["*.py"]}), KINDER_HELPER, []),
    "artifacts stay": (
        {CONFIG: config({"artifacts": {"retrieval": "found"}})},
        {"app.py": "# A comment."},
        [],
    ),
    "thoughts are graded": (
        {},
        {CONFIG: config({"drop_reasoning": False})},
        ["system.drop_reasoning turned off, so thoughts are graded"],
    ),
    "thoughts were graded already": (
        {CONFIG: config({"drop_reasoning": False})},
        {"app.py": "# A comment."},
        [],
    ),
    "a price that no rule reads": (
        {
            CONFIG: config(metrics=[SLOW], pricing=[price("own")]),
            POLICY: policy(FLOOR, {"id": "quick", "metric": "slow", "max": 900}),
        },
        {CONFIG: config(metrics=[SLOW], pricing=[price("own", 1)])},
        [],
    ),
    "a price under one rule of several": (
        WITH_PRICES | {POLICY: policy(FLOOR, CHEAP)},
        {CONFIG: config(pricing=[price("own", 1)])},
        ["the price of own changed"],
    ),
    "a price for a model that had none": (
        WITH_PRICES,
        {CONFIG: config(pricing=[price("own"), price("new")])},
        [],
    ),
    "a price in the place of the list's": (
        WITH_PRICES,
        {CONFIG: config(pricing=[price("own"), price("gpt-4o")])},
        ["the price of gpt-4o no longer is its list price"],
    ),
    "a price that was not the list's before": (
        {POLICY: policy(CHEAP), CONFIG: config(pricing=[price("gpt-4o")])},
        {"app.py": "# A comment."},
        [],
    ),
    "wider paths": (
        {CONFIG: config({"paths": ["app.py"]})},
        {CONFIG: config({"paths": ["*.py", "*.json"]})},
        [],
    ),
    "paths lose only the suite's own files": (
        {},
        {CONFIG: config({"paths": ["app.py", "behaviour.json"]})},
        [],
    ),
    "paths lose the cases, which they named": (
        {CONFIG: config({"paths": ["app.py", CASES]})},
        {CONFIG: config({"paths": ["app.py"]})},
        ["system.paths no longer covers cases.jsonl"],
    ),
    "suite_paths grow, and we grade": ({"checks/a": "a"}, {CONFIG: config(suite_paths=["checks"])}, []),
    "a tool's suite_paths take in a new file": (
        WITH_TESTS,
        {CONFIG: tool(suite_paths=["tests", "c"]), "c": "c"},
        [],
    ),
    "a tool's suite_paths take in the system": (
        WITH_TESTS,
        {CONFIG: tool(suite_paths=["tests", "app.py", POLICY])},
        ["suite_paths takes app.py out of the comparison"],
    ),
    "a tool's command": (
        WITH_TESTS,
        {CONFIG: tool(command="run -k easy {output}")},
        ["system.results.command changed, which may change which tests run or how they grade"],
    ),
    "a shared test becomes each side's own": (
        WITH_TESTS,
        {CONFIG: tool("tests/b.yaml")},
        ["each side now runs its own copy of tests/b.yaml"],
    ),
    "a tool takes the place of a function": (
        {"tests/a.py": ""},
        {CONFIG: tool()},
        ["evaluator label removed", "suite_paths takes tests/a.py out of the comparison", "case c0 removed"],
    ),
    "a function takes the place of a tool": (
        WITH_TESTS,
        {CONFIG: config()},
        ["suite_paths no longer covers tests/a.py, tests/b.yaml"],
    ),
    "a first policy": ({POLICY: None}, {POLICY: policy()}, []),
}


@pytest.mark.parametrize("edit", EDITS)
def test_an_edit_is_named_only_if_it_lowers_the_bar(project, edit):
    on_main, edits, named = EDITS[edit]
    with changed(project, on_main, edits) as change:
        found = list(weakenings(change, None))
    assert found == named


@pytest.mark.parametrize(("path", "part"), [(CONFIG, "config"), (POLICY, "policy"), (CASES, "cases")])
def test_a_base_that_cannot_be_read_is_named(project, path, part):
    sound = {CONFIG: config(), POLICY: policy(), CASES: cases({}, {})}
    with changed(project, {path: "{ broken"}, {path: sound[path]}) as change:
        [found] = weakenings(change, None)
        assert added_cases(change) == ()
        assert tool_files.edits_that_results_can_clear(change) == []
    assert found.startswith(f"the base's {part} cannot be read")


@pytest.mark.parametrize(
    ("on_main", "named"),
    [
        ({"ci/gate.yml": "new"}, []),
        ({"ci/gate.yml": "make test"}, ["workflow ci/gate.yml edited"]),
        ({"ci/old.yml": "oloproof"}, ["workflow ci/old.yml replaced by ci/gate.yml"]),
        ({"ci/old.yml": "make test"}, []),
        ({"ci/old.yml": ""}, []),
        ({"ci/gate.yml": "make test", CONFIG: None}, []),
        ({"ci/gate.yml": "oloproof", CONFIG: None}, ["workflow ci/gate.yml edited"]),
    ],
)
def test_a_workflow_is_named_if_it_ran_the_gate(project, on_main, named):
    with changed(project, on_main, {"ci/gate.yml": "new", "ci/old.yml": None, CONFIG: config()}) as change:
        assert list(weakenings(change, "ci/gate.yml")) == named


def test_of_two_configs_that_are_gone_the_projects_own_has_moved(project):
    on_main = {
        CONFIG: None,
        "a.yaml": config(project="desk"),
        "b.yaml": config(project="shop", replicates=2),
        "c.yaml": "not: a config",
    }
    edits = {"a.yaml": None, "b.yaml": None, "c.yaml": None, CONFIG: config(project="shop")}
    with changed(project, on_main, edits) as change:
        assert list(weakenings(change, None)) == [f"config moved from b.yaml to {CONFIG}", "replicates 2 → 1"]


def test_a_suite_that_moves_whole_keeps_its_grading_files(project):
    suite = {CONFIG: config(suite_paths=["checks"]), POLICY: policy(), CASES: cases({}), "checks/a": "a"}
    in_a_folder = {f"evals/{path}": text for path, text in suite.items()}
    with changed(project, in_a_folder | {CONFIG: None}, dict.fromkeys(in_a_folder) | suite) as change:
        assert list(weakenings(change, None)) == [f"config moved from evals/{CONFIG} to {CONFIG}"]


def test_only_a_new_id_is_an_added_case(project):
    with changed(project, {}, {CASES: cases({"input": "edited"}, {})}) as change:
        assert added_cases(change) == ("c1",)


def test_a_named_head_is_compared_with_its_own_merge_base(project):
    fork = project.commit()
    project.git("branch", "feature")
    project.commit("Main moves on")
    with open_repository(project.root / CONFIG, project.host) as (repository, path):
        assert read_change(repository, path, "main", "feature").base.tree.commit == fork


def test_the_same_rows_under_other_columns_are_other_cases(project):
    rows = json.dumps({"id": "c0", "easy": "a", "hard": "b", "expected": "yes"})
    on_main = {CASES: rows, CONFIG: config(columns={"input": "hard"})}
    with changed(project, on_main, {CONFIG: config(columns={"input": "easy"})}) as change:
        assert list(weakenings(change, None)) == ["case c0 edited (input, metadata)"]


@pytest.mark.parametrize(
    ("on_main", "edits", "newly"),
    [
        ({}, {CASES: cases({"critical": True}, {})}, ("c0",)),
        ({}, {POLICY: policy(critical={"ids": ["c0"]})}, ("c0",)),
        ({POLICY: policy(critical={"ids": ["c0"]})}, {CASES: cases({"critical": True})}, ()),
        ({POLICY: None, CASES: cases({"critical": True})}, {POLICY: policy()}, ()),
        ({CASES: "{ broken"}, {CASES: cases({"critical": True})}, ()),
    ],
)
def test_a_case_is_newly_critical_if_nothing_on_the_base_made_it_so(project, on_main, edits, newly):
    with changed(project, on_main, edits) as change:
        assert expectations.newly_critical(change) == newly


@pytest.mark.parametrize(
    ("head", "earlier"),
    [
        ([{"expected": "no"}], {"c0": "c0"}),
        ([{"id": "renamed", "expected": "no"}], {"renamed": "c0"}),
        ([{}, {"input": 0, "expected": "no"}], {}),
        ([{"id": "other", "input": "new", "expected": "no"}], {}),
    ],
)
def test_an_edited_expectation_is_known_by_its_id_or_by_the_input_of_a_case_that_is_gone(
    project, head, earlier
):
    with changed(project, {}, {CASES: cases(*head)}) as change:
        assert {id: case.id for id, case in expectations.before_edits(change).items()} == earlier


@pytest.mark.parametrize(
    ("path", "before", "after", "is_left_to_results"),
    [
        ("tests/own.yaml", "prompt: a", "prompt: b", True),
        ("tests/own.yaml", "prompt: a", "prompt: a", False),
        ("tests/own.py", TASK, f"{TASK} # edited", True),
        ("tests/own.py", TASK, f"{TASK}\n@scorer\ndef kind(): ...", False),
        ("tests/own.py", f"{TASK}\n@scorer\ndef strict(): ...", TASK, False),
        ("tests/own.py", "assert a", "assert b", False),
    ],
)
def test_results_can_clear_an_edit_only_to_a_file_without_a_graders_code(
    project, path, before, after, is_left_to_results
):
    with changed(project, {CONFIG: tool(path), path: before}, {path: after}) as change:
        assert tool_files.edits_that_results_can_clear(change) == [path] * is_left_to_results
        is_named = before != after and not is_left_to_results
        assert list(weakenings(change, None)) == [f"grading file {path} edited"] * is_named


@pytest.mark.parametrize(
    ("on_main", "tests", "uncompared"),
    [
        ({}, (["tests/a.py"], ["tests/c.py"]), ["tests/a.py"]),
        ({CONFIG: None}, ([], []), ["tests/a.py"]),
        ({CONFIG: "{ broken"}, (["tests/a.py"], ["tests/c.py"]), ["tests/a.py"]),
    ],
)
def test_a_tools_edited_tests_are_told_from_added_and_unchanged_ones(project, on_main, tests, uncompared):
    edits = {CONFIG: tool(), "tests/a.py": "edited", "tests/c.py": "new"}
    with changed(project, WITH_TESTS | on_main, edits) as change:
        assert tool_files.edited_and_added_tests(change) == tests
        assert tool_files.uncompared_edits(change) == uncompared


def test_our_own_graders_files_hold_no_prompt(project):
    with changed(project, graded_with_a_helper(), {"grade.py": "# Edited."}) as change:
        assert tool_files.uncompared_edits(change) == []


@pytest.mark.parametrize("on_main", [{}, WITH_TESTS])
def test_without_a_base_nothing_is_edited(project, on_main):
    with changed(project, on_main, {}, base=None) as change:
        assert list(weakenings(change, "gate.yml")) == []
        assert (added_cases(change), expectations.newly_critical(change)) == ((), ())
        assert expectations.before_edits(change) == {}
        assert tool_files.edited_and_added_tests(change) == ([], [])
        assert tool_files.uncompared_edits(change) == tool_files.edits_that_results_can_clear(change) == []


def test_a_run_needs_one_rule_without_a_base_unless_it_only_fills_the_store(project):
    with changed(project, {}, {}, base=None) as change:
        change.check_applies(warm=True, shard=(1, 2))
        with pytest.raises(ConfigError, match="every rule here needs a base"):
            change.check_applies(warm=False, shard=None)
    with changed(project, WITH_TESTS | {POLICY: policy(NO_REGRESSION, FLOOR)}, {}, base=None) as change:
        change.check_applies(warm=False, shard=None)
        with pytest.raises(ConfigError, match="cannot be sharded"):
            change.check_applies(warm=False, shard=(1, 2))
