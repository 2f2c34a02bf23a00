"""What a side's replay knows of its calls and keeps of them, in memory."""

from types import SimpleNamespace

import pytest
from msgspec.structs import replace

from oloproof_action.errors import CannotRun, Cause, ConfigError
from oloproof_action.providers.budget import Budget
from oloproof_action.providers.usage import NO_USAGE
from oloproof_action.replay.owners import Choice
from oloproof_action.replay.side import SideReplay
from oloproof_action.replay.traces import POOL, ReplayedSystem, Slot
from oloproof_action.sandbox.boot.oloproof_calls import START_UP, UNKNOWN
from oloproof_action.suite.config import BudgetSpec
from oloproof_action.systems.runners.relayed import RelayedRunner
from oloproof_action.systems.runners.runner import Call, CallResult
from support.provider import Reply
from support.relaying import TOOL, asking, call, config_of, exchange

FIRST, SECOND, OTHER, FIRST_POOL = Slot("input", 0), Slot("input", 1), Slot("other", 0), Slot(POOL, 0)
KEYLESS = {"secrets": ["KEY"]}


@pytest.fixture
def new_side(resources, recordings):
    """Return a function that begins a run on the one store. Its traces are kept as `run` and `history`."""

    def begin(system=None, budget=resources.budget, **settings):
        config = config_of(system, **settings)
        kept_under = {"run": {}, "history": recordings.traces("history")}
        replayed, own = ReplayedSystem(config.system, "own", {}), replace(resources, budget=budget)
        return SideReplay(replayed, config, own, recordings, Choice("own"), kept_under)

    return begin


def connected(side):
    sandbox = SimpleNamespace(environ={}, cwd=None)
    side.connect(sandbox)
    return sandbox


def test_one_relay_serves_all_of_a_sides_sandboxes_until_the_side_closes(new_side, relays):
    side = new_side()
    assert [connected(side).environ for _ in range(2)] == [{"HTTPS_PROXY": "the relay"}] * 2
    assert side.open_call(FIRST) == (1, {"HTTPS_PROXY": "call 1"})
    side.close()
    assert [relay.is_closed for relay in relays] == [True]


def test_the_relays_own_failure_is_never_taken_for_the_systems(new_side, relays):
    side = new_side()
    connected(side)
    relays[0].failure = ConfigError("the real cause")
    with pytest.raises(ConfigError):
        call(side, FIRST)
    with pytest.raises(ConfigError), side.turn():
        raise CannotRun("It did not start.")


@pytest.mark.parametrize(
    ("system", "width", "is_known"),
    [({}, 1, True), ({}, 2, False), (TOOL, 2, True)],
)
def test_a_request_without_a_name_is_the_calls_own_if_calls_go_one_at_a_time(
    new_side, system, width, is_known
):
    side = new_side(system, concurrency={"system": width})
    relayed = call(side, FIRST, pooled="a")
    assert (relayed.asked, relayed.usage.input_tokens) == (True, 100 if is_known else None)
    assert (side.has_asked, side.would_see_a_cache) == (True, is_known)


def test_a_call_that_shares_requests_with_others_has_no_usage_and_hides_a_cache(new_side):
    side = new_side()
    assert call(side, FIRST, "a", pooled="b").usage is NO_USAGE
    assert not side.would_see_a_cache


def test_a_call_for_speech_alone_has_asked_a_model(new_side):
    side = new_side()
    call_id, _ = side.open_call(FIRST)
    exchange(side.exchanges, call_id, asking(path="/audio/speech"))
    assert (side.close_call(call_id).asked, side.has_asked, side.would_see_a_cache) == (True, True, False)


def test_one_call_that_asks_is_enough_to_show_a_cache(new_side):
    side = new_side()
    assert not call(side, OTHER).asked
    assert (side.has_asked, side.would_see_a_cache) == (False, False)
    assert call(side, FIRST, "a").asked
    assert (side.has_asked, side.would_see_a_cache) == (True, True)


@pytest.mark.parametrize(
    ("requests", "pooled", "sent_fewer", "is_cached"),
    [("ab", "", False, False), ("a", "", True, False), ("", "", True, True), ("", "ab", True, False)],
)
def test_a_repeat_without_the_first_repeats_requests_is_cached_unless_the_pool_may_hold_them(
    new_side, requests, pooled, sent_fewer, is_cached
):
    side = new_side()
    call(side, FIRST, "ab")
    relayed = call(side, SECOND, requests, pooled)
    assert (relayed.sent_fewer, relayed.is_cached) == (sent_fewer, is_cached)


@pytest.mark.parametrize(
    ("more", "is_cleared"),
    [
        (lambda exchanges, call_id: None, True),
        (lambda exchanges, call_id: exchange(exchanges, call_id, asking(), Reply({}, 400)), False),
        (lambda exchanges, call_id: exchange(exchanges, call_id, asking(path="/audio/speech")), False),
        (lambda exchanges, call_id: exchange(exchanges, UNKNOWN, asking()), False),
        (lambda exchanges, call_id: exchanges.note_tunnel("other.test"), False),
    ],
    ids=["nothing", "no reply", "speech", "a pool", "a tunnel"],
)
def test_the_provider_is_cleared_only_if_all_that_a_call_asked_was_seen_answered(new_side, more, is_cleared):
    side = new_side()
    call_id, _ = side.open_call(SECOND)
    exchange(side.exchanges, call_id, asking("a"))
    more(side.exchanges, call_id)
    assert side.close_call(call_id).met_no_outage is is_cleared


def test_the_provider_is_not_cleared_for_a_system_that_the_relay_has_never_seen_ask(new_side):
    assert not call(new_side(), FIRST).met_no_outage


@pytest.mark.parametrize("is_pooled", [True, False])
def test_an_outage_counts_while_its_call_is_open_and_after_later_calls(new_side, is_pooled):
    side = new_side()
    call(side, OTHER, "a")
    assert not side.met_outage
    call_id, _ = side.open_call(FIRST)
    exchange(side.exchanges, UNKNOWN if is_pooled else call_id, asking(), Reply({}, 503))
    assert side.met_outage
    relayed = side.close_call(call_id)
    assert (relayed.provider_failed, relayed.lost_to_outage) == (not is_pooled, not is_pooled)
    call(side, OTHER)
    call(side, SECOND)
    assert side.met_outage


def test_a_call_that_ends_while_it_waits_for_the_provider_has_met_an_outage(new_side, clock):
    side = new_side()
    call_id, _ = side.open_call(FIRST)
    side.exchanges.note_sent(side.exchanges.receive(call_id, asking()))
    clock.now += 30
    assert (side.close_call(call_id).silent_s, side.met_outage) == (30, True)


@pytest.mark.parametrize("unfinished", [0, 1])
def test_a_call_says_whether_its_client_refused_our_certificate(new_side, unfinished):
    side = new_side()
    call_id, _ = side.open_call(FIRST)
    side.exchanges.open_calls[call_id].unfinished_handshakes = unfinished
    assert side.close_call(call_id).refused_the_relay is bool(unfinished)


@pytest.mark.parametrize(
    ("requests", "pooled", "is_spent"),
    [("a", "", False), ("", "b", False), ("c", "", True), ("", "c", True), ("", "", True)],
)
def test_a_call_is_charged_unless_recordings_have_answered_it(new_side, requests, pooled, is_spent):
    call(new_side(), FIRST, "a", pooled="b")
    budget = Budget(BudgetSpec(calls=1))
    assert call(new_side(budget=budget), FIRST, requests, pooled)
    assert budget.charge() is not is_spent


@pytest.mark.parametrize(("requests", "pooled"), [("a", ""), ("", "a")])
def test_a_call_that_was_denied_a_reply_is_of_no_use_and_leaves_no_trace(
    new_side, recordings, requests, pooled
):
    side = new_side(budget=Budget(BudgetSpec(calls=1)))
    call(side, OTHER)
    assert call(side, FIRST, requests, pooled) is None
    traces = recordings.traces("run")
    assert FIRST.name not in traces
    assert [trace.is_partial for trace in traces.values() if trace.asked] == [True] * len(pooled)


def test_a_call_that_ends_after_the_run_is_of_no_use(new_side, resources):
    side = new_side()
    resources.stopping.set()
    assert (call(side, FIRST, "a"), side.traces) == (None, {})


@pytest.mark.parametrize("sender", ["call", "pool", "start-up"])
def test_an_answer_is_as_old_as_the_oldest_reply_that_it_may_rest_on(new_side, clock, sender):
    began = clock.now
    for text in ("a", "ab"):
        side = new_side()
        call_id, _ = side.open_call(FIRST)
        for each in text:
            exchange(
                side.exchanges, {"call": call_id, "pool": UNKNOWN, "start-up": START_UP}[sender], asking(each)
            )
        assert side.close_call(call_id).created_at == began
        clock.now += 60
    assert call(side, SECOND).created_at == (began if sender == "start-up" else clock.now)


def test_a_pools_trace_expires_with_its_oldest_reply(new_side, resources, recordings, clock):
    call(new_side(), FIRST, pooled="a")
    clock.now += 60
    call(new_side(), FIRST, pooled="ab")
    resources.store.discard_older("replay/", clock.now)
    assert recordings.traces("history") == {}


@pytest.mark.parametrize(("is_another_open", "outcome"), [(False, "own"), (True, "sent")])
def test_a_new_process_gets_the_same_replies_at_start_up(new_side, is_another_open, outcome):
    side = new_side()
    exchange(side.exchanges, START_UP, asking())
    if is_another_open:
        side.open_call(OTHER)
    call(side, FIRST)
    assert exchange(side.exchanges, START_UP, asking()) == outcome


def test_a_pool_holds_the_requests_of_all_of_its_repeats_calls_and_runs(new_side, recordings):
    side = new_side()
    for slot in (FIRST, SECOND, OTHER):
        call(side, slot, pooled="a")
    call(new_side(), FIRST, pooled="b")
    pools = [recordings.traces("history")[Slot(POOL, repeat).name] for repeat in (0, 1)]
    assert [(len(pool.given), pool.is_partial) for pool in pools] == [(3, False), (1, False)]


def test_a_pool_is_kept_as_partial_every_second_and_when_calls_are_left_open(new_side, recordings, clock):
    def kept():
        pool = recordings.traces("run")[FIRST_POOL.name]
        return len(pool.given), pool.is_partial

    side = new_side()
    side.open_call(OTHER)
    seen = []
    for seconds in (0, 0.5, 2, 0.5):
        clock.now += seconds
        call(side, FIRST, pooled="a")
        seen.append(kept())
    side.close()
    assert [*seen, kept()] == [(1, True), (1, True), (3, True), (3, True), (4, True)]


def test_a_pool_whose_calls_have_all_ended_stays_whole(new_side):
    side = new_side()
    call(side, FIRST, pooled="a")
    side.close()
    assert not side.traces[FIRST_POOL.name].is_partial


def test_a_run_without_a_key_goes_on_recordings_says_so_and_stores_no_trace(new_side, recordings):
    paying = new_side()
    call(paying, FIRST, "a")
    stored = recordings.traces("run")
    side = new_side(KEYLESS)
    assert (paying.notices, side.notices) == ([], [])
    with side.turn():
        call(side, FIRST, "a")
        call(side, OTHER)
        side.exchanges.counts["other"]  # as the comparison looks it up
    assert (len(side.traces), recordings.traces("run")) == (2, stored)
    assert "KEY is not set here" in side.notices[0]
    assert side.resources.host.environ == {"KEY": "oloproof-placeholder-for-KEY"}


@pytest.mark.parametrize("fails", [True, False])
@pytest.mark.parametrize(("requests", "why"), [("ab", "1 request is new"), ("", "None of its requests")])
def test_a_run_without_a_key_ends_unless_recordings_stand_in_for_it(new_side, requests, why, fails):
    call(new_side(), FIRST, "a")
    side = new_side(KEYLESS)
    with pytest.raises(CannotRun, match=why) as raised, side.turn():
        call(side, FIRST, requests)
        if fails:
            raise CannotRun("It did not start.", "Its output")
    assert (raised.value.reason, raised.value.detail) == (Cause.MISSING_SECRETS, "Its output" * fails)


def test_a_missing_key_does_not_stand_in_for_another_known_cause(new_side):
    with pytest.raises(CannotRun) as raised, new_side(KEYLESS).turn():
        raise CannotRun("It has no cases.", reason=Cause.NOTHING_OBSERVED)
    assert raised.value.reason is Cause.NOTHING_OBSERVED


@pytest.mark.parametrize(("requests", "reason"), [("a", Cause.BUDGET), ("", Cause.CANNOT_RUN)])
def test_the_budget_is_blamed_for_a_system_that_fails_only_if_it_denied_a_request(new_side, requests, reason):
    side = new_side(budget=Budget(BudgetSpec(calls=1)))
    call(side, OTHER)
    with pytest.raises(CannotRun) as raised, side.turn():
        call(side, FIRST, requests)
        raise CannotRun("It failed.")
    assert raised.value.reason is reason


def test_a_runner_ends_each_repeat_before_it_begins_the_next(new_side):
    side, relayed, closed = new_side(), {}, []

    def run_all_at_once(calls, width):
        for each in list(calls):
            exchange(side.exchanges, UNKNOWN, asking())
            yield each, CallResult()

    inner = SimpleNamespace(run=run_all_at_once, close=lambda: closed.append(True))
    runner = RelayedRunner(inner, side, [FIRST, OTHER, SECOND], relayed)
    finished = [each.number for each, _ in runner.run([Call(number, None) for number in range(3)], 3)]
    runner.close()
    assert (finished, list(relayed), closed) == ([0, 1, 2], [0, 1, 2], [True])
    assert [len(side.traces[Slot(POOL, repeat).name].given) for repeat in (0, 1)] == [2, 1]
