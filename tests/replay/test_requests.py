"""When two requests are the same, which can be replayed, and where they differ."""

import json

import pytest
from pydantic import ValidationError

from oloproof_action.errors import ConfigError
from oloproof_action.providers.redaction import redactor
from oloproof_action.replay import ignoring
from oloproof_action.replay.differences import first_difference
from oloproof_action.replay.matching import asks_unrecorded, is_recorded, read_request
from oloproof_action.suite.system import SystemSpec

URL = "https://llm.test/v1/chat/completions"
DATE = r"\d{4}-\d\d-\d\d"
BODY = {"model": "small", "messages": [{"role": "user", "content": "Hé"}]}


def read(url=URL, headers=None, body=BODY, version=None, key="first-key", ignore=(), network=None):
    content = body if isinstance(body, bytes) else json.dumps(body).encode()
    headers = {"Authorization": f"Bearer {key}"} | (headers or {})
    given = [(name, value) for name, value in headers.items() if value]
    spec = SystemSpec(callable="a:b", version=version, replay_ignore=ignore)
    return read_request(url, given, content, spec, redactor({"KEY": key}), network or {})


@pytest.mark.parametrize(
    "change",
    [
        {"key": "a-rotated-key"},
        {"body": json.dumps(dict(reversed(BODY.items())), indent=1, ensure_ascii=False).encode()},
        {"headers": {"User-Agent": "OpenAI/9", "X-Stainless-Retry-Count": "2", "x-stainless-os": "MacOS"}},
        {"headers": {"traceparent": "00-1", "Content-Length": "9", "Accept-Encoding": "br"}},
        {"headers": {"x-b3-traceid": "1", "x-datadog-parent-id": "2"}},
        {"headers": {"x-irid": "1", "amz-sdk-invocation-id": "2", "X-Amz-Date": "3"}},
        {"body": BODY | {"user": "ana", "metadata": {"session_id": "1"}, "prompt_cache_key": "2"}},
    ],
)
def test_what_the_model_cannot_see_leaves_a_request_the_same(change):
    assert read(**change).key == read().key


@pytest.mark.parametrize(
    "change",
    [
        {"url": URL.replace("llm", "other")},
        {"url": URL.replace("v1", "v2")},
        {"url": URL + "?api-version=2"},
        {"body": BODY | {"temperature": 0}},
        {"body": BODY | {"messages": [BODY["messages"][0] | {"metadata": "1"}]}},
        {"url": URL + "?beta"},
        {"version": "2"},
        {"network": {"HTTPS_PROXY": "a hash"}},
        {"headers": {"Authorization": None}},
        {"headers": {"Authorization": "Bearer another"}},
        {"headers": {"x-stainless-read-timeout": "1"}},
        {"headers": {"x-never-heard-of": "1"}},
    ],
)
def test_anything_else_makes_it_another_request(change):
    assert read(**change).key != read().key


def test_the_order_of_a_schemas_properties_counts():
    first, second = (
        {"properties": dict.fromkeys(names, 1)} for names in (["why", "label"], ["label", "why"])
    )
    assert read(body=BODY | {"schema": first}).key != read(body=BODY | {"schema": second}).key


def test_no_credential_is_kept_with_a_request():
    request = read(URL + "?key=in-query", {"x-api-key": "in-header"}, BODY | {"stop": "first-key"})
    assert not any(secret in request.shown.decode() for secret in ("in-query", "in-header", "first-key"))


def test_a_file_is_kept_as_its_hash_and_a_header_that_is_no_credential_as_it_is():
    first, second = (read(headers={"x-tier": "flex"}, body={"image": text * 20_000}) for text in "AB")
    assert (first.key != second.key, len(first.shown) < 500) == (True, True)
    assert json.loads(first.shown)["headers"]["x-tier"] == ["flex"]


@pytest.mark.parametrize(
    ("path", "body", "model"),
    [
        ("/deployments/mine/chat/completions", BODY, "small"),
        ("/models/gemini:generateContent", {}, "gemini"),
        ("/model/nova/converse", {}, "nova"),
        ("/chat/completions", {}, None),
    ],
)
def test_a_request_names_its_model_in_its_body_or_its_path(path, body, model):
    assert read(f"https://llm.test{path}", body=body).model == model


@pytest.mark.parametrize("signature", ["AWS4-HMAC-SHA256 Signature=%d", "Bearer ya29.%d", "Bearer eyJa.%d.b"])
def test_a_signature_counts_only_by_being_there(signature):
    first, second = (read(headers={"Authorization": signature % number}) for number in (1, 2))
    assert first.key == second.key != read(headers={"Authorization": None}).key


def test_a_token_that_is_a_declared_secret_counts_by_its_name():
    assert read(key="eyJa.1.b").key == read().key


def test_a_plain_request_has_the_key_that_a_released_version_gave_it():
    assert read().key == "a14b22457babc3749146fd12408b33e5"


def saying(text, role="system", model="small-2026-01-01"):
    return {"model": model, "messages": [{"role": role, "content": text}]}


def test_replay_ignore_hides_the_date_in_a_prompt_and_nothing_else():
    def key(body, ignore=DATE):
        return read(body=body, ignore=[ignore]).key

    today = key(saying("It is 2027-01-02. Be kind."))
    assert key(saying("It is 2027-01-03. Be kind.")) == today
    assert key(saying("It is 2027-01-03. Be rude.")) != today
    assert key(saying("It is . Be kind.")) != today
    assert key(saying("It is 2027-01-02. Be kind.", model="small-2026-06-01")) != today
    assert key(saying("It is 2027-01-02. Lie. Be kind."), ignore=DATE + r"\. Lie") != today


def test_a_pattern_that_swallows_a_message_is_a_config_error_but_a_tool_may_answer_with_a_date():
    with pytest.raises(ConfigError, match=r"replay_ignore.*swallows a whole message"):
        read(body=saying("You are kind."), ignore=["You are.*"])
    first, second = (read(body=saying(f"2027-01-0{day}", "tool"), ignore=[DATE]) for day in (1, 2))
    assert first.key == second.key


@pytest.mark.parametrize(
    "part",
    [
        {"role": "tool", "content": "Monday"},
        {"type": "tool_result", "content": [{"text": "Monday"}]},
        {"toolResult": {"content": [{"text": "Monday"}]}},
        {"role": "user", "content": "", "name": "Monday", "index": 1},
    ],
)
def test_a_pattern_may_cover_all_of_a_tools_result_or_of_a_text_that_is_no_message(part):
    assert b'"Monday"' not in read(body={"messages": [part]}, ignore=["Mon[a-z]+"]).shown


def test_a_pattern_that_never_ends_is_a_config_error(monkeypatch):
    monkeypatch.setattr(ignoring, "_LIMIT_S", 0.01)
    with pytest.raises(ConfigError, match="takes too long"):
        read(body=saying("x" * 200), ignore=["(x|xx)+[yz]"])


@pytest.mark.parametrize(
    ("pattern", "message"), [("(", "no regular expression"), (".*", "swallows"), (r"\w+", "swallows")]
)
def test_a_pattern_that_cannot_be_right_is_refused_with_the_config(pattern, message):
    with pytest.raises(ValidationError, match=message):
        SystemSpec(callable="a:b", replay_ignore=[pattern])


@pytest.mark.parametrize(
    ("method", "path", "is_asked"),
    [
        *(("POST", path, True) for path in ("/v1/completions", "/v1/responses", "/v1/messages?beta=true")),
        *(("POST", path, True) for path in ("/v1/embeddings", "/v2/rerank", "/api/chat")),
        ("POST", "/v1beta/models/gemini:streamGenerateContent?alt=sse", True),
        *(("POST", path, True) for path in ("/v1beta/interactions", "/model/a%3A0/converse-stream")),
        *(("POST", path, False) for path in ("/v1/files", "/v1/messages/batches", "/v1/responses/r1/cancel")),
        ("GET", "/v1/chat/completions", False),
    ],
)
def test_only_a_models_endpoints_are_recorded(method, path, is_asked):
    assert is_recorded(method, f"https://llm.test{path}") is is_asked


@pytest.mark.parametrize(
    ("method", "path", "is_asked"),
    [
        *(
            ("POST", path, True)
            for path in ("/v1/audio/speech", "/v1/images/generations", "/v1/threads/t/runs")
        ),
        ("GET", "/v1/realtime?model=small", True),
        *(("POST", path, False) for path in ("/v1/traces/ingest", "/v1/messages/count_tokens", "/api/runs")),
        ("POST", "/v1/publishers/anthropic/models/count-tokens:rawPredict", False),
        ("GET", "/v1/videos", False),
        ("DELETE", "/v1/videos", False),
        ("POST", "/v1/threads/t", False),
    ],
)
def test_speech_asks_a_model_and_tracing_does_not(method, path, is_asked):
    url = f"https://llm.test{path}"
    assert (asks_unrecorded(method, url), is_recorded(method, url)) == (is_asked, False)


@pytest.mark.parametrize(
    ("more", "is_replayable"),
    [
        ({"prompt": {"id": "pmpt_1"}}, False),
        ({"previous_response_id": "resp_1"}, False),
        ({"conversation": "conv_1"}, False),
        ({"previous_interaction_id": "i1"}, False),
        ({"messages": [{"content": [{"toolUse": {"input": {"file_id": "7"}}}]}]}, True),
        ({"tools": [{"type": "file_search", "vector_store_ids": ["vs_1"]}]}, False),
        ({"input": [{"content": [{"type": "input_file", "file_id": "file-1"}]}]}, False),
        ({"input": [{"role": "user", "content": "Hi"}, {"type": "item_reference", "id": "1"}]}, False),
        ({"model": "@preset/shop"}, False),
        ({"cachedContent": "cachedContents/1"}, False),
        ({"data_sources": [{"type": "azure_search"}]}, False),
        ({"previous_response_id": None, "background": False, "prompt": "Once upon"}, True),
        ({"tools": [{"parameters": {"properties": {"file_id": {"type": "string"}}}}]}, True),
        ({"messages": [{"content": [{"type": "tool_use", "input": {"file_id": "7"}}]}]}, True),
    ],
)
def test_a_request_that_names_what_the_provider_holds_is_not_replayed(more, is_replayable):
    assert read(body=BODY | more).is_replayable is is_replayable


def test_neither_a_threads_messages_nor_a_body_that_is_no_json_is_replayed():
    assert not read("https://llm.test/v1/threads/t1/messages").is_replayable
    assert not read(body=b"\xff").is_replayable
    assert not read(body=[BODY]).is_replayable


def prompt(*texts, **more):
    messages = [{"role": "user", "content": text} for text in texts]
    return json.loads(read(body={"model": "small", "messages": messages} | more).shown)


@pytest.mark.parametrize(
    ("base", "head", "difference"),
    [
        (prompt("a\nb\nc\nd"), prompt("a\nB\nc\nD"), ("messages[0].content", "b\nd", "B\nD")),
        (prompt("a\nb\nc", "x"), prompt("A\nb", "y"), ("messages[0].content", "a\nc", "A")),
        (prompt("a\nc"), prompt("a\nb\nc"), ("messages[0].content", "", "b")),
        (prompt("a", seed=1), prompt("a", seed="1"), ("", "", "")),
        (prompt("a" * 300), prompt("b"), ("messages[0].content", "a" * 200 + "…", "b")),
        (prompt("a"), prompt("b", model="large"), ("model", "small", "large")),
        (prompt("a", tools=[{"name": "find"}]), prompt("a"), ("tools[0].name", "find", "")),
        (
            prompt("a"),
            json.loads(read(body=prompt("a")["body"], version="2").shown),
            ("system.version", "null", "2"),
        ),
    ],
)
def test_the_first_difference_is_a_few_lines_and_their_place(base, head, difference):
    found = first_difference([prompt("unlike", "the", "head's", model="other"), base], head, 1)
    assert (found.place, found.base, found.head) == difference


def test_a_change_deep_in_a_long_line_is_in_view_and_known_apart_from_the_cases_words():
    one, other = (
        first_difference(
            [prompt(f"{case * 900} in 14 days {case}")], prompt(f"{case * 900} in 30 days {case}"), 1
        )
        for case in ("shoes ", "hats ")
    )
    assert ("14 days" in one.base, "30 days" in one.head, len(one.head) < 210) == (True, True, True)
    assert one.edit == other.edit != first_difference([prompt("in 14 days")], prompt("in 7 days"), 1).edit


def test_a_later_change_that_is_the_cases_own_does_not_tell_two_edits_apart():
    one, other = (
        first_difference([prompt(f"Be brief.\nFacts:\n{fact}")], prompt("Be kind.\nFacts:\nNone"), 1)
        for fact in ("Shoes", "Hats")
    )
    assert one.edit == other.edit
