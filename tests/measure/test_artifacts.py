import json

import pytest
from pytest import approx

PATHS = {"retrieval/v1": "found", "context": "context", "citations": "cited", "agent_trajectory": "trace"}
SYSTEM = {"callable": "app:answer", "artifacts": PATHS}
ABSENT = "not recorded"


def relevant(**grades):
    return {"relevant": [{"doc_id": name, "grade": grade} for name, grade in grades.items()]}


def found(names, **details):
    return {"found": {"candidates": [{"doc_id": name} for name in names], **details}}


def test_ranking_metrics(grader):
    for kind, k, table in [
        ("hit_rate", 2, [(relevant(b=1), found("abc"), 1), (relevant(c=1), {"found": ["a", "b", "c"]}, 0)]),
        (
            "recall",
            2,
            [(relevant(b=1, c=1), found("abc"), 0.5), (relevant(a=1, b=1, y=1, z=1), found("aab"), 0.25)],
        ),
        ("mrr", 10, [(relevant(a=0, b=1, c=1), found("abc"), 0.5), (relevant(b=1), found(""), 0)]),
        (
            "ndcg",
            3,
            [
                (relevant(b=1, c=1), found("abc"), approx(0.693426)),
                (relevant(b=1, c=3), found("abc"), approx(0.586883)),
                (relevant(a=1, b=1, y=1, z=1), found("aab"), approx(0.703918)),
                (relevant(a=1), found("ab", depth=2), ABSENT),
                (relevant(a=1), {"answer": "a"}, ABSENT),
                (relevant(a=1), {"found": [{"title": "a"}]}, ABSENT),
                ({"relevant": ["b", "c"]}, found("abc"), approx(0.693426)),
                (relevant(), found("a"), None),
            ],
        ),
    ]:
        grader.check({"type": kind, "k": k}, table, system=SYSTEM)


def test_chunks_as_the_unit(grader):
    one, two = ({"doc_id": "a", "chunk_id": n} for n in (1, 2))
    table = [({"relevant": [two]}, {"found": [one, two]}, 0.5)]
    grader.check({"type": "mrr", "relevance_unit": "chunk"}, table, system=SYSTEM)


def test_usual_names(grader):
    evaluators = [{"type": "recall"}, {"type": "ndcg"}, {"type": "agent_max_steps", "max_steps": 6}]
    grader.set_up([*evaluators, {"type": "hit_rate", "criterion": "it"}], system=SYSTEM)
    declared = [(criterion.name, criterion.pass_fail) for criterion in grader.criteria()]
    assert declared == [
        ("recall_at_5", False),
        ("ndcg_at_10", False),
        ("agent_steps_le_6", True),
        ("it", True),
    ]


def test_citations_must_be_in_the_context(grader):
    given = {"context": {"items": [{"doc_id": "a"}]}, **found("ab")}
    table = [
        (None, {**given, "cited": {"ids": ["a"]}}, 1),
        (None, {**given, "cited": ["b"]}, 0),
        (None, given, ABSENT),
    ]
    for required in (False, True):
        evaluator = {"type": "citation_validity", "require_citations": required}
        grader.check(evaluator, [*table, (None, {**given, "cited": []}, not required)], system=SYSTEM)


def trace(*tools, truncated=False):
    steps = [{"kind": kind, "tool_name": tool} for tool in tools for kind in ("tool_call", "tool_result")]
    return {"trace": {"steps": steps, "truncated": truncated}}


def test_tool_called(grader):
    table = [
        (None, trace("a", "b", "a", truncated=True), 1),
        (None, trace("a", "b"), 0),
        (None, trace("a", truncated=True), ABSENT),
        (None, {"trace": [{"type": "tool_call", "name": "a"}] * 2}, 1),
        (None, {"trace": [{"type": kind, "name": "a"} for kind in ("tool_use", "function_call")]}, 1),
        (None, {"trace": [{"type": "ToolCall", "name": "a"}]}, ABSENT),
        (None, {"trace": [{"type": kind, "name": "a"} for kind in ("mcp_tool_use", "tool") * 2]}, 1),
        (None, {"trace": [{"type": "tool", "name": "a"}] * 2}, ABSENT),
        (None, {"trace": ["a", "a"]}, ABSENT),
    ]
    grader.check({"type": "agent_tool_called", "tool_name": "a", "min_calls": 2}, table, system=SYSTEM)


def test_tool_sequence(grader):
    both = {"tools": ["a", "b"]}
    for ordered in (True, False):
        table = [
            (both, trace("a", "b"), 1),
            (both, trace("b", "a"), not ordered),
            (both, trace("a", "b", "b"), 0),
            (both, trace("a"), 0),
            (both, trace("a", "b", truncated=True), ABSENT),
            (both, trace("c", truncated=True), 0),
            ({"tools": []}, trace(), 1),
            ({}, trace(), None),
        ]
        grader.check({"type": "agent_tool_sequence", "ordered": ordered}, table, system=SYSTEM)


def calling(*ids):
    function = {"name": "look_up", "arguments": "{}"}
    return {"role": "assistant", "tool_calls": [{"id": each, "function": function} for each in ids]}


YES, DONE = {"role": "user", "content": "Yes."}, {"role": "assistant", "content": "Done."}
RESULT = {"role": "tool", "content": "ok"}
HISTORY = [YES, calling("old"), RESULT, DONE, YES]
AS_LANGCHAIN_KEEPS_IT = [
    {"type": "system", "content": "Be brief."},
    {"type": "human", "content": "Yes.", "id": "1"},
    {
        "type": "ai",
        "content": "",
        "tool_calls": [{"type": "tool_call", "id": "old", "name": "look_up", "args": {}}],
    },
    {"type": "tool", "content": "ok", "tool_call_id": "old"},
    {"type": "ai", "content": "Done."},
    {"type": "human", "content": [{"type": "text", "text": "Yes."}], "id": "2"},
]


@pytest.mark.parametrize("given", [HISTORY, {"user": "7", "messages": HISTORY}], ids=["bare", "in an object"])
@pytest.mark.parametrize("repeated", [HISTORY, HISTORY[1:], AS_LANGCHAIN_KEEPS_IT, []], ids=len)
def test_the_turns_that_came_with_the_input_are_no_steps_of_this_call(grader, given, repeated):
    evaluators = [
        {"type": "agent_tool_called", "tool_name": "look_up"},
        {"type": "agent_max_steps", "max_steps": 3},
    ]
    grader.set_up([{"criterion": each["type"], **each} for each in evaluators], system=SYSTEM)
    grader.write("cases.jsonl", json.dumps({"id": "a", "input": given}))
    own = [[DONE], [calling("new"), RESULT, DONE], [calling("new", "newer"), RESULT, DONE]]
    scores = grader.scores([{"trace": repeated + steps} for steps in own])
    assert (scores[:3], scores[3:]) == ([0, 1, 1], [1, 1, 0])


def test_a_call_of_the_input_is_known_by_its_id_where_the_messages_were_reworded(grader):
    grader.set_up({"type": "agent_tool_called", "tool_name": "look_up"}, system=SYSTEM)
    grader.write("cases.jsonl", json.dumps({"id": "a", "input": HISTORY}))
    assert grader.scores(
        [{"trace": [calling("old"), RESULT, YES | {"content": "Question: Yes."}, DONE]}]
    ) == [0]


def test_every_step_of_a_whole_response_counts(grader):
    def responses(count):
        return [
            {"object": "response", "output": [{"type": "reasoning"}] * count},
            [{"object": "response", "output": [{"type": "web_search_call"}] * count}],
            {"choices": [{"message": calling(*"abc"[:count])}]},
            {"type": "message", "content": [{"type": "server_tool_use", "name": "search"}] * count},
        ]

    table = [(None, {"trace": each}, count <= 2) for count in (2, 3) for each in responses(count)]
    grader.check({"type": "agent_max_steps", "max_steps": 2}, table, system=SYSTEM)


def test_max_steps_counts_results_too(grader):
    table = [
        (None, trace("a"), 1),
        (None, trace("a", "b", truncated=True), 0),
        (None, trace("a", truncated=True), ABSENT),
    ]
    grader.check({"type": "agent_max_steps", "max_steps": 2}, table, system=SYSTEM)


def calls(*arguments):
    return {"trace": [{"kind": "tool_call", "tool_name": "refund", "arguments": each} for each in arguments]}


def refund(**arguments):
    return {"name": "refund", "arguments": arguments}


def test_an_expected_calls_arguments_must_be_among_the_actual_ones(grader):
    table = [
        ({"tools": [refund(order=7)]}, calls({"order": 7.0, "note": "x"}), 1),
        ({"tools": [{"name": "refund", "arguments": {"order": 7}}]}, calls('{"order": 7}'), 1),
        ({"tools": [refund(order=7)]}, calls({"order": 8}), 0),
        ({"tools": [refund(order=1)]}, calls({"order": True}), 0),
        ({"tools": [refund(order=None)]}, calls({}), 0),
        ({"tools": [refund(order=7)]}, calls(None), ABSENT),
        ({"tools": [refund(order=7), "mail"]}, calls(None), 0),
        ({"tools": ["refund", refund(order=7)]}, calls({"order": 7}, {"order": 8}), 1),
        ({"tools": [refund(order=7), refund(order=7)]}, calls({"order": 7}, {"order": 8}), 0),
    ]
    grader.check({"type": "agent_tool_sequence", "ordered": False}, table, system=SYSTEM)
    assert (
        grader.judge([calls({"order": 8})])[0].reason == 'expected refund with {"order": 7}, got {"order": 8}'
    )
    grader.check({"type": "agent_tool_sequence"}, [(*table[7][:2], 0), *table[:7]], system=SYSTEM)


def test_a_required_call_may_name_its_arguments(grader):
    table = [(None, calls({"order": 8}, {"order": 7}), 1), (None, calls({}), 0), (None, calls(None), ABSENT)]
    evaluator = {"type": "agent_tool_called", "tool_name": "refund", "arguments": {"order": 7}}
    grader.check(evaluator, table, system=SYSTEM)


def test_the_metrics_of_steps_and_calls_leave_out_the_inputs_turns_too(project):
    project.write(
        "app.py", f"answer = lambda given: {{'label': 'yes', 'trace': given + {[calling('a', 'b'), DONE]}}}"
    )
    project.write("cases.jsonl", json.dumps({"id": "a", "input": HISTORY, "expected": "yes"}))
    metrics = [{"id": name, "type": "mean", "source": f"agent_{name}"} for name in ("steps", "tool_calls")]
    project.config({"artifacts": {"agent_trajectory": "trace"}}, metrics=metrics)
    project.policy({"id": "floor", "metric": "label", "min": 0.1})
    measured = project.run().metrics
    assert [measured[name].head.estimate for name in ("steps", "tool_calls")] == [3, 2]
