import json
import socket
import threading
from contextlib import suppress

import pytest

from oloproof_action.errors import CannotRun
from support.provider import Reply, chat, passes_good_outputs

VERDICT = '{"rationale": "Fine.", "pass": true}'
EMBEDDINGS = {"type": "semantic_match", "provider": "openai", "model": "small", "threshold": 0.5}


def stream(*events):
    return Reply("".join(f"data: {json.dumps(event)}\r\n\r\n" for event in events).encode() + b"data: [DONE]")


def delta(text, finish_reason=None):
    return {"choices": [{"delta": {"content": text}, "finish_reason": finish_reason}]}


def test_a_verdict_in_chunks_is_put_together(grader, judge, provider):
    thought = {"type": "thinking", "thinking": [{"type": "text", "text": '{"pass": false}'}]}
    halves = [{"type": "text", "text": text} for text in (VERDICT[:9], VERDICT[9:])]
    usage = {"choices": [], "usage": {"prompt_tokens": 7, "completion_tokens": 3}}
    replies = [
        chat([thought, *halves]),
        stream(delta(VERDICT[:9]), delta(VERDICT[9:], "stop"), usage),
        stream(delta(VERDICT, "length")),
        stream(delta(VERDICT), {"error": {"code": 400, "message": "Too long."}}),
    ]
    provider.answer = lambda call: replies[int(call.part("output"))]
    assert grader.set_up(judge).scores(range(4)) == [1, 1, "judge truncated", "judge HTTP 400"]
    assert grader.spending.judge_input_tokens == 107


def test_a_stream_of_anthropics_is_put_together(grader, judge, provider):
    provider.answer = lambda call: stream(
        {"type": "message_start", "message": {"usage": {"input_tokens": 7, "output_tokens": 1}}},
        {"type": "content_block_delta", "delta": {"thinking": "Hm."}},
        {"type": "content_block_delta", "delta": {"text": VERDICT}},
        {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": {"output_tokens": 3}},
    )
    grader.environ["ANTHROPIC_API_KEY"] = "sk-ant-test"
    assert grader.set_up({**judge, "provider": "anthropic"}).scores(["x"]) == [1]
    assert (grader.spending.judge_input_tokens, grader.spending.judge_output_tokens) == (7, 3)


@pytest.mark.parametrize(
    ("offered", "asked"),
    [("json_object", ["json_schema", "json_object"]), (None, ["json_schema", "json_object", None])],
)
def test_a_judge_without_json_schema_is_asked_for_what_it_offers(grader, judge, provider, offered, asked):
    def format_of(call):
        return call.body.get("response_format", {}).get("type")

    refusal = Reply({"error": {"message": "This response_format type is unavailable now"}}, 400)
    provider.answer = lambda call: passes_good_outputs(call) if format_of(call) == offered else refusal
    assert grader.set_up(judge, concurrency={"judge": 1}).scores(["good", "poor"]) == [1, 0]
    assert list(map(format_of, provider.calls)) == [*asked, offered]


@pytest.mark.parametrize(
    "body",
    [
        {"choices": None, "error": {"code": 429, "message": "Busy."}},
        {"type": "error", "error": {"type": "overloaded_error"}},
        {"choices": [{"finish_reason": "error", "message": {"content": VERDICT}}]},
    ],
)
def test_an_error_inside_a_200_is_retried(grader, judge, provider, body):
    failure = Reply(body, headers={"retry-after-ms": 1})
    provider.answer = lambda call: passes_good_outputs(call) if provider.calls[1:] else failure
    assert grader.set_up(judge).scores(["poor"]) == [0]


def test_a_403_for_one_case_costs_only_that_case(grader, judge, provider):
    metadata = {"reasons": ["violence"], "flagged_input": "my credit balance"}
    replies = [
        Reply({"error": {"code": 403, "metadata": metadata}}, 403),
        chat(VERDICT),
        Reply(b"Blocked", 403),
    ]
    provider.answer = lambda call: replies[int(call.part("output"))]
    grader.set_up(judge, concurrency={"judge": 1})
    assert grader.scores(range(3)) == ["judge refusal", 1, "judge HTTP 403"]


def test_claude_is_asked_once_more_when_it_breaks_its_schema_and_may_change_capitals(grader, judge, provider):
    def claude(call):
        recovers = call.part("output") == "once" and len(provider.calls) > 1
        stop = "end_turn" if recovers else "schema_enforcement_failed"
        content = [{"type": "text", "text": '{"level": "Supported"}'}]
        return Reply(
            {"content": content, "stop_reason": stop, "usage": {"input_tokens": 1, "output_tokens": 1}}
        )

    provider.answer = claude
    grader.environ["ANTHROPIC_API_KEY"] = "sk-ant-test"
    grounded = {**judge, "provider": "anthropic", "rubric_text": None, "rubric": "groundedness"}
    grader.set_up(grounded, concurrency={"judge": 1})
    assert grader.scores(["once", "always"]) == [2, "judge invalid reply"]
    assert (grader.spending.judge_calls, grader.spending.judge_input_tokens) == (4, 4)


def test_headers_are_sent_and_only_their_credentials_may_rotate(grader, judge, provider):
    provider.answer = lambda call: chat({"rationale": call.headers["api-key"], "pass": True})
    grader.set_up({**judge, "headers": {"Api-Key": "${GATEWAY_KEY}", "X-Route": "${ROUTE}"}})
    for key, route in (("first-secret", "eu"), ("second-secret", "eu"), ("second-secret", "us")):
        grader.environ |= {"GATEWAY_KEY": key, "ROUTE": route}
        assert "-secret" not in grader.judge(["x"])[0].reason
    sent = [(call.headers["api-key"], call.headers["x-route"]) for call in provider.calls]
    assert sent == [("first-secret", "eu"), ("second-secret", "us")]


@pytest.mark.parametrize("header", ["Authorization", "X-Note"])
def test_no_header_carries_the_runners_token(grader, judge, provider, header):
    grader.environ["GITHUB_TOKEN"] = "ghs_example"
    with pytest.raises(CannotRun, match="runner"):
        grader.set_up({**judge, "headers": {header: "${GITHUB_TOKEN}"}}).scores(["good"])
    assert not provider.calls


def test_a_judge_that_trickles_its_reply_runs_out_of_time(grader, judge):
    def trickle():
        with server.accept()[0] as connection, suppress(OSError):
            connection.sendall(b"HTTP/1.1 200 OK\r\ncontent-length: 100\r\n\r\n")
            for _ in range(100):
                if done.wait(0.05) or not connection.send(b"\n"):
                    break

    done = threading.Event()
    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=trickle, daemon=True).start()
        address = f"http://127.0.0.1:{server.getsockname()[1]}"
        scores = grader.set_up({**judge, "base_url": address, "timeout_s": 0.3}).scores(["good"])
        done.set()
    assert scores == ["judge timeout"]


def test_base_url_may_be_a_variable_whose_value_is_part_of_the_key(grader, judge, provider):
    grader.set_up({**judge, "base_url": "${JUDGE_URL}"})
    for address in (provider.url, provider.url, f"{provider.url}/other"):
        grader.environ["JUDGE_URL"] = address
        assert grader.scores(["good"]) == [1]
    assert [call.path for call in provider.calls] == ["/v1/chat/completions", "/v1/other/chat/completions"]
    grader.environ["JUDGE_URL"] = ""
    with pytest.raises(CannotRun, match="empty or not a plain address"):
        grader.scores(["good"])


@pytest.mark.parametrize(
    ("evaluator", "key", "address", "path"),
    [
        ({"provider": "openai"}, "OPENAI_API_KEY", "OPENAI_BASE_URL", "/v1/chat/completions"),
        ({"provider": "openai"}, "OPENAI_API_KEY", "OPENAI_API_BASE", "/v1/chat/completions"),
        ({"provider": "anthropic"}, "ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL", "/v1/messages"),
        (EMBEDDINGS, "OPENAI_API_KEY", "OPENAI_BASE_URL", "/v1/embeddings"),
    ],
)
def test_a_key_goes_to_the_address_beside_it(grader, judge, provider, evaluator, key, address, path):
    provider.answer = lambda call: chat(VERDICT)
    grader.environ |= {key: "gateways-key", address: provider.url}
    if "type" not in evaluator:
        evaluator = judge | {"base_url": None} | evaluator
    grader.set_up(evaluator, ["yes"]).scores(["good"])
    assert [call.path for call in provider.calls] == [path]


@pytest.mark.parametrize(
    ("key", "system"),
    [
        ("GROQ_API_KEY", {}),
        ("OPENAI_API_KEY", {"secrets": ["OPENAI_API_KEY"], "env": {"OPENAI_BASE_URL": "http://127.0.0.1:9"}}),
    ],
)
def test_a_key_that_seems_to_be_for_another_address_is_not_sent(grader, judge, key, system):
    grader.environ[key] = "gateways-key"
    judge |= {"provider": "openai", "base_url": None, "api_key_env": key}
    with pytest.raises(CannotRun, match="Give it the `base_url` that this key belongs to"):
        grader.set_up(judge, system={"command": "answer", **system}).scores([])
