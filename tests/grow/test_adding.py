"""`cases add`: which rows of a log become cases, and how they are written."""

import json
from collections import Counter
from datetime import date
from pathlib import Path

import pytest

from oloproof_action.errors import ConfigError
from oloproof_action.grow import adding, jsonl
from oloproof_action.grow.rows import with_keys
from oloproof_action.records import Case
from oloproof_action.suite.cases import read_cases

TODAY = date(2026, 5, 4)


@pytest.fixture
def read(tmp_path):
    def read(text, *columns, name="log.jsonl", of_the_dataset=()):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return adding.read_log(tmp_path / name, adding.parse_columns(columns), dict(of_the_dataset))

    return read


def log_of(*inputs):
    return adding.LoggedInputs([{"input": each} for each in inputs], [])


@pytest.mark.parametrize(
    ("name", "text", "columns", "row"),
    [
        ("a.jsonl", '{"id": 7, "input": "Hi", "output": "Go away"}', [], {"input": "Hi"}),
        ("a.jsonl", '{"request": {"q": "Hi"}}', ["input.question=request.q"], {"input": {"question": "Hi"}}),
        ("a.json", '[{"Input": "Hi", "Expected": "Hello"}]', [], {"input": "Hi", "expected": "Hello"}),
        ("a.csv", "Question;Answer\nHi;Go away\n", ["input=question"], {"input": "Hi"}),
        (
            "a.csv",
            "Key,Q,A\nB-1,Hi,Yes\n",
            ["id=Key,input=Q", "expected=A"],
            {"id": "B-1", "input": "Hi", "expected": "Yes"},
        ),
        (
            "a.yaml",
            "- {q: Hi, topic: x}",
            ["input=q", "metadata.category=topic"],
            {"input": "Hi", "metadata": {"category": "x"}},
        ),
    ],
)
def test_a_row_gives_what_is_mapped_and_no_answer_of_the_systems(read, name, text, columns, row):
    assert read(text, *columns, name=name).rows == [row]


def test_the_datasets_own_mapping_never_makes_a_logged_answer_the_expectation(read):
    log = read(
        '{"Question": "Hi", "Answer": "Go away"}', of_the_dataset={"input": "Question", "expected": "Answer"}
    )
    assert log.rows == [{"input": "Hi"}]
    assert log.notices[0].startswith("Left out: Answer.")


def test_events_without_an_input_are_skipped_and_counted(read):
    log = read('{"event": "start"}\n{"input": ""}\n{"input": 0}\n')
    assert (log.rows, log.notices) == ([{"input": 0}], ["Skipped 2 rows without an input."])


@pytest.mark.parametrize(
    ("name", "text", "columns", "message"),
    [
        ("a.jsonl", '{"at": 1, "prompt": "Hi", "answer": "No"}', [], "--columns input=prompt\\.$"),
        ("a.csv", "At,User Input\n1,Hi\n", [], "--columns 'input=User Input'"),
        ("a.jsonl", '{"question": "Hi"}', ["input=qestion"], "Did you mean 'question'"),
        ("a.jsonl", '{"input": "Hi"}', ["expected=gold"], "no row has 'gold'"),
        ("a.jsonl", '{"input": "Hi"}', ["Question=input"], "a case's key and then"),
        ("a.jsonl", '{"input": "a"}\n{"input": "b", "split": "holdot"}', [], "a.jsonl:2: split"),
        ("a.jsonl", '"Hi"', [], "a row is an object"),
        ("a.jsonl", "", [], "has no rows"),
    ],
)
def test_a_log_that_cannot_be_read_says_why(read, name, text, columns, message):
    with pytest.raises(ConfigError, match=message):
        read(text, *columns, name=name)


def test_what_the_suite_has_is_skipped_however_it_was_saved():
    suite = [Case("a", {"q": "Café?", "n": "14"})]
    new = adding.additions(log_of({"n": 14, "q": "Cafe\u0301? "}, "new", "new"), suite, None, 0)
    assert (new.rows, new.known) == ([{"input": "new"}], 2)


def test_a_sample_repeats_with_its_seed_and_favours_no_part_of_the_log():
    log = log_of(*range(20))

    def drawn(seed):
        return [row["input"] for row in adding.additions(log, [], 5, seed).rows]

    assert drawn(1) == drawn(1) != drawn(2)
    times = Counter(each for seed in range(400) for each in drawn(seed))
    assert len(times) == 20 and min(times.values()) > 70 and max(times.values()) < 130


def test_an_id_depends_on_the_input_alone():
    first = adding.as_cases(log_of("a", "b").rows, [], "chat", TODAY)
    second = adding.as_cases(log_of("b").rows, [], "mail", date(2027, 1, 1))
    assert first[0]["id"] != first[1]["id"] == second[0]["id"]
    assert first[0] == {
        "id": first[0]["id"],
        "input": "a",
        "source": "chat",
        "metadata": {"added": "2026-05-04"},
    }


def test_an_id_that_another_case_has_is_never_used_again():
    [added] = adding.as_cases(log_of("a").rows, [], "chat", TODAY)
    edited_since = [Case(added["id"], "a, reworded")]
    assert adding.as_cases(log_of("a").rows, edited_since, "chat", TODAY)[0]["id"] != added["id"]
    with pytest.raises(ConfigError, match="belongs to a case with another input"):
        adding.as_cases([{"id": added["id"], "input": "a"}], edited_since, "chat", TODAY)


def test_inputs_of_another_shape_than_the_suites_get_a_notice():
    suite = [Case("a", {"question": "Hi"})]
    assert "--columns input.question=NAME" in adding.shape_notice(log_of("Hello").rows, suite)
    assert adding.shape_notice(log_of({"question": "Hello"}).rows, suite) is None


@pytest.mark.parametrize(
    ("columns", "written"),
    [
        ({"input": "Q", "id": "Key"}, {"Key": "a", "Q": {"text": "Hi", "n": 1}}),
        ({"input.text": "vars.q"}, {"id": "a", "vars": {"q": "Hi"}, "input": {"n": 1}}),
    ],
)
def test_a_case_is_written_under_the_datasets_own_names(columns, written):
    row = with_keys({}, {"id": "a", "input": {"text": "Hi", "n": 1}}, columns)
    [case], _ = read_cases({"cases.jsonl": json.dumps(row).encode()}, columns)
    assert row == written and (case.id, case.input) == ("a", {"text": "Hi", "n": 1})


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (b"", b'"\xc3\xa9"\n'),
        (b"{ }", b'{ }\n"\xc3\xa9"\n'),
        (b"\xef\xbb\xbf{ }\r\n\r\n{}", b'\xef\xbb\xbf{ }\r\n\r\n{}\r\n"\xc3\xa9"\r\n'),
    ],
)
def test_appending_keeps_every_byte_and_the_files_line_endings(before, after):
    assert jsonl.with_rows_added(before, ["é"]) == after


def test_a_printed_row_cannot_steer_a_terminal_and_is_the_same_json():
    row = {"input": "\u202e ##[error]\x7f\x1b[2J"}
    line = jsonl.as_inert_line(row)
    assert json.loads(line) == row and line.isprintable() and "##[" not in line


def test_a_failed_write_leaves_the_file_whole(tmp_path, monkeypatch):
    file = tmp_path / "cases.jsonl"
    file.write_text("old")

    def fill_the_disk(path, content):
        path.write_text("ha")
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", fill_the_disk)
    with pytest.raises(ConfigError, match="No space left"):
        jsonl.save(file, b"new")
    assert list(tmp_path.iterdir()) == [file] and file.read_text() == "old"


def test_saving_keeps_a_link_and_the_files_mode(tmp_path):
    file, link = tmp_path / "real.jsonl", tmp_path / "cases.jsonl"
    file.touch(0o640)
    link.symlink_to(file)
    jsonl.save(link, b"new")
    assert link.is_symlink() and (file.read_text(), file.stat().st_mode & 0o777) == ("new", 0o640)


def test_a_dataset_of_another_format_is_left_alone_and_the_rows_are_printed(project):
    table = project.write("cases.csv", "id,input\na,Hello\n")
    project.config(dataset="cases.csv")
    project.write("log.csv", "input\nHello\nGoodbye\n")
    done = project.cli("cases", "add", "log.csv", "--source", "chat")
    assert (done.returncode, table.read_text()) == (0, "id,input\na,Hello\n")
    assert json.loads(done.stdout)["input"] == "Goodbye" and "Only JSONL is written" in done.stderr


def test_a_dataset_that_is_yet_to_be_made_is_begun(project):
    project.config(dataset="new.jsonl")
    project.write("log.csv", "input\nHello\n")
    done = project.cli("cases", "add", "log.csv", "--source", "chat")
    assert done.returncode == 0
    assert json.loads((project.root / "new.jsonl").read_text())["input"] == "Hello"
