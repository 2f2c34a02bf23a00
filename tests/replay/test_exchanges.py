"""What becomes of one request, in memory: whether it is sent, what it costs, and what is kept of it."""

import pytest
from msgspec.structs import replace

from oloproof_action.providers.budget import Budget
from oloproof_action.providers.usage import NO_USAGE
from oloproof_action.records import RequestCounts
from oloproof_action.replay import exchanges as exchanges_module
from oloproof_action.replay import forward as forward_module
from oloproof_action.replay.exchanges import Exchanges
from oloproof_action.replay.owners import Choice
from oloproof_action.replay.recordings import Recordings
from oloproof_action.replay.traces import POOL, RequestLog, Slot
from oloproof_action.sandbox.boot.oloproof_calls import START_UP, UNKNOWN
from oloproof_action.suite.config import BudgetSpec, Price
from oloproof_action.suite.system import SystemSpec
from support.provider import Reply, chat
from support.relaying import HELLO, SECRETS, asking, exchange

PRICES = [
    Price(model=name, input_per_mtok=usd, output_per_mtok=0) for name, usd in (("small", 1), ("big", 9))
]
HI, HELD, SPEECH = asking(), asking(previous_response_id="r1"), asking(path="/audio/speech")
STREAM = {"content-type": "text/event-stream"}
EVENT = b'data: {"choices": [{"delta": {}}]}\n\n'
OUTAGE = Reply({}, 503)


@pytest.fixture
def opened(resources):
    """Return a function that begins a run on the one store, and gives its exchanges and call 1's log."""

    def begin(owner="own", budget=resources.budget, **system):
        spec, recordings = SystemSpec(callable="a:b", **system), Recordings(resources.store, "config")
        exchanges = Exchanges(spec, {}, replace(resources, budget=budget), recordings, PRICES, Choice(owner))
        log = exchanges.open_calls[1] = RequestLog(Slot("input", 0))
        return exchanges, log

    return begin


@pytest.mark.parametrize(
    ("request_", "reply", "notice"),
    [
        (HI, Reply(HELLO.body, 400), ""),
        (HI, Reply(HELLO.body, 202), ""),
        (HI, Reply(b'{"choices": ['), ""),
        (HI, Reply(EVENT, headers=STREAM), "before their last event"),
        (HI, chat("It is [redacted:KEY]."), ""),  # it would come back with the key in it
        (HELD, HELLO, "the provider holds"),
        (HI._replace(content=b"[]"), HELLO, "not JSON"),
    ],
)
def test_a_reply_that_could_not_be_given_again_as_it_was_is_not_kept(opened, request_, reply, notice):
    first, log = opened()
    exchange(first, 1, request_, reply)
    assert list(log.given.values()) == [None]
    assert [notice in each for each in first.notices] == ([True] if notice else [])
    assert exchange(opened()[0], 1, request_) == "sent"


def test_a_whole_reply_over_the_limit_is_not_kept(opened, monkeypatch):
    monkeypatch.setattr(forward_module, "MAX_RECORDED_BYTES", len(EVENT))
    first, _ = opened()
    exchange(first, 1, HI, Reply(EVENT + b"data: [DONE]\n\n", headers=STREAM))
    assert first.notices == [exchanges_module._TOO_LARGE]
    assert exchange(opened()[0], 1, HI) == "sent"


def test_a_stream_that_fails_after_a_word_like_its_last_event_is_not_kept(opened):
    first, log = opened()
    forward = first.receive(1, HI)
    first.note_status(forward, 200, list(STREAM.items()))
    for event in (b'data: {"candidates": [{"finishReason": "STOP"}]}\n\n', b'data: {"error": "lost"}\n\n'):
        first.note_content(forward, event)
    first.record(forward)
    assert list(log.given.values()) == [None]


def test_a_stream_is_kept_at_its_last_event_and_counted_once(opened):
    first, log = opened()
    forward = first.receive(1, HI)
    first.note_status(forward, 200, list(STREAM.items()))
    first.note_content(forward, EVENT + b"data: [DONE]\n\n")
    assert list(log.given.values()) == ["own"]
    first.record(forward)
    assert (list(log.given.values()), len(log.usages)) == (["own"], 1)


def test_a_request_over_the_limit_is_not_known_by_its_beginning(opened, monkeypatch):
    monkeypatch.setattr(exchanges_module, "MAX_RECORDED_BYTES", len(HI.content))
    runs = [opened()[0] for _ in range(4)]
    requests = [HI, HI, *[HI._replace(content=HI.content + b" ")] * 2]
    outcomes = [exchange(run, 1, request) for run, request in zip(runs, requests, strict=True)]
    assert (outcomes, runs[-1].notices) == (["sent", "own", "sent", "sent"], [exchanges_module._TOO_LARGE])


def test_a_body_is_not_kept_before_it_has_ended(opened):
    first, log = opened()
    forward = first.receive(1, HI)
    first.note_status(forward, 200, [])
    first.note_content(forward, b'{"text": "[DONE]"}')
    assert list(log.given.values()) == [None]


@pytest.mark.parametrize(
    ("request_", "has_unreplayable", "is_afresh"),
    [(HI, False, False), (HELD, True, True), (SPEECH, True, False), (asking(path="/traces"), False, False)],
)
def test_a_call_knows_whether_a_model_gave_it_what_cannot_be_replayed(
    opened, request_, has_unreplayable, is_afresh
):
    exchanges, log = opened()
    exchange(exchanges, 1, request_)
    assert (log.has_unreplayable, exchanges.saw_unreplayable) == (has_unreplayable, is_afresh)


def test_a_replayed_reply_has_its_tokens_and_spends_nothing(opened):
    paying, replaying = Budget(BudgetSpec(usd=1)), Budget(BudgetSpec(usd=1))
    first, paid = opened(budget=paying)
    exchange(first, 1, HI)
    second, log = opened(budget=replaying)
    log.uncharged_calls = 1
    assert exchange(second, 1, HI) == "own"
    assert (log.given, log.uncharged_calls) == (paid.given, 1)
    assert (list(log.given.values()), log.usage()[:2]) == (["own"], (100, 10))
    assert second.counts == {"input": RequestCounts(replayed=1, usd_saved=0.0001)}
    spent = [
        (each.usd, each.model_requests, each.replayed_requests)
        for each in map(Budget.spending, (paying, replaying))
    ]
    assert spent == [(0.0001, 1, 0), (None, 0, 1)]


@pytest.mark.parametrize(
    ("asked", "answered", "priced"),
    [
        ("small", "big", "big"),
        ("small", "inner", "small"),
        ("small", None, "small"),
        (None, "inner", "inner"),
    ],
)
def test_a_reply_is_priced_as_the_model_that_answered_or_else_as_the_one_that_was_asked(
    opened, asked, answered, priced
):
    exchanges, log = opened()
    exchange(exchanges, 1, asking(model=asked), Reply(HELLO.body | {"model": answered}))
    assert log.usage().model == priced


def test_one_reply_without_counts_leaves_a_calls_usage_unknown(opened):
    exchanges, log = opened()
    assert log.usage() is NO_USAGE
    for _ in range(2):
        exchange(exchanges, 1, HI)
    assert log.usage()[:2] == (200, 20)
    exchange(exchanges, 1, HI, Reply(HELLO.body | {"usage": None}))
    assert log.usage() is NO_USAGE


@pytest.mark.parametrize(("reply", "is_uncounted"), [(Reply(b"{"), True), (OUTAGE, False), (HELLO, False)])
def test_a_budget_says_that_it_could_not_count_a_reply_that_was_cut_short(opened, reply, is_uncounted):
    budget = Budget(BudgetSpec(tokens=1000))
    exchange(opened(budget=budget)[0], 1, HI, reply)
    assert bool(budget.notices) is is_uncounted


def test_a_call_is_charged_once_and_the_next_is_denied_when_the_budget_ends(opened):
    budget = Budget(BudgetSpec(calls=1))
    outcomes = []
    for owner in ("first", "second"):
        exchanges, log = opened(owner, budget)
        log.uncharged_calls = 1
        statuses = [exchange(exchanges, 1, request) for request in (HI, SPEECH, HI)]
        outcomes.append((statuses, log.was_refused, len(log.given), len(exchanges.denied)))
    assert outcomes == [(["sent"] * 3, False, 2, 0), ([402] * 3, True, 1, 2)]


def test_a_tunnel_is_not_charged(opened):
    exchanges, log = opened()
    log.uncharged_calls = 1
    assert (exchanges.may_tunnel(1, "llm.test"), log.uncharged_calls) == (True, 1)


@pytest.mark.parametrize(("value", "outcome"), [("a key", "sent"), ("", 401)])
def test_only_a_secret_without_a_value_shuts_the_provider_off(opened, resources, value, outcome):
    resources.host.environ["KEY"] = value
    exchanges, _ = opened(secrets=["KEY"])
    assert (exchange(exchanges, 1, HI), exchanges.is_shut_off) == (outcome, not value)


def test_a_placeholder_matches_the_requests_that_were_sent_with_the_key(opened):
    exchange(opened()[0], 1, asking(SECRETS["KEY"]))
    keyless, _ = opened(secrets=["KEY"])
    requests = [asking(keyless.placeholders["KEY"]), HI]
    assert [exchange(keyless, 1, request) for request in requests] == ["own", 401]


@pytest.mark.parametrize(
    ("call", "is_alone", "goes_to"),
    [
        *((1, is_alone, "call") for is_alone in (True, False)),
        *((START_UP, is_alone, "start-up") for is_alone in (True, False)),
        (UNKNOWN, True, "call"),
        (UNKNOWN, False, "pool"),
        (7, True, "pool"),  # a call that has ended
    ],
)
def test_a_request_belongs_to_a_call_only_if_it_can_be_no_others(opened, call, is_alone, goes_to):
    exchanges, log = opened()
    exchanges.pool, exchanges.one_call_at_a_time = RequestLog(Slot(POOL, 0)), is_alone
    exchange(exchanges, call, HI)
    logs = {"call": log, "pool": exchanges.pool, "start-up": exchanges.start_up}
    assert [name for name, each in logs.items() if each.asked] == [goes_to]
    assert exchanges.logs_behind(call) == [exchanges.start_up if goes_to == "start-up" else log]


def test_a_repeats_pool_shares_no_reply_with_start_up(opened):
    exchanges, _ = opened()
    exchanges.pool = RequestLog(Slot(POOL, 0))
    assert [exchange(exchanges, call, HI) for call in (START_UP, UNKNOWN)] == ["sent", "sent"]


def test_a_request_between_calls_gets_the_newest_reply_of_any_owner(opened):
    base, _ = opened("base")
    exchange(base, START_UP, HI)
    head, _ = opened("head")
    head.pool = head.open_calls.pop(1)
    assert exchange(head, UNKNOWN, HI) == "base"


@pytest.mark.parametrize(
    ("later", "provider_failed", "is_lost"),
    [
        ([], True, True),
        ([HI], False, False),
        ([asking("Other")], False, True),
        ([asking("On record")], False, True),
    ],
)
def test_a_request_is_lost_to_an_outage_until_its_retry_is_answered(opened, later, provider_failed, is_lost):
    exchange(opened()[0], 1, asking("On record"))
    exchanges, log = opened()
    exchange(exchanges, 1, HI, OUTAGE)
    for request in later:
        exchange(exchanges, 1, request)
    assert (log.provider_failed, log.met_outage) == (provider_failed, is_lost)


@pytest.mark.parametrize(
    ("request_", "status", "outcome"),
    [(HI, 400, (False, False)), (asking(path="/traces"), 503, (True, False))],
)
def test_no_reply_is_lost_to_a_bad_request_or_a_failure_that_is_no_models(opened, request_, status, outcome):
    exchanges, log = opened()
    exchange(exchanges, 1, request_, Reply({}, status))
    assert (log.provider_failed, log.met_outage) == outcome


def test_a_retry_that_comes_before_the_failures_body_takes_its_draw(opened):
    exchanges, log = opened()
    exchanges.note_status(exchanges.receive(1, HI), 503, [])
    exchange(exchanges, 1, HI)
    assert (list(log.given.values()), log.met_outage) == (["own"], False)


@pytest.mark.parametrize(("status", "is_told"), [(0, True), (200, False)])
def test_a_connection_that_fails_is_an_outage_and_is_told_without_its_secret(opened, status, is_told):
    exchanges, log = opened()
    forward = exchanges.receive(1, HI)
    forward.status = status
    for _ in range(2):
        exchanges.note_unreachable(forward, OSError(f"no way to {SECRETS['KEY']}"))
    assert log.met_outage
    assert [notice.endswith("no way to [redacted:KEY]") for notice in exchanges.notices] == [True] * is_told


@pytest.mark.parametrize(
    ("request_", "last_heard", "silent_s", "is_outage"),
    [
        (HI, None, 5, True),
        (HI, 3, 2, True),
        (HI, 4, 1, False),
        (SPEECH, None, 0, False),
        (SPEECH, 3, 0, False),
    ],
)
def test_a_provider_that_falls_silent_for_over_a_second_has_an_outage(
    opened, clock, request_, last_heard, silent_s, is_outage
):
    exchanges, log = opened()
    forward, sent_at = exchanges.receive(1, request_), clock.now
    exchanges.note_sent(forward)
    if last_heard:
        clock.now += last_heard
        exchanges.note_content(forward, b"{")
    clock.now = sent_at + 5
    exchanges.end(forward)
    clock.now += 60
    log.stop_waiting()
    assert (log.silent_s, log.met_outage) == (silent_s, is_outage)


def test_a_recording_has_the_pace_of_its_reply_which_only_a_dry_run_skips(opened, clock):
    first, log = opened()
    forward = first.receive(1, HI)
    first.note_status(forward, 200, [])
    for piece in (b'{"text":', b' "Hello"', b"}"):
        clock.now += 2
        first.note_content(forward, piece)
    first.record(forward)
    replayed = opened()[0].receive(1, HI)
    assert replayed.recording.timed_chunks() == [(2, b'{"text":'), (4, b' "Hello"'), (6, b"}")]
    assert (replayed.recording.seconds, replayed.is_paced) == (6, True)
    dry, _ = opened()
    dry.unpaced = {log.name}
    assert not dry.receive(1, HI).is_paced


def test_a_trace_tells_new_replies_from_recordings_and_one_client_from_another(opened, clock):
    traces = []
    for headers in ([], [("User-Agent", "one")], [("User-Agent", "other")]):
        exchanges, log = opened()
        exchange(exchanges, 1, HI._replace(headers=headers))
        traces.append(log.trace())
        clock.now += 1
    assert [trace.met_provider for trace in traces] == [True, False, False]
    assert {(trace.newest, trace.is_partial, trace.gave_up) for trace in traces} == {
        (clock.now - 3, False, False)
    }
    assert len({tuple(trace.clients) for trace in traces}) == 3
