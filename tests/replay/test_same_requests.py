"""When a dry run finds that a head sends an earlier head's requests, for requests that are written out."""

from types import SimpleNamespace

import pytest

from oloproof_action.errors import CannotRun, ConfigError
from oloproof_action.replay.dry_run import DryRun, RequestsDiffer
from oloproof_action.replay.owners import live_owner
from oloproof_action.replay.traces import POOL, ReplayedSystem, Slot, Trace
from oloproof_action.sandbox.boot.oloproof_calls import START_UP, UNKNOWN
from support.relaying import asking, config_of, exchange

FIRST, SECOND, FIRST_POOL = Slot("input", 0), Slot("input", 1), Slot(POOL, 0)
OWN, LIVE = "own", live_owner("own", "head")


@pytest.fixture
def dry_run(resources, recordings):
    """Return a function that begins a dry run on an owner's traces, which are given by slot."""
    config = config_of()

    def begin(earlier, owner=OWN):
        for slot, trace in earlier.items():
            recordings.keep_trace(owner, slot.name, trace, 0)
        return DryRun(ReplayedSystem(config.system, "head", {}), config, resources, recordings, owner)

    return begin


def sent(requests, **fields):
    return Trace(dict.fromkeys(requests, OWN), **fields)


def call(run, slot=FIRST, requests="", pooled="", **facts):
    """Make one call that sends these requests itself, and those that the relay can give to no call."""
    call_id, _ = run.open_call(slot)
    log = run.exchanges.open_calls[call_id]
    log.given |= sent(requests).given
    run.exchanges.pool.given |= sent(pooled).given
    vars(log).update(facts)
    run.close_call(call_id)


def differs(step, *arguments, **keys):
    try:
        step(*arguments, **keys)
    except RequestsDiffer:
        return True
    return False


@pytest.mark.parametrize(("requests", "is_other"), [("ab", False), ("ba", False), ("a", True), ("abc", True)])
def test_a_call_must_send_all_of_the_earlier_requests_and_no_more(dry_run, requests, is_other):
    assert differs(call, dry_run({FIRST: sent("ab")}), requests=requests) is is_other


def test_a_new_request_in_the_pool_shows_at_once(dry_run):
    assert differs(call, dry_run({FIRST_POOL: sent("ab")}), pooled="c")


@pytest.mark.parametrize(
    ("pooled", "was_partial", "is_other"), [("ab", False, False), ("a", False, True), ("a", True, False)]
)
def test_a_request_that_a_whole_pool_lacks_shows_when_the_repeat_ends(dry_run, pooled, was_partial, is_other):
    run = dry_run({FIRST_POOL: sent("ab", is_partial=was_partial)})
    call(run, pooled=pooled)
    assert differs(run.end_repeat) is is_other


@pytest.mark.parametrize(
    ("owner", "client", "is_other"), [(LIVE, "new", True), (LIVE, "old", False), (OWN, "new", False)]
)
def test_another_client_earns_new_replies_only_after_a_try_went_wrong(dry_run, owner, client, is_other):
    run = dry_run({FIRST: sent("a", clients=["old"])}, owner)
    assert differs(call, run, requests="a", clients={client}) is is_other


def test_a_new_request_at_start_up_is_a_difference_even_before_a_call(dry_run):
    run = dry_run({FIRST: sent("a")})
    run.exchanges.start_up.next_reply_key("new")
    with pytest.raises(RequestsDiffer), run.turn():
        pass
    assert differs(call, run, requests="a")


@pytest.mark.parametrize(
    ("slot", "unreplayable", "shows"), [(FIRST, False, True), (SECOND, False, False), (FIRST, True, False)]
)
def test_only_a_recordable_request_of_the_first_repeat_shows_in_a_receipt(dry_run, slot, unreplayable, shows):
    with pytest.raises(RequestsDiffer) as raised:
        call(dry_run({slot: sent("a")}), slot, "b", has_unreplayable=unreplayable)
    assert raised.value.shows_in_first_repeat is shows


def test_the_same_request_is_a_difference_if_its_reply_cannot_be_recorded(dry_run):
    assert differs(call, dry_run({FIRST: sent("a")}), requests="a", has_unreplayable=True)


def test_a_dry_run_sends_nothing_and_stores_nothing(dry_run, recordings):
    run = dry_run({})
    run.open_call(FIRST)
    assert (exchange(run.exchanges, UNKNOWN, asking()), run.exchanges.is_shut_off) == (412, True)
    run.close()  # as after a difference, with a call left open
    assert (list(run.traces), recordings.traces("")) == ([FIRST_POOL.name], {})


def test_replies_come_at_once_unless_the_earlier_head_gave_up_on_one(dry_run):
    run = dry_run({FIRST: sent("a"), SECOND: sent("a", gave_up=True)})
    assert run.exchanges.unpaced == {FIRST.name}


@pytest.mark.parametrize(("paths", "raised"), [(["/models"], RequestsDiffer), ([], CannotRun)])
def test_a_system_that_fails_to_start_differs_only_if_it_was_denied_a_request(dry_run, paths, raised):
    run = dry_run({})
    with pytest.raises(raised), run.turn():
        for path in paths:
            exchange(run.exchanges, START_UP, asking(path=path))
        raise CannotRun("It did not start.")


def test_the_relays_own_failure_ends_a_dry_run(dry_run, relays):
    run = dry_run({})
    run.connect(SimpleNamespace(environ={}, cwd=None))
    relays[0].failure = ConfigError("the real cause")
    with pytest.raises(ConfigError), run.turn():
        pass
