import os
import signal
from types import SimpleNamespace

import pytest
from msgspec.structs import replace

from oloproof_action.errors import CannotRun
from oloproof_action.evidence.shards import join
from oloproof_action.evidence.untrusted import check_untrusted_bundle
from oloproof_action.measure.catalog import build_evaluators
from oloproof_action.records import SuiteChanges

pytestmark = pytest.mark.heavy

INVALID = "evaluator invalid result"
ECHO = {"type": "python", "callable": "grade:echo"}


def test_only_a_bool_a_number_in_range_or_none_is_a_verdict(grader):
    grader.write("grade.py", "def echo(input, output, expected):\n    return output['value']\n")
    outputs = [*({"value": value} for value in (True, False, None, 7.5, 11, "yes")), {}]
    assert grader.set_up(ECHO).scores(outputs) == [
        1,
        0,
        None,
        INVALID,
        INVALID,
        INVALID,
        "evaluator KeyError",
    ]
    scored = grader.set_up({**ECHO, "range": [0, 10]}).scores(outputs)
    assert scored == [INVALID, INVALID, None, 7.5, INVALID, INVALID, "evaluator KeyError"]


def test_nan_is_missing(grader):
    grader.write("grade.py", "def echo(*arguments):\n    return float('nan')\n")
    [judgment] = grader.set_up({**ECHO, "range": [0, 1]}).judge(["x"])
    assert judgment.score is None and judgment.failure


def test_it_runs_in_a_child_and_again_only_when_its_files_change(grader, tmp_path_factory):
    log = tmp_path_factory.mktemp("log") / "calls"
    source = f"""
import os, pathlib
def echo(input, output, expected):
    with open({str(log)!r}, "a") as log:
        print(os.getpid(), file=log)
    return [input, output, expected] == ["Why?", pathlib.Path("checks/word.txt").read_text(), 1]
"""
    grader.write("grade.py", source)
    grader.write("checks/word.txt", "yes")
    grader.set_up(ECHO, [1], suite_paths=["checks"])
    assert grader.scores(["yes"]) + grader.scores(["yes"]) == [1, 1]
    [process] = log.read_text().split()
    assert int(process) != os.getpid()
    grader.write("checks/word.txt", "no")
    assert grader.scores(["yes"]) == [0]
    grader.write("grade.py", source.replace("==", "!="))
    assert grader.scores(["yes"]) == [1]


def test_a_verdict_is_not_reused_once_a_variable_in_env_has_changed(grader):
    grader.write("grade.py", "import os\necho = lambda _, output, __: output <= int(os.environ['LIMIT'])")
    grader.set_up(ECHO, system={"callable": "app:answer", "env": {"LIMIT": "${LIMIT}"}})
    for limit, score in (("9", 1), ("3", 0)):
        grader.environ["LIMIT"] = limit
        assert grader.scores([5]) == [score]


@pytest.mark.parametrize(
    ("changed", "is_stale"),
    [
        ("requirements.txt", True),
        ("sub/uv.lock", True),
        ("ci/install.sh", True),
        ("deps/eval.txt", True),
        ("deps/base.txt", True),
        ("lib/metric.py", True),
        ("app.py", False),
    ],
)
def test_verdicts_depend_on_what_setup_installs_and_not_on_the_system(grader, changed, is_stale):
    def identity(setup):
        with grader.set_up(ECHO, system={"callable": "app:answer", "setup": setup}).suite() as suite:
            return build_evaluators(suite)[0].identity()

    grader.write("ci/install.sh", "pip install . -r deps/eval.txt")
    grader.write("deps/eval.txt", "-r base.txt\n-e ./lib")
    before = identity("sh ci/install.sh")
    assert identity("sh ci/install.sh && pip install rouge") != before
    grader.write(changed, "changed")
    assert (identity("sh ci/install.sh") != before) == is_stale


def test_a_verdict_is_not_reused_once_a_file_of_its_case_has_changed(grader):
    grader.write("grade.py", "echo = lambda name, output, _: output == open(name).read()")
    grader.set_up(ECHO).write("cases.jsonl", '{"id": "a", "input": "a.txt", "files": ["a.txt"]}')
    for text, score in (("yes", 1), ("no", 0)):
        grader.write("a.txt", text)
        assert grader.scores(["yes"]) == [score]


def test_an_interrupted_run_keeps_the_verdicts_that_it_got(grader, tmp_path_factory):
    log = tmp_path_factory.mktemp("log") / "calls"
    source = f"""
import os, signal, time
def echo(input, output, expected):
    with open({str(log)!r}, "a") as log:
        log.write(output)
    if open({str(log)!r}).read() == "abc":
        os.kill({os.getpid()}, signal.SIGUSR1)
        time.sleep(5)
    return True
"""
    grader.write("grade.py", source)
    grader.set_up(ECHO, concurrency={"judge": 1})
    handler = signal.signal(signal.SIGUSR1, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        grader.scores("abcd")
    signal.signal(signal.SIGUSR1, handler)
    assert grader.scores("abcd") == [1, 1, 1, 1]
    assert log.read_text() == "abccd"


def test_a_function_that_cannot_be_imported_stops_the_run_before_it_starts(grader):
    with pytest.raises(CannotRun, match="grade"):
        grader.set_up(ECHO).scores([])


@pytest.mark.parametrize(
    ("statement", "helper"),
    [
        ("from words import WORD", "words.py"),
        ("from words import WORD", "src/words.py"),
        ("import lib.words; WORD = lib.words.WORD", "lib/words.py"),
        ("from lib import words; WORD = words.WORD", "lib/words/__init__.py"),
        ("from relay.first import WORD", "relay/second.py"),
    ],
)
def test_a_verdict_is_not_reused_once_an_imported_helper_has_changed(grader, statement, helper):
    grader.write("grade.py", f"{statement}\ndef echo(input, output, expected):\n    return output == WORD\n")
    grader.write("relay/first.py", "from .second import WORD")
    grader.write(helper, "WORD = 'yes'")
    assert grader.set_up(ECHO).scores(["yes"]) == [1]
    grader.write(helper, "WORD = 'no'")
    assert grader.scores(["yes"]) == [0]


@pytest.mark.parametrize(
    ("is_the_systems_too", "edited", "decision"),
    [
        (False, "GOOD = ['yes']  # as before", "MANUAL_REVIEW"),
        (True, "GOOD = ['yes']  # as before", "PASS"),
        (True, "GOOD = ['yes', 'no']", "MANUAL_REVIEW"),
    ],
)
def test_a_helper_that_the_system_shares_needs_a_review_only_if_it_gets_kinder(
    project, is_the_systems_too, edited, decision
):
    project.write("grade.py", "from words import GOOD\necho = lambda _, output, __: output['label'] in GOOD")
    if is_the_systems_too:
        project.write("app.py", "import words\nanswer = lambda case: {'label': 'yes' if case['n'] else 'no'}")
    project.config(evaluators=[{**ECHO, "criterion": "label"}])
    project.write("words.py", "GOOD = ['yes']")
    project.commit()
    project.write("words.py", edited)
    result = project.compare()
    assert result.decision == decision
    from_git = replace(result.evidence, suite_changes=SuiteChanges())
    published = check_untrusted_bundle(result.evidence, from_git, replicates=1)
    assert bool(published.suite_changes.weakenings) == (decision == "MANUAL_REVIEW")


def test_a_kinder_helper_needs_a_review_whichever_shard_shows_it(project, tmp_path):
    project.write("grade.py", "from words import GOOD\necho = lambda case, *_: case['n'] in GOOD")
    project.write("app.py", "import words\nanswer = lambda case: {'label': 'yes'}")
    project.config(evaluators=[{**ECHO, "criterion": "label"}])
    project.write("words.py", "GOOD = range(1, 1000)")
    project.commit()
    project.write("words.py", "GOOD = range(1000)")
    parts = [project.compare(shard=(n, 2)).evidence for n in (1, 2)]
    assert sorted(len(part.suite_changes.weakenings) for part in parts) == [0, 1]
    for order in ((1, 2), (2, 1)):
        renumbered = [replace(part, shard=(n, 2)) for part, n in zip(parts, order, strict=True)]
        joined = join([SimpleNamespace(evidence=part) for part in renumbered])
        assert joined.suite_changes.weakenings


READS = {
    "by its name": "good = open('data/good.txt').read()",
    "by a name that it works out": "good = pathlib.Path('data', 'good').with_suffix('.txt').read_text()",
    "through another program": "good = subprocess.check_output(['cat', 'data/good.txt'], text=True)",
}


@pytest.fixture
def reading(project, tmp_path_factory):
    """Return a way to commit a grader whose accepted answers are in a file, and which counts its calls."""
    log = tmp_path_factory.mktemp("log") / "calls"

    def commit(statement, system=None, good="yes"):
        source = f"import glob, pathlib, subprocess\ndef echo(_, output, __):\n    {statement}\n"
        source += f"    open({str(log)!r}, 'a').write('x')\n    return output['label'] in good.split()\n"
        project.write("grade.py", source)
        project.write("app.py", "answer = lambda case: {'label': 'yes'}")
        project.write("data/good.txt", good)
        project.config(system or {}, evaluators=[{**ECHO, "criterion": "label"}])
        project.commit()
        return log

    return commit


@pytest.mark.parametrize("statement", READS.values(), ids=READS)
def test_a_regression_cannot_hide_behind_an_edit_to_a_file_that_the_grader_reads(project, reading, statement):
    reading(statement)
    project.write("app.py", "answer = lambda case: {'label': 'no'}")
    project.write("data/good.txt", "yes no")
    for _ in ("with no store", "from the store"):
        result = project.compare()
        assert result.decision == "MANUAL_REVIEW"
        [weakening] = result.evidence.suite_changes.weakenings
        assert weakening == "grading file data/good.txt edited, which makes label more lenient"


def test_nor_behind_a_file_removed_from_a_folder_that_it_lists(project, reading):
    project.write("banned/no", "")
    project.write("banned/never", "")
    reading("good = 'yes' if len(glob.glob('banned/*')) == 2 else 'yes no'")
    project.write("app.py", "answer = lambda case: {'label': 'no'}")
    (project.root / "banned/no").unlink()
    assert project.compare().decision == "MANUAL_REVIEW"


def test_a_kinder_file_is_seen_though_the_system_is_unchanged(project, reading):
    reading("good = open('data/good.txt').read() if _['n'] == 0 else 'yes'", {"paths": ["app.py"]}, good="")
    project.write("data/good.txt", "yes")
    assert project.compare().decision == "MANUAL_REVIEW"


def test_only_an_edit_to_what_it_reads_costs_a_second_grading_and_that_needs_no_review(project, reading):
    log = reading(READS["by a name that it works out"])
    project.write("notes.txt", "new")
    project.write("data/other.txt", "new")
    assert project.compare().decision == "PASS"
    once = len(log.read_text())
    project.write("notes.txt", "newer")
    assert (project.compare().decision, len(log.read_text())) == ("PASS", once)
    project.write("data/good.txt", "yes\n")
    assert (project.compare().decision, len(log.read_text())) == ("PASS", 2 * once)


NOISY = """
import random
def echo(case, output, expected):
    log = open({log!r}, "a+")
    log.write("x")
    return random.Random(log.tell()).random() < float(open("chance.txt").read())
"""


@pytest.mark.parametrize(("edited", "is_reviewed"), [("0.30", False), ("0.6", True)])
def test_a_noisy_graders_slips_are_no_leniency_but_a_shift_is(project, tmp_path_factory, edited, is_reviewed):
    project.write("grade.py", NOISY.format(log=str(tmp_path_factory.mktemp("log") / "calls")))
    project.write("app.py", "answer = lambda case: {'label': 'yes'}")
    project.write("chance.txt", "0.3")
    project.config(evaluators=[{**ECHO, "criterion": "label"}], concurrency={"judge": 1})
    project.commit()
    project.write("chance.txt", edited)
    assert bool(project.compare().evidence.suite_changes.weakenings) is is_reviewed


def test_a_new_case_may_bring_its_own_file(project, reading):
    reading("good = open(f'data/{_[\"n\"]}').read() if _['n'] == 777 else 'yes'")
    with (project.root / "cases.jsonl").open("a") as cases:
        cases.write('\n{"id": "new", "input": {"n": 777}}\n')
    project.write("data/777", "yes")
    assert project.compare().decision == "PASS"


def test_a_verdict_is_not_reused_once_a_file_that_the_grader_opened_has_changed(grader):
    grader.write("grade.py", "echo = lambda _, output, __: output == open('word' + '.txt').read()")
    grader.set_up(ECHO)
    for text, score in (("yes", 1), ("no", 0)):
        grader.write("word.txt", text)
        assert grader.scores(["yes"]) == [score]


def test_a_review_is_needed_if_the_bases_copy_of_the_grader_does_not_run(project):
    project.write("limit.txt", "many")
    project.write("limits.py", "MOST = int(open('limit.txt').read())")
    project.write("grade.py", "import limits\necho = lambda *_: True")
    project.config(evaluators=[{**ECHO, "criterion": "label"}])
    project.commit()
    project.write("limit.txt", "3")
    [weakening] = project.compare().evidence.suite_changes.weakenings
    assert weakening == "grading file limit.txt edited, and the base's copy does not run"
