"""`init --system --cases`: a function is held to the team's own file, where that lies."""

import json
from pathlib import Path

import pytest

from oloproof_action.errors import ConfigError
from oloproof_action.suite.suite import working_suite

pytestmark = pytest.mark.heavy

APP = "def answer(question): return f'It is {question.upper()}.'\n"


def start(started, name, text, app=APP, **options):
    return started({"app.py": app, name: text}, system="app:answer", cases=Path(name), **options)


def written(project):
    with working_suite(project.root / "oloproof.yaml", project.host) as suite:
        return suite


def test_a_golden_file_passes_a_comment_and_fails_a_regression(started):
    rows = [{"case_id": n, "query": f"q{n}", "ideal": f"Q{n}"} for n in range(80)]
    project = start(started, "evals/golden.json", json.dumps({"version": 2, "questions": rows}))
    assert not (project.root / "cases.jsonl").exists()
    project.commit()
    project.write("app.py", f"# A comment\n{APP}")
    assert project.compare().decision == "PASS"
    project.write("app.py", APP.replace("upper", "lower"))
    assert project.compare().decision == "FAIL"


@pytest.mark.parametrize(
    ("name", "text", "answer", "case", "evaluator"),
    [
        ("a.csv", "\ufeffQuestion;Answer\r\nhi;HI\r\n", "'HI'", ("hi", "HI"), ("exact_match", None)),
        (
            "a.csv",
            "question,answer\nhi,HI\n",
            "{'n': 1, 'text': 'Oh HI'}",
            ("hi", "HI"),
            ("contains", "text"),
        ),
        ("a.csv", "question,answer\nhi,HI\n", "'Oh hi'", ("hi", "HI"), ("facts", None)),
        ("a.yaml", "- {input: hi, must_include: [a, b]}", "'b and a'", ("hi", ["a", "b"]), ("facts", None)),
        ("a.jsonl", '{"text": 1, "expected": {"to": 2}}', "{'to': 2}", (1, {"to": 2}), ("exact_match", "to")),
    ],
)
def test_its_columns_are_mapped_and_its_check_fits_the_answers(started, name, text, answer, case, evaluator):
    project = start(started, name, text, f"def answer(question): return {answer}")
    suite = written(project)
    assert [(each.input, each.expected) for each in suite.cases] == [case]
    assert [(each.type, each.field) for each in suite.config.evaluators] == [evaluator]
    assert project.compare().metrics[suite.policy.rules[0].metric].head.estimate == 1


def test_a_function_that_cannot_be_called_here_gets_its_parameters_columns(started, capsys):
    project = start(started, "a.csv", "message,user,label\nhi,ann,x\n", "def answer(message, user): 1 / 0")
    assert written(project).cases[0].input == {"message": "hi", "user": "ann"}
    assert "ZeroDivisionError" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (
            "question,prompt,answer,reference\na,b,c,d\n",
            "(?s)input=prompt.*expected=answer.*expected=reference",
        ),
        ("id,question\n1,a\n", "no column holds the right answers"),
        ("question,answer\na,\n", "no column holds the right answers"),
        ("question,answer\n", "no cases"),
    ],
)
def test_columns_that_leave_doubt_are_asked_about(started, text, words):
    with pytest.raises(ConfigError, match=words):
        start(started, "a.csv", text)
    assert started.project.git("status", "--porcelain", "--ignored") == ""


def test_the_answer_to_a_question_is_taken(started):
    project = start(started, "a.csv", "question,answer,reference\na,b,c\n", columns={"expected": "reference"})
    assert written(project).cases[0].expected == "c"


@pytest.mark.parametrize("answer", ["'safe' if int(question) % 3 == 1 else 'unsafe'", "1 / 0"])
def test_a_label_that_lies_inside_another_is_matched_whole(started, answer):
    rows = [f"{n},{'unsafe' if n % 3 == 2 else 'safe'}" for n in range(8)]
    app = f"def answer(question): return {answer}"
    project = start(started, "a.csv", "\n".join(["question,answer", *rows]), app)
    assert [each.type for each in written(project).config.evaluators] == ["exact_match"]


@pytest.mark.parametrize(
    "code",
    [
        "def answer(message, user, history=None): return message + user",
        "async def answer(case): return {'text': case['message'] + case.get('user')}",
    ],
)
def test_each_key_that_the_function_takes_gets_its_column(started, code):
    project = start(started, "a.csv", "User,Message,Answer\nann,hi,hiann\n", code)
    assert written(project).cases[0].input == {"message": "hi", "user": "ann"}


def test_an_expectation_that_one_case_has_gets_a_rule(started):
    rows = [{"input": f"q{n}", "expected": {"text": f"Q{n}"}} for n in range(30)]
    rows[29]["expected"]["tool"] = "refund"
    app = "def answer(question): return {'text': question.upper(), 'tool': 'refund'}"
    project = start(started, "a.json", json.dumps(rows), app)
    assert [(rule.metric, rule.margin) for rule in written(project).policy.rules] == [
        ("text", 0.05),
        ("tool", 0.72),
    ]
    project.commit()
    project.write("app.py", f"# A comment\n{app}")
    assert project.compare().decision == "PASS"
    project.write("app.py", app.replace("refund", "search"))
    assert project.compare().decision == "MANUAL_REVIEW"


def test_an_expectation_that_no_answer_meets_keeps_its_rule_and_is_named(started, capsys):
    rows = [{"input": "q", "expected": {"text": "Q", "tone": "Is polite"}}]
    project = start(started, "a.json", json.dumps(rows))
    assert [rule.metric for rule in written(project).policy.rules] == ["text", "tone"]
    assert "how to check `tone`" in capsys.readouterr().out


def test_every_column_that_is_named_as_an_expectation_gets_a_rule(started, capsys):
    text = "question,expected_answer,expected_tool,must_not_say,notes\nq,Q,search,sorry,old\n"
    app = "def answer(question): return {'answer': 'Q', 'tool': 'search', 'more': 'fine'}"
    project = start(started, "a.csv", text, app)
    assert "the columns notes, which nothing checks" in capsys.readouterr().out
    project.commit()
    project.write("app.py", app.replace("fine", "sorry"))
    estimates = {name: metric.head.estimate for name, metric in project.compare().metrics.items()}
    assert estimates == {"answer": 1, "tool": 1, "facts": 0}
