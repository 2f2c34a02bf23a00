"""Answers as models and frameworks really give them."""

import dataclasses
import datetime
import decimal
import enum
import uuid

import pydantic
import pytest

from oloproof_action.sandbox.boot.oloproof_answers import plain
from oloproof_action.sandbox.boot.oloproof_inputs import input_taker
from support.answers import FLOOR, failures, outputs


@pytest.fixture
def project(project):
    project.policy(FLOOR)
    return project


class Label(enum.Enum):
    YES = "yes"


@dataclasses.dataclass
class Ticket:
    label: Label
    tags: set
    _client: object = object()


class Order(pydantic.BaseModel):
    price: decimal.Decimal
    day: datetime.date


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (Ticket(Label.YES, {"b", "a"}), {"label": "yes", "tags": ["a", "b"]}),
        ([Order(price="9.50", day="2026-01-02")], [{"price": "9.50", "day": "2026-01-02"}]),
        ({Label.YES: decimal.Decimal("9.50")}, {"yes": "9.50"}),
        (datetime.datetime(2026, 1, 2, 3), "2026-01-02T03:00:00"),
        (uuid.UUID(int=1), "00000000-0000-0000-0000-000000000001"),
    ],
)
def test_an_object_becomes_json(value, expected):
    assert plain(value) == expected


def test_an_unknown_object_is_named():
    with pytest.raises(TypeError, match="of type object"):
        plain({"client": object()})


@pytest.mark.parametrize(
    ("function", "value", "received"),
    [
        (lambda message, history=None: [message, history], {"message": "Hi"}, ["Hi", None]),
        (lambda message, history: [message, history], {"history": [], "message": "Hi"}, ["Hi", []]),
        (lambda message, history=None: [message, history], "Hi", ["Hi", None]),
        (lambda *, message: message, {"message": "Hi"}, "Hi"),
        (lambda message: message, {"message": "Hi"}, {"message": "Hi"}),
        (lambda case, debug=False: case, {"n": 1}, {"n": 1}),
        (lambda case=None, **options: case, {"n": 1}, {"n": 1}),
        (lambda query, k=3: query, {"query": "Hi", "lang": "en"}, {"query": "Hi", "lang": "en"}),
    ],
)
def test_an_objects_keys_are_arguments_only_where_they_fit_several_parameters(function, value, received):
    assert input_taker(function)(value) == received


@pytest.mark.parametrize("annotation", [dict, dict[str, str], "typing.Mapping[str, str]"])
def test_a_parameter_that_is_declared_as_a_dict_never_gets_one_of_its_values(annotation):
    def answer(query: annotation, k=3):
        return query

    assert input_taker(answer)({"query": "Hi"}) == {"query": "Hi"}
    assert input_taker(answer)({"query": {"text": "Hi"}, "k": 1}) == {"text": "Hi"}


@pytest.mark.parametrize("kind", ["def", "async def"])
def test_a_generator_is_joined_and_a_bad_one_costs_only_its_case(project, kind):
    project.cases(4)
    project.write(
        "app.py",
        f"""
        {kind} answer(n, seed):
            yield "14"
            yield None
            while n == 1:
                yield "x" * 1000
            if n == 2:
                raise ConnectionError("cut off")
            yield 14 if n == 3 else " days\\r\\n"
        """,
    )
    result = project.run()
    assert outputs(result)[0] == "14 days\r\n"
    assert failures(result) == {"c1": "output too large", "c2": "ConnectionError", "c3": "not text"}


STREAMING_SERVER = """
import json, sys, time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        n = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["n"]
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream; charset=utf-8")
        self.end_headers()
        self.wfile.write(b"data: 14\\n\\ndata:  days\\n\\n")
        if n == 0:
            self.wfile.write(b"data: [DONE]\\n\\n")
        while True:
            self.wfile.write(b": still here\\n\\n")
            time.sleep(0.1)

ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
"""


def test_an_event_stream_is_joined_and_one_that_never_ends_costs_only_its_case(project):
    project.cases(2)
    project.write("server.py", STREAMING_SERVER)
    http = {"url": "http://127.0.0.1:{port}/", "start": "python server.py {port}"}
    project.config({"callable": None, "http": http, "timeout_s": 1})
    result = project.run()
    assert (outputs(result)[0], failures(result)) == ("14 days", {"c1": "timeout"})


def test_what_a_command_prints_stays_text_under_output_text(project):
    project.cases(1, lambda n: {"expected": "1.10"})
    system = {"callable": None, "command": "echo 1.10", "output": "text"}
    project.config(system, evaluators=[{"type": "exact_match", "criterion": "label"}])
    assert project.run().metrics["label"].head.estimate == 1


def test_text_in_place_of_promised_json_was_observed_and_fails(project):
    project.cases(2, lambda n: {"expected": "yes"})
    project.write("app.py", """answer = lambda case: ['```json\\n["yes"]\\n```', 'yes'][case['n']]""")
    project.config({"output": "json"}, evaluators=[{"type": "contains", "criterion": "label"}])
    result = project.run()
    assert outputs(result) == [["yes"], "yes"]
    assert (result.metrics["label"].failing, result.metrics["label"].missing) == (("c1",), ())


def test_a_thought_is_dropped_on_both_sides_and_to_grade_it_needs_a_review(project):
    project.cases(2)
    project.write("app.py", "answer = lambda case: {'label': '<think>No?</think>yes'}")
    project.commit()
    assert outputs(project.run()) == [{"label": "yes"}] * 2
    project.config({"drop_reasoning": False})
    result = project.compare()
    assert outputs(result, "base") == outputs(result) == [{"label": "<think>No?</think>yes"}] * 2
    assert {rule.id: rule.decision for rule in result.rules}["suite-changes"] == "MANUAL_REVIEW"
    assert result.evidence.spending.system_calls == 2
